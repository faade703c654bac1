package desk

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"feature-factory/prime/machines"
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
	// Pool is nil unless the service is one machine of a pool.
	Pool machines.Pool
	// FrontSilent says that this member's desk answers a call in place of its front, which has not.
	FrontSilent bool

	read    *supervisor.View
	stopper stopper
	service *supervisor.Supervisor // nil for an offline desk

	down   string // why the service is not the one that answers
	unread string // why an offline desk cannot read the journal

	isOfflineMember bool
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
	d := Desk{read: state.View, stopper: offline.Canceller{State: state}, down: down.Error(), isOfflineMember: state.Member}
	if state.Unread != nil {
		d.unread = state.Unread.Error()
	}
	return d
}

// Load returns how busy the queue is, and whether a service looks after the runs.
func (d Desk) Load() queue.Load {
	load := d.read.Queue.Load()
	if d.Pool != nil {
		load = d.Pool.Load(load)
	}
	if d.service == nil {
		away := d.read.Queue.Ledger.SpentAway()
		load.DayCost += away.Cost
		load.DayUnpriced += away.Unpriced
	}
	if d.isOfflineMember {
		load.PoolDown = "without its service, a member knows little but its own runs. The front's shell has them all."
	}
	if d.FrontSilent && load.PoolDown == "" {
		load.PoolDown = queue.FrontSilent
	}
	load.Down = d.down
	load.Unread = d.unread
	return load
}

// Repos returns the repositories that are served.
func (d Desk) Repos() []settings.Repo { return d.read.Settings.Current().Repos }

// A call is a command together with its caller and its run. A verb's handler gets one only after the permission check.
type call struct {
	Command
	caller Caller
	asker  runs.Asker
	run    run.Run // the one that it names, if it names one

	isPassedOn bool // by another machine, which has checked the permission
}

// Do carries out a command.
func (d Desk) Do(ctx context.Context, caller Caller, cmd Command) (Reply, error) {
	row, ok := cmd.Verb.Row()
	if !ok {
		return Reply{}, refusal.New("%q is not a verb", cmd.Verb)
	}
	if caller.isRemote() {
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
	case (cmd.Verb == Status || cmd.Verb == Result) && caller.isRemote() && d.IsBatch(cmd.Run):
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
	if err := d.checkPool(row, caller); err != nil {
		return Reply{}, err
	}
	worksOffline := row.Vital || cmd.Reads()
	if d.service == nil && !worksOffline {
		return Reply{}, fmt.Errorf("%s needs the service: %s", row.Name, d.down)
	}
	reply, err := d.carryOut(ctx, row, c)
	if d.service == nil {
		reply.Load = d.Load()
	}
	return reply, err
}

// Offer serves more repositories to the mesh. It refuses a process of a run.
func (d Desk) Offer(c Caller, repos []settings.Repo) error {
	if err := d.permit(Row{Name: "serve", Right: MayDecide}, call{caller: c}); err != nil {
		return err
	}
	return d.read.Settings.Serve(repos...)
}
