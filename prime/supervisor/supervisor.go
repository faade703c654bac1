// Package supervisor admits runs, queues them, and sees each to its end.
//
// One goroutine per live run observes it, asks [run.Rules] what follows, stores
// the answer and carries it out. The package guarantees that:
//
//   - one supervisor at a time works on a state directory;
//   - a command that returns without error is on disk, and one repeated with the
//     same [Asker.Key] takes effect once;
//   - a cancel works even if the journal cannot be written;
//   - no driver is prompted unless the guard has its run's record;
//   - no command waits for Prime, but for a few seconds to revive a run that is being stopped;
//   - closing the supervisor, or killing it, leaves runs working, and the next
//     one takes them up where they are;
//   - text that it takes from a run has been redacted, and a run's environment
//     is never stored.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"feature-factory/prime/github"
	"feature-factory/prime/guard"
	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// MaxQueue is the most runs that may wait for a slot.
const MaxQueue = 1000

// ErrRunning is returned by [Open] while another supervisor holds the state directory.
var ErrRunning = errors.New("another feature-factory service is running")

// Config says where runs live and how they are launched.
type Config struct {
	StateDir  string // private to the user
	SocketDir string // private too, and short
	Rules     run.Rules
	GitHub    *github.Hub // nil is one with the usual pacing

	// Settings hold until Reload returns others.
	Settings
	// Reload returns the operator's settings as they are now, and the same pointer
	// for as long as they stay the same. It is called before each ask, so it must
	// be cheap. Nil means that they never change.
	Reload func() (*Settings, error)

	Environ []string // the service's own environment
	EnvFile string   // laid over it at each launch; need not exist
	ReadEnv func(path string) ([]string, error)

	Log  *slog.Logger
	Word func(run.Event) string // words an event for the log; nil logs its type
}

// A Supervisor is safe for concurrent use.
type Supervisor struct {
	cfg         Config
	journal     *journal.Journal
	guard       guard.Dir
	ledger      ledger
	known       knownSecrets
	fetched     sync.Map // of a checkout of ours and a base to when it was last fetched for an ask
	inspections sync.Map // of a checkout's top level to its last inspection
	sightings   sync.Map // of the id of a run that others come after to the sighting of its pull request
	hub         *github.Hub
	looks       *semaphore.Weighted // see looksAtOnce
	apis        sync.Map            // of a remote's host to the address of its API
	// These two are nil for a supervisor that only inspects.
	lock   *flock.Flock
	keeper *guard.Keeper

	ctx   context.Context // of the loops
	stop  context.CancelFunc
	loops sync.WaitGroup

	// resuming counts the calls of ResumeAll that are under way. The first run that one resumes lifts the hold.
	resuming atomic.Int32

	// reloading keeps older settings from being adopted after newer ones.
	reloading sync.Mutex

	// admission makes looking for a run and adding one a single step. Lock order:
	// admission, then an entry's mu, then mu, then the ledger's.
	admission    sync.Mutex
	applied      *Settings // the last that every queued run has taken up; guarded by admission
	cancelledAll time.Time // when the operator last cancelled every run; likewise

	mu      sync.Mutex
	live    roster
	adopted *Settings // the last that were good
	handed  []Repo    // served besides the configured ones
	repos   []Repo    // all that are served
	hold    queue.Hold
	paused  string // as in [queue.Limits]
	changed signal // by any run's change of state, and by the hold
}

// Open takes the state directory and carries on with the runs in its journal.
func Open(cfg Config) (*Supervisor, error) {
	lock, err := cfg.lock()
	if err != nil {
		return nil, err
	}
	j, err := journal.Open(cfg.journalFile())
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s, err := load(cfg, j)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s.lock = lock
	s.keeper = guard.Keep(s.guard)
	s.endStrays()
	s.admission.Lock()
	defer s.admission.Unlock()
	s.sweepHalts()
	for _, e := range s.entries() {
		s.supervise(e)
	}
	s.schedule()
	s.loops.Go(s.keepScheduling)
	s.loops.Go(s.keepFeeding)
	s.loops.Go(s.migrateFingerprints)
	return s, nil
}

func (cfg Config) journalFile() string { return filepath.Join(cfg.StateDir, "journal.db") }

// lock takes the state directory, or returns [ErrRunning].
func (cfg Config) lock() (*flock.Flock, error) {
	lock := flock.New(filepath.Join(cfg.StateDir, "service.lock"))
	if ok, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the state directory: %w", err)
	} else if !ok {
		return nil, ErrRunning
	}
	return lock, nil
}

// load closes the journal if it fails.
func load(cfg Config, j *journal.Journal) (*Supervisor, error) {
	s := &Supervisor{cfg: cfg, journal: j, guard: guard.At(cfg.StateDir), looks: semaphore.NewWeighted(looksAtOnce), hub: cmp.Or(cfg.GitHub, &github.Hub{})}
	runs, err := j.Live()
	if err := errors.Join(err, j.Setting(holdSetting, &s.hold), s.loadDay(), s.adopt(&cfg.Settings)); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	for _, r := range runs {
		s.live.put(newEntry(r))
		s.ledger.enter(&r, &r)
	}
	s.readPause()
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// Close stops supervising. Runs go on working, under the guard.
func (s *Supervisor) Close() error {
	s.admission.Lock()
	s.stop()
	s.admission.Unlock()
	s.loops.Wait()
	if s.inspecting() {
		return s.journal.Close()
	}
	s.keeper.Close()
	return errors.Join(s.journal.Close(), s.lock.Close())
}

// Journal returns the journal, in which callers may keep what they owe.
func (s *Supervisor) Journal() *journal.Journal { return s.journal }

// Dir returns the private directory that holds a run's files.
func (s *Supervisor) Dir(id string) string { return filepath.Join(s.cfg.StateDir, "runs", id) }

// SessionFile returns the path of a run's transcript. It can hold secrets.
func (s *Supervisor) SessionFile(id string) string {
	// Older adapters name the factory's lock after this file, so the name is the run's
	// own. Prime 0.8 puts its children's files beside the folder, so that is inside Dir.
	return filepath.Join(s.Dir(id), "sessions", id+".jsonl")
}

// Socket returns the path on which a run's daemon listens. It changes when the session is reopened.
func (s *Supervisor) Socket(r run.Run) string {
	if r.Host.Socket != "" {
		return r.Host.Socket
	}
	return filepath.Join(s.cfg.SocketDir, cmp.Or(r.Session.Socket, r.ID+".sock"))
}
