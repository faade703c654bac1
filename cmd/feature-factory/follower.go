package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/mesh/wording"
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

	awaitsGreen bool // a revision's push is followed to the result of its first run
}

func newFollower(a *app, out io.Writer) (*follower, error) {
	journal, err := reader()
	if err != nil {
		return nil, err
	}
	return &follower{app: a, service: journal.Direct(), journal: journal, screen: screen.New(out), seen: map[string]string{}}, nil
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
	f.note(wording.ServiceDown + " Waiting for it.")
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

// follow shows the runs of a reply until all have ended, and returns them as they
// were last seen. The error is nil only if all that was asked for was completed.
func (f *follower) follow(ctx context.Context, c desk.Command, reply desk.Reply) ([]wording.View, error) {
	views := wording.Shell.Views(reply.Runs)
	// A gate or a result is told below, so only what the reply adds to that is told here.
	existing := slices.ContainsFunc(reply.Admissions, func(a desk.Admission) bool { return a.How == supervisor.Existing || a.How == supervisor.Joined })
	if !needsAttention(views[0]) || existing || len(reply.Admissions) > 1 {
		f.screen.Print(wording.Shell.Reply(c, reply))
	}
	f.awaitsGreen = c.Verb != desk.Status // watch is for the run that it names
	return f.await(ctx, reply)
}

// await is [follower.follow] for a reply that has been shown.
func (f *follower) await(ctx context.Context, reply desk.Reply) ([]wording.View, error) {
	views := wording.Shell.Views(reply.Runs)
	announced := len(reply.Admissions) == 1 && views[0].State != run.Queued // so its start is no news
	cursors := map[string]int64{}
	for _, v := range views {
		if !slices.ContainsFunc(reply.Admissions, func(a desk.Admission) bool { return a.Run == v.ID && a.How == supervisor.Created }) {
			cursors[v.ID] = -1 // its past is not news
		}
		if f.jsonl || needsAttention(v) {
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
			views[i], cursors[v.ID], limit = wording.Shell.View(update.Run), update.Cursor, 0 // one wait a round
			update.Events = slices.DeleteFunc(update.Events, func(e run.Event) bool { return announced && e.Type == run.EventStarted })
			f.tellEvents(views[i], update.Events)
			f.tell(views[i], false)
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
		return views, err
	}
	if f.awaitsGreen && len(views) == 1 && views[0].AwaitsGreen() {
		return views, f.followParent(ctx, views[0])
	}
	return views, f.conclude(views, reply.Admissions)
}

// followParent follows the run that takes a revision's push to green.
func (f *follower) followParent(ctx context.Context, revision wording.View) error {
	reply, err := f.journal.Do(ctx, desk.Command{Verb: desk.Status, Run: revision.Parent})
	if err == nil {
		_, err = f.await(ctx, reply)
	}
	return err
}

func (f *follower) conclude(views []wording.View, admissions []desk.Admission) error {
	if len(admissions) > 1 {
		f.screen.Print(wording.BatchResult(views, wording.Problems(admissions)))
	}
	if slices.ContainsFunc(views, func(v wording.View) bool { return v.Outcome != run.Completed && !v.Refused }) {
		return exitError(exitFailure)
	}
	err := unadmitted(admissions)
	if err == nil && slices.ContainsFunc(views, func(v wording.View) bool { return v.Refused }) {
		return exitError(exitRefused)
	}
	return err
}

// needsAttention reports whether a run has a gate, a question or a result to show.
func needsAttention(v wording.View) bool { return v.State == run.Waiting || v.State == run.Ended }

func unended(views []wording.View) []wording.View {
	return slices.DeleteFunc(slices.Clone(views), func(v wording.View) bool { return v.State == run.Ended })
}

func (f *follower) tellEvents(v wording.View, events []run.Event) {
	for _, e := range events {
		switch {
		case e.Type == run.EventWaiting, e.Type == run.EventEnded: // the view says more
		case e.Type == run.EventFinishing: // the result follows
		case e.Type == run.EventProgress && f.screen.Live(): // the frame shows it
		case e.Type == run.EventStarted:
			f.screen.Print(v.ID + " started")
		case e.Type.Class() == run.EventNote:
			f.screen.Print(v.ID + " note: " + wording.TimelineEntry(e))
		default:
			f.screen.Print(v.Working(wording.Event(e)))
		}
	}
}

// tell prints a run's gate or result, once. With progress, it prints any other change as well.
func (f *follower) tell(v wording.View, progress bool) {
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
	case f.awaitsGreen && v.AwaitsGreen():
		f.screen.Print(v.Pushed())
	case v.State == run.Ended:
		f.screen.Print(v.Result("feature-factory result " + v.ID))
	case v.State == run.Waiting:
		f.screen.Print(v.Question())
	case progress:
		f.screen.Print(v.Line())
	}
}

func watchHint(views []wording.View) string {
	if len(views) == 1 {
		return "feature-factory watch " + views[0].ID
	}
	return "feature-factory watch"
}
