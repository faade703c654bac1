package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
)

func statusOf(run string) desk.Command { return desk.Command{Verb: desk.Status, Run: run} }

// do carries out a command, and says so on standard error if it changed something without the service.
// A command that reads or stops never starts a service.
func (a *app) do(ctx context.Context, c desk.Command) (desk.Reply, error) {
	newClient := commander
	if c.Reads() {
		newClient = reader
	}
	client, err := newClient()
	if err != nil {
		return desk.Reply{}, err
	}
	if usesCallersEnvironment(c.Verb) {
		client.Env = os.Environ()
	}
	reply, err := client.Do(ctx, c)
	if err == nil && reply.Load.Down != "" && !c.Reads() {
		fmt.Fprintln(a.stderr, wording.DoneWithoutService(reply.Load))
	}
	return reply, err
}

// usesCallersEnvironment reports whether a verb needs the environment of whoever gives it. A run that
// is started or resumed works in it, a diff hides its secrets, and a digest may need its GitHub token.
func usesCallersEnvironment(verb desk.Verb) bool {
	return verb.Awaited() || slices.Contains([]desk.Verb{desk.Resume, desk.Diff, desk.Digest}, verb)
}

// warnOfOutage says on standard error if the service is down, or cut off from its pool.
// It is for JSON and patches, which cannot say so themselves.
func (a *app) warnOfOutage(reply desk.Reply) {
	if outage := wording.Outage(reply.Load); outage != "" {
		fmt.Fprintln(a.stderr, outage)
	}
	if cutOff := wording.CutOff(reply.Load); cutOff != "" {
		fmt.Fprintln(a.stderr, cutOff)
	}
}
