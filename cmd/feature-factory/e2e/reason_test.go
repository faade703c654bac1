package e2e

import (
	"testing"

	"feature-factory/prime/run"
)

func TestAReasonIsShownThroughEveryDoor(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*rig, *mcpClient, string){
		"CLI":             func(r *rig, _ *mcpClient, id string) { r.output("cancel", id, "wrong", "ticket") },
		"CLI, all":        func(r *rig, _ *mcpClient, _ string) { r.output("cancel", "all:", "wrong ticket") },
		"CLI, no service": func(r *rig, _ *mcpClient, id string) { r.stopService(); r.output("cancel", id, "wrong ticket") },
		"MCP": func(_ *rig, c *mcpClient, id string) {
			c.call("cancel_run", toolArgs{"run": id, "reason": "wrong ticket"})
		},
	}, func(t *testing.T, cancel func(*rig, *mcpClient, string)) {
		r := mcpRig(t, holdInBuild)
		c := r.mcpClient(mcpProtocol)
		out := c.startHeld()
		cancel(r, c, out.ID)
		captured(t, c.follow(out.ID, out.Cursor, toolResult.ended).text, `cancelled: by the operator: wrong ticket\n`)
	})
}

func TestMCPRefusesAnApprovalWithText(t *testing.T) {
	t.Parallel()
	c := mcpRig(t).mcpClient(mcpProtocol)
	out := c.call("start_run", toolArgs{"request": "42", "mode": "gated"})
	c.follow(out.ID, out.Cursor, func(out toolResult) bool { return out.Wait != nil })
	refused := c.try("answer_gate", toolArgs{"run": out.ID, "decision": "approve", "text": "nur ohne XLSX"}, nil)
	captured(t, refused.text, "an approval carries no text")
	if now := c.call("get_run", toolArgs{"run": out.ID}); !refused.failed || now.State != run.Waiting || now.Wait.Gate != "story" {
		t.Errorf("the gate was decided: %s", now.text)
	}
}
