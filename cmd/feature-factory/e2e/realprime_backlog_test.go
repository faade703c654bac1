//go:build realprime

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"feature-factory/prime/agent/agenttest"
	"feature-factory/prime/factory"
	"feature-factory/prime/util/shell"
)

func TestRealDailyCapPausesASpecialist(t *testing.T) {
	const profile = "profiles: {default: {model: " + agenttest.PricedModel + "}}\n"
	r, ep := idleRealRig(t)
	r.configure(profile + "max_daily_cost: 0.05")
	r.serveReal()
	awaitPeer(t, ep)
	askID := r.begin("")
	r.delegate() // from here on, only the specialist spends

	r.repeatUntil(slowLoop, func() bool {
		r.wantCallsUnderCap()
		return r.view().Paused
	})
	awaitText(t, r.asker, `reached the daily cap of \$0\.05`)
	r.wantNothingLeft()
	cost := r.wantCallsPaidFor()

	r.configure(profile + "max_daily_cost: 5")
	r.expect(realIdea)
	r.wantTold(realIdea, 2)
	r.finish(askID)
	if v := r.view(); v.Total.Cost <= cost {
		t.Errorf("the run had cost $%.4f at the pause, and ends with $%.4f", cost, v.Total.Cost)
	}
}

func TestRealRetryOfABlockedSlice(t *testing.T) {
	r := servingBesideTheCLI(t)
	askID := r.begin("")
	r.drive("present()", "approve()", "plan()", "approve('brief')", "begin_slice()", "factory('terminal', 'blocked', '--reason', 'the api slice needs a library')")
	r.say("The run is blocked.")
	r.acked(askID, `^ff-\w{8} blocked: the api slice needs a library`)
	old := r.moveOn()
	slice := ".factory/worktrees/" + old.FactoryID + "/api"
	r.inRepo("echo unsaved >" + shell.Join(old.Sandbox+"/"+slice+"/notes.txt"))
	contents := func(sandbox string) string {
		t.Helper()
		out, err := r.shell("cd " + shell.Join(sandbox) + "; git for-each-ref; cat .factory/*/run.json; cd " + slice + "; git log --oneline; git status --short --branch")
		if err != nil {
			t.Fatalf("%s: %v\n%s", sandbox, err, out)
		}
		return out
	}
	before := contents(old.Sandbox)

	askID = r.ask("retry " + old.ID + " Do without the library")
	r.expect(`(?s)Stand-in body.* ` + old.FactoryID + ` ` + realIdea)
	r.awaitWords("Do without the library")
	aside := factory.AsidePath(r.repo, old.ID)
	r.wantTold("> the api slice needs a library", 1)
	r.wantTold(aside, 1)
	r.drive("start()")
	r.finish(askID) // with a slice of the same name, and then the sandbox is deleted

	if after := contents(aside); after != before || !strings.Contains(after, "?? notes.txt") {
		t.Errorf("the old sandbox had:\n%s\nand has:\n%s", before, after)
	}
}

func TestRealRepositoryByURL(t *testing.T) {
	needFactoryCLI(t)
	r, ep := idleRealRig(t)
	r.configure(fmt.Sprintf("repos: [{url: %q, name: store}]", "file://"+r.origin))
	r.serveReal()
	awaitPeer(t, ep)

	for i, idea := range []string{realIdea, "Add a search box"} { // the second finds the clone made, and behind
		tip, err := r.origin.add("main", map[string]string{"news.txt": idea})
		must(t, err)
		askID := r.ask("--repo store " + idea)
		r.expect(idea)
		r.drive("start()", "present()", "approve()", "build()", "push()", "complete()", "archive()")
		r.say("The pull request is open.")
		r.acked(askID, realCompletedAck)
		r.wantNothingLeft()
		if v := r.moveOn(); !strings.HasPrefix(v.RepoPath, r.paths.State) || !r.origin.contains(v.Branch, tip) {
			t.Errorf("run %d was built in %s, and its branch %s should have %s", i+1, v.RepoPath, v.Branch, tip)
		}
	}
	r.inRepo("test ! -e .factory-sandboxes; test ! -e news.txt")
}
