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

	beat       = 5 * time.Second // between progress notifications
	eventLines = 20              // in a result's text
)

func waitParams() []param {
	return []param{
		{name: "cursor", kind: integer, help: "The cursor of your last wait_run on this run, so that no change since is missed; 0 for its whole timeline. Without one, the wait starts from now."},
		{name: "timeout", kind: number, units: true, help: fmt.Sprintf("Seconds to wait: %.0f by default, %.0f at most.", usualWait.Seconds(), longestWait.Seconds())},
	}
}

func readTimeout(value string) (time.Duration, error) {
	if value == "" {
		return usualWait, nil
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longestWait.Seconds()) * float64(time.Second)), nil
	}
	limit, err := profiles.ParseDuration(value)
	if err != nil {
		return 0, refusal.New("timeout cannot be %q", value).Then("Give seconds, from 0 to %.0f.", longestWait.Seconds())
	}
	return min(limit, longestWait), nil
}

func (d *door) wait(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
	cursor, err := args.whole("cursor", 0, -1)
	if err != nil {
		return nil, err
	}
	limit, err := readTimeout(args.values["timeout"])
	if err != nil {
		return nil, err
	}
	if !d.waits.TryAcquire(1) {
		return nil, refusal.New("%d waits are open already", maxWaits).Then("To follow many runs, call list_runs.")
	}
	defer d.waits.Release(1)

	update, news, err := d.follow(ctx, args.values["run"], int64(cursor), limit, d.reporter(ctx, args.progress))
	if err != nil {
		return nil, err
	}
	v := wording.MCP.View(update.Run)
	out := waitedRun{oneRun{v.View, v.Status()}, []event{}, update.Cursor, !news}
	for _, e := range update.Events {
		out.Events = append(out.Events, event{e.Seq, e.At, e.Type.Class(), wording.Event(e)})
	}
	lines := []string{out.Message}
	for _, e := range update.Events[max(len(update.Events)-eventLines, 0):] {
		lines = append(lines, fmt.Sprintf("- %s %s", e.At.Format(time.TimeOnly), wording.TimelineEntry(e)))
	}
	if out.TimedOut {
		lines = append(lines, "No change in "+wording.Span(limit)+".")
	}
	if out.State != run.Ended {
		lines = append(lines, fmt.Sprintf("With the next wait_run, pass cursor %d.", out.Cursor))
	}
	return resultAbout(ctx, out.View, out, strings.Join(lines, "\n")), nil
}

// follow gathers a run's events after the cursor until there is news, or for at
// most limit. Notes are gathered too, but are not worth a caller's turn.
func (d *door) follow(ctx context.Context, name string, cursor int64, limit time.Duration, report func(desk.View)) (u desk.Update, news bool, err error) {
	deadline := time.Now().Add(limit)
	if u, err = d.service.Wait(ctx, name, cursor, 0); err != nil {
		return u, false, err
	}
	waiting := u.Run.State == run.Waiting
	if waiting && cursor < 0 {
		return u, true, nil
	}
	for {
		news = u.Run.State == run.Ended || waiting != (u.Run.State == run.Waiting) ||
			slices.ContainsFunc(u.Events, func(e run.Event) bool { return e.Type.Class() != run.EventNote })
		left := time.Until(deadline)
		if news || left <= 0 {
			return u, news, nil
		}
		report(u.Run)
		earlier := u.Events
		if u, err = d.service.Wait(ctx, u.Run.ID, u.Cursor, min(left, beat)); err != nil {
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
