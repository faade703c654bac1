// Package offline is for a command that finds no service: it has a read-only view of the runs, and a canceller.
//
// It guarantees that it stores no run and starts none, and that a run can
// be found and cancelled whatever state the journal is in. Nothing in it is safe for concurrent use.
package offline

import (
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/prime/guard"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/broadcast"
)

// refreshLimit keeps a silent daemon from delaying a cancel.
const refreshLimit = 2 * time.Second

// A State is what the files in the state directory say of the runs and the queue.
type State struct {
	View *supervisor.View
	// Unread says why the journal cannot be read. The view then has only the runs that [State.CatchUp] finds.
	Unread error
	// Pool is told of cancels and pauses, if the machine is in one. Its other machines work on without this service.
	Pool Pool
	// Member says that the machine is in a pool and is not its front, so that it knows little but its own runs.
	Member bool

	cfg     supervisor.Config
	journal *journal.Journal
	runs    runs.Copy
	behind  bool // the journal has lost what it once knew
}

// Open reads the state directory. A journal that cannot be read is no failure: see [State.Unread].
func Open(ctx context.Context, cfg supervisor.Config) (*State, error) {
	cfg = cfg.WithDefaults()
	s, unread := read(ctx, cfg, func() (*journal.Journal, error) { return openJournal(cfg.Settings.Dir) })
	if unread != nil {
		var err error
		if s, err = read(ctx, cfg, journal.InMemory); err != nil {
			return nil, err
		}
		s.Unread = unread
		return s, nil
	}
	// If this fails, so does the next query, which reports it.
	s.behind, _ = s.View.Dir.JournalIsBehind(s.journal, cfg.Clock.Now())
	if s.behind {
		s.View.Queue.Pause.AssumeFrozen()
	}
	return s, nil
}

func read(ctx context.Context, cfg supervisor.Config, open func() (*journal.Journal, error)) (*State, error) {
	j, err := open()
	if err != nil {
		return nil, err
	}
	s := &State{cfg: cfg, journal: j}
	if s.runs, err = runs.ReadCopy(j); err == nil {
		s.View, err = supervisor.NewView(ctx, cfg, j, s.runs.Index, new(broadcast.Signal))
	}
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	s.assumeStops(s.View.Dir.Guard().StopRecords())
	return s, nil
}

// openJournal opens the journal. It first migrates an outdated one, unless the service that wrote that is still at work on it.
func openJournal(dir statedir.Dir) (*journal.Journal, error) {
	j, err := journal.OpenAsItIs(dir.Journal())
	if !errors.Is(err, journal.ErrOutdated) {
		return j, err
	}
	claim, err := dir.Claim()
	if errors.Is(err, statedir.ErrRunning) {
		return nil, errors.New("an older version of the service is running; " +
			"`feature-factory service stop` stops it and leaves its runs working")
	}
	if err != nil {
		return nil, err
	}
	if err := claim.Close(); err != nil {
		return nil, err
	}
	return journal.OpenAsItIs(dir.Journal())
}

// Journal returns the journal, for reading what a door keeps there.
func (s *State) Journal() *journal.Journal { return s.journal }

// Close closes the journal.
func (s *State) Close() error { return s.journal.Close() }

// assume shows a live run as an input would leave it.
func (s *State) assume(before *run.Run, in run.Input) {
	change, _ := s.cfg.Rules.Step(*before, in, s.cfg.Clock.Now()) // The rules never refuse an observation.
	s.runs.Assume(change.Run)
	s.View.Queue.Ledger.Count(before, &change.Run)
}

// assumeStops shows the runs as the next service will leave them once it has read those stop records.
func (s *State) assumeStops(stops []run.StopRecord) {
	for _, stop := range stops {
		for _, r := range s.runs.Live() {
			if stop.Covers(r.ID, r.Spend.AttemptStart) && !r.Site.MayBeElsewhere() {
				s.assume(r, stop)
			}
		}
	}
}

// CatchUp finds out what each session has spent and done by now, and makes sure that a guard enforces their caps.
func (s *State) CatchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, refreshLimit)
	defer cancel()
	dir := s.View.Dir.Guard()
	records := dir.Records()
	onDisk := len(records)
	records = append(records, s.missingRecords(records)...)
	// A journal that is behind may list sessions that have ended since. The guard's
	// day has counted their spend already, so no record is written for them.
	if !s.behind {
		for _, rec := range records[onDisk:] {
			_ = dir.Write(rec) // A failure must not keep a cancel or a status from working.
		}
	}

	guard.Refresh(ctx, records)
	for _, rec := range records {
		if _, err := s.runs.Get(rec.Run); err != nil {
			s.runs.Assume(rec.AsRun())
		}
		if e := s.runs.Entry(rec.Run); e != nil {
			s.assume(e.Run(), s.progress(*e.Run(), rec))
		}
	}
	if s.Unread != nil || s.behind {
		s.View.Queue.Ledger.Restore(records[:onDisk])
	}
	s.assumeStops(dir.StopRecords())
	_ = dir.Ensure() // A failure must not keep a cancel or a status from working.
}

// missingRecords returns a record for each session that has none. A session is open for a moment before it has one.
func (s *State) missingRecords(records []guard.Record) (missing []guard.Record) {
	for _, r := range s.runs.Own() {
		hasRecord := slices.ContainsFunc(records, func(rec guard.Record) bool { return rec.Run == r.ID })
		if r.Link() == run.Linked && !hasRecord {
			missing = append(missing, guard.RecordOf(*r, s.View.Dir.Place(*r)))
		}
	}
	return missing
}

// progress returns what a run's record and files show of it.
func (s *State) progress(r run.Run, rec guard.Record) run.OfflineSnapshot {
	in := run.OfflineSnapshot{Used: rec.Meter.Used, Active: rec.Cursor.Active}
	if !r.IsRevision() && r.Build().FactoryID != "" {
		watcher := r.Watcher()
		watcher.Secrets = s.View.Secrets.Known(r)
		in.Skill = watcher.Read()
	}
	return in
}
