//go:build realprime

package realprime

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent/agenttest"
	primesim "feature-factory/prime/agent/sim"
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
			r := idleRealRig(t)
			r.Configure(c.config)
			r.Start("--prime", r.real.Exe)
			r.ask(realIdea)
			rig.AwaitText(t, r.asker, heldNotify+"in shop, "+c.want)
			r.wantNoOtherCalls()

			r.Configure(skill)
			r.expect(`(?s)Stand-in body.*` + realIdea)
			r.wantTold(realIdea, 1)
		})
	}
}

func TestRealKeyThatExpiresDuringARunCostsOnlyAWait(t *testing.T) {
	r := servingRealRig(t)
	id := r.begin("")
	queued := func() bool { return r.view().State == "queued" }
	r.repeatUntil(agenttest.Reply{Status: http.StatusUnauthorized}, queued) // Prime may try again first.
	rig.AwaitText(t, r.asker, heldNotify+"in shop, the model provider rejected the credentials")

	r.expect("")
	r.finish(id)
}

func TestRealRejectedKeyHoldsOnlyItsOwnRepository(t *testing.T) {
	r := idleRealRig(t)
	billing, _, err := primesim.NewHostedRepo(r.Home, primesim.Hosted{Name: "billing"})
	rig.Must(t, err)
	r.inRepo("cd " + billing + " && " + dropConfig)
	envFile := filepath.Join(r.Home, "billing.env")
	r.WriteFile(envFile, agenttest.KeyVariable+"="+agenttest.ExpiredKey)
	r.Configure(fmt.Sprintf("repos: [%q, {path: %q, env_file: %q}]", r.Repo, billing, envFile))
	r.serveReal()

	r.ask("--repo billing Add invoices")
	rig.AwaitText(t, r.asker, heldNotify+"in billing, the model provider rejected the credentials.*"+envFile)
	first := r.moveOn()
	r.ask("--repo billing Add refunds")
	rig.AwaitText(t, r.asker, `(?s)^ff-\w{8} queued: place 2.*in billing, the model provider rejected`)
	r.moveOn()
	askID := r.begin("--repo shop")
	r.drive("present()", "approve()", "build()", "complete()", "archive()")
	r.say("The pull request is open.")
	r.acked(askID, realCompletedAck)
	rig.Match(t, r.Output("digest"), `Needs a person.*\n.*in billing, the model provider rejected`)

	r.WriteFile(envFile, agenttest.KeyVariable+"=renewed-key-0123456789")
	var conversations string
	for range 2 { // The two runs call in either order.
		r.expect("")
		conversations += fmt.Sprint(r.call.messages)
		r.call.reply <- agenttest.Reply{Python: "import time; time.sleep(600)"}
	}
	rig.Match(t, conversations, "Add invoices")
	rig.Match(t, conversations, "Add refunds")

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
