package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/util/shell"
)

// Summary makes a summary safe to show.
func (d Door) Summary(s desk.Summary) desk.Summary {
	s.Needs, s.Pulls = slices.Clone(s.Needs), slices.Clone(s.Pulls)
	for i, need := range s.Needs {
		s.Needs[i].View = d.View(need.View).View
	}
	for i, p := range s.Pulls {
		s.Pulls[i].URL, s.Pulls[i].Title, s.Pulls[i].Pull = inline(p.URL, 500), inline(p.Title, 200), *safePull(p.Pull)
	}
	s.Load.Held, s.Load.Paused = inline(s.Load.Held, 600), inline(s.Load.Paused, 600)
	return s
}

// Digest words a summary in full.
func (d Door) Digest(s desk.Summary) string { return d.digest(s).whole() }

// ShortDigest words as much of a summary as the door has room for. Its counts and sums are
// always whole. If anything is left out, it asks where all of it can be read.
func (d Door) ShortDigest(s desk.Summary, where func() string) string {
	return d.digest(s).within(d.room(), func() string { return "All of it: " + verbatim(where()) })
}

func (d Door) digest(s desk.Summary) page {
	var needs section
	for _, why := range s.Load.Stoppages() {
		needs.items = append(needs.items, "- "+d.stoppage(s.Load, why))
	}
	for _, need := range s.Needs {
		needs.items = append(needs.items, d.need(need))
	}
	if needs.title = fmt.Sprint("Needs a person: ", len(needs.items)); len(needs.items) == 0 {
		needs.title = "Nothing needs a person."
		if slices.ContainsFunc(s.Pulls, func(p desk.PullReport) bool { return p.Repairable }) {
			needs.title = "No run needs a person, but nobody is repairing some of the pull requests."
		}
	}

	var pulls section
	states := map[github.State]int{}
	for _, p := range s.Pulls {
		states[cmp.Or(p.Pull.State, "not known")]++
		cost := Dollars(p.Cost)
		if p.Revisions > 0 {
			cost += fmt.Sprintf("; %s, %s more", plural(p.Revisions, "revision"), Dollars(p.RevisionsCost))
		}
		line := fmt.Sprintf(`- %s %s · "%s" (%s, %s)`, inline(p.URL, 300), pullState(p.Pull), inline(p.Title, 50), p.Run, cost)
		if p.Repairable {
			line += ". To repair it: " + d.command("run --until green "+p.Run)
		}
		pulls.items = append(pulls.items, line)
	}
	pulls.title = counted("Pull requests", len(s.Pulls), counts(states, []github.State{github.Open, github.Merged, github.Closed, "not known"}))

	runs := counted("Runs", s.Runs, slices.Concat(counts(s.Outcomes, desk.Outcomes), counts(s.Live, desk.States)))
	if s.Revisions > 0 {
		runs += ", with " + plural(s.Revisions, "revision") + " among them"
	}
	limit := ", with no daily cap"
	if s.Load.DayCap > 0 {
		limit = " of the daily cap of " + Dollars(s.Load.DayCap)
	}
	sums := fmt.Sprintf("%s\nTotal cost: %s\nSpent in the last 24 h, by all runs: %s%s", runs, Dollars(s.Cost), Dollars(s.Load.DayCost), limit)
	return page{{title: heading("digest since " + s.Since.Format("Mon 2006-01-02 15:04 MST"))}, needs, pulls, {title: sums}}
}

// stoppage words one of [queue.Load.Stoppages], and what ends it.
func (d Door) stoppage(load queue.Load, why queue.Reason) string {
	switch why {
	case queue.Held:
		return "The queue is held, for a failure that every run would meet. Deal with the cause. Next: " + d.command("resume all")
	case queue.Paused:
		return fmt.Sprintf("The queue is paused (%s). Next: %s", inline(load.Paused, 120), d.command("resume all"))
	default:
		return "The daily cap has stopped the runs. " + Relief(load.Relief)
	}
}

// need words one line of what needs a person.
func (d Door) need(need desk.Need) string {
	v := d.View(need.View)
	why, next := d.Need(need)
	return fmt.Sprintf(`- %s "%s" in %s (%s) %s. Next: %s`, v.ID, inline(v.Title, 50), v.Repo, Dollars(v.Total.Cost), why, next)
}

// Need words why a run needs a person, and what they should do.
func (d Door) Need(need desk.Need) (why, next string) {
	v := d.View(need.View)
	switch {
	case v.Wait != nil && v.Wait.Gate == "":
		why, next = "asks: "+inline(v.Wait.Words, 120), v.Answers()[0]
	case v.Wait != nil && showsDiff(v.Wait.Gate):
		why, next = "waits at the "+v.Wait.Gate+" gate", v.commandTo("diff")+", then "+v.Answers()[0]
	case v.Wait != nil:
		why, next = "waits at the "+v.Wait.Gate+" gate", v.commandTo("status")+", then "+v.Answers()[0]
	case need.Merge:
		if why, next = "waits for a person to merge its pull request", "review and merge "+v.PRURL; len(need.AwaitedBy) > 0 {
			why += ", which holds up " + few(need.AwaitedBy)
		}
	case need.Behind:
		why, next = "waits for a merge to reach "+v.Base+" in the checkout", fmt.Sprintf("git -C %s pull, on %s", verbatim(shell.Quote(v.RepoPath)), v.Base)
	case v.State != run.Ended:
		why, next = "cannot start: "+inline(v.Obstacle, 160), v.commandTo("status")
	default:
		why, next = fmt.Sprintf("%s: %s", v.Outcome, inline(v.Reason, 120)), d.command(v.remedy())
	}
	return strings.TrimSuffix(why, "."), next
}

// remedy is [View.Next] as one command. Where that would not do, the result says more.
func (v View) remedy() string {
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

// pullState is [View.PullState] for a pull request that may have been read only in part.
func pullState(p desk.Pull) string {
	switch trouble := inline(p.Trouble, 120); {
	case p.State == "":
		return "state not known: " + trouble
	case p.State != github.Open:
		return string(p.State)
	case trouble != "":
		return "open, checks not known: " + trouble
	}
	return "open, " + inline(View{View: desk.View{Pull: safePull(p)}}.PullState(), 160)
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

func counted(title string, n int, parts []string) string {
	if n == 0 {
		return title + ": 0"
	}
	return fmt.Sprintf("%s: %d (%s)", title, n, strings.Join(parts, ", "))
}
