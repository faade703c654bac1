package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/spf13/pflag"

	"feature-factory/mesh/wording"
	"feature-factory/prime/confinement"
	"feature-factory/prime/offline"
	"feature-factory/prime/refusal"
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

// checkIsHere refuses a run whose files are on another machine of a pool. Only this machine's own
// journal can tell isHere, since the view may have come from the front.
func checkIsHere(v wording.View, isHere bool) error {
	switch {
	case v.Lost:
		return refusal.New("%s was on %s, which has been forgotten, so it has no sandbox", v.ID, v.Machine).
			Then("For what to do next: feature-factory status %s", v.ID)
	case v.Machine != "" && !isHere:
		return refusal.New("%s is on the machine %s, and exec works only there", v.ID, v.Machine).
			Then("Give the same command in a shell on %s.", v.Machine)
	default:
		return nil
	}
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
	launch.Run, err = state.View.Runs.Get(reply.Runs[0].ID)
	isHere := err == nil && !launch.Run.Site.Away
	if err := cmp.Or(checkIsHere(wording.Shell.View(reply.Runs[0]), isHere), err); err != nil {
		return launch, err
	}
	launch.Env, err = launch.Settings.EnvironmentAt(launch.Run.Repo, os.Environ())
	return launch, err
}
