package mcpserver

import (
	"context"
	"maps"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// Some clients show a model only a result's text and others only its structured
// content, so each says all that the next call needs.

type oneRun struct {
	desk.View
	Message string `json:"message"`
}

type waitedRun struct {
	oneRun
	Events   []event `json:"events"`
	Cursor   int64   `json:"cursor"`
	TimedOut bool    `json:"timed_out"`
}

type runDiff struct {
	ID string `json:"id"`
	desk.Work
	Message string `json:"message"`
}

// someRuns has either one run's fields or Runs.
type someRuns struct {
	*desk.View
	Runs       []desk.View `json:"runs,omitzero"`
	Admissions []admission `json:"tickets,omitempty"`
	Message    string      `json:"message"`
}

type admission struct {
	Run     string         `json:"run,omitempty"`
	How     supervisor.How `json:"admission,omitempty"`
	Refusal string         `json:"refusal,omitempty"`
}

type event struct {
	Seq  int64         `json:"seq"`
	At   time.Time     `json:"at"`
	Kind run.EventType `json:"kind"`
	Text string        `json:"text"`
}

// safe returns a run with its text made safe to show.
func safe(v desk.View) desk.View { return wording.MCP.View(v).View }

// An outline names the main fields of a tool's structured content, which has more.
// Every client carries the schemas in its context, so they say no more than this.
type outline map[string]kind

var runOutline = outline{"id": text, "state": text, "outcome": text, "pr_url": text}

func (o outline) with(more outline) outline {
	o = maps.Clone(o)
	maps.Copy(o, more)
	return o
}

func (o outline) schema() mcp.ToolOutputSchema {
	properties := map[string]any{}
	for name, kind := range o.with(outline{"message": text}) {
		properties[name] = map[string]any{"type": kind}
	}
	return mcp.ToolOutputSchema{Type: "object", Properties: properties, Required: []string{"message"}}
}

// resultAbout returns a result about one run, with links to its resources.
func resultAbout(ctx context.Context, v desk.View, structured any, message string) *mcp.CallToolResult {
	result := mcp.NewToolResultStructured(structured, message)
	if server.RequestProtocolVersion(ctx) >= mcp.ProtocolVersion20250618 { // to an older client, a link spoils the whole result
		for _, r := range resourcesOf(v) {
			result.Content = append(result.Content, mcp.NewResourceLink(r.URI, r.Name, r.Description, r.MIMEType))
		}
	}
	return result
}

// aboutOne returns the result of a verb that is about one run.
func aboutOne(ctx context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := oneRun{safe(reply.Runs[0]), wording.MCP.Reply(c, reply)}
	return resultAbout(ctx, out.View, out, out.Message)
}

// aboutSome returns the result of a verb that may be about several runs.
func aboutSome(ctx context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := someRuns{Message: wording.MCP.Reply(c, reply)}
	if reply.Load.Down != "" && !c.Reads() {
		out.Message += "\n" + wording.DoneWithoutService(reply.Load)
	}
	for _, a := range reply.Admissions {
		out.Admissions = append(out.Admissions, admission{a.Run, a.How, wording.Problem(a)})
	}
	if !reply.Listing && !c.All && len(reply.Admissions) <= 1 && len(reply.Runs) == 1 {
		out.View = new(safe(reply.Runs[0]))
		return resultAbout(ctx, *out.View, out, out.Message)
	}
	out.Runs = make([]desk.View, len(reply.Runs))
	for i, v := range reply.Runs {
		out.Runs[i] = safe(v)
	}
	return mcp.NewToolResultStructured(out, out.Message)
}

func diffResult(_ context.Context, _ desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := runDiff{ID: reply.Runs[0].ID}
	// The message says only what the patch is of, since the patch stands beside it.
	v := wording.MCP.View(reply.Runs[0])
	text, shown := v.Diff(*reply.Work)
	if out.Work, out.Message = shown, v.DiffHeading(shown); shown.Cut {
		out.Message += "\n" + v.DiffCut(shown)
	}
	out.Files = nil // stat lists them all, in a third of the room
	return mcp.NewToolResultStructured(out, text)
}

// maxItems is how many runs, pull requests or holdings a result has in full. Its sums are over all of them.
const maxItems = 25

func digestResult(_ context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	s, message := *reply.Summary, wording.MCP.Reply(c, reply)
	more := map[string]int{"needs_a_person": max(len(s.Needs)-maxItems, 0), "pull_requests": max(len(s.Pulls)-maxItems, 0)}
	s.Needs, s.Pulls = s.Needs[:min(len(s.Needs), maxItems)], s.Pulls[:min(len(s.Pulls), maxItems)]
	return mcp.NewToolResultStructured(struct {
		desk.Summary
		LeftOut map[string]int `json:"left_out"`
		Message string         `json:"message"`
	}{wording.MCP.Summary(s), more, message}, message)
}

func cleanResult(_ context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	disk, message := *reply.Disk, wording.MCP.Reply(c, reply)
	more := max(len(disk.Holdings)-maxItems, 0)
	disk.Holdings = disk.Holdings[:len(disk.Holdings)-more]
	for i, h := range disk.Holdings {
		disk.Holdings[i] = wording.Holding(h)
	}
	return mcp.NewToolResultStructured(struct {
		desk.Disk
		LeftOut int    `json:"left_out"`
		Message string `json:"message"`
	}{disk, more, message}, message)
}
