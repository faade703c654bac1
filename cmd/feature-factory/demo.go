package main

import (
	"context"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/demo"
)

func demoCommand() command {
	return command{
		name:     "demo",
		usage:    "[--mesh | --web [--no-open]] [--pace TIME]",
		summary:  "Watch a simulated run, which needs no keys and costs nothing",
		examples: []string{"demo", "demo --web", "demo --mesh"},
		setup: func(flags *pflag.FlagSet) action {
			var o demo.Options
			flags.BoolVar(&o.OwnMesh, "mesh", false, "join your repowire mesh and wait, so that your agents can try it")
			flags.BoolVar(&o.Web, "web", false, "show the web page in a browser, with many simulated runs")
			flags.BoolVar(&o.NoOpen, "no-open", false, "with --web: print the link, and open no browser")
			flags.DurationVar(&o.Pace, "pace", demo.DefaultPace, "the `TIME` that each simulated model call takes")
			return withoutArguments("", func(ctx context.Context, a *app) error {
				if o.Web && o.OwnMesh {
					return usagef("--mesh and --web are two demos; choose one")
				}
				return demo.Run(ctx, a.stdout, o)
			})
		},
	}
}
