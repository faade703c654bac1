//go:build realprime

package realprime

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/skills"
)

func TestRealDriverIsOfferedTheOperatorsSkillsAndServersButNotOurs(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"on", "off"} {
		t.Run(setting, func(t *testing.T) {
			r := idleRealRig(t)
			r.confine(setting)
			for _, folder := range []string{".agents/skills", ".prime/agent/skills"} { // Setup uses the first.
				rig.Must(t, os.CopyFS(filepath.Join(r.Home, folder), skills.FS))
			}
			r.WriteFile(r.Home+"/.agents/skills/house/SKILL.md", "---\nname: house\ndescription: The house style.\n---\n")
			_, err := r.Origin.Add("main", map[string]string{"server.js": mcpServer})
			rig.Must(t, err)
			r.real.Set(t, "mcpServers", map[string]any{
				"shop":            map[string]any{"type": "stdio", "command": "node", "args": []string{"server.js"}},
				"feature-factory": map[string]any{"type": "stdio", "command": r.Command().Path, "args": []string{"mcp"}},
			})
			settingsFile := r.Home + "/.prime/agent/settings.json"
			settings, err := os.ReadFile(settingsFile)
			rig.Must(t, err)
			r.serveReal()
			r.ask(realIdea)
			r.expect(realIdea)

			wantOnlyTheOperators := func(who string) {
				t.Helper()
				offered := string(r.call.messages[0].Text)
				rig.Match(t, offered, "The house style")
				rig.Match(t, offered, "Enabled generic MCP servers: .*`shop`")
				if strings.Contains(offered, "<name>feature-factory</name>") {
					t.Errorf("%s is offered our skill", who)
				}
				if setting == "on" && strings.Contains(offered, "`feature-factory`") {
					t.Errorf("%s is offered our server", who)
				}
			}
			wantOnlyTheOperators("the driver")
			r.python(`print("tools:", len(await mcp.list_tools("shop")))`)
			rig.Match(t, r.lastRead(), "tools: 1\n")
			if setting == "off" { // Prime has no way to leave one of the operator's servers out of one session.
				r.python(`print("tools:", len(await mcp.list_tools("feature-factory")))`)
				rig.Match(t, r.lastRead(), "tools: 0\n")
			}
			r.delegate()
			wantOnlyTheOperators("a specialist")

			if now, _ := os.ReadFile(settingsFile); string(now) != string(settings) {
				t.Errorf("the operator's settings have become %s", now)
			}
		})
	}
}
