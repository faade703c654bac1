//go:build realprime

package realprime

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent/agenttest"
	"feature-factory/prime/factory"
	githubsim "feature-factory/prime/github/sim"
)

// publish has the real feature skill build the idea, and returns the link of its pull request.
func (r *realRig) publish(h rig.Hosting) (link string) {
	r.TB.Helper()
	askID := r.begin("")
	r.drive("present()", "approve()", "build()", "push()")
	opened, err := h.Hosted.Open(githubsim.NewPull{Title: realIdea, Head: "feature/" + r.view().FactoryID, Base: "main"})
	rig.Must(r.TB, err)
	link = fmt.Sprint("https://github.example/example/shop/pull/", opened.Number)
	r.drive("complete('"+link+"')", "archive()")
	r.say("The pull request is open.")
	r.acked(askID, `^ff-\w{8} completed: `+link)
	return link
}

// bash has Prime run a script that must succeed, and returns what the model is shown of it.
func (r *realRig) bash(script string) string {
	r.TB.Helper()
	r.call.reply <- agenttest.Reply{Python: "%%bash\nset -e\n" + script + "\necho tool 'done'"}
	r.expect("(?m)^tool done")
	return r.lastRead()
}

func TestRealRevision(t *testing.T) {
	needFactoryCLI(t)
	r := idleRealRig(t)
	h := r.Host(githubsim.Options{})
	token := factory.Getenv(r.Env, "GH_TOKEN")
	agentSocket := filepath.Join(r.Home, "agent.sock")
	r.Env = append(r.Env, "DEPLOY_HEADER=Bearer "+token, "SSH_AUTH_SOCK="+agentSocket, "SHOP_LOCALE=de")
	r.serveReal()
	link := r.publish(h)
	first := r.moveOn()
	before := h.Pull(t, link).Head()
	// Verify also fails if it is not confined, and so can see the env file.
	verify := `{"verify": "test ! -e ` + r.Paths.Env + ` && test -f fix.txt || { echo '` + rig.FailureLog + `'; exit 1; }"}`
	_, err := r.Origin.Add("main", map[string]string{".factory.json": verify})
	rig.Must(t, err)

	askID := r.ask("revise " + first.ID + " Use semicolons")
	r.expect(`(?s)^You are revising.*Use semicolons.*export\.txt`)
	wantSealed := func() {
		t.Helper()
		seen := r.bash(`env; git config --list; test -z "$(git remote)"; test ! -e ` + r.Paths.Env)
		rig.Match(t, seen, "SHOP_LOCALE=de")
		for _, secret := range []string{token, agentSocket} {
			if strings.Contains(seen, secret) {
				t.Errorf("the reviser's kernel has %s", secret)
			}
		}
	}
	wantSealed()
	r.bash(`echo 'id;total' >export.txt; git commit -qam "Use semicolons"`)
	r.say("DONE: used semicolons")

	r.expect(`(?s)^Nothing was pushed, because verify fails.*> ` + rig.FailureLog)
	r.wantTold("You are revising", 1)
	if head := h.Pull(t, link).Head(); head != before {
		t.Errorf("%s was pushed, though verify fails", head)
	}
	wantSealed()
	r.bash(`echo 2 >fix.txt; git add .; git commit -qm "Drop a column"`)
	r.say("DONE: used semicolons, and dropped a column")

	r.acked(askID, `^ff-\w{8} completed: `+link+`\nPushed \w{7} \(2 files changed.*\): used semicolons, and dropped a column`)
	if head := h.Pull(t, link).Head(); !r.Origin.Has(head, rig.FixFile) || !r.Origin.Contains(head, before) {
		t.Errorf("the head %s lacks the fix, or does not build on %s", head, before)
	}
	if said := h.Comments(t, link); len(said) != 1 || !strings.Contains(said[0], "dropped a column") {
		t.Errorf("the pull request has the comments %q", said)
	}
	r.wantNothingLeft()
}

func TestRealAfterBuildsOnTheMergeWithNobodyPulling(t *testing.T) {
	needFactoryCLI(t)
	r := idleRealRig(t)
	h := r.Host(githubsim.Options{})
	r.serveReal()
	link := r.publish(h)

	r.ask("--after " + r.moveOn().ID + " Mail the export")
	rig.AwaitText(t, r.asker, `^ff-\w{8} queued: `)
	merge, err := h.Pull(t, link).Merge(githubsim.Squash)
	rig.Must(t, err)
	r.expect("Mail the export")
	r.drive("start()")
	v := r.view()
	r.inRepo("git -C " + factory.SandboxPath(r.Checkout(v.ID), v.FactoryID) + " merge-base --is-ancestor " + merge + " HEAD")
	if _, err := os.Stat(filepath.Join(r.Repo, "export.txt")); err == nil {
		t.Error("the user's checkout has been written")
	}
}

func TestRealBriefsOfRounds(t *testing.T) {
	needFactoryCLI(t)
	r := idleRealRig(t)
	h := r.Host(githubsim.Options{CI: rig.Green})
	h.Hosted.SetPermission("maintainer", "write")
	r.serveReal()
	link := r.publish(h)
	pr := h.Pull(t, link)
	brief := func(pattern string) {
		t.Helper()
		r.expect(pattern)
		t.Logf("the model is given:\n%s", r.lastRead())
	}

	question := githubsim.Inline{Path: "export.txt", Line: 1, Body: "How else could we separate the fields?"}
	thread := pr.Inline("maintainer", question)
	r.ask("--until merged " + r.moveOn().ID)
	brief(`Comment 1:\n> maintainer wrote:\n> How else`)
	r.say("REPLY 1: Either by tabs or by semicolons.\nDONE: answered a question")
	rig.Must(t, h.Hub.Wait(rig.Context(r.TB), func() bool { return len(h.Comments(t, link)) == 2 }))

	pr.Reply(thread, "passer-by", "Neither")
	pr.Reply(thread, "maintainer", "Take the second.")
	pr.Comment("maintainer", "Drop the total column")
	pr.Comment("maintainer", "Never mind, the reports need it")
	brief(`(?s)tabs or by semicolons.*left out.*Comment \d:\n> maintainer wrote:\n> Take the second`)
	r.bash(`echo 'id;total' >export.txt; git commit -qam "Use semicolons"`)
	r.say("DONE: used semicolons")
	rig.Must(t, h.Hub.Wait(rig.Context(r.TB), func() bool { return len(h.Comments(t, link)) == 4 }))

	alert := githubsim.Annotation{Path: "export.txt", Line: 1, Message: "A field is not quoted"}
	h.Hosted.CheckRun(pr.Head(), "scan", "failure", "1 new alert", alert)
	h.Hosted.Status(pr.Head(), "jenkins", "failure", "The build has failed")
	brief(`> export.txt:1: failure: A field is not quoted`)
}
