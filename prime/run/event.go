package run

import "time"

// An EventType says what happened. The doors put it into words.
type EventType string

// These are the types of event, each with the fields that it sets.
const (
	EventStarted  EventType = "started"
	EventPhase    EventType = "phase"    // Text: the feature skill has entered a new phase
	EventProgress EventType = "progress" // Text: it has moved on within one
	EventWaiting  EventType = "waiting"  // Gate, which is "" for a question
	EventEnded    EventType = "ended"    // Outcome, Why

	// Alerts are worth telling at once.
	EventStalled         EventType = "stalled"          // For, and Limit: when the driver will be interrupted
	EventProviderFailing EventType = "provider-failing" // Limit: how long it is retried
	EventQuotaSpent      EventType = "quota-spent"
	EventUnguarded       EventType = "unguarded"      // Text: why the guard lacks the record
	EventQueueHeld       EventType = "queue-held"     // Text: why
	EventPublished       EventType = "published"      // Text: the link
	EventPull            EventType = "pull"           // Text: what there is to say of the pull request
	EventRevising        EventType = "revising"       // Text: what is wrong
	EventRevisionWaits   EventType = "revision-waits" // Text: its id
	EventTaskFailing     EventType = "job-failing"    // Text: why, and Limit: how long it is retried
	EventCapped          EventType = "capped"         // Cost or Tokens: the daily cap
	EventFrozen          EventType = "frozen"         // Text: why the journal is not trusted
	EventCannotStart     EventType = "hindered"       // Text: why it cannot start
	EventUnreachable     EventType = "unreachable"    // Text: the machine that has fallen silent
	EventAlert           EventType = "alert"          // the class of all alerts; as a type, Text is all that is known

	// Notes are for the timeline only.
	EventSteered       EventType = "steered"        // By, Why
	EventReplied       EventType = "replied"        // By, Why: the answer to a driver's question
	EventResumed       EventType = "resumed"        // By, Why
	EventRetried       EventType = "retried"        // By, Why, and Text: the new run
	EventReviseAsked   EventType = "revise-asked"   // By, Why, and Text: the revision
	EventAnswered      EventType = "answered"       // By, Gate, Decision, Why
	EventAnswerDropped EventType = "answer-dropped" // Gate
	EventGateReopened  EventType = "gate-reopened"  // Gate
	EventBranchMoved   EventType = "branch-moved"   // Text: from which approved commit to which other
	EventWaitOutdated  EventType = "wait-outdated"
	EventReleased      EventType = "released"
	EventCapsLowered   EventType = "caps-lowered" // By
	EventReprofiled    EventType = "reprofiled"
	EventNudged        EventType = "nudged"
	EventInterrupted   EventType = "interrupted" // For
	EventReopening     EventType = "reopening"   // Text: why
	EventExtended      EventType = "extended"    // By
	EventChecks        EventType = "checks"      // Text: their color
	EventRerun         EventType = "rerun"
	EventRevised       EventType = "revised"       // Text: the revision's id, and Outcome
	EventReviewAsked   EventType = "review-asked"  // By
	EventReviewed      EventType = "reviewed"      // By, Decision, Why
	EventReviewLapsed  EventType = "review-lapsed" // By
	EventStage         EventType = "stage"         // Text: a revision's
	EventGivenBack     EventType = "given-back"    // Text: why
	EventOvertaken     EventType = "overtaken"
	EventSuspended     EventType = "paused"
	EventLaunchFailed  EventType = "set-back" // Text: why
	EventRecovered     EventType = "recovered"
	EventHoldLifted    EventType = "hold-lifted" // By
	EventUrged         EventType = "urged"       // By
	EventUnurged       EventType = "unurged"     // By
	EventDeferred      EventType = "deferred"    // By, and Text: the run that it comes after
	EventFreed         EventType = "freed"       // By: it comes after no run any more
	EventMerged        EventType = "merged"      // Text: the run that it came after
	EventStacked       EventType = "stacked"     // By
	EventRestacked     EventType = "restacked"   // Text: what the upkeep of its stack has done
	EventClaimed       EventType = "claimed"     // Text: the machine
	EventCleaned       EventType = "cleaned"     // By
	EventFinishing     EventType = "finishing"
	EventNote          EventType = "note" // the class of all notes; as a type, Text is all that is known
)

// Class returns [EventAlert] for any alert, [EventNote] for any note, and otherwise t.
func (t EventType) Class() EventType {
	switch t {
	case EventStarted, EventPhase, EventProgress, EventWaiting, EventEnded:
		return t
	case EventStalled, EventProviderFailing, EventQuotaSpent, EventUnguarded, EventQueueHeld, EventAlert,
		EventPublished, EventPull, EventRevising, EventRevisionWaits, EventTaskFailing, EventCapped, EventFrozen, EventCannotStart,
		EventUnreachable:
		return EventAlert
	default:
		return EventNote
	}
}

// An Event is one line of a run's timeline. Its type says which fields are set.
type Event struct {
	Seq  int64     `json:"seq,omitempty"` // given by the journal; rises across all runs
	At   time.Time `json:"at"`
	Type EventType `json:"type"`

	By       Principal     `json:"by,omitzero"`
	Gate     string        `json:"gate,omitempty"`
	Decision Decision      `json:"decision,omitempty"`
	Outcome  Outcome       `json:"outcome,omitempty"`
	For      time.Duration `json:"for,omitempty"`
	Limit    time.Duration `json:"limit,omitempty"`
	Cost     float64       `json:"cost,omitempty"`
	Tokens   int           `json:"tokens,omitempty"`
	Text     string        `json:"text,omitempty"` // quoted from the feature skill or from an error
	// Why is the start of what By wrote, or the reason for an end. It may hold a run's secret, so only a report shows it.
	Why string `json:"why,omitempty"`
	// Past says that the event is of a run which had ended before it came to this machine's pool, so nobody is told of it.
	Past bool `json:"past,omitempty"`
}

// Spawned returns the event by which a run's timeline tells of a new run that someone has made of it.
// kind is [EventRetried] or [EventReviseAsked].
func Spawned(kind EventType, fresh Run, text string) Event {
	return Event{At: fresh.Asked, Type: kind, By: fresh.Asker(), Text: fresh.ID, Why: AsReason(text)}
}
