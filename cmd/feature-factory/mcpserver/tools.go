package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// commandLimit ends a call to a stuck service before the client gives up on us.
const commandLimit = 45 * time.Second

const runHelp = "The run's id (ff-3f9a2c1d), its ticket or its PR's URL"

var oneRunParam = param{name: "run", kind: text, required: true, help: runHelp + "."}

// tools returns a tool for each verb whose row names one, and the two that are MCP's own.
func (d *door) tools() map[string]tool {
	tools := map[string]tool{"wait_run": d.waitTool(), "answer_gate": d.answerTool()}
	for _, row := range desk.Verbs {
		if row.Pooled {
			tools[row.Tool.Name] = d.poolTool(row)
		} else if row.Tool.Name != "" {
			tools[row.Tool.Name] = d.toolOf(row)
		}
	}
	return tools
}

// answerTool returns answer_gate, which is the verbs approve, changes and stop in one.
func (d *door) answerTool() tool {
	return tool{
		Tool: desk.Tool{
			Title: "Answer a gate",
			Help: "Decide the gate that a run is waiting at. Read its artifacts first. " +
				"Approving pre_pr pushes the branch and opens the pull request.",
			Destructive: true,
			Spends:      true,
		},
		params: []param{oneRunParam, {
			name: "decision", kind: text, required: true,
			choices: []string{string(run.Approve), string(run.Changes), string(run.Stop)},
			help:    "Either approve; or changes, after which the gate is asked again; or stop, which ends the run.",
		}, {
			name: "text", kind: text,
			help: "With changes, what to change. With stop, why. An approval with text is refused.",
		}, {
			name: "gate", kind: text,
			choices: append(slices.Clone(factory.Gates), run.PushGate),
			help:    "The gate that you read, from waiting_for.gate. Any other is left undecided.",
		}, {
			name: "seq", kind: integer,
			help: "The waiting_for.seq that you read. If the gate has been shown anew since, it is left undecided.",
		}, {
			name: "commit", kind: text,
			help: "With approve, the commit that you read. Once the branch has moved, this or seq is needed.",
		}},
		output: runOutline,
		call:   d.carryOut(readAnswer, aboutOne),
	}
}

// toolOf returns the tool that a verb's row describes. A few verbs have arguments or a result of their own.
func (d *door) toolOf(row desk.Row) tool {
	t := tool{Tool: row.Tool, readOnly: row.Verb.Reads(), params: paramsOf(row), output: runOutline.with(outline{"runs": array})}
	read := parserOf(row)
	result := aboutSome
	switch {
	case row.Verb == desk.Start:
		t.params = startParams(row)
		read = readStart
	case row.Verb == desk.List:
		limit := param{name: "limit", kind: integer, help: "The most runs to return. By default, as many as fit a short message."}
		t.params = append(flagParams(desk.Filters), limit)
		t.output = outline{"runs": array}
		read = readList
	case row.Verb == desk.Diff:
		t.output = outline{"stat": text, "patch": text, "cut": boolean}
		result = diffResult
	case row.Verb == desk.Digest:
		t.output = outline{"needs_a_person": array, "pull_requests": array, "outcomes": object, "cost_usd": number}
		result = digestResult
	case row.Verb == desk.Stats:
		t.output = outline{"total": object, "by_profile": array, "failed_runs": array}
		result = statsResult
	case row.Verb == desk.Clean:
		t.output = outline{"deleted": boolean, "free_bytes": integer, "holdings": array}
		result = cleanResult
	case row.Verb == desk.Pause:
		t.output = outline{}
	case row.Run == desk.OneRun || row.Run == desk.OptionalRun:
		t.output = runOutline
		result = aboutOne
	}
	t.call = d.carryOut(read, result)
	return t
}

func paramsOf(row desk.Row) (params []param) {
	switch row.Run {
	case desk.OneRun, desk.OptionalRun: // The run is required even where it is optional, since list_runs shows them all.
		params = append(params, oneRunParam)
	case desk.RunOrAll, desk.OptionalRunOrAll:
		params = append(params, param{name: "run", kind: text, required: row.Run.Required(), help: runHelp + `; or "all".`})
	}
	if row.Tool.Operand != "" {
		operand := param{name: operandName(row), kind: text, required: row.Takes.Required(), help: row.Tool.Operand}
		params = append(params, operand)
	}
	return params
}

// operandName returns the name of the argument that holds a verb's text.
func operandName(row desk.Row) string {
	if row.Takes == desk.Reason {
		return "reason"
	}
	return cmp.Or(strings.ToLower(row.Takes.Word()), "text")
}

// A parser turns a call's arguments into a command for the desk.
type parser func(arguments) (desk.Command, error)

// A presenter turns the desk's reply to a command into the call's result.
type presenter func(context.Context, desk.Command, desk.Reply) *mcp.CallToolResult

// parserOf returns the parser of the arguments that [paramsOf] declares.
func parserOf(row desk.Row) parser {
	return func(args arguments) (desk.Command, error) {
		c := desk.Command{Verb: row.Verb, Run: args.values["run"], Text: args.values[operandName(row)]}
		if row.Run.TakesAll() && strings.EqualFold(c.Run, "all") {
			c.Run = ""
			c.All = true
		}
		return c, nil
	}
}

func readList(args arguments) (desk.Command, error) {
	limit, err := args.wholeNumber("limit", 1, 0)
	if err != nil {
		return desk.Command{}, err
	}
	c := desk.Command{Verb: desk.List, Limit: limit}
	err = setFlags(desk.Filters, desk.FilterFlags(&c.Filter), args)
	return c, err
}

func readAnswer(args arguments) (desk.Command, error) {
	c := desk.Command{
		Verb: desk.Verb(args.values["decision"]),
		Run:  args.values["run"],
		Text: args.values["text"],
		Gate: args.values["gate"],
	}
	if commit := args.values["commit"]; commit != "" && c.Verb == desk.Approve {
		if !run.IsCommit(commit) {
			return c, refusal.New("commit cannot be %q", commit).
				Then("Give 7 or more hex digits of its id, as the gate names it.")
		}
		c.Text = cmp.Or(c.Text, commit) // Any other text is kept, so that the desk can refuse it.
	}
	var err error
	c.Seq, err = args.wholeNumber("seq", 1, 0)
	return c, err
}

// carryOut makes the handler of a verb. It sees a command through even if its client
// leaves, since mcp-go cancels every call at the end of the input.
func (d *door) carryOut(read parser, result presenter) handler {
	return func(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
		c, err := read(args)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandLimit)
		defer cancel()
		switch reply, err := d.service.Do(ctx, c); {
		case err == nil:
			return result(ctx, c, reply), nil
		case ctx.Err() != nil:
			return nil, fmt.Errorf("the service gave no answer in %s, and may yet act on this call; check with list_runs",
				wording.Span(commandLimit))
		default:
			return nil, err
		}
	}
}
