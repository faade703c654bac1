package report

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"feature-factory/prime/delivery"
	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

// A Store keeps small values over restarts. The journal is one.
type Store interface {
	// Setting reads the value stored under name into v, and leaves v alone if there is none.
	Setting(name string, v any) error
	SetSetting(name string, v any) error
}

// Config is what [Run] needs.
type Config struct {
	Desk  desk.Desk
	Store Store
	// Client returns the client of the origin of the checkout at root, and its owner/name. It is called concurrently.
	Client func(ctx context.Context, root string) (client github.Client, name string, err error)
	// EditGap is the least time between two edits for one run. Every other pause
	// of this package is in proportion to it. Zero means a minute.
	EditGap time.Duration
	Log     *slog.Logger
}

// A reporter is the state of [Run]. Only its goroutine uses it.
type reporter struct {
	Config
	started time.Time
	ledger  *ledger
	labels  labels
	entries map[string]*entry // by the run's id
	pacer   pacer

	writers  sync.WaitGroup
	finished chan outcome
}

// An outcome is what came of a task.
type outcome struct {
	task   task
	edited bool // it has edited something, or may have
	err    error
}

// Run reports until ctx is done. The store must stay open until it has returned.
func Run(ctx context.Context, cfg Config) {
	cfg.EditGap = cmp.Or(cfg.EditGap, time.Minute)
	r := &reporter{
		Config:   cfg,
		started:  time.Now(),
		entries:  map[string]*entry{},
		pacer:    pacer{gap: cfg.EditGap, lanes: map[laneKey]*lane{}},
		finished: make(chan outcome),
	}
	err := delivery.Retry(ctx, func() (err error) {
		r.ledger, err = loadLedger(cfg)
		return err
	})
	if err != nil {
		return
	}
	for ctx.Err() == nil {
		changed := r.Desk.Changed("") // This comes before the read, so that no change is missed.
		began := time.Now()
		due := r.reconcile(ctx)
		if len(r.entries) > 0 { // A batch changes a thousand runs one by one, so most of the time is left to other work.
			_ = sleep.For(ctx, min(4*time.Since(began), time.Second))
		}
		r.await(ctx, changed, due)
	}
	r.writers.Wait()
	r.ledger.close()
}

// reconcile starts the tasks that may start now, and returns when it should be called again. Zero is at the next change.
func (r *reporter) reconcile(ctx context.Context) (due time.Time) {
	now := time.Now()
	lookAgainAt := func(at time.Time) {
		if !at.IsZero() && (due.IsZero() || at.Before(due)) {
			due = at
		}
	}
	hasLive, err := r.track(ctx)
	tasks := r.plan(now)
	if !r.ledger.save(err) || hasLive || len(r.entries) > 0 {
		lookAgainAt(now.Add(r.EditGap / 6)) // A new phase, a check or a ticket that has been read gives no signal.
	}

	slices.SortFunc(tasks, byUrgency)
	for _, t := range tasks {
		switch at, ok := r.pacer.earliest(t); {
		case !ok: // The end of the task that is in its way brings another call.
		case at.After(now):
			lookAgainAt(at)
		default:
			r.start(ctx, t)
		}
	}
	return due
}

// plan returns the tasks of all runs, and forgets the runs that need no more.
func (r *reporter) plan(now time.Time) (tasks []task) {
	entries := make([]*entry, 0, len(r.entries))
	runs := make([]run.Run, 0, len(r.entries))
	for _, e := range r.entries {
		entries = append(entries, e)
		runs = append(runs, *e.run)
	}
	for i, view := range r.Desk.Views(runs...) {
		e := entries[i]
		own := e.tasks(view, r.ledger.Owed[view.ID], r.EditGap)
		tasks = append(tasks, own...)
		if len(own) > 0 || e.busy > 0 || view.State != run.Ended && e.isReported() {
			continue
		}
		r.ledger.settle(view.ID)
		if now.Sub(e.edited) > r.EditGap { // Until then a resume must find the time of the last edit.
			delete(r.entries, view.ID)
		}
	}
	return tasks
}

// start carries out a task in a goroutine of its own.
func (r *reporter) start(ctx context.Context, t task) {
	r.pacer.begin(t)
	t.entry.busy++
	w := writer{Config: r.Config, run: *t.entry.run, view: t.view, labelled: t.entry.labelled}
	r.writers.Go(func() {
		edited, err := w.write(ctx, t.kind)
		select {
		case r.finished <- outcome{task: t, edited: edited, err: err}:
		case <-ctx.Done():
		}
	})
}

// await waits for a change, the end of a task or the time due, whichever comes first.
func (r *reporter) await(ctx context.Context, changed <-chan struct{}, due time.Time) {
	var timer <-chan time.Time
	if !due.IsZero() {
		timer = time.After(time.Until(due))
	}
	select {
	case o := <-r.finished:
		if ctx.Err() == nil {
			r.finish(o)
		}
	case <-changed:
	case <-timer:
	case <-ctx.Done():
	}
}

// finish records what came of a task.
func (r *reporter) finish(o outcome) {
	t, now := o.task, time.Now()
	e := t.entry
	e.busy--
	if o.edited {
		e.edited = now
	}
	isNews := o.err != nil && !e.warned
	r.pacer.end(t, o.err == nil, isNews)
	if o.err == nil {
		e.succeed(t, now)
		return
	}

	failing := &e.backoffs[t.kind]
	failing.fail(o.err, now, r.EditGap)
	switch {
	case isNews:
		e.warned = true
		r.Log.Warn("cannot write its "+t.kind.String()+" on GitHub; trying again later", "run", t.view.ID, "error", o.err)
	case t.view.State == run.Ended && now.Sub(failing.since) > patience*r.EditGap:
		r.Log.Warn("gave up writing its "+t.kind.String()+" on GitHub", "run", t.view.ID, "error", o.err)
		e.written[t.kind] = written{version: t.version, at: now}
	}
}
