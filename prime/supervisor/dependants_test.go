package supervisor_test

import (
	"slices"
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// takesAlong retries a cancelled run, and checks which runs are queued again with it. It returns the retry.
func (c chain) takesAlong(id string, want ...string) string {
	c.t.Helper()
	c.ends(id, run.Cancelled, "")
	result, err := c.Admitter.Retry(c.ctx, operator, id, "")
	must(c.t, err)
	if result.How != admission.Created || !slices.Equal(result.Dependants, want) {
		c.t.Errorf("the retry of %s took %q along, want %q", id, result.Dependants, want)
	}
	return result.Run.ID
}

func TestARetryTakesAlongARunThatWasBlockedBeforeItsLastAttempt(t *testing.T) {
	c := newChain(t, nil)
	c.pause()
	ids := c.links("1 7")
	both := c.after("2", ids...)
	for _, id := range ids {
		c.command(id, run.Cancel{})
	}
	c.ends(both, run.Blocked, "")

	again := c.takesAlong(ids[0])
	c.command(again, run.Cancel{})
	c.ends(again, run.Cancelled, "")
	c.takesAlong(ids[1])
	c.takesAlong(again, both)
}

func TestARetryLeavesADependantWhoseTicketHasAnotherRun(t *testing.T) {
	c := newChain(t, nil)
	c.pause()
	ids := c.links("--stack 1 2")
	c.command(ids[0], run.Cancel{})
	c.ends(ids[1], run.Blocked, "")
	if c.view(ids[1]).Replaced {
		t.Error("it is said to be replaced before it is")
	}
	c.start("2", run.Options{Mode: profiles.Gated}) // Another mode makes it other work.
	if !c.view(ids[1]).Replaced {
		t.Error("it is not said to be replaced")
	}
	c.takesAlong(ids[0])
}

func TestAnUnconfinedRunIsNotStackedOnAConfinedOne(t *testing.T) {
	c := newChain(t, nil)
	lower := c.ends(c.start("1", run.Options{}), run.Completed, "").ID
	c.whileDown(func() { c.editStored(lower, func(r *run.Run) { r.Confinement.Mode = run.Confined }) })
	c.pause()
	upper := c.ask(operator, "2", run.Options{Stack: true}, lower)
	c.passes(lower)
	if why := c.View.Queue.Plan().Queued[upper].Why; why != queue.After {
		t.Errorf("it waits only because of %q", why)
	}
	c.awaits(upper, func(r run.Run) bool { return !r.WaitsToStack() })
	if c.view(upper).Stacks {
		t.Error("it is said to wait to be stacked")
	}
}
