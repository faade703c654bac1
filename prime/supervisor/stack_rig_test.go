package supervisor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// linkEdits are, by ticket, changes that can be made only on top of those of the ticket before.
var linkEdits = map[string][]sim.Edit{
	"1": {{Path: "cart.txt", Text: "one\n"}, {Path: "spare.txt", Text: "spare\n"}},
	"2": {{Path: "cart.txt", Old: "one", Text: "two"}, {Path: "spare.txt", Delete: true}},
	"3": {{Path: "cart.txt", Old: "two", Text: "three"}},
}

// mergesTheBase is the rule of a reviser that settles each conflict in favour of its own branch.
var mergesTheBase = sim.Rule{When: "conflicts with its base", Run: "git merge -X ours main", Say: "DONE: merged"}

// A chain is a backlog whose tickets 1, 2 and 3 build on one another.
type chain struct{ tracked }

func newChain(t *testing.T, ci func(hubsim.Build) []hubsim.Job, adjust ...func(*supervisor.Config)) chain {
	t.Helper()
	pace := func(c *supervisor.Config) {
		c.Rules.Pull.Active = 150 * time.Millisecond
		c.Rules.Pull.Lag = 300 * time.Millisecond
	}
	b := &backlog{}
	b.hosted = newHosted(t, hosting{CI: ci}, append(adjust, pace, b.editable)...)
	c := chain{tracked{b}}
	c.script("")
	return c
}

// onlyForMain is a CI whose workflow runs only for main, and for pull requests into that.
func onlyForMain(ci func(hubsim.Build) []hubsim.Job) func(hubsim.Build) []hubsim.Job {
	return func(b hubsim.Build) []hubsim.Job {
		if b.Base != "main" {
			return nil
		}
		return ci(b)
	}
}

// script gives the tickets their edits, and one of them mishaps.
func (c chain) script(ticket string, mishaps ...sim.Mishap) {
	c.t.Helper()
	plays := map[string]sim.Play{ticket: {Publish: true}}
	for id, edits := range linkEdits {
		plays[id] = sim.Play{Publish: true, Edits: edits}
	}
	troubled := plays[ticket]
	troubled.Mishaps = mishaps
	plays[ticket] = troubled
	rules := []sim.Rule{mergesTheBase, repair}
	must(c.t, c.prime.SetScript(sim.Script{Default: sim.Play{Publish: true, Rules: rules}, Plays: plays}))
}

// links asks for work, and returns the run of each ticket.
func (c chain) links(words string) (ids []string) {
	c.t.Helper()
	for _, a := range c.run(words).Admissions {
		ids = append(ids, a.Run)
	}
	return ids
}

// pair returns the runs of tickets 1 and 2, once the second has its stacked pull request.
func (c chain) pair(options string) (lower, upper string) {
	c.t.Helper()
	ids := c.links("--stack " + options + " 1 2")
	c.standsOn(ids[1], ids[0])
	return ids[0], ids[1]
}

func (c chain) pullOf(id string) *hubsim.Pull {
	c.t.Helper()
	number, ok := pullrequests.Number(new(c.now(id)).PullRef().URL)
	if !ok {
		c.t.Fatalf("%s has no pull request: %+v", id, c.now(id).End)
	}
	return c.site.Pull(number)
}

func (c chain) branchOf(id string) string { return new(c.now(id)).PullRef().Branch }

// awaits waits until a run, live or ended, satisfies ok.
func (c chain) awaits(id string, ok func(run.Run) bool) {
	c.t.Helper()
	for {
		r := c.now(id)
		if ok(r) {
			return
		}
		select {
		case <-time.After(30 * time.Millisecond): // The upkeep of an ended run gives no signal.
		case <-c.ctx.Done():
			c.t.Fatalf("%s is %s (%+v), with %+v, %+v and %+v", id, r.State, r.End, r.Prerequisites, r.Stack, r.PullState())
		}
	}
}

// standsOn waits until a run's pull request has taken in the present head of another's, and checks how GitHub shows it.
func (c chain) standsOn(id, below string) {
	c.t.Helper()
	c.awaits(id, func(r run.Run) bool {
		s := r.Stack
		isKept := s.On == below && s.Kept.Below.Status == pull.Open && s.Trouble == ""
		return isKept && s.Taken == c.pullOf(below).Head() && s.Kept.Own.Head == c.pullOf(id).Head()
	})
	p := c.pullOf(id)
	if p.Base() != c.branchOf(below) {
		c.t.Errorf("%s goes into %s", id, p.Base())
	}
	contains(c.t, p.Body(), fmt.Sprintf("This stands on #%d,", c.pullOf(below).Number))
	c.showsOwnWork(id)
}

// standsAlone waits until a run's pull request needs no more upkeep, and checks how GitHub shows it.
func (c chain) standsAlone(id string) {
	c.t.Helper()
	c.awaits(id, func(r run.Run) bool { return r.PullRef().URL != "" && r.Stack.On == "" })
	if p := c.pullOf(id); p.Base() != "main" || !p.IsOpen() || strings.Contains(p.Body(), "This st") {
		c.t.Errorf("%s goes into %s, is open: %v, and says %q", id, p.Base(), p.IsOpen(), p.Body())
	}
}

func (c chain) showsOwnWork(id string) {
	c.t.Helper()
	ticket := new(c.now(id)).Build().FactoryID
	for _, file := range c.pullOf(id).Files() {
		isEdited := slices.ContainsFunc(linkEdits[ticket], func(e sim.Edit) bool { return e.Path == file })
		if !isEdited && !strings.HasPrefix(file, "src/"+ticket+"/") {
			c.t.Errorf("the pull request of ticket %s shows %s", ticket, file)
		}
	}
}

func (c chain) squash(id string) string {
	c.t.Helper()
	return c.mergePull(c.pullOf(id).Number, hubsim.Squash)
}

// delivers merges a run's pull request once it stands alone, and checks that main then has that cart and no spare.
func (c chain) delivers(id, cart string) {
	c.t.Helper()
	c.standsAlone(id)
	c.squash(id)
	files := c.git(c.origin, "ls-tree", "-r", "--name-only", "main")
	contains(c.t, files, "src/1/", "src/2/")
	if got := c.git(c.origin, "show", "main:cart.txt"); got != cart || strings.Contains(files, "spare.txt") {
		c.t.Errorf("main has the cart %q, among\n%s", got, files)
	}
}

// troubled waits until a person is needed for a run's stack, and checks what they are told.
func (c chain) troubled(id string, want ...string) {
	c.t.Helper()
	c.awaits(id, func(r run.Run) bool { return r.Stack.Trouble != "" })
	contains(c.t, c.view(id).Stack.Trouble, want...)
}

// waitsToStack checks that a run is queued until it can be stacked on one of those.
func (c chain) waitsToStack(id string, on ...string) {
	c.t.Helper()
	c.stands(id, queue.After)
	if v := c.view(id); !v.Stacks || !slices.Equal(v.After, on) {
		c.t.Errorf("%s comes after %q, and stacks: %v", id, v.After, v.Stacks)
	}
}

// color returns what the service says of the checks of a run's pull request.
func (c chain) color(id string) pull.Color {
	return c.View.Pulls.States(c.ctx, []run.Run{c.now(id)}, nil)[0].Checks.Color
}

// passes waits until the upkeep has looked at a run's pull request a few more times.
func (c chain) passes(id string) {
	c.t.Helper()
	path := fmt.Sprintf("/pulls/%d", c.pullOf(id).Number)
	enough := len(c.requests(path)) + 4
	must(c.t, c.hub.Wait(c.ctx, func() bool { return len(c.requests(path)) >= enough }))
}

// atNoCost returns a function which checks that no model has been called since.
func (c chain) atNoCost() (check func()) {
	calls := len(c.ledger(sim.ModelCall))
	return func() {
		c.t.Helper()
		if more := len(c.ledger(sim.ModelCall)) - calls; more > 0 {
			c.t.Errorf("the upkeep took %d model calls", more)
		}
	}
}

func isUntested(s pull.State) bool { return s.Checks.Color == pull.Untested && s.Sound }
