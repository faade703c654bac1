package e2e

import (
	"context"
	"encoding/json"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

type toolArgs = map[string]any

// An mcpClient is an agent with a `feature-factory mcp` of its own. It checks
// every result against its tool's output schema.
type mcpClient struct {
	*client.Client
	tb       testing.TB
	process  *exec.Cmd
	tools    map[string]mcp.Tool
	progress chan mcp.JSONRPCNotification
}

type ticket struct {
	Run       string
	Admission string
}

type event struct {
	Seq  int64
	Kind string
	Text string
}

// A toolResult has the fields of any tool's result.
type toolResult struct {
	rig.Run
	Message  string
	Runs     []rig.Run
	Tickets  []ticket
	Events   []event
	Cursor   int64
	TimedOut bool `json:"timed_out"`

	text   string
	links  []string
	failed bool
}

// connectMCP returns a client of the protocol version that most agents speak.
func connectMCP(r *rig.Rig) *mcpClient {
	r.TB.Helper()
	return newMCPClient(r, mcp.ProtocolVersion20251125)
}

func newMCPClient(r *rig.Rig, protocol string) *mcpClient {
	r.TB.Helper()
	c := &mcpClient{
		tb:       r.TB,
		process:  r.Command("mcp"),
		tools:    map[string]mcp.Tool{},
		progress: make(chan mcp.JSONRPCNotification, 1000),
	}
	stdio := transport.NewStdioWithOptions(rig.Binary, nil, nil,
		transport.WithCommandFunc(func(context.Context, string, []string, []string) (*exec.Cmd, error) { return c.process, nil }))
	c.Client = client.NewClient(stdio, client.WithProtocolVersion(protocol))
	c.OnNotification(func(n mcp.JSONRPCNotification) { c.progress <- n })
	rig.Must(r.TB, c.Start(r.TB.Context()))
	r.TB.Cleanup(func() { _ = c.Close() }) // Some tests have killed it.
	ctx := rig.Context(r.TB)
	_, err := c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
		ProtocolVersion: protocol, ClientInfo: mcp.Implementation{Name: "e2e", Version: "1"},
	}})
	rig.Must(r.TB, err)
	listed, err := c.ListTools(ctx, mcp.ListToolsRequest{})
	rig.Must(r.TB, err)
	for _, tool := range listed.Tools {
		c.tools[tool.Name] = tool
	}
	return c
}

func recode(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

func conforms(tool mcp.Tool, structured any) error {
	var declared struct{ OutputSchema jsonschema.Schema }
	if err := recode(tool, &declared); err != nil {
		return err
	}
	schema, err := declared.OutputSchema.Resolve(nil)
	if err != nil {
		return err
	}
	var value any
	if err := recode(structured, &value); err != nil {
		return err
	}
	return schema.Validate(value)
}

// try calls a tool, from any goroutine. With a token it asks for progress.
func (c *mcpClient) try(name string, args toolArgs, token mcp.ProgressToken) (out toolResult) {
	c.tb.Helper()
	params := mcp.CallToolParams{Name: name, Arguments: args, Meta: &mcp.Meta{ProgressToken: token}}
	result, err := c.CallTool(rig.Context(c.tb), mcp.CallToolRequest{Params: params})
	if err != nil {
		c.tb.Errorf("%s: %v", name, err)
		return toolResult{failed: true}
	}
	if out.failed = result.IsError; !out.failed {
		if err := conforms(c.tools[name], result.StructuredContent); err != nil {
			c.tb.Errorf("%s breaks its output schema: %v", name, err)
		}
		if err := recode(result.StructuredContent, &out); err != nil {
			c.tb.Errorf("%s: %v", name, err)
		}
	}
	for _, content := range result.Content {
		switch content := content.(type) {
		case mcp.TextContent:
			out.text += content.Text
		case mcp.ResourceLink:
			out.links = append(out.links, content.URI)
		}
	}
	return out
}

// call calls a tool that must succeed.
func (c *mcpClient) call(name string, args toolArgs) toolResult {
	c.tb.Helper()
	out := c.try(name, args, nil)
	if out.failed {
		c.tb.Fatalf("%s %v: %s", name, args, out.text)
	}
	return out
}

// longWait is a timeout for wait_run, in seconds, that only a hang reaches. It ends before the call is given up.
var longWait = (rig.Patience - 10*time.Second).Seconds()

// follow waits from the cursor until ok, and returns the last result with the events of them all.
func (c *mcpClient) follow(id string, cursor int64, ok func(toolResult) bool) toolResult {
	c.tb.Helper()
	var events []event
	for {
		out := c.call("wait_run", toolArgs{"run": id, "cursor": cursor, "timeout": longWait})
		events = append(events, out.Events...)
		cursor = out.Cursor
		if ok(out) {
			out.Events = events
			return out
		}
		if out.TimedOut || out.ended() {
			c.tb.Fatalf("the run went no further than: %s", out.text)
		}
	}
}

func (r toolResult) ended() bool { return r.State == "ended" }

// openWaits opens n waits on a run, and returns once each has reported progress.
// The function that it returns collects their results.
func (c *mcpClient) openWaits(n int, args toolArgs) (results func() []toolResult) {
	c.tb.Helper()
	args["timeout"] = longWait
	outs := make([]toolResult, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { outs[i] = c.try("wait_run", args, i) })
	}
	ctx := rig.Context(c.tb)
	heard := map[any]bool{}
	for len(heard) < n {
		select {
		case note := <-c.progress:
			fields := note.Params.AdditionalFields
			if note.Method != "notifications/progress" || fields["progress"] == nil || fields["message"] == nil {
				c.tb.Errorf("got the notification %+v", note)
			}
			heard[fields["progressToken"]] = true
		case <-ctx.Done():
			c.tb.Fatalf("%d of %d waits reported progress", len(heard), n)
		}
	}
	return func() []toolResult {
		calls.Wait()
		return outs
	}
}

func (c *mcpClient) read(uri string) (string, error) {
	result, err := c.ReadResource(rig.Context(c.tb), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
	if err != nil {
		return "", err
	}
	return result.Contents[0].(mcp.TextResourceContents).Text, nil
}
