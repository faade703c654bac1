//go:build bench

package bench

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/e2e/night"
	"feature-factory/cmd/feature-factory/e2e/rig"
)

// These are the seeds that are reported. Try a change of policy on others, so that it is not fitted to these.
const (
	firstNight = 2001
	nightCount = 50
)

// A playedNight is one seed's night and its morning.
type playedNight struct {
	night.Yield
	night.Merges
}

type playedNights []playedNight

// A spread is one figure of each night, from the least to the greatest.
type spread []float64

func (all playedNights) spread(figure func(playedNight) float64) (s spread) {
	for _, n := range all {
		s = append(s, figure(n))
	}
	slices.Sort(s)
	return s
}

func (s spread) median() float64   { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }
func (s spread) least() float64    { return s[0] }
func (s spread) greatest() float64 { return s[len(s)-1] }

func (s spread) sum() (sum float64) {
	for _, figure := range s {
		sum += figure
	}
	return sum
}

func (b *bench) playNights() playedNights {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // The rules copy a run at each step, and little of that lives on.
	all := make(playedNights, nightCount)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		dir := b.t.TempDir()
		group.Go(func() error {
			seed := uint64(firstNight + i)
			yield, morning, err := night.Play(seed)
			if err == nil {
				all[i].Yield = yield
				all[i].Merges, err = morning.Merge(b.t.Context(), dir)
			}
			if err != nil {
				return fmt.Errorf("seed %d: %w", seed, err)
			}
			return nil
		})
	}
	rig.Must(b.t, group.Wait())
	return all
}

// night reports the night's yield. It is in simulated time, so no figure depends on the machine.
func (b *bench) night() {
	all := b.playNights()

	pace := all.spread(func(n playedNight) float64 {
		if n.Took == 0 {
			return math.Inf(1)
		}
		return n.Took.Hours() / n.Bound.Hours()
	})
	bound := all.spread(func(n playedNight) float64 { return n.Bound.Hours() })
	b.report(row{
		what:     "A night: time until all that needs no person is green, against the lower bound",
		figure:   fmt.Sprintf("%.3f×; worst %.3f×", pace.median(), pace.greatest()),
		baseline: fmt.Sprintf("the bound is %.1f h", bound.median()),
		target:   "within 1.15×", met: pace.median() <= 1.15,
	})

	gain := all.spread(func(n playedNight) float64 { return float64(n.Chained) / float64(max(n.Unstacked, 1)) })
	stacked := all.spread(func(n playedNight) float64 { return float64(n.Chained) })
	unstacked := all.spread(func(n playedNight) float64 { return float64(n.Unstacked) })
	green := all.spread(func(n playedNight) float64 { return float64(n.Green) })
	b.report(row{
		what:   "Chained tickets that are green by morning, against waiting for merges",
		figure: fmt.Sprintf("%.2f×; worst %.2f×", gain.median(), gain.least()),
		baseline: fmt.Sprintf("%g against %g; of all tickets, %g are green",
			stacked.median(), unstacked.median(), green.median()),
		target: "at least 2×", met: gain.median() >= 2,
	})

	idle := all.spread(func(n playedNight) float64 { return 100 * n.Idle })
	b.report(row{
		what:   "Slot time idle while work was ready",
		figure: fmt.Sprintf("%.2f%%; worst %.2f%%", idle.median(), idle.greatest()),
		target: "under 2%", met: idle.median() < 2,
	})

	wasted := all.spread(func(n playedNight) float64 { return float64(n.Wasted) })
	sessions := all.spread(func(n playedNight) float64 { return float64(n.Sessions) })
	b.report(row{
		what:     "Paid sessions that had nothing to do",
		figure:   fmt.Sprintf("%g; worst %g", wasted.median(), wasted.greatest()),
		baseline: fmt.Sprintf("%g sessions in all %d nights", sessions.sum(), len(all)),
		target:   "0", met: wasted.median() == 0,
	})

	unnamed := all.spread(func(n playedNight) float64 { return float64(n.Unnamed) })
	conflicts := all.spread(func(n playedNight) float64 { return float64(n.Conflicts) })
	merged := all.spread(func(n playedNight) float64 { return float64(n.Merged) })
	b.report(row{
		what:     "Conflicts in the morning that the digest had not named",
		figure:   fmt.Sprintf("%g; worst %g", unnamed.median(), unnamed.greatest()),
		baseline: fmt.Sprintf("%g conflicts and %g clean merges in all %d mornings", conflicts.sum(), merged.sum(), len(all)),
		target:   "0", met: unnamed.median() == 0,
	})
}
