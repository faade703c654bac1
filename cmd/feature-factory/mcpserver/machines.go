package mcpserver

import (
	"context"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
)

// infoLimit is how long a list of the tools waits to learn whether the service is in a pool.
const infoLimit = time.Second

// A machineList is the structured result of a tool of a pool.
type machineList struct {
	Machines []wording.Machine `json:"machines"`
	Message  string            `json:"message"`
}

// poolTool returns the tool for a verb of a pool.
func (d *door) poolTool(row desk.Row) tool {
	t := tool{Tool: row.Tool, readOnly: row.Verb.Reads(), output: outline{"machines": array}}
	if row.Verb == desk.Machine {
		action := param{name: "action", kind: text, required: true, help: "What to do."}
		for _, choice := range desk.MachineActions {
			action.choices = append(action.choices, string(choice))
		}
		t.params = []param{action, {name: "machine", kind: text, required: true, help: "Its name, as list_machines gives it."}}
	}
	read := func(args arguments) (desk.Command, error) {
		return desk.Command{Verb: row.Verb, Action: machines.Action(args.values["action"]), Machine: args.values["machine"]}, nil
	}
	t.call = d.carryOut(read, machinesResult)
	return t
}

func machinesResult(_ context.Context, c desk.Command, reply desk.Reply) *mcp.CallToolResult {
	out := machineList{Machines: wording.MCP.Machines(*reply.Machines), Message: wording.MCP.Reply(c, reply)}
	return mcp.NewToolResultStructured(out, out.Message)
}

// hidePoolTools lists a pool's tools only if the running service is in one, since every client carries the list in its context.
func (d *door) hidePoolTools(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	ctx, cancel := context.WithTimeout(ctx, infoLimit)
	defer cancel()
	if info, err := d.service.Direct().Info(ctx); err == nil && info.Pooled {
		return
	}
	result.Tools = slices.DeleteFunc(result.Tools, func(t mcp.Tool) bool {
		return slices.ContainsFunc(desk.Verbs, func(row desk.Row) bool { return row.Pooled && row.Tool.Name == t.Name })
	})
}
