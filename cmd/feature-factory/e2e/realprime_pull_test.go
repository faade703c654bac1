//go:build realprime

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/agent/agenttest"
	"feature-factory/prime/factory"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/run"
)

// publish has the real factory build the idea, and returns the link of its pull request.
func (r *realRig) publish(h hosting) (link string) {
	r.tb.Helper()
	askID := r.begin("")
	r.drive("present()", "approve()", "build()", "push()")
	opened, err := h.hosted.Open(githubsim.NewPull{Title: realIdea, Head: "feature/" + r.view().FactoryID, Base: "main"})
	must(r.tb, err)
	link = fmt.Sprint("https://github.example/example/shop/pull/", opened.Number)
	r.drive("complete('"+link+"')", "archive()")
	r.say("The pull request is open.")
	r.acked(askID, `^ff-\w{8} completed: `+link)
	return link
}

// bash has Prime run a script that must succeed, and returns what the model is shown of it.
func (r *realRig) bash(script string) string {
	r.tb.Helper()
	r.call.reply <- agenttest.Reply{Python: "%%bash\nset -e\n" + script + "\necho tool 'done'"}
	r.expect("(?m)^tool done")
	return string(r.call.messages[len(r.call.messages)-1].Text)
}

func TestRealRevision(t *testing.T) {
	needFactoryCLI(t)
	r, ep := idleRealRig(t)
	h := r.host(githubsim.Options{})
	token, agentSocket := factory.Getenv(r.env, "GH_TOKEN"), filepath.Join(r.home, "agent.sock")
	r.env = append(r.env, "DEPLOY_HEADER=Bearer "+token, "SSH_AUTH_SOCK="+agentSocket, "SHOP_LOCALE=de")
	r.serveReal()
	awaitPeer(t, ep)
	link := r.publish(h)
	first, before := r.moveOn(), h.pull(t, link).Head()
	_, err := r.origin.add("main", map[string]string{".factory.json": `{"verify": "test -f fix.txt || { echo '` + failureLog + `'; exit 1; }"}`})
	must(t, err)

	askID := r.ask("revise " + first.ID + " Use semicolons")
	r.expect(`(?s)^You are revising.*Use semicolons.*export\.txt`)
	wantSealed := func() {
		t.Helper()
		seen := r.bash(`env; git config --list; test -z "$(git remote)"`)
		captured(t, seen, "SHOP_LOCALE=de")
		for _, secret := range []string{token, agentSocket, string(r.origin)} {
			if strings.Contains(seen, secret) {
				t.Errorf("the reviser's kernel has %s", secret)
			}
		}
	}
	wantSealed()
	r.bash(`echo 'id;total' >export.txt; git commit -qam "Use semicolons"`)
	r.say("DONE: used semicolons")

	r.expect(`(?s)^Nothing was pushed, because verify fails.*> ` + failureLog)
	r.wantTold("You are revising", 1)
	if head := h.pull(t, link).Head(); head != before {
		t.Errorf("%s was pushed, though verify fails", head)
	}
	wantSealed()
	r.bash(`echo 2 >fix.txt; git add .; git commit -qm "Drop a column"`)
	r.say("DONE: used semicolons, and dropped a column")

	r.acked(askID, `^ff-\w{8} completed: `+link+`\nPushed \w{7} \(2 files changed.*\): used semicolons, and dropped a column`)
	if head := h.pull(t, link).Head(); !r.origin.has(head, fixFile) || !r.origin.contains(head, before) {
		t.Errorf("the head %s lacks the fix, or does not build on %s", head, before)
	}
	if said := h.said(t, link); len(said) != 1 || !strings.Contains(said[0], "dropped a column") {
		t.Errorf("the pull request has the comments %q", said)
	}
	r.wantNothingLeft()
}

func TestRealAfterWaitsForAPull(t *testing.T) {
	needFactoryCLI(t)
	r, ep := idleRealRig(t)
	if r.installCLI(); factory.FindCLI(r.real.Skill).UpdatesBase() {
		t.Skip("this factory fetches its base itself")
	}
	h := r.host(githubsim.Options{})
	r.serveReal()
	awaitPeer(t, ep)
	link := r.publish(h)

	r.ask("--after " + r.moveOn().ID + " Mail the export")
	awaitText(t, r.asker, `^ff-\w{8} queued: `)
	merge, err := h.pull(t, link).Merge(githubsim.Squash)
	must(t, err)
	awaitText(t, r.asker, `lacks the merge .* it starts once you pull there`)
	if v := r.view(); v.State != run.Queued || v.Obstacle == "" {
		t.Errorf("before the pull, the run is %+v", v)
	}
	r.wantNothingLeft()
	if _, err := os.Stat(filepath.Join(r.repo, "export.txt")); err == nil {
		t.Error("the user's checkout has been written")
	}

	r.inRepo("git pull -q --ff-only")
	r.expect("Mail the export")
	r.drive("start()")
	r.inRepo("git -C .factory-sandboxes/" + r.view().FactoryID + " merge-base --is-ancestor " + merge + " HEAD")
}

func TestRealBriefsOfRounds(t *testing.T) {
	needFactoryCLI(t)
	r, ep := idleRealRig(t)
	h := r.host(githubsim.Options{CI: func(githubsim.Build) []githubsim.Job { return []githubsim.Job{{Name: "test"}} }})
	h.hosted.SetPermission("maintainer", "write")
	r.serveReal()
	awaitPeer(t, ep)
	link := r.publish(h)
	pr := h.pull(t, link)
	brief := func(pattern string) {
		t.Helper()
		r.expect(pattern)
		t.Logf("the model is given:\n%s", r.call.messages[len(r.call.messages)-1].Text)
	}

	thread := pr.Inline("maintainer", githubsim.Inline{Path: "export.txt", Line: 1, Body: "How else could we separate the fields?"})
	r.ask("--until merged " + r.moveOn().ID)
	brief(`Comment 1:\n> maintainer wrote:\n> How else`)
	r.say("REPLY 1: Either by tabs or by semicolons.\nDONE: answered a question")
	must(t, h.hub.Wait(r.ctx, func() bool { return len(h.said(t, link)) == 2 }))

	pr.Reply(thread, "passer-by", "Neither")
	pr.Reply(thread, "maintainer", "Take the second.")
	pr.Comment("maintainer", "Drop the total column")
	pr.Comment("maintainer", "Never mind, the reports need it")
	brief(`(?s)tabs or by semicolons.*left out.*Comment \d:\n> maintainer wrote:\n> Take the second`)
	r.bash(`echo 'id;total' >export.txt; git commit -qam "Use semicolons"`)
	r.say("DONE: used semicolons")
	must(t, h.hub.Wait(r.ctx, func() bool { return len(h.said(t, link)) == 4 }))

	h.hosted.CheckRun(pr.Head(), "scan", "failure", "1 new alert", githubsim.Annotation{Path: "export.txt", Line: 1, Message: "A field is not quoted"})
	h.hosted.Status(pr.Head(), "jenkins", "failure", "The build has failed")
	brief(`> export.txt:1: failure: A field is not quoted`)
}
