// Package processes starts, finds and ends the processes of a run.
//
// The service reaches a run's session only through a [Runner]. Every process of a run has
// the run's id in its environment, which is how it is found again after the service has restarted.
package processes

import (
	"context"

	"feature-factory/prime/agent"
)

// A Runner starts, finds and ends the processes of runs. It is safe for concurrent use.
type Runner interface {
	// Start starts a Prime daemon that outlives this process, and connects to it.
	Start(ctx context.Context, daemon agent.Daemon) (*agent.Client, error)
	// Environment returns the environment of one of a run's live processes, or nil if it has none.
	Environment(runID string) []string
	// Alive reports whether a session's worker may still be at work, even if its daemon is gone.
	Alive(session agent.Place) bool
	// EndSession asks Prime to end a session, and then does as EndAll does.
	EndSession(ctx context.Context, session agent.Place) error
	// EndAll returns nil once no process of the run is left.
	EndAll(ctx context.Context, runID string) error
}

// Local is the [Runner] for processes on this machine.
type Local struct{}

// Start implements [Runner].
func (Local) Start(ctx context.Context, daemon agent.Daemon) (*agent.Client, error) {
	return daemon.Start(ctx)
}

// Environment implements [Runner].
func (Local) Environment(runID string) []string {
	env, _ := agent.Marked(runID)
	return env
}

// Alive implements [Runner].
func (Local) Alive(session agent.Place) bool { return session.WorkerLives() }

// EndSession implements [Runner].
func (Local) EndSession(ctx context.Context, session agent.Place) error { return session.End(ctx) }

// EndAll implements [Runner].
func (Local) EndAll(ctx context.Context, runID string) error { return agent.EndMarked(ctx, runID) }
