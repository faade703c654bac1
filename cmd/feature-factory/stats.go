package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
)

func statsCommand(row desk.Row) command {
	return command{
		name:     row.Name,
		usage:    "[--json | --csv] " + row.Arguments(),
		summary:  row.Summary + ", for the tickets of the last 30 days or the time since",
		examples: []string{"stats", "stats " + row.Example, "stats --csv 2026-01-01 > factory.csv"},
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			asCSV := flags.Bool("csv", false, "print one table for a spreadsheet")
			since := flags.String("since", "", "sum up from this `TIME`, as the argument does")
			return func(ctx context.Context, a *app, args []string) error {
				if *since != "" {
					args = append([]string{*since}, args...)
				}
				c, err := verb{row}.command(ctx, a, flags, args)
				switch {
				case err != nil:
					return err
				case *asJSON && *asCSV:
					return usagef("give --json or --csv, not both")
				case *asJSON:
					return a.printStatsJSON(ctx, c)
				case *asCSV:
					return a.printStatsCSV(ctx, c)
				default:
					return a.printStats(ctx, c)
				}
			}
		},
	}
}

func (a *app) printStats(ctx context.Context, c desk.Command) error {
	reply, err := a.do(ctx, c)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(a.stdout, wording.Shell.Reply(c, reply))
	return err
}

func (a *app) printStatsJSON(ctx context.Context, c desk.Command) error {
	c.Limit = everyRun
	reply, err := a.do(ctx, c)
	if err != nil {
		return err
	}
	a.warnOfOutage(reply)
	return a.printJSON(wording.SafeStats(*reply.Stats))
}

func (a *app) printStatsCSV(ctx context.Context, c desk.Command) error {
	c.Limit = wording.RunsPerCell
	reply, err := a.do(ctx, c)
	if err != nil {
		return err
	}
	a.warnOfOutage(reply)
	_, err = fmt.Fprint(a.stdout, wording.StatsCSV(*reply.Stats))
	return err
}
