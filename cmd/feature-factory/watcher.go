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
	"feature-factory/prime/admission"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

const (
	// refreshInterval is how often the figures are redrawn that change without an event, such as the cost.
	refreshInterval = time.Second
	// pollInterval is how often a transcript is read, and how often a service that is down is tried.
	pollInterval = 250 * time.Millisecond
)

// fromNow is the cursor that skips a run's past events.
const fromNow = -1

// A watcher shows runs as they go. It never starts a service, since whoever
// stopped the service may have meant it to stay down.
type watcher struct {
	*app
	service  *control.Client // It fails with [control.ErrNoService] while the service is down.
	fallback *control.Client // It reads the journal while the service is down.
	screen   *screen.Screen

	// jsonLines prints each change of a run as a line of JSON, in place of words.
	jsonLines bool
	// awaitsGreen goes on, once a revision has pushed, to watch the run that follows the pull request.
	awaitsGreen bool
	// printed holds the status that was last printed for each run, by its id.
	printed map[string]string
}

func newWatcher(a *app, out io.Writer) (*watcher, error) {
	client, err := reader()
	if err != nil {
		return nil, err
	}
	return &watcher{
		app:      a,
		service:  client.Direct(),
		fallback: client,
		screen:   screen.New(out),
		printed:  map[string]string{},
	}, nil
}

// repeat calls step until it is done, so step must wait or sleep. If the service goes away,
// step is called once with a client that reads the journal, and then not until the service is back.
func (w *watcher) repeat(ctx context.Context, step func(*control.Client) (done bool, err error)) error {
	defer w.screen.Clear()
	for {
		done, err := step(w.service)
		if errors.Is(err, control.ErrNoService) {
			done, err = step(w.fallback)
			if !done && err == nil {
				err = w.awaitService(ctx)
			}
		}
		if done || err != nil {
			return err
		}
	}
}

func (w *watcher) awaitService(ctx context.Context) error {
	w.note(wording.ServiceDown + " Waiting for it.")
	for {
		if err := sleep.For(ctx, pollInterval); err != nil {
			return err
		}
		_, err := w.service.Info(ctx)
		if err == nil {
			w.note("The service is back.")
		}
		if !errors.Is(err, control.ErrNoService) {
			return err
		}
	}
}

// note prints a message that is not about a run, on standard error.
func (w *watcher) note(text string) {
	w.screen.Clear()
	fmt.Fprintln(w.stderr, text)
}

// watch prints the reply to a command, shows its runs until all have ended, and returns
// their last views. The error is nil only if all that was asked for was completed.
func (w *watcher) watch(ctx context.Context, c desk.Command, reply desk.Reply) ([]wording.View, error) {
	// A gate or a result is printed by await, so the reply is printed only if it says more than that.
	reusesRun := slices.ContainsFunc(reply.Admissions, func(a desk.Admission) bool {
		return a.How == admission.Existing || a.How == admission.Joined
	})
	if !needsAttention(wording.Shell.View(reply.Runs[0])) || reusesRun || len(reply.Admissions) > 1 {
		w.screen.Print(wording.Shell.Reply(c, reply))
	}
	w.awaitsGreen = c.Verb != desk.Status // The watch command ends with the run that it names.
	return w.await(ctx, reply)
}

// await is [watcher.watch] for a reply that needs no printing.
func (w *watcher) await(ctx context.Context, reply desk.Reply) ([]wording.View, error) {
	views := wording.Shell.Views(reply.Runs)
	startWasPrinted := len(reply.Admissions) == 1 && views[0].State != run.Queued
	cursors := map[string]int64{}
	for _, v := range views {
		if !wasCreated(v.ID, reply.Admissions) {
			cursors[v.ID] = fromNow
		}
		if w.jsonLines || needsAttention(v) {
			w.printStatus(v)
		}
	}
	err := w.repeat(ctx, func(c *control.Client) (bool, error) {
		w.screen.Show(unended(views), "Ctrl-C detaches, and the work goes on")
		limit := refreshInterval
		for i, v := range views {
			if v.State == run.Ended {
				continue
			}
			update, err := c.Wait(ctx, v.ID, cursors[v.ID], limit)
			if err != nil {
				return false, err
			}
			limit = 0 // Only the first run is waited for, so that a pass takes one interval however many there are.
			views[i] = wording.Shell.View(update.Run)
			cursors[v.ID] = update.Cursor
			if startWasPrinted && update.Run.Unpushed == 0 { // That count was not yet known when the start was printed.
				update.Events = slices.DeleteFunc(update.Events, func(e run.Event) bool { return e.Type == run.EventStarted })
			}
			w.printEvents(views[i], update.Events)
			w.printStatus(views[i])
		}
		return len(unended(views)) == 0, nil
	})
	if err != nil {
		w.noteDetached(unended(views))
		if ctx.Err() != nil {
			return views, exitError(exitInterrupted)
		}
		return views, err
	}
	if w.awaitsGreen && len(views) == 1 && views[0].AwaitsGreen() {
		return views, w.watchParent(ctx, views[0])
	}
	if len(reply.Admissions) > 1 {
		w.screen.Print(wording.BatchResult(views, wording.Problems(reply.Admissions)))
	}
	return views, exitAfter(views, reply.Admissions)
}

// wasCreated reports whether the command that led to the admissions has created the run.
func wasCreated(id string, admissions []desk.Admission) bool {
	return slices.ContainsFunc(admissions, func(a desk.Admission) bool { return a.Run == id && a.How == admission.Created })
}

// noteDetached says how to come back to the runs that go on unwatched, and how to end them.
func (w *watcher) noteDetached(live []wording.View) {
	w.note("Detached; the work goes on.\nTo follow: " + watchHint(live))
	for _, v := range live {
		w.note("To cancel: feature-factory cancel " + v.ID)
	}
}

// watchParent watches the run that opened a revision's pull request, since that run waits for the checks of the push.
func (w *watcher) watchParent(ctx context.Context, revision wording.View) error {
	reply, err := w.fallback.Do(ctx, statusOf(revision.Parent))
	if err != nil {
		return err
	}
	_, err = w.await(ctx, reply)
	return err
}

// exitAfter returns the error that sets the exit code once the runs have ended. A failure outranks a refusal.
func exitAfter(views []wording.View, admissions []desk.Admission) error {
	if slices.ContainsFunc(views, func(v wording.View) bool { return v.Outcome != run.Completed && !v.Refused }) {
		return exitError(exitFailure)
	}
	if err := exitForUnadmitted(admissions); err != nil {
		return err
	}
	if slices.ContainsFunc(views, func(v wording.View) bool { return v.Refused }) {
		return exitError(exitRefused)
	}
	return nil
}

// needsAttention reports whether a run has a gate, a question or a result to show.
func needsAttention(v wording.View) bool { return v.State == run.Waiting || v.State == run.Ended }

func unended(views []wording.View) []wording.View {
	return slices.DeleteFunc(slices.Clone(views), func(v wording.View) bool { return v.State == run.Ended })
}

func (w *watcher) printEvents(v wording.View, events []run.Event) {
	for _, e := range events {
		switch {
		case e.Type == run.EventWaiting, e.Type == run.EventFinishing, e.Type == run.EventEnded:
			// printStatus prints the gate or the result, which says more.
		case e.Type == run.EventProgress && w.screen.Live():
			// The screen's frame shows the progress.
		case e.Type == run.EventStarted && v.Ticket != "": // Its title may have been unknown until now.
			w.screen.Print(v.Started())
		case e.Type == run.EventStarted:
			w.screen.Print(v.ID + " started" + v.LeftOut())
		case e.Type.Class() == run.EventNote:
			w.screen.Print(v.ID + " note: " + wording.TimelineEntry(e))
		default:
			w.screen.Print(v.Working(wording.Event(e)))
		}
	}
}

// printStatus prints a run's gate or result, once, and reports whether the run has changed since the last call.
// With jsonLines, it prints every change.
func (w *watcher) printStatus(v wording.View) (changed bool) {
	status := fmt.Sprint(v.State, v.Detail, v.MachineLabel(), v.CancelPending)
	if v.Wait != nil {
		status = fmt.Sprint(v.State, v.Wait.Seq)
	}
	if w.printed[v.ID] == status {
		return false
	}
	w.printed[v.ID] = status
	switch {
	case w.jsonLines:
		_ = w.printJSONLine(v) // A closed pipe ends the program with SIGPIPE.
	case w.awaitsGreen && v.AwaitsGreen():
		w.screen.Print(v.Pushed())
	case v.State == run.Ended:
		w.screen.Print(v.Result("feature-factory result " + v.ID))
	case v.State == run.Waiting:
		w.screen.Print(v.Question())
	}
	return true
}

// watchHint returns the command that shows the runs.
func watchHint(views []wording.View) string {
	if len(views) == 1 {
		return "feature-factory watch " + views[0].ID
	}
	return "feature-factory watch"
}
