package supervisor

import (
	"context"
	"log/slog"

	"feature-factory/prime/github"
	"feature-factory/prime/processes"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/clock"
)

// Config says where runs live and how they are launched.
type Config struct {
	// Settings are in force until Reload returns new ones. See [settings.NewSource].
	Settings settings.Snapshot
	Reload   func() (*settings.Settings, error)

	Rules run.Rules
	Log   *slog.Logger
	Word  func(run.Event) string // words an event for the log; nil logs its type

	// Join makes the service one machine of a pool. It is called before any run can move, and
	// returns the duty that keeps in step with the other machines. Nil leaves the service alone.
	Join func(Duties) (duty func(context.Context), err error)

	GitHub    *github.Hub      // nil is a hub with the default pacing
	Processes processes.Runner // nil is [processes.Local]
	Clock     clock.Clock      // nil is [clock.System]
}

// WithDefaults returns cfg with a value for each field that has a default.
func (cfg Config) WithDefaults() Config {
	if cfg.GitHub == nil {
		cfg.GitHub = &github.Hub{}
	}
	if cfg.Processes == nil {
		cfg.Processes = processes.Local{}
	}
	if cfg.Clock == nil {
		cfg.Clock = clock.System{}
	}
	return cfg
}
