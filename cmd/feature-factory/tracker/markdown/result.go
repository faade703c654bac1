package markdown

import (
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/util/lazy"
)

// Result words how a run has ended, and what to do next. The run must have ended.
func Result(v desk.View, public func(string) string) string {
	s := subject{v, public}
	return paragraphs(s.headline(s.outcome()), s.reason(), s.fixes(), s.product(), s.usage(), s.next())
}

// outcome words in a clause how an ended run has ended.
func (s subject) outcome() string {
	switch s.Outcome {
	case run.Completed:
		return "has completed"
	case run.Partial:
		return "has ended with part of its work done"
	case run.Blocked:
		return "is blocked, and has ended"
	case run.NeedsHuman:
		return "needs a person, and has ended"
	case run.OutOfBudget:
		return "has used up its budget"
	case run.Cancelled:
		return "was cancelled"
	default:
		return "has failed"
	}
}

// reason words why the run has not completed, as far as that is the public's business.
func (s subject) reason() string {
	switch {
	case s.Outcome == run.Completed: // Its reason can only be a note on tidying up the machine.
		return ""
	case s.Lost && s.Outcome == run.Failed: // Its reason names the machine.
		return "Its machine is gone, with all that it had not pushed."
	case s.needsOperator():
		return "The operator must look at it, and " + s.inShell("result") + " shows why."
	case s.Outcome == run.Blocked && len(s.After) > 0: // Its reason may tell of a run in another repository.
		return "It was not started, since it waited in vain for the merge of " + s.awaited() + "."
	default:
		return s.quote.prose(withoutQuotations(s.Reason))
	}
}

// needsOperator reports whether the run's reason may quote the machine's errors, or name its accounts.
func (s subject) needsOperator() bool {
	switch {
	case s.NoTicket:
		return false
	case s.Refused, s.Held != "":
		return true
	case s.Outcome == run.Failed:
		return !s.Ungated
	case s.Outcome == run.NeedsHuman:
		unreadable := s.Pull != nil && s.Pull.Trouble != ""
		// A revision then quotes git, or the output of the repository's commands.
		return unreadable || s.Revision != nil || s.Remedy != "" || strings.Contains(s.Reason, "publishing identity")
	default:
		return false
	}
}

// quotation matches the end of a reason that quotes the driver's transcript, or the reason of a revision.
const quotation lazy.Regexp = `(?s)\. Its last words: .*|(its revision ff-[0-9a-f]{8} ended [a-z-]+): .*`

func withoutQuotations(reason string) string {
	return quotation.Compiled().ReplaceAllString(reason, "$1")
}

func (s subject) fixes() string {
	if s.Outcome == run.Completed || len(s.Fixes) == 0 {
		return ""
	}
	return paragraphs("Its reviewers last required:", s.quote.prose("- "+strings.Join(s.Fixes, "\n- ")))
}

// product words what the run has published.
func (s subject) product() string {
	switch {
	case s.Revision != nil && s.Revision.Pushed != "":
		return paragraphs(unlessEmpty("It has pushed `%.7s`.", s.Revision.Pushed), s.quote.prose(s.Revision.Summary))
	case s.Revision != nil && s.Revision.Stage == run.Pushing:
		return "No push was seen to land."
	case s.Revision != nil && s.Outcome == run.Completed:
		return paragraphs("Nothing was changed.", s.quote.prose(s.Revision.Summary))
	case s.Revision != nil:
		return "Nothing was pushed."
	case s.Override && s.PRURL != "":
		return paragraphs(s.pullRequest(), "It was published over the validator's NO-GO.")
	default:
		return s.pullRequest()
	}
}

// next words what a writer can do about an ended run. It returns "" if nothing is left to do.
func (s subject) next() string {
	step := s.nextStep()
	bringsDriverBack := s.Pull == nil && s.Revision == nil && !s.Replaced && s.RetriedAs == "" && (s.Resumable || s.Retriable)
	if !s.Unvetted || !bringsDriverBack || s.Outcome == run.Completed {
		return step
	}
	return sentences(step,
		"That is refused if the issue's author has no write access, since the driver would fetch the issue again.",
		"Then comment "+command("run")+", to have the text that you see built afresh.")
}

func (s subject) nextStep() string {
	revise := "comment " + command("revise <text>") + " on the pull request"
	resume := "comment " + command("resume")
	switch {
	case s.Pull != nil && s.Pull.State == pull.Merged:
		return ""
	case s.Revision != nil:
		return "To ask for a change afresh, " + revise + "."
	case s.Outcome == run.Completed && s.Broken != nil && s.Broken.Below != "":
		return "It is not ready to merge. It is red as the pull request below it is, and takes that one's repair in by itself."
	case s.Outcome == run.Completed && s.Broken != nil:
		return "It is not ready to merge. To have it repaired, " + revise + "."
	case s.Outcome == run.Completed:
		return "Next, review it. To have it changed, " + revise + "."
	case s.Pull != nil && s.Pull.State == pull.Closed:
		return "If it is reopened, " + resume + " to have it followed again."
	case s.Pull != nil:
		return "To have it changed, " + revise + ". To have it followed again, " + resume + " here."
	case s.RetriedAs != "":
		return "It has been retried as run `" + s.RetriedAs + "`."
	case s.Replaced:
		return "A later run has taken its place."
	case s.Resumable && s.needsOperator():
		return "Once that is mended, " + resume + " to go on."
	case s.Resumable && s.Ungated:
		return "To accept that and go on, " + resume + "."
	case s.Resumable && s.Outcome == run.OutOfBudget:
		return "To go on with a new budget, " + resume + "."
	case s.Resumable:
		return "To go on, " + resume + ", followed by anything that its driver should know."
	case s.Retriable:
		return "It cannot be resumed. To start afresh, comment " + command("retry") + "."
	case s.PRURL != "":
		return "It cannot be resumed. To have its work changed, " + revise + "."
	default:
		return "It cannot be resumed."
	}
}
