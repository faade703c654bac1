package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// Some clients show a model only a result's text and others only its structured
// content, so each says all that the next call needs.

type oneRun struct {
	ask.View
	Message string `json:"message" jsonschema:"what happened, and what to do next"`
}

type waitedRun struct {
	oneRun
	Events   []run.Event `json:"events" jsonschema:"what has happened since the cursor"`
	Cursor   int64       `json:"cursor" jsonschema:"pass it to the next wait_run"`
	TimedOut bool        `json:"timed_out" jsonschema:"the timeout passed without a change"`
}

// someRuns has either one run's fields or Runs.
type someRuns struct {
	*ask.View
	Runs    []ask.View    `json:"runs,omitzero" jsonschema:"in place of one run's fields, for several tickets or all"`
	Tickets []desk.Ticket `json:"tickets,omitempty" jsonschema:"for each piece of work in order, its run and admission (created, joined, revived or existing), or its refusal"`
	Message string        `json:"message" jsonschema:"what happened, and what to do next"`
}

type runList struct {
	Runs    []ask.View `json:"runs"`
	Message string     `json:"message" jsonschema:"the factory's load, and a line for each run"`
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
func resultAbout(ctx context.Context, v ask.View, structured any, message string) *mcp.CallToolResult {
	if v.Wait != nil && v.Wait.Gate != "" {
		message += fmt.Sprintf("\nWith answer_gate, pass gate %s and seq %d.", v.Wait.Gate, v.Wait.Seq)
	}
	result := mcp.NewToolResultStructured(structured, message)
	if server.RequestProtocolVersion(ctx) >= mcp.ProtocolVersion20250618 { // to an older client, a link spoils the whole result
		for _, r := range resourcesOf(v) {
			result.Content = append(result.Content, mcp.NewResourceLink(r.URI, r.Name, r.Description, r.MIMEType))
		}
	}
	return result
}

// resultAboutAll returns a result that names every run, even where the message had no room.
func resultAboutAll(runs []ask.View, structured any, message string) *mcp.CallToolResult {
	var rest []string
	for _, v := range runs {
		if !strings.Contains(message, v.ID) {
			rest = append(rest, fmt.Sprintf("%s (%s)", v.ID, v.FactoryID))
		}
	}
	if rest != nil {
		message += "\nThe others: " + strings.Join(rest, ", ")
	}
	return mcp.NewToolResultStructured(structured, message)
}
