package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/commands"
	"feature-factory/prime/dependencies"
	"feature-factory/prime/following"
	"feature-factory/prime/guarding"
	"feature-factory/prime/holds"
	"feature-factory/prime/journal"
	"feature-factory/prime/preflight"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/sessions"
	"feature-factory/prime/stacks"
	"feature-factory/prime/statedir"
	"feature-factory/prime/storage"
	"feature-factory/prime/tickets"
	"feature-factory/prime/util/clock"
)

// A Supervisor is the part of the service that looks after runs. It is safe for concurrent use.
type Supervisor struct {
	// The desk carries out its verbs through these.
	View     *View
	Admitter *admission.Admitter
	Commands *commands.Commands
	Cleaner  *storage.Cleaner

	cfg   Config
	claim *statedir.Claim
	runs  *runs.Table

	records   *guarding.Records
	stops     *guarding.Stops
	holds     *holds.Holds
	preflight *preflight.Checker
	tickets   *tickets.Reader
	scheduler *scheduler.Scheduler
	waiter    *dependencies.Waiter
	stacks    *stacks.Keeper
	sessions  *sessions.Config
	following *following.Following
	pool      func(context.Context)

	opened     time.Time
	stop       context.CancelFunc
	goroutines sync.WaitGroup
}

// Open takes the state directory, and carries on with the runs in its journal.
// It returns [statedir.ErrRunning] while another supervisor has the directory.
func Open(cfg Config) (*Supervisor, error) {
	cfg = cfg.WithDefaults()
	claim, err := cfg.Settings.Dir.Claim()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Supervisor{cfg: cfg, claim: claim, opened: cfg.Clock.Now(), stop: stop}
	if err := s.load(ctx); err != nil {
		stop()
		return nil, errors.Join(err, claim.Close())
	}
	if err = s.join(); err == nil {
		err = s.checkJournal(ctx)
	}
	if err != nil {
		s.stopGoroutines()
		return nil, errors.Join(err, s.release()) // The guard keeps its copy of the day, which may be the only true one.
	}
	s.records.EndStrays(ctx)
	statedir.NoteCompared(claim.Journal, cfg.Clock.Now())
	s.start(ctx)
	return s, nil
}

// start starts the loop of each live run, and the duties that belong to no one run.
func (s *Supervisor) start(ctx context.Context) {
	tx := s.runs.Begin()
	defer tx.End()
	_ = s.stops.Sweep(tx) // An ask meets the same failure, and reports it.
	for _, e := range s.runs.Entries() {
		s.startLoop(ctx, e)
	}
	s.scheduler.Schedule(tx)

	for _, duty := range []func(context.Context){
		s.pool,
		s.scheduler.Run,
		s.watchQueue,
		s.tickets.Watch,
		s.stacks.Watch,
		s.following.WatchFeeds,
		s.following.WatchEnded,
		s.View.Merges.Run,
		s.View.Secrets.MigrateAll,
	} {
		s.goroutines.Go(func() { duty(ctx) })
	}
}

// watchQueue looks after the runs that cannot start, for as long as the state directory is ours.
func (s *Supervisor) watchQueue(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.goroutines.Go(func() { s.preflight.WatchQueue(ctx) })
	for clock.Sleep(ctx, s.cfg.Clock, s.cfg.Rules.Recheck) == nil {
		if s.claim.Check() != nil {
			return
		}
		s.holds.Pace()
	}
}

// Close stops supervising. Runs go on working, under the guard.
func (s *Supervisor) Close() error {
	s.stopGoroutines()
	if !s.claim.IsLost() {
		_ = s.View.Queue.Ledger.CopyToGuard() // If this fails, the guard keeps its last copy.
	}
	return s.release()
}

// release gives up the state directory.
func (s *Supervisor) release() error {
	s.records.Keeper.Close()
	return s.claim.Close()
}

func (s *Supervisor) stopGoroutines() {
	tx := s.runs.Begin()
	tx.Close()
	s.stop()
	tx.End()
	s.goroutines.Wait()
}

// Journal returns the journal, in which a door may keep its own records.
func (s *Supervisor) Journal() *journal.Journal { return s.claim.Journal }

// AwaitFirstPolls returns once this supervisor has polled each run that has a session, or after two seconds.
// Until then a view would show the spend and the state that the last service knew.
func (s *Supervisor) AwaitFirstPolls(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	stale := func(r *run.Run) bool { return r.Link() == run.Linked && r.Session().Observed.Before(s.opened) }
	for slices.ContainsFunc(s.runs.Own(), stale) {
		if clock.Sleep(ctx, s.cfg.Clock, 5*time.Millisecond) != nil {
			return
		}
	}
}
