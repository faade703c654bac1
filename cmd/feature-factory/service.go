package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/service"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/settings"
)

func serviceCommand() command {
	return command{
		name:     "service",
		usage:    "install | stop | uninstall [--cancel-runs | --keep-runs]",
		summary:  "Keep the service running under systemd or launchd, or stop it",
		examples: []string{"service install", "service stop", "service uninstall --cancel-runs"},
		setup: func(flags *pflag.FlagSet) action {
			var options uninstallOptions
			flags.BoolVar(&options.cancelRuns, "cancel-runs", false, "with uninstall: cancel the unfinished runs, without asking")
			flags.BoolVar(&options.keepRuns, "keep-runs", false, "with uninstall: leave them working, without asking")
			return func(ctx context.Context, a *app, args []string) error {
				verb := strings.ToLower(strings.Join(args, " "))
				switch {
				case !slices.Contains([]string{"install", "stop", "uninstall"}, verb):
					return usagef("say install, stop or uninstall")
				case options.cancelRuns && options.keepRuns, options != uninstallOptions{} && verb != "uninstall":
					return usagef("only uninstall takes --cancel-runs or --keep-runs, and only one of them")
				}
				paths, err := preparedPaths()
				if err != nil {
					return err
				}
				unit, err := service.New(runtime.GOOS, os.Getenv)
				if err != nil {
					return err
				}
				o := operator{app: a, paths: paths, unit: unit, running: operatorClient(paths, nil)}
				switch verb {
				case "install":
					return o.install(ctx)
				case "stop":
					return o.stop(ctx, o.unit.Stop)
				default:
					return o.uninstall(ctx, options)
				}
			}
		},
	}
}

// operatorClient returns a client that starts no service. If watchStart is not nil, the client waits
// for a service that someone else is starting, until watchStart returns why that has failed.
func operatorClient(paths config.Paths, watchStart func() error) *control.Client {
	return &control.Client{Socket: paths.Control(), Version: version(), Role: desk.Operator, Start: watchStart}
}

// An operator installs, stops and uninstalls the service.
type operator struct {
	*app
	paths   config.Paths
	unit    *service.Service
	running *control.Client // This reaches whichever service runs, which may not be the unit's.
}

func (o operator) install(ctx context.Context) error {
	// With a mistake in the settings, the manager would restart the service for ever.
	if _, err := loadSettings(); err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	// A service that is running is ended first, since the unit's service would only wait for it.
	previous, err := service.Find(ctx, o.running, o.paths)
	if err == nil {
		err = service.End(ctx, previous, o.paths)
	}
	if err != nil && !errors.Is(err, control.ErrNoService) {
		return err
	}
	wasRunning := previous.PID != 0
	if wasRunning {
		fmt.Fprintf(o.stdout, "Stopped the running service (pid %d); the new one takes over its runs.\n", previous.PID)
	}

	var installed control.Info
	notes, err := o.unit.Install(ctx, binary)
	if err == nil {
		installed, err = o.awaitUnit(ctx)
	}
	if err != nil {
		if wasRunning {
			return errors.Join(err, o.restartUnmanaged(ctx, previous))
		}
		return err
	}

	fmt.Fprintf(o.stdout, "Installed %s.\n", o.unit.File)
	fmt.Fprintf(o.stdout, "%s is running (pid %d), and serves: %s\n", installed.Name, installed.PID, repoPaths(installed.Repos))
	dropped := slices.DeleteFunc(previous.Repos, func(old settings.Repo) bool {
		return slices.ContainsFunc(installed.Repos, func(r settings.Repo) bool { return r.Path == old.Path })
	})
	if len(dropped) > 0 {
		fmt.Fprintf(o.stdout, "It no longer serves: %s\n", repoPaths(dropped))
		fmt.Fprintln(o.stdout, "To keep one, run `feature-factory setup` in it, and install again.")
	}
	fmt.Fprintf(o.stdout, "Its log: %s\n%s\n", o.unit.Logs, strings.Join(notes, "\n"))
	return nil
}

// awaitUnit waits until the service that has just been installed answers, or has failed.
func (o operator) awaitUnit(ctx context.Context) (control.Info, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	info, err := operatorClient(o.paths, func() error { return o.unit.Watch(watching) }).Info(ctx)
	if err != nil {
		return info, fmt.Errorf("installed %s, but %w\nIts log: %s", o.unit.File, err, o.unit.Logs)
	}
	return info, nil
}

// restartUnmanaged brings back the service that a failed install has stopped, so that its runs are not left unwatched.
func (o operator) restartUnmanaged(ctx context.Context, previous control.Info) error {
	o.running.Start = func() error { return startService(wholeEnvironment) }
	if err := o.running.Serve(ctx, previous.Repos); err != nil {
		return fmt.Errorf("start the service again: %w", err)
	}
	fmt.Fprintln(o.stdout, "Started the service again, outside the service manager.")
	return nil
}

// stop ends whichever service runs. It calls stopUnit first, or the manager would restart the service.
func (o operator) stop(ctx context.Context, stopUnit func(context.Context) error) error {
	_ = service.NoteStop(o.paths) // A full disk must not keep the service running.
	found, err := service.Find(ctx, o.running, o.paths)
	unitErr := stopUnit(ctx)
	if errors.Is(unitErr, service.ErrNotInstalled) {
		unitErr = nil
	}
	if err == nil {
		err = service.End(ctx, found, o.paths)
	}
	switch {
	case errors.Is(err, control.ErrNoService):
		fmt.Fprintln(o.stdout, "No service was running.")
		return unitErr
	case err != nil:
		return errors.Join(err, unitErr)
	}
	fmt.Fprintf(o.stdout, "Stopped %s (pid %d).\n", found.Name, found.PID)
	if found.Load.Unfinished() > 0 {
		fmt.Fprintf(o.stdout, "It had %s. Runs go on working unwatched, within their caps, until it starts again.\n",
			wording.Load(found.Load))
	}
	return unitErr
}
