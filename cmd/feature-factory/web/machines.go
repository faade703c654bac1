package web

import (
	"fmt"
	"net/http"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
)

// These stand for the verb in a machine's forms. Each action has its own, so that its form has its own id.
const (
	drainMachine  desk.Verb = "machine-drain"
	resumeMachine desk.Verb = "machine-resume"
	forgetMachine desk.Verb = "machine-forget"
)

var machineActions = map[desk.Verb]machines.Action{
	drainMachine:  machines.Drain,
	resumeMachine: machines.Resume,
	forgetMachine: machines.Forget,
}

// machineCommand returns the command of a machine's form, which has the machine's name where others have a run's.
func machineCommand(sent desk.Command) desk.Command {
	return desk.Command{Verb: desk.Machine, Action: machineActions[sent.Verb], Machine: sent.Run}
}

// A machinesPage is the page of a pool's machines.
type machinesPage struct {
	Summary  string
	CutOff   string // If set, this says why the rest may be old.
	Machines []machineRow
}

// A machineRow is one machine, with what can be done to it.
type machineRow struct {
	wording.Machine
	Forms []form
}

// Tone returns the CSS class that colours the machine's state.
func (m machineRow) Tone() string {
	switch {
	case m.State == machines.Silent || m.State == machines.Refused:
		return "bad"
	case len(m.Faults) > 0:
		return "warn"
	case m.State == machines.Ready:
		return "good"
	default:
		return "idle"
	}
}

func buildMachines(r *http.Request, c *control.Client, p *page) error {
	reply, err := c.Do(r.Context(), desk.Command{Verb: desk.Machines})
	if err != nil {
		return err
	}
	body := machinesPage{Summary: wording.ReadyMachines(*reply.Machines), CutOff: wording.CutOff(reply.Load)}
	for _, m := range wording.Shell.Machines(*reply.Machines) {
		body.Machines = append(body.Machines, machineRow{Machine: m, Forms: p.offer(machineForms(m)...)})
	}
	p.content = content{template: "machines", Title: "Machines", Body: body, Live: true}
	return nil
}

// machineForms returns the forms of the actions that apply to a machine in its present state.
func machineForms(m wording.Machine) []form {
	if m.State == machines.Draining || m.State == machines.Drained {
		return []form{{Verb: resumeMachine, Run: m.Name, Button: "Resume"}}
	}
	forms := []form{{Verb: drainMachine, Run: m.Name, Button: "Drain"}}
	if m.State == machines.Ready || m.Front {
		return forms
	}
	// A machine that is refused may be silent too, which its state does not show.
	return append(forms, form{
		Verb: forgetMachine, Run: m.Name, Label: "Forget", Button: "Forget " + m.Name, Tone: "danger",
		Warning: fmt.Sprintf("This says that %s is gone for good, and cannot be undone. Its runs that had begun end as failed, "+
			"and lose what they had not pushed. They can then be retried on another machine.", m.Name),
	})
}

// PoolSummary words how many machines take work. It returns "" without a pool.
func (h home) PoolSummary() string {
	if h.Machines == nil {
		return ""
	}
	return wording.ReadyMachines(*h.Machines)
}

// CutOff words why this machine is cut off from its pool.
func (h home) CutOff() string { return wording.CutOff(h.Load) }
