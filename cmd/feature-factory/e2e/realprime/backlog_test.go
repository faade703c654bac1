//go:build realprime

package realprime

import (
	"fmt"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent/agenttest"
	"feature-factory/prime/util/shell"
)

func TestRealDailyCapSuspendsASpecialist(t *testing.T) {
	const profile = "profiles: {default: {model: " + agenttest.PricedModel + "}}\n"
	r := idleRealRig(t)
	r.Configure(profile + "max_daily_cost: 0.05")
	r.serveReal()
	askID := r.begin("")
	r.delegate() // From here on, only the specialist spends.

	r.repeatUntil(slowLoop, func() bool {
		r.wantCallsUnderCap()
		return r.view().Suspended
	})
	rig.AwaitText(t, r.asker, `reached the daily cap of \$0\.05`)
	r.wantNoSession()
	cost := r.wantCallsPaidFor()

	r.Configure(profile + "max_daily_cost: 5")
	r.expect(realIdea)
	r.wantTold(realIdea, 2)
	r.finish(askID)
	if v := r.view(); v.Total.Cost <= cost {
		t.Errorf("the run had cost $%.4f when it was suspended, and ends with $%.4f", cost, v.Total.Cost)
	}
}

func TestRealRetryOfABlockedSlice(t *testing.T) {
	r := servingBesideTheCLI(t)
	askID := r.begin("")
	r.drive("present()", "approve()", "plan()", "approve('brief')", "begin_slice()",
		"factory('terminal', 'blocked', '--reason', 'the api slice needs a library')")
	r.say("The run is blocked.")
	r.acked(askID, `^ff-\w{8} blocked: the api slice needs a library`)
	old := r.moveOn()
	slice := ".factory/worktrees/" + old.FactoryID + "/api"
	r.inRepo("echo unsaved >" + shell.Join(old.Sandbox+"/"+slice+"/notes.txt"))
	contents := func(sandbox string) string {
		t.Helper()
		out, err := r.shell("cd " + shell.Join(sandbox) + "; git for-each-ref; cat .factory/*/run.json; " +
			"cd " + slice + "; git log --oneline; git status --short --branch")
		if err != nil {
			t.Fatalf("%s: %v\n%s", sandbox, err, out)
		}
		return out
	}
	before := contents(old.Sandbox)

	askID = r.ask("retry " + old.ID + " Do without the library")
	r.expect(`(?s)Stand-in body.* ` + old.FactoryID + ` ` + realIdea)
	r.awaitWords("Do without the library")
	r.wantTold("> the api slice needs a library", 1)
	r.wantTold(old.Sandbox, 1)
	r.drive("start()")
	r.finish(askID) // It builds a slice of the same name, and then its sandbox is deleted.

	if after := contents(old.Sandbox); after != before || !strings.Contains(after, "?? notes.txt") {
		t.Errorf("the old sandbox had:\n%s\nand has:\n%s", before, after)
	}
}

func TestRealRepositoryByURL(t *testing.T) {
	needFactoryCLI(t)
	r := idleRealRig(t)
	r.Configure(fmt.Sprintf("repos: [{url: %q, name: store}]", "file://"+r.Origin))
	r.serveReal()

	// The second run finds the clone made already, and behind the remote.
	for i, idea := range []string{realIdea, "Add a search box"} {
		tip, err := r.Origin.Add("main", map[string]string{"news.txt": idea})
		rig.Must(t, err)
		askID := r.ask("--repo store " + idea)
		r.expect(idea)
		r.drive("start()", "present()", "approve()", "build()", "push()", "complete()", "archive()")
		r.say("The pull request is open.")
		r.acked(askID, realCompletedAck)
		r.wantNothingLeft()
		if v := r.moveOn(); !strings.HasPrefix(v.RepoPath, r.Paths.State) || !r.Origin.Contains(v.Branch, tip) {
			t.Errorf("run %d was built in %s, and its branch %s should have %s", i+1, v.RepoPath, v.Branch, tip)
		}
	}
	r.inRepo("test ! -e .factory-sandboxes; test ! -e news.txt")
}
