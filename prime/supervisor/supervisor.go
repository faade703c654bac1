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
//   - a queued run that cannot start for a cause outside it waits, and starts once that is mended;
//   - no run starts under another identity than it was admitted with, nor from a journal that is behind;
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
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"feature-factory/prime/github"
	"feature-factory/prime/guard"
	"feature-factory/prime/journal"
	"feature-factory/prime/pullreader"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// MaxQueue is the most runs that may wait for a slot.
const MaxQueue = 1000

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
	opened      time.Time
	journal     *journal.Journal
	guard       guard.Dir
	ledger      ledger
	known       knownSecrets
	fetched     sync.Map // of a checkout of ours and a base to when it was last fetched for an ask
	inspections sync.Map // of a checkout's top level to its last inspection
	pulls       pullreader.Reader
	hub         *github.Hub
	looks       *semaphore.Weighted // see looksAtOnce
	// These two are nil for a supervisor that only inspects.
	claim  *claim
	keeper *guard.Keeper
	// These two are for a supervisor on standby: its journal cannot be read, or is behind.
	unread, distrusted bool

	evicted context.Context // done once the claim is lost
	evict   context.CancelFunc

	ctx   context.Context // of the loops
	stop  context.CancelFunc
	loops sync.WaitGroup

	// resuming counts the calls of ResumeAll that are under way. Each lifts the holds before it resumes their runs.
	resuming atomic.Int32

	// reloading keeps older settings from being adopted after newer ones.
	reloading sync.Mutex

	// admission makes looking for a run and adding one a single step. Lock order:
	// admission, then an entry's mu, then mu, then the ledger's.
	admission    sync.Mutex
	applied      *Settings // the last that every queued run has taken up; guarded by admission
	cancelledAll time.Time // when the operator last cancelled every run; likewise

	mu       sync.Mutex
	live     roster
	adopted  *Settings // the last that were good
	handed   []Repo    // served besides the configured ones
	repos    []Repo    // all that are served
	failures queue.Failures
	paused   string // as in [queue.Limits]
	frozen   bool   // likewise
	changed  signal // by any run's change of state, and by whatever may let one start
}

// Open takes the state directory and carries on with the runs in its journal.
func Open(cfg Config) (*Supervisor, error) {
	lock, err := lockStateDir(cfg.StateDir)
	if err != nil {
		return nil, err
	}
	j, err := journal.Open(journalFile(cfg.StateDir))
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s, err := load(cfg, j)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s.claim = &claim{dir: cfg.StateDir, lock: lock}
	s.keeper = guard.Keep(s.guard)
	s.claim.journal, err = os.Stat(journalFile(cfg.StateDir))
	if err == nil {
		err = s.checkJournal()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.endStrays()
	s.acceptFolders()
	s.admission.Lock()
	defer s.admission.Unlock()
	_ = s.sweepHalts() // an ask meets the same failure, and reports it
	for _, e := range s.entries() {
		s.supervise(e)
	}
	s.schedule()
	s.loops.Go(s.keepScheduling)
	s.loops.Go(s.keepChecking)
	s.loops.Go(s.keepFeeding)
	s.loops.Go(s.keepSurveying)
	s.loops.Go(s.migrateFingerprints)
	return s, nil
}

// load closes the journal if it fails.
func load(cfg Config, j *journal.Journal) (*Supervisor, error) {
	s := &Supervisor{cfg: cfg, opened: time.Now(), journal: j, guard: guard.At(cfg.StateDir), looks: semaphore.NewWeighted(looksAtOnce), hub: cmp.Or(cfg.GitHub, &github.Hub{})}
	runs, err := j.Live()
	if err := errors.Join(err, j.Setting(failuresSetting, &s.failures), s.loadDay(), s.adopt(&cfg.Settings)); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	for _, r := range runs {
		s.live.put(newEntry(r))
		s.ledger.enter(&r, &r)
	}
	s.readPause()
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.evicted, s.evict = context.WithCancel(context.Background())
	return s, nil
}

// Close stops supervising. Runs go on working, under the guard.
func (s *Supervisor) Close() error {
	s.stopLoops()
	if s.inspecting() {
		return s.journal.Close()
	}
	if s.evicted.Err() == nil {
		_ = s.ledger.share(s.guard) // the guard's last copy will do
	}
	s.keeper.Close()
	return errors.Join(s.journal.Close(), s.claim.close())
}

func (s *Supervisor) stopLoops() {
	s.admission.Lock()
	s.stop()
	s.admission.Unlock()
	s.loops.Wait()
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
