//go:build bench

package e2e

import (
	"syscall"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// page compares each page of a factory that has a hundred runs with that of a large one.
func (b *bench) page() {
	const slots, past = 16, 20
	b.open(holding, slots)
	var ended string
	for range past / 10 {
		for _, ended = range b.hold(10) {
			b.do(desk.Command{Verb: desk.Cancel, Run: ended})
			b.awaitState(ended, run.Ended)
		}
	}
	working := b.hold(slots)[0]
	b.startRuns(100 - past - slots)
	p := b.openPage(b.command("web"))
	pages := []struct{ name, path, want string }{
		{"the first page", "/", "Show all"},
		{"filtered results", "/?outcome=cancelled&repo=shop&since=2d", "Older"},
		{"a working run's page", "/runs/" + working, "The end of the transcript"},
	}
	measure := func() (all []samples) {
		for _, page := range pages {
			all = append(all, sample(51, func() { p.get(page.path, page.want) }))
		}
		return all
	}
	small := measure()
	b.service.signal(syscall.SIGTERM)
	b.multiply(ended, 100_000)
	b.start(slots)
	b.startRuns(1000 - (100 - past))
	for i, large := range measure() {
		b.row("100,000 past runs and 1,000 live: "+pages[i].name, large.String(), small[i].String()+", with 100 runs",
			"50 ms, and within 2×", large.median() < 50*time.Millisecond && large.median() <= 2*small[i].median())
	}
}
