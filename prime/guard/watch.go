package guard

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A pace says how often the guard polls a session, and how long it waits before it stops one.
type pace struct {
	poll    time.Duration // This is the time between two polls.
	overCap time.Duration // A run may be over a cap for this long.
	unknown time.Duration // A run's spend may be unknown for this long.
}

var (
	// withService leaves a running service the time to act first. The service stops a run within three seconds, and
	// replaces a silent daemon after a minute.
	withService = pace{poll: 3 * time.Second, overCap: 4 * time.Second, unknown: 90 * time.Second}
	// withoutService waits only for Prime 0.8, which takes up to seven seconds to replace its own daemon.
	withoutService = pace{poll: 2 * time.Second, unknown: 10 * time.Second}
)

// A guard watches the runs of one directory.
type guard struct {
	dir           Dir
	lastHeartbeat atomic.Pointer[time.Time]
	stopRecords   atomic.Pointer[[]run.StopRecord]
	tally         tally
}

// serviceIsAway reports whether the service has missed two heartbeats in a row.
func (g *guard) serviceIsAway() bool {
	return time.Since(*g.lastHeartbeat.Load()) >= heartbeat*5/2
}

// watchAll watches each run that has a record. It returns once the service is away and no session is left.
func (g *guard) watchAll(ctx context.Context) {
	var watched sync.Map // Its keys are run ids.
	for {
		g.stopRecords.Store(new(g.dir.StopRecords()))
		g.tally.refresh(g.dir)
		for _, id := range g.dir.runs() {
			if _, known := watched.LoadOrStore(id, nil); !known {
				go func() {
					defer watched.Delete(id)
					w := watcher{guard: g, id: id}
					w.watch(ctx)
				}()
			}
		}
		time.Sleep(heartbeat)
		if isEmpty(&watched) && g.serviceIsAway() {
			return
		}
	}
}

func isEmpty(m *sync.Map) bool {
	for range m.Range {
		return false
	}
	return true
}

// A watcher watches one session of one run.
type watcher struct {
	guard *guard
	id    string

	stored  Record // This is the record as the service wrote it last.
	deleted bool   // The record's file is gone, although the session lives.
	gauge   gauge
	daily   dailyCapWatch

	// These say since when the run has been over a cap, and since when its spend has been unknown. Each is zero while
	// that is not so.
	overCapSince, unknownSince time.Time
}

// watch polls the session, and stops it if need be. It returns when the session has ended.
func (w *watcher) watch(ctx context.Context) {
	defer w.gauge.close()
	for w.reload() {
		began := time.Now()
		result := w.gauge.poll(ctx)
		overDailyCap := w.guard.tally.reached(w.id, queue.SpendOf(w.gauge.Meter.Used))
		mustSuspend := w.daily.mustSuspend(overDailyCap, w.gauge)
		if result == sessionGone {
			return
		}
		w.overCapSince = since(w.overCapSince, began, w.overOwnCap() || mustSuspend)
		w.unknownSince = since(w.unknownSince, began, result != spendKnown)

		if why, due := w.reasonToStop(result); due {
			w.guard.stop(ctx, w.gauge.Record, why)
		}
		// All watchers wake at the same moments, which lets the process sleep in between.
		interval := w.pollInterval()
		time.Sleep(time.Until(time.Now().Truncate(interval).Add(interval)))
	}
}

// reload reads the run's record again, and reports whether its session is still to be watched.
func (w *watcher) reload() bool {
	rec, err := w.guard.dir.read(w.id)
	w.deleted = errors.Is(err, fs.ErrNotExist)
	isFirst := w.stored.Run == ""
	if err != nil {
		// The record as it was last read is better than none.
		return !isFirst && !released(w.gauge.Place, err)
	}
	if !isFirst && !rec.Opened.Equal(w.stored.Opened) {
		return false // The run has a new session, which gets a new watcher.
	}
	if !rec.Read.Wall.Equal(w.stored.Read.Wall) || rec.Meter != w.stored.Meter {
		// On a full disk the service cannot count turns, so the guard's own count may be the higher one.
		turns := max(w.gauge.Meter.Used.Turns, rec.Meter.Used.Turns)
		w.stored = rec
		w.gauge.Record = rec
		w.gauge.Meter.Used.Turns = turns
	}
	return true
}

func (w *watcher) overOwnCap() bool { return w.gauge.Meter.Reached() != "" }

// reasonToStop returns the stop record for the session, and whether the session is to be stopped now.
func (w *watcher) reasonToStop(result pollResult) (why run.StopRecord, due bool) {
	away := w.guard.serviceIsAway()
	limits := withService
	if away {
		limits = withoutService
	}
	if result == daemonGone || result == spendUnknown && w.gauge.diskFull() {
		// The service cannot read this spend either, so there is no point in waiting for it.
		limits.unknown = withoutService.unknown
	}

	why = w.gauge.stopRecord()
	switch {
	case away && w.guard.isCancelled(w.stored):
		// Whoever cancelled the run was interrupted before the session had ended.
		why.Outcome = run.Cancelled
	case away && w.deleted:
		// The state directory is gone, so no command could find the run to cancel it.
		why.Suspended = true
	case hasLasted(w.overCapSince, limits.overCap):
		if w.overOwnCap() {
			why.Outcome = run.OutOfBudget
		} else {
			why.Suspended = true // The daily cap only suspends a run.
		}
	case hasLasted(w.unknownSince, limits.unknown):
		// Without an outcome the run goes on, in a new session whose spend can be read.
	default:
		return run.StopRecord{}, false
	}
	return why, true
}

// pollInterval returns the time between two polls, which is short while the session may have to be stopped.
func (w *watcher) pollInterval() time.Duration {
	switch {
	case !w.overCapSince.IsZero(), !w.unknownSince.IsZero():
		return heartbeat
	case w.guard.serviceIsAway():
		return withoutService.poll
	default:
		return withService.poll
	}
}

// released reports whether a record is missing because the service has ended its session. The record may instead
// have been deleted with the state directory, while the session goes on working.
func released(place agent.Place, readErr error) bool {
	return errors.Is(readErr, fs.ErrNotExist) && (place.Worker == 0 || !place.WorkerLives())
}

// since returns when a condition became true, or zero if it is false now. began is the previous result.
func since(began, now time.Time, isTrue bool) time.Time {
	switch {
	case !isTrue:
		return time.Time{}
	case began.IsZero():
		return now
	default:
		return began
	}
}

// hasLasted reports whether a condition, which became true at began, has been true for that long.
func hasLasted(began time.Time, limit time.Duration) bool {
	return !began.IsZero() && time.Since(began) >= limit
}

// isCancelled reports whether a stop record cancels the run's present attempt.
func (g *guard) isCancelled(rec Record) bool {
	return slices.ContainsFunc(*g.stopRecords.Load(), func(stop run.StopRecord) bool {
		return stop.Outcome == run.Cancelled && stop.Covers(rec.Run, rec.AttemptStart)
	})
}

// stop ends the session of a record, unless the service has already released it. If that fails, the next poll finds
// the session again.
func (g *guard) stop(ctx context.Context, rec Record, why run.StopRecord) {
	unlock := lockForStop(ctx, rec.Place)
	defer unlock()
	latest, err := g.dir.read(rec.Run)
	replaced := err == nil && !latest.Opened.Equal(rec.Opened)
	if replaced || released(rec.Place, err) {
		return
	}
	// A state directory that someone has deleted is not created again.
	if _, err := os.Stat(string(g.dir)); err == nil {
		_ = g.dir.Leave(why) // Ending the spend matters more than recording the reason.
	}
	_ = rec.Place.End(ctx)
}
