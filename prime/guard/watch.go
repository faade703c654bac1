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
	"feature-factory/prime/util/stack"
)

// A pace says how closely the guard watches, and how long it bears with a fault.
type pace struct {
	look   time.Duration // between looks at a session
	over   time.Duration // that a run may be over a cap
	hidden time.Duration // that its spend may be out of sight
}

var (
	// While the service attends it acts first: it stops a run within three seconds, and
	// replaces a silent daemon after a minute.
	attended = pace{look: 3 * time.Second, over: 4 * time.Second, hidden: 90 * time.Second}
	// Prime 0.8 takes up to seven seconds to replace its own daemon.
	alone = pace{look: 2 * time.Second, hidden: 10 * time.Second}
)

// A guard watches the runs of one directory.
type guard struct {
	dir   Dir
	heard atomic.Pointer[time.Time] // the last beat of the service
	halts atomic.Pointer[[]run.Halt]
	tally tally
}

func (g *guard) pace() pace {
	if time.Since(*g.heard.Load()) < beat*5/2 {
		return attended
	}
	return alone
}

// watchAll returns once the service is away and no session is left.
func (g *guard) watchAll(ctx context.Context) {
	var watched sync.Map // of run ids
	for {
		g.halts.Store(new(g.dir.Halts()))
		g.tally.refresh(g.dir)
		for _, id := range g.dir.runs() {
			if _, known := watched.LoadOrStore(id, nil); !known {
				go func() {
					defer watched.Delete(id)
					g.watch(ctx, id)
				}()
			}
		}
		time.Sleep(beat)
		idle := true
		watched.Range(func(_, _ any) bool { idle = false; return false })
		if idle && g.pace() == alone {
			return
		}
	}
}

// watch returns when a run has no session, having stopped it if need be.
func (g *guard) watch(ctx context.Context, id string) {
	var written Record
	var now gauge
	defer now.close()
	var overSince, hiddenSince time.Time
	var atCap dayWatch
	for {
		rec, err := g.dir.read(id)
		unrecorded := errors.Is(err, fs.ErrNotExist)
		switch {
		case err != nil && (written.Run == "" || released(now.Place, err)):
			return
		case err != nil: // the record as last read is better than none
		case written.Run != "" && !rec.Opened.Equal(written.Opened):
			return // the next watch takes up the new session
		case !rec.Read.Wall.Equal(written.Read.Wall) || rec.Meter != written.Meter:
			turns := now.Meter.Used.Turns // which the service cannot count on a full disk
			written, now.Record = rec, rec
			now.Meter.Used.Turns = max(turns, rec.Meter.Used.Turns)
		}

		began := time.Now()
		var sight sight
		stack.Fresh(func() { sight = now.look(ctx) })
		over, pause := now.Meter.Reached() != "", atCap.due(g.tally.reached(id, queue.SpendOf(now.Meter.Used)), now)
		overSince = since(overSince, began, over || pause)
		hiddenSince = since(hiddenSince, began, sight != seen)
		pace := g.pace()
		if sight == adrift || sight == hidden && now.diskFull() { // the service cannot see it either
			pace.hidden = alone.hidden
		}
		switch {
		case sight == gone:
			return
		case g.cancelled(written) && pace.look == alone.look: // whoever cancelled it was cut short
			g.stop(ctx, now.Record, now.halt(run.Cancelled))
		case unrecorded && pace.look == alone.look: // the state directory is gone, so no command could name the run any more
			why := now.halt("")
			why.Paused = true
			g.stop(ctx, now.Record, why)
		case !overSince.IsZero() && time.Since(overSince) >= pace.over:
			why := now.halt(run.OutOfBudget)
			if !over {
				why.Outcome, why.Paused = "", true
			}
			g.stop(ctx, now.Record, why)
		case !hiddenSince.IsZero() && time.Since(hiddenSince) >= pace.hidden:
			g.stop(ctx, now.Record, now.halt(""))
		}
		if !overSince.IsZero() || !hiddenSince.IsZero() {
			pace.look = beat
		}
		// All runs are looked at on the same beat, which lets the process sleep in between.
		time.Sleep(time.Until(time.Now().Truncate(pace.look).Add(pace.look)))
	}
}

// released reports whether a record is missing because the service has ended its
// session. It may instead have gone with the state directory, while the run works on.
func released(place agent.Place, readErr error) bool {
	return errors.Is(readErr, fs.ErrNotExist) && (place.Worker == 0 || !place.WorkerLives())
}

// since returns when a condition began to hold, or zero if it does not.
func since(began, now time.Time, holds bool) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case began.IsZero():
		return now
	default:
		return began
	}
}

func (g *guard) cancelled(rec Record) bool {
	return slices.ContainsFunc(*g.halts.Load(), func(h run.Halt) bool {
		return h.Outcome == run.Cancelled && h.Covers(rec.Run, rec.Granted)
	})
}

// stop ends the session of a record, unless the service has already released it.
// A stop that fails shows at the next look.
func (g *guard) stop(ctx context.Context, rec Record, why run.Halt) {
	defer holdOff(ctx, rec.Place)()
	if latest, err := g.dir.read(rec.Run); released(rec.Place, err) || err == nil && !latest.Opened.Equal(rec.Opened) {
		return
	}
	if _, err := os.Stat(string(g.dir)); err == nil { // a state directory that was deleted is not made again
		_ = g.dir.Leave(why) // the money matters more than the reason
	}
	_ = rec.Place.End(ctx)
}
