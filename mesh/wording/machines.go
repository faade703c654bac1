package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
	"feature-factory/prime/queue"
	"feature-factory/prime/util/lazy"
)

// maxName is how many bytes of a machine's name are shown. No host has a longer one.
const maxName = 255

// A Machine is a machine of a pool whose text is safe to show.
type Machine struct {
	machines.Machine
	door Door
	at   time.Time // when it was listed
}

// Machines makes a list of machines safe to show. Neither the result nor a list within it is nil.
func (d Door) Machines(list desk.MachineList) []Machine {
	all := make([]Machine, len(list.All))
	for i, m := range list.All {
		m.Name = inline(m.Name, maxName)
		m.Version = inline(m.Version, 80)
		m.Tags = append([]string{}, inlineAll(m.Tags, 60)...)
		m.Repos = append([]string{}, inlineAll(m.Repos, 200)...)
		m.Faults = inlineAll(m.Faults, 600)
		all[i] = Machine{m, d, list.At}
	}
	return all
}

// Label words the machine's name, and says so if it is the front.
func (m Machine) Label() string {
	if m.Front {
		return m.Name + " (front)"
	}
	return m.Name
}

// Load words how busy the machine is.
func (m Machine) Load() string {
	return fmt.Sprintf("%d of %d slots busy, %s", m.Busy, m.Slots, plural(m.Live, "live run"))
}

// Spend words what the machine has spent in the last 24 hours, against each part of its share that is booked.
func (m Machine) Spend() string {
	text := Dollars(m.Spent.Cost)
	if m.Share.Cost > 0 {
		text += " of " + Dollars(m.Share.Cost)
	}
	switch {
	case m.Spent.Unpriced == 0:
		return text
	case m.Share.Unpriced == 0:
		return fmt.Sprintf("%s, and %s tokens with no price", text, Count(m.Spent.Unpriced))
	default:
		return fmt.Sprintf("%s, and %s of %s tokens with no price", text, Count(m.Spent.Unpriced), Count(m.Share.Unpriced))
	}
}

// LastSeen words how long ago the machine gave its last sign of life.
func (m Machine) LastSeen() string {
	const day = 24 * time.Hour
	switch since := max(m.at.Sub(m.Seen), 0); {
	case m.Seen.IsZero():
		return "never"
	case since >= 2*day:
		return fmt.Sprintf("%d days ago", since/day)
	default:
		return Span(since) + " ago"
	}
}

// Troubles words what is wrong with the machine, a sentence or two each.
func (m Machine) Troubles() (troubles []string) {
	switch {
	case m.State == machines.Silent && m.Front:
		troubles = append(troubles, "It gives no sign of life, so no new work is admitted. Start its service.")
	case m.State == machines.Silent:
		troubles = append(troubles, "It gives no sign of life. "+m.door.silenceRemedy(m.Name))
	case m.State == machines.Refused && len(m.Faults) == 0:
		const format = "Its version, %s, is not the front's, so it takes no work and reports none. Install the front's version there."
		troubles = append(troubles, fmt.Sprintf(format, m.Version))
	}
	return append(troubles, m.Faults...)
}

// silenceRemedy words what to do about a machine that gives no sign of life.
func (d Door) silenceRemedy(name string) string {
	return "Wait for it, or if it is gone for good: " + d.command("machine forget "+name)
}

// ReadyMachines words how many machines of a pool take work.
func ReadyMachines(list desk.MachineList) string {
	return fmt.Sprintf("%d of %s ready", countReady(list), plural(len(list.All), "machine"))
}

func countReady(list desk.MachineList) (n int) {
	for _, m := range list.All {
		if m.State == machines.Ready {
			n++
		}
	}
	return n
}

// CutOff words why this machine is cut off from its pool, and what follows. It returns "" if it is not.
func CutOff(load queue.Load) string {
	if load.PoolDown == queue.FrontSilent {
		return "The pool's front does not answer, so no ask is taken, and other machines' runs are missing here or may be old."
	}
	const format = "This machine is cut off from its pool, so it takes no new work, and what it shows of the others may be old: %s."
	return unlessEmpty(format, strings.TrimSuffix(inline(load.PoolDown, 600), "."))
}

// briefCutOff is [CutOff] as a clause.
func briefCutOff(load queue.Load) string {
	if load.PoolDown == queue.FrontSilent {
		return "and the front does not answer, so other machines' runs are missing or may have moved on"
	}
	cause := strings.TrimSuffix(inline(load.PoolDown, 300), ".")
	return fmt.Sprintf("cut off from its pool, so other machines' runs may have moved on (%s)", cause)
}

// padding aligns the help's table of commands.
const padding lazy.Regexp = ` {3,}`

// helpFor is [Help], with a pool's verbs if there is one. The table's padding makes room for them.
func helpFor(reply desk.Reply) string {
	if !reply.Pooled {
		return Help(reply.Name)
	}
	unpadded := padding.Compiled().ReplaceAllString(Help(reply.Name), "  ")
	return unpadded + "\nThis is a pool: send machines. For people: machine " + string(desk.MachineAction)
}

// machinesReply words the reply to a verb of a pool.
func (d Door) machinesReply(c desk.Command, reply desk.Reply) string {
	if c.Verb == desk.Machine {
		return d.machineChanged(c, *reply.Machines)
	}
	listed := section{title: lines(heading(ReadyMachines(*reply.Machines)), CutOff(reply.Load))}
	var troubles section
	for _, m := range d.Machines(*reply.Machines) {
		facts := []string{
			string(m.State), m.Load(), "spent " + m.Spend(), "seen " + m.LastSeen(),
			unlessEmpty("tags: %s", strings.Join(m.Tags, ", ")), unlessEmpty("repositories: %s", few(m.Repos)),
		}
		facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
		listed.items = append(listed.items, inline("- "+m.Label()+": "+strings.Join(facts, "; "), 600))
		for _, trouble := range m.Troubles() {
			troubles.title = "Faults:"
			troubles.items = append(troubles.items, "- "+m.Name+": "+trouble)
		}
	}
	p := page{listed}
	if troubles.title != "" {
		p = append(p, troubles)
	}
	return p.within(d.room(), func() string { return "All of them, in a shell: " + Shell.command("machines") })
}

// machineChanged words what follows from an action, and what to do next. list has the machines as they are after it.
func (d Door) machineChanged(c desk.Command, list desk.MachineList) string {
	m, _ := list.Named(c.Machine)
	name := inline(cmp.Or(m.Name, c.Machine), maxName)
	switch c.Action {
	case machines.Drain:
		var noneReady string
		if countReady(list) == 0 {
			noneReady = "No machine is ready now, so no new run starts."
		}
		return lines(heading(name+" takes no more work. "+d.afterDrain(m)), noneReady,
			"To have it take work again: "+d.command("machine resume "+name))
	case machines.Resume:
		return heading(d.afterResume(name, m))
	default:
		var noFront string
		if !slices.ContainsFunc(list.All, func(m machines.Machine) bool { return m.Front }) {
			noFront = "The pool has no front now. Set `front: true` on a machine that serves every repository, and restart it."
		}
		return lines(
			heading(name+" is forgotten. Any unfinished run of its own ends as failed, and loses what it had not pushed."),
			noFront,
			"Its pull requests pass to the front, and its share of the daily cap stays booked for 24 hours.",
			"If it comes back, it cancels its runs. To have it join again, move its state directory away and run setup there.",
			fmt.Sprintf("Next, to see those runs: %s. To start one afresh on another machine: %s",
				d.command("list --outcome failed"), d.command("retry RUN")))
	}
}

func (d Door) afterDrain(m machines.Machine) string {
	if m.State == machines.Drained {
		return "It has no live run, so its service can be stopped."
	}
	next := fmt.Sprintf("Its service can be stopped once `%s` shows it as drained.", d.command("machines"))
	if m.Live == 0 {
		return next
	}
	return fmt.Sprintf("It keeps its %s. %s", plural(m.Live, "live run"), next)
}

func (d Door) afterResume(name string, m machines.Machine) string {
	switch {
	case m.State == machines.Silent:
		return name + " may take work again, but it gives no sign of life. Next: start its service."
	case m.State == machines.Refused:
		return name + " may take work again, but its version is not the front's. Next: install the front's version there."
	case len(m.Faults) > 0:
		return name + " may take work again, but it has a fault. Next: " + d.command("machines")
	default:
		return name + " takes work again. To see what it takes: " + d.command("status")
	}
}

// CancelOwn returns the shell's command that ends this machine's runs. In a pool, `cancel all` would end every machine's.
func CancelOwn(inPool bool) string {
	if inPool {
		return Shell.command("cancel RUN")
	}
	return Shell.command("cancel all")
}
