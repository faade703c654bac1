package run

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"feature-factory/prime/util/clip"
)

// A LaunchFailure is a failure that is no fault of the run's, and that shows only when Prime is
// tried: a rejected key, a missing skill, a provider that is down. It does not end the run.
// The run goes back to the queue, where it holds the others of its [Scope], and is tried
// again from time to time. The zero LaunchFailure is none.
//
// Invariant: a run has one only while it is queued or is being tried.
type LaunchFailure struct {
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

// Holds reports whether the run's launch failure counts towards keeping the others of its scope from starting.
// A run that cannot be tried holds none, since nothing would then end the hold.
func (c *Common) Holds() bool {
	return c.LaunchFailure.Reason != "" && !c.LaunchFailure.Alone && !c.Prerequisites.Pending()
}

// A Scope is what decides whether Prime can work at all. Runs with equal scopes
// get the same Prime, skill, model and credentials, so they share their launch failures.
type Scope struct {
	Repo          string `json:"repo"`
	Model         string `json:"model,omitempty"`
	Host          string `json:"host,omitempty"`     // the executable, socket and skills that a launch has named
	CallerSecrets string `json:"lender,omitempty"`   // see [Identity]
	Elsewhere     Site   `json:"-"`                  // zero for a run that is to work on this machine
	Revision      bool   `json:"revision,omitempty"` // a revision's session gets fewer credentials
}

// Scope returns the run's scope.
func (r *Run) Scope() Scope {
	var elsewhere Site
	if r.Site.MayBeElsewhere() {
		elsewhere = Site{Machine: r.Site.Machine, Away: r.Site.Away, Offered: r.Site.Offered}
	}
	return Scope{
		Elsewhere:     elsewhere,
		Repo:          r.Repo,
		Model:         r.Profile.Model,
		Host:          r.Host.Exe + r.Host.Socket + strings.Join(r.Host.Skills, ""),
		CallerSecrets: r.Identity.CallerSecrets,
		Revision:      r.IsRevision(),
	}
}

// Proof says how far a session has shown that its scope is in order.
type Proof int

// These are the proofs, from the weakest to the strongest.
const (
	NoProof    Proof = iota
	Replied          // the model has answered a call
	Progressed       // the driver has finished a part of its work
)

// Disproof returns the proof that shows the failure to be over. One that cost model
// calls came after a reply, so another reply says nothing of it.
func (f LaunchFailure) Disproof() Proof {
	if f.Paid {
		return Progressed
	}
	return Replied
}

// IsDue reports whether a run with that failure is to be tried again. The pauses grow with the age of the failure.
func (rules Rules) IsDue(f LaunchFailure, now time.Time) bool {
	least, most := rules.FreeTry, 120*rules.FreeTry
	if f.Paid {
		least = rules.PaidTry
		most = 16 * rules.PaidTry
	}
	pause := min(max(f.Tried.Sub(f.Since), least), most)
	return now.Sub(f.Tried).Abs() >= pause // The clock may have been set back.
}

// particulars matches the words of a failure that differ from run to run: those with a digit.
var particulars = regexp.MustCompile(`\S*\d\S*`)

// Alike reports whether two failures read the same, apart from ids, numbers and the ends of long ones.
func Alike(a, b string) bool {
	gist := func(reason string) string { return clip.Head(particulars.ReplaceAllString(reason, ""), 160) }
	return a == b || gist(a) == gist(b)
}

// ShareFailure gives a queued run a launch failure that other runs have met, unless it has one.
type ShareFailure struct{ LaunchFailure }

func (s *step) shareFailure(in ShareFailure) {
	if s.State == Queued && s.LaunchFailure.Reason == "" {
		s.LaunchFailure = in.LaunchFailure
	}
}

// TryAgain lets a run with a launch failure be tried as soon as it has a slot.
type TryAgain struct {
	Alone bool // another run of its scope has got past the failure
}

func (s *step) tryAgain(in TryAgain) {
	if f := &s.LaunchFailure; f.Reason != "" {
		f.Due = true
		f.Alone = f.Alone || in.Alone
	}
}

// Release ends a run's launch failure on a person's word that the cause is mended.
type Release struct{ By Principal }

func (s *step) release(in Release) {
	if s.LaunchFailure.Reason != "" {
		s.clearLaunchFailure()
		s.emit(Event{Type: EventHoldLifted, By: in.By})
	}
}

func (s *step) clearLaunchFailure() {
	s.LaunchFailure = LaunchFailure{}
	s.Queueing.Told = ""
}

// A tryCost says whether it takes model calls to find out that a launch failure still holds.
type tryCost bool

const (
	freeTries tryCost = false
	paidTries tryCost = true
)

// failLaunch puts the run back in the queue for a failure that is not its own.
func (s *driverStep) failLaunch(reason string, cost tryCost) {
	if s.Queueing.Immediate {
		s.giveUp(End{Outcome: Failed, Reason: reason, Refused: true})
		return
	}
	was := s.LaunchFailure
	if was.Reason == "" {
		was.Since = s.now
		s.emit(Event{Type: EventLaunchFailed, Text: reason})
	}
	s.LaunchFailure = LaunchFailure{
		Reason: reason,
		Since:  was.Since,
		Tried:  s.now,
		Paid:   cost == paidTries,
		Alone:  was.Alone && Alike(reason, was.Reason),
		Second: was.Second,
	}
	s.Session.Crashes = 0
	s.requeue()
}

// failLaunchUnguarded is failLaunch for a run whose record the guard could not be given.
func (s *driverStep) failLaunchUnguarded(why string) {
	s.failLaunch("its caps cannot be guarded: "+why, freeTries)
}

// failLaunchOnKey is failLaunch for a key that the model provider has rejected.
func (s *driverStep) failLaunchOnKey(why string) {
	fix := fmt.Sprintf("Put a working key in %s, or log in again in prime-agent.", cmp.Or(s.Identity.EnvFile, "the env file"))
	if s.Identity.CallerSecrets != "" {
		fix += " If the key came from the shell that asked, run `feature-factory resume all` in a shell that has a working one."
	}
	why = clip.HeadWords(strings.TrimSuffix(why, "."), 250)
	s.failLaunch("the model provider rejected the credentials: "+why+". "+fix, freeTries)
}

// requeue gives up the run's session and its slot. It keeps its place, or goes first if it has begun.
func (s *driverStep) requeue() {
	if s.Link != Unlinked {
		s.Link = Closing
	}
	s.Queueing.Returning = s.Queueing.Returning || s.Session.Transcript.Turns > 0
	s.Session.forgetProof()
	s.Vitals = Vitals{Ignored: s.Vitals.Ignored}
	s.enter(Queued)
}

// holdInDoubt makes a launch failure of an end that may be no fault of the run's, and reports
// whether it has. Only other runs can tell, so a run that has no company ends. So does
// one that fails again after another has got past the failure.
func (s *driverStep) holdInDoubt(end End) bool {
	last := s.LaunchFailure
	again := Alike(end.Reason, last.Reason)
	if s.Queueing.Immediate || end.Broken || again && last.Alone {
		return false
	}
	confirmed := again && last.Unforeseen && !last.Unconfirmed && end.Early
	freeToTry := end.Early && !end.Paid || end.Rejected
	// The run's company was judged by its last failure, which says nothing of another.
	inDoubt := s.Vitals.HasUntriedPeer || last.Unforeseen && !again
	if !confirmed && (!freeToTry || !inDoubt) {
		return false
	}
	s.failLaunch(end.Reason, tryCost(confirmed && end.Paid))
	s.LaunchFailure.Unforeseen = true
	s.LaunchFailure.Unconfirmed = !confirmed
	return true
}

// absorbProof notes how far the session has got, and ends a launch failure that this disproves.
// shown is what the run's own work shows in this step, if the session has had a turn.
func (s *driverStep) absorbProof(shown Proof) {
	if s.State == Waiting {
		shown = Progressed
	}
	if s.Session.hasHadTurn() {
		s.Session.Proof = max(s.Session.Proof, shown)
	}

	beingTried := s.State == Starting || s.State == Working
	over := beingTried && s.Link == Linked && s.Session.Proof >= s.LaunchFailure.Disproof()
	if over && s.LaunchFailure.Reason != "" {
		s.emit(Event{Type: EventRecovered})
	}
	if over || !beingTried && s.State != Queued {
		s.clearLaunchFailure()
	}
}
