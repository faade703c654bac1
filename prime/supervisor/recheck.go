package supervisor

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

// The queue is checked while it waits, so that a person hears of an obstacle before it costs a
// slot, and so that a run starts by itself once its obstacle is gone.

// A site is what the checks of a launch depend on. Queued runs with equal sites are checked once for all.
type site struct {
	scope      run.Scope
	identity   run.Identity
	lent       bool // it has a shell's environment, which a restart takes from a queued run
	base       string
	hasSandbox bool
	afterMerge bool
}

func siteOf(e *entry) site {
	r := e.run()
	return site{
		scope: r.Scope(), identity: r.Identity, lent: e.loan() != nil, base: r.Base,
		hasSandbox: r.Factory.Status != "", afterMerge: len(r.Prerequisites.After) > 0,
	}
}

// A siteWatch paces the checks of one site.
type siteWatch struct {
	checking   atomic.Bool // a check is under way, which can take as long as a fetch
	checked    time.Time
	obstructed time.Time // since when; zero if it is not
	inputs     uint64    // see [Supervisor.inputsOf]
}

// due reports whether the site is to be checked now, and then takes it for checked.
// Origin may be asked at each check, so an obstacle that lasts is looked at less often.
func (w *siteWatch) due(obstructed bool, inputs uint64, beat time.Duration) bool {
	now, pause := time.Now(), 30*beat
	if obstructed {
		w.obstructed = cmp.Or(w.obstructed, now)
		pause = min(max(now.Sub(w.obstructed)/10, beat), 60*beat)
	} else {
		w.obstructed = time.Time{}
	}
	if inputs == w.inputs && now.Sub(w.checked) < pause || !w.checking.CompareAndSwap(false, true) {
		return false
	}
	w.checked, w.inputs = now, inputs
	return true
}

// keepChecking looks after the runs that cannot start, until the supervisor is closed.
func (s *Supervisor) keepChecking() {
	watches := map[site]*siteWatch{}
	for sleep.For(s.ctx, s.cfg.Rules.Recheck) == nil && s.checkStateDir() {
		next := map[site]*siteWatch{}
		for site, entries := range bySite(s.entries()) {
			w := cmp.Or(watches[site], &siteWatch{})
			next[site] = w
			if w.due(slices.ContainsFunc(entries, isObstructed), s.inputsOf(entries[0]), s.cfg.Rules.Recheck) {
				s.loops.Go(func() {
					defer w.checking.Store(false)
					s.recheck(s.ctx, entries)
				})
			}
		}
		watches = next
		s.paceTries()
		s.seekSecondOpinions()
	}
}

// bySite groups the queued runs that wait for no merge.
func bySite(entries []*entry) map[site][]*entry {
	sites := map[site][]*entry{}
	for _, e := range entries {
		if r := e.run(); r.State == run.Queued && len(r.Prerequisites.Unmerged()) == 0 {
			site := siteOf(e)
			sites[site] = append(sites[site], e)
		}
	}
	return sites
}

func isObstructed(e *entry) bool { return e.run().Prerequisites.Obstacle != "" }

// inputsOf returns a number that changes when the operator edits what a run's launch depends on.
func (s *Supervisor) inputsOf(e *entry) uint64 {
	r, cfg := e.run(), s.config()
	env, _ := s.environment(e) // a broken file gives none, which is a change too
	inputs := slices.Concat(env, cfg.skills(r.Host), []string{cfg.Prime, r.Terms.Model})
	return maphash.String(hashSeed, strings.Join(inputs, "\x00"))
}

// recheck brings the obstacles of the queued runs of one site up to date.
func (s *Supervisor) recheck(ctx context.Context, entries []*entry) {
	first := *entries[0].run()
	feature := first.Kind == run.KindFeature
	env, shared := s.checkMachine(entries[0])
	// A launch fetches in any case, so only a run that waits for the fetch is worth one.
	awaitsFetch := len(first.Prerequisites.After) > 0 || slices.ContainsFunc(entries, isObstructed)
	if shared.Reason == "" && feature && awaitsFetch {
		shared = s.fetchBase(ctx, first)
	}
	var checkout factory.Checkout
	if shared.Reason == "" && feature {
		checkout, shared = s.checkCheckout(ctx, first, env)
	}

	for _, e := range entries {
		r, obstacle := *e.run(), shared
		if obstacle.Reason == "" && r.Identity.Login == "" { // it has yet to be given one
			_, obstacle = s.checkMachine(e)
		}
		if obstacle.Reason == "" && feature && r.AwaitsLaunch() {
			obstacle = s.checkMerges(ctx, r)
			// Any other run may be making its sandbox by now, and its launch has checked this.
			if obstacle.Reason == "" && isObstructed(e) {
				obstacle = s.checkFactoryID(ctx, r, checkout)
			}
		}
		if ctx.Err() == nil && obstacle.Reason != r.Prerequisites.Obstacle {
			_, _ = s.apply(e, run.Rechecked{Obstacle: obstacle}, "") // it is never refused, and need not be stored
		}
	}
}
