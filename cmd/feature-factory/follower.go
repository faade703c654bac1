package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/sleep"
)

const (
	refresh = time.Second            // of what changes without an event, such as cost
	glance  = 250 * time.Millisecond // between looks at a transcript, or for a service that is down
)

// A follower shows runs as they go. It never starts a service, since whoever
// stopped that may have meant it.
type follower struct {
	*app
	service *control.Client
	journal *control.Client // answers without a service
	screen  *screen.Screen
	jsonl   bool              // print each change as a line of JSON, and no words
	seen    map[string]string // by run, what was last told of it
}

func newFollower(a *app, out io.Writer) (*follower, error) {
	journal, err := reader()
	if err != nil {
		return nil, err
	}
	service := &control.Client{Socket: journal.Socket, Version: journal.Version, Dir: journal.Dir}
	return &follower{app: a, service: service, journal: journal, screen: screen.New(out), seen: map[string]string{}}, nil
}

// repeat calls step, which paces itself, until it is done. When the service
// goes away, step reads the journal once, and then the service is waited for.
func (f *follower) repeat(ctx context.Context, step func(*control.Client) (done bool, err error)) error {
	defer f.screen.Clear()
	for {
		done, err := step(f.service)
		if errors.Is(err, control.ErrNoService) {
			if done, err = step(f.journal); !done && err == nil {
				err = f.awaitService(ctx)
			}
		}
		if done || err != nil {
			return err
		}
	}
}

func (f *follower) awaitService(ctx context.Context) error {
	f.note(serviceDown + " Waiting for it.")
	for {
		if err := sleep.For(ctx, glance); err != nil {
			return err
		}
		if _, err := f.service.Info(ctx); !errors.Is(err, control.ErrNoService) {
			if err == nil {
				f.note("The service is back.")
			}
			return err
		}
	}
}

// note says something that is not about a run.
func (f *follower) note(text string) {
	f.screen.Clear()
	fmt.Fprintln(f.stderr, text)
}

// follow shows the runs of a reply, which it keeps up to date, until all have
// ended. It returns nil only if all that was asked for was completed.
func (f *follower) follow(ctx context.Context, reply desk.Reply) error {
	views := reply.Runs
	if v := views[0]; reply.Text != v.Status() || !calls(v) {
		f.screen.Print(forShell(reply.Text, v))
	}
	announced := len(reply.Tickets) == 1 && views[0].State != run.Queued // so its start is no news
	cursors := map[string]int64{}
	for _, v := range views {
		if !slices.Contains(reply.Tickets, desk.Ticket{Run: v.ID, Admission: supervisor.Created}) {
			cursors[v.ID] = -1 // its past is not news
		}
		if f.jsonl || calls(v) {
			f.tell(v, false)
		}
	}
	err := f.repeat(ctx, func(c *control.Client) (bool, error) {
		f.screen.Show(unended(views), "Ctrl-C detaches, and the work goes on")
		limit := refresh
		for i, v := range views {
			if v.State == run.Ended {
				continue
			}
			update, err := c.Wait(ctx, v.ID, cursors[v.ID], limit)
			if err != nil {
				return false, err
			}
			views[i], cursors[v.ID], limit = update.Run, update.Cursor, 0 // one wait a round
			update.Events = slices.DeleteFunc(update.Events, func(e run.Event) bool { return announced && e.Kind == run.EventStarted })
			f.tellEvents(update)
			f.tell(update.Run, false)
		}
		return len(unended(views)) == 0, nil
	})
	if live := unended(views); err != nil {
		if ctx.Err() != nil {
			err = exitError(exitInterrupted)
		}
		f.note("Detached; the work goes on.\nTo follow: " + watchHint(live))
		for _, v := range live {
			f.note("To cancel: feature-factory cancel " + v.ID)
		}
		return err
	}
	return f.conclude(reply)
}

func (f *follower) conclude(reply desk.Reply) error {
	refusals := refusalsOf(reply)
	if len(reply.Tickets) > 1 {
		f.screen.Print(ask.Summary(reply.Runs, refusals))
	}
	switch {
	case slices.ContainsFunc(reply.Runs, func(v ask.View) bool { return v.Outcome != run.Completed && !v.Refused }):
		return exitError(exitFailure)
	case len(refusals) > 0 || slices.ContainsFunc(reply.Runs, func(v ask.View) bool { return v.Refused }):
		return exitError(exitRefused)
	}
	return nil
}

// calls reports whether a run calls for a person's attention: it waits, or has ended.
func calls(v ask.View) bool { return v.State == run.Waiting || v.State == run.Ended }

func unended(views []ask.View) []ask.View {
	return slices.DeleteFunc(slices.Clone(views), func(v ask.View) bool { return v.State == run.Ended })
}

func (f *follower) tellEvents(u desk.Update) {
	for _, e := range u.Events {
		switch {
		case e.Kind == run.EventWaiting, e.Kind == run.EventEnded: // the view says more
		case e.Kind == run.EventNote && e.Text == string(run.Finishing): // the result follows
		case e.Kind == run.EventProgress && f.screen.Live(): // the frame shows it
		case e.Kind == run.EventStarted:
			f.screen.Print(u.Run.ID + " started")
		case e.Kind == run.EventNote:
			f.screen.Print(u.Run.ID + " note: " + ask.EventLine(e))
		default:
			f.screen.Print(u.Run.Working(e.Text))
		}
	}
}

// tell prints a run's gate or result, once. With progress, it prints any other change as well.
func (f *follower) tell(v ask.View, progress bool) {
	news := fmt.Sprint(v.State, v.Detail)
	if v.Wait != nil {
		news = fmt.Sprint(v.State, v.Wait.Seq)
	}
	if f.seen[v.ID] == news {
		return
	}
	f.seen[v.ID] = news
	switch {
	case f.jsonl:
		_ = f.printJSONLine(v) // a closed pipe ends the program by its signal
	case v.State == run.Ended:
		f.screen.Print(forShell(v.Result("feature-factory result "+v.ID), v))
	case v.State == run.Waiting:
		f.screen.Print(forShell(v.Question(), v))
	case progress:
		f.screen.Print(v.Line())
	}
}

// forShell turns the mesh's commands in a message about v into ones that can be pasted.
func forShell(message string, v ask.View) string {
	if i := strings.LastIndex(message, "\nReply "); i >= 0 && v.Wait != nil {
		return message[:i] + "\nTo answer:\n  " + strings.Join(screen.Answers(v), "\n  ")
	}
	return strings.NewReplacer(
		": resume "+v.ID, ": feature-factory resume "+v.ID,
		"Next: resume all", "Next: feature-factory resume all",
	).Replace(message)
}

func watchHint(views []ask.View) string {
	if len(views) == 1 {
		return "feature-factory watch " + views[0].ID
	}
	return "feature-factory watch"
}
