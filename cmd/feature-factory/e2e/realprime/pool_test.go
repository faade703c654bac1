//go:build realprime

package realprime

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/pool/pgtest"
)

func TestRealMemberBuildsAGatedRunThatAnotherMachineApproves(t *testing.T) {
	// Its words look like a ticket's key, so the request travels in a file.
	const request = "Export the orders as UTF-8"
	r, h := hostedRealRig(t)
	url := pgtest.Shared(t).NewDatabase(t)
	front := startFront(r, h, url)
	r.Configure(fmt.Sprintf("pool: {url: %q, machine: mini}", url))
	r.real.InstallSkill(t, r.cli)
	r.Service = r.Serve("--prime", r.real.Exe)

	id := front.Printed("run", "--detach", "--json", "--gated", request).ID
	r.expect(`(?s)Act as the active run driver.*Read it first: `)
	file := rig.Match(t, strings.ReplaceAll(r.lastRead(), "%2D", "-"), `Read it first: (?:file://)?(\S+)`)
	r.loadSkill()
	r.python(fmt.Sprintf("print(open(%q).read())", file))
	rig.Match(t, r.lastRead(), request)
	r.drive("start()", "check_identity()")
	for _, c := range gateSteps {
		r.drive(c.step)
		r.say("Approve?")
		rig.Eventually(t, "the front to show the gate "+c.gate, func() bool {
			wait := front.Status(id).Wait
			return wait != nil && wait.Gate == c.gate
		})
		if c.gate == "pre_pr" {
			front.Converse("", "diff "+id, 0, "export.txt")
		}
		front.Output("approve", id, c.gate)
		r.expect(`^approve\n`)
		r.drive("approve('" + c.gate + "')")
	}
	r.drive("publish()", "archive()")
	r.say("The pull request is open.")

	ended := front.AwaitState(id, "ended")
	if ended.Outcome != "completed" || ended.Machine != "mini" {
		t.Fatalf("the front shows %+v", ended)
	}
	if head := h.Pull(t, ended.PRURL).Head(); !r.Origin.Has(head, "export.txt") {
		t.Errorf("the pull request's head %s lacks the work", head)
	}
	front.Converse("", "status --json "+id, 0, `"confinement": "on"`)
	front.Converse("", "logs "+id, 0, "The pull request is open.")
	front.WantPrompts(0)
	r.wantNothingLeft()
}

// startFront starts a front that serves a clone of the member's origin, and takes no work.
func startFront(member *realRig, h rig.Hosting, url string) *rig.Rig {
	t := member.TB
	t.Helper()
	front := rig.New(t, primesim.Script{})
	rig.Must(t, os.RemoveAll(front.Repo))
	rig.Tool(t, front.Home, "git", "clone", "--quiet", "--template=", string(member.Origin), front.Repo)
	front.Env = append(front.Env, "GITHUB_API_URL="+h.Hub.URL)
	front.WriteEnvFile(primesim.Env()...)
	front.TurnConfinementOn()
	front.Configure(fmt.Sprintf("pool: {url: %q, machine: front, front: true}", url))
	front.Service = front.Serve()
	rig.Eventually(t, "the front to be in the pool", func() bool {
		return front.Command("machine", "drain", "front").Run() == nil
	})
	return front
}
