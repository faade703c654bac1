//go:build realprime

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/agent/agenttest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

const heldNotify = `^ff-\w{8} queued: it is held, and goes on by itself once this is mended: `

func TestRealRunWaitsForItsSkillAndItsModel(t *testing.T) {
	t.Parallel()
	const skill = "skills: ~/feature/SKILL.md\n"
	for name, c := range map[string]struct{ config, want string }{
		"no skill":         {"max_runs: 2", `Prime has no "feature" skill`},
		"unknown model":    {skill + "profiles: {default: {model: scripted/m9}}", ".* scripted/m9 is not available"},
		"unknown provider": {skill + "profiles: {default: {model: nowhere/m1}}", ".* nowhere/m1 is not available"},
	} {
		t.Run(name, func(t *testing.T) {
			r, ep := idleRealRig(t)
			r.configure(c.config)
			r.serve("--prime", r.real.Exe)
			awaitPeer(t, ep)
			r.ask(realIdea)
			awaitText(t, r.asker, heldNotify+"in shop, "+c.want)
			r.wantNoOtherCalls()

			r.configure(skill)
			r.expect(`(?s)Stand-in body.*` + realIdea)
			r.wantTold(realIdea, 1)
		})
	}
}

func TestRealKeyThatExpiresDuringARunCostsOnlyAWait(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	queued := func() bool { return r.view().State == run.Queued }
	r.repeatUntil(agenttest.Reply{Status: http.StatusUnauthorized}, queued) // Prime may try again first
	awaitText(t, r.asker, heldNotify+"in shop, the model provider rejected the credentials")

	r.expect("")
	r.finish(id)
}

func TestRealRejectedKeyHoldsOnlyItsOwnRepository(t *testing.T) {
	r, ep := idleRealRig(t)
	billing, _, err := primesim.NewHostedRepo(r.home, primesim.Hosted{Name: "billing"})
	must(t, err)
	envFile := filepath.Join(r.home, "billing.env")
	must(t, os.WriteFile(envFile, []byte(agenttest.KeyVariable+"="+agenttest.ExpiredKey), 0o600))
	r.configure(fmt.Sprintf("repos: [%q, {path: %q, env_file: %q}]", r.repo, billing, envFile))
	r.serveReal()
	awaitPeer(t, ep)

	r.ask("--repo billing Add invoices")
	awaitText(t, r.asker, heldNotify+"in billing, the model provider rejected the credentials.*"+envFile)
	first := r.moveOn()
	r.ask("--repo billing Add refunds")
	awaitText(t, r.asker, `(?s)^ff-\w{8} queued: place 2.*in billing, the model provider rejected`)
	r.moveOn()
	askID := r.begin("--repo shop")
	r.drive("present()", "approve()", "build()", "complete()", "archive()")
	r.say("The pull request is open.")
	r.acked(askID, realCompletedAck)
	captured(t, r.output("digest"), `Needs a person.*\n.*in billing, the model provider rejected`)

	must(t, os.WriteFile(envFile, []byte(agenttest.KeyVariable+"=renewed-key-0123456789"), 0o600))
	var conversations string
	for range 2 { // in either order
		r.expect("")
		conversations += fmt.Sprint(r.call.messages)
		r.call.reply <- agenttest.Reply{Python: "import time; time.sleep(600)"}
	}
	captured(t, conversations, "Add invoices")
	captured(t, conversations, "Add refunds")

	told := 0
	for _, message := range r.asker.Received() {
		if strings.HasPrefix(message.Text, first.ID) && strings.Contains(message.Text, "rejected") {
			told++
		}
	}
	if told != 1 {
		t.Errorf("the asker was told of the key %d times: %+v", told, r.asker.Received())
	}
}
