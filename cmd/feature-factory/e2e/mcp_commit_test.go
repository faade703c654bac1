package e2e

import (
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestMCPApprovesOnlyTheCommitThatWasShown(t *testing.T) {
	t.Parallel()
	c := connectMCP(rig.New(t, primesim.Script{Default: primesim.Play{Git: true, Heedless: true}}))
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
	sandbox := showing(3).Sandbox
	rig.Tool(t, sandbox, "git", "-c", "user.name=Person", "-c", "user.email=person@example.invalid",
		"commit", "-q", "--allow-empty", "-m", "Unseen")
	commit := rig.Tool(t, sandbox, "git", "rev-parse", "HEAD")[:7]

	refuses("answer_gate", toolArgs{"run": id, "decision": "approve", "seq": 3}, "Nothing was decided")
	rig.Match(t, showing(4).text, "at commit "+commit)
	refuses("answer_gate", toolArgs{"run": id, "decision": "approve", "gate": "pre_pr"}, "has moved to commit "+commit)
	refuses("answer_gate", toolArgs{"run": id, "decision": "approve", "commit": "HEAD"}, "commit cannot be")
	conditional := toolArgs{"run": id, "decision": "approve", "commit": commit, "text": "if CI passes"}
	refuses("answer_gate", conditional, "carries no text")

	c.call("start_run", toolArgs{"request": "#43", "mode": "gated"})
	refuses("steer_run", toolArgs{"run": "42", "text": "43 use cents"}, "takes one run")

	c.call("answer_gate", toolArgs{"run": id, "decision": "approve", "commit": commit})
	if out := c.follow(id, 0, toolResult.ended); out.Outcome != "completed" {
		t.Errorf("it ended with: %s", out.text)
	}
}
