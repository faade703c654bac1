package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

const (
	// longestWait and usualWait are under a minute, after which many clients give up on a call.
	longestWait = 50 * time.Second
	usualWait   = 45 * time.Second
	// longestEndOrGate is for a caller who knows that its client allows so long a call.
	longestEndOrGate = 12 * time.Hour

	progressInterval = 5 * time.Second
	// eventLines is how many of the last events a result's text has. Its structured content has them all.
	eventLines = 20

	// endOrGate is the value of the argument until for a caller who does not want to hear of each phase.
	endOrGate = "end_or_gate"
	// fromNow is the cursor of a caller who gave none.
	fromNow = -1
)

// waitTool returns wait_run.
func (d *door) waitTool() tool {
	return tool{
		Tool: desk.Tool{
			Title: "Wait for a run",
			Help: "Return a run when it changes, ends or needs an answer, or else after the timeout. " +
				"Stop calling once its state is ended or waiting.",
		},
		readOnly: true,
		params: []param{oneRunParam, {
			name: "cursor", kind: integer,
			help: "The cursor of your last wait_run on this run, so that no change since is missed; 0 for its whole timeline. " +
				"Without one, the wait starts from now.",
		}, {
			name: "until", kind: text,
			choices: []string{"change", endOrGate},
			help: "change (the default) returns at each phase; " +
				endOrGate + " only at the end, or when the run or its revision needs an answer.",
		}, {
			name: "timeout", kind: number, units: true,
			help: fmt.Sprintf(
				"Seconds to wait: %.0f by default, %.0f at most. With %s up to %s, if your client allows so long a call.",
				usualWait.Seconds(), longestWait.Seconds(), endOrGate, wording.Span(longestEndOrGate)),
		}},
		output: runOutline.with(outline{"waiting_for": object, "events": array, "cursor": integer, "timed_out": boolean}),
		call:   d.wait,
	}
}

// A waitMode says what a call of wait_run waits for, besides the run's end.
type waitMode struct {
	longest time.Duration
	// isNews reports whether what has happened since the call began, when the run was as first, ends the wait.
	isNews func(first desk.View, u desk.Update) bool
	// noNews opens the line that says that the wait has timed out.
	noNews string
}

var (
	untilChange    = waitMode{longest: longestWait, isNews: isChange, noNews: "No change"}
	untilEndOrGate = waitMode{longest: longestEndOrGate, isNews: isNewWait, noNews: "No end and no new gate"}
)

// A waitRequest is the arguments of one call of wait_run.
type waitRequest struct {
	waitMode
	run     string
	cursor  int64
	timeout time.Duration
}

func readWait(args arguments) (waitRequest, error) {
	cursor, err := args.wholeNumber("cursor", 0, fromNow)
	if err != nil {
		return waitRequest{}, err
	}
	req := waitRequest{waitMode: untilChange, run: args.values["run"], cursor: int64(cursor)}
	if args.values["until"] == endOrGate {
		req.waitMode = untilEndOrGate
	}
	req.timeout, err = readTimeout(args.values["timeout"], req.longest)
	return req, err
}

// readTimeout reads seconds, or a time with a unit. One that is too long is cut to the longest.
func readTimeout(value string, longest time.Duration) (time.Duration, error) {
	if value == "" {
		return usualWait, nil
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)), nil
	}
	limit, err := profiles.ParseDuration(value)
	if err != nil {
		return 0, refusal.New("timeout cannot be %q", value).Then("Give seconds, from 0 to %.0f.", longest.Seconds())
	}
	return min(limit, longest), nil
}

func (d *door) wait(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
	req, err := readWait(args)
	if err != nil {
		return nil, err
	}
	if !d.waits.TryAcquire(1) {
		return nil, refusal.New("%d waits are open already", maxWaits).Then("To follow many runs, call list_runs.")
	}
	defer d.waits.Release(1)

	update, timedOut, err := d.awaitNews(ctx, req, d.reporter(ctx, args.progress))
	if err != nil {
		return nil, err
	}
	v := wording.MCP.View(update.Run)
	out := waitedRun{
		oneRun:   oneRun{View: v.View, Message: v.Status()},
		Events:   []event{},
		Cursor:   update.Cursor,
		TimedOut: timedOut,
	}
	for _, e := range update.Events {
		out.Events = append(out.Events, event{Seq: e.Seq, At: e.At, Kind: e.Type.Class(), Text: wording.Event(e)})
	}
	if v.RevisionWaits != "" {
		// If this fails, the run's own status still names the revision that waits.
		if reply, err := d.service.Do(ctx, desk.Command{Verb: desk.Status, Run: v.RevisionWaits}); err == nil {
			out.Message += "\n" + wording.MCP.View(reply.Runs[0]).Status()
		}
	}
	lines := []string{out.Message}
	for _, e := range update.Events[max(len(update.Events)-eventLines, 0):] {
		lines = append(lines, fmt.Sprintf("- %s %s", e.At.Format(time.TimeOnly), wording.TimelineEntry(e)))
	}
	if out.TimedOut {
		lines = append(lines, req.noNews+" in "+wording.Span(req.timeout)+".")
	}
	if out.State != run.Ended {
		lines = append(lines, fmt.Sprintf("With the next wait_run, pass cursor %d.", out.Cursor))
	}
	return resultAbout(ctx, out.View, out, strings.Join(lines, "\n")), nil
}

// isChange reports whether anything but a note has happened.
func isChange(first desk.View, u desk.Update) bool {
	return (first.State == run.Waiting) != (u.Run.State == run.Waiting) ||
		slices.ContainsFunc(u.Events, func(e run.Event) bool { return e.Type.Class() != run.EventNote })
}

// isNewWait reports whether a gate or a question is open that the caller has not seen.
func isNewWait(_ desk.View, u desk.Update) bool {
	return needsAnswer(u.Run) && slices.ContainsFunc(u.Events, func(e run.Event) bool {
		return e.Type == run.EventWaiting || e.Type == run.EventRevisionWaits
	})
}

func needsAnswer(v desk.View) bool { return v.State == run.Waiting || v.RevisionWaits != "" }

// awaitNews gathers a run's events after the cursor, until it has ended, there is news, or the time is up.
// It calls report before each wait.
func (d *door) awaitNews(ctx context.Context, req waitRequest, report func(desk.View)) (u desk.Update, timedOut bool, err error) {
	deadline := time.Now().Add(req.timeout)
	if u, err = d.service.Wait(ctx, req.run, req.cursor, 0); err != nil {
		return u, false, err
	}
	first := u.Run
	if needsAnswer(first) && req.cursor == fromNow { // A caller without a cursor may not have seen the gate.
		return u, false, nil
	}
	for {
		if u.Run.State == run.Ended || u.Run.Unwatched || req.isNews(first, u) {
			return u, false, nil
		}
		left := time.Until(deadline)
		if left <= 0 {
			return u, true, nil
		}
		report(u.Run)
		earlier := u.Events
		if u, err = d.service.Wait(ctx, u.Run.ID, u.Cursor, min(left, progressInterval)); err != nil {
			return u, false, err
		}
		u.Events = append(earlier, u.Events...)
	}
}

// reporter returns a function that tells a caller that its wait is alive. MCP's progress must
// rise, and a run has no known length, so the progress is the number of notifications.
func (d *door) reporter(ctx context.Context, token mcp.ProgressToken) func(desk.View) {
	sent := 0
	return func(v desk.View) {
		if token == nil {
			return
		}
		sent++
		params := map[string]any{"progressToken": token, "progress": sent, "message": wording.MCP.View(v).Line()}
		if err := server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", params); err != nil {
			d.log.Printf("send progress: %v", err)
		}
	}
}
