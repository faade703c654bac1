package run

import (
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
)

// An Input is something that can move a run: an observation, the result of an
// effect, or a command. Only [Seen] and [Pulled] lead to an effect, so nothing is ever done
// to a session or a pull request that was not looked at the moment before.
type Input interface{ apply(s *step) error }

// Presence is what asking Prime about the session showed.
type Presence int

// The presences.
const (
	Absent      Presence = iota // none is open, or it crashed, was evicted or went with its daemon
	Live                        // it answered
	Unreachable                 // it did not answer, and may yet
	Stopped                     // someone stopped it by hand
)

// Seen is one look at a run. Prime is asked first and the files are read after,
// so an idle driver is never judged by files older than its last turn.
type Seen struct {
	Elapsed   time.Duration // awake time since the last look
	Unwatched time.Duration // how long the driver worked on while the service was down
	Uptime    time.Duration // the machine's
	Unguarded string        // why the guard lacks the run's record; "" if it has it or there is no session
	Untidy    bool          // files of the run's are left that must go before it ends
	Job       bool          // a job of a revision is under way
	Capped    bool          // a daily cap is reached
	Company   bool          // another run of its scope has yet to get a reply from the model, and so can test a failure
	Frozen    bool          // the journal is not to be trusted, so no session may be opened
	Lacks     string        // the run whose merge is not in the base of the sandbox that has just been made; "" for none

	Presence Presence
	Session  agent.Session // when Live
	Daemon   string        // likewise
	Usage    agent.Usage   // zero when unknown

	Transcript agent.Transcript
	Prompts    []string // user messages that are new in the session file

	Factory factory.State
	Ours    bool                 // the factory's lock is our session's
	Gate    factory.Presentation // of the pending gate, in a gated run
}

func (o Seen) busy() bool { return o.Presence == Live && (o.Session.Busy || o.Session.Children) }

// Admitted gives a queued run a slot.
type Admitted struct {
	Immediate bool // see [Queueing]
}

// Opened is the result of [Open].
type Opened struct {
	Session agent.Session
	Daemon  string
	CLI     factory.CLI
	Usage   agent.Usage
	Failure string // why the session is unusable
	Lasting bool   // trying again at once would not help
	Shared  bool   // no other run of its scope could open one either
}

// Sent is the result of [Send].
type Sent struct {
	Failure     string
	Cause       agent.Cause // of that failure
	Unconfirmed bool        // the message may have arrived all the same
}

// Closed is the result of [Close]: none of the run's processes is left.
type Closed struct{}

// Inputs applies several inputs as one.
type Inputs []Input

func (in Inputs) apply(s *step) error {
	for _, each := range in {
		if err := each.apply(s); err != nil {
			return err
		}
	}
	return nil
}

// Cancel ends a run at once.
type Cancel struct {
	By     Party
	Reason string // in its author's words; "" if none was given
}

// Steer passes words to the driver, and answers a question that it has asked.
type Steer struct {
	By   Party
	Text string
	Seq  int // the question it answers; zero for whatever is open
}

// Resume queues an ended run again, with a new budget.
type Resume struct {
	By    Party
	Text  string
	Terms *Terms  // nil keeps those that it had
	Host  *Host   // set if the same work was asked for anew, which also makes By an asker
	Order Reorder // where in the queue that ask wants it
}

// Answer decides the open gate. Gate, Seq and Given, where set, tie it to the
// presentation that its author saw.
type Answer struct {
	By       Party
	Decision Decision
	Text     string // the changes, or the reason for a stop; an approval has none
	Gate     string
	Seq      int
	Given    time.Time
}

// An Effect is something that the caller must do.
type Effect int

// The effects.
const (
	None      Effect = iota
	Open             // start a daemon, open the session file in it, and check it
	Send             // give the driver [Run.Outgoing]
	Interrupt        // abort the driver's turn; has no result
	Close            // stop the session, its daemon and every marked process
	Job              // begin the job of a revision's stage; its result comes whenever it is done
	Rerun            // run failed checks again
	Revise           // add the revision that a round has ordered; has no result
	Recall           // cancel the run's dependent revisions; has no result
)
