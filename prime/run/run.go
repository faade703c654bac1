package run

import (
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/profiles"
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
	Ended     State = "ended"     // for good, or until it is resumed
)

// Outcome is how a run ended.
type Outcome string

// The outcomes. The first four are the factory's verdicts; the rest are ours.
const (
	Completed   Outcome = "completed"
	Partial     Outcome = "partial"
	Blocked     Outcome = "blocked"
	NeedsHuman  Outcome = "needs-human"
	OutOfBudget Outcome = "out-of-budget"
	Cancelled   Outcome = "cancelled"
	Failed      Outcome = "failed"
)

// A Run is one piece of work and all that is known of it. Its JSON form is what
// the journal stores.
type Run struct {
	ID string `json:"id"`
	Spec
	State    State         `json:"state"`
	Asked    time.Time     `json:"asked"`
	Rank     int64         `json:"rank"`              // orders the queue, lowest first
	Launched time.Time     `json:"launched,omitzero"` // when Prime first took the request
	Observed time.Time     `json:"observed,omitzero"`
	Uptime   time.Duration `json:"uptime,omitempty"` // the machine's, when it was Observed
	End      End           `json:"end,omitzero"`     // provisional while Finishing

	FactoryID string        `json:"factory_id"`         // predicted until Bound
	Bound     bool          `json:"bound,omitempty"`    // the factory run is known to be this one's
	Factory   factory.State `json:"factory,omitzero"`   // as last read successfully
	Approved  []string      `json:"approved,omitempty"` // the gates whose approval is accounted for
	Cleared   string        `json:"cleared,omitempty"`  // the gate that the driver has been told it may approve, once

	Session    Session          `json:"session,omitzero"`
	Transcript agent.Transcript `json:"transcript,omitzero"`
	Outbox     []Message        `json:"outbox,omitempty"`
	Wait       Wait             `json:"wait,omitzero"`
	Used       Usage            `json:"used,omitzero"`
	Grant      Grant            `json:"grant,omitzero"`
	Vitals     Vitals           `json:"vitals,omitzero"`
}

// Spec is what was asked for.
type Spec struct {
	Title    string           `json:"title"`
	Text     string           `json:"text"` // the request in the asker's words
	Work     string           `json:"work"` // equal for runs of the same work
	Repo     string           `json:"repo"`
	RepoName string           `json:"repo_name"`
	Base     string           `json:"base"`
	Request  string           `json:"request"` // as the skill gets it
	Profile  profiles.Profile `json:"profile"`
	Terms    Terms            `json:"terms,omitzero"`
	Askers   []Party          `json:"askers"` // who asked first, and whoever has revived it by asking again
	Host     Host             `json:"host,omitzero"`
}

// Asker returns the party that last set the run going, to whom its questions go.
func (s Spec) Asker() Party { return s.Askers[len(s.Askers)-1] }

// Host overrides where a run's session lives. Zero fields mean the service's own settings.
type Host struct {
	Exe    string   `json:"exe,omitempty"`
	Socket string   `json:"socket,omitempty"` // someone else's daemon, which is never shut down
	Skills []string `json:"skills,omitempty"`
	Name   string   `json:"name,omitempty"` // of the session
	Dir    string   `json:"dir,omitempty"`  // its working directory, inside the repository
	Lent   bool     `json:"lent,omitempty"` // the asker lent its environment, which is never stored
}

// A Party is someone who asks or commands. The zero Party is the local operator.
type Party struct {
	Name   string `json:"name,omitempty"`
	ID     string `json:"id,omitempty"`
	Circle string `json:"circle,omitempty"` // in which Name is unique
}

// Is reports whether p and q are one party, which may have come back under a new id or a new name.
func (p Party) Is(q Party) bool {
	return p.ID != "" && p.ID == q.ID || p.Name == q.Name && p.Circle == q.Circle
}

func (p Party) String() string {
	if p.Name == "" {
		return "the operator"
	}
	return p.Name
}

// End says how and why a run ended.
type End struct {
	Outcome Outcome   `json:"outcome,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	At      time.Time `json:"at,omitzero"`
	Linger  bool      `json:"linger,omitempty"`  // let the driver finish its turn first
	Refused bool      `json:"refused,omitempty"` // Prime never took the request
	Ungated bool      `json:"ungated,omitempty"` // its driver got round a gate, which resuming it would accept
	Shared  bool      `json:"shared,omitempty"`  // every other run would end the same way
}

// Link is how far the opening or closing of a session has come.
type Link string

// Opening and Closing are intents, stored before the effect. Finding one after
// a crash means that processes may exist.
const (
	Unlinked Link = ""
	Opening  Link = "opening"
	Linked   Link = "open"
	Closing  Link = "closing"
)

// Session is the run's current, or last, Prime session.
type Session struct {
	Link     Link      `json:"link,omitempty"`
	Count    int       `json:"count,omitempty"` // openings so far
	Opened   time.Time `json:"opened,omitzero"` // when the last opening began
	ID       string    `json:"id,omitempty"`    // durable: the same for every opening
	ActiveID string    `json:"active_id,omitempty"`
	Daemon   string    `json:"daemon,omitempty"` // the identity of the daemon that last showed it
	Worker   int       `json:"worker,omitempty"`
	Carried  Usage     `json:"carried,omitzero"` // spend that Prime forgot when it reopened the session
}

// A Wait is one presentation of a gate, or one question of the driver's.
type Wait struct {
	Seq   int       `json:"seq,omitempty"` // counts a run's waits; an answer is good for one
	Since time.Time `json:"since,omitzero"`
	factory.Presentation
	Answered time.Time `json:"answered,omitzero"`
	Words    string    `json:"words,omitempty"` // the driver's, when they are a question or follow an answer
}

// Grant is what holds from one launch or explicit resume to the next.
type Grant struct {
	At      time.Time `json:"at,omitzero"`
	By      Party     `json:"by,omitzero"`
	Before  Usage     `json:"before,omitzero"`    // spent under earlier grants
	Prior   time.Time `json:"prior,omitzero"`     // run.json's update time at the launch
	Held    bool      `json:"held,omitempty"`     // our session has been seen to hold the lock
	AskedAt int       `json:"asked_at,omitempty"` // the driver's turns when the request last reached it
	Crashes int       `json:"crashes,omitempty"`
	Parked  bool      `json:"parked,omitempty"` // the factory's run was parked at the launch, and has not been seen running since
	Retry   bool      `json:"retry,omitempty"`  // the last grant ended in a shared failure
}

// Vitals are the counts and clocks by which a driver is judged. The clocks
// advance by observed time, so the machine's sleep runs none of them out.
type Vitals struct {
	IdlePolls int           `json:"idle_polls,omitempty"`
	Idle      time.Duration `json:"idle,omitempty"`
	Quiet     time.Duration `json:"quiet,omitempty"`     // without a sign of life
	Lost      time.Duration `json:"lost,omitempty"`      // without an answer from Prime
	Outage    time.Duration `json:"outage,omitempty"`    // since the provider began to fail
	InState   time.Duration `json:"in_state,omitempty"`  // since State last changed
	Fruitless int           `json:"fruitless,omitempty"` // nudges since the last tool call
	Stale     int           `json:"stale,omitempty"`     // nudges since run.json last changed
	Retries   int           `json:"retries,omitempty"`   // in this outage
	Refusals  int           `json:"refusals,omitempty"`  // of the next message
	Warned    bool          `json:"warned,omitempty"`    // of this silence
	Parked    bool          `json:"parked,omitempty"`    // on the provider's quota
	Unguarded bool          `json:"unguarded,omitempty"` // the guard lacks its record, so nothing is sent
}

// New returns a queued run. steer, if any, follows the request.
func New(id string, spec Spec, factoryID, steer string, now time.Time) Run {
	r := Run{ID: id, Spec: spec, FactoryID: factoryID, Asked: now}
	r.enqueue(steer, spec.Asker(), now)
	return r
}

// HoldsSlot reports whether the run counts against the limit on runs.
func (r Run) HoldsSlot() bool {
	return r.Session.Link != Unlinked || r.State == Starting || r.State == Working || r.State == Finishing
}

// Resumable reports whether the run has ended with work that the factory could still do.
func (r Run) Resumable() bool {
	return r.State == Ended && !r.Factory.Status.Final() && r.Factory.Stopped == ""
}

// Prompt returns the message that starts the run. It also resumes it: the
// factory would take the run's id for a different request.
func (r Run) Prompt() string {
	return factory.Invocation{Mode: r.Profile.Mode, Base: r.Base, MaxRetries: r.Profile.MaxRetries, Request: r.Request}.Prompt()
}
