//go:build bench

package bench

import (
	"strings"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

// page compares each page of a service that has many runs with that of one that has few. They take
// turns, so that whatever else the machine does falls on both.
func (b *bench) page() {
	small, smallRun := b.another().pageOf(20, 80)
	large, largeRun := b.pageOf(100_000, 1000)
	for _, page := range []struct{ name, path, want string }{
		{"the first page", "/", "Show all"},
		{"filtered results", "/?outcome=cancelled&repo=shop&since=2d", "Older"},
		{"a working run's page", "/runs/RUN", "The end of the transcript"},
	} {
		var few, many samples
		for range 99 {
			few = append(few, timed(func() { small.Get(strings.Replace(page.path, "RUN", smallRun, 1), page.want) }))
			many = append(many, timed(func() { large.Get(strings.Replace(page.path, "RUN", largeRun, 1), page.want) }))
		}
		b.report(row{
			what:     "100,000 past runs and 1,000 live: " + page.name,
			figure:   many.String(),
			baseline: few.String() + ", with 100 runs",
			target:   "50 ms, and within 2×",
			met:      many.median() < 50*time.Millisecond && many.median() <= 2*few.median(),
		})
	}
}

// pageOf returns the page of a service with so many runs, and one of the 16 that are at work. The other live ones are queued.
func (b *bench) pageOf(past, live int) (p *rig.Page, working string) {
	const slots = 16
	b.open(heldAtWork, slots)
	ended := b.startHeld(1)[0]
	b.cancel(ended)
	b.Service.Signal(syscall.SIGTERM)
	b.multiply(ended, 1, past-1)
	b.start(slots)
	working = b.startHeld(slots)[0]
	b.startRuns(live - slots)
	return rig.OpenPage(b.t, b.Command("web")), working
}
