package run

import (
	"time"

	"feature-factory/prime/factory"
)

// State is where a run is in its life.
type State string

// The states, each with what moves a run on.
const (
	Queued    State = "queued"    // until it is given a slot
	Starting  State = "starting"  // until Prime has taken the request
	Working   State = "working"   // until the driver needs a person, or something ends the run
	Waiting   State = "waiting"   // until a person answers
	Finishing State = "finishing" // until the driver is idle and its processes are gone
	Following State = "following" // until its pull request has come as far as was asked
	Ended     State = "ended"     // for good, or until it is resumed
)

// Kind says what sort of work a run does.
type Kind string

// The kinds.
const (
	KindFeature  Kind = "feature"  // a run of the feature skill, from a request to a pull request
	KindRevision Kind = "revision" // a plain session that changes its parent's pull request
)

// A Run is one piece of work and all that is known of it. Each part stands in the
// file of its name, with its invariant and the rules that keep it. The JSON form
// is what the journal stores.
type Run struct {
	ID      string `json:"id"`
	Kind    Kind   `json:"kind"`
	Parent  string `json:"parent,omitempty"`  // the run whose work this one continues; "" for none
	Retries string `json:"retries,omitempty"` // the ended run whose work this one does afresh; "" for none
	Advice  string `json:"advice,omitempty"`  // the start of the words that came with that retry
	State   State  `json:"state"`

	Request       `json:"request"`
	Terms         Terms         `json:"terms"`
	Spend         Spend         `json:"spend"`
	Queueing      Queueing      `json:"queueing"`
	Prerequisites Prerequisites `json:"prerequisites,omitzero"`
	Setback       Setback       `json:"setback,omitzero"`

	Session    Session    `json:"session,omitzero"`
	Outbox     Outbox     `json:"outbox,omitzero"`
	Vitals     Vitals     `json:"vitals,omitzero"`
	Background Background `json:"background,omitzero"`

	Factory factory.State `json:"factory,omitzero"` // as it was last read successfully; a revision has only its parent's link and branch
	Binding Binding       `json:"binding"`
	Gates   Gates         `json:"gates,omitzero"`
	Wait    Wait          `json:"wait,omitzero"`

	Follow   Follow   `json:"follow,omitzero"`
	Revision Revision `json:"revision,omitzero"`

	End     End     `json:"end,omitzero"`
	Remains Remains `json:"remains,omitzero"`
}

// Queueing is what the queue needs to know of a run.
type Queueing struct {
	Since time.Time `json:"since"`
	// Returning says that the run has begun, has given up its slot, and has no new session yet.
	Returning bool `json:"returning,omitempty"`
	Urgent    bool `json:"urgent,omitempty"`
	// Immediate says that a script waits for this launch, which is therefore refused where another would wait.
	Immediate bool `json:"immediate,omitempty"`
	// Told is the reason for which the run cannot start, once its asker has heard it.
	Told string `json:"told,omitempty"`
}

// New returns a queued run. The last steer bytes of the request's text, if any, follow the launch as a message.
func New(id string, request Request, terms Terms, factoryID string, steer int, now time.Time) Run {
	request.Asked = now
	r := Run{ID: id, Kind: KindFeature, Request: request, Terms: terms, Binding: Binding{FactoryID: factoryID}}
	if r.enqueue("", request.Asker(), now); steer > 0 {
		words := r.wordsFrom(request.Asker(), "")
		words.Tail = steer
		r.Outbox.add(words)
	}
	return r
}

// enqueue begins a grant: the run gets a whole budget, and will be launched.
func (r *Run) enqueue(text string, by Party, now time.Time) {
	r.Spend.grant(by, now)
	r.Binding.relaunch()
	if r.Outbox.launch(); text != "" {
		r.Outbox.add(r.wordsFrom(by, text))
	}
	r.Queueing = Queueing{Since: now}
	r.State, r.Vitals, r.End = Queued, Vitals{}, End{}
	r.Session.Crashes, r.Session.Failures = 0, 0
	r.Prerequisites.Obstacle = ""
	if r.Follow.Declined = ""; r.Kind == KindRevision {
		r.Revision.Stage, r.Revision.Failing, r.Revision.Rejected, r.Revision.Stuck = Preparing, time.Time{}, "", false
	}
}

// HoldsSlot reports whether the run counts against the limit on runs. It is asked
// of every live run at each change of any, so it does not copy the run.
func (r *Run) HoldsSlot() bool {
	hasWorked := r.Session.Count > 0 || r.Kind == KindRevision // one that is cancelled in the queue never had a slot
	return r.Session.Link != Unlinked || r.State == Starting || r.State == Working || r.State == Finishing && hasWorked
}

// AwaitsLaunch reports whether the run is queued to be launched or resumed, and
// not just to get back the slot that it gave up at a gate.
func (r *Run) AwaitsLaunch() bool { return r.State == Queued && r.Outbox.launching() }

// Resumable reports whether the run has ended with work that could still be done.
func (r *Run) Resumable() bool {
	if r.Remains != (Remains{}) && !r.Followed() {
		return false
	}
	if r.Kind == KindRevision || r.Followed() {
		return r.State == Ended && r.End.Outcome != Completed && !r.Revision.Pushed
	}
	return r.State == Ended && !r.Factory.Status.Final() && r.Factory.Stopped == "" && !r.End.Stale
}

// Prompt returns the message that starts the run. It also resumes it: the
// factory would take the run's id for a different request.
func (r *Run) Prompt() string {
	return factory.Invocation{Mode: r.Terms.Mode, Base: r.Base, MaxRetries: r.Terms.MaxRetries, Request: r.Argument}.Prompt()
}
