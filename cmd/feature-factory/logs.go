package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/agent"
	"feature-factory/prime/desk"
	"feature-factory/prime/util/sleep"
)

func logsCommand() command {
	return command{
		name:     "logs",
		usage:    "RUN [--follow] [--json]",
		summary:  "Print what a run's model has said and done, with secrets hidden",
		examples: []string{"logs ff-3f9a2c1d", "logs -f 42"},
		setup: func(flags *pflag.FlagSet) action {
			var o logOptions
			flags.BoolVarP(&o.follow, "follow", "f", false, "keep printing until the run ends")
			flags.BoolVar(&o.asJSON, "json", false, "print a line of JSON for each message")
			return func(ctx context.Context, a *app, args []string) error {
				name, err := runArg(args)
				if err != nil {
					return err
				}
				return printLogs(ctx, a, name, o)
			}
		},
	}
}

// logOptions are the flags of logs.
type logOptions struct {
	follow bool
	asJSON bool
}

func printLogs(ctx context.Context, a *app, name string, o logOptions) error {
	w, err := newWatcher(a, a.stdout)
	if err != nil {
		return err
	}
	// The caller's environment is sent so that its secrets are hidden too.
	w.service.Env = os.Environ()
	w.fallback.Env = os.Environ()
	// The name is resolved once, because a ticket may come to mean another run meanwhile.
	reply, err := w.fallback.Do(ctx, statusOf(name))
	if err != nil {
		return err
	}
	v := wording.Shell.View(reply.Runs[0])
	printer := logPrinter{app: a, asJSON: o.asJSON, run: v, next: desk.LogRequest{Run: v.ID}}
	err = w.repeat(ctx, func(c *control.Client) (bool, error) {
		ended, err := printer.catchUp(ctx, c)
		switch {
		case err != nil || ended:
			return ended, err
		case o.follow:
			return false, sleep.For(ctx, pollInterval)
		}
		w.note("The run goes on. To keep reading: feature-factory logs -f " + printer.next.Run)
		return true, nil
	})
	if ctx.Err() != nil {
		return exitError(exitInterrupted)
	}
	return err
}

// A logPrinter prints one run's transcript, and remembers how far it has come.
type logPrinter struct {
	*app
	asJSON    bool
	run       wording.View
	next      desk.LogRequest // This asks for the first page that has not been printed.
	namedFile bool            // The file that has the withheld messages has been named.
}

// catchUp prints the transcript up to its present end, and reports whether the run has ended.
// It prints each page while it fetches the next, since a night's transcript has tens of megabytes.
func (p *logPrinter) catchUp(ctx context.Context, c *control.Client) (ended bool, err error) {
	printing, ctx := errgroup.WithContext(ctx)
	printing.SetLimit(1) // One at a time keeps the pages in order.
	for {
		page, err := c.Log(ctx, p.next)
		if err != nil {
			return false, cmp.Or(printing.Wait(), err)
		}
		if page.Deleted {
			fmt.Fprintf(p.stderr, "The transcript of %s has been deleted, as `clean` does. "+
				"Its report stays: feature-factory result %[1]s\n", p.next.Run)
		} else if page.Ended && page.Offset == 0 {
			fmt.Fprintf(p.stderr, "%s ended before its model had said anything.\n", p.next.Run)
		}
		if page.Unredacted != "" && !p.namedFile {
			fmt.Fprintf(p.stderr, "Some messages are not shown. This file has them all, with any secrets: %s\n",
				p.run.OnMachine(page.Unredacted))
			p.namedFile = true
		}
		p.next.Offset = page.Offset
		if len(page.Entries) == 0 {
			return page.Ended, printing.Wait()
		}
		printing.Go(func() error { return p.printPage(page.Entries) })
	}
}

// printPage prints a page's entries in a few large writes.
func (p *logPrinter) printPage(entries []agent.Entry) error {
	out := bufio.NewWriterSize(p.stdout, 64<<10)
	for _, entry := range entries {
		if err := p.printEntry(out, entry); err != nil {
			return err
		}
	}
	return out.Flush()
}

// A logLine is an entry of a transcript as --json gives it.
type logLine struct {
	At   time.Time `json:"at,omitzero"`
	Role string    `json:"role"`
	Text string    `json:"text"`
}

func (p *logPrinter) printEntry(out io.Writer, e agent.Entry) error {
	text := wording.Plain(e.Text)
	if p.asJSON {
		return writeJSONLine(out, logLine{At: e.At, Role: e.Role, Text: text})
	}
	at := "--:--:--"
	if !e.At.IsZero() {
		at = e.At.Local().Format(time.TimeOnly)
	}
	// Later lines are indented, so that nothing in a message can pass for the start of another.
	_, err := fmt.Fprintf(out, "%s %s: %s\n", at, e.Role, strings.ReplaceAll(text, "\n", "\n    "))
	return err
}
