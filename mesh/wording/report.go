package wording

import (
	"fmt"
	"strings"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// Report words a run in full, as Markdown.
func (d Door) Report(r desk.Report) string {
	v := d.View(r.View)
	var b strings.Builder
	chapter := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&b, "\n## %s\n\n%s\n", title, strings.TrimSuffix(body, "\n"))
		}
	}
	fmt.Fprintf(&b, "# %s\n\n%s\n\n", v.Title, lines(v.outage(), v.Line()))
	fmt.Fprintf(&b, "- Repository: %s (%s), from %s%s\n- Mode: %s\n- The feature skill's id: %s\n- Asked by %s at %s\n",
		v.Repo, v.RepoPath, v.from(), v.LeftOut(), v.Mode, v.FactoryID, v.Asker, v.Asked.Format(time.RFC3339))
	for _, item := range []struct{ label, value string }{
		{"Retry of", v.RetryOf},
		{"Retried as", v.RetriedAs},
		{"Branch", v.Branch},
		{"Pull request", v.PRURL},
		{"Stack", v.stackNote()},
		{"Machine", v.MachineLabel()},
		{"Sandbox", v.OnMachine(v.Sandbox)},
		{"Confinement", v.Unconfined()},
	} {
		if item.value != "" {
			fmt.Fprintf(&b, "- %s: %s\n", item.label, item.value)
		}
	}

	chapter("Request", block(r.Request, 2*run.MaxText))
	if r.Advice != "" {
		chapter("Words for this retry", block(r.Advice, run.MaxText))
	}
	chapter("Timeline", timeline(v, r.Events))
	chapter("Slices", sliceTable(v))
	if v.Override {
		chapter("Verdict", "Published over the validator's NO-GO.")
	} else {
		chapter("Verdict", v.Verdict)
	}
	if len(v.Fixes) > 0 {
		chapter("Required fixes", "- "+strings.Join(v.Fixes, "\n- "))
	}
	if refusals := v.RefusalLines(); len(refusals) > 0 {
		chapter("Refusals", "- "+strings.Join(refusals, "\n- "))
	}
	chapter("Usage", usageTable(v))
	if r.LastWords != "" {
		chapter("The driver's last words", block(r.LastWords, 4000))
	}
	chapter("Its machine", v.MachineNote())
	switch v.State {
	case run.Ended:
		chapter("What to do next", v.Next())
	case run.Waiting:
		chapter("What to do next", v.Question())
	default:
		chapter("What to do next", "Nothing yet: the run is "+string(v.State)+".")
	}
	return b.String()
}

func timeline(v View, events []run.Event) string {
	var b strings.Builder
	fmt.Fprintf(&b, "- %s asked\n", v.Asked.Format(time.DateTime))
	for _, e := range events {
		fmt.Fprintf(&b, "- %s %s%s\n", e.At.Format(time.DateTime), TimelineEntry(e), unlessEmpty(" (%s)", inline(e.Why, 600)))
	}
	return b.String()
}

func sliceTable(v View) string {
	if len(v.Slices) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("| Slice | Status | Attempts |\n|---|---|---|\n")
	for _, s := range v.Slices {
		fmt.Fprintf(&b, "| %s | %s | %d |\n", strings.ReplaceAll(s.ID, "|", `\|`), s.Status, s.Attempts)
	}
	return b.String()
}

func usageTable(v View) string {
	row := func(name string, a desk.Amounts, cost string) string {
		return fmt.Sprintf("| %s | %s | %d | %d | %s | %s |\n",
			name, Span(a.Time()), a.Turns, a.Continuations, Count(a.Tokens), cost)
	}
	limit := "no limit"
	if v.Budget.Cost > 0 {
		limit = Dollars(v.Budget.Cost)
	}
	return "| | Time | Turns | Continuations | Tokens | Cost |\n|---|---|---|---|---|---|\n" +
		row("Budget", v.Budget, limit) +
		row("Spent of it", v.Spent, Cost(v.Spent.Spend())) +
		row("In all, with specialists", v.Total, Cost(v.Total.Spend()))
}
