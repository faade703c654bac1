package repowire

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

var (
	// ErrAway means that the client is not joined, or the daemon did not answer.
	ErrAway = errors.New("the mesh daemon is away")
	// ErrKilled is what Run returns once someone has removed this peer on purpose.
	ErrKilled = errors.New("removed from the mesh by kill_peer")
	// ErrUnauthorized means that the daemon wants a token other than ours.
	ErrUnauthorized = errors.New("the mesh daemon refused the token: set REPOWIRE_AUTH_TOKEN to its daemon.auth_token")
	// ErrNotFound means that the daemon knows no such peer, ask or job.
	ErrNotFound = errors.New("not found")
	// ErrAmbiguous means that several peers have the name.
	ErrAmbiguous = errors.New("ambiguous peer name")
	// ErrClosed means that the ask or job has already ended.
	ErrClosed = errors.New("already closed")
	// ErrMoved means that the ask now belongs to another peer.
	ErrMoved = errors.New("moved to another peer")
	// ErrQueued means that the asker is disconnected: a copy of the reply is
	// queued for it, and the ask stays open. Each retry queues another copy.
	ErrQueued = errors.New("reply queued for a disconnected asker")
)

// A statusError is an HTTP answer other than success.
type statusError struct {
	status int
	body   string // Its shape varies by route and generation, so it is only searched.
}

func (e *statusError) Error() string { return fmt.Sprintf("status %d: %s", e.status, e.body) }

// Unwrap returns the sentinel error for an answer that means the same on every route.
func (e *statusError) Unwrap() error {
	switch {
	case e.status == http.StatusNotFound:
		return ErrNotFound
	case e.status == http.StatusGone:
		return ErrClosed
	case e.is(http.StatusConflict, "ask_delegated"):
		return ErrMoved
	case e.is(http.StatusConflict, "ambiguous peer"), e.is(http.StatusForbidden, "ambiguous peer"):
		return ErrAmbiguous
	case e.is(http.StatusServiceUnavailable, "queued_delivery"):
		return ErrQueued
	}
	return nil
}

func (e *statusError) is(status int, mention string) bool {
	return e.status == status && strings.Contains(strings.ToLower(e.body), mention)
}

// hasStatus reports whether err is an answer with that status whose body has the
// lower-case mention in it.
func hasStatus(err error, status int, mention string) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.is(status, mention)
}
