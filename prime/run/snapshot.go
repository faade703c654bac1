package run

import (
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
)

// Presence is what asking Prime about the session showed.
type Presence int

// These are the presences.
const (
	Absent      Presence = iota // none is open, or it crashed, was evicted or went with its daemon
	Live                        // it answered
	Unreachable                 // it did not answer, and may yet
	Stopped                     // someone stopped it by hand
)

// A Snapshot is what one poll of a run that has a driver found. Prime is asked first and the files
// are read after, so an idle driver is never judged by files older than its last turn.
type Snapshot struct {
	Elapsed        time.Duration // awake time since the last poll
	Unwatched      time.Duration // how long the driver worked on while the service was down
	Uptime         time.Duration // the machine's
	Unguarded      string        // why the guard lacks the run's record; "" if it has it or there is no session
	NeedsCleanup   bool          // files of the run's are left that must go before it ends
	Capped         bool          // a daily cap is reached
	HasUntriedPeer bool          // another run of its scope has yet to get a reply from the model, and so can test a failure
	SlotWanted     bool          // another run could use the slot that this one holds while it waits
	Frozen         bool          // the journal is not to be trusted, so no session may be opened

	Presence Presence
	Session  agent.Session // zero unless it is Live
	Daemon   string        // "" unless it is Live
	Usage    agent.Usage   // zero when unknown

	Transcript agent.Transcript
	Prompts    []string // user messages that are new in the session file

	Refusals []Refusal // all that its wardens have recorded

	Sandbox SandboxSnapshot // of a feature
	Clone   CloneSnapshot   // of a revision
}

// busy reports whether the driver or one of its specialists is in a turn.
func (o Snapshot) busy() bool { return o.Presence == Live && (o.Session.Busy || o.Session.Children) }

// A SandboxSnapshot is what a poll found in the feature skill's files.
type SandboxSnapshot struct {
	Skill factory.State
	Ours  bool                 // the skill's lock is our session's
	Gate  factory.Presentation // of the pending gate, in a gated run
}

// A CloneSnapshot is what a poll found of a revision's clone.
type CloneSnapshot struct {
	TaskRunning bool
	Head        string // the commit of its branch; "" if that was not read
}

// An OfflineSnapshot is what a reader finds of a run's session while no service looks after it.
// It brings a copy of the run up to date for showing, and is never stored.
type OfflineSnapshot struct {
	Used   Usage
	Active time.Time     // when the last of that was spent; zero is unknown
	Skill  factory.State // zero for a revision
}
