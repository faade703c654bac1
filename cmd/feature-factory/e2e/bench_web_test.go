//go:build bench

package e2e

import (
	"strings"
	"syscall"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// page compares each page of a large factory with that of a small one. They take
// turns, so that whatever else the machine does falls on both.
func (b *bench) page() {
	small, smallRun := (&bench{t: b.t}).pageOf(20, 80)
	large, largeRun := b.pageOf(100_000, 1000)
	for _, page := range []struct{ name, path, want string }{
		{"the first page", "/", "Show all"},
		{"filtered results", "/?outcome=cancelled&repo=shop&since=2d", "Older"},
		{"a working run's page", "/runs/RUN", "The end of the transcript"},
	} {
		var few, many samples
		for range 99 {
			few = append(few, timed(func() { small.get(strings.Replace(page.path, "RUN", smallRun, 1), page.want) }))
			many = append(many, timed(func() { large.get(strings.Replace(page.path, "RUN", largeRun, 1), page.want) }))
		}
		b.row("100,000 past runs and 1,000 live: "+page.name, many.String(), few.String()+", with 100 runs",
			"50 ms, and within 2×", many.median() < 50*time.Millisecond && many.median() <= 2*few.median())
	}
}

// pageOf returns the page of a factory with so many runs, and one of the 16 that are at work. The other live ones are queued.
func (b *bench) pageOf(past, live int) (p *page, working string) {
	const slots = 16
	b.open(holding, slots)
	ended := b.hold(1)[0]
	b.do(desk.Command{Verb: desk.Cancel, Run: ended})
	b.awaitState(ended, run.Ended)
	b.service.signal(syscall.SIGTERM)
	b.multiply(ended, 1, past-1)
	b.start(slots)
	working = b.hold(slots)[0]
	b.startRuns(live - slots)
	return b.openPage(b.command("web")), working
}
