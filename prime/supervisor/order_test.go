package supervisor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

func TestWorkThatGoesOnAgainTakesItsDependantsAlong(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]func(c chain, id string) (admission.Result, error){
		"retry":  func(c chain, id string) (admission.Result, error) { return c.Admitter.Retry(c.ctx, operator, id, "") },
		"resume": func(c chain, id string) (admission.Result, error) { return c.Admitter.Resume(c.ctx, operator, id, "") },
		"ask": func(c chain, _ string) (admission.Result, error) {
			return c.Admitter.Start(c.ctx, operator, submission("1", run.Options{}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChain(t, nil)
			c.pause()
			ids := c.links("--stack 1 2 3")
			other := c.start("7", run.Options{})
			both := c.ask(member("docs"), "8", run.Options{}, ids[0], other)
			c.command(other, run.Cancel{})
			c.command(ids[0], run.Cancel{})
			c.ends(ids[2], run.Blocked, ids[1])
			c.ends(both, run.Blocked, "")

			result, err := command(c, ids[0])
			must(t, err)
			if !slices.Equal(result.Dependants, ids[1:]) {
				t.Errorf("it took %q along, want %q", result.Dependants, ids[1:])
			}
			first := result.Run.ID
			c.until(ids[1], func(r run.Run) bool { return slices.Equal(r.Prerequisites.Unmerged(), []string{first}) })
			if shown := fmt.Sprintf("%+v", c.view(ids[1])); first != ids[0] && strings.Contains(shown, ids[0]) {
				t.Errorf("after %s, the next shows %s", first, shown)
			}
			if name == "retry" {
				c.resumeAll()
				c.standsOn(ids[1], first)
				c.standsOn(ids[2], ids[1])
			}
		})
	}
}

func TestARetryRightAfterACancelLeavesNoDependantBehind(t *testing.T) {
	c := newChain(t, nil)
	c.pause()
	ids := c.links("--stack 1 2 3 4 5 6")
	first := ids[0]
	for range 10 {
		c.command(first, run.Cancel{})
		reply, err := c.desk().Do(c.ctx, atTheShell, desk.Command{Verb: desk.Retry, Run: first})
		must(t, err)
		first = reply.Admissions[0].Run
		c.until(ids[1], func(r run.Run) bool { return slices.Equal(r.Prerequisites.Unmerged(), []string{first}) })
		for _, id := range ids[1:] {
			c.stands(id, queue.After)
		}
	}
}

func TestRepairsAndRevisionsGoAheadOfTicketsThatHaveNotBegun(t *testing.T) {
	c := newChain(t, redWithout("fix.txt"), oneSlot)
	c.script("7", heldAtStory)
	opened := c.links("1 9")
	c.start("7", run.Options{})
	c.await(sim.Held, "7")
	urgent := c.start("8", ahead)
	c.run("--until green " + opened[0])
	repair := c.round(opened[0], 1)
	revision := c.revise(opened[1], "Use cents")
	for i, id := range []string{repair, revision, urgent} {
		if got := c.View.Queue.Plan().Queued[id]; got.Place != i+1 {
			t.Errorf("the run for place %d stands at %+v", i+1, got)
		}
	}
}

func TestOnlyAsManyWaitingRunsYieldAsAreWanted(t *testing.T) {
	const yield = 40 * time.Second
	script := sim.Script{Plays: map[string]sim.Play{"3": {Mishaps: []sim.Mishap{heldAtStory}}}}
	b := newBacklog(t, script, func(c *supervisor.Config) { c.Rules.Yield = yield })
	var waiting []string
	for _, ticket := range []string{"1", "2"} {
		id := b.start(ticket, run.Options{Mode: profiles.Gated})
		b.waiting(id, 1)
		waiting = append(waiting, id)
	}
	hasWaited := func(d time.Duration) func(run.Run) bool {
		return func(r run.Run) bool { return r.InState >= d || !r.HoldsSlot() }
	}
	b.skipUntil(waiting[1], hasWaited(2*yield))
	b.happened(run.EventReleased, 0, waiting...)

	b.start("3", run.Options{})
	b.await(sim.Held, "3")
	b.skipUntil(waiting[1], hasWaited(3*yield))
	b.happened(run.EventReleased, 1, waiting[0])
	b.happened(run.EventReleased, 0, waiting[1])
}

func TestAWantedSlotIsKeptForAQuickAnswer(t *testing.T) {
	b := newBacklog(t, sim.Script{}, oneSlot)
	gated := b.start("1", run.Options{Mode: profiles.Gated})
	b.waiting(gated, 1)
	next := b.start("2", run.Options{})
	b.skipUntil(gated, func(r run.Run) bool { return !r.HoldsSlot() })
	if r := b.now(gated); r.InState < b.cfg.Rules.Yield || r.InState > 2*b.cfg.Rules.Yield {
		t.Errorf("it gave up its slot after %v", r.InState)
	}
	b.ends(next, run.Completed, "")
}
