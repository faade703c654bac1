// Package desk carries out every verb, once for all doors: a typed command goes
// in, and a typed reply comes out. The doors read and word them.
//
// It guarantees that nothing is changed without the permission check in permit.go,
// that a caller is shown only the runs that it may see, and that no call waits for
// Prime but [Desk.Launch]. An error is a refusal if the caller can put it right, and otherwise a fault.
//
// A new verb is a row of [Verbs], a handler in this package, and a case in mesh/wording for its reply.
// The mesh's grammar, help, the command line, MCP and the reference are all built from the row.
package desk

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/offline"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
)

// A Desk carries out the commands for one state directory. Get one from [New] or [Offline].
type Desk struct {
	Name string // the service's name on the mesh
	// Access returns who may do what, as of the last [Desk.Refresh]. It is
	// called often, and must not block. Nil lets everyone ask, with no approver.
	Access func() Access

	read    *supervisor.View
	stopper stopper
	service *supervisor.Supervisor // nil for an offline desk

	down   string // why the service is not the one that answers
	unread string // why an offline desk cannot read the journal
}

// A stopper carries out the commands that must work with or without the service.
type stopper interface {
	Apply(a runs.Asker, id string, in run.Input) (run.Run, error)
	CancelAll(a runs.Asker, reason string) ([]run.Run, error)
	Pause(by run.Principal, reason string) error
}

// New returns the service's desk.
func New(s *supervisor.Supervisor) Desk { return Desk{read: s.View, stopper: s.Commands, service: s} }

// Offline returns a desk that can only read, cancel and pause. down says why the service does not answer.
func Offline(state *offline.State, down error) Desk {
	d := Desk{read: state.View, stopper: offline.Canceller{State: state}, down: down.Error()}
	if state.Unread != nil {
		d.unread = state.Unread.Error()
	}
	return d
}

// Load returns how busy the queue is, and whether a service looks after the runs.
func (d Desk) Load() queue.Load {
	load := d.read.Queue.Load()
	load.Down = d.down
	load.Unread = d.unread
	return load
}

// Repos returns the repositories that are served.
func (d Desk) Repos() []settings.Repo { return d.read.Settings.Current().Repos }

// A Command is one request to the desk. Its verb's [Row] says which fields count.
type Command struct {
	Verb Verb
	// Run is a run's id, its ask's id, its pull request's URL, its ticket or its factory id,
	// or "" if none was named.
	Run string
	All bool // every run, in place of one
	// Text is the idea of a [Start], or the words after its references; or the text of a verb that takes one.
	Text string

	// Only a [Start] has these.
	Options     run.Options
	References  []factory.Reference // distinct and in order; none for an idea
	Attachments []string            // paths

	Filter Filter `json:",omitzero"` // only for a [List]

	Gate  string    // the gate that an answer is for, one of [run.GateNames]; "" is whichever is open
	Seq   int       // the showing of a gate or question that it answers; 0 is whichever is open
	Given time.Time // when it was sent, so that it cannot act on what came later; zero is now
	Limit int       // the most runs for a listing to return; 0 is what fits a message

	// Unwarned says that the sender of a [Resume] has not been told of any bypassed gate, and so accepts none.
	Unwarned bool `json:",omitempty"`
}

// Reads reports whether the command asks only to be shown something.
func (c Command) Reads() bool {
	onlyShowsDisk := c.Verb == Clean && c.Run == "" && !c.All
	return c.Verb.Reads() || onlyShowsDisk
}

// A Reply says what a command came to.
type Reply struct {
	Runs       []View
	More       int         // live runs that a listing left out
	Older      bool        // it left out ended runs
	Load       queue.Load  // set with a listing, and whenever the service is down
	Listing    bool        // Runs is a list, and not the one run that was named
	Admissions []Admission // of a verb that sets runs going: the runs whose results the caller now awaits
	Work       *Work       `json:",omitempty"` // of Diff
	Summary    *Summary    `json:",omitempty"` // of Digest
	Disk       *Disk       `json:",omitempty"` // of Clean
	Name       string      // of Help: the service's name on the mesh
}

// A call is a command together with its caller and its run. A verb's handler gets one only after the permission check.
type call struct {
	Command
	caller Caller
	asker  runs.Asker
	run    run.Run // the one that it names, if it names one
}

// Do carries out a command.
func (d Desk) Do(ctx context.Context, caller Caller, cmd Command) (Reply, error) {
	row, ok := cmd.Verb.Row()
	if !ok {
		return Reply{}, refusal.New("%q is not a verb", cmd.Verb)
	}
	if caller.fromMesh() {
		_ = d.Refresh() // While the settings are broken the last good ones hold, and admission refuses new work.
	}
	c := call{Command: cmd, caller: caller, asker: d.asker(caller, cmp.Or(cmd.Given, d.read.Clock.Now()))}

	// A failure to find the run is returned only after the permission check, so a caller without the right learns nothing.
	var unknown error
	switch {
	case row.Run == NoRun, cmd.All && row.Run.TakesAll():
		// There is no run to find.
	case cmd.Verb == Stop && strings.EqualFold(cmd.Run, "all"):
		unknown = refusal.New("stop takes one run at a time").Then("To end them all, and keep their work: cancel all")
	case cmd.Verb == Cancel && d.IsBatch(cmd.Run):
		return d.cancelBatch(ctx, caller, cmd) // That calls Do for each run, and so checks each permission.
	case (cmd.Verb == Status || cmd.Verb == Result) && caller.fromMesh() && d.IsBatch(cmd.Run):
		row.do = Desk.batchStatus
	case cmd.Run != "":
		c.run, unknown = d.Find(caller, cmd.Run)
		c.run = d.intendedRun(c)
	case row.Run.Required():
		unknown = refusal.New("%s does not say which run", row.Name).Then("Name one that `list` shows: %s", row.Usage())
	}
	if err := d.permit(row, c); err != nil {
		return Reply{}, err
	}
	if unknown != nil {
		return Reply{}, unknown
	}
	worksOffline := row.Vital || cmd.Reads()
	if d.service == nil && !worksOffline {
		return Reply{}, fmt.Errorf("%s needs the service: %s", row.Name, d.down)
	}
	reply, err := row.do(d, ctx, c)
	if d.service == nil {
		reply.Load = d.Load()
	}
	return reply, err
}
