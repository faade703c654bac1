package e2e

import (
	"math"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
)

const (
	// grace is how much spending past a cap the manual allows.
	grace = 15 * time.Second
	// callPace is how long a model call takes, which turns grace into a number of calls.
	callPace = 50 * time.Millisecond
)

// centCall is a model call whose price is easy to count in.
var centCall = primesim.Call{Input: 1000, Output: 50, Cost: 0.01}

// endless returns a script in which each run is held early on. Once released, it
// changes phase, which the service logs, and then spends for ever in that way.
func endless(way primesim.Trouble) primesim.Script {
	return primesim.Script{Call: centCall, Default: primesim.Play{Pace: callPace, Mishaps: []primesim.Mishap{
		{At: "story", Kind: primesim.Hold}, {At: "seed", Kind: way},
	}}}
}

// A spendingRig is a rig with a mesh, on which alice asks.
type spendingRig struct {
	*rig
	mesh    repowire.Endpoint
	service *service
	alice   *meshsim.Agent
}

// newSpendingRig starts a simulated mesh, and no service.
func newSpendingRig(t *testing.T, script primesim.Script) *spendingRig {
	t.Helper()
	daemon, err := meshsim.Start(meshsim.Options{})
	must(t, err)
	t.Cleanup(daemon.Stop)
	return newSpendingRigOn(t, script, daemon.Endpoint())
}

// newSpendingRigOn is newSpendingRig for a mesh that is there already.
func newSpendingRigOn(t *testing.T, script primesim.Script, mesh repowire.Endpoint) *spendingRig {
	t.Helper()
	r := &spendingRig{rig: newRig(t, script, mesh), mesh: mesh}
	r.mountDisk()
	r.alice = r.join("alice")
	t.Cleanup(func() {
		if log, _ := os.ReadFile(r.logFile()); t.Failed() { // there is none if it went to a pipe
			t.Logf("the service's log:\n%s", log)
		}
	})
	return r
}

// together runs the cases as subtests, all at once. They mostly wait, and
// t.Parallel would run only as many as there are cores.
func together[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	t.Helper()
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

func (r *spendingRig) join(name string) *meshsim.Agent {
	return meshtest.Join(r.tb, r.mesh, meshsim.AgentConfig{Name: name, Path: r.repo})
}

// start starts the service, and returns once it is on the mesh.
func (r *spendingRig) start() {
	r.tb.Helper()
	r.service = r.serve()
	awaitPeer(r.tb, r.mesh)
}

// restart puts a new service in the place of one that may have died already.
func (r *spendingRig) restart() {
	r.tb.Helper()
	r.service.signal(syscall.SIGKILL)
	r.start()
}

// ask sends an ask, and returns its id.
func (r *spendingRig) ask(from *meshsim.Agent, text string) string {
	r.tb.Helper()
	id, err := from.Ask(patient(r.tb), "feature-factory", text)
	must(r.tb, err)
	return id
}

// exchange sends an ask, whose answer must match the pattern.
func (r *spendingRig) exchange(from *meshsim.Agent, text, pattern string) {
	r.tb.Helper()
	awaitAck(r.tb, from, r.ask(from, text), pattern)
}

// askHeld has alice ask for an issue, and returns once the run has started and its driver is held.
func (r *spendingRig) askHeld(options, issue string) (askID, runID string) {
	r.tb.Helper()
	askID = r.ask(r.alice, options+" #"+issue)
	started := awaitText(r.tb, r.alice, `^ff-\w{8} started: "#`+issue+`"`)
	r.await(primesim.Held, issue)
	return askID, captured(r.tb, started.Text, `^ff-\w{8}`)
}

// askQueued has alice ask for an issue, and returns once the run is in the queue.
func (r *spendingRig) askQueued(issue string) (askID, runID string) {
	r.tb.Helper()
	askID = r.ask(r.alice, "#"+issue)
	return askID, captured(r.tb, awaitText(r.tb, r.alice, `^ff-\w{8} queued: `).Text, `^ff-\w{8}`)
}

func (r *spendingRig) await(kind primesim.Event, issue string) {
	r.tb.Helper()
	_, err := r.prime.Await(patient(r.tb), primesim.Is(kind, issue))
	must(r.tb, err)
}

// status returns a run as the command line shows it.
func (r *spendingRig) status(run string) desk.View {
	r.tb.Helper()
	return r.printed("status", run, "--json")
}

// modelCalls counts an issue's model calls, with its specialists'.
func modelCalls(ledger []primesim.Entry, issue string) (n int) {
	for _, e := range ledger {
		if e.FactoryID == issue && (e.Kind == primesim.ModelCall || e.Kind == primesim.ChildCall) {
			n++
		}
	}
	return n
}

func (r *spendingRig) calls(issue string) int {
	r.tb.Helper()
	ledger, err := r.prime.Ledger()
	must(r.tb, err)
	return modelCalls(ledger, issue)
}

// awaitStop waits until no process of Prime is left, and returns the issue's calls.
// It fails once they are more than grace past a cap that allows so many.
func (r *spendingRig) awaitStop(issue string, allowed int) (calls int) {
	r.tb.Helper()
	meshtest.Eventually(r.tb, "the run's processes to end", func() bool {
		ended := len(r.prime.Live()) == 0
		if calls = r.calls(issue); calls > allowed+int(grace/callPace) {
			r.tb.Fatalf("%d model calls under a cap of %d, which is over %v of spending too many", calls, allowed, grace)
		}
		return ended
	})
	return calls
}

// wantCapped is awaitStop for a run that must also have had all that its cap allows.
func (r *spendingRig) wantCapped(issue string, allowed int) (calls int) {
	r.tb.Helper()
	if calls = r.awaitStop(issue, allowed); calls < allowed {
		r.tb.Errorf("stopped after %d model calls, under a cap of %d", calls, allowed)
	}
	r.tb.Logf("a cap of %d model calls let %d begin", allowed, calls)
	return calls
}

// wantCost checks a run's reported cost against its calls, of a cent each. Those
// that were made while it was being stopped may be missing.
func (r *spendingRig) wantCost(run string, calls int) {
	r.tb.Helper()
	cents := int(math.Round(100 * r.status(run).Total.Cost))
	if cents > calls || cents < calls-int(5*time.Second/callPace) {
		r.tb.Errorf("%d cents are reported for %d calls", cents, calls)
	}
}

// wantNoProcesses waits, since the kernel may still be clearing one away.
func (r *rig) wantNoProcesses() {
	r.tb.Helper()
	meshtest.Eventually(r.tb, "Prime's processes to be gone", func() bool { return len(r.prime.Live()) == 0 })
}

func (r *rig) wantPrompts(want int) {
	r.tb.Helper()
	if got := r.counted(primesim.Prompt); got != want {
		r.tb.Errorf("Prime was given %d prompts, want %d", got, want)
	}
}

// awaitGuard returns the id of a running guard other than the given one.
func (r *rig) awaitGuard(other int) (pid int) {
	r.tb.Helper()
	meshtest.Eventually(r.tb, "a new guard", func() bool {
		pid = r.guardPID()
		return pid != 0 && pid != other
	})
	return pid
}

func (r *rig) awaitNoGuard() {
	r.tb.Helper()
	meshtest.Eventually(r.tb, "the guard to exit", func() bool { return r.guardPID() == 0 })
}
