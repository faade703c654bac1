package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// commandLimit ends a call to a stuck service before the client gives up on us.
const commandLimit = 45 * time.Second

const runHelp = "The run's id (ff-3f9a2c1d), its ticket or its factory id"

var oneRunParam = param{name: "run", kind: text, required: true, help: runHelp + "."}

// tools returns a tool for each verb whose row names one, and the two that are MCP's own.
func (d *door) tools() map[string]tool {
	oneSchema, someSchema := sync.OnceValue(schemaOf[oneRun]), sync.OnceValue(schemaOf[someRuns])
	tools := map[string]tool{
		"wait_run": {
			Tool:     desk.Tool{Title: "Wait for a run", Help: "Return a run when it changes, ends or needs an answer, or else after the timeout. Stop calling once its state is ended or waiting."},
			readOnly: true, params: append([]param{oneRunParam}, waitParams()...), output: schemaOf[waitedRun], call: d.wait,
		},
		"answer_gate": {
			Tool: desk.Tool{
				Title: "Answer a gate", Destructive: true, Spends: true,
				Help: "Decide the gate that a run is waiting at. Read its artifacts first. Approving pre_pr pushes the branch and opens the pull request.",
			},
			output: oneSchema, call: d.one(readAnswer),
			params: []param{
				oneRunParam,
				{
					name: "decision", kind: text, required: true, choices: []string{string(run.Approve), string(run.Changes), string(run.Stop)},
					help: "Either approve; or changes, after which the gate is asked again; or stop, which ends the run.",
				},
				{name: "text", kind: text, help: "With changes, what to change. With stop, why. An approval with text is refused."},
				{name: "gate", kind: text, choices: append(slices.Clone(factory.Gates), run.PushGate), help: "The gate that you read, from waiting_for.gate. Any other is left undecided."},
				{name: "seq", kind: integer, help: "The showing that you read, from waiting_for.seq. Any other is left undecided."},
			},
		},
	}
	for _, row := range desk.Verbs {
		t := tool{Tool: row.Tool, readOnly: row.Verb.Reads(), params: paramsOf(row), output: someSchema, call: d.some(readAs(row))}
		switch {
		case row.Tool.Name == "":
			continue
		case row.Verb == desk.Start:
			t.params, t.call = startParams(row), d.some(readStart)
		case row.Verb == desk.List:
			t.params = []param{{name: "limit", kind: integer, help: "The most runs to return. By default, as many as fit a short message."}}
			t.output = schemaOf[runList]
		case row.Run == desk.OneRun || row.Run == desk.OptionalRun:
			t.output, t.call = oneSchema, d.one(readAs(row))
		}
		tools[row.Tool.Name] = t
	}
	return tools
}

func paramsOf(row desk.Row) (params []param) {
	switch row.Run {
	case desk.OneRun, desk.OptionalRun: // list_runs is there for all of them
		params = append(params, oneRunParam)
	case desk.RunOrAll:
		params = append(params, param{name: "run", kind: text, required: true, help: runHelp + `; or "all".`})
	}
	if row.Tool.Operand != "" {
		params = append(params, param{name: operandName(row), kind: text, required: row.Takes.Required(), help: row.Tool.Operand})
	}
	return params
}

// operandName returns the name of the argument that holds a verb's text.
func operandName(row desk.Row) string {
	if row.Takes == desk.Reason {
		return "reason"
	}
	return "text"
}

// A reading turns a call's arguments into a request to the desk.
type reading func(arguments) (desk.Command, error)

func readAs(row desk.Row) reading {
	return func(args arguments) (c desk.Command, err error) {
		c = desk.Command{Verb: row.Verb, Run: args.values["run"], Text: args.values[operandName(row)]}
		if row.Run == desk.RunOrAll && strings.EqualFold(c.Run, "all") {
			c.Run, c.All = "", true
		}
		c.Limit, err = args.whole("limit", 1, 0)
		return c, err
	}
}

func readAnswer(args arguments) (desk.Command, error) {
	c := desk.Command{Verb: desk.Verb(args.values["decision"]), Run: args.values["run"], Text: args.values["text"], Gate: args.values["gate"]}
	var err error
	c.Seq, err = args.whole("seq", 1, 0)
	return c, err
}

// do sees a command through even if its client leaves, since mcp-go cancels
// every call at the end of the input.
func (d *door) do(ctx context.Context, read reading, args arguments) (desk.Command, desk.Reply, error) {
	c, err := read(args)
	if err != nil {
		return c, desk.Reply{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandLimit)
	defer cancel()
	reply, err := d.service.Do(ctx, c)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the service gave no answer in %s, and may yet act on this call; check with list_runs", wording.Span(commandLimit))
	}
	return c, reply, err
}

type handler = func(context.Context, arguments) (*mcp.CallToolResult, error)

// one makes the handler of a verb that is about one run.
func (d *door) one(read reading) handler {
	return func(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
		c, reply, err := d.do(ctx, read, args)
		if err != nil {
			return nil, err
		}
		out := oneRun{safe(reply.Runs[0]), wording.MCP.Reply(c, reply)}
		return resultAbout(ctx, out.View, out, out.Message), nil
	}
}

// some makes the handler of a verb that may be about several runs.
func (d *door) some(read reading) handler {
	return func(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
		c, reply, err := d.do(ctx, read, args)
		if err != nil {
			return nil, err
		}
		out := someRuns{Message: wording.MCP.Reply(c, reply)}
		if reply.Standby != "" {
			out.Message += "\nThis was done without the service, because " + reply.Standby
		}
		for _, a := range reply.Admissions {
			out.Admissions = append(out.Admissions, admission{a.Run, a.How, wording.Problem(a)})
		}
		if !reply.Listing && !c.All && len(reply.Admissions) <= 1 && len(reply.Runs) == 1 {
			out.View = new(safe(reply.Runs[0]))
			return resultAbout(ctx, *out.View, out, out.Message), nil
		}
		out.Runs = make([]desk.View, len(reply.Runs))
		for i, v := range reply.Runs {
			out.Runs[i] = safe(v)
		}
		return mcp.NewToolResultStructured(out, out.Message), nil
	}
}
