package mcpserver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/mesh/ask"
	"feature-factory/prime/refusal"
)

// A tool is one verb.
type tool struct {
	title, help string
	params      []param
	output      func() json.RawMessage // the schema of its structured content
	call        func(context.Context, arguments) (*mcp.CallToolResult, error)

	readOnly    bool
	destructive bool // it can end work in progress
	idempotent  bool // a second call with the same arguments does nothing more
	openWorld   bool // it sets a model to work, which spends money and may publish
}

func (t tool) describe(name string) mcp.Tool {
	described := mcp.NewTool(name, mcp.WithDescription(t.help), mcp.WithTitleAnnotation(t.title),
		mcp.WithReadOnlyHintAnnotation(t.readOnly), mcp.WithDestructiveHintAnnotation(t.destructive),
		mcp.WithIdempotentHintAnnotation(t.idempotent || t.readOnly), mcp.WithOpenWorldHintAnnotation(t.openWorld))
	described.Title = t.title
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
		result = mcp.NewToolResultError(ask.Refusal(err))
	} else if err != nil {
		result = mcp.NewToolResultError(err.Error())
	}
	return result, nil
}
