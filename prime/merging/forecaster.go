// Package merging finds our open pull requests, says which of them need repair, and has
// git work out an order in which to merge the rest. It asks no model, and changes no run and no remote.
//
// It guarantees that:
//
//   - a forecast is for exactly the heads that it was given, or else says that the conflicts are not known;
//   - no caller waits more than a few seconds for git, and the service finishes the work for the next caller;
//   - the service starts no git while no pull request and no trunk changes, except to try again after trouble that may pass.
package merging

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"feature-factory/prime/clone"
	"feature-factory/prime/mergeorder"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/secrets"
	"feature-factory/prime/util/clock"
)

const (
	// patience is how long a caller waits for its forecasts.
	patience = 4 * time.Second
	// workLimit is how long the service works on one forecast.
	workLimit = 10 * time.Minute
)

// These say why conflicts are not known, where nothing has failed.
const (
	notYet  = "git has not finished working them out"
	tooSlow = "GitHub or git took too long"
)

// A Forecaster makes the forecasts of all trunks. It is safe for concurrent use.
type Forecaster struct {
	Finder
	Secrets *secrets.Redactor
	// OnDemand says that nothing is worked out before it is asked for, since another machine gives the digests.
	OnDemand bool

	jobs   chan func(context.Context) // It is nil in a process that only reads.
	trunks sync.Map                   // It maps a [Trunk] to its *trunkWork.
}

// trunkWork is what has been worked out for one trunk.
type trunkWork struct {
	turn      *semaphore.Weighted // It guards rehearsal.
	rehearsal clone.Rehearsal
	last      atomic.Pointer[answer]
	asked     atomic.Pointer[time.Time] // GitHub was last asked for the tip then.
}

func (f *Forecaster) workOn(trunk Trunk) *trunkWork {
	fresh := &trunkWork{turn: semaphore.NewWeighted(1)}
	fresh.last.Store(&answer{})
	fresh.asked.Store(&time.Time{})
	w, _ := f.trunks.LoadOrStore(trunk, fresh)
	return w.(*trunkWork)
}

// Serve makes the forecaster the service's, before its first use. Its owner must then run [Forecaster.Run].
func (f *Forecaster) Serve() { f.jobs = make(chan func(context.Context)) }

// Run does the service's work on forecasts, until ctx is done.
func (f *Forecaster) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-f.jobs:
			running.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, workLimit)
				defer cancel()
				job(ctx)
			})
		}
	}
}

// begin hands a job to the service, where it outlasts ctx. Without a service, it does the job itself.
// The caller must have the trunk's turn, which ends with the job. No job begins once ctx is done.
func (f *Forecaster) begin(ctx context.Context, w *trunkWork, job func(context.Context)) {
	inTurn := func(ctx context.Context) {
		defer w.turn.Release(1)
		job(ctx)
	}
	if f.jobs == nil {
		inTurn(ctx)
		return
	}
	select {
	case f.jobs <- inTurn:
	case <-ctx.Done():
		w.turn.Release(1)
	}
}

// Last returns the forecasts that have been worked out for those pull requests. It asks neither GitHub nor git.
func (f *Forecaster) Last(pulls []*Pull) []*Forecast {
	forecasts := byTrunk(pulls)
	for _, forecast := range forecasts {
		q := forecast.question()
		last := *f.workOn(forecast.Trunk).last.Load()
		if last.key != q.key() {
			last = answer{failure: notYet}
		}
		forecast.take(q, last)
	}
	return forecasts
}

// Now returns the forecasts for the present tips of the trunks that have a pull request which wanted accepts.
// callerEnv is laid over the environment of such a run.
func (f *Forecaster) Now(ctx context.Context, pulls []*Pull, wanted func(run.Run) bool, callerEnv []string) []*Forecast {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var forecasts []*Forecast
	var waits sync.WaitGroup
	for _, forecast := range byTrunk(pulls) {
		r, found := forecast.newest(wanted)
		if !found {
			continue
		}
		forecasts = append(forecasts, forecast)
		waits.Go(func() {
			q := forecast.question()
			forecast.take(q, f.await(ctx, errand{forecast.Trunk, q, r, callerEnv}))
		})
	}
	waits.Wait()
	return forecasts
}

// await returns an errand's answer, unless ctx ends first.
func (f *Forecaster) await(ctx context.Context, e errand) answer {
	w := f.workOn(e.trunk)
	if w.turn.Acquire(ctx, 1) != nil {
		return answer{failure: notYet}
	}
	answered := make(chan answer, 1)
	f.begin(ctx, w, func(ctx context.Context) { answered <- f.answer(ctx, w, e, true) })
	select {
	case a := <-answered:
		return a
	case <-ctx.Done():
		return answer{failure: notYet}
	}
}

// Warm begins to bring the forecasts up to date with the last readings, and does not wait for that.
// While those are unchanged, it asks GitHub for a trunk's tip only as often as a quiet pull request is polled.
func (f *Forecaster) Warm(ctx context.Context) {
	if f.OnDemand {
		return
	}
	for _, forecast := range byTrunk(f.Remembered()) {
		w, q := f.workOn(forecast.Trunk), forecast.question()
		isFresh := w.last.Load().key == q.key() && clock.Since(f.Clock, *w.asked.Load()) < f.Pulls.Pace.Quiet
		if isFresh || !w.turn.TryAcquire(1) {
			continue
		}
		r, _ := forecast.newest(func(run.Run) bool { return true })
		f.begin(ctx, w, func(ctx context.Context) { f.answer(ctx, w, errand{forecast.Trunk, q, r, nil}, false) })
	}
}

// An errand is a question, with the way to its repository.
type errand struct {
	trunk     Trunk
	question  question
	via       run.Run // Its remotes and its environment are used.
	callerEnv []string
}

// answer returns the answer for the trunk's present tip, and keeps it. insist has it try again after a lasting failure.
func (f *Forecaster) answer(ctx context.Context, w *trunkWork, e errand, insist bool) answer {
	w.asked.Store(new(f.Clock.Now()))
	a := answer{key: e.question.key()}
	venue, err := f.locate(ctx, e)
	a.tip = venue.Tip
	if err == nil {
		last := *w.last.Load()
		isSettled := last.failure == "" || last.lasting && !insist
		if last.key == a.key && last.tip == a.tip && isSettled {
			return last
		}
		err = w.rehearsal.Try(ctx, venue, e.question.proposals, func(merges clone.Merges) (err error) {
			a.plan, err = mergeorder.Choose(ctx, e.question.pulls, merges)
			return err
		})
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		a.failure = tooSlow
	case err != nil:
		a.failure = redact.URLs(f.Secrets.Quote(e.via, err))
		a.lasting = refusal.Is(err)
	}
	w.last.Store(&a)
	return a
}

// locate says where an errand's merges are tried, and asks GitHub for the trunk's tip.
func (f *Forecaster) locate(ctx context.Context, e errand) (clone.Venue, error) {
	finder := f.Pulls.Finder
	current := finder.Settings.Current()
	r, err := finder.WithRemotes(ctx, e.via)
	if err != nil {
		return clone.Venue{}, err
	}
	env, err := current.EnvironmentAt(r.Repo, e.callerEnv)
	if err != nil {
		return clone.Venue{}, err
	}
	venue := clone.Venue{
		Mirror: clone.Mirror{Dir: current.Dir.Mirror(r.Repo), Checkout: r.Repo, Env: env},
		Dir:    current.Dir.Rehearsal(r.Repo, e.trunk.Repo+":"+e.trunk.Branch),
		URL:    r.Origin.URL,
		Trunk:  e.trunk.Branch,
	}
	last := f.Pulls.LastRequest(r)
	fromFork := e.trunk.Repo == r.Upstream.Repo || last.HeadRepo != last.BaseRepo
	if fromFork && r.Upstream.URL != "" {
		venue.URL = r.Upstream.URL
	}
	client, err := finder.Client(ctx, r.Repo, r.Origin, e.trunk.Repo, env)
	if err != nil {
		return venue, err
	}
	venue.Tip, err = client.Tip(ctx, e.trunk.Branch)
	return venue, err
}
