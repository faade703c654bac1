package main

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/setup"
)

func setupCommand() command {
	return command{
		name:     "setup",
		usage:    "[--yes | --dry-run] [--undo]",
		summary:  "Add this repository, and connect your agents and repowire",
		examples: []string{"setup", "setup --dry-run", "setup --undo --yes"},
		setup: func(flags *pflag.FlagSet) action {
			o := setup.Options{Getenv: os.Getenv}
			flags.BoolVarP(&o.Yes, "yes", "y", false, "make the changes without asking")
			flags.BoolVar(&o.DryRun, "dry-run", false, "show the changes, and make none")
			flags.BoolVar(&o.Undo, "undo", false, "remove what setup added")
			return withoutArguments(": run it in the repository to serve", func(ctx context.Context, a *app) error {
				var err error
				if o.Binary, err = os.Executable(); err != nil {
					return err
				}
				if o.Dir, err = os.Getwd(); err != nil {
					return err
				}
				o.In = a.stdin
				o.Out = a.stdout
				return setup.Run(ctx, o)
			})
		},
	}
}
