package preflight

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/clock"
)

// A group is what the checks of a launch depend on. Queued runs of one group are checked once for all.
type group struct {
	scope         run.Scope
	identity      run.Identity
	hasCallerEnv  bool // a queued run loses that when the service restarts
	base          string
	needsCheckout bool
	afterMerge    bool
	inPlace       bool
}

// A runSet holds runs, each as it was at one step.
type runSet map[*run.Run]bool

// grouped groups the queued runs that wait for no merge, and are to work on this machine. It also
// returns those that need a checkout. Given those of an earlier call, it does not look at the
// disk for them again: only a launch ends that need, and it changes the run.
func (c *Checker) grouped(entries []*runs.Entry, needed runSet) (groups map[group][]*runs.Entry, needing runSet) {
	groups = map[group][]*runs.Entry{}
	needing = runSet{}
	for _, e := range entries {
		r := e.Run()
		if r.State != run.Queued || r.Prerequisites.AwaitsOthers() || r.Site.MayBeElsewhere() {
			continue
		}
		needing[r] = needed[r] || c.needsCheckout(r)
		g := group{
			scope:         r.Scope(),
			identity:      r.Identity,
			hasCallerEnv:  e.CallerEnv() != nil,
			base:          r.StartsFrom(),
			needsCheckout: needing[r],
			afterMerge:    len(r.Prerequisites.After) > 0,
			inPlace:       r.InPlace(),
		}
		groups[g] = append(groups[g], e)
	}
	return groups, needing
}

func hasFailed(e *runs.Entry) bool { return e.Run().Prerequisites.PreflightFailure != "" }

// A pacer paces the checks of one group.
type pacer struct {
	checking     atomic.Bool // a check is under way, which can take as long as a fetch
	checked      time.Time
	failingSince time.Time // zero while the checks pass
	launchHash   uint64    // at the last check
}

// interval returns how long to wait between two checks of the group.
// Origin may be asked at each one, so a failure that lasts is checked less and less often.
func (p *pacer) interval(failing bool, beat time.Duration, now time.Time) time.Duration {
	if !failing {
		p.failingSince = time.Time{}
		return 30 * beat
	}
	p.failingSince = cmp.Or(p.failingSince, now)
	return min(max(now.Sub(p.failingSince)/10, beat), 60*beat)
}

// WatchQueue checks the queued runs until ctx is done. A person then hears of a failure
// before it costs a slot, and a run starts by itself once its failure is gone.
func (c *Checker) WatchQueue(ctx context.Context) {
	var checks sync.WaitGroup
	defer checks.Wait()
	pacers := map[group]*pacer{}
	var needed runSet
	for clock.Sleep(ctx, c.Clock, c.Rules.Recheck) == nil {
		groups, needing := c.grouped(c.Runs.Entries(), needed)
		needed = needing
		next := map[group]*pacer{}
		for g, entries := range groups {
			p := cmp.Or(pacers[g], &pacer{})
			next[g] = p
			if c.beginCheck(p, entries) {
				checks.Go(func() {
					defer p.checking.Store(false)
					c.recheckGroup(ctx, entries)
				})
			}
		}
		pacers = next
	}
}

// beginCheck reports whether a group is to be checked now, and then notes that its check is under way.
func (c *Checker) beginCheck(p *pacer, entries []*runs.Entry) bool {
	now := c.Clock.Now()
	interval := p.interval(slices.ContainsFunc(entries, hasFailed), c.Rules.Recheck, now)
	hash := c.Settings.Current().LaunchHash(entries[0].Run(), entries[0].CallerEnv())
	due := hash != p.launchHash || now.Sub(p.checked) >= interval
	if !due || !p.checking.CompareAndSwap(false, true) {
		return false
	}
	p.checked = now
	p.launchHash = hash
	return true
}

// Recheck checks again, at once, those of the runs that are queued and have failed a check.
func (c *Checker) Recheck(ctx context.Context, entries ...*runs.Entry) {
	failed := slices.DeleteFunc(slices.Clone(entries), func(e *runs.Entry) bool { return !hasFailed(e) })
	groups, _ := c.grouped(failed, nil)
	for _, members := range groups {
		c.recheckGroup(ctx, members)
	}
}

// recheckGroup brings the failures of the queued runs of one group up to date.
func (c *Checker) recheckGroup(ctx context.Context, entries []*runs.Entry) {
	first := *entries[0].Run()
	env, shared := c.checkMachine(ctx, entries[0])
	// Each launch fetches in any case, so the base is fetched here only if a run waits for what a fetch may bring.
	awaitsFetch := len(first.Prerequisites.After) > 0 || slices.ContainsFunc(entries, hasFailed)
	var base clone.Base
	if shared.Reason == "" && c.needsCheckout(&first) && awaitsFetch {
		base, shared = c.fetchBase(ctx, first, first.StartsFrom(), env)
	}
	if shared.Reason == "" && base.Commit != "" && slices.ContainsFunc(entries, failedToCheckOut) {
		shared = c.tryCheckout(ctx, first, &base)
	}

	for _, e := range entries {
		r := *e.Run()
		failure := shared
		if failure.Reason == "" && r.Identity.Login == "" { // The run has yet to be given an identity.
			_, failure = c.checkMachine(ctx, e)
		}
		switch {
		case failure.Reason != "" || r.IsRevision():
		case base.Commit != "":
			failure = c.checkBaseFor(ctx, r, &base)
		case hasFailed(e) && !c.needsCheckout(&r): // A run that has not failed may be at work by now, and would fail this check.
			failure = c.checkExisting(ctx, r)
		}
		if ctx.Err() == nil && failure.Reason != r.Prerequisites.PreflightFailure && !e.Run().Site.Offered {
			// The rules never refuse this, and it need not be stored.
			_, _ = c.Runs.Apply(e, run.PreflightChecked{PreflightFailure: failure})
		}
	}
}
