package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/clip"
)

func listCommand(row desk.Row) command {
	return command{
		name: row.Name, usage: "[filters] [--limit N] [--sandboxes] [--json]", summary: row.Summary + ", and their sandboxes",
		examples: []string{"list", "list --outcome blocked --since 8h", "list --repo . --limit 200 --json", "list --sandboxes"},
		setup: func(flags *pflag.FlagSet) action {
			var filter desk.Filter
			flags.AddFlagSet(desk.FilterFlags(&filter))
			limit := flags.Int("limit", 50, "list at most `N` runs: the live ones, then those that ended last")
			sizes := flags.Bool("sandboxes", false, "list only the sandboxes, with their sizes, largest first")
			asJSON := jsonFlag(flags)
			return withoutArguments("; for one run: feature-factory status RUN", func(ctx context.Context, a *app) error {
				switch {
				case *limit < 1:
					return usagef("--limit must be at least 1")
				case *sizes && filter != (desk.Filter{}):
					return usagef("--sandboxes takes no filters")
				}
				if *sizes {
					return listSizes(ctx, a, *asJSON)
				}
				return list(ctx, a, desk.Command{Verb: desk.List, Filter: filter, Limit: *limit}, *asJSON)
			})
		},
	}
}

func list(ctx context.Context, a *app, c desk.Command, asJSON bool) error {
	client, reply, err := a.do(ctx, c)
	if err != nil {
		return err
	}
	if reply.More > 0 || reply.Older {
		defer fmt.Fprintf(a.stderr, "There are more than these %d; raise --limit to see them.\n", len(reply.Runs))
	}
	var boxes []supervisor.Holding
	switch {
	case asJSON:
		a.warnOfOutage(reply)
		return a.printRuns(wording.Shell.Views(reply.Runs), true)
	case c.Filter == desk.Filter{}:
		if boxes, err = client.Sandboxes(ctx, false); err != nil {
			return err
		}
	case len(reply.Runs) == 0:
		_, err := fmt.Fprintln(a.stdout, wording.Shell.Reply(c, reply))
		return err
	}
	listRuns(screen.New(a.stdout), reply, boxes, c.Limit)
	return nil
}

func listRuns(s *screen.Screen, reply desk.Reply, boxes []supervisor.Holding, limit int) {
	if len(reply.Runs) == 0 {
		s.Print("No runs yet. To ask for one: feature-factory run <request>")
		return
	}
	if outage := wording.Outage(reply.Load); outage != "" {
		s.Print(outage + "\n")
	}
	var rows [][]string
	for _, v := range wording.Shell.Views(reply.Runs) {
		rows = append(rows, []string{
			v.ID, screen.State(v), screen.Line(v.Repo), wording.ShortCost(v.Total.Spend()), clip.Head(v.Title, 60), clip.Head(screen.Detail(v), 120),
		})
	}
	s.Table([]string{"RUN", "STATE", "REPO", "COST", "TITLE", "DETAIL"}, rows)
	s.Print("\n" + wording.Load(reply.Load))
	if len(boxes) == 0 {
		return
	}
	s.Print(fmt.Sprintf("\nSandboxes on disk: %d. For their sizes: feature-factory list --sandboxes", len(boxes)))
	for _, box := range boxes[:min(len(boxes), limit)] {
		s.Print("  " + sandboxLine(box))
	}
}

func sandboxLine(box supervisor.Holding) string {
	if box = wording.Holding(box); box.Run == "" {
		return box.Path
	}
	return fmt.Sprintf("%s (%s, %s)", box.Path, box.Run, box.State)
}

func listSizes(ctx context.Context, a *app, asJSON bool) error {
	client, err := reader()
	if err != nil {
		return err
	}
	boxes, err := client.Sandboxes(ctx, true)
	if err != nil {
		return err
	} else if asJSON {
		return a.printJSON(boxes)
	}
	var total uint64
	for _, box := range boxes {
		total += box.Bytes
		fmt.Fprintf(a.stdout, "%8s  %s\n", humanize.Bytes(box.Bytes), sandboxLine(box))
	}
	_, err = fmt.Fprintf(a.stdout, "%8s  in all. A sandbox holds the only copy of its run's unpublished work. For what can go: feature-factory clean\n", humanize.Bytes(total))
	return err
}
