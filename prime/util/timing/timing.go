// Package timing logs how long the slow steps of a launch take, which tells an operator why a run was late to start.
//
// Each step is one record at the debug level in the default log. The service writes those to a file, and not to a terminal.
package timing

import (
	"log/slog"
	"time"
)

// A Step is a part of a launch that waits for other programs.
type Step string

// These are the steps, in their order.
const (
	Ticket   Step = "ticket"   // The ticket is read, through GitHub's API or by a resolver.
	Checkout Step = "checkout" // The base is fetched and checked, and the run's own checkout is made.
	Daemon   Step = "daemon"   // The warden and its sandbox are set up, and Prime starts and greets.
)

// A Span is a step that has begun.
type Span struct {
	step    Step
	subject string
	began   time.Time
}

// Begin notes that a step begins now. Its subject is a run, or the issue of an ask that has none yet.
func Begin(step Step, subject string) Span { return Span{step, subject, time.Now()} }

// End logs the step, whether or not it has succeeded.
func (s Span) End() {
	// The log would cut a time to milliseconds.
	slog.Debug("timed", "step", s.step, "of", s.subject, "began", s.began.Format(time.RFC3339Nano), "took", time.Since(s.began))
}
