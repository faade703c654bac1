package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/util/shell"
)

// Summary makes a summary safe to show.
func (d Door) Summary(s desk.Summary) desk.Summary {
	s.Needs = slices.Clone(s.Needs)
	for i, need := range s.Needs {
		s.Needs[i].View = d.View(need.View).View
	}
	s.Merges = slices.Clone(s.Merges)
	for i, plan := range s.Merges {
		s.Merges[i] = d.MergePlan(plan).MergePlan
	}
	s.Pulls = slices.Clone(s.Pulls)
	for i, p := range s.Pulls {
		s.Pulls[i].URL = inline(p.URL, 500)
		s.Pulls[i].Title = inline(p.Title, 200)
		s.Pulls[i].Machine = inline(p.Machine, maxName)
		s.Pulls[i].Pull = *safePull(p.Pull)
	}
	s.Labels = slices.Clone(s.Labels)
	for i, l := range s.Labels {
		s.Labels[i].Trouble = inline(l.Trouble, 600)
	}
	s.Load.Held = inline(s.Load.Held, 900)
	s.Load.Paused = inline(s.Load.Paused, 600)
	s.Load.Down = inline(s.Load.Down, 600)
	s.Load.PoolDown = inline(s.Load.PoolDown, 600)
	return s
}

// Digest words a summary in full.
func (d Door) Digest(s desk.Summary) string { return d.digest(s).whole() }

// ShortDigest words as much of a summary as the door has room for. Its counts and sums are
// always whole. If anything is left out, it calls where to learn where all of it can be read.
func (d Door) ShortDigest(s desk.Summary, where func() string) string {
	return d.digest(s).within(d.room(), func() string { return "All of it: " + verbatim(where()) })
}

func (d Door) digest(s desk.Summary) page {
	title := heading("digest since " + s.Since.Format("Mon 2006-01-02 15:04 MST"))
	if s.Load.Down != "" {
		title = ServiceDown + "\n" + title
	}
	first := page{{title: title}, d.needsSection(s)}
	return slices.Concat(first, d.mergeSections(s.Merges), page{pullsSection(s.Pulls), {title: sums(s.Totals)}})
}

func (d Door) needsSection(s desk.Summary) section {
	var needs section
	for _, why := range s.Load.Stoppages() {
		needs.items = append(needs.items, "- "+d.stoppage(s.Load, why))
	}
	for _, report := range s.Labels {
		for _, need := range d.LabelNeeds(report) {
			needs.items = append(needs.items, "- "+need)
		}
	}
	for _, alike := range desk.ByCause(s.Needs) {
		needs.items = append(needs.items, d.need(alike))
	}
	needs.title = "Nothing needs a person."
	if len(needs.items) > 0 {
		needs.title = fmt.Sprint("Needs a person: ", len(needs.items))
	}
	return needs
}

func pullsSection(reports []desk.PullReport) section {
	const unknown pull.Status = "not known"
	var pulls section
	states := map[pull.Status]int{}
	for _, p := range reports {
		states[cmp.Or(p.Pull.State, unknown)]++
		cost := ShortCost(queue.Spend{Cost: p.Cost, Unpriced: p.Unpriced})
		if p.Revisions > 0 {
			more := ShortCost(queue.Spend{Cost: p.RevisionsCost, Unpriced: p.RevisionsUnpriced})
			cost += fmt.Sprintf("; %s, %s more", plural(p.Revisions, "revision"), more)
		}
		by := p.Run + unlessEmpty(" on %s", inline(p.Machine, maxName))
		line := fmt.Sprintf(`- %s %s · "%s" (%s, %s)`, inline(p.URL, 300), PullState(p.Pull), inline(p.Title, 50), by, cost)
		pulls.items = append(pulls.items, line)
	}
	order := []pull.Status{pull.Open, pull.Merged, pull.Closed, unknown}
	pulls.title = counted("Pull requests", len(reports), counts(states, order))
	return pulls
}

// sums words the counts and the costs with which a digest ends.
func sums(t desk.Totals) string {
	line := func(title string, n int, outcomes map[run.Outcome]int, live map[run.State]int) string {
		return counted(title, n, slices.Concat(counts(outcomes, desk.Outcomes), counts(live, desk.States)))
	}
	runs := line("Runs", t.Runs-t.Revisions, less(t.Outcomes, t.RevisionOutcomes), less(t.Live, t.RevisionsLive))
	if t.Revisions > 0 {
		runs += "\n" + line("Revisions, besides those", t.Revisions, t.RevisionOutcomes, t.RevisionsLive)
	}
	return fmt.Sprintf("%s\nTotal cost: %s\nSpent in the last 24 h, by all runs: %s",
		runs, Cost(queue.Spend{Cost: t.Cost, Unpriced: t.Unpriced}), daySpend(t.Load))
}

// daySpend words the day's spend against each cap that it counts against.
func daySpend(load queue.Load) string {
	var parts []string
	if load.DayCost > 0 || load.DayUnpriced == 0 {
		limit := ", with no daily cap"
		if load.DayCap > 0 {
			limit = " of the daily cap of " + Dollars(load.DayCap)
		}
		parts = append(parts, Dollars(load.DayCost)+limit)
	}
	if load.DayUnpriced > 0 {
		limit := "and no daily cap"
		if load.DayTokenCap > 0 {
			limit = "of their daily cap of " + Count(load.DayTokenCap)
		}
		parts = append(parts, Count(load.DayUnpriced)+" tokens with no price, "+limit)
	}
	return strings.Join(parts, "; and ")
}

// stoppage words one of [queue.Load.Stoppages], and what ends it.
func (d Door) stoppage(load queue.Load, why queue.Reason) string {
	switch why {
	case queue.NoService:
		return fmt.Sprintf("%s must wait for the service, because %s. Next: %s",
			plural(load.Unfinished(), "unfinished run"), inline(load.Down, 300), Shell.command("serve --configured"))
	case queue.CutOff:
		if load.PoolDown == queue.FrontSilent {
			return CutOff(load) + " Next: start the front's service"
		}
		return CutOff(load)
	case queue.Paused:
		return fmt.Sprintf("The queue is paused (%s). Next: %s", inline(load.Paused, 300), d.command("resume all"))
	default:
		return "The daily cap has stopped the runs. " + Relief(load.Relief)
	}
}

// LabelNeeds words what a repository's label is not starting, and what a person can do about that, a line each.
func (d Door) LabelNeeds(report desk.LabelReport) (needs []string) {
	if report.Trouble != "" {
		const format = "Labels and comments in %s are not being acted on: %s. Next: mend that, and they are taken up by themselves"
		needs = append(needs, fmt.Sprintf(format, report.Repo, strings.TrimSuffix(inline(report.Trouble, 600), ".")))
	}
	if len(report.Earlier) == 0 {
		return needs
	}
	var numbers []string
	for _, n := range report.Earlier {
		numbers = append(numbers, fmt.Sprint("#", n))
	}
	start := d.command(fmt.Sprintf("run --repo %s --label %s", shell.Quote(report.Repo), shell.Quote(report.Label)))
	const format = "%s in %s had the label %q before it was turned on, so nothing has started for %s. Next, to start that: %s"
	return append(needs, fmt.Sprintf(format, plural(len(numbers), "open issue"), report.Repo, report.Label, few(numbers), start))
}

// need words one line of what needs a person, for runs that all need the same.
func (d Door) need(alike []desk.Need) string {
	v := d.View(alike[0].View)
	why, next := d.Need(alike[0])
	who := fmt.Sprintf(`%s "%s" in %s (%s)`, v.ID, inline(v.Title, 50), v.where(), ShortCost(v.Total.Spend()))
	if len(alike) > 1 {
		who += ", like " + plural(len(alike)-1, "other run") + " there,"
	}
	return fmt.Sprintf("- %s %s. Next: %s", who, why, next)
}

// Need words why a run needs a person, and what they should do.
func (d Door) Need(need desk.Need) (why, next string) {
	v := d.View(need.View)
	switch {
	case need.AwaitsMachine():
		why = "is on a machine that gives no sign of life"
		next = "wait for it, or if it is gone for good: " + d.command("machine forget "+v.Machine)
		if v.OtherVersion {
			why = "is on a machine that has another version of feature-factory"
			next = "install the front's version there, and restart its service"
		}
		if v.CancelPending {
			why += ", so its cancel is only requested"
		}
	case v.Wait != nil && v.Wait.Gate == "":
		why = "asks: " + inline(v.Wait.Words, 120)
		next = v.Answers()[0]
	case v.Wait != nil:
		read := "status"
		if showsDiff(v.Wait.Gate) {
			read = "diff"
		}
		why = "waits at the " + v.Wait.Gate + " gate"
		next = v.commandTo(read) + ", then " + v.Answers()[0]
	case need.Merge:
		why = "waits for a person to merge its pull request" + unlessEmpty(", which holds up %s", few(need.AwaitedBy))
		next = "review and merge " + v.PRURL
		if len(need.Lacks) > 0 {
			next = fmt.Sprintf("review %s, which %s", v.PRURL, lacking(need.Lacks, nil, v.Base))
		}
	case v.Broken != nil:
		why = fmt.Sprintf("has a pull request, %s, that %s", v.PRURL, v.breakage())
		why += unlessEmpty("; it holds up %s", few(need.AwaitedBy))
		if v.State == run.Ended && v.Outcome != run.Completed {
			why += fmt.Sprintf("; the run ended %s: %s", v.Outcome, inline(v.Reason, 120))
		}
		next = d.command(cmp.Or(v.Broken.Repair, "status "+v.ID))
	case v.State != run.Ended && v.PreflightFailure == "":
		why = "is held, with the runs that would follow it: " + inline(v.Held, 600)
		next = "mend that, and they go on by themselves"
	case v.State != run.Ended:
		why = "cannot start: " + inline(v.PreflightFailure, 600)
		next = "mend that, and it starts by itself"
	case v.revivesItself():
		why = fmt.Sprintf("%s: %s", v.Outcome, inline(v.Reason, 120))
		next = "it goes on by itself once " + v.revival()
	default:
		why = fmt.Sprintf("%s: %s", v.Outcome, inline(v.Reason, 120))
		next = d.command(v.nextCommand())
	}
	return strings.TrimSuffix(why, "."), next
}

// nextCommand is [View.Next] as one command. Where one command would not do, it is `result`, which says more.
func (v View) nextCommand() string {
	switch {
	case v.Held != "":
		return "resume all"
	case v.Remedy != "", v.Ungated, v.Pull != nil, v.revival() != "", !v.Resumable && !v.Retriable:
		return "result " + v.ID
	case v.Resumable:
		return "resume " + v.ID
	default:
		return "retry " + v.ID
	}
}

// PullState is [View.PullState] for a pull request that may have been read only in part.
func PullState(p desk.Pull) string {
	trouble := inline(p.Trouble, 120)
	switch {
	case p.State == "":
		return "state not known: " + trouble
	case p.State != pull.Open:
		return string(p.State)
	case trouble != "":
		return "open, checks not known: " + trouble
	}
	p.Why, _, _ = strings.Cut(p.Why, ". ") // A line has no room for the advice that follows the cause.
	return "open, " + inline(View{View: desk.View{Pull: safePull(p)}}.PullState(), 240)
}

// counts words how many there are of each kind that has any.
func counts[K ~string](of map[K]int, kinds []K) (parts []string) {
	for _, kind := range kinds {
		if of[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", of[kind], kind))
		}
	}
	return parts
}

// less returns each count without its part.
func less[K comparable](whole, part map[K]int) map[K]int {
	rest := map[K]int{}
	for kind, n := range whole {
		rest[kind] = n - part[kind]
	}
	return rest
}

func counted(title string, n int, parts []string) string {
	if n == 0 {
		return title + ": 0"
	}
	return fmt.Sprintf("%s: %d (%s)", title, n, strings.Join(parts, ", "))
}
