package supervisor_test

import (
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// These tests skip the hours that a service spends waiting.

func TestANightAtTheDailyCapPassesAndTheQueueGoesOn(t *testing.T) {
	b := newBacklog(t, dollarCalls())
	evening := b.ends(b.start("1", run.Options{}), run.Completed, "")
	b.capDay(evening.Spend.Used.Cost)
	must(t, b.prime.SetScript(sim.Script{}))
	queued := []string{b.start("2", run.Options{}), b.start("3", run.Options{})}

	b.clock.Skip(23 * time.Hour)
	b.Admitter.Scheduler.ScheduleNow()
	for _, id := range queued {
		b.stands(id, queue.DailyCap)
	}
	b.began("1")

	b.clock.Skip(time.Hour + 2*time.Minute)
	for _, id := range queued {
		if got := b.ends(id, run.Completed, ""); got.Spend.Used.Time > time.Hour {
			t.Errorf("the night has counted as work: %v", got.Spend.Used.Time)
		}
	}
	b.balanced(queued...)
}

func TestRunsGoOnByThemselvesWhenATenthOfTheDailyCapHasAged(t *testing.T) {
	cheap := sim.Script{Call: sim.Call{Input: 1000, Cost: 0.2}}
	b := newBacklog(t, cheap)
	morning := b.ends(b.start("1", run.Options{}), run.Completed, "")
	b.clock.Skip(12 * time.Hour)
	must(t, b.prime.SetScript(dollarCalls()))
	evening := b.ends(b.start("2", run.Options{}), run.Completed, "")
	b.capDay(morning.Spend.Used.Cost + evening.Spend.Used.Cost)
	must(t, b.prime.SetScript(sim.Script{}))
	id := b.start("3", run.Options{})
	b.stands(id, queue.DailyCap)

	b.clock.Skip(12*time.Hour + 2*time.Minute)
	b.ends(id, run.Completed, "")
	b.balanced(evening.ID, id)
}

func TestAHeldScopeIsTriedAgainAfterItsPause(t *testing.T) {
	b := newBacklog(t, always(sim.Unauthorized, ""), oneSlot)
	ids := b.askAll(operator, "1", "2")
	b.failsToLaunch(ids[0])
	must(t, b.prime.SetScript(sim.Script{}))

	pause := b.cfg.Rules.FreeTry
	b.clock.Skip(pause / 2)
	b.Admitter.Holds.Pace()
	if got := b.now(ids[0]); got.LaunchFailure.Due || got.Session().Count != 1 {
		t.Errorf("halfway through its pause, it has had %d sessions, and has %+v", got.Session().Count, got.LaunchFailure)
	}
	b.stands(ids[1], queue.Held)

	b.clock.Skip(pause / 2)
	for _, id := range ids {
		b.ends(id, run.Completed, "")
	}
}
