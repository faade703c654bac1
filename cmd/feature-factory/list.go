package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/storage"
	"feature-factory/prime/util/clip"
)

func listCommand(row desk.Row) command {
	return command{
		name:     row.Name,
		usage:    "[filters] [--limit N] [--sandboxes] [--json]",
		summary:  row.Summary + ", and their sandboxes",
		examples: []string{"list", "list --outcome blocked --since 8h", "list --repo . --limit 200 --json", "list --sandboxes"},
		setup: func(flags *pflag.FlagSet) action {
			var filter desk.Filter
			flags.AddFlagSet(desk.FilterFlags(&filter))
			limit := flags.Int("limit", 50, "list at most `N` runs: the live ones, then those that ended last")
			sizes := flags.Bool("sandboxes", false, "list only the sandboxes (the runs' working copies), largest first")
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
	reply, err := a.do(ctx, c)
	if err != nil {
		return err
	}
	if reply.More > 0 || reply.Older {
		defer fmt.Fprintf(a.stderr, "There are more than these %d; raise --limit to see them.\n", len(reply.Runs))
	}
	var sandboxes []storage.Item
	switch {
	case asJSON:
		a.warnOfOutage(reply)
		return a.printJSON(wording.Shell.Views(reply.Runs))
	case c.Filter == desk.Filter{}:
		client, err := reader()
		if err != nil {
			return err
		}
		if sandboxes, err = client.Sandboxes(ctx, withoutSizes); err != nil {
			return err
		}
	case len(reply.Runs) == 0:
		_, err := fmt.Fprintln(a.stdout, wording.Shell.Reply(c, reply))
		return err
	}
	printRunTable(screen.New(a.stdout), reply, sandboxes, c.Limit)
	return nil
}

// These say whether a listing of sandboxes measures them, which takes a walk of each.
const (
	withSizes    = true
	withoutSizes = false
)

// printRunTable prints the runs of a reply, and then at most limit of the sandboxes.
func printRunTable(s *screen.Screen, reply desk.Reply, sandboxes []storage.Item, limit int) {
	if len(reply.Runs) == 0 {
		s.Print("No runs yet. To ask for one: feature-factory run <request>")
		return
	}
	if outage := wording.Outage(reply.Load); outage != "" {
		s.Print(outage + "\n")
	}
	views := wording.Shell.Views(reply.Runs)
	var rows [][]string
	for _, v := range views {
		rows = append(rows, []string{
			v.ID,
			screen.State(v),
			screen.Line(v.Repo),
			wording.ShortCost(v.Total.Spend()),
			clip.Head(v.Title, 60),
			clip.Head(screen.Detail(v), 120),
		})
	}
	headings := []string{"RUN", "STATE", "REPO", "COST", "TITLE", "DETAIL"}
	disk := "disk"
	if screen.AddMachines(rows, views) {
		disk = "this machine"
		headings = slices.Insert(headings, screen.MachineColumn, "MACHINE")
	}
	s.Table(headings, rows)
	s.Print("\n" + wording.Load(reply.Load))
	if len(sandboxes) == 0 {
		return
	}
	s.Print(fmt.Sprintf("\nSandboxes on %s: %d. For their sizes: feature-factory list --sandboxes", disk, len(sandboxes)))
	for _, sandbox := range sandboxes[:min(len(sandboxes), limit)] {
		s.Print("  " + sandboxLine(sandbox))
	}
}

func sandboxLine(sandbox storage.Item) string {
	shown := wording.DiskItem(sandbox)
	if shown.Machine != "" {
		shown.Path += " on " + shown.Machine
	}
	if shown.Run == "" {
		return shown.Path
	}
	return fmt.Sprintf("%s (%s, %s)", shown.Path, shown.Run, shown.State)
}

func listSizes(ctx context.Context, a *app, asJSON bool) error {
	client, err := reader()
	if err != nil {
		return err
	}
	sandboxes, err := client.Sandboxes(ctx, withSizes)
	if err != nil {
		return err
	}
	if asJSON {
		return a.printJSON(sandboxes)
	}
	var total uint64
	for _, sandbox := range sandboxes {
		total += sandbox.Bytes
		fmt.Fprintf(a.stdout, "%8s  %s\n", humanize.Bytes(sandbox.Bytes), sandboxLine(sandbox))
	}
	const advice = "A sandbox holds the only copy of its run's unpublished work. " +
		"To see what can be deleted: feature-factory clean"
	_, err = fmt.Fprintf(a.stdout, "%8s  in all. %s\n", humanize.Bytes(total), advice)
	return err
}
