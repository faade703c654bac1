package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/setup"
)

func setupCommand() command {
	return command{
		name: "setup", usage: "[--yes | --dry-run] [--undo]", summary: "Serve this repository, and connect repowire and your agents",
		examples: []string{"setup", "setup --dry-run", "setup --undo --yes"},
		setup: func(flags *pflag.FlagSet) action {
			o := setup.Options{Getenv: os.Getenv}
			flags.BoolVarP(&o.Yes, "yes", "y", false, "make the changes without asking")
			flags.BoolVar(&o.DryRun, "dry-run", false, "show the changes, and make none")
			flags.BoolVar(&o.Undo, "undo", false, "remove what setup added")
			return withoutArguments(": run it in the repository to serve", func(ctx context.Context, a *app) error {
				binary, noBinary := os.Executable()
				dir, noDir := os.Getwd()
				if err := errors.Join(noBinary, noDir); err != nil {
					return err
				}
				o.In, o.Out, o.Binary, o.Dir = a.stdin, a.stdout, binary, dir
				return setup.Run(ctx, o)
			})
		},
	}
}
