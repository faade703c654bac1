package guard

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"feature-factory/prime/agent"
	"feature-factory/prime/run"
)

// pollLimit is how long a daemon gets to answer one poll.
const pollLimit = 5 * time.Second

// A pollResult says what one poll could find out about a session.
type pollResult int

const (
	spendKnown   pollResult = iota // Prime has reported what the session has spent.
	spendUnknown                   // The session may be spending, but Prime does not say.
	daemonGone                     // The session may be spending, and it has no daemon to ask.
	sessionGone                    // The session has no worker, so it cannot spend.
)

// A gauge keeps a record's meter up to date. It never changes the session.
type gauge struct {
	Record
	client *agent.Client // It is nil while the gauge is not connected.
	busy   bool          // At the last poll the session was spending, or may have been.
	// replies is Prime's last count of the driver's replies. It is 0 unless the session file has stopped growing.
	replies int
}

// poll asks Prime and reads the session file, and updates the meter from both.
func (g *gauge) poll(ctx context.Context) pollResult {
	session, usage, err := g.query(ctx)
	if err == nil {
		g.Place.Worker = session.WorkerPID
	} else {
		g.close()
	}
	offset := g.Cursor.Offset
	g.Cursor, _, _ = g.Cursor.Advance(g.Place.File) // If the file cannot be read, Prime's totals are used alone.
	if g.Cursor.Offset != offset {
		g.replies = 0
	} else if err == nil && g.Meter.Read(g.Cursor, usage, 0).Used.Tokens > g.Meter.Used.Tokens {
		g.countUnwrittenTurns(ctx)
	}

	// The guard cannot nudge an idle driver as the service does, so idle time does not count against the run.
	awaitsCommand := run.Background{Left: g.Left}.Awaits(session.Commands)
	busy := session.Busy || session.Children || session.QuotaParked || awaitsCommand
	g.Meter = g.Meter.Read(g.Cursor, usage, g.Read.WorkedSince(busy, g.Cursor.Active))
	g.Read = Now()
	g.busy = busy || err != nil

	anyProcess := agent.Place{Mark: g.Place.Mark} // Specialists can outlive both their daemon and the driver.
	switch {
	case err == nil:
		return spendKnown
	case errors.Is(err, agent.ErrWorkerFailed),
		errors.Is(err, agent.ErrUnknownSession) && !g.Place.WorkerLives(),
		errors.Is(err, agent.ErrNoDaemon) && (g.Cursor.Archived || !anyProcess.WorkerLives()):
		return sessionGone
	case errors.Is(err, agent.ErrNoDaemon):
		return daemonGone
	default:
		return spendUnknown
	}
}

// countUnwrittenTurns counts the turns of a driver that is spending although its session file does not grow, as happens
// on a full disk.
func (g *gauge) countUnwrittenTurns(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pollLimit)
	defer cancel()
	replies, err := g.client.Replies(ctx, g.Place.ActiveID)
	if err != nil {
		return
	}
	turns := &g.Meter.Used.Turns
	if g.replies > 0 { // A compaction resets Prime's count, so only increases are added.
		*turns += max(replies-g.replies, 0)
	}
	*turns = max(*turns, replies)
	g.replies = replies
}

// query asks the daemon for the session's state and usage, and connects first if need be.
func (g *gauge) query(ctx context.Context) (session agent.Session, usage agent.Usage, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollLimit)
	defer cancel()
	if g.client == nil {
		if g.client, err = agent.Dial(ctx, g.Place.Socket); err != nil {
			return session, usage, err
		}
	}
	if session, err = g.client.State(ctx, g.Place.ActiveID); err != nil {
		return session, usage, err
	}
	usage, err = g.client.Usage(ctx, g.Place.ActiveID)
	if err != nil && !g.diskFull() {
		err = nil // The session file shows the same spend, as long as it can be written.
	}
	return session, usage, err
}

// diskFull reports whether the session file may be missing what is spent. Prime
// goes on calling the model when it cannot write that file.
func (g *gauge) diskFull() bool {
	var disk unix.Statfs_t
	return unix.Statfs(g.Place.File, &disk) != nil || disk.Bavail*uint64(disk.Bsize) < 1<<20
}

func (g *gauge) close() {
	if g.client != nil {
		g.client.Close()
		g.client = nil
	}
}

// stopRecord returns a stop record of the session as it is now, without a reason.
func (g *gauge) stopRecord() run.StopRecord {
	return run.StopRecord{Run: g.Run, At: run.StopTime(time.Now(), g.AttemptStart, g.Opened), Used: g.Meter.Used}
}

// Refresh polls the session of each record once, and updates the record's meter in place.
func Refresh(ctx context.Context, records []Record) {
	var polls sync.WaitGroup
	for i := range records {
		polls.Go(func() {
			g := gauge{Record: records[i]}
			defer g.close()
			g.poll(ctx)
			records[i] = g.Record
		})
	}
	polls.Wait()
}
