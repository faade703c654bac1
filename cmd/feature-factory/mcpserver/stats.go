package mcpserver

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/stats"
)

// maxGroups is how many groups each split of get_stats has at most. A group takes about 600 bytes.
const maxGroups = 10

// A statsReport is the structured result of get_stats.
type statsReport struct {
	stats.Report
	LeftOut int    `json:"left_out"` // the smallest groups, of all splits together
	Message string `json:"message"`
}

func statsResult(_ context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := statsReport{Report: wording.SafeStats(*reply.Stats), Message: wording.MCP.Reply(c, reply)}
	for _, groups := range []*[]stats.Group{&out.ByRepo, &out.ByAsker, &out.ByProfile, &out.ByModel} {
		kept := min(len(*groups), maxGroups)
		out.LeftOut += len(*groups) - kept
		*groups = (*groups)[:kept]
	}
	return mcp.NewToolResultStructured(out, out.Message)
}
