package run

import (
	"cmp"
	"strings"
	"time"

	"feature-factory/prime/factory"
)

// End says how and why a run ended.
//
// Invariant: it is zero until the run is Finishing, can still change while it is,
// and has a time only once no process of the run is left.
type End struct {
	Outcome Outcome   `json:"outcome,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	At      time.Time `json:"at,omitzero"`
	Linger  bool      `json:"linger,omitempty"`  // the driver may finish its turn first
	Refused bool      `json:"refused,omitempty"` // Prime never took the request
	Ungated bool      `json:"ungated,omitempty"` // the driver got round a gate, which a resume would accept
	Early   bool      `json:"early,omitempty"`   // it failed before its last session had done any work
	Paid    bool      `json:"paid,omitempty"`    // that session had cost some model calls all the same
	Stale   bool      `json:"stale,omitempty"`   // its sandbox lacks a merge that it was to come after
	Closed  string    `json:"closed,omitempty"`  // the run whose pull request it was to come after, if the closing of that has ended it

	Broken   bool `json:"broken,omitempty"`   // its sandbox is beyond use, so it cannot be tried again
	Rejected bool `json:"rejected,omitempty"` // the model provider refused its requests
}

// Outcome is how a run ended.
type Outcome string

// The outcomes. The first four are the factory's own; the rest are ours.
const (
	Completed   Outcome = "completed"
	Partial     Outcome = "partial"
	Blocked     Outcome = "blocked"
	NeedsHuman  Outcome = "needs-human"
	OutOfBudget Outcome = "out-of-budget"
	Cancelled   Outcome = "cancelled"
	Failed      Outcome = "failed"
)

// MayGoOn reports whether a live run could still do more than end. One that is finishing
// may yet follow its pull request, or its driver may take up its own park.
func (r *Run) MayGoOn() bool {
	follows := r.Kind == KindFeature && !r.Followed() && r.Terms.Follow.Wanted() && r.Follow.Declined == ""
	return r.State != Finishing || follows || r.End.Outcome == NeedsHuman && r.End.Linger
}

// forcedEnd returns the end that an observation forces, whatever the driver is doing.
func (s *step) forcedEnd(o Seen) (End, bool) {
	f := o.Factory
	settled, bypass := s.Session.Link == Unlinked || s.Vitals.idle(), s.ungated(f)
	switch {
	case s.State == Starting: // what is on disk predates the launch
	case s.parkedOnCredentials(o):
	case s.Binding.over(o) && (settled || !s.Binding.WasParked):
		return s.factoryEnd(f), true
	case o.Lacks != "":
		return End{Outcome: Failed, Reason: "the driver did not bring the base up to date, so its sandbox lacks the merge of " + o.Lacks + ". Pull it, and retry", Stale: true}, true
	case bypass != "":
		return End{Outcome: Failed, Reason: bypass, Ungated: true}, true
	case f.Status == factory.Running && f.Owner != "" && !o.Ours:
		return End{Outcome: Failed, Reason: "another session has taken the run: " + f.Owner}, true
	case settled && f.Problem != "" && (f.Dir != "" || s.Session.Link == Unlinked): // with no run.json yet, init may be at work
		return End{Outcome: Failed, Reason: s.withLastWords(f.Problem), Broken: true}, true
	case settled && f.Status == "" && s.Factory.Status != "":
		return End{Outcome: Failed, Reason: s.withLastWords("run.json has vanished from " + s.Factory.Dir)}, true
	}
	// What is left of such a revision costs nothing, and to stop it would leave a push unreported.
	if reached := s.Meter().Reached(); reached != "" && !s.Revision.Publishing() {
		return outOfBudget(reached), true
	}
	return End{Outcome: Cancelled, Reason: "its Prime session was stopped by hand"}, o.Presence == Stopped && s.Session.Link == Linked
}

func (s *step) factoryEnd(f factory.State) End {
	end := End{Outcome: Outcome(f.Status), Reason: cmp.Or(f.Reason, "the factory gave no reason"), Linger: true}
	switch {
	case f.Status == factory.Completed && f.PRURL == "":
		end.Outcome, end.Reason = Failed, "the factory marked the run completed, but recorded no pull request"
	case f.Status == factory.Completed && !strings.HasPrefix(f.Reason, "cleanup "):
		end.Reason = ""
	case f.Status == factory.Running && s.End.Outcome == Cancelled: // ours also says why
		end.Outcome, end.Reason = Cancelled, s.End.Reason
	case f.Status == factory.Running:
		end.Outcome, end.Reason = Cancelled, "stopped at the "+f.Stopped+" gate"
	}
	if how := s.ungated(f); how != "" {
		end.Outcome, end.Reason, end.Ungated = Failed, strings.TrimSuffix(how+"; "+end.Reason, "; "), true
	}
	return end
}

func requestRejected(why string) End {
	return End{Outcome: Failed, Reason: "the model provider rejects this session's requests: " + why, Rejected: true}
}

func (s *step) withLastWords(reason string) string {
	if s.Session.Transcript.LastText == "" {
		return reason
	}
	return reason + ". Its last words: " + s.Session.Transcript.LastText
}

// conclude decides that the run is to end. A failure may set it back instead.
func (s *step) conclude(end End) {
	if end.Outcome == Failed && !end.Ungated && !end.Stale {
		end.Paid = s.Session.Transcript.Turns > s.Session.FirstTurn
		end.Early = !end.Paid || s.Kind == KindFeature && s.Factory.Status == ""
	}
	if s.setBackForDoubt(end) {
		return
	}
	s.End = end
	s.enter(Finishing)
	s.emit(Event{Type: EventFinishing})
}

func (s *step) finish(o Seen) {
	f := o.Factory
	if s.Binding.over(o) && !s.End.Refused && s.Factory.Status != "" {
		// The factory's last word stands, even over a cancel that came too late.
		linger := s.End.Linger
		s.End = s.factoryEnd(f)
		s.End.Linger = linger
	}
	if how := s.ungated(f); how != "" && !s.End.Ungated && !s.End.Refused {
		// Under any other outcome, a resume would accept the gate without a word.
		s.End = End{Outcome: Failed, Reason: how, Ungated: true}
	}
	spent := s.Meter().Reached() != ""
	switch {
	case o.Job, o.Untidy && s.Session.Link == Unlinked: // the next look finds it stopped, and tidied up
	case s.Session.Link == Unlinked && s.End.Outcome == Completed && s.Kind == KindFeature && s.Terms.Follow.Wanted():
		s.publish()
	case s.Session.Link == Unlinked:
		s.end()
	case s.End.Outcome == NeedsHuman && s.End.Linger && f.Status == factory.Running:
		s.End = End{}
		s.enter(Working) // the driver has resumed its own park
	case !s.End.Linger || spent || s.Vitals.idle() || o.Presence == Absent || o.Presence == Stopped || s.Vitals.InState >= s.rules.Linger:
		s.close()
	}
}

// end ends a run that has no process left.
func (s *step) end() {
	s.End.At = s.now
	s.Outbox.drop(func(m Message) bool { return m.Kind != Words })
	s.enter(Ended)
	s.emit(Event{Type: EventEnded, Outcome: s.End.Outcome})
}
