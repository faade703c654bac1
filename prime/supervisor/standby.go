package supervisor

import (
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/prime/guard"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// glanceLimit keeps a silent daemon from delaying a cancel.
const glanceLimit = 2 * time.Second

var errInspecting = errors.New("only the service writes the journal")

// Inspect returns a supervisor that moves nothing, for reading the journal
// while no service runs.
func Inspect(cfg Config) (*Supervisor, error) {
	j, err := journal.OpenAsItIs(cfg.journalFile())
	if errors.Is(err, journal.ErrOutdated) {
		j, err = migrate(cfg)
	}
	if err != nil {
		return nil, err
	}
	s, err := load(cfg, j)
	if err == nil {
		s.sweepHalts()
	}
	return s, err
}

// migrate opens an outdated journal, unless the service that wrote it is still at work on it.
func migrate(cfg Config) (*journal.Journal, error) {
	lock, err := cfg.lock()
	if errors.Is(err, ErrRunning) {
		return nil, errors.New("an older version of the service is running; `feature-factory service stop` stops it and leaves its runs working")
	} else if err != nil {
		return nil, err
	}
	defer lock.Close()
	return journal.Open(cfg.journalFile())
}

// Standby returns a supervisor for when the service is out of action. It knows
// what each session has spent by now, and of the commands it can only cancel. If
// the journal cannot be read, unread says why, and it knows only the runs that
// the guard has records of.
func Standby(ctx context.Context, cfg Config) (s *Supervisor, unread, err error) {
	if s, unread = Inspect(cfg); unread != nil {
		j, err := journal.InMemory()
		if err != nil {
			return nil, unread, err
		}
		if s, err = load(cfg, j); err != nil {
			return nil, unread, err
		}
	}

	ctx, cancel := context.WithTimeout(ctx, glanceLimit)
	defer cancel()
	records := s.guard.Records()
	for _, r := range s.Live() { // a service of the first release wrote none
		if r.Session.Link == run.Linked && !slices.ContainsFunc(records, func(rec guard.Record) bool { return rec.Run == r.ID }) {
			records = append(records, guard.RecordOf(*r, s.place(*r)))
			_ = s.guard.Write(records[len(records)-1]) // a cancel and a status matter more
		}
	}
	guard.Refresh(ctx, records)
	for _, rec := range records {
		r, err := s.Get(rec.Run)
		if err != nil {
			r = rec.AsRun()
		}
		if r.State != run.Ended {
			r.Spend.Used = r.Spend.Used.AtLeast(rec.Meter.Used)
			s.live.put(newEntry(r))
		}
	}
	s.sweepHalts()
	_ = s.guard.Ensure() // likewise
	return s, unread, nil
}

func (s *Supervisor) inspecting() bool { return s.lock == nil }
