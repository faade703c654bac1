package mcpserver

import (
	"context"
	"maps"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"feature-factory/mesh/wording"
	"feature-factory/prime/admission"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// Some clients show a model only a result's text and others only its structured
// content, so each says all that the next call needs.

// A oneRun is the structured result of a tool that is about one run.
type oneRun struct {
	desk.View
	Message string `json:"message"`
}

// A waitedRun is the structured result of wait_run.
type waitedRun struct {
	oneRun
	Events   []event `json:"events"`
	Cursor   int64   `json:"cursor"`
	TimedOut bool    `json:"timed_out"`
}

// A runDiff is the structured result of get_diff.
type runDiff struct {
	ID string `json:"id"`
	desk.Work
	Message string `json:"message"`
}

// A digest is the structured result of get_digest.
type digest struct {
	desk.Summary
	LeftOut digestLeftOut `json:"left_out"`
	Message string        `json:"message"`
}

// digestLeftOut counts the items that each list of a digest lacks.
type digestLeftOut struct {
	Needs int `json:"needs_a_person"`
	Pulls int `json:"pull_requests"`
	// Conflicts are those of all the merges. No order is ever cut.
	Conflicts int `json:"conflicts"`
}

// A diskUse is the structured result of clean_runs.
type diskUse struct {
	desk.Disk
	LeftOut int    `json:"left_out"`
	Message string `json:"message"`
}

// A someRuns is the structured result of a tool that may be about several runs. It has either one run's fields or Runs.
type someRuns struct {
	*desk.View
	Runs       []desk.View `json:"runs,omitzero"`
	Admissions []ticket    `json:"tickets,omitempty"`
	Message    string      `json:"message"`
}

// A ticket is what became of one ticket of a batch.
type ticket struct {
	Run     string        `json:"run,omitempty"`
	How     admission.How `json:"admission,omitempty"`
	Refusal string        `json:"refusal,omitempty"`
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
	// An older client rejects the whole result if it has a link.
	if server.RequestProtocolVersion(ctx) >= mcp.ProtocolVersion20250618 {
		for _, r := range resourcesOf(v) {
			result.Content = append(result.Content, mcp.NewResourceLink(r.URI, r.Name, r.Description, r.MIMEType))
		}
	}
	return result
}

// aboutOne returns the result of a verb that is about one run.
func aboutOne(ctx context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := oneRun{View: safe(reply.Runs[0]), Message: wording.MCP.Reply(c, reply)}
	return resultAbout(ctx, out.View, out, out.Message)
}

// aboutSome returns the result of a verb that may be about several runs.
func aboutSome(ctx context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := someRuns{Message: wording.MCP.Reply(c, reply)}
	if reply.Load.Down != "" && !c.Reads() {
		out.Message += "\n" + wording.DoneWithoutService(reply.Load)
	}
	for _, a := range reply.Admissions {
		out.Admissions = append(out.Admissions, ticket{Run: a.Run, How: a.How, Refusal: wording.Problem(a)})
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
	v := wording.MCP.View(reply.Runs[0])
	text, shown := v.Diff(*reply.Work)
	// The message says only what the patch is of, since the patch is in the same result.
	out := runDiff{ID: reply.Runs[0].ID, Work: shown, Message: v.DiffHeading(shown)}
	if shown.Cut {
		out.Message += "\n" + v.DiffCut(shown)
	}
	out.Files = nil // Stat lists them all, in a third of the room.
	return mcp.NewToolResultStructured(out, text)
}

// maxItems is how many items a list in a result has at most. The result's sums are over all of them.
const maxItems = 25

// firstItems returns at most maxItems of a list, and how many it has left out.
func firstItems[T any](all []T) (kept []T, leftOut int) {
	kept = all[:min(len(all), maxItems)]
	return kept, len(all) - len(kept)
}

func digestResult(_ context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := digest{Message: wording.MCP.Reply(c, reply)}
	summary := *reply.Summary
	summary.Needs, out.LeftOut.Needs = firstItems(summary.Needs)
	summary.Pulls, out.LeftOut.Pulls = firstItems(summary.Pulls)
	out.Summary = wording.MCP.Summary(summary)
	for i, plan := range out.Merges {
		kept, leftOut := firstItems(plan.Conflicts)
		out.Merges[i].Conflicts = kept
		out.LeftOut.Conflicts += leftOut
	}
	return mcp.NewToolResultStructured(out, out.Message)
}

func cleanResult(_ context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := diskUse{Disk: *reply.Disk, Message: wording.MCP.Reply(c, reply)}
	out.Items, out.LeftOut = firstItems(out.Items)
	for i, item := range out.Items {
		out.Items[i] = wording.DiskItem(item)
	}
	return mcp.NewToolResultStructured(out, out.Message)
}
