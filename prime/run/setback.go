package run

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/clip"
)

// A Setback is a failure that is no fault of the run's, and that shows only when Prime is
// tried: a rejected key, a missing skill, a provider that is down. It does not end the run.
// The run goes back to the queue, where it holds the others of its [Scope], and is tried
// again from time to time. The zero Setback is none.
//
// Invariant: a run has a setback only while it is queued or is being tried.
type Setback struct {
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	Tried  time.Time `json:"tried,omitzero"` // when the last try failed

	Paid bool `json:"paid,omitempty"` // a try costs some model calls, so tries are rare
	Due  bool `json:"due,omitempty"`  // the run may be tried now
	// Alone says that another run of its scope has got past the failure since, so this one holds no other.
	Alone bool `json:"alone,omitempty"`
	// Unforeseen says that nothing is known of the failure, so it may yet turn out to be the run's own.
	Unforeseen bool `json:"unforeseen,omitempty"`
	// Unconfirmed says of an unforeseen one that it holds no other run unless several have it.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Second says that the run has not met the failure itself, and was given it to test another's.
	Second bool `json:"second,omitempty"`
}

// Holds reports whether the run's setback counts towards keeping the others of its scope from starting.
// One that cannot be tried holds none, since nothing would then end the hold.
func (r *Run) Holds() bool {
	return r.Setback.Reason != "" && !r.Setback.Alone && !r.Prerequisites.Pending()
}

// A Scope is what decides whether Prime can work at all. Runs with equal scopes
// get the same Prime, skill, model and credentials, so they share their setbacks.
type Scope struct {
	Repo     string `json:"repo"`
	Model    string `json:"model,omitempty"`
	Host     string `json:"host,omitempty"`     // the executable, socket and skills that a launch has named
	Lender   string `json:"lender,omitempty"`   // see [Identity]
	Revision bool   `json:"revision,omitempty"` // a revision's session gets fewer credentials
}

// Scope returns the run's scope.
func (r *Run) Scope() Scope {
	return Scope{
		Repo: r.Repo, Model: r.Terms.Model, Host: r.Host.Exe + r.Host.Socket + strings.Join(r.Host.Skills, ""),
		Lender: r.Identity.Lender, Revision: r.Kind == KindRevision,
	}
}

// Proof says how far a session has shown that its scope is in order.
type Proof int

// The proofs, from the weakest to the strongest.
const (
	NoProof    Proof = iota
	Replied          // the model has answered a call
	Progressed       // the driver has finished a part of its work
)

// ProofAgainst returns the proof that a failure is over. One that cost model calls
// came after a reply, so another reply says nothing of it.
func ProofAgainst(paid bool) Proof {
	if paid {
		return Progressed
	}
	return Replied
}

// IsDue reports whether a run with that setback is to be tried again. The pauses grow with the age of the setback.
func (rules Rules) IsDue(b Setback, now time.Time) bool {
	least, most := rules.FreeTry, 120*rules.FreeTry
	if b.Paid {
		least, most = rules.PaidTry, 16*rules.PaidTry
	}
	pause := min(max(b.Tried.Sub(b.Since), least), most)
	return now.Sub(b.Tried).Abs() >= pause // the clock may have been set back
}

// particulars matches the words of a failure that differ from run to run: those with a digit.
var particulars = regexp.MustCompile(`\S*\d\S*`)

// Alike reports whether two failures read the same, apart from ids, numbers and the ends of long ones.
func Alike(a, b string) bool {
	gist := func(reason string) string { return clip.Head(particulars.ReplaceAllString(reason, ""), 160) }
	return a == b || gist(a) == gist(b)
}

// SetBack gives a queued run a setback that other runs have met, unless it has one.
type SetBack struct{ Setback }

func (in SetBack) apply(s *step) error {
	if s.State == Queued && s.Setback.Reason == "" {
		s.Setback = in.Setback
	}
	return nil
}

// TryAgain lets a run with a setback be tried as soon as it has a slot.
type TryAgain struct {
	Alone bool // another run of its scope has got past the failure
}

func (in TryAgain) apply(s *step) error {
	if s.Setback.Reason != "" {
		s.Setback.Due = true
		s.Setback.Alone = s.Setback.Alone || in.Alone
	}
	return nil
}

// Release ends a run's setback on a person's word that the cause is mended.
type Release struct{ By Party }

func (in Release) apply(s *step) error {
	if s.Setback.Reason != "" {
		s.Setback, s.Queueing.Told = Setback{}, ""
		s.emit(Event{Type: EventHoldLifted, By: in.By})
	}
	return nil
}

// setBack puts the run back in the queue for a failure that is not its own.
func (s *step) setBack(reason string, paid bool) {
	if s.Queueing.Immediate {
		s.conclude(End{Outcome: Failed, Reason: reason, Refused: true})
		return
	}
	if s.Setback.Reason == "" {
		s.Setback.Since = s.now
		s.emit(Event{Type: EventSetBack, Text: reason})
	}
	s.Setback.Alone = s.Setback.Alone && Alike(reason, s.Setback.Reason)
	s.Setback.Reason, s.Setback.Tried = reason, s.now
	s.Setback.Paid, s.Setback.Due = paid, false
	s.Setback.Unforeseen, s.Setback.Unconfirmed = false, false
	s.Session.Crashes = 0
	s.requeue()
}

// requeue gives up the run's session and its slot. It keeps its place, or goes first if it has begun.
func (s *step) requeue() {
	if s.Session.Link != Unlinked {
		s.Session.Link = Closing
	}
	s.Queueing.Returning = s.Queueing.Returning || s.Session.Transcript.Turns > 0
	s.Session.FirstTurn, s.Session.Proof = s.Session.Transcript.Turns, NoProof
	s.Vitals = Vitals{Ignored: s.Vitals.Ignored}
	s.enter(Queued)
}

// setBackByKey is setBack for a key that the model provider has rejected.
func (s *step) setBackByKey(why string) {
	fix := "Put a working key in the env file, or log in again in prime-agent."
	if s.Identity.EnvFile != "" {
		fix = fmt.Sprintf("Put a working key in %s, or log in again in prime-agent.", s.Identity.EnvFile)
	}
	if s.Identity.Lender != "" {
		fix += " If the key came from the shell that asked, run `feature-factory resume all` in a shell that has a working one."
	}
	s.setBack("the model provider rejected the credentials: "+clip.HeadWords(strings.TrimSuffix(why, "."), 250)+". "+fix, false)
}

// parkedOnCredentials reports whether the factory has parked the run because it could not publish.
func (s *step) parkedOnCredentials(o Seen) bool {
	return s.State != Starting && s.Binding.over(o) && o.Factory.ParkedOnCredentials() && s.ungated(o.Factory) == ""
}

// relaunchLater sets back a run that is parked on its credentials. Only the request itself unparks it.
func (s *step) relaunchLater(f factory.State) {
	s.setBack(clip.HeadWords(strings.TrimSuffix(f.Reason, "."), 300)+". Correct the GitHub token or its login in the env file.", true)
	s.Binding.relaunch()
	s.Outbox.launch()
}

// setBackForDoubt sets the run back in place of an end that may be no fault of its own, and reports
// whether it has. Only other runs can tell, so a run that has no company ends. So does
// one that fails again after another has got past the failure.
func (s *step) setBackForDoubt(end End) bool {
	b := s.Setback
	again := Alike(end.Reason, b.Reason)
	if s.Queueing.Immediate || end.Broken || again && b.Alone {
		return false
	}
	confirmed := again && b.Unforeseen && !b.Unconfirmed && end.Early
	freeToTry := end.Early && !end.Paid || end.Rejected
	// Its company was judged by its last failure, which says nothing of another.
	inDoubt := s.Vitals.Company || b.Unforeseen && !again
	if !confirmed && (!freeToTry || !inDoubt) {
		return false
	}
	s.setBack(end.Reason, confirmed && end.Paid)
	s.Setback.Unforeseen, s.Setback.Unconfirmed = true, !confirmed
	return true
}

// absorbProof notes how far the session has got. before is the run as it was before this step.
func (s *step) absorbProof(before Run) {
	was, now := before.Factory, s.Factory
	movedOn := now.Status == factory.Running && was.Status == factory.Running && now.Detail != was.Detail
	finished := now.Status == factory.Completed || before.Revision.Stage == Editing && s.Revision.Stage != Editing
	switch {
	case s.Session.Transcript.Turns <= s.Session.FirstTurn:
	case movedOn || finished || s.State == Waiting:
		s.Session.Proof = Progressed
	default:
		s.Session.Proof = max(s.Session.Proof, Replied)
	}

	tried := s.State == Starting || s.State == Working
	over := tried && s.Session.Link == Linked && s.Session.Proof >= ProofAgainst(s.Setback.Paid)
	if s.Setback.Reason != "" && over {
		s.emit(Event{Type: EventRecovered})
	}
	if over || !tried && s.State != Queued {
		s.Setback, s.Queueing.Told = Setback{}, ""
	}
}
