package desk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/machines"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

// These are the verbs of a pool.
const (
	Machines Verb = "machines"
	Machine  Verb = "machine"
)

// MachineAction is the operand of [Machine]. A handler finds it in [Command.Action] and [Command.Machine].
const MachineAction Operand = "drain|resume|forget NAME"

// MachineActions lists what [Machine] can do.
var MachineActions = []machines.Action{machines.Drain, machines.Resume, machines.Forget}

var machinesRow = Row{
	Verb:    Machines,
	Name:    "machines",
	Right:   MayRead,
	Pooled:  true,
	do:      Desk.listMachines,
	Summary: "List the machines of a pool",
	Tool: Tool{
		Name:  "list_machines",
		Title: "List machines",
		Help:  "List the pool's machines, with each one's state, tags, load, spend, last sign of life and faults.",
	},
}

var machineRow = Row{
	Verb:    Machine,
	Name:    "machine",
	Takes:   MachineAction,
	Right:   MayManage,
	Pooled:  true,
	do:      Desk.changeMachine,
	Summary: "Stop a machine of a pool from taking work, undo that, or say that it is gone",
	Example: "drain mac-mini",
	Tool: Tool{
		Name:        "change_machine",
		Title:       "Drain, resume or forget a machine",
		Destructive: true,
		Idempotent:  true,
		Help: "drain stops a machine from taking work, and resume undoes that. forget says that a silent one is gone for good: " +
			"its runs end and lose what they had not pushed, so ask your user first. " +
			"To retire one, drain it, and once it is drained have your user stop its service before you forget it.",
	},
}

// A MachineList is the machines of a pool at one moment.
type MachineList struct {
	At  time.Time          // against which their signs of life are read
	All []machines.Machine // the front, and then the rest by name; never nil
}

// Named returns the machine with that name, in any letter case, and whether there is one.
func (l MachineList) Named(name string) (machines.Machine, bool) {
	i := slices.IndexFunc(l.All, func(m machines.Machine) bool { return strings.EqualFold(m.Name, name) })
	if i < 0 {
		return machines.Machine{}, false
	}
	return l.All[i], true
}

// ParseMachineAction reads one of [MachineActions], in any letter case.
func ParseMachineAction(word string) (machines.Action, error) {
	return parseOneOf(MachineActions)(word)
}

// checkPool returns why a verb cannot be used here, if it needs a pool.
func (d Desk) checkPool(row Row, c Caller) error {
	switch {
	case !row.Pooled:
		return nil
	case c.Role == Writer:
		return refusal.New("the operator's machines are not shown on GitHub").Then("Ask the operator.")
	case d.service == nil:
		return fmt.Errorf("%s needs the service: %s. `feature-factory serve --configured` starts it", row.Name, d.down)
	case d.Pool == nil:
		return refusal.New("this factory is one machine, and has no pool").
			Then("If you have just added `pool`, restart the service. To make one, see docs/reference/pool.md.")
	default:
		return nil
	}
}

// listMachines falls back on what was last known, since a database that is down is when the operator looks.
func (d Desk) listMachines(ctx context.Context, c call) (Reply, error) {
	load := d.Load()
	all, err := d.Pool.Machines(ctx)
	if err != nil {
		all = d.Pool.LastKnown()
		load.PoolDown = cmp.Or(load.PoolDown, err.Error())
	}
	list := MachineList{At: d.read.Clock.Now(), All: append([]machines.Machine{}, all...)}
	if d.scope(c.caller) != nil {
		list.hideAllBut(d.servedOrigins(ctx))
	}
	return Reply{Machines: &list, Load: load}, nil
}

func (d Desk) changeMachine(ctx context.Context, c call) (Reply, error) {
	if !slices.Contains(MachineActions, c.Action) || c.Machine == "" {
		return Reply{}, refusal.New("machine does not say what to do, or to which machine").
			Then("Name one that `machines` shows: machine %s", MachineAction)
	}
	if err := d.Pool.Change(ctx, c.Action, clip.Head(c.Machine, maxMachineName)); err != nil {
		return Reply{}, err
	}
	return d.listMachines(ctx, c)
}

// maxMachineName is longer than any host's name.
const maxMachineName = 300

// hiddenFault stands for a machine's faults, any of which may tell of a repository that is not served.
const hiddenFault = "it has a fault, which `feature-factory machines` shows the operator"

// hideAllBut takes out whatever may tell of other repositories than those with the given origins.
func (l MachineList) hideAllBut(origins []string) {
	for i, m := range l.All {
		isHidden := func(repo string) bool { return !containsName(repo, origins...) }
		l.All[i].Repos = slices.DeleteFunc(slices.Clone(m.Repos), isHidden)
		if len(m.Faults) > 0 {
			l.All[i].Faults = []string{hiddenFault}
		}
	}
}

// servedOrigins returns the origins of the repositories that are served, spelled as [machines.Machine.Repos] are.
func (d Desk) servedOrigins(ctx context.Context) (origins []string) {
	for _, repo := range d.Repos() {
		if origin := repo.Origin(ctx); origin.Repo != "" {
			origins = append(origins, origin.Site(ctx)+"/"+origin.Repo)
		}
	}
	return origins
}

// lastKnownMachines returns the pool's machines without waiting, or nil if there is no pool.
func (d Desk) lastKnownMachines() *MachineList {
	if d.Pool == nil {
		return nil
	}
	return &MachineList{At: d.read.Clock.Now(), All: append([]machines.Machine{}, d.Pool.LastKnown()...)}
}

// builtOn names the machine that has made a run's pull request. It returns "" without a pool.
func (d Desk) builtOn(r run.Run) string {
	if d.Pool == nil {
		return r.Site.Machine
	}
	return cmp.Or(r.Site.Machine, d.Pool.Name())
}

const (
	runID lazy.Regexp = `\bff-[0-9a-f]{8}\b`
	// hostWord matches a word that could be a host's name, without the full stop that may follow it.
	hostWord lazy.Regexp = `[\pL\pN_]+(?:[.-]+[\pL\pN_]+)*`
)

// WithoutMachines hides the name of each machine of the pool in a refusal that is to be public. [Desk.Public] leaves
// those names alone, because one such as "build" would be hidden in every document that is shown at a gate.
func (d Desk) WithoutMachines(text string) string {
	if d.Pool == nil {
		return text
	}
	names := []string{d.Pool.Name()}
	for _, m := range d.Pool.LastKnown() {
		names = append(names, m.Name)
	}
	for _, r := range d.read.Runs.GetAll(runID.Compiled().FindAllString(text, -1)...) { // Its machine may be forgotten.
		names = append(names, r.Site.Machine)
	}
	return hostWord.Compiled().ReplaceAllStringFunc(text, func(word string) string {
		if containsName(word, names...) {
			return "[machine]"
		}
		return word
	})
}
