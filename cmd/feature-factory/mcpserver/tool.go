package mcpserver

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
)

// A tool is what MCP offers for a verb, or for several.
type tool struct {
	desk.Tool
	readOnly bool
	params   []param
	output   outline
	call     handler
}

type handler func(context.Context, arguments) (*mcp.CallToolResult, error)

func (t tool) describe(name string) mcp.Tool {
	described := mcp.NewTool(name, mcp.WithDescription(t.Help), mcp.WithTitleAnnotation(t.Title),
		mcp.WithReadOnlyHintAnnotation(t.readOnly), mcp.WithDestructiveHintAnnotation(t.Destructive),
		mcp.WithIdempotentHintAnnotation(t.Idempotent || t.readOnly), mcp.WithOpenWorldHintAnnotation(t.Spends))
	described.Title = t.Title
	described.OutputSchema = t.output.schema()
	described.InputSchema.AdditionalProperties = false
	for _, p := range t.params {
		described.InputSchema.Properties[p.name] = p.schema()
		if p.required {
			described.InputSchema.Required = append(described.InputSchema.Required, p.name)
		}
	}
	return described
}

// handle gives every failure as a tool error, which a model sees, and none as a protocol error.
func (t tool) handle(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var result *mcp.CallToolResult
	args, err := bind(t.params, req)
	if err == nil {
		result, err = t.call(ctx, args)
	}
	if errors.Is(err, context.Canceled) {
		return nil, errAbandoned
	}
	if refusal.Is(err) {
		result = mcp.NewToolResultError(wording.Failure("", err))
	} else if err != nil {
		result = mcp.NewToolResultError(err.Error())
	}
	return result, nil
}
