package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
)

// A resultView is a run as result --json gives it.
type resultView struct {
	wording.View
	Report string `json:"report"`
}

func resultCommand(row desk.Row) command {
	return command{
		name:     row.Name,
		usage:    row.Arguments() + " [--json]",
		summary:  row.Summary + ", as Markdown",
		examples: []string{"result " + row.Example, "result 42 > report.md"},
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return func(ctx context.Context, a *app, args []string) error {
				name, err := runArg(args)
				if err != nil {
					return err
				}
				client, err := reader()
				if err != nil {
					return err
				}
				reply, err := client.Do(ctx, statusOf(name))
				if err != nil {
					return err
				}
				report, err := client.Report(ctx, reply.Runs[0].ID)
				if err != nil {
					return err
				}
				if *asJSON {
					return a.printJSON(resultView{View: wording.Shell.View(report.View), Report: wording.Mesh.Report(report)})
				}
				_, err = fmt.Fprintln(a.stdout, strings.TrimSpace(wording.Shell.Report(report)))
				return err
			}
		},
	}
}
