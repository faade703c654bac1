package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/queue"
)

func TestTheGuardHoldsTheDailyCapWithTheServiceKilled(t *testing.T) {
	t.Parallel()
	const allowed = 90 // calls of a cent
	script := endless(primesim.ToolLoop)
	script.Plays = map[string]primesim.Play{"3": endless(primesim.Spenders).Default, "4": {}}
	r := newSpendingRig(t, script)
	r.configure("max_runs: 3\nmax_daily_cost: 0.90")
	r.start()
	asks, runs := map[string]string{}, map[string]string{}
	working := []string{"1", "2", "3"}
	for _, issue := range working {
		asks[issue], runs[issue] = r.askHeld("", issue)
	}
	asks["4"], runs["4"] = r.askQueued("4")

	r.service.signal(syscall.SIGKILL)
	for _, issue := range working {
		must(t, r.prime.Release(issue))
	}
	var calls int
	meshtest.Eventually(t, "the runs' processes to end", func() bool {
		ended := len(r.prime.Live()) == 0
		if calls = r.calls("1") + r.calls("2") + r.calls("3"); calls > allowed+len(working)*int(grace/callPace) {
			t.Fatalf("%d model calls under a cap of %d, which is over %v of spending too many", calls, allowed, grace)
		}
		return ended
	})
	if t.Logf("a cap of %d model calls let %d begin", allowed, calls); calls < allowed {
		t.Error("they were stopped too soon")
	}

	load := func() queue.Load {
		t.Helper()
		info, err := r.client().Info(patient(t))
		must(t, err)
		return info.Load
	}
	balanced := func() {
		t.Helper()
		var sum float64
		for _, id := range runs {
			sum += r.status(id).Total.Cost
		}
		if day := load().DayCost; math.Abs(day-sum) > 1e-6 || sum < allowed*centCall.Cost-1e-6 {
			t.Errorf("the day has $%v, and its runs $%v", day, sum)
		}
	}
	r.start()
	awaitText(t, r.alice, `reached the daily cap of \$0\.90`)
	meshtest.Eventually(t, "every run to be queued", func() bool { now := load(); return now.Queued == 4 && now.Busy == 0 })
	r.service.signal(syscall.SIGTERM) // a kill in the instant of telling may repeat it
	r.start()
	captured(t, r.output("status", runs["3"]), `queued: place 3; suspended at the daily cap`)
	captured(t, r.output("status", runs["4"]), `queued: place 4; the daily cap is reached`)
	balanced()
	r.wantPrompts(3)

	must(t, r.prime.SetScript(primesim.Script{Call: centCall}))
	r.configure("max_runs: 3\nmax_daily_cost: none")
	for issue, id := range runs {
		awaitAck(t, r.alice, asks[issue], `^`+id+` completed: `)
	}
	log, err := os.ReadFile(r.logFile())
	must(t, err)
	if pauses := strings.Count(string(log), "suspended at the daily cap"); pauses != len(working) || strings.Contains(string(log), "reopening") {
		t.Errorf("the log has %d pauses, want %d and no crash", pauses, len(working))
	}
	r.wantPrompts(7)
	balanced()
	if told := strings.Count(fmt.Sprint(r.alice.Received()), "reached the daily cap"); told != 1 {
		t.Errorf("alice was told of the cap %d times", told)
	}
}

func TestPauseWithNoServiceLaunchesNothing(t *testing.T) {
	t.Parallel()
	r := newSpendingRig(t, primesim.Script{Plays: map[string]primesim.Play{"1": {Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Hold}}}}})
	r.configure("max_runs: 1")
	r.start()
	first, _ := r.askHeld("", "1")
	second, id := r.askQueued("2")
	r.service.signal(syscall.SIGKILL)
	r.configure("max_runs: 2") // so the next service has a slot for it

	captured(t, r.output("pause", "a", "release"), "paused until `resume all` \\(by the operator: a release\\)")
	r.wantNoService()
	r.start()
	must(t, r.prime.Release("1"))
	awaitAck(t, r.alice, first, ` completed: `)
	captured(t, r.output("status", id), "queued: place 1; the queue is paused until `resume all`")
	r.wantPrompts(1)
	captured(t, r.output("resume", "all"), "the queue is moving again")
	awaitAck(t, r.alice, second, `^`+id+` completed: `)
}

func TestDoctorBeforeAndAfterTheFirstCloneOfARepositoryByURL(t *testing.T) {
	t.Parallel()
	r := newPatient(t, primesim.Script{}, meshtest.Start(t, meshtest.Options{}).Endpoint())
	must(t, exec.Command("git", "init", "--quiet", r.home).Run()) // which holds the state directory, and is not the clone
	r.configure(fmt.Sprintf("repos: [{url: %q, name: store}]", r.origin))
	healthy := func(says string) {
		t.Helper()
		if problems, text := r.diagnose(); len(problems) > 0 || !strings.Contains(text, says) {
			t.Errorf("found %q, want none and %q:\n%s", problems, says, text)
		}
	}
	healthy("will be cloned into")
	v := r.printed("run", "--repo", "store", "--json", "42")
	if v.RepoPath != r.paths.State+"/repos/store" || v.PRURL == "" {
		t.Errorf("the run is %+v", v)
	}
	healthy("/repos/store, building on main")
}
