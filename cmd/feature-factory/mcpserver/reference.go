package mcpserver

import (
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// Tools returns the tools as a client sees them, sorted by name. The manual's list of tools is generated from it.
func Tools() []mcp.Tool {
	tools := new(door).tools()
	var described []mcp.Tool
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		described = append(described, tools[name].describe(name))
	}
	return described
}
