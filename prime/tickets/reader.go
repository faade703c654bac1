package tickets

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"feature-factory/prime/dependencies"
	"feature-factory/prime/issues"
	"feature-factory/prime/preflight"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/secrets"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/clock"
)

// These are counted in beats, which are [Reader.Beat] long.
const (
	firstPause, lastPause = 5, 60 // between the readings of a ticket that cannot be read
	blockedPause          = 20    // between those of an issue that is blocked
)

// A Reader reads tickets, those of each repository one at a time.
type Reader struct {
	Runs         *runs.Table
	Issues       *issues.Finder
	Preflight    *preflight.Checker
	Dependencies *dependencies.Checker
	Secrets      *secrets.Redactor
	Claim        *statedir.Claim
	Beat         time.Duration
	LateAfter    time.Duration // A reading that takes this long no longer keeps any slot.
	Clock        clock.Clock
	Log          *slog.Logger
}

// A schedule has, by a run's id, when its ticket is to be read again.
type schedule map[string]retry

type retry struct {
	at    time.Time
	pause time.Duration
}

// A report says which runs of a repository a pass has tried.
type report struct {
	repo  string
	tried []*runs.Entry
}

// Watch reads tickets as they come due, until ctx is done.
func (rd *Reader) Watch(ctx context.Context) {
	retries := schedule{}
	busy := map[string]bool{}
	reports := make(chan report)
	for ctx.Err() == nil {
		changed := rd.Runs.Changed("")
		due, anyWaits := rd.due(retries)
		for repo, entries := range due {
			if !busy[repo] {
				busy[repo] = true
				go func() { reports <- report{repo, rd.readAll(ctx, entries)} }()
			}
		}

		var beat <-chan time.Time
		if anyWaits {
			beat = rd.Clock.After(rd.Beat)
		}
		select {
		case done := <-reports:
			delete(busy, done.repo)
			rd.postpone(retries, done.tried)
		case <-changed:
		case <-beat:
		case <-ctx.Done():
		}
	}
	for range busy {
		<-reports
	}
}

func waits(r *run.Run) bool { return r.State == run.Queued && r.Prerequisites.Ticket.Pending() }

// due returns, for each repository, the runs whose tickets are to be read now: first those that have never been tried,
// in the queue's order. It forgets the retries of runs that wait no more.
func (rd *Reader) due(retries schedule) (due map[string][]*runs.Entry, anyWaits bool) {
	maps.DeleteFunc(retries, func(id string, _ retry) bool {
		e := rd.Runs.Entry(id)
		return e == nil || !waits(e.Run())
	})
	waiting := slices.DeleteFunc(rd.Runs.Entries(), func(e *runs.Entry) bool { return !waits(e.Run()) })
	slices.SortFunc(waiting, func(a, b *runs.Entry) int {
		return cmp.Or(retries[a.Run().ID].at.Compare(retries[b.Run().ID].at), queue.Compare(a.Run(), b.Run()))
	})

	due = map[string][]*runs.Entry{}
	now := rd.Clock.Now()
	for _, e := range waiting {
		r := e.Run()
		needsResolver := r.Prerequisites.Ticket.Issue == run.Issue{}
		lacksCheckout := needsResolver && r.Prerequisites.PreflightFailure != ""
		if !lacksCheckout && !retries[r.ID].at.After(now) {
			due[r.Repo] = append(due[r.Repo], e)
		}
	}
	return due, len(waiting) > 0
}

// postpone sets the time of the next reading for those of the runs that still wait.
func (rd *Reader) postpone(retries schedule, tried []*runs.Entry) {
	for _, e := range tried {
		r := e.Run()
		pause := min(max(2*retries[r.ID].pause, firstPause*rd.Beat), lastPause*rd.Beat)
		switch {
		case r.Prerequisites.PreflightFailure != "": // Package preflight paces its own checks.
			pause = rd.Beat
		case !r.Prerequisites.Ticket.Unread:
			pause = blockedPause * rd.Beat
		}
		retries[r.ID] = retry{rd.Clock.Now().Add(pause), pause}
	}
}

// readAll reads the tickets of one repository's runs, and returns those that it has tried.
// It stops at one that was slow, so that a new ask does not wait behind all the rest.
func (rd *Reader) readAll(ctx context.Context, entries []*runs.Entry) (tried []*runs.Entry) {
	if rd.Claim.Check() != nil { // A resolver's checkout would put a new state directory where the lost one was.
		return entries
	}
	repo := entries[0].Run().Repo
	p := &pass{Reader: rd}
	defer p.closeResolver(ctx)
	for i, e := range entries {
		if !waits(e.Run()) {
			continue
		}
		late := time.AfterFunc(rd.LateAfter, func() { rd.releaseSlots(repo) })
		reading, done := e.WhileIn(ctx, run.Queued)
		result := p.read(reading, e)
		if reading.Err() == nil && result != nil {
			_, err := rd.Runs.ApplyAboutOthers(e, result)
			rd.Runs.LogFailure(e, err)
			e.Wake()
		}
		done()
		wasLate := !late.Stop()
		if wasLate && waits(e.Run()) || ctx.Err() != nil {
			return entries[:i+1]
		}
	}
	return entries
}

// releaseSlots lets other runs have the slots that are kept for the unread tickets of a repository.
func (rd *Reader) releaseSlots(repo string) {
	for _, e := range rd.Runs.Entries() {
		if r := e.Run(); r.Repo == repo && waits(r) {
			_, _ = rd.Runs.Apply(e, run.TicketLate{}) // The rules never refuse this, and it need not be stored.
		}
	}
}
