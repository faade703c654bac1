package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

func TestMCPApprovesOnlyTheCommitThatWasShown(t *testing.T) {
	t.Parallel()
	c := newRig(t, primesim.Script{Default: primesim.Play{Git: true, Heedless: true}}, repowire.Endpoint{}).mcpClient(mcpProtocol)
	id := c.call("start_run", toolArgs{"request": "#42", "mode": "gated"}).ID
	showing := func(seq int) toolResult {
		return c.follow(id, 0, func(out toolResult) bool { return out.Wait != nil && out.Wait.Seq == seq })
	}
	refuses := func(tool string, args toolArgs, want string) {
		t.Helper()
		if out := c.try(tool, args, nil); !out.failed || !strings.Contains(out.text, want) {
			t.Errorf("%v gives: %s", args, out.text)
		}
	}
	for seq := 1; seq < 3; seq++ {
		showing(seq)
		c.call("answer_gate", toolArgs{"run": id, "decision": "approve"})
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `
		git -c user.name=Person -c user.email=person@example.invalid -c commit.gpgSign=false commit -q --allow-empty -m Unseen
		git rev-parse HEAD`)
	cmd.Dir = showing(3).Sandbox
	head, err := cmd.Output()
	must(t, err)
	commit := string(head[:7])

	refuses("answer_gate", toolArgs{"run": id, "decision": "approve", "seq": 3}, "Nothing was decided")
	captured(t, showing(4).text, "at commit "+commit)
	refuses("answer_gate", toolArgs{"run": id, "decision": "approve", "gate": "pre_pr"}, "has moved to commit "+commit)
	refuses("answer_gate", toolArgs{"run": id, "decision": "approve", "commit": "HEAD"}, "commit cannot be")
	refuses("answer_gate", toolArgs{"run": id, "decision": "approve", "commit": commit, "text": "if CI passes"}, "carries no text")

	c.call("start_run", toolArgs{"request": "#43", "mode": "gated"})
	refuses("steer_run", toolArgs{"run": "42", "text": "43 use cents"}, "takes one run")

	c.call("answer_gate", toolArgs{"run": id, "decision": "approve", "commit": commit})
	if out := c.follow(id, 0, toolResult.ended); out.Outcome != run.Completed {
		t.Errorf("it ended with: %s", out.text)
	}
}
