package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/mesh/wording"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

const barWidth = 18

// Show redraws the frame of a live screen with the runs and a footer. Runs get
// a card each if all fit, else a line each, and those left over are counted.
func (s *Screen) Show(views []wording.View, footer string) {
	if s.live {
		width, height := s.size()
		s.draw(s.layout(views, footer, width, height-1), width)
	}
}

func (s *Screen) layout(views []wording.View, footer string, width, height int) []string {
	var lines []string
	room := height - 1 // The footer takes a line.
	for _, v := range views {
		lines = append(lines, s.card(v)...)
		lines = append(lines, "")
		if len(lines) > room {
			break
		}
	}
	if len(lines) > room {
		shown := views[:min(len(views), room)]
		if more := len(views) - len(shown); more > 0 {
			footer = fmt.Sprintf("…and %d more · %s", more, footer)
		}
		lines = s.rows(shown, width)
	}
	return append(lines, s.paint(faint, footer))
}

func (s *Screen) rows(views []wording.View, width int) []string {
	if len(views) == 0 {
		return nil
	}
	rows := make([][]string, len(views))
	for i, v := range views {
		rows[i] = []string{
			v.ID,
			s.state(v),
			s.shortPipeline(v),
			wording.Span(v.Spent.Time()),
			wording.ShortCost(v.Spent.Spend()),
			v.Title,
			Detail(v),
		}
	}
	AddMachines(rows, views)
	return align(rows, width)
}

// MachineColumn is where [AddMachines] puts its cells, which is after a run's id and its state.
const MachineColumn = 2

// AddMachines adds each run's machine to its row, and reports whether it has. It adds nothing unless some run has a machine.
func AddMachines(rows [][]string, views []wording.View) bool {
	if !slices.ContainsFunc(views, func(v wording.View) bool { return v.Machine != "" }) {
		return false
	}
	for i, v := range views {
		rows[i] = slices.Insert(rows[i], MachineColumn, v.MachineLabel())
	}
	return true
}

func (s *Screen) card(v wording.View) []string {
	where := Line(v.Repo)
	if v.Machine != "" {
		where += " on " + v.MachineLabel()
	}
	head := fmt.Sprintf("%s %s in %s: %s", s.paint(strong, v.ID), s.state(v), where, v.Title)
	if v.State == run.Queued {
		return []string{head, "  " + Detail(v)}
	}
	lines := []string{head, "  " + s.pipeline(v), "  " + s.bar(v.Slices) + Detail(v), "  " + s.spending(v)}
	if note := v.MachineNote(); note != "" {
		lines = append(lines, "  "+s.paint(warning, note))
	} else if v.Wait != nil {
		lines = append(lines, "  "+s.paint(warning, "▶ "+v.Answers()[0]))
	}
	return lines
}

// State words a run's state or, once it has ended, its outcome.
func State(v wording.View) string { return cmp.Or(string(v.Outcome), string(v.State)) }

func (s *Screen) state(v wording.View) string { return s.paint(toneOf(State(v)), State(v)) }

// toneOf returns the tone of a state, an outcome or a kind of event.
func toneOf(word string) tone {
	switch word {
	case string(run.Completed):
		return good
	case string(run.Waiting), string(run.Cancelled), string(run.EventAlert):
		return warning
	case string(run.Failed), string(run.Blocked), string(run.Partial), string(run.NeedsHuman), string(run.OutOfBudget):
		return bad
	case string(run.Queued), string(run.EventNote), string(run.EventProgress):
		return faint
	default:
		return busy
	}
}

// Detail says in a few words what a run is doing, or how it has ended.
func Detail(v wording.View) string {
	switch {
	case v.Outcome == run.Completed:
		return Line(v.PRURL)
	case v.State == run.Ended:
		return Line(v.Reason)
	case v.AwaitsCancel():
		return v.CancelRequested()
	case v.OtherVersion:
		return "its machine has another version"
	case v.IsOutOfTouch():
		return "its machine gives no sign of life"
	case v.State == run.Finishing && v.Unwatched:
		return Line(fmt.Sprintf("%s %s", v.Ending, v.PRURL))
	case v.State == run.Following:
		return Line(v.PRURL + ", " + v.PullState())
	case v.State == run.Queued:
		return fmt.Sprintf("place %d, %s", v.Place, v.QueuedFor())
	case v.Wait != nil && v.Wait.Gate == "":
		return "the driver has a question"
	default:
		return cmp.Or(v.Detail, "setting up")
	}
}

// pipeline names the feature skill's phases, and marks each as done, under way or to come.
func (s *Screen) pipeline(v wording.View) string {
	if v.Revision != nil {
		return "revises " + v.Parent
	}
	var parts []string
	for i, phase := range factory.Phases {
		mark, t := phaseMark(v, i)
		parts = append(parts, s.paint(t, mark+" "+string(phase)))
	}
	return strings.Join(parts, s.paint(faint, " ─ "))
}

// shortPipeline is [Screen.pipeline] with only the marks.
func (s *Screen) shortPipeline(v wording.View) string {
	if v.Revision != nil {
		return "revises " + v.Parent
	}
	var marks strings.Builder
	for i := range factory.Phases {
		mark, t := phaseMark(v, i)
		marks.WriteString(s.paint(t, mark))
	}
	return marks.String()
}

// phaseMark returns the mark of the ith phase of a run, and its tone.
func phaseMark(v wording.View, i int) (mark string, t tone) {
	switch current := slices.Index(factory.Phases, v.Phase); {
	case i < current:
		return "✓", good
	case i == current:
		return "●", toneOf(State(v))
	default:
		return "○", faint
	}
}

// bar draws how many of a run's slices have been merged.
func (s *Screen) bar(all []factory.Slice) string {
	if len(all) == 0 {
		return ""
	}
	merged := 0
	for _, slice := range all {
		if slice.Status == "merged" {
			merged++
		}
	}
	full := barWidth * merged / len(all)
	bar := s.paint(good, strings.Repeat("█", full)) + s.paint(faint, strings.Repeat("░", barWidth-full))
	return fmt.Sprintf("%s %d/%d slices · ", bar, merged, len(all))
}

// spending sets what a run has spent beside its caps.
func (s *Screen) spending(v wording.View) string {
	// The amount turns yellow when four fifths of its cap are gone.
	of := func(spent, limit string, share float64) string {
		if share >= 0.8 {
			spent = s.paint(warning, spent)
		}
		return spent + s.paint(faint, " of "+limit)
	}
	spent, budget := v.Spent, v.Budget
	cost := wording.ShortCost(spent.Spend())
	if budget.Cost > 0 && (spent.Cost > 0 || spent.Unpriced == 0) {
		cost = of(cost, wording.Dollars(budget.Cost), spent.Cost/budget.Cost)
	}
	return strings.Join([]string{
		of(wording.Span(spent.Time()), wording.Span(budget.Time()), float64(spent.Seconds)/float64(budget.Seconds)),
		cost,
		of(wording.Count(spent.Tokens), wording.Count(budget.Tokens)+" tokens", float64(spent.Tokens)/float64(budget.Tokens)),
		of(fmt.Sprint(spent.Turns), fmt.Sprint(budget.Turns, " turns"), float64(spent.Turns)/float64(budget.Turns)),
	}, s.paint(faint, " · "))
}
