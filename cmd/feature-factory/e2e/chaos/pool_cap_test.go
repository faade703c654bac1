package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// A currency is what a daily cap counts.
type currency struct {
	call    primesim.Call
	setting func(calls int) string // the cap that allows so many calls
}

var (
	dollars = currency{rig.CentCall, func(calls int) string {
		return fmt.Sprintf("max_daily_cost: %.2f", float64(calls)*rig.CentCall.Cost)
	}}
	tokens = currency{primesim.Call{Input: 950, Output: 50}, func(calls int) string {
		return fmt.Sprint("max_daily_tokens: ", calls*1000)
	}}
)

const (
	spenders  = 6 // They fill the slots of three machines.
	spendPace = time.Second
	// inFlight is how many calls of a run may pass a cap: the one that reaches it, those of the three seconds
	// between two checks, and the one that is then cut short.
	inFlight = 2 + int(3*time.Second/spendPace)
	// firstCap is in calls. A quarter of it is each machine's first share, so two shares that nobody counts are more than
	// the calls in flight.
	firstCap = 80
)

// A capTrial is a pool whose runs spend for ever.
type capTrial struct {
	*poolTrial
	currency
	audit  *audit
	issues []string
}

// spendToCap has a pool reach its daily cap twice: with two machines cut off, and amid all kinds of injections.
func spendToCap(t *testing.T, c currency, random *rand.Rand) {
	t.Helper()
	ct := &capTrial{poolTrial: blankPoolTrial(t, random), currency: c, audit: &audit{faults: map[string]int{}}}
	script := primesim.Script{Call: c.call, Plays: map[string]primesim.Play{}}
	for i := range spenders {
		w := &work{issue: strconv.Itoa(i + 1)}
		script.Plays[w.issue] = primesim.Play{Pace: spendPace, Mishaps: []primesim.Mishap{
			{At: "claim", Kind: primesim.Hold},
			{At: "story", Kind: pick(random, endlessWays), Times: primesim.Forever},
		}}
		ct.works = append(ct.works, w)
		ct.issues = append(ct.issues, w.issue)
	}
	ct.openPool(t, script)
	ct.front().Configure(c.setting(firstCap))
	ct.startPool()
	ct.startSpenders()

	ct.spendCutOff()
	ct.spendAmidInjections(firstCap + 2**chaosRuns)

	ct.Output("cancel", "all")
	ct.settle()
	ct.checkMachines(ct.audit)
	runs := ct.List()
	for _, w := range ct.works {
		ct.checkTold(ct.audit, w, "cancelled", runs)
	}
	t.Log(ct.summary(ct.audit, overCap, secondDriver, moved, lost, badEvents, falseOutcome, leftover))
}

// startSpenders returns once each is held at work.
func (ct *capTrial) startSpenders() {
	for _, w := range ct.works {
		w.asker.ask(w)
	}
	for _, issue := range ct.issues {
		rig.Eventually(ct.TB, "#"+issue+" to be held", func() bool {
			return slices.ContainsFunc(ct.ledgerSoFar(), primesim.Is(primesim.Held, issue))
		})
	}
}

func (ct *capTrial) calls() int { return rig.ModelCalls(ct.ledgerSoFar(), ct.issues...) }

func (ct *capTrial) isOver(allowed int) bool { return ct.calls() > allowed+spenders*inFlight }

// spendCutOff cuts two machines off, and kills the service of one, until the whole pool has stopped spending.
func (ct *capTrial) spendCutOff() {
	order := ct.random.Perm(len(ct.machines))
	cut, dead := ct.machines[order[0]], ct.machines[order[1]]
	ct.note("%s and %s are cut off, and the latter is killed", cut.Name, dead.Name)
	ct.mends = []func(){partition(cut), partition(dead), ct.death(dead)}
	before := []int{rig.ModelCalls(cut.Ledger(), ct.issues...), rig.ModelCalls(dead.Ledger(), ct.issues...)}
	for _, issue := range ct.issues {
		ct.releaseEverywhere(issue)
	}
	rig.Eventually(ct.TB, "the pool to stop spending", func() bool { return ct.isQuiet() || ct.isOver(firstCap) })
	for i, m := range []*rig.Machine{cut, dead} {
		if rig.ModelCalls(m.Ledger(), ct.issues...) == before[i] {
			ct.TB.Errorf("%s has not worked on while it was cut off", m.Name)
		}
	}
	ct.restore()
	ct.checkCap("with two machines cut off", firstCap)
}

// spendAmidInjections raises the cap, and injects until the pool is as near to it as it need come.
func (ct *capTrial) spendAmidInjections(allowed int) {
	ct.front().Configure(ct.setting(allowed))
	began := time.Now()
	for ct.calls() < leastSpent(allowed) && time.Since(began) < 2*rig.Patience {
		ct.injections = nil
		ct.plan(1)
		ct.injections = ct.injections[:1]
		ct.inject()
	}
	ct.checkCap("amid injections", allowed)
}

// leastSpent is how much of a cap is used before a pool may stop, since its runs go on only when a tenth is free.
func leastSpent(allowed int) int { return allowed * 9 / 10 }

// checkCap waits until the front shows each run stopped at the cap, and compares that with the calls that were made.
func (ct *capTrial) checkCap(when string, allowed int) {
	rig.Eventually(ct.TB, "every run to wait at the daily cap", func() bool {
		goesOn := func(r rig.Run) bool { return r.WhyQueued != "daily-cap" }
		return ct.isOver(allowed) || ct.isQuiet() && ct.calls() >= leastSpent(allowed) && !slices.ContainsFunc(ct.List(), goesOn)
	})
	ct.TB.Logf("%s, a cap of %d model calls let %d begin, in %d runs", when, allowed, ct.calls(), spenders)
	if ct.isOver(allowed) {
		ct.fault(ct.audit, overCap, "%s, %d calls under a cap of %d", when, ct.calls(), allowed)
	}
}
