package web

import (
	"cmp"
	"html/template"
	"path"
	"slices"
	"strings"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// functions returns what the templates may call.
func (s *Server) functions() template.FuncMap {
	return template.FuncMap{
		// These word numbers and times.
		"ago":       ago,
		"clock":     clock,
		"cost":      wording.Cost,
		"count":     wording.Count,
		"dollars":   wording.Dollars,
		"place":     func(index int) int { return index + 1 },
		"shortCost": wording.ShortCost,
		"span":      wording.Span,

		// These make other people's text safe to show.
		"advice":     advice,
		"base":       path.Base,
		"entryID":    entryID,
		"isCut":      isCut,
		"brief":      brief,
		"isWebLink":  isWebLink,
		"hasLinks":   hasLinks,
		"quoted":     quoted,
		"repair":     repair,
		"filledForm": filledForm,
		"saying":     func(text string, isOwn bool) saying { return saying{text, isOwn} },
		"markdown":   s.markdown.render,
		"view":       wording.Mesh.View,
		"visible":    visible,

		// These describe a run.
		"ending":    ending,
		"event":     wording.TimelineEntry,
		"gauges":    gauges,
		"merged":    merged,
		"need":      need,
		"mergePlan": wording.Shell.MergePlan,
		"next":      next,
		"phases":    phases,
		"pullState": wording.PullState,
		"pullTone":  pullTone,
		"question":  question,
		"relief":    wording.Relief,
		"status":    status,
		"tone":      tone,

		// These describe an option of a start.
		"isSwitch": func(o desk.Option) bool { return o.Kind == desk.Switch },
		"help":     func(o desk.Option) string { return strings.ReplaceAll(o.Help, "`", "") },
	}
}

// visible spells out the characters that could hide or reorder what a person reads,
// and drops the credentials of URLs.
func visible(text string) string { return wording.Shell.Code(redact.URLs(text)) }

// maxBrief is how many bytes of a text a row has room for.
const maxBrief = 240

// brief returns as much of a text as a row has room for.
func brief(text string) string { return clip.Head(strings.Join(strings.Fields(text), " "), maxBrief) }

// isCut reports whether [brief] leaves out some of a text.
func isCut(text string) bool { return len(strings.Join(strings.Fields(text), " ")) > maxBrief }

func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return wording.Span(since.Truncate(time.Minute)) + " ago"
	case since < 24*time.Hour:
		return wording.Span(since.Truncate(time.Hour)) + " ago"
	default:
		return t.Local().Format("Jan 2")
	}
}

// clock words a moment by its time, and by its date too unless that is today's.
func clock(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("Jan 2 15:04")
}

// question words what a waiting run asks.
func question(v wording.View) string {
	switch gate := v.Wait.Gate; gate {
	case "":
		return "The driver has a question"
	case "pre_pr":
		return "Open the pull request?"
	case run.PushGate:
		return "Push this revision?"
	default:
		return "Approve the " + gate + "?"
	}
}

// need words what a run that is at no gate needs of a person.
func need(n desk.Need) string {
	why, _ := wording.Shell.Need(n)
	return why
}

// next words what a person should do about a need.
func next(n desk.Need) string {
	_, next := wording.Shell.Need(n)
	return next
}

// ending words how a run has ended, as a heading.
func ending(v wording.View) string {
	return cmp.Or(map[run.Outcome]string{
		run.Completed:   "Completed",
		run.Partial:     "Partly done",
		run.Blocked:     "Blocked",
		run.NeedsHuman:  "Stopped for a person",
		run.OutOfBudget: "Out of budget",
		run.Cancelled:   "Cancelled",
	}[v.Outcome], "Failed")
}

// status returns a run's state or, once it has ended, its outcome.
func status(v wording.View) string { return cmp.Or(string(v.Outcome), string(v.State)) }

// tone returns the CSS class that colours a run's status.
func tone(v wording.View) string {
	switch p := v.Pull; {
	case v.Broken != nil:
		return "bad"
	case p != nil && p.Revising != "" && (v.State == run.Following || v.Outcome == run.Completed):
		return "busy"
	case p != nil && p.MovedBy != "" && v.Outcome == run.Completed:
		return "idle"
	case v.State == run.Following && (p.Checks == pull.Red || p.Conflict):
		return "bad"
	case v.State == run.Following && (p.Checks == pull.Green || p.State == pull.Merged), v.Outcome == run.Completed:
		return "good"
	case v.State == run.Waiting, v.Outcome == run.NeedsHuman, v.Outcome == run.OutOfBudget, v.Outcome == run.Partial:
		return "warn"
	case v.State == run.Queued, v.Outcome == run.Cancelled:
		return "idle"
	case v.State == run.Ended:
		return "bad"
	default:
		return "busy"
	}
}

// pullTone is tone for a pull request that no run follows.
func pullTone(p desk.Pull) string {
	switch {
	case p.Checks == pull.Red || p.Conflict:
		return "bad"
	case p.Checks == pull.Green:
		return "good"
	default:
		return "idle"
	}
}

// A step is one of the feature skill's phases, and whether a run has reached it.
type step struct {
	Phase factory.Phase
	Class string // It is "done" or "now", or empty for a phase that is still to come.
}

func phases(v wording.View) (steps []step) {
	now := slices.Index(factory.Phases, v.Phase)
	for i, phase := range factory.Phases {
		s := step{Phase: phase}
		if i < now || v.PRURL != "" {
			s.Class = "done"
		} else if i == now {
			s.Class = "now"
		}
		steps = append(steps, s)
	}
	return steps
}

// merged counts the slices that have been merged.
func merged(all []factory.Slice) (n int) {
	for _, s := range all {
		if s.Status == "merged" {
			n++
		}
	}
	return n
}

// A gauge is what a run has spent against one of its caps.
type gauge struct {
	Name, Spent string
	Cap         string // It is empty if there is no cap.
	Unit        string // It follows both figures, if they do not say what they count.
	Percent     int
}

func newGauge[T int | float64 | time.Duration](name string, spent, limit T, word func(T) string) gauge {
	g := gauge{Name: name, Spent: word(spent)}
	if limit > 0 {
		g.Cap = word(limit)
		g.Percent = int(min(100*float64(spent)/float64(limit), 100))
	}
	return g
}

// costGauge returns the gauge of cost. It shows no cap if none of the run's calls has a price, since the cap counts none.
func costGauge(spent desk.Amounts, limit float64) gauge {
	if spent.Cost == 0 && spent.Unpriced > 0 {
		limit = 0
	}
	g := newGauge("Cost", spent.Cost, limit, wording.Dollars)
	g.Spent = wording.ShortCost(spent.Spend())
	return g
}

// gauges returns a run's gauges, with cost and time first.
func gauges(v wording.View) []gauge {
	spent, limit := v.Spent, v.Budget
	return []gauge{
		costGauge(spent, limit.Cost),
		newGauge("Time", spent.Time(), limit.Time(), wording.Span),
		newGauge("Turns", spent.Turns, limit.Turns, wording.Count),
		newGauge("Tokens", spent.Tokens, limit.Tokens, wording.Count),
	}
}
