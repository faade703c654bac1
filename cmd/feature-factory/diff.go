package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
)

func diffCommand(row desk.Row) command {
	return command{
		name:     row.Name,
		usage:    "[--json] " + row.Arguments(),
		summary:  row.Summary + ", as a patch",
		examples: []string{"diff " + row.Example, "diff 42 | less", "diff 42 > work.patch"},
		setup: func(flags *pflag.FlagSet) action {
			asJSON := jsonFlag(flags)
			return func(ctx context.Context, a *app, args []string) error {
				c, err := verb{row}.command(ctx, a, flags, args)
				if err != nil {
					return err
				}
				reply, err := a.do(ctx, c)
				if err != nil {
					return err
				}
				a.warnOfOutage(reply)
				if *asJSON {
					return a.printJSON(reply.Work)
				}
				return a.printWork(wording.Shell.View(reply.Runs[0]), *reply.Work)
			}
		},
	}
}

// printWork prints the patch on standard output, and its heading and statistics on standard error.
// A terminal gets the patch with its control characters spelled out. The reader of a file or a pipe
// may never see standard error, so there an incomplete patch says so itself.
func (a *app) printWork(v wording.View, w desk.Work) error {
	fmt.Fprintln(a.stderr, v.DiffHeading(w))
	if w.Cut {
		fmt.Fprintln(a.stderr, v.DiffCut(w))
	}
	if w.Stat != "" {
		fmt.Fprintf(a.stderr, "%s\n\n", wording.Shell.Code(w.Stat))
	}
	patch := v.Patch(w)
	if f, ok := a.stdout.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		patch = wording.Shell.Code(w.Patch)
	}
	_, err := fmt.Fprint(a.stdout, patch)
	return err
}
