package main

import (
	"context"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/demo"
)

func demoCommand() command {
	return command{
		name:     "demo",
		usage:    "[--issue | --mesh | --web [--no-open]] [--pace TIME]",
		summary:  "Watch a simulated run, which needs no keys and costs nothing",
		examples: []string{"demo", "demo --issue", "demo --web", "demo --mesh"},
		setup: func(flags *pflag.FlagSet) action {
			o := demo.Options{Version: version()}
			flags.BoolVar(&o.Issue, "issue", false, "show what a team sees on GitHub, from an issue's label to a green pull request")
			flags.BoolVar(&o.OwnMesh, "mesh", false, "join your repowire mesh and wait, so that your agents can try it")
			flags.BoolVar(&o.Web, "web", false, "show the web page in a browser, with many simulated runs")
			flags.BoolVar(&o.NoOpen, "no-open", false, "with --web: print the link, and open no browser")
			flags.DurationVar(&o.Pace, "pace", demo.DefaultPace, "the `TIME` that each simulated model call takes")
			return withoutArguments("", func(ctx context.Context, a *app) error {
				if o.Web && o.OwnMesh || o.Issue && (o.Web || o.OwnMesh) {
					return usagef("--issue, --mesh and --web are different demos; choose one")
				}
				return demo.Run(ctx, a.stdout, o)
			})
		},
	}
}
