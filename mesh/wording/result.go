package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// Result words how a run ended. report is the path of its full report, if it has one.
func (v View) Result(report string) string {
	if v.Refused {
		return lines(refused(v.Reason), v.holdNote())
	}
	facts := v.facts() + unlessEmpty("; full report: %s", report)
	var revised string
	if v.Revision != nil && (v.Outcome == run.Completed || v.Revision.Pushed != "") {
		revised = v.Revised()
	} else if v.Revision != nil {
		facts = v.unpushed() + "; " + facts
	}
	if v.Outcome == run.Completed {
		return lines(v.Line(), revised, facts, inline(v.Reason, 600), v.stackNote(), v.refusals(), v.Repair())
	}
	var fixes string
	if len(v.Fixes) > 0 {
		fixes = clip.Head("Last required fixes:\n> "+strings.Join(v.Fixes, "\n> "), 700)
	}
	link := unlessEmpty("Pull request: %s", v.PRURL)
	sandbox := unlessEmpty("Sandbox: %s", v.OnMachine(v.Sandbox))
	return lines(v.Line(), revised, fixes, link, sandbox, facts, v.stackNote(), v.refusals(), v.Next())
}

// DoneBefore follows the result of a run that had completed before it was asked for again.
const DoneBefore = "\nThis is an earlier run's result. To build an idea afresh, ask for it again with --again."

// Copy words a result briefly, for someone who did not ask for the run.
func (v View) Copy() string {
	return lines(v.Line(), fmt.Sprintf("%s, asked by %s; %s", v.subject(), v.Asker, v.facts()))
}

func (v View) facts() string {
	var facts []string
	if v.Pull != nil {
		facts = v.PullFacts()
	}
	switch {
	case v.Revision != nil:
		facts = append(facts, "revision of "+v.Parent)
	case v.Outcome == run.Completed:
		pr := "PR from " + v.Branch
		if v.Draft {
			pr = "draft " + pr
		}
		facts = append(facts, pr, plural(len(v.Slices), "slice"))
	case v.Detail != "":
		facts = append(facts, "reached: "+v.Detail)
	}
	if v.Override {
		facts = append(facts, "published over the validator's NO-GO")
	} else if v.Verdict != "" {
		facts = append(facts, "validator "+v.Verdict)
	}
	if v.Machine != "" {
		facts = append(facts, "on "+v.MachineLabel())
	}
	usage := fmt.Sprintf("%s, %s tokens, %s", Span(v.Total.Time()), Count(v.Total.Tokens), ShortCost(v.Total.Spend()))
	return strings.Join(append(facts, usage), "; ")
}

// Next words what to do about a run that has ended.
func (v View) Next() string {
	resume := v.commandTo("resume")
	switch {
	case v.isStranded():
		return fmt.Sprintf("Next: open a pull request that takes its work into %s.", v.Base)
	case v.Pull != nil && v.Pull.State == pull.Merged:
		return "Nothing: it is merged."
	case v.Broken != nil && (v.Broken.Repair != "" || v.Outcome == run.Completed):
		return v.Repair()
	case v.Outcome == run.Completed:
		return "Next: review " + v.PRURL
	case v.Pull != nil:
		return v.nextForPull()
	case v.RetriedAs != "":
		return "It has been retried. Next: " + v.door.command("status "+v.RetriedAs)
	case v.Lost:
		return v.nextForLost()
	case v.Replaced:
		return "Nothing: a later run has taken its place."
	case v.Cleaned && v.Retriable:
		return "Its work on disk has been deleted. Next, to start afresh: " + v.commandTo("retry") + " [<text>]"
	case v.Cleaned:
		return "Its work on disk has been deleted, so it cannot be resumed."
	case v.Held != "":
		return v.holdNote()
	case v.Remedy != "":
		return fmt.Sprintf("A plain resume cannot help. First, in a shell on %s:\n%s\nNext: %s", v.ShellOn(), v.Remedy, resume)
	case v.Ungated && v.Resumable:
		return "Next, to accept that and go on: " + resume
	case v.Outcome == run.OutOfBudget:
		return "Next, for a new budget: " + resume
	case v.Outcome == run.NeedsHuman:
		return "Deal with the reason, and add what the driver should know. Next: " + resume
	case v.revivesItself():
		return fmt.Sprintf("It goes on by itself once %s. %s", v.revival(), buildAlone)
	case v.Resumable && v.revival() != "":
		return fmt.Sprintf("%s Next, once %s: %s", buildAlone, v.revival(), resume)
	case v.Resumable:
		return "Next, to go on: " + resume
	case v.Retriable:
		return "It cannot be resumed. Next, to start afresh and keep its sandbox: " + v.commandTo("retry") + " [<text>]"
	default:
		return "It cannot be resumed."
	}
}

const buildAlone = "To build it without that work, ask again without --after or --stack."

// revivesItself reports whether an ended run is queued again when a run that it comes after is resumed or retried.
func (v View) revivesItself() bool {
	return v.Resumable && v.Outcome == run.Blocked && slices.ContainsFunc(v.Awaits, func(a desk.Awaited) bool { return a.Stopped })
}

// revival words what must happen to the runs that this ended one comes after, before it can be resumed.
// It returns "" if nothing must.
func (v View) revival() string {
	var steps []string
	for _, a := range v.Awaits {
		if a.Stopped {
			steps = append(steps, a.ID+" is resumed or retried")
		} else if a.Closed {
			steps = append(steps, "you have reopened "+cmp.Or(a.PRURL, "the pull request of "+a.ID))
		}
	}
	return few(steps)
}

// holdNote words what to do if the run's failure holds others, and otherwise returns "".
func (v View) holdNote() string {
	if v.Held == "" {
		return ""
	}
	return "Several runs have failed alike, so those that would follow are held. Deal with the cause. Next: " +
		v.door.command("resume all")
}

// BatchResult words the results of the runs of one ask, and the problems among them.
func BatchResult(views []View, problems []string) string {
	completed := 0
	for _, v := range views {
		if v.Outcome == run.Completed {
			completed++
		}
	}
	title := fmt.Sprintf("batch: %d of %d completed", completed, len(views)+len(problems))
	if slices.ContainsFunc(views, View.isStacked) {
		title = lines(title, "Some of the pull requests are stacked, and must be merged from the bottom. For the order: "+
			views[0].door.command("digest"))
	}
	text := listing(withProblems(title, problems), views, 0)
	if completed < len(views) {
		return lines(text, "For what to do about one: "+views[0].door.command("result RUN"))
	}
	return text
}

// Batch words the beginning of the runs of one ask, and the problems among them.
func Batch(views []View, problems []string) string {
	title := fmt.Sprintf("batch: %d of %d references have a run", len(views), len(views)+len(problems))
	return listing(withProblems(title, problems), views, 0)
}

// withProblems adds to a batch's title why some of its references have no run.
func withProblems(title string, problems []string) string {
	all := []string{title}
	for _, problem := range problems {
		all = append(all, inline(problem, max(1500/len(problems), 60)))
	}
	return clip.Head(lines(all...), 2000)
}
