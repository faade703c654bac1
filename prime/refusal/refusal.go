// Package refusal tells a request that cannot be followed from a fault of this program.
//
// A refusal is the asker's or the operator's to put right, and says how. Every
// other error is a fault. The two stay apart through every door, as far as the
// command line's exit code.
package refusal

import (
	"errors"
	"fmt"
)

// An Error says why a request cannot be followed, and what would let it.
type Error struct {
	Cause string
	Fix   string // Fix is empty if Cause already says what to do.
}

// New starts a refusal from its cause.
func New(format string, args ...any) *Error {
	return &Error{Cause: fmt.Sprintf(format, args...)}
}

// Then completes the refusal with its fix.
func (e *Error) Then(format string, args ...any) error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	if e.Fix == "" {
		return e.Cause
	}
	return e.Cause + ". " + e.Fix
}

// Is reports whether err is a refusal, or wraps one.
func Is(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}
