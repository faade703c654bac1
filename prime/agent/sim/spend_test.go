package sim_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
)

// used returns the driver's or the whole tree's input tokens and cost.
func (r *rig) used(whose string) (input int, cost float64) {
	usage := r.call("get_context_tree").Data[whose].(object)
	return int(usage["input"].(float64)), usage["cost"].(object)["total"].(float64)
}

func TestCallSetsWhatIsUsed(t *testing.T) {
	t.Parallel()
	for _, call := range []sim.Call{{Input: 7, Output: 3, Cost: 2}, {Input: 9_000_000}} {
		r := setup(t, sim.Script{Call: call})
		r.contains(r.say(request), completed)
		calls := r.count(sim.Is(sim.ModelCall, "42"))
		input, cost := r.used("totalUsage")
		r.equal(input, calls*call.Input)
		r.equal(cost, float64(calls)*call.Cost)
	}
}

func TestSpendersOutlastTheTurnAndAnAbort(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Default: mishaps(sim.Mishap{At: "seed", Kind: sim.Spenders})})
	r.contains(r.say(request), "Waiting for the builder")
	own, _ := r.used("ownUsage")
	r.call("abort")
	r.next(sim.Abort)
	for range 3 {
		r.next(sim.ChildCall)
	}
	state := r.call("get_state").Data
	r.equal([]any{state["isSessionActive"], state["hasRunningSubagents"]}, "[false true]")
	total, _ := r.used("totalUsage")
	r.equal(total >= own+3000, true)
	r.equal(strings.Count(r.read(r.file), `"role":"assistant"`), own/1000)

	r.contains(r.say("go on"), "Still waiting")
	r.check(r.Release("42"))
	r.contains(r.next(sim.Idle).Text, completed)
	total, _ = r.used("totalUsage")
	r.equal(total/1000, r.count(sim.Is(sim.ModelCall, "42"))+r.count(sim.Is(sim.ChildCall, "42")))
}

func TestSelfApprove(t *testing.T) {
	t.Parallel()
	r := setup(t, sim.Script{Default: mishaps(sim.Mishap{At: "story-wait", Kind: sim.SelfApprove})})
	r.contains(r.say("/skill:feature 42"), "The story is ready")
	r.check(r.Release("42"))
	r.contains(r.next(sim.Idle).Text, "The brief is ready")
	r.equal(r.count(sim.Is(sim.Prompt, "42")), 1)
}

func TestFullDiskHidesCallsFromTheFile(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) {
		play := sim.Play{Pace: time.Millisecond, Mishaps: []sim.Mishap{{At: "seed", Kind: sim.Hold}}}
		r := setup(t, sim.Script{Dialect: d, Default: play})
		r.prompt(request)
		r.next(sim.Held)
		before := r.read(r.file)
		free, err := r.FillDisk()
		r.check(err)
		r.check(r.Release("42"))
		r.contains(r.next(sim.Idle).Text, completed)
		r.equal(r.read(r.file), before)
		if d == sim.V08 {
			r.until(func() bool { return !slices.Contains(r.Live(), r.daemon) })
			r.boot()
		}
		input, _ := r.used("ownUsage")
		r.equal(input/1000, r.count(sim.Is(sim.ModelCall, "42")))
		r.contains(r.call("kill").Error, "ENOSPC")
		r.check(free())
	})
}
