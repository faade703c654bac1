package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/mesh/ask"
)

func resultCommand() command {
	return command{
		name: "result", usage: "RUN [--json]", summary: "Print a run's full report, as Markdown",
		examples: []string{"result ff-3f9a2c1d", "result 42 > report.md"},
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return func(ctx context.Context, a *app, args []string) error {
				name, err := runArg(args)
				if err != nil {
					return err
				}
				client, reply, err := a.read(ctx, statusOf(name))
				if err != nil {
					return err
				}
				v := reply.Runs[0]
				report, err := client.Report(ctx, v.ID)
				if err != nil {
					return err
				}
				if *asJSON {
					return a.printJSON(struct {
						ask.View
						Report string `json:"report"`
					}{v, report})
				}
				_, err = fmt.Fprintln(a.stdout, strings.TrimSpace(forShell(report, v)))
				return err
			}
		},
	}
}
