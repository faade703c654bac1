package run

import (
	"cmp"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
)

// State is where a run is in its life.
type State string

// These are the states, each with what moves a run on.
const (
	Queued    State = "queued"    // until it is given a slot
	Starting  State = "starting"  // until Prime has taken the request
	Working   State = "working"   // until the driver needs a person, or something ends the run
	Waiting   State = "waiting"   // until a person answers
	Finishing State = "finishing" // until the driver is idle and its processes are gone
	Following State = "following" // until its pull request has come as far as was asked
	Ended     State = "ended"     // for good, or until it is resumed
)

// A Run is one piece of work and all that is known of it.
type Run struct {
	Common
	Kind Kind
}

// Common is what runs of every kind have.
type Common struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	// InState is how long the run has been observed in its State. The machine's sleep does not count.
	InState time.Duration `json:"in_state,omitempty"`
	// Launched is when Prime first took the request. It is zero if Prime never has.
	Launched time.Time `json:"launched,omitzero"`

	Request `json:"request"`
	Profile Profile `json:"terms"`
	Spend   Spend   `json:"spend"`

	Queueing      Queueing      `json:"queueing"`
	Prerequisites Prerequisites `json:"prerequisites,omitzero"`
	LaunchFailure LaunchFailure `json:"launch_failure,omitzero"`
	Stack         Stack         `json:"stack,omitzero"`
	Confinement   Confinement   `json:"confinement,omitzero"`
	Site          Site          `json:"site,omitzero"`

	Wait Wait `json:"wait,omitzero"`
	End  End  `json:"end,omitzero"`
	// CancelReason says who has cancelled this attempt, and why. It is kept apart from End,
	// because a feature that completes before the cancel reaches it must still not be followed.
	CancelReason string `json:"cancel_reason,omitempty"`
	// Cleaned says that the run's sandbox or clone has been deleted, so its driver cannot be resumed.
	Cleaned bool `json:"cleaned,omitempty"`
	// History is that of the pull request that the run has opened. It goes on after the run's end.
	History pull.History `json:"history,omitzero"`
}

// A Kind is a [Feature], a [Revision] or a [Follower]. A run holds it by value, so that a change
// to one copy of the run never shows in another. Code that needs one kind's fields uses a type
// switch, and other code uses the methods of [Run], which answer for every kind.
type Kind interface {
	// Name returns the kind as askers know it.
	Name() KindName

	// next applies an input, and returns the kind as it then is. The step collects the other changes.
	next(s *step, in Input) (Kind, error)

	driver() Driver
	build() Build
	pullRef() PullRef
	pullState() pull.State
	holdsSlot(state State) bool
	// resumable reports whether a run that has ended has work left.
	resumable(c *Common) bool
}

// A KindName says what sort of work a run does. A [Follower] is still a feature to its asker.
type KindName string

// These are the names of the kinds.
const (
	KindFeature  KindName = "feature"
	KindRevision KindName = "revision"
)

// A PullRef says where a run's work is published.
type PullRef struct {
	URL    string `json:"url,omitempty"` // "" until there is a pull request
	Branch string `json:"branch,omitempty"`
	Draft  bool   `json:"draft,omitempty"`
}

// Queueing is what the queue needs to know of a run.
type Queueing struct {
	Since time.Time `json:"since"`
	// Returning says that the run has begun, has given up its slot, and has no new session yet.
	Returning bool `json:"returning,omitempty"`
	Urgent    bool `json:"urgent,omitempty"`
	// UsualSince is what Since was before the run was made urgent, so that it can get its place back.
	UsualSince time.Time `json:"usual_since,omitzero"`
	// Immediate says that a script waits for this launch, which is therefore refused where another would wait.
	Immediate bool `json:"immediate,omitempty"`
	// Told is the reason for which the run cannot start, once its asker has heard it.
	Told string `json:"told,omitempty"`
}

// kind lets the methods below answer for the zero Run, which a failed lookup returns.
func (r *Run) kind() Kind {
	if r.Kind == nil {
		return Feature{}
	}
	return r.Kind
}

// Driver returns the run's driver. A follower's is only the record of its last session.
func (r *Run) Driver() Driver { return r.kind().driver() }

// Session returns the run's current, or last, Prime session.
func (r *Run) Session() Session { return r.Driver().Session }

// KindName returns the run's kind as askers know it.
func (r *Run) KindName() KindName { return r.kind().Name() }

// IsRevision reports whether the run is a [Revision].
func (r *Run) IsRevision() bool { return r.KindName() == KindRevision }

// Link returns how far the opening or closing of the run's session has come.
func (r *Run) Link() Link { return r.Driver().Link }

// Build returns what is known of the feature skill's work. It is zero for a revision.
func (r *Run) Build() Build { return r.kind().build() }

// WithBuild returns the run with a later reading of the feature skill's work, for a caller that will
// not store it. A revision has none, and is returned as it is.
func (r Run) WithBuild(b Build) Run {
	switch kind := r.Kind.(type) {
	case Feature:
		kind.Build = b
		r.Kind = kind
	case Follower:
		kind.Build = b
		r.Kind = kind
	}
	return r
}

// PullRef returns the run's branch and its pull request.
func (r *Run) PullRef() PullRef { return r.kind().pullRef() }

// PullState returns what the run last learnt of its pull request.
func (r *Run) PullState() pull.State { return r.kind().pullState() }

// Merged reports whether the run's pull request has been seen merged.
func (r *Run) Merged() bool { return r.PullState().Status == pull.Merged }

// Root returns the id of the run that opened the pull request: the run's parent, or the run itself.
func (r *Run) Root() string { return cmp.Or(r.Parent(), r.ID) }

// HoldsSlot reports whether the run counts against the limit on runs.
func (r *Run) HoldsSlot() bool { return r.kind().holdsSlot(r.State) }

// AwaitsLaunch reports whether the run is queued to be launched or resumed, and
// not just to get back the slot that it gave up at a gate.
func (r *Run) AwaitsLaunch() bool { return r.State == Queued && r.Driver().Outbox.launching() }

// Resumable reports whether the run has ended with work that could still be done.
func (r *Run) Resumable() bool { return r.State == Ended && r.kind().resumable(&r.Common) }

// Prompt returns the message that starts a feature. It also resumes one, since
// the feature skill would take the run's id for a different request.
func (c *Common) Prompt() string {
	return factory.Invocation{Mode: c.Profile.Mode, Base: c.Base, MaxRetries: c.Profile.MaxRetries, Request: c.Argument}.Prompt()
}

func (c *Common) enter(state State) {
	c.State = state
	c.InState = 0
}

// beginAttempt gives the run a whole budget, and forgets how its last attempt ended.
func (c *Common) beginAttempt(by Principal, now time.Time) {
	c.Spend.AttemptStart = now
	c.Spend.AttemptBy = by
	c.Spend.Wanted = time.Time{}
	c.Spend.Before = c.Spend.Used
	c.End = End{}
	c.CancelReason = ""
}

// WantedSince returns when the last attempt began that was asked for, and not just taken along with another run's.
func (c *Common) WantedSince() time.Time { return cmp.Or(c.Spend.Wanted, c.Spend.AttemptStart) }

// enqueue begins an attempt in which that driver will be launched.
func (c *Common) enqueue(d *Driver, by Principal, now time.Time) {
	c.beginAttempt(by, now)
	c.enter(Queued)
	c.Queueing = Queueing{Since: now}
	c.Site.Claimed = false
	c.Prerequisites.PreflightFailure = ""
	c.Confinement.Refusals = nil
	d.Outbox.launch()
	d.Vitals = Vitals{}
	d.Session.Crashes = 0
	d.Session.Failures = 0
}
