//go:build bench

package bench

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

const floodAsks = 1000

// flood fills the queue with long requests, from askers of each kind.
func (b *bench) flood() {
	for _, work := range []struct{ what, opening string }{
		{"ideas", "run: Export report "},
		{"tickets with words", "run: #1000"},
	} {
		request := func(i int) string { return prose(fmt.Sprint(work.opening, i), 60_000) }
		b.another().floodWith(work.what+", from 16 askers that wait for each reply", request, (*bench).askPatiently)
		b.another().floodWith(work.what+", from 64 askers that do not wait", request, (*bench).askWithoutWaiting)
	}
}

// A flooder sends all the requests of a flood, and returns the last reply once each has been queued.
type flooder func(b *bench, request func(i int) string) (last string)

func (b *bench) askPatiently(request func(i int) string) (last string) {
	askInFlight(floodAsks, 16, func(i int) { b.send("feature-factory", request(i)) }, func() { last = b.hearQueued() })
	return last
}

// askWithoutWaiting has each asker send its next request as soon as the daemon has taken the last.
func (b *bench) askWithoutWaiting(request func(i int) string) (last string) {
	var askers errgroup.Group
	askers.SetLimit(64)
	for i := range floodAsks {
		askers.Go(func() error {
			_, err := b.asker.Ask(rig.Context(b.t), "feature-factory", request(i))
			return err
		})
	}
	rig.Must(b.t, askers.Wait())
	for range floodAsks {
		last = b.hearQueued()
	}
	return last
}

func (b *bench) hearQueued() string { return b.want(b.hearFirst(" queued: ", "[ack"), "queued") }

func (b *bench) floodWith(what string, request func(i int) string, flood flooder) {
	b.open(heldAtWork, 1)
	defer b.End()
	b.startHeld(1)
	before := b.footprint().cpu
	var last string
	took := timed(func() { last = flood(b, request) })
	if strings.Contains(request(0), "#") { // Reading the tickets is part of what they cost.
		b.awaitTicket(rig.RunID.FindString(last))
	}
	f := b.footprint()
	cpu := f.cpu - before
	b.want(b.exchange("feature-factory", "status"), fmt.Sprint(floodAsks, " queued"))
	b.report(row{
		what:     "1,000 asks of 60 kB into the queue: " + what,
		figure:   fmt.Sprintf("%.1f MiB at the peak", f.peak),
		baseline: "330 MiB resident (0.1.0, recorded)",
		target:   "80 MiB",
		met:      f.peak <= 80,
	})
	b.report(row{
		what:     "Their CPU time",
		figure:   fmt.Sprintf("%.1f s, in %.1f s", cpu.Seconds(), took.Seconds()),
		baseline: "9.8 s (0.1.0, recorded)",
		target:   "a quarter",
		met:      cpu <= 9800*time.Millisecond/4,
	})
}
