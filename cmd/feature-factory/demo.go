package main

import (
	"context"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/demo"
)

func demoCommand() command {
	return command{
		name: "demo", usage: "[--mesh]", summary: "Watch a whole run with no keys, Prime or repowire",
		examples: []string{"demo", "demo --mesh"},
		setup: func(flags *pflag.FlagSet) action {
			var o demo.Options
			flags.BoolVar(&o.OwnMesh, "mesh", false, "join your own mesh and wait, so that your agents can try it at no cost")
			flags.DurationVar(&o.Pace, "pace", demo.DefaultPace, "how long each simulated model call takes")
			return func(ctx context.Context, a *app, args []string) error {
				if len(args) > 0 {
					return usagef("it takes no arguments")
				}
				return demo.Run(ctx, a.stdout, o)
			}
		},
	}
}
