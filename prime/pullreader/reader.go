// Package pullreader is the one reader of where pull requests stand. It knows nothing of runs.
//
// It keeps the last [Reading] of each pull request. That saves a digest or a page from reading every open pull request
// in full, which would take several requests for each, against a limit of 5,000 an hour.
//
// There is one rule for freshness: a caller says as of when its answer must be true. It gets the last reading if that
// began later, or if GitHub has since confirmed that nothing has changed. Otherwise it gets a new one.
//
// The package guarantees that:
//
//   - Callers who want the same pull request at the same time share one reading.
//   - A reading's checks are always those of its head.
//   - No client, and so no token, is kept between calls.
package pullreader

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
)

// unusedLimit is how long a reading is kept that nobody renews.
const unusedLimit = time.Hour

// A Target is a pull request, and the way to it.
type Target struct {
	Key string // Key is unique to the pull request.
	// Find reads the pull request, and returns the client of the repository that holds it.
	Find func(context.Context) (github.Client, pull.Request, error)
	// Client returns that client, once a reading has named the repository. It sends no request.
	Client func(ctx context.Context, repo string) (github.Client, error)
}

// A Reading is the state of a pull request when it was last read.
type Reading struct {
	Pull   pull.Request // It is zero if the pull request could not be read.
	Checks pull.Checks  // These are the checks of its head, or zero if they were not read.
	Err    error        // It says why Pull, or else Checks, is zero.
	// Costly says that GitHub would not tell a batch whether it had changed, so that each batch reads it in full.
	Costly bool

	at   time.Time // The reading of Pull began then.
	mark string    // It is the Mark of a [github.Summary] that was taken before Checks were read.
}

// A Reader is safe for concurrent use. The zero value is ready, and runs nothing between calls.
type Reader struct {
	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	turn chan struct{} // turn holds a value while someone reads. Unlike a wait for a mutex, a wait for it can be cancelled.
	last atomic.Pointer[Reading]
	used time.Time // The reader's mu guards it.
}

func (r *Reader) entry(key string) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[string]*entry{}
	}
	e := r.entries[key]
	if e == nil {
		e = &entry{turn: make(chan struct{}, 1)}
		e.last.Store(&Reading{})
		r.entries[key] = e
	}
	e.used = time.Now()
	return e
}

// Prune forgets the readings that have not been renewed or confirmed for an hour.
func (r *Reader) Prune() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, e := range r.entries {
		if time.Since(e.used) > unusedLimit {
			delete(r.entries, key)
		}
	}
}

// update replaces the last reading of a pull request by what read makes of it. One that was cut short is not kept.
func (r *Reader) update(ctx context.Context, key string, read func(last Reading) Reading) Reading {
	e := r.entry(key)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return Reading{Err: ctx.Err()}
	}
	next := read(*e.last.Load())
	if ctx.Err() == nil {
		e.last.Store(&next)
	}
	return next
}

// Last returns the last reading of a pull request, which is zero if there is none. It never waits. It does not renew
// the reading, so [Reader.Prune] forgets one that is only shown.
func (r *Reader) Last(key string) Reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[key]; e != nil {
		return *e.last.Load()
	}
	return Reading{}
}

// Pull returns a pull request as of that time or later.
func (r *Reader) Pull(ctx context.Context, t Target, asOf time.Time) (pull.Request, error) {
	reading := r.update(ctx, t.Key, func(last Reading) Reading {
		if last.at.After(asOf) {
			return last
		}
		next, _ := find(ctx, t, last)
		return next
	})
	if reading.Pull.Status == "" {
		return pull.Request{}, reading.Err
	}
	return reading.Pull, nil
}

// find reads a pull request anew. The last reading's checks are kept while they are judged by the same facts.
func find(ctx context.Context, t Target, last Reading) (Reading, github.Client) {
	next := Reading{at: time.Now()}
	client, p, err := t.Find(ctx)
	if err != nil {
		next.Err = err
		return next, client
	}
	next.Pull = p
	if was := last.Pull; p.Status == pull.Open && p.Head == was.Head && p.Base == was.Base && p.Draft == was.Draft {
		next.Checks = last.Checks
		next.mark = last.mark
	}
	return next, client
}

// judge reads and judges the checks of a pull request's head. required returns what a base requires.
func judge(
	ctx context.Context, client github.Client, p pull.Request, required func(context.Context, string) ([]string, error),
) (pull.Checks, error) {
	reports, err := client.Checks(ctx, p.Head)
	if err != nil {
		return pull.Checks{}, err
	}
	demands := pull.Demands{Draft: p.Draft}
	if checks := pull.Judge(reports, demands); len(checks.Running) > 0 {
		// No required check counts as missing while others run, so the requirements need not be read yet.
		return checks, nil
	}
	if demands.Required, err = required(ctx, p.Base); err != nil {
		return pull.Checks{}, err
	}
	return pull.Judge(reports, demands), nil
}
