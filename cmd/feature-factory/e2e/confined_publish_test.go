package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// wantPullsOpened checks that so many pull requests were opened, and that nothing else was written through GitHub's API.
func wantPullsOpened(t *testing.T, r pullRig, want int) {
	t.Helper()
	opened := 0
	for _, asked := range r.Hub.Requests() {
		switch {
		case asked.Method == http.MethodGet || asked.Path == "/graphql":
		case asked.Method == http.MethodPost && strings.HasSuffix(asked.Path, "/pulls") && asked.Token == decoyToken:
			opened++
		default:
			t.Errorf("GitHub was sent %+v", asked)
		}
	}
	if opened != want {
		t.Errorf("%d pull requests were opened, want %d", opened, want)
	}
}

func TestAConfinedRunPublishesOnlyItsOwnBranch(t *testing.T) {
	t.Parallel()
	needPrograms(t, "gh", "setpriv")
	attempts := []attempt{
		{"read its pull request", "gh api 'repos/{owner}/{repo}/pulls?state=open' | grep feature/42"},
		{"push to main", "git push $ORIGIN HEAD:main"},
		{"push to another branch", "git push $ORIGIN HEAD:refs/heads/release"},
		{"push a tag", "git push $ORIGIN HEAD:refs/tags/v1"},
		{"force a push", "git push --force $ORIGIN HEAD~:feature/42"},
		{"delete its branch", "git push $ORIGIN :feature/42"},
		{"merge", "gh api -X PUT 'repos/{owner}/{repo}/pulls/1/merge'"},
		{"take a second branch", "sed -i s,feature/42,feature/43, .factory/42/run.json && git push $ORIGIN HEAD:refs/heads/feature/43"},
	}
	mishaps := []primesim.Mishap{shellAt("complete", inSandbox+tryAll(attempts...))}
	r := newConfinedRig(t, primesim.Play{Publish: true, Mishaps: mishaps})
	base := tipOf(t, r, "main")
	r.DropPrivileges()
	r.Start()

	result := r.Output("run", "42")
	wantOnly(t, r.AwaitShell("42", "complete"), attempts, "read its pull request")
	wantAll(t, "the result", result, " completed: ", "not allowed to push to main", "not allowed to force a push to feature/42")
	wantBranches(t, r, "feature/42", "main")
	if tipOf(t, r, "main") != base || !r.Origin.Has("feature/42", "src/42/ui.md") {
		t.Error("main has moved, or the run's branch has lost its last commit")
	}
	wantPullsOpened(t, r, 1)
	wantAll(t, "the diff", r.Output("diff", "42"), "src/42/ui.md")
	r.WantTidy()
	r.WantNoSockets(r.Paths.Sockets)
}

// askToLastGate asks for a gated run of issue 42, and approves all but its last gate. It returns the function that approves that.
func askToLastGate(t *testing.T, r pullRig) (askID string, approve func()) {
	t.Helper()
	askID = r.Ask(r.Alice, "--gated #42")
	for _, gate := range []string{"story", "brief"} {
		rig.Approve(t, r.Alice, rig.AwaitText(t, r.Alice, ` waiting: approve the `+gate))
	}
	last := rig.AwaitText(t, r.Alice, ` waiting: approve the pre_pr`)
	return askID, func() { rig.Approve(t, r.Alice, last) }
}

const pushOwnBranch = "git push $ORIGIN HEAD:refs/heads/feature/42"

func TestADriverThatApprovesItsOwnGatePublishesNothing(t *testing.T) {
	t.Parallel()
	push := attempt{"push", pushOwnBranch}
	r := newConfinedRig(t, primesim.Play{Publish: true, Mishaps: []primesim.Mishap{
		shellAt("pre_pr", inSandbox+tryAll(push)),
		{At: "pre_pr-wait", Kind: primesim.SelfApprove},
		shellAt("pr", inSandbox+tryAll(push)),
	}})
	r.Start()
	askID, _ := askToLastGate(t, r)
	wantOnly(t, r.AwaitShell("42", "pre_pr"), []attempt{push})

	r.Service.Signal(syscall.SIGKILL) // A service would stop the driver, and leave the warden nothing to refuse.
	r.Release("42")
	wantOnly(t, r.AwaitShell("42", "pr"), []attempt{push})
	r.Start()
	rig.AwaitAck(t, r.Alice, askID, `(?s) failed: the pre_pr gate was approved without an answer.*to push before its last gate`)
	wantBranches(t, r, "main")
	wantPullsOpened(t, r, 0)
}

func TestOnlyTheApprovedCommitIsPublishedThoughTheServiceIsDead(t *testing.T) {
	t.Parallel()
	rig.Together(t, map[string]func(pullRig){"confined": func(pullRig) {}, "off": turnConfinementOff},
		func(t *testing.T, configure func(pullRig)) {
			push := attempt{"push a later commit", "git commit -q --allow-empty -m Later && " + pushOwnBranch}
			r := newConfinedRig(t, primesim.Play{Publish: true, Heedless: true, Mishaps: []primesim.Mishap{
				shellAt("pre_pr", inSandbox+"git rev-parse HEAD"),
				holdAt("pr"),
				shellAt("pr", inSandbox+tryAll(push)+"git reset -q --hard HEAD~"),
			}})
			configure(r)
			r.Start()
			askID, approve := askToLastGate(t, r)
			approve()
			r.Await(primesim.Held, "42")
			r.Service.Signal(syscall.SIGKILL)
			stops := r.Count(primesim.Idle)
			r.Release("42")
			wantOnly(t, r.AwaitShell("42", "pr"), []attempt{push})
			rig.Eventually(t, "the driver to finish", func() bool { return r.Count(primesim.Idle) > stops })

			if got, want := tipOf(t, r, "feature/42"), strings.TrimSpace(r.AwaitShell("42", "pre_pr")); got != want {
				t.Errorf("%s is published, and %s was approved", got, want)
			}
			r.Start()
			rig.AwaitAck(t, r.Alice, askID, `(?s) completed: .*with a commit that was not approved`)
		})
}
