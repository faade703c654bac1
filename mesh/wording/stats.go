package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/stats"
)

// unknown stands for a figure that is not known.
const unknown = "unknown"

// SafeStats makes a report safe to show.
func SafeStats(r stats.Report) stats.Report {
	for _, groups := range []*[]stats.Group{&r.ByRepo, &r.ByAsker, &r.ByProfile, &r.ByModel} {
		*groups = slices.Clone(*groups)
		for i, g := range *groups {
			(*groups)[i].Name = inline(g.Name, 120)
		}
	}
	r.Costliest = slices.Clone(r.Costliest)
	for i, m := range r.Costliest {
		r.Costliest[i].URL = inline(m.URL, 500)
		r.Costliest[i].Title = inline(m.Title, 200)
	}
	return r
}

// Figures words the figures of some tickets.
type Figures stats.Figures

// PerMergeText words the cost for each merged pull request, for a table.
func (f Figures) PerMergeText() string {
	switch {
	case f.Merged == 0:
		return "none merged"
	case f.PerMerge == nil:
		return unknown
	default:
		return Dollars(f.PerMerge.Dollars())
	}
}

// PerMergeNote says what else a reader should know of the cost for each merged pull request, or is "".
func (f Figures) PerMergeNote() string {
	switch {
	case f.Merged == 0:
		return ""
	case f.PerMerge == nil && f.Cost == 0:
		return "no run has a price"
	case f.PerMerge == nil:
		least := Dollars(f.Cost.Dollars() / float64(f.Merged))
		return fmt.Sprintf("at least %s, since %s tokens have no price", least, Count(int(f.Unpriced)))
	case f.OwnPerMerge != nil && *f.OwnPerMerge != *f.PerMerge:
		return Dollars(f.OwnPerMerge.Dollars()) + " without the tickets that are not merged"
	default:
		return ""
	}
}

// ToGreenText words the median time from ask to green.
func (f Figures) ToGreenText() string {
	if f.ToGreen.Median == nil {
		return unknown
	}
	return Span(time.Duration(*f.ToGreen.Median) * time.Second)
}

// ToGreenNote says of how many tickets that is the median, and how long the slow ones took.
func (f Figures) ToGreenNote() string {
	if f.ToGreen.P90 == nil {
		return "none has been seen green"
	}
	return fmt.Sprintf("the median of %d; 90%% took %s or less", f.ToGreen.Count, Span(time.Duration(*f.ToGreen.P90)*time.Second))
}

// TicketsNote says how many runs the tickets have taken.
func (f Figures) TicketsNote() string {
	note := fmt.Sprintf("%s and %s", plural(f.Runs-f.Revisions, "attempt"), plural(f.Revisions, "revision"))
	if f.AtWork > 0 {
		note += fmt.Sprintf("; %d not finished", f.AtWork)
	}
	return note
}

// PullsNote says what has become of the pull requests.
func (f Figures) PullsNote() string {
	note := fmt.Sprintf("%d merged, %d closed, %d open", f.Merged, f.Closed, f.Open)
	if f.Unread > 0 {
		note += fmt.Sprintf(", %d %s", f.Unread, unknown)
	}
	return note
}

// Percent words a share.
func Percent(s stats.Share) string {
	fraction, known := s.Fraction()
	if !known {
		return unknown
	}
	percent := 100 * fraction
	if s.Yes > 0 && s.No > 0 { // Rounding must not make "all" or "none" of it.
		percent = min(max(percent, 1), 99)
	}
	return fmt.Sprintf("%.0f%%", percent)
}

// ShareNote says from which counts a share comes.
func ShareNote(s stats.Share) string {
	note := fmt.Sprintf("%d of %d", s.Yes, s.Yes+s.No)
	if s.Unknown > 0 {
		note += fmt.Sprintf("; %d %s", s.Unknown, unknown)
	}
	return note
}

// SpendOf returns a spend of the stats as [Cost] and [ShortCost] take it.
func SpendOf(s stats.Spend) queue.Spend {
	return queue.Spend{Cost: s.Cost.Dollars(), Unpriced: int(s.Unpriced)}
}

// GroupName words the name of a group.
func GroupName(g stats.Group) string { return cmp.Or(g.Name, "("+unknown+")") }

// EarlierNote says what was spent on older tickets, which no other figure has. It is "" if there is no such run.
func EarlierNote(e stats.Earlier) string {
	if e.Runs == 0 {
		return ""
	}
	return fmt.Sprintf("Not counted: %s for tickets asked before then (%s)", plural(e.Runs, "run"), Cost(SpendOf(e.Spend)))
}

// stats words as much of a report as the door has room for. Its totals are always whole.
func (d Door) stats(c desk.Command, reply desk.Reply) string {
	r := SafeStats(*reply.Stats)
	title := heading("stats since " + r.Since.Format("Mon 2006-01-02 15:04 MST"))
	title = lines(CutOff(reply.Load), title)
	if reply.Load.Down != "" {
		title = ServiceDown + "\n" + title
	}
	if r.Total.Tickets == 0 {
		return lines(title, "No ticket has been asked for since then.", EarlierNote(r.Earlier))
	}
	p := page{{title: lines(title, totals(Figures(r.Total)), EarlierNote(r.Earlier))}}
	for _, split := range r.Splits() {
		if split.By != r.Period || d == Shell {
			p = append(p, splitSection(split))
		}
	}
	p = append(p, stopsSection(r))
	if len(r.Costliest) > 0 {
		p = append(p, costliestSection(r.Costliest))
	}
	return p.within(d.room(), func() string { return "All of it: " + strings.TrimSpace(Shell.command("stats "+inline(c.Text, 64))) })
}

func totals(f Figures) string {
	line := func(name, figure, note string) string { return name + ": " + figure + unlessEmpty(" (%s)", note) }
	parts := fmt.Sprintf("%s to open pull requests, %s for revisions, %s for failed attempts, %s still at work",
		Dollars(f.Parts.Opening.Dollars()), Dollars(f.Parts.Revisions.Dollars()),
		Dollars(f.Parts.Failed.Dollars()), Dollars(f.Parts.AtWork.Dollars()))
	return lines(
		line("Tickets asked", fmt.Sprint(f.Tickets), f.TicketsNote()),
		line("Pull requests opened", fmt.Sprint(f.Opened), f.PullsNote()),
		line("Cost for each merged pull request", f.PerMergeText(), f.PerMergeNote()),
		line("Total cost", Cost(SpendOf(f.Spend)), parts),
		line("Green at first", Percent(f.GreenAtFirst), ShareNote(f.GreenAtFirst)),
		line("Merged with no commit by a person", Percent(f.Unaided), ShareNote(f.Unaided)),
		line("From ask to green", f.ToGreenText(), f.ToGreenNote()),
	)
}

// splitSection returns a table. Each row begins with a dash, so that no name can pass for a line of ours.
func splitSection(split stats.Split) section {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "By %s\tTickets\tOpened\tMerged\tClosed\tGreen 1st\tNo person\tTo green\tCost\tPer merge\n", split.By)
	for _, g := range split.Groups {
		f := Figures(g.Figures)
		fmt.Fprintf(w, "- %s\t%d\t%d\t%d\t%d\t%s\t%s\t%s\t%s\t%s\n", inline(GroupName(g), 48), f.Tickets, f.Opened, f.Merged, f.Closed,
			Percent(f.GreenAtFirst), Percent(f.Unaided), f.ToGreenText(), ShortCost(SpendOf(f.Spend)), f.PerMergeText())
	}
	_ = w.Flush() // Writing to a builder cannot fail.
	rows := strings.Split(strings.TrimSpace(table.String()), "\n")
	return section{title: "\n" + rows[0], items: rows[1:]}
}

func stopsSection(r stats.Report) section {
	s := section{title: fmt.Sprint("\nFailed runs: ", r.Total.FailedRuns)}
	for _, g := range r.Stops {
		runs := strings.Join(g.Runs, ", ")
		if more := g.Count - len(g.Runs); more > 0 {
			runs += fmt.Sprintf(" and %d more", more)
		}
		s.items = append(s.items, fmt.Sprintf("- %s, %s: %d (%s): %s", g.Phase, g.Cause, g.Count, ShortCost(SpendOf(g.Spend)), runs))
	}
	return s
}

func costliestSection(merges []stats.Merge) section {
	s := section{title: "\nCostliest merged pull requests"}
	for _, m := range merges {
		s.items = append(s.items, fmt.Sprintf(`- %s %s "%s" (%s, %s)`,
			ShortCost(SpendOf(m.Spend)), inline(m.URL, 300), inline(m.Title, 50), m.Run, plural(m.Runs, "run")))
	}
	return s
}
