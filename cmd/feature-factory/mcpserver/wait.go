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
	// Many clients give up on a call after a minute.
	longestWait = 50 * time.Second
	usualWait   = 45 * time.Second
	// A caller that asks for more has to know that its client allows it.
	longestEndOrGate = 12 * time.Hour

	endOrGate = "end_or_gate"

	progressEvery = 5 * time.Second
	eventLines    = 20 // in a result's text
)

func waitParams() []param {
	return []param{
		{name: "cursor", kind: integer, help: "The cursor of your last wait_run on this run, so that no change since is missed; 0 for its whole timeline. Without one, the wait starts from now."},
		{
			name: "until", kind: text, choices: []string{"change", endOrGate},
			help: "change (the default) returns at each phase; " + endOrGate + " only at the end, or when the run or its revision needs an answer.",
		},
		{name: "timeout", kind: number, units: true, help: fmt.Sprintf("Seconds to wait: %.0f by default, %.0f at most. With %s up to %s, if your client allows so long a call.",
			usualWait.Seconds(), longestWait.Seconds(), endOrGate, wording.Span(longestEndOrGate))},
	}
}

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
	cursor, err := args.whole("cursor", 0, -1)
	if err != nil {
		return nil, err
	}
	longest, isNews, noNews := longestWait, isChange, "No change"
	if args.values["until"] == endOrGate {
		longest, isNews, noNews = longestEndOrGate, isNewWait, "No end and no new gate"
	}
	limit, err := readTimeout(args.values["timeout"], longest)
	if err != nil {
		return nil, err
	}
	if !d.waits.TryAcquire(1) {
		return nil, refusal.New("%d waits are open already", maxWaits).Then("To follow many runs, call list_runs.")
	}
	defer d.waits.Release(1)

	update, news, err := d.follow(ctx, args.values["run"], int64(cursor), limit, isNews, d.reporter(ctx, args.progress))
	if err != nil {
		return nil, err
	}
	v := wording.MCP.View(update.Run)
	out := waitedRun{oneRun{v.View, v.Status()}, []event{}, update.Cursor, !news}
	for _, e := range update.Events {
		out.Events = append(out.Events, event{e.Seq, e.At, e.Type.Class(), wording.Event(e)})
	}
	if v.RevisionWaits != "" {
		if reply, err := d.service.Do(ctx, desk.Command{Verb: desk.Status, Run: v.RevisionWaits}); err == nil { // the status names it all the same
			out.Message += "\n" + wording.MCP.View(reply.Runs[0]).Status()
		}
	}
	lines := []string{out.Message}
	for _, e := range update.Events[max(len(update.Events)-eventLines, 0):] {
		lines = append(lines, fmt.Sprintf("- %s %s", e.At.Format(time.TimeOnly), wording.TimelineEntry(e)))
	}
	if out.TimedOut {
		lines = append(lines, noNews+" in "+wording.Span(limit)+".")
	}
	if out.State != run.Ended {
		lines = append(lines, fmt.Sprintf("With the next wait_run, pass cursor %d.", out.Cursor))
	}
	return resultAbout(ctx, out.View, out, strings.Join(lines, "\n")), nil
}

// A criterion reports whether what has happened to a run since it was as first is worth a caller's turn.
type criterion func(first desk.View, u desk.Update) bool

// isChange holds for anything but notes.
func isChange(first desk.View, u desk.Update) bool {
	return (first.State == run.Waiting) != (u.Run.State == run.Waiting) ||
		slices.ContainsFunc(u.Events, func(e run.Event) bool { return e.Type.Class() != run.EventNote })
}

// isNewWait holds for a gate or a question that is open, and that the caller has not seen.
func isNewWait(_ desk.View, u desk.Update) bool {
	return needsAnswer(u.Run) && slices.ContainsFunc(u.Events, func(e run.Event) bool { return e.Type == run.EventWaiting || e.Type == run.EventRevisionWaits })
}

func needsAnswer(v desk.View) bool { return v.State == run.Waiting || v.RevisionWaits != "" }

// follow gathers a run's events after the cursor until it has ended or there is news, or for at most limit.
func (d *door) follow(ctx context.Context, name string, cursor int64, limit time.Duration, isNews criterion, report func(desk.View)) (u desk.Update, news bool, err error) {
	deadline := time.Now().Add(limit)
	if u, err = d.service.Wait(ctx, name, cursor, 0); err != nil {
		return u, false, err
	}
	first := u.Run
	if needsAnswer(first) && cursor < 0 {
		return u, true, nil
	}
	for {
		news = u.Run.State == run.Ended || u.Run.Unwatched || isNews(first, u)
		left := time.Until(deadline)
		if news || left <= 0 {
			return u, news, nil
		}
		report(u.Run)
		earlier := u.Events
		if u, err = d.service.Wait(ctx, u.Run.ID, u.Cursor, min(left, progressEvery)); err != nil {
			return u, false, err
		}
		u.Events = append(earlier, u.Events...)
	}
}

// reporter returns what tells a caller that its wait is alive. Progress must
// rise and a run has no known length, so it counts the notifications.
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
