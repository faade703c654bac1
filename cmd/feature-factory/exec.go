package main

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/spf13/pflag"

	"feature-factory/prime/confinement"
	"feature-factory/prime/offline"
)

func execCommand() command {
	return command{
		name:     "exec",
		usage:    "RUN PROGRAM [ARGUMENT...]",
		summary:  "Run a program in a run's sandbox, confined as the run is",
		examples: []string{"exec 42 git log --oneline", "exec ff-3f9a2c1d npm test"},
		verbatim: true,
		setup: func(*pflag.FlagSet) action {
			return func(ctx context.Context, a *app, args []string) error {
				if len(args) > 0 && (args[0] == "--help" || args[0] == "-h") {
					return pflag.ErrHelp
				}
				if len(args) > 1 && args[1] == "--" {
					args = append(args[:1], args[2:]...)
				}
				if len(args) < 2 {
					return usagef("name a run, and then a program")
				}
				return execIn(ctx, a, args[0], args[1:])
			}
		},
	}
}

func execIn(ctx context.Context, a *app, name string, line []string) error {
	launch, err := findLaunch(ctx, a, name)
	if err != nil {
		return err
	}
	err = launch.Exec(ctx, line, a.stdout, a.stderr)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return exitError(exit.ExitCode())
	}
	return err
}

// findLaunch returns a run as it would be launched from this shell.
func findLaunch(ctx context.Context, a *app, name string) (confinement.Launch, error) {
	var launch confinement.Launch
	s, err := loadSettings()
	if err != nil {
		return launch, err
	}
	w, err := newWatcher(a, a.stdout)
	if err != nil {
		return launch, err
	}
	reply, err := w.fallback.Do(ctx, statusOf(name))
	if err != nil {
		return launch, err
	}
	state, err := offline.Open(ctx, s.supervisorConfig())
	if err != nil {
		return launch, err
	}
	defer state.Close()
	launch.Settings = state.View.Settings.Current()
	if launch.Run, err = state.View.Runs.Get(reply.Runs[0].ID); err != nil {
		return launch, err
	}
	launch.Env, err = launch.Settings.EnvironmentAt(launch.Run.Repo, os.Environ())
	return launch, err
}
