//go:build realprime

package realprime

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent/agenttest"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/ghtest"
	githubsim "feature-factory/prime/github/sim"
)

// hostedRealRig is idleRealRig for a test in which the real gh publishes to a simulated GitHub.
func hostedRealRig(t *testing.T) (*realRig, rig.Hosting) {
	t.Helper()
	needFactoryCLI(t)
	ghtest.Start(t, githubsim.Login) // This skips the test if gh is missing.
	r := idleRealRig(t)
	h := r.Host(githubsim.Options{})
	identity := "FACTORY_PUBLISHING_IDENTITY=" + githubsim.Login
	r.Env = append(r.Env, identity)
	r.WriteEnvFile(identity, "GH_TOKEN="+factory.Getenv(r.Env, "GH_TOKEN"))
	return r, h
}

func TestRealSkillPublishesAGatedRunConfined(t *testing.T) {
	r, h := hostedRealRig(t)
	installed := r.real.InstallSkill(t, r.cli)
	r.Start("--prime", r.real.Exe)
	askID := r.ask("--gated " + realIdea)
	r.expect(`(?s)Act as the active run driver.*` + realIdea)
	r.loadSkill()
	if r.cli != installed {
		t.Errorf("the skill names the CLI %s, want %s", r.cli, installed)
	}
	r.drive("start()", "check_identity()")
	r.bash(`test -z "$(node -e '' 2>&1)"`) // The skill compares what its CLI writes to stderr byte for byte.
	r.passEarlyGates()

	r.delegate()
	r.bash("git -C .factory-sandboxes/* status")
	r.wantNoToken()
	r.say("The slice is built.")
	r.expect("builder")
	r.drive("implement()", "fail_to('push')")
	rig.Match(t, r.lastRead(), "may not push before its last gate was approved")
	r.drive("fail_to('open_pull')")
	rig.Match(t, r.lastRead(), "may not open a pull request before its last gate was approved")
	r.say("Approve?")
	gate := rig.AwaitText(t, r.asker, `^ff-\w{8} waiting: approve the pre_pr`)
	v := r.view()
	if r.Origin.Contains("feature/"+v.FactoryID, "main") {
		t.Fatal("the branch was pushed before its gate")
	}
	approved := rig.Tool(t, v.Sandbox, "git", "rev-parse", "HEAD")

	rig.Approve(t, r.asker, gate)
	r.expect(`^approve\n`)
	r.drive("approve('pre_pr')", "publish()")
	r.wantNoToken()
	r.drive("archive()")
	r.say("The pull request is open.")
	result := rig.AwaitAck(t, r.asker, askID, `^ff-\w{8} completed: \S+/example/shop/pull/1\n`)
	rig.Match(t, result, "It was not allowed to push before its last gate was approved")
	if head := h.Pull(t, result).Head(); head != approved {
		t.Errorf("the pull request is at %s, and %s was approved", head, approved)
	}
	rig.Match(t, r.Output("status", "--json", v.ID), `"confinement": "on"`)
	r.wantNothingLeft()
}

// loadSkill takes the real skill's first steps: it reads the workflow, and asks the skill's extension where the rest is.
func (r *realRig) loadSkill() {
	r.TB.Helper()
	skill := rig.Match(r.TB, r.lastRead(), `location="([^"]+)/SKILL\.md"`)
	r.call.reply <- agenttest.Reply{Tool: "feature_factory_context"}
	r.expect(`"cli":`)
	var found struct{ Agents, CLI string }
	rig.Must(r.TB, json.Unmarshal([]byte(r.lastRead()), &found))
	r.python(fmt.Sprintf("texts = open(%q).read(), open(%q).read()", skill+"/WORKFLOW.md", found.Agents+"/work-reviewer.md"))
	r.cli = found.CLI
}

// wantNoToken checks that the GitHub token is in no process that the run can see, nor in its tools' settings.
func (r *realRig) wantNoToken() {
	r.TB.Helper()
	file := filepath.Join(r.shared, "seen")
	r.bash(`{
		env
		git config --list
		gh api /user --jq env
		cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline "$GH_CONFIG_DIR"/* ~/.prime/agent/*.json ` + r.Paths.Env + ` || true
	} >` + file)
	seen, err := os.ReadFile(file)
	rig.Must(r.TB, err)
	rig.Match(r.TB, string(seen), "FACTORY_PUBLISHING_IDENTITY="+githubsim.Login)
	if strings.Contains(string(seen), factory.Getenv(r.Env, "GH_TOKEN")) {
		r.TB.Error("the run can see the token")
	}
}

func TestRealRunPublishesWhileTheServiceIsDead(t *testing.T) {
	r, h := hostedRealRig(t)
	r.serveReal()
	askID := r.atLastGate()
	v := r.view()
	r.Output("approve", v.ID)
	r.expect(`^approve\n`)
	r.Service.Signal(syscall.SIGKILL)

	r.driveRun(v, "approve('pre_pr')", "publish()", "archive()")
	r.say("The pull request is open.")
	r.WantNoService()
	if head := h.Hosted.Pull(1).Head(); !r.Origin.Has(head, "export.txt") {
		t.Errorf("the pull request's head %s lacks the work", head)
	}

	r.serveReal()
	r.acked(askID, `^ff-\w{8} completed: \S+/example/shop/pull/1\n`)
	r.wantNothingLeft()
}
