//go:build bench

package bench

import (
	"encoding/json"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
)

// These helpers prepare and poll through the service's socket, since starting a
// command each time would load the machine that is being measured.

func (b *bench) do(c desk.Command) desk.Reply {
	reply, err := b.Client().Do(b.t.Context(), c)
	rig.Must(b.t, err)
	return reply
}

// startRuns starts n runs of new issues, and returns their ids once their tickets have been read.
func (b *bench) startRuns(n int) (ids []string) {
	for len(ids) < n {
		c := desk.Command{Verb: desk.Start}
		for range min(n-len(ids), 50) {
			ref, _ := factory.ParseReference(b.nextIssue()) // A number is always a reference.
			c.References = append(c.References, ref)
		}
		for _, ticket := range b.do(c).Admissions {
			ids = append(ids, b.want(ticket.Run+ticket.Problem, "ff-"))
		}
	}
	b.awaitTicket(ids[len(ids)-1])
	return ids
}

// awaitTicket waits until the resolver has given a run its title. Tickets are read in the queue's order,
// so no reading is then left to disturb a measurement.
func (b *bench) awaitTicket(id string) {
	rig.Eventually(b.t, "the ticket of "+id+" to be read", func() bool { return strings.Contains(b.view(id).Title, "Issue ") })
}

// cancel returns once the run has ended.
func (b *bench) cancel(name string) {
	b.awaitState(b.do(desk.Command{Verb: desk.Cancel, Run: name}).Runs[0].ID, "ended")
}

func (b *bench) resume(id string) { b.do(desk.Command{Verb: desk.Resume, Run: id}) }

func (b *bench) view(id string) rig.Run {
	data, err := json.Marshal(b.do(desk.Command{Verb: desk.Status, Run: id}).Runs[0])
	rig.Must(b.t, err)
	var run rig.Run
	rig.Must(b.t, json.Unmarshal(data, &run))
	return run
}

func (b *bench) awaitState(id, state string) {
	var cursor int64
	for {
		update, err := b.Client().Wait(b.t.Context(), id, cursor, time.Minute)
		rig.Must(b.t, err)
		if string(update.Run.State) == state {
			return
		}
		if len(update.Events) == 0 {
			b.t.Fatalf("%s never was %s: %+v", id, state, update.Run)
		}
		cursor = update.Cursor
	}
}
