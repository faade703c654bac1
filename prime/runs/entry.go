package runs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"feature-factory/prime/run"
	"feature-factory/prime/util/broadcast"
)

// An Entry is a live run. It is safe for concurrent use.
type Entry struct {
	current   atomic.Pointer[run.Run]
	callerEnv atomic.Pointer[[]string]
	admitted  atomic.Pointer[time.Time]
	failing   atomic.Bool // the last step failed, and [Table.LogFailure] has logged that
	wake      chan struct{}
	changed   broadcast.Signal // fired by the run's events and changes of state

	mu    sync.Mutex // held while a step is made and stored
	saved time.Time  // when the run was last stored
}

func newEntry(r run.Run, now time.Time) *Entry {
	// The texts of a full queue could take a hundred megabytes, so [Table.LoadText] reads them when the run starts.
	r.Text = ""
	r.Argument = ""
	e := &Entry{wake: make(chan struct{}, 1), saved: now}
	e.current.Store(&r)
	e.callerEnv.Store(new([]string))
	e.admitted.Store(new(time.Time))
	return e
}

// Run returns the run as it is now. The caller must not change it.
func (e *Entry) Run() *run.Run { return e.current.Load() }

// WithRun calls use with the run, which takes no step until use returns.
func (e *Entry) WithRun(use func(*run.Run) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return use(e.Run())
}

// CallerEnv returns the environment of the shell that set the run going, or nil.
func (e *Entry) CallerEnv() []string { return *e.callerEnv.Load() }

// SetCallerEnv replaces the environment that [Entry.CallerEnv] returns.
func (e *Entry) SetCallerEnv(env []string) { e.callerEnv.Store(&env) }

// AdmittedAt returns when the run passed the checks of admission. It is zero if an earlier service admitted it.
func (e *Entry) AdmittedAt() time.Time { return *e.admitted.Load() }

// Wake makes the run's loop poll it now. It never blocks.
func (e *Entry) Wake() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Woken returns the channel on which the run's loop receives each [Entry.Wake].
func (e *Entry) Woken() <-chan struct{} { return e.wake }

// WhileIn returns a context that is done once the run has left that state, so that
// a cancel need not wait for GitHub or a remote.
func (e *Entry) WhileIn(ctx context.Context, state run.State) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for ctx.Err() == nil {
			changed := e.changed.Next()
			if e.Run().State != state {
				cancel()
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}
