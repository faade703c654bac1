package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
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
			return func(ctx context.Context, a *app, args []string) error {
				switch {
				case len(args) > 0:
					return usagef("it takes no arguments; for one run: feature-factory status RUN")
				case *limit < 1:
					return usagef("--limit must be at least 1")
				case *sizes && filter != (desk.Filter{}):
					return usagef("--sandboxes takes no filters")
				}
				client, reply, err := a.do(ctx, desk.Command{Verb: desk.List, Filter: filter, Limit: *limit})
				if err != nil {
					return err
				}
				if (reply.More > 0 || reply.Older) && !*sizes {
					defer fmt.Fprintf(a.stderr, "There are more than these %d; raise --limit to see them.\n", len(reply.Runs))
				}
				views := wording.Shell.Views(reply.Runs)
				if *asJSON && !*sizes {
					return a.printRuns(views, true)
				}
				if filter != (desk.Filter{}) && len(views) == 0 {
					_, err := fmt.Fprintln(a.stdout, wording.Shell.Reply(desk.Command{Verb: desk.List, Filter: filter}, reply))
					return err
				} else if filter != (desk.Filter{}) {
					listRuns(screen.New(a.stdout), reply, nil, *limit)
					return nil
				}
				paths, err := client.Sandboxes(ctx)
				if err != nil {
					return err
				}
				boxes := sandboxesOf(paths, views)
				if *sizes {
					return listSizes(ctx, a, boxes, *asJSON)
				}
				listRuns(screen.New(a.stdout), reply, boxes, *limit)
				return nil
			}
		},
	}
}

func listRuns(s *screen.Screen, reply desk.Reply, boxes []sandbox, limit int) {
	if len(reply.Runs) == 0 {
		s.Print("No runs yet. To ask for one: feature-factory run <request>")
		return
	}
	var rows [][]string
	for _, v := range wording.Shell.Views(reply.Runs) {
		rows = append(rows, []string{
			v.ID, screen.State(v), screen.Line(v.Repo), wording.Dollars(v.Total.Cost), clip.Head(v.Title, 60), clip.Head(screen.Detail(v), 120),
		})
	}
	s.Table([]string{"RUN", "STATE", "REPO", "COST", "TITLE", "DETAIL"}, rows)
	s.Print("\n" + wording.Load(reply.Load))
	if len(boxes) == 0 {
		return
	}
	s.Print(fmt.Sprintf("\nSandboxes on disk: %d. For their sizes: feature-factory list --sandboxes", len(boxes)))
	for _, box := range boxes[:min(len(boxes), limit)] {
		s.Print("  " + box.String())
	}
}

// A sandbox is the clone in which the factory works. It stays unless the run completes.
type sandbox struct {
	Path  string `json:"path"`
	Bytes uint64 `json:"bytes"`
	Run   string `json:"run,omitempty"` // "" if its run is too old to be listed
	State string `json:"state,omitempty"`
}

func (b sandbox) String() string {
	if b.Run == "" {
		return wording.Plain(b.Path)
	}
	return fmt.Sprintf("%s (%s, %s)", wording.Plain(b.Path), b.Run, b.State)
}

func sandboxesOf(paths []string, views []wording.View) []sandbox {
	owners := map[string]wording.View{}
	for _, v := range slices.Backward(views) { // the newest wins
		owners[v.Sandbox] = v
	}
	boxes := make([]sandbox, len(paths))
	for i, path := range paths {
		boxes[i] = sandbox{Path: path, Run: owners[path].ID, State: screen.State(owners[path])}
	}
	return boxes
}

func listSizes(ctx context.Context, a *app, boxes []sandbox, asJSON bool) error {
	var total uint64
	for i := range boxes {
		// A run may be at work in there, so whatever cannot be read is passed over.
		if err := filepath.WalkDir(boxes[i].Path, func(_ string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					boxes[i].Bytes += uint64(info.Size())
				}
			}
			return ctx.Err()
		}); err != nil {
			return err
		}
		total += boxes[i].Bytes
	}
	slices.SortStableFunc(boxes, func(a, b sandbox) int { return cmp.Compare(b.Bytes, a.Bytes) })
	if asJSON {
		return a.printJSON(boxes)
	}
	for _, box := range boxes {
		fmt.Fprintf(a.stdout, "%8s  %s\n", humanize.Bytes(box.Bytes), box)
	}
	_, err := fmt.Fprintf(a.stdout, "%8s  in all. A sandbox holds the only copy of its run's unpublished work.\n", humanize.Bytes(total))
	return err
}
