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

// lookLimit bounds one look at a daemon.
const lookLimit = 5 * time.Second

// A sight is what a look at a session showed.
type sight int

const (
	seen   sight = iota // its spend is known
	hidden              // it may be spending, but Prime does not say
	adrift              // likewise, and it has no daemon that could
	gone                // it has no worker, and cannot spend
)

// A gauge keeps a record's meter up to date. It only reads.
type gauge struct {
	Record
	client  *agent.Client // nil while not connected
	busy    bool          // at the last look, it was spending or may have been
	replies int           // as Prime last counted them for a file that cannot be written; 0 otherwise
}

func (g *gauge) look(ctx context.Context) sight {
	session, usage, err := g.ask(ctx)
	if err == nil {
		g.Place.Worker = session.WorkerPID
	} else {
		g.close()
	}
	read := g.Cursor.Offset
	g.Cursor, _, _ = g.Cursor.Advance(g.Place.File) // if the file cannot be read, Prime's totals stand in
	if g.Cursor.Offset != read {
		g.replies = 0
	} else if err == nil && g.Meter.Read(g.Cursor, usage, 0).Used.Tokens > g.Meter.Used.Tokens {
		g.countUnfiledTurns(ctx)
	}

	// Unlike the service, the guard sends no nudges, so an idle driver's time is not the run's fault.
	busy := session.Busy || session.Children || session.QuotaParked || run.Background{Left: g.Left}.Awaits(session.Commands)
	g.Meter = g.Meter.Read(g.Cursor, usage, g.Read.WorkedSince(busy, g.Cursor.Active))
	g.Read, g.busy = Now(), busy || err != nil

	anyProcess := agent.Place{Mark: g.Place.Mark} // specialists can outlive both their daemon and the driver
	switch {
	case err == nil:
		return seen
	case errors.Is(err, agent.ErrWorkerFailed),
		errors.Is(err, agent.ErrUnknownSession) && !g.Place.WorkerLives(),
		errors.Is(err, agent.ErrNoDaemon) && (g.Cursor.Archived || !anyProcess.WorkerLives()):
		return gone
	case errors.Is(err, agent.ErrNoDaemon):
		return adrift
	default:
		return hidden
	}
}

// countUnfiledTurns counts the turns of a driver that spends although its session
// file stands still, as it does on a full disk.
func (g *gauge) countUnfiledTurns(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	replies, err := g.client.Replies(ctx, g.Place.ActiveID)
	if err != nil {
		return
	}
	turns := &g.Meter.Used.Turns
	if g.replies > 0 { // a compaction starts Prime's count again, so only its rises are added
		*turns += max(replies-g.replies, 0)
	}
	*turns, g.replies = max(*turns, replies), replies
}

func (g *gauge) ask(ctx context.Context) (session agent.Session, usage agent.Usage, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	if g.client == nil {
		if g.client, err = agent.Dial(ctx, g.Place.Socket); err != nil {
			return session, usage, err
		}
	}
	if session, err = g.client.State(ctx, g.Place.ActiveID); err != nil {
		return session, usage, err
	}
	if usage, err = g.client.Usage(ctx, g.Place.ActiveID); !g.diskFull() {
		err = nil // the session file tells as much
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

func (g *gauge) halt(outcome run.Outcome) run.Halt {
	return run.Halt{Run: g.Run, At: run.HaltTime(time.Now(), g.Granted, g.Opened), Outcome: outcome, Used: g.Meter.Used}
}

// Refresh brings the meters of records up to date, as far as their sessions tell.
func Refresh(ctx context.Context, records []Record) {
	var looks sync.WaitGroup
	for i := range records {
		looks.Go(func() {
			g := gauge{Record: records[i]}
			defer g.close()
			g.look(ctx)
			records[i] = g.Record
		})
	}
	looks.Wait()
}
