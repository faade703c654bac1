package meshtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
)

// An MCP is an agent's view of the mesh: the tools of a real `repowire mcp`.
// Like an agent without hooks it receives nothing, unless given a Socket.
type MCP struct {
	Peer repowire.Peer // It has registered as this peer.

	daemon *Daemon
	client *client.Client
}

// MCP starts `repowire mcp` in dir, which it makes if need be. The peer takes
// its name from the folder's.
func (d *Daemon) MCP(tb testing.TB, dir string) *MCP {
	tb.Helper()
	must(tb, os.MkdirAll(dir, 0o700))
	dir, err := filepath.EvalSymlinks(dir)
	must(tb, err)
	c, err := client.NewStdioMCPClientWithOptions(Bin(tb), nil, []string{"mcp"},
		transport.WithCommandFunc(func(_ context.Context, bin string, _, args []string) (*exec.Cmd, error) {
			cmd := exec.CommandContext(tb.Context(), bin, args...)
			cmd.Dir = dir
			cmd.Env = append(d.Env(), "REPOWIRE_BACKEND=claude-code")
			return cmd, nil
		}))
	must(tb, err)
	tb.Cleanup(func() { _ = c.Close() }) // It reports the kill that ends the process.
	m := &MCP{daemon: d, client: c}

	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	_, err = c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
		ProtocolVersion: "2025-06-18",
		ClientInfo:      mcp.Implementation{Name: "meshtest", Version: "1"},
	}})
	must(tb, err)
	me, err := m.Call(ctx, "whoami", nil) // The first call registers.
	must(tb, err)
	var list struct{ Peers []repowire.Peer }
	Call(tb, d.Endpoint(), http.MethodGet, "/peers", nil, &list)
	for _, p := range list.Peers {
		if p.Path == dir && strings.Contains(me, p.ID) {
			m.Peer = p
			return m
		}
	}
	tb.Fatalf("repowire mcp did not register in %s; whoami says:\n%s", dir, me)
	return nil
}

// Socket connects the same peer as its hook would, so that it sees what is pushed.
func (m *MCP) Socket(tb testing.TB) *sim.Agent {
	tb.Helper()
	p := m.Peer
	return Join(tb, m.daemon.Endpoint(), sim.AgentConfig{
		PeerID: p.ID, Name: p.Name, Role: p.Role, Circle: p.Circle, Path: p.Path,
	})
}

// Call runs a tool, such as spawn_peer or kill_peer, and returns its text.
func (m *MCP) Call(ctx context.Context, tool string, args map[string]any) (string, error) {
	if args == nil {
		args = map[string]any{}
	}
	result, err := m.client.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: args}})
	if err != nil {
		return "", fmt.Errorf("%s: %w", tool, err)
	}
	var text strings.Builder
	for _, content := range result.Content {
		text.WriteString(mcp.GetTextFromContent(content))
	}
	if result.IsError {
		return "", fmt.Errorf("%s: %s", tool, &text)
	}
	return text.String(), nil
}

// Ask runs the ask tool and returns the correlation id.
func (m *MCP) Ask(ctx context.Context, to, text string) (id string, err error) {
	return m.Call(ctx, "ask", map[string]any{"peer_name": to, "query": text})
}

// Wait runs the wait_on_ack tool until ask id is resolved.
func (m *MCP) Wait(ctx context.Context, id string) (repowire.Reply, error) {
	var out struct {
		repowire.Reply
		Status string `json:"status"`
	}
	for out.Status != "resolved" {
		text, err := m.Call(ctx, "wait_on_ack", map[string]any{"correlation_id": id})
		if err != nil {
			return repowire.Reply{}, err
		}
		if err := json.Unmarshal([]byte(text), &out); err != nil {
			return repowire.Reply{}, fmt.Errorf("wait_on_ack said %q: %w", text, err)
		}
	}
	return out.Reply, nil
}
