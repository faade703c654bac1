package wording

import (
	"cmp"
	"fmt"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// Event words one event, for a line that already shows its class.
func Event(e run.Event) string {
	text := inline(e.Text, 900)
	by := inline(e.By.String(), 80)
	switch e.Type {
	case run.EventStarted, run.EventFinishing:
		return string(e.Type)
	case run.EventWaiting:
		return cmp.Or(e.Gate, "question")
	case run.EventEnded:
		return string(e.Outcome)

	case run.EventStalled:
		return fmt.Sprintf("no sign of life for %.0f min, which can be healthy; the driver is interrupted at %.0f min",
			e.For.Minutes(), e.Limit.Minutes())
	case run.EventProviderFailing:
		return fmt.Sprintf("the model provider is failing; retrying for up to %.0f min", e.Limit.Minutes())
	case run.EventQuotaSpent:
		return "waits until the model provider's quota resets"
	case run.EventUnguarded:
		return "nothing is sent to the driver until its caps can be guarded: " + text
	case run.EventQueueHeld:
		return "it is held, and goes on by itself once this is mended: " + text
	case run.EventFrozen:
		return "the queue is paused " + text + ". Then: resume all"

	case run.EventSteered:
		return "steered by " + by
	case run.EventReplied:
		return "its question was answered by " + by
	case run.EventRetried:
		return fmt.Sprintf("retried by %s, as %s", by, text)
	case run.EventReviseAsked:
		return fmt.Sprintf("%s asked for its revision %s", by, text)
	case run.EventResumed:
		return "resumed by " + by
	case run.EventAnswered:
		return fmt.Sprintf("%s at the %s gate, by %s", e.Decision, e.Gate, by)
	case run.EventAnswerDropped:
		return fmt.Sprintf("an answer was dropped: the %s gate has changed since it was shown", e.Gate)
	case run.EventGateReopened:
		return fmt.Sprintf("the %s gate is open again, so its approval no longer stands", e.Gate)
	case run.EventWaitOutdated:
		return "the run changed while it waited, so what was asked no longer stands"
	case run.EventReleased:
		return "closed its session and freed its slot while it waits"
	case run.EventCapsLowered:
		return "caps lowered by " + by
	case run.EventReprofiled:
		return "switched to the edited version of its profile"
	case run.EventNudged:
		return "nudged the driver"
	case run.EventInterrupted:
		return fmt.Sprintf("interrupted the driver after %.0f min without a sign of life", e.For.Minutes())
	case run.EventReopening:
		return text + "; reopening it"
	case run.EventLaunchFailed:
		return "went back to the queue, because " + text
	case run.EventRecovered:
		return "the failure that had held it is over"
	case run.EventHoldLifted:
		return "released from its hold by " + by
	case run.EventCapped:
		limit := Cost(queue.Spend{Cost: e.Cost, Unpriced: e.Tokens})
		return "all runs together have reached the daily cap of " + limit +
			", so yours are suspended or stay queued; they go on by themselves when a tenth of it is free"
	case run.EventSuspended:
		return "suspended at the daily cap"
	case run.EventClaimed:
		return "taken by the machine " + text
	case run.EventUnreachable:
		return fmt.Sprintf("its machine, %s, gives no sign of life; wait for it, or if it is gone for good: `machine forget %[1]s`",
			inline(e.Text, maxName))
	case run.EventCannotStart:
		return "it cannot start yet, and starts by itself once this is mended: " + text
	case run.EventUrged:
		return "made urgent by " + by
	case run.EventUnurged:
		return "given its old place in the queue by " + by
	case run.EventDeferred:
		return fmt.Sprintf("made to wait for the merge of %s by %s", text, by)
	case run.EventFreed:
		return "freed from waiting for a merge by " + by
	case run.EventStacked:
		return "allowed by " + by + " to start on the branch of the run that it comes after"
	case run.EventMerged:
		return "the pull request of " + text + " is merged"
	case run.EventCleaned:
		return "its work on disk was deleted by " + by
	case run.EventPublished:
		return "its pull request is " + text
	case run.EventRevising:
		return "a revision begins, because " + text
	case run.EventRevisionWaits:
		return fmt.Sprintf("its revision %s waits for its diff to be approved; see `status %[1]s`", text)
	case run.EventTaskFailing:
		return fmt.Sprintf("the remote or GitHub cannot be reached; retrying for up to %.0f min: %s", e.Limit.Minutes(), text)
	case run.EventExtended:
		return "asked by " + by + " to go further with its pull request"
	case run.EventChecks:
		return "checks: " + cmp.Or(text, "not followed")
	case run.EventRerun:
		return "had the failed checks run again"
	case run.EventRevised:
		return fmt.Sprintf("its revision %s ended %s", text, e.Outcome)
	case run.EventReviewAsked:
		return "asked " + by + " for a review"
	case run.EventReviewed:
		return fmt.Sprintf("reviewed by %s: %s", by, e.Decision)
	case run.EventReviewLapsed:
		return by + " gave no review in time"
	case run.EventGivenBack:
		return "gave the work back to the driver, because " + text
	case run.EventOvertaken:
		return "merged in what someone else had pushed meanwhile"
	default:
		return text
	}
}

// TimelineEntry words one event so that it can stand alone.
func TimelineEntry(e run.Event) string {
	if e.Type == run.EventWaiting || e.Type == run.EventEnded {
		return string(e.Type) + ": " + Event(e)
	}
	return Event(e)
}
