package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"feature-factory/cmd/feature-factory/onevent"
	"feature-factory/prime/supervisor"
)

// announceEvents runs the command of on_event for each event until ctx is done. No failure of that stops the service.
func announceEvents(ctx context.Context, sup *supervisor.Supervisor, live *liveSettings, log *slog.Logger) error {
	onevent.Run(ctx, onevent.Config{
		Desk:       live.desk(sup),
		Store:      sup.Journal(),
		Command:    live.eventCommand,
		Timeout:    30 * time.Second,
		OutputFile: live.paths.EventOutput(),
		Log:        log,
	})
	return nil
}

// eventCommand returns the command of on_event as the operator's files now have it.
func (l *liveSettings) eventCommand() onevent.Command {
	command := onevent.Command{Script: l.current().OnEvent, Dir: filepath.Dir(l.paths.Config)}
	if command.Script != "" {
		// Unlike l.environ, the present environment has the PATH that setup saved.
		command.Env, command.EnvError = l.paths.EventEnvironment(os.Environ())
	}
	return command
}
