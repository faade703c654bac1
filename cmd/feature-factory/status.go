package main

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
)

const (
	everyRun    = math.MaxInt32 // as the limit of a status
	serviceDown = "The service is not running, so no asker is answered and only the caps are held; `feature-factory serve` starts it."
)

func statusCommand() command {
	return command{
		name: "status", usage: "[RUN] [--json]", summary: "Say where a run stands, or all live ones",
		examples: []string{"status", "status ff-3f9a2c1d", "status 42 --json"},
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return func(ctx context.Context, a *app, args []string) error {
				name, err := optionalRunArg(args)
				if err != nil {
					return err
				}
				req := statusOf(name)
				if *asJSON {
					req.Limit = everyRun
				}
				_, reply, err := a.read(ctx, req)
				if err != nil {
					return err
				}
				return a.printReply(reply, *asJSON, name == "")
			}
		},
	}
}

func statusOf(run string) desk.Request {
	return desk.Request{Command: ask.Command{Verb: ask.Status, Run: run}}
}

// read carries out a request that changes nothing, and warns if the answer may be out of date.
func (a *app) read(ctx context.Context, req desk.Request) (*control.Client, desk.Reply, error) {
	client, err := reader()
	if err != nil {
		return nil, desk.Reply{}, err
	}
	reply, err := client.Do(ctx, req)
	switch {
	case reply.Standby == "" || len(unended(reply.Runs)) == 0:
	case reply.Standby == control.ErrNoService.Error():
		fmt.Fprintln(a.stderr, serviceDown, "This is what it last saw.")
	default:
		fmt.Fprintf(a.stderr, "This is from the records, because %s.\n", reply.Standby)
	}
	return client, reply, err
}

// printReply prints a reply about one run, or about several.
func (a *app) printReply(reply desk.Reply, asJSON, several bool) error {
	if asJSON {
		return a.printRuns(reply.Runs, several)
	}
	if !several {
		reply.Text = forShell(reply.Text, reply.Runs[0])
	}
	_, err := fmt.Fprintln(a.stdout, reply.Text)
	return err
}

// printRuns prints one run as an object, or several as an array, however many they are.
func (a *app) printRuns(views []ask.View, several bool) error {
	if several {
		return a.printJSON(append([]ask.View{}, views...))
	}
	return a.printJSON(views[0])
}
