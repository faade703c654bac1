package factory

import "fmt"

// A Refusal says why work cannot be taken on, and what would let it.
type Refusal struct {
	Cause string
	Fix   string // unset where Cause already says both
}

// Refuse starts a refusal from its cause.
func Refuse(format string, args ...any) *Refusal {
	return &Refusal{Cause: fmt.Sprintf(format, args...)}
}

// Then completes the refusal with its fix.
func (r *Refusal) Then(format string, args ...any) error {
	r.Fix = fmt.Sprintf(format, args...)
	return r
}

func (r *Refusal) Error() string {
	if r.Fix == "" {
		return r.Cause
	}
	return r.Cause + ". " + r.Fix
}
