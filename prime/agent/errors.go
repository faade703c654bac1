package agent

import (
	"errors"
	"slices"
	"strings"
)

var (
	// ErrNoDaemon is returned by [Dial] when nothing listens on the socket.
	// The daemon's sessions may still be running.
	ErrNoDaemon = errors.New("no daemon is listening")

	// ErrUnconfirmed is returned for a command that may or may not have run.
	ErrUnconfirmed = errors.New("unconfirmed")

	// ErrUnknownSession is returned when the daemon has no such live session:
	// it was stopped or evicted, or belonged to an earlier daemon.
	ErrUnknownSession = errors.New("unknown session")

	// ErrWorkerRecovering is returned while a session's worker is starting,
	// stopping or being replaced. Asking again later gets a firmer answer.
	ErrWorkerRecovering = errors.New("session worker is recovering")

	// ErrWorkerFailed is returned when a session's worker has died for good.
	// Creating a session on the same file reopens it.
	ErrWorkerFailed = errors.New("session worker has failed")
)

// A refusal is a daemon's answer that a command failed.
type refusal string

func (r refusal) Error() string { return string(r) }

// Is reads the refusal's words, since most come without a code.
func (r refusal) Is(target error) bool {
	switch target {
	case ErrUnknownSession:
		return mentions(string(r), "unknown active session")
	case ErrWorkerFailed:
		return mentions(string(r), "worker is failed")
	case ErrWorkerRecovering:
		return mentions(string(r), "worker is recovering", "worker is starting", "worker is stopping", "worker is not connected")
	case ErrUnconfirmed:
		// The daemon passed the command on, and then lost its worker.
		return mentions(string(r), "timed out", "closed", "disconnected", "uncertain", "econnreset", "epipe",
			"connection reset", "broken pipe", "invalid daemon worker response")
	}
	return false
}

// mentions reports whether text holds any of the lower-case phrases.
func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
