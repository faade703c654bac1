package factory

import (
	"fmt"

	"feature-factory/prime/redact"
)

// A Refusal says why work cannot be taken on, and what would let it.
type Refusal struct {
	Cause string
	Fix   string // unset where Cause already says both
}

// Refuse starts a refusal from its cause, which may quote an ask: the credentials in URLs are dropped.
func Refuse(format string, args ...any) *Refusal {
	return &Refusal{Cause: redact.URLs(fmt.Sprintf(format, args...))}
}

// Then completes the refusal with its fix.
func (r *Refusal) Then(format string, args ...any) error {
	r.Fix = redact.URLs(fmt.Sprintf(format, args...))
	return r
}

func (r *Refusal) Error() string {
	if r.Fix == "" {
		return r.Cause
	}
	return r.Cause + ". " + r.Fix
}
