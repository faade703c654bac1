package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/service"
	"feature-factory/cmd/feature-factory/setup"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// lastWords is how long a service that is about to go gets to tell the next asker of a cancelled run.
const lastWords = 5 * time.Second

func serviceCommand() command {
	return command{
		name: "service", usage: "install | stop | uninstall [--cancel-runs | --keep-runs]",
		summary:  "Keep the service running under systemd or launchd, or stop it",
		examples: []string{"service install", "service stop", "service uninstall --cancel-runs"},
		setup: func(flags *pflag.FlagSet) action {
			cancel := flags.Bool("cancel-runs", false, "uninstall: cancel the unfinished runs without asking")
			keep := flags.Bool("keep-runs", false, "uninstall: leave them working, without asking")
			return func(ctx context.Context, a *app, args []string) error {
				verb := strings.ToLower(strings.Join(args, " "))
				switch {
				case !slices.Contains([]string{"install", "stop", "uninstall"}, verb):
					return usagef("say install, stop or uninstall")
				case *cancel && *keep, (*cancel || *keep) && verb != "uninstall":
					return usagef("only uninstall takes --cancel-runs or --keep-runs, and only one of them")
				}
				paths, err := preparedPaths()
				if err != nil {
					return err
				}
				o := operator{app: a, paths: paths, running: operatorClient(paths, nil)}
				if o.unit, err = service.New(runtime.GOOS, os.Getenv); err != nil {
					return err
				}
				switch verb {
				case "install":
					return o.install(ctx)
				case "stop":
					return o.stop(ctx, o.unit.Stop)
				default:
					return o.uninstall(ctx, *cancel, *keep)
				}
			}
		},
	}
}

// operatorClient returns a client that starts no service. With watch, it waits for
// one that someone else is starting, until watch says why that has failed.
func operatorClient(paths config.Paths, watch func() error) *control.Client {
	return &control.Client{Socket: paths.Control(), Version: version(), Role: desk.Operator, Start: watch}
}

// An operator works on the service, which may be running outside its unit.
type operator struct {
	*app
	paths   config.Paths
	unit    *service.Service
	running *control.Client
}

func (o operator) install(ctx context.Context) error {
	s, err := loadSettings() // a mistake there would have the manager restart it for ever
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	// The unit's service would only wait for a running one.
	was, err := service.Find(ctx, o.running, o.paths)
	if err == nil {
		err = service.End(ctx, was, o.paths)
	}
	if err != nil && !errors.Is(err, control.ErrNoService) {
		return err
	}
	if was.PID != 0 {
		fmt.Fprintf(o.stdout, "Stopped the running service (pid %d); the new one takes up its runs.\n", was.PID)
	}

	var now control.Info
	notes, err := o.unit.Install(ctx, binary)
	if err == nil {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		if now, err = operatorClient(s.paths, func() error { return o.unit.Watch(watching) }).Info(ctx); err != nil {
			err = fmt.Errorf("installed %s, but %w\nIts log: %s", o.unit.File, err, o.unit.Logs)
		}
	}
	if err != nil && was.PID != 0 { // its runs must not be left unwatched
		o.running.Start = func() error { return startService(wholeEnvironment) }
		if failed := o.running.Serve(ctx, was.Repos); failed != nil {
			return errors.Join(err, fmt.Errorf("start the service again: %w", failed))
		}
		fmt.Fprintln(o.stdout, "Started the service again, outside the service manager.")
	}
	if err != nil {
		return err
	}

	fmt.Fprintf(o.stdout, "Installed %s.\n%s is running (pid %d), and serves: %s\n", o.unit.File, now.Name, now.PID, repoPaths(now.Repos))
	dropped := slices.DeleteFunc(was.Repos, func(old supervisor.Repo) bool {
		return slices.ContainsFunc(now.Repos, func(r supervisor.Repo) bool { return r.Path == old.Path })
	})
	if len(dropped) > 0 {
		fmt.Fprintf(o.stdout, "It no longer serves: %s\nTo keep one, run `feature-factory setup` in it, and install again.\n", repoPaths(dropped))
	}
	fmt.Fprintf(o.stdout, "Its log: %s\n%s\n", o.unit.Logs, strings.Join(notes, "\n"))
	return nil
}

// stop has the manager stop or remove the unit, which it would otherwise restart, and then ends whichever service runs.
func (o operator) stop(ctx context.Context, manage func(context.Context) error) error {
	_ = service.NoteStop(o.paths) // a full disk must not keep it running
	was, err := service.Find(ctx, o.running, o.paths)
	managed := manage(ctx)
	if errors.Is(managed, service.ErrNotInstalled) {
		managed = nil
	}
	if err == nil {
		err = service.End(ctx, was, o.paths)
	}
	switch {
	case errors.Is(err, control.ErrNoService):
		fmt.Fprintln(o.stdout, "No service was running.")
		err = nil
	case err == nil:
		fmt.Fprintf(o.stdout, "Stopped %s (pid %d).\n", was.Name, was.PID)
		if load := was.Load; load.Unfinished() > 0 {
			fmt.Fprintf(o.stdout, "It had %s. Runs go on working unwatched, within their caps, until it starts again.\n", wording.Load(load))
		}
	}
	return errors.Join(err, managed)
}

func (o operator) uninstall(ctx context.Context, cancel, keep bool) error {
	d, err := standbyDesk(ctx, control.Need{})
	if err != nil {
		return err
	}
	defer d.Close()

	if live := d.Live(); len(live) > 0 {
		fmt.Fprintln(o.stdout, "These runs are unfinished, and those at work are still spending:")
		for _, r := range live {
			fmt.Fprintln(o.stdout, " ", wording.Shell.View(d.View(*r)).Line())
		}
		if !cancel && !keep {
			if cancel, err = setup.Confirm(ctx, o.stdin, o.stdout, "Cancel them?", "pass --cancel-runs or --keep-runs"); err != nil {
				return fmt.Errorf("nothing was changed: %w", err)
			}
		}
		if !cancel {
			fmt.Fprintln(o.stdout, "They are left as they are. To end them later: feature-factory cancel all")
		} else if err := o.cancelAll(ctx, d.Journal()); err != nil {
			return fmt.Errorf("the service is still installed: cancel the runs: %w", err)
		}
	}
	return o.stop(ctx, func(ctx context.Context) error {
		err := o.unit.Uninstall(ctx)
		if err == nil {
			fmt.Fprintf(o.stdout, "Removed %s.\n", o.unit.File)
		}
		return err
	})
}

// cancelAll returns once every run has ended, which leaves none of its processes.
func (o operator) cancelAll(ctx context.Context, j *journal.Journal) error {
	client, err := commander()
	if err != nil {
		return err
	}
	reply, err := client.Do(ctx, desk.Command{Verb: desk.Cancel, All: true})
	if err != nil {
		return err
	}
	// Only a service can tell the askers. Every run is cancelled, so it launches nothing.
	client.StartsToRead = func() bool { return true }
	for _, v := range reply.Runs {
		update := desk.Update{Run: v}
		for update.Run.State != run.Ended {
			if update, err = client.Wait(ctx, v.ID, update.Cursor, time.Minute); err != nil {
				return err
			}
		}
		fmt.Fprintln(o.stdout, " ", wording.Shell.View(update.Run).Line())
	}

	if !awaitDeliveries(ctx, j) {
		fmt.Fprintln(o.stdout, "Some askers could not be reached, and will be told at the service's next start.")
	}
	return nil
}

// awaitDeliveries lets a service that is about to go answer its askers, for as long
// as it gets any further with that, and reports whether it has answered all.
func awaitDeliveries(ctx context.Context, j *journal.Journal) bool {
	owed := func() int {
		threads, _ := journal.OpenThreads[json.RawMessage](j) // what cannot be read is not waited for
		return len(threads)
	}
	for before := owed(); before > 0; before = owed() {
		limited, stop := context.WithTimeout(ctx, lastWords)
		err := service.Await(limited, func() bool { return owed() < before })
		stop()
		if err != nil {
			return false
		}
	}
	return true
}
