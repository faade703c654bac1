package e2e

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
)

func TestTheGuardHoldsTheDailyCapWithTheServiceKilled(t *testing.T) {
	t.Parallel()
	const allowed = 90 // Each call costs a cent.
	script := rig.Endless(primesim.ToolLoop)
	script.Plays = map[string]primesim.Play{"3": rig.Endless(primesim.Spenders).Default, "4": {}}
	r := rig.OnSimulatedMesh(t, script)
	r.Configure("max_runs: 3\nmax_daily_cost: 0.90")
	r.Start()
	asks, runs := map[string]string{}, map[string]string{}
	working := []string{"1", "2", "3"}
	for _, issue := range working {
		asks[issue], runs[issue] = r.AskHeld("", issue)
	}
	asks["4"], runs["4"] = r.AskQueued("4")

	r.Service.Signal(syscall.SIGKILL)
	for _, issue := range working {
		r.Release(issue)
	}
	r.WantCapped(allowed, working...)

	balanced := func() {
		t.Helper()
		var sum float64
		for _, id := range runs {
			sum += r.Status(id).Total.Cost
		}
		if day := r.Info().Load.DayCost; math.Abs(day-sum) > 1e-6 || sum < allowed*rig.CentCall.Cost-1e-6 {
			t.Errorf("the day has $%v, and its runs $%v", day, sum)
		}
	}
	r.Start()
	rig.AwaitText(t, r.Alice, `reached the daily cap of \$0\.90`)
	rig.Eventually(t, "every run to be queued", func() bool {
		load := r.Info().Load
		return load.Queued == 4 && load.Busy == 0
	})
	r.Service.Signal(syscall.SIGTERM) // A kill in the instant of sending the notice may repeat it.
	r.Start()
	rig.Match(t, r.Output("status", runs["3"]), `queued: place 3; suspended at the daily cap`)
	rig.Match(t, r.Output("status", runs["4"]), `queued: place 4; the daily cap is reached`)
	balanced()
	r.WantPrompts(3)

	rig.Must(t, r.Prime.SetScript(primesim.Script{Call: rig.CentCall}))
	r.Configure("max_runs: 3\nmax_daily_cost: none")
	for issue, id := range runs {
		rig.AwaitAck(t, r.Alice, asks[issue], `^`+id+` completed: `)
	}
	log := r.Log()
	if got := strings.Count(log, "suspended at the daily cap"); got != len(working) || strings.Contains(log, "reopening") {
		t.Errorf("the log has %d suspensions, want %d and no crash", got, len(working))
	}
	r.WantPrompts(7)
	balanced()
	if told := strings.Count(fmt.Sprint(r.Alice.Received()), "reached the daily cap"); told != 1 {
		t.Errorf("alice was told of the cap %d times", told)
	}
}

func TestPauseWithNoServiceLaunchesNothing(t *testing.T) {
	t.Parallel()
	r := rig.OnSimulatedMesh(t, primesim.Script{Plays: map[string]primesim.Play{"1": rig.Meeting("story", primesim.Hold)}})
	r.Configure("max_runs: 1")
	r.Start()
	first, _ := r.AskHeld("", "1")
	second, id := r.AskQueued("2")
	r.Service.Signal(syscall.SIGKILL)
	r.Configure("max_runs: 2") // The next service has a slot for the queued run.

	rig.Match(t, r.Output("pause", "a", "release"), "paused until `resume all` \\(by the operator: a release\\)")
	r.WantNoService()
	r.Start()
	r.Release("1")
	rig.AwaitAck(t, r.Alice, first, ` completed: `)
	rig.Match(t, r.Output("status", id), "queued: place 1; the queue is paused until `resume all`")
	r.WantPrompts(1)
	rig.Match(t, r.Output("resume", "all"), "the queue is moving again")
	rig.AwaitAck(t, r.Alice, second, `^`+id+` completed: `)
}

func TestDoctorBeforeAndAfterTheFirstCloneOfARepositoryByURL(t *testing.T) {
	t.Parallel()
	r := newSetUpRig(t, primesim.Script{}, meshtest.Start(t, meshtest.Options{}).Endpoint())
	// The state directory is then inside a repository, which doctor must not take for the clone.
	rig.Tool(t, r.Home, "git", "init", "--quiet")
	r.Configure(fmt.Sprintf("repos: [{url: %q, name: store}]", r.Origin))
	wantDiagnosis(r, "", "will be cloned into")
	v := r.Printed("run", "--repo", "store", "--json", "42")
	if v.RepoPath != r.Paths.State+"/repos/store" || v.PRURL == "" {
		t.Errorf("the run is %+v", v)
	}
	wantDiagnosis(r, "", "/repos/store, building on main")
}
