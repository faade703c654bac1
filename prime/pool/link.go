package pool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"feature-factory/prime/machines"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/refusal"
)

// A connection is the database, from a join until the first failure.
type connection struct {
	*store.Store
	opened time.Time
	// afterOutage says that the machine had been cut off, so that the others may have been too.
	afterOutage bool
	done        <-chan struct{}
	drop        context.CancelCauseFunc
}

// A link says whether the machine is connected, and if not, why. It is safe for concurrent use.
type link struct {
	tried chan struct{} // It is closed once the first try to join has ended.

	mu  sync.Mutex
	up  *connection
	why error
}

func newLink() *link { return &link{tried: make(chan struct{})} }

func (l *link) gain(c *connection) { l.set(c, nil) }

func (l *link) lose(why error) { l.set(nil, why) }

func (l *link) set(c *connection, why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.up == nil && l.why == nil {
		close(l.tried)
	}
	l.up = c
	l.why = why
}

// fail gives a connection up if err is not nil, so that no other call waits for a database that has just failed one.
func (l *link) fail(c *connection, err error) {
	if err == nil {
		return
	}
	c.drop(err)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.up == c {
		l.up = nil
		l.why = err
	}
}

// now returns the connection, or nil.
func (l *link) now() *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.up
}

// isRefused reports whether the database answers, and has refused the machine its seat.
func (l *link) isRefused() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return refusal.Is(l.why)
}

// down says why the machine is cut off, or returns "". It leaves the database's address out, since askers read it too.
func (l *link) down() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.why == nil:
		return ""
	case refusal.Is(l.why):
		return l.why.Error()
	default:
		return "the pool's database does not answer. `feature-factory doctor` says why."
	}
}

// await returns the connection, or a refusal. It waits only for a service that has just started.
func (l *link) await(ctx context.Context) (*connection, error) {
	select {
	case <-l.tried:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c := l.now(); c != nil {
		return c, nil
	}
	return nil, silence(machines.ErrUnheard, "this machine is cut off from the pool", "The cause: "+l.down())
}

// silence returns the refusal of a call that has had no reply. fate says what has become of the call.
func silence(fate error, cause, remedy string) error {
	return refusal.Mendable(fmt.Errorf("%s, so %w. %w", cause, fate, refusal.New("%s", remedy)))
}

func isDatabase(err error) bool {
	_, ok := errors.AsType[store.Error](err)
	return ok
}

// A tolerance logs the failures of a duty that are not the database's, such as a full disk. The duty then tries again.
type tolerance struct {
	log  *slog.Logger
	last string
}

// check returns err if it is the database's.
func (t *tolerance) check(err error) error {
	switch {
	case isDatabase(err):
		return err
	case err == nil:
		t.last = ""
	case err.Error() != t.last:
		t.log.Error("cannot keep in step with the pool; trying again", "error", err)
		t.last = err.Error()
	}
	return nil
}
