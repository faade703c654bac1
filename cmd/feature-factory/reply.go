package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

const serviceDown = "The service is not running, so no asker is answered; `feature-factory serve` starts it."

func statusOf(run string) desk.Command { return desk.Command{Verb: desk.Status, Run: run} }

// do carries out a command, and says so if the service had no part in it. Only a
// command that changes something starts a service.
func (a *app) do(ctx context.Context, c desk.Command) (*control.Client, desk.Reply, error) {
	client, err := clientFor(c.Reads())
	if err != nil {
		return nil, desk.Reply{}, err
	}
	if c.Verb.Awaited() || slices.Contains([]desk.Verb{desk.Resume, desk.Diff, desk.Digest}, c.Verb) {
		client.Env = os.Environ() // a diff hides its secrets, and a digest may need its token
	}
	reply, err := client.Do(ctx, c)
	switch {
	case reply.Standby == "" || err != nil:
	case !c.Verb.Reads():
		fmt.Fprintf(a.stderr, "Done without the service, because %s\nIt will tell the askers when it is back.\n", reply.Standby)
	case !slices.ContainsFunc(reply.Runs, func(v desk.View) bool { return v.State != run.Ended }):
	case reply.Standby == control.ErrNoService.Error():
		fmt.Fprintln(a.stderr, serviceDown, "This is what it last saw, with the spend up to now.")
	default:
		fmt.Fprintf(a.stderr, "This is from the records, because %s.\n", reply.Standby)
	}
	return client, reply, err
}

// printRuns prints one run as an object, or several as an array, however many they are.
func (a *app) printRuns(views []wording.View, several bool) error {
	if several {
		return a.printJSON(views)
	}
	return a.printJSON(views[0])
}
