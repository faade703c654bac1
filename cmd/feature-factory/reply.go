package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
)

func statusOf(run string) desk.Command { return desk.Command{Verb: desk.Status, Run: run} }

// do carries out a command, and says so if that changed something without the service.
// A command that reads or stops never starts a service.
func (a *app) do(ctx context.Context, c desk.Command) (*control.Client, desk.Reply, error) {
	client, err := clientFor(c.Reads())
	if err != nil {
		return nil, desk.Reply{}, err
	}
	if c.Verb.Awaited() || slices.Contains([]desk.Verb{desk.Resume, desk.Diff, desk.Digest}, c.Verb) {
		client.Env = os.Environ() // a diff hides its secrets, and a digest may need its token
	}
	reply, err := client.Do(ctx, c)
	if err == nil && reply.Load.Down != "" && !c.Reads() {
		fmt.Fprintln(a.stderr, wording.DoneWithoutService(reply.Load))
	}
	return client, reply, err
}

// warnOfOutage says on standard error that the service is down, for a view whose standard output has no room for that.
func (a *app) warnOfOutage(reply desk.Reply) {
	if outage := wording.Outage(reply.Load); outage != "" {
		fmt.Fprintln(a.stderr, outage)
	}
}

// printRuns prints one run as an object, or several as an array, however many they are.
func (a *app) printRuns(views []wording.View, several bool) error {
	if several {
		return a.printJSON(views)
	}
	return a.printJSON(views[0])
}
