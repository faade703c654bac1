package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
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
	Message string `json:"message" jsonschema:"what happened, and what to do next"`
}

type waitedRun struct {
	oneRun
	Events   []event `json:"events" jsonschema:"what has happened since the cursor"`
	Cursor   int64   `json:"cursor" jsonschema:"pass it to the next wait_run"`
	TimedOut bool    `json:"timed_out" jsonschema:"the timeout passed without a change"`
}

// someRuns has either one run's fields or Runs.
type someRuns struct {
	*desk.View
	Runs       []desk.View `json:"runs,omitzero" jsonschema:"in place of one run's fields, for several tickets or all"`
	Admissions []admission `json:"tickets,omitempty" jsonschema:"for each piece of work in order, its run and admission (created, joined, revived or existing), or its refusal"`
	Message    string      `json:"message" jsonschema:"what happened, and what to do next"`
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

// runList is the schema of a someRuns that always has Runs.
type runList struct {
	Runs    []desk.View `json:"runs"`
	Message string      `json:"message" jsonschema:"the factory's load, and a line for each run"`
}

func schemaOf[T any]() json.RawMessage {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err) // a result's type has a field that JSON cannot hold
	}
	if _, either := any(*new(T)).(someRuns); either {
		schema.Required = []string{"message"}
	}
	forbidNull(schema)
	data, err := json.Marshal(schema)
	if err != nil {
		panic(err)
	}
	return data
}

// forbidNull narrows the schemas of slices and pointers. Ours are never null,
// and some clients reject a list of types.
func forbidNull(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if types := slices.DeleteFunc(s.Types, func(t string) bool { return t == "null" }); len(types) == 1 {
		s.Type, s.Types = types[0], nil
	}
	forbidNull(s.Items)
	for _, property := range s.Properties {
		forbidNull(property)
	}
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
