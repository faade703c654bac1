//go:build bench

package bench

import (
	"fmt"
	"strconv"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pool/pgtest"
)

// preparePool makes b the front of a pool with so many members, and returns all of its machines, the front first.
func (b *bench) preparePool(server *pgtest.Server, script primesim.Script, members int) []*rig.Machine {
	b.prepare(script)
	p := b.BecomeFront(server, script, b.Host(githubsim.Options{}))
	machines := []*rig.Machine{p.Front}
	for i := range members {
		machines = append(machines, p.Add(fmt.Sprint("member", i+1)))
	}
	return machines
}

// openAlone returns a machine that is like a pool's front, but in no pool.
func (b *bench) openAlone(script primesim.Script) *bench {
	alone := b.another()
	alone.prepare(script)
	alone.Host(githubsim.Options{})
	alone.Start()
	return alone
}

func startAll(machines []*rig.Machine) {
	for _, m := range machines {
		m.Start()
	}
}

// fourfold times one backlog on four machines and on one. The runs mostly wait, as real ones do for their model,
// since all the machines share this host's cores.
func (b *bench) fourfold() {
	const runs = 24
	script := primesim.Script{Default: primesim.Play{Pace: 350 * time.Millisecond}}
	startAll(b.preparePool(pgtest.Start(b.t, "fsync=on"), script, 3))
	four := b.workOff(runs)
	one := b.openAlone(script).workOff(runs)
	speedup := one.Seconds() / four.Seconds()
	b.report(row{
		what:     fmt.Sprintf("A pool of four machines with two slots each, from the first of %d asks to the last result", runs),
		figure:   fmt.Sprintf("%.1f s, which is %.2f× as fast", four.Seconds(), speedup),
		baseline: fmt.Sprintf("%.1f s, for one machine in no pool", one.Seconds()),
		target:   "3.6×",
		met:      speedup >= 3.6,
	})
}

// workOff asks for so many runs at once, and returns how long it takes until all have completed.
func (b *bench) workOff(runs int) time.Duration {
	return timed(func() {
		send := func(int) { b.send("feature-factory", "--notify none "+b.nextIdea()) }
		askInFlight(runs, runs, send, func() { b.want(b.hearText("[ack #"), " completed: ") })
	})
}

// A route is a way from a shell to the machine that has a run.
type route struct {
	front        *bench
	shell, owner *rig.Rig
	took         map[string]samples // by verb
}

// remote times commands for another machine's run, and the same commands on a machine in no pool.
func (b *bench) remote() {
	const rounds, allowance = 11, 50 * time.Millisecond
	script := heldAtWork
	script.Default.Git = true
	machines := b.preparePool(pgtest.Start(b.t, "fsync=on"), script, 2)
	startAll(machines)
	owner, bystander := machines[1], machines[2]
	b.Output("machine", "drain", "front")
	b.Output("machine", "drain", bystander.Name)
	alone := b.openAlone(script)

	local := route{alone, alone.Rig, alone.Rig, map[string]samples{}}
	fromFront := route{b, b.Rig, owner.Rig, map[string]samples{}}
	fromMember := route{b, bystander.Rig, owner.Rig, map[string]samples{}}
	for round := range rounds {
		for i, r := range []route{local, fromFront, fromMember} { // They take turns, so that all meet the same noise.
			r.command(strconv.Itoa(3*round + i + 1))
		}
	}
	for _, verb := range []string{"steer", "approve", "cancel", "diff", "logs"} {
		front, member := fromFront.took[verb].median(), fromMember.took[verb].median()
		b.report(row{
			what:     "`" + verb + "` for another machine's run, medians",
			figure:   fmt.Sprintf("%s from the front, %s from a third machine's shell", ms(front), ms(member)),
			baseline: local.took[verb].String() + ", in no pool",
			target:   "under 50 ms more",
			met:      max(front, member) < local.took[verb].median()+allowance,
		})
	}
}

// command takes a run of that issue through two gates and to its cancel, and times each command.
func (r route) command(issue string) {
	b := r.front
	give := func(want string, words ...string) {
		time.Sleep(50 * time.Millisecond) // What the last step has set off is then over.
		var answer string
		r.took[words[0]] = append(r.took[words[0]], timed(func() { answer = r.shell.Output(words...) }))
		b.want(answer, want)
	}
	id := b.Begin("--gated #" + issue)
	for _, gate := range []string{"story", "brief"} {
		rig.Eventually(b.t, id+" to wait at "+gate, func() bool {
			wait := b.view(id).Wait
			return wait != nil && wait.Gate == gate
		})
		give(id, "approve", id)
	}
	r.owner.Await(primesim.Held, issue)
	rig.Eventually(b.t, id+" to be seen at work", func() bool { return b.view(id).Sandbox != "" })
	for range 3 {
		give("store.md", "diff", id)
		give("skill:feature", "logs", id)
		give(id, "steer", id, "Name the columns in English")
	}
	give(id, "cancel", id)
	b.awaitState(id, "ended")
}
