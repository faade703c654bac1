package e2e

import (
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

func TestAReasonIsShownThroughEveryDoor(t *testing.T) {
	t.Parallel()
	rig.Together(t, map[string]func(*rig.Rig, *mcpClient, string){
		"CLI":      func(r *rig.Rig, _ *mcpClient, id string) { r.Output("cancel", id, "wrong", "ticket") },
		"CLI, all": func(r *rig.Rig, _ *mcpClient, _ string) { r.Output("cancel", "all:", "wrong ticket") },
		"CLI, no service": func(r *rig.Rig, _ *mcpClient, id string) {
			r.KillService()
			r.Output("cancel", id, "wrong ticket")
		},
		"MCP": func(_ *rig.Rig, c *mcpClient, id string) {
			c.call("cancel_run", toolArgs{"run": id, "reason": "wrong ticket"})
		},
	}, func(t *testing.T, cancel func(*rig.Rig, *mcpClient, string)) {
		r := rigMeeting(t, holdInBuild)
		c := connectMCP(r)
		out := c.startHeld()
		cancel(r, c, out.ID)
		rig.Match(t, c.follow(out.ID, out.Cursor, toolResult.ended).text, `cancelled: by the operator: wrong ticket\n`)
	})
}

func TestMCPRefusesAnApprovalWithText(t *testing.T) {
	t.Parallel()
	c := connectMCP(rigMeeting(t))
	out := c.call("start_run", toolArgs{"request": "42", "mode": "gated"})
	c.follow(out.ID, out.Cursor, func(out toolResult) bool { return out.Wait != nil })
	refused := c.try("answer_gate", toolArgs{"run": out.ID, "decision": "approve", "text": "nur ohne XLSX"}, nil)
	rig.Match(t, refused.text, "an approval carries no text")
	if now := c.call("get_run", toolArgs{"run": out.ID}); !refused.failed || now.State != "waiting" || now.Wait.Gate != "story" {
		t.Errorf("the gate was decided: %s", now.text)
	}
}
