package wording

import (
	"fmt"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// safePull is [Door.View] for what a run has seen of its pull request.
func safePull(p desk.Pull) *desk.Pull {
	p.Trouble = inline(p.Trouble, 400)
	p.Answer = inline(p.Answer, 600)
	p.Why = inline(p.Why, 500)
	p.Pending = inlineAll(p.Pending, 100)
	p.Failed = inlineAll(p.Failed, 100)
	p.Skipped = inlineAll(p.Skipped, 100)
	p.Tolerated = inlineAll(p.Tolerated, 100)
	p.ApprovedBy = inlineAll(p.ApprovedBy, 60)
	p.ObjectedBy = inlineAll(p.ObjectedBy, 60)
	return &p
}

func safeRevision(r desk.Revision) *desk.Revision {
	r.Summary = inline(r.Summary, 600)
	r.Stat = inline(r.Stat, 120)
	r.Commits = inlineAll(r.Commits, 120)
	r.Kept = inline(r.Kept, 400)
	return &r
}

// goal words how far a run is to take its pull request, or returns "" if it only opens it.
func (v View) goal() string {
	return unlessEmpty(", until %s", string(v.Until)) + unlessEmpty(", for %s to review", v.Reviewer)
}

// PullState says in a few words where a followed pull request stands. What a run
// saw before it ended is worded as the past fact that it is.
func (v View) PullState() string {
	switch p := v.Pull; {
	case p.State == pull.Merged:
		return "merged"
	case v.State != run.Ended:
		state, detail := v.lastSnapshot()
		return state + detail
	case p.Revising != "":
		return "being revised by " + p.Revising + " since it ended"
	case p.MovedBy != "":
		return fmt.Sprintf("revised by %s since it ended, and the checks of %.7s were not followed", p.MovedBy, p.Head)
	default:
		state, detail := v.lastSnapshot()
		return "was " + state + " when it ended" + detail
	}
}

// lastSnapshot words what a run last saw of a pull request that is not merged.
// The detail begins with its own punctuation, so that it can be appended to the state.
func (v View) lastSnapshot() (state, detail string) {
	switch p := v.Pull; {
	case p.State == pull.Closed:
		return "closed", ""
	case p.Trouble != "":
		return "unreadable on GitHub", ": " + p.Trouble
	case p.Head == "":
		return "not read yet", ""
	case p.Revising != "":
		return "being revised by " + p.Revising, ""
	case p.Conflict:
		return "in conflict with its base", ""
	case p.Checks == "":
		return "open", ""
	case p.Checks == pull.Green:
		return fmt.Sprintf("green on %.7s", p.Head), " (" + greenDetail(p) + ")"
	case p.Checks == pull.Red:
		return "red", ": " + few(p.Failed)
	case p.Checks == pull.Pending:
		return "waiting for checks", fmt.Sprintf(" (%d passed, %d failed): %s", p.Passed, len(p.Failed), few(p.Pending))
	case p.Checks == pull.Untested:
		return pull.UntestedText, ""
	case p.Checks == pull.Stuck:
		return "stuck on checks that need a person", v.whyNotGreen()
	case p.Passed+len(p.Skipped)+len(p.Tolerated) > 0:
		return "not tested", v.whyNotGreen()
	default:
		return "without checks", ""
	}
}

// greenDetail says what a green rests on, and what it leaves out.
func greenDetail(p *desk.Pull) string {
	detail := plural(p.Passed, "check")
	if p.Unproven {
		detail += ", not known to run tests"
	}
	detail += unlessEmpty("; skipped: %s", few(p.Skipped)) + unlessEmpty("; allowed to fail: %s", few(p.Tolerated))
	if p.Partial {
		detail += "; the token cannot see other apps' check runs"
	}
	return detail
}

// notGreen opens the reason of a run that has ended on checks which no revision could mend.
const notGreen = "it is not green"

// whyNotGreen leaves the cause out where the reason for the run's end has it.
func (v View) whyNotGreen() string {
	if v.Outcome == run.NeedsHuman && strings.HasPrefix(v.Reason, notGreen) {
		return ""
	}
	return unlessEmpty(": %s", v.Pull.Why)
}

// PullFacts words a followed pull request's checks, reviews and rounds.
func (v View) PullFacts() []string {
	p := v.Pull
	facts := []string{v.PullState()}
	if len(p.ApprovedBy) > 0 {
		facts = append(facts, "approved by "+few(p.ApprovedBy))
	}
	if len(p.ObjectedBy) > 0 && p.State != pull.Merged {
		facts = append(facts, "changes requested by "+few(p.ObjectedBy))
	}
	if v.Reviewer != "" {
		facts = append(facts, "reviewer "+v.Reviewer+" "+v.review())
	}
	rounds := fmt.Sprintf("%d of %d rounds used", p.Rounds, p.MaxRounds)
	if p.Revisions > 0 {
		cost := Cost(queue.Spend{Cost: p.Cost, Unpriced: p.Unpriced})
		rounds += fmt.Sprintf(" (%s, %s more)", plural(p.Revisions, "revision"), cost)
	}
	return append(facts, rounds)
}

// review words the decision of the reviewer on the mesh.
func (v View) review() string {
	switch p := v.Pull; {
	case p.Review == pull.Approved && p.Reviewed != p.Head:
		return fmt.Sprintf("approved an earlier head, %.7s", p.Reviewed)
	case p.Review == pull.Approved:
		return "approved"
	case p.Review == pull.Objected:
		return "requested changes"
	case p.Review == pull.Asked && v.State == run.Following:
		return "has been asked"
	case p.Review != "":
		return "gave no answer, which is no approval"
	default:
		return "has not reviewed this head"
	}
}

// Revised words what a revision has done to its pull request, and why its clone stays if it does.
func (v View) Revised() string {
	r := v.Revision
	if r.Pushed == "" {
		return lines("Nothing changed: "+r.Summary, v.keptClone())
	}
	text := fmt.Sprintf("Pushed %.7s (%s): %s", r.Pushed, r.Stat, r.Summary)
	if r.VerifyUnavailable {
		text += "\n" + run.UnavailableText
	} else if !r.Verified {
		text += "\nIt is not verified, since the base has no verify command."
	}
	if r.Unsigned {
		text += "\n" + run.UnsignedText
	}
	if r.Followed.Beyond(profiles.UntilPR) {
		text += fmt.Sprintf("\nFor its checks, see %s, which follows it until it is %s.", v.Parent, r.Followed)
	}
	return lines(text, v.keptClone())
}

// Pushed words a revision that has ended while its checks are still awaited. It does not say completed.
func (v View) Pushed() string { return v.ID + " pushed: " + v.PRURL + "\n" + v.Revised() }

func (v View) keptClone() string {
	if v.Revision.Kept == "" {
		return ""
	}
	return fmt.Sprintf("Its clone %s is kept, since %s. To delete it: %s",
		v.OnMachine(v.Sandbox), v.Revision.Kept, v.commandTo("clean"))
}

// unpushed says that a revision has ended without a push. One that is stopped as the
// service comes back from a crash may have pushed just before it.
func (v View) unpushed() string {
	if v.Revision.Stage == run.Pushing && v.Outcome == run.Cancelled {
		return "no push was seen to land"
	}
	return "nothing was pushed"
}

// ReviewQuestion words what a run asks of its reviewer.
func (v View) ReviewQuestion() string {
	read := "To read the change: " + v.commandTo("diff") +
		unlessEmpty(", and for what its revisions have pushed since: %s", v.door.diffs(v.Pull.Pushers))
	var answer string
	if v.Pull.Answer != "" {
		answer = "Since your last review, the driver says:\n" + block(v.Pull.Answer, 700)
	}
	return lines(
		fmt.Sprintf("%s review: please review %s", v.ID, v.PRURL),
		fmt.Sprintf("%s, asked by %s: the branch %s at %.7s, against %s; %s",
			v.subject(), v.Asker, v.Branch, v.Pull.Head, v.Base, v.PullState()),
		answer,
		read,
		"Do not push to it or merge it. Changes that you request are made, and you are asked again.",
		"Reply with the one word approve, or with changes: <all that must change>. "+
			fmt.Sprintf("In a new message: approve %s, or changes %[1]s <what>", v.ID),
	)
}

// nextForPull words what to do about a run that ended while it followed its pull request.
func (v View) nextForPull() string {
	resume := v.commandTo("resume")
	switch {
	case v.Pull.State == pull.Closed:
		return "If it is reopened, to follow it again: " + resume
	case v.Outcome == run.Cancelled:
		return "Its pull request stays open. To follow it again: " + resume
	case v.Outcome == run.NeedsHuman && strings.HasPrefix(v.Reason, notGreen):
		return "When that is put right, to look at its checks again: " + resume
	default:
		goal := "follow it"
		if v.Until == profiles.UntilGreen {
			goal = "wait for green"
		}
		return fmt.Sprintf("Mend it yourself, or say how: %s. Next, to %s with new rounds and a new budget: %s",
			v.commandTo("revise")+" <text>", goal, resume)
	}
}

// few words the first of some names.
func few(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
