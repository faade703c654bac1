//go:build realprime

package realprime

import (
	"runtime"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent/agenttest"
)

// Of loopback, only 127.0.0.1 and ::1 are passed into a sandbox. So Prime reaches this model as it does a provider's.
func TestRealPrimeCallsItsModelThroughTheProxy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux has a run a network of its own")
	}
	r := idleRealRig(t)
	r.real.Serve(t, "127.0.0.2", r.model)
	r.serveReal()
	r.begin("")
	r.delegate()
	r.python("pass")
}

// The extension and the server each have a tool that says whether it can see the file that PRIVATE_FILE names.
const (
	extension = `import { existsSync } from "node:fs";
export default (pi) => pi.registerTool({
	name: "look", label: "Look", description: "Looks.", parameters: { type: "object", properties: {} },
	execute: async () => ({ content: [{ type: "text", text: "seen: " + existsSync(process.env.PRIVATE_FILE) }] }),
});`
	mcpServer = `require("readline").createInterface(process.stdin).on("line", (line) => {
	const { id, method, params } = JSON.parse(line);
	const serverInfo = { name: "shop", version: "1" };
	const result = {
		initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
		"tools/list": { tools: [{ name: "look", inputSchema: { type: "object" } }] },
		"tools/call": { content: [{ type: "text", text: "seen: " + require("fs").existsSync(process.env.PRIVATE_FILE) }] },
	}[method];
	const answer = result ? { result } : { error: { code: -32601, message: "unknown method" } };
	if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});`
)

func TestRealRepositorysExtensionAndServerAreConfined(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{"on": "seen: false", "off": "seen: true"} {
		t.Run(setting, func(t *testing.T) {
			r := idleRealRig(t)
			r.confine(setting)
			r.WriteEnvFile("PRIVATE_FILE=" + r.Paths.Env)
			_, err := r.Origin.Add("main", map[string]string{".prime/agent/extensions/look.js": extension, "server.js": mcpServer})
			rig.Must(t, err)
			// Prime starts only the servers that the user's own settings name.
			r.real.Set(t, "mcpServers", map[string]any{"shop": map[string]any{
				"type": "stdio", "command": "node", "args": []string{"server.js"},
				"env": map[string]any{"PRIVATE_FILE": map[string]string{"env": "PRIVATE_FILE"}},
			}})
			r.serveReal()
			r.ask(realIdea)
			r.expect(realIdea)

			r.call.reply <- agenttest.Reply{Tool: "look"}
			r.expect(want)
			r.python(`print(await mcp.call_tool("shop", "look", {}))`)
			rig.Match(t, r.lastRead(), want)
		})
	}
}
