package rig

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	primesim "feature-factory/prime/agent/sim"
)

const (
	// Grace is how much spending past a cap the manual allows.
	Grace = 15 * time.Second
	// CallPace is how long a model call of [Endless] takes. Tests count calls, and do not read the clock.
	CallPace = 50 * time.Millisecond
	// GraceCalls is Grace as a number of those calls.
	GraceCalls = int(Grace / CallPace)
)

// CentCall is a model call whose price is easy to count in.
var CentCall = primesim.Call{Input: 1000, Output: 50, Cost: 0.01}

// Meeting returns a play in which the driver meets that trouble just before that step.
func Meeting(step string, trouble primesim.Trouble) primesim.Play {
	return primesim.Play{Mishaps: []primesim.Mishap{{At: step, Kind: trouble}}}
}

// Endless returns a script in which each run is held early on. Once released, the run
// changes phase, which the service logs, and then spends for ever in that way.
func Endless(way primesim.Trouble) primesim.Script {
	mishaps := []primesim.Mishap{{At: "story", Kind: primesim.Hold}, {At: "seed", Kind: way}}
	return primesim.Script{Call: CentCall, Default: primesim.Play{Pace: CallPace, Mishaps: mishaps}}
}

// Ledger returns all that the simulated Prime has done so far.
func (r *Rig) Ledger() []primesim.Entry {
	r.TB.Helper()
	ledger, err := r.Prime.Ledger()
	Must(r.TB, err)
	return ledger
}

// Await waits until Prime has done that for an issue, or for the revisions of a branch.
func (r *Rig) Await(kind primesim.Event, issue string) {
	r.TB.Helper()
	if _, err := r.Prime.Await(Context(r.TB), primesim.Is(kind, issue)); err != nil {
		r.TB.Fatalf("Prime has no %s for %q: %v", kind, issue, err)
	}
}

// Release lets the held driver of an issue, or of a branch's revision, go on.
func (r *Rig) Release(issue string) {
	r.TB.Helper()
	Must(r.TB, r.Prime.Release(issue))
}

// Count returns how often Prime has done that.
func (r *Rig) Count(kind primesim.Event) int {
	r.TB.Helper()
	return len(slices.DeleteFunc(r.Ledger(), func(e primesim.Entry) bool { return e.Kind != kind }))
}

// RunOf returns the id of the run whose daemon or worker wrote e. Each of a run's sockets is named after it.
func RunOf(e primesim.Entry) string { return RunID.FindString(filepath.Base(e.Socket)) }

// ModelCalls counts the model calls for those issues, with their specialists'.
func ModelCalls(ledger []primesim.Entry, issues ...string) int {
	calls := 0
	for _, e := range ledger {
		if slices.Contains(issues, e.FactoryID) && (e.Kind == primesim.ModelCall || e.Kind == primesim.ChildCall) {
			calls++
		}
	}
	return calls
}

// AwaitStop waits until no process of Prime is left, and returns the issues' model calls. It fails
// once they are more than [Grace] past a cap that allows so many.
func (r *Rig) AwaitStop(allowed int, issues ...string) (calls int) {
	r.TB.Helper()
	Eventually(r.TB, "Prime's processes to end", func() bool {
		ended := len(r.Prime.Live()) == 0
		calls = ModelCalls(r.Ledger(), issues...)
		if calls > allowed+len(issues)*GraceCalls {
			r.TB.Fatalf("%d model calls under a cap of %d, which is over %v of spending too many", calls, allowed, Grace)
		}
		return ended
	})
	return calls
}

// WantCapped is [Rig.AwaitStop] for runs that must also have had all that the cap allows.
func (r *Rig) WantCapped(allowed int, issues ...string) (calls int) {
	r.TB.Helper()
	calls = r.AwaitStop(allowed, issues...)
	if calls < allowed {
		r.TB.Errorf("stopped after %d model calls, under a cap of %d", calls, allowed)
	}
	r.TB.Logf("a cap of %d model calls let %d begin", allowed, calls)
	return calls
}

// WantPrompts checks how many prompts Prime has been given.
func (r *Rig) WantPrompts(want int) {
	r.TB.Helper()
	if got := r.Count(primesim.Prompt); got != want {
		r.TB.Errorf("Prime was given %d prompts, want %d", got, want)
	}
}

// WantNoProcesses checks that none of Prime's is left. It waits, since the kernel may still be clearing one away.
func (r *Rig) WantNoProcesses() {
	r.TB.Helper()
	Eventually(r.TB, "Prime's processes to be gone", func() bool { return len(r.Prime.Live()) == 0 })
}

// WantTidy checks that nothing was spent in vain, that no work had two drivers, and that no process of Prime is left.
func (r *Rig) WantTidy() {
	r.TB.Helper()
	r.WantNoProcesses()
	for _, e := range r.Ledger() {
		if e.Waste != "" || e.Kind == primesim.SecondDriver {
			r.TB.Errorf("spent in vain: %+v", e)
		}
	}
}

// WantNoSockets checks that the service's own socket is the only one under the directories.
func (r *Rig) WantNoSockets(dirs ...string) {
	r.TB.Helper()
	for _, dir := range dirs {
		Must(r.TB, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err == nil && strings.Contains(d.Name(), ".sock") && path != r.Paths.Control() {
				r.TB.Errorf("%s is left", path)
			}
			return err
		}))
	}
}
