package main

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/util/sleep"
)

func watchCommand() command {
	return command{
		name:     "watch",
		usage:    "[RUN] [--json]",
		summary:  "Show one run until it ends, or all runs until Ctrl-C",
		examples: []string{"watch", "watch ff-3f9a2c1d", "watch 42 --json"},
		setup: func(flags *pflag.FlagSet) action {
			asJSON := flags.Bool("json", false, "print a line of JSON whenever a run changes")
			return func(ctx context.Context, a *app, args []string) error {
				name, err := optionalRunArg(args)
				if err != nil {
					return err
				}
				out := a.stdout
				if *asJSON {
					out = io.Discard
				}
				w, err := newWatcher(a, out)
				if err != nil {
					return err
				}
				w.jsonLines = *asJSON
				if name == "" {
					return w.watchAll(ctx)
				}
				reply, err := w.fallback.Do(ctx, statusOf(name))
				if err != nil {
					return err
				}
				_, err = w.watch(ctx, statusOf(name), reply)
				return err
			}
		},
	}
}

// watchAll shows every live run, and each that is asked for later, until ctx is done.
func (w *watcher) watchAll(ctx context.Context) error {
	var live []wording.View
	err := w.repeat(ctx, func(c *control.Client) (bool, error) {
		reply, err := c.Do(ctx, desk.Command{Verb: desk.Status, Limit: everyRun})
		if err != nil {
			return false, err
		}
		// The status lists only live runs, so one that has left the list has a result to print.
		for _, was := range live {
			if !slices.ContainsFunc(reply.Runs, func(v desk.View) bool { return v.ID == was.ID }) {
				ended, err := c.Do(ctx, statusOf(was.ID))
				if err != nil {
					return false, err
				}
				w.printStatus(wording.Shell.View(ended.Runs[0]))
			}
		}
		views := wording.Shell.Views(reply.Runs)
		for _, v := range views {
			changed := w.printStatus(v)
			if changed && !needsAttention(v) && !w.screen.Live() { // Without a frame, progress is shown as lines.
				w.screen.Print(v.Line())
			}
		}
		live = unended(views)
		w.screen.Show(live, wording.Load(reply.Load)+" · Ctrl-C leaves")
		return false, sleep.For(ctx, refreshInterval)
	})
	if ctx.Err() == nil {
		return err
	}
	if len(live) > 0 {
		w.note("Detached; the work goes on.\nTo cancel: feature-factory cancel RUN|all")
	}
	return exitError(exitInterrupted)
}
