package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// commandLimit ends a call to a stuck service before the client gives up on us.
const commandLimit = 45 * time.Second

func (d *door) tools() map[string]tool {
	const names = "The run's id (ff-3f9a2c1d), its ticket or its factory id"
	one := param{name: "run", kind: text, required: true, help: names + "."}
	oneOrAll := param{name: "run", kind: text, required: true, help: names + `; or "all".`}
	oneSchema, someSchema := sync.OnceValue(schemaOf[oneRun]), sync.OnceValue(schemaOf[someRuns])
	return map[string]tool{
		"start_run": {
			title: "Start a run", openWorld: true, params: startParams(), output: someSchema, call: d.some(readStart),
			help: "Start an unattended run that builds a feature and opens a pull request. It returns at once; the run can take hours and costs money. " +
				"The same request again joins, resumes or returns its earlier run. Several tickets get a run each, listed in runs. " +
				"Options can lower the profile's caps and add gates, never the reverse.",
		},
		"get_run": {
			title: "Get a run", readOnly: true, params: []param{one}, output: oneSchema, call: d.one(readAs(ask.Status)),
			help: "Get a run as it is now: its state, phase and spend, any open gate, and once it has ended its outcome and pull request.",
		},
		"wait_run": {
			title: "Wait for a run", readOnly: true, params: append([]param{one}, waitParams()...), output: schemaOf[waitedRun], call: d.wait,
			help: "Return a run when it changes, ends or needs an answer, or else after the timeout. Stop calling once its state is ended or waiting.",
		},
		"list_runs": {
			title: "List runs", readOnly: true, output: schemaOf[runList], call: d.list,
			help:   "List the runs of every asker and repository: the live ones, then those that ended last.",
			params: []param{{name: "limit", kind: integer, help: "The most runs to return. By default, as many as fit a short message."}},
		},
		"cancel_run": {
			title: "Cancel a run", destructive: true, idempotent: true, params: []param{oneOrAll}, output: someSchema, call: d.some(readAs(ask.Cancel)),
			help: `Stop a run's driver and end the run. Its work so far is kept. "all" cancels every live run, whoever asked for it.`,
		},
		"steer_run": {
			title: "Steer a run", openWorld: true, output: oneSchema, call: d.one(readAs(ask.Steer)),
			help:   "Pass guidance to a live run's driver, or answer a question that it has asked. This decides no gate.",
			params: []param{one, {name: "text", kind: text, required: true, help: "What the driver should know or do."}},
		},
		"resume_run": {
			title: "Resume a run", openWorld: true, output: someSchema, call: d.some(readAs(ask.Resume)),
			help:   `Go on with a run that ended with work left. This grants it a new budget. "all" releases a held queue, and resumes the runs that its cause had ended.`,
			params: []param{oneOrAll, {name: "text", kind: text, help: "What the driver should know, such as the answer to its blocker."}},
		},
		"answer_gate": {
			title: "Answer a gate", destructive: true, openWorld: true, output: oneSchema, call: d.one(readAnswer),
			help: "Decide the gate that a run is waiting at. Read its artifacts first. Approving pre_pr pushes the branch and opens the pull request.",
			params: []param{
				one,
				{
					name: "decision", kind: text, required: true, choices: []string{string(run.Approve), string(run.Changes), string(run.Stop)},
					help: "Either approve; or changes, after which the gate is asked again; or stop, which ends the run.",
				},
				{name: "text", kind: text, help: "With changes, what to change."},
				{name: "gate", kind: text, choices: factory.Gates, help: "The gate that you read, from waiting_for.gate. Any other is left undecided."},
				{name: "seq", kind: integer, help: "The showing that you read, from waiting_for.seq. Any other is left undecided."},
			},
		},
	}
}

// A reading turns a call's arguments into a request to the desk.
type reading func(arguments) (desk.Request, error)

func readAs(verb ask.Verb) reading {
	return func(args arguments) (desk.Request, error) {
		c := ask.Command{Verb: verb, Run: args.values["run"], Text: args.values["text"]}
		if (verb == ask.Cancel || verb == ask.Resume) && strings.EqualFold(c.Run, "all") {
			c.Run, c.All = "", true
		}
		return desk.Request{Command: c}, nil
	}
}

func readAnswer(args arguments) (desk.Request, error) {
	c := ask.Command{Verb: ask.Verb(args.values["decision"]), Run: args.values["run"], Text: args.values["text"], Gate: args.values["gate"]}
	// The driver never gets an approval's words, so a condition among them would be lost.
	if c.Verb == ask.Approve && ask.HasReservation(c.Text) {
		return desk.Request{}, refusal.New("an approval cannot carry a condition, so nothing was decided").
			Then("Send the text with the decision changes; or pass it on with steer_run, and approve without it.")
	}
	seq, err := args.whole("seq", 1, 0)
	return desk.Request{Command: c, Seq: seq, Given: time.Now()}, err
}

// do sees a command through even if its client leaves, since mcp-go cancels
// every call at the end of the input.
func (d *door) do(ctx context.Context, read reading, args arguments) (desk.Reply, error) {
	req, err := read(args)
	if err != nil {
		return desk.Reply{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandLimit)
	defer cancel()
	reply, err := d.service.Do(ctx, req)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the service gave no answer in %s, and may yet act on this call; check with list_runs", ask.Span(commandLimit))
	}
	return reply, err
}

type handler = func(context.Context, arguments) (*mcp.CallToolResult, error)

// one makes the handler of a verb that is about one run.
func (d *door) one(read reading) handler {
	return func(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
		reply, err := d.do(ctx, read, args)
		if err != nil {
			return nil, err
		}
		v := reply.Runs[0]
		return resultAbout(ctx, v, oneRun{v, reply.Text}, reply.Text), nil
	}
}

// some makes the handler of a verb that may be about several runs.
func (d *door) some(read reading) handler {
	return func(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
		reply, err := d.do(ctx, read, args)
		if err != nil {
			return nil, err
		}
		out := someRuns{Message: reply.Text, Tickets: reply.Tickets}
		if len(reply.Tickets) > 1 || len(reply.Runs) != 1 || strings.EqualFold(args.values["run"], "all") {
			out.Runs = append([]ask.View{}, reply.Runs...)
			return resultAboutAll(out.Runs, out, reply.Text), nil
		}
		out.View = &reply.Runs[0]
		return resultAbout(ctx, *out.View, out, reply.Text), nil
	}
}

func (d *door) list(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
	reply, err := d.do(ctx, func(args arguments) (desk.Request, error) {
		limit, err := args.whole("limit", 1, 0)
		return desk.Request{Command: ask.Command{Verb: ask.List}, Limit: limit}, err
	}, args)
	if err != nil {
		return nil, err
	}
	return mcp.NewToolResultStructured(runList{reply.Runs, reply.Text}, reply.Text), nil
}
