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
		name: "watch", usage: "[RUN] [--json]", summary: "Follow one run to its end, or all runs until Ctrl-C",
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
				f, err := newFollower(a, out)
				if err != nil {
					return err
				}
				if f.jsonl = *asJSON; name == "" {
					return f.followAll(ctx)
				}
				reply, err := f.journal.Do(ctx, statusOf(name))
				if err != nil {
					return err
				}
				_, err = f.follow(ctx, statusOf(name), reply)
				return err
			}
		},
	}
}

// followAll shows every run, those yet to be asked for too, until ctx is done.
func (f *follower) followAll(ctx context.Context) error {
	var live []wording.View
	err := f.repeat(ctx, func(c *control.Client) (bool, error) {
		reply, err := c.Do(ctx, desk.Command{Verb: desk.Status, Limit: everyRun})
		if err != nil {
			return false, err
		}
		for _, was := range live {
			if !slices.ContainsFunc(reply.Runs, func(v desk.View) bool { return v.ID == was.ID }) {
				ended, err := c.Do(ctx, statusOf(was.ID))
				if err != nil {
					return false, err
				}
				f.tell(wording.Shell.View(ended.Runs[0]), false)
			}
		}
		views := wording.Shell.Views(reply.Runs)
		for _, v := range views {
			f.tell(v, !f.screen.Live())
		}
		live = unended(views)
		f.screen.Show(live, wording.Load(reply.Load)+" · Ctrl-C leaves")
		return false, sleep.For(ctx, refresh)
	})
	if ctx.Err() == nil {
		return err
	}
	if len(live) > 0 {
		f.note("Detached; the work goes on.\nTo cancel: feature-factory cancel RUN|all")
	}
	return exitError(exitInterrupted)
}
