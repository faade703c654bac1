package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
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
		name: "logs", usage: "RUN [--follow] [--json]", summary: "Print the driver's transcript, without its secrets",
		examples: []string{"logs ff-3f9a2c1d", "logs -f 42"},
		setup: func(flags *pflag.FlagSet) action {
			follow := flags.BoolP("follow", "f", false, "keep printing until the run ends")
			asJSON := flags.Bool("json", false, "print a line of JSON for each message")
			return func(ctx context.Context, a *app, args []string) error {
				name, err := runArg(args)
				if err != nil {
					return err
				}
				return printLogs(ctx, a, name, *follow, *asJSON)
			}
		},
	}
}

func printLogs(ctx context.Context, a *app, name string, follow, asJSON bool) error {
	f, err := newFollower(a, a.stdout)
	if err != nil {
		return err
	}
	f.service.Env, f.journal.Env = os.Environ(), os.Environ() // so that its secrets are hidden too
	reply, err := f.journal.Do(ctx, statusOf(name))           // a ticket may come to mean another run
	if err != nil {
		return err
	}
	req := logReading{LogRequest: desk.LogRequest{Run: reply.Runs[0].ID}}
	err = f.repeat(ctx, func(c *control.Client) (bool, error) {
		ended, err := a.printPages(ctx, c, &req, asJSON)
		switch {
		case err != nil || ended:
			return ended, err
		case follow:
			return false, sleep.For(ctx, glance)
		}
		f.note("The run goes on. To keep reading: feature-factory logs -f " + req.Run)
		return true, nil
	})
	if ctx.Err() != nil {
		return exitError(exitInterrupted)
	}
	return err
}

// A logReading is how far a transcript has been printed.
type logReading struct {
	desk.LogRequest
	toldOfFile bool // the reader knows where the messages are that are withheld
}

// printPages moves req to the present end of the transcript, and reports whether
// the run has ended. It prints each page while it fetches the next.
func (a *app) printPages(ctx context.Context, c *control.Client, req *logReading, asJSON bool) (ended bool, err error) {
	printer, ctx := errgroup.WithContext(ctx)
	printer.SetLimit(1) // which keeps the pages in order
	for {
		page, err := c.Log(ctx, req.LogRequest)
		if err != nil {
			return false, cmp.Or(printer.Wait(), err)
		}
		if page.Deleted {
			fmt.Fprintf(a.stderr, "The transcript of %s has been deleted, as `clean` does. Its report stays: feature-factory result %[1]s\n", req.Run)
		} else if page.Ended && page.Offset == 0 {
			fmt.Fprintf(a.stderr, "%s ended before its driver had said anything.\n", req.Run)
		}
		if page.Unredacted != "" && !req.toldOfFile {
			fmt.Fprintf(a.stderr, "Some messages are not shown. This file has them all, with any secrets: %s\n", page.Unredacted)
			req.toldOfFile = true
		}
		req.Offset = page.Offset
		if len(page.Entries) == 0 {
			return page.Ended, printer.Wait()
		}
		printer.Go(func() error { return a.printEntries(page.Entries, asJSON) })
	}
}

// printEntries prints a page in a few large writes.
func (a *app) printEntries(entries []agent.Entry, asJSON bool) error {
	out := bufio.NewWriterSize(a.stdout, 64<<10)
	buffered := &app{stdout: out}
	for _, entry := range entries {
		if err := buffered.printEntry(entry, asJSON); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (a *app) printEntry(e agent.Entry, asJSON bool) error {
	if e.Text = wording.Plain(e.Text); asJSON {
		return a.printJSONLine(struct {
			At   time.Time `json:"at,omitzero"`
			Role string    `json:"role"`
			Text string    `json:"text"`
		}{e.At, e.Role, e.Text})
	}
	at := "--:--:--"
	if !e.At.IsZero() {
		at = e.At.Local().Format(time.TimeOnly)
	}
	// Indented, so that nothing in a message can pass for the start of another.
	_, err := fmt.Fprintf(a.stdout, "%s %s: %s\n", at, e.Role, strings.ReplaceAll(e.Text, "\n", "\n    "))
	return err
}
