package supervisor

import (
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/guard"
	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// glanceLimit keeps a silent daemon from delaying a cancel.
const glanceLimit = 2 * time.Second

var errInspecting = errors.New("only the service writes the journal")

// Inspect returns a supervisor that moves nothing, for reading the journal
// while no service runs.
func Inspect(cfg Config) (*Supervisor, error) {
	j, err := journal.OpenAsItIs(journalFile(cfg.StateDir))
	if errors.Is(err, journal.ErrOutdated) {
		j, err = migrate(cfg)
	}
	if err != nil {
		return nil, err
	}
	s, err := load(cfg, j)
	if err == nil {
		_ = s.sweepHalts() // it cannot fail for one that only inspects
	}
	return s, err
}

// migrate opens an outdated journal, unless the service that wrote it is still at work on it.
func migrate(cfg Config) (*journal.Journal, error) {
	lock, err := lockStateDir(cfg.StateDir)
	if errors.Is(err, ErrRunning) {
		return nil, errors.New("an older version of the service is running; `feature-factory service stop` stops it and leaves its runs working")
	} else if err != nil {
		return nil, err
	}
	defer lock.Close()
	return journal.Open(journalFile(cfg.StateDir))
}

// Standby returns a supervisor for when the service is out of action. Of the commands
// it can only cancel and pause. If the journal cannot be read, unread says why, and
// after [Supervisor.CatchUp] it knows only the runs that the guard has records of.
func Standby(cfg Config) (s *Supervisor, unread, err error) {
	if s, unread = Inspect(cfg); unread == nil {
		s.distrusted, _ = s.journalIsBehind() // a journal that cannot tell fails at the next query too
		s.readPause()
		return s, nil, nil
	}
	j, err := journal.InMemory()
	if err == nil {
		s, err = load(cfg, j)
	}
	if err != nil {
		return nil, unread, err
	}
	s.unread = true
	return s, unread, nil
}

// CatchUp has a standby supervisor find out what each session has spent and done by now.
func (s *Supervisor) CatchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	records := s.guard.Records()
	recorded := len(records)
	for _, r := range s.Live() { // a session is open for a moment before it has a record
		if r.Session.Link == run.Linked && !slices.ContainsFunc(records, func(rec guard.Record) bool { return rec.Run == r.ID }) {
			records = append(records, guard.RecordOf(*r, s.place(*r)))
		}
	}
	if !s.distrusted { // or they may be sessions that have ended since, whose spend the guard's day has already
		for _, rec := range records[recorded:] {
			_ = s.guard.Write(rec) // a cancel and a status matter more
		}
	}
	guard.Refresh(ctx, records)
	for _, rec := range records {
		if _, err := s.Get(rec.Run); err != nil {
			s.live.put(newEntry(rec.AsRun()))
		}
		if e := s.entry(rec.Run); e != nil {
			_, _ = s.apply(e, s.glimpse(*e.run(), rec), "") // it is never refused, and never stored
		}
	}
	if day, found := s.guardsDay(records[:recorded]); found && (s.unread || s.distrusted) {
		s.ledger.replace(day.Minutes)
	}
	_ = s.sweepHalts()   // likewise
	_ = s.guard.Ensure() // likewise
}

func (s *Supervisor) glimpse(r run.Run, rec guard.Record) run.Glimpsed {
	in := run.Glimpsed{Used: rec.Meter.Used, Active: rec.Cursor.Active}
	if r.Kind != run.KindRevision && r.Binding.FactoryID != "" {
		in.Factory = (&factory.Watcher{Repo: r.Repo, ID: r.Binding.FactoryID, Secrets: s.Secrets(r)}).Read()
	}
	return in
}

// SpendByDay returns what all runs together have spent on each of the n calendar days that end with today.
func (s *Supervisor) SpendByDay(today time.Time, n int) ([]queue.Spend, error) {
	days, err := s.journal.SpendByDay(today, n)
	if err != nil || !s.inspecting() {
		return days, err
	}
	// What has been spent since the service went away is in no journal yet.
	stored, err := s.journal.Spend(today.Add(-queue.Window))
	days[n-1] = days[n-1].Plus(s.limits().Day.Spent().Beyond(queue.Day{Minutes: stored}.Spent()))
	return days, err
}

func (s *Supervisor) inspecting() bool { return s.claim == nil }
