// Package tracker is the door on GitHub, where a team labels issues and follows their runs.
// Package intake reads what they ask for, package report writes what comes of it, and package markdown has the words.
package tracker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"feature-factory/cmd/feature-factory/tracker/intake"
	"feature-factory/cmd/feature-factory/tracker/report"
	"feature-factory/prime/desk"
	"feature-factory/prime/github"
)

// Pace says how often GitHub is read and written.
type Pace struct {
	Poll    time.Duration // between two polls of a repository
	EditGap time.Duration // the least between two edits for one run
}

// DefaultPace returns the pace that the manual describes.
func DefaultPace() Pace { return Pace{Poll: 10 * time.Second, EditGap: time.Minute} }

// Run serves each repository that has a label until ctx is done. The store must stay open until it has returned.
func Run(ctx context.Context, d desk.Desk, store report.Store, pace Pace, log *slog.Logger) {
	client := func(ctx context.Context, root string) (github.Client, string, error) {
		tracker, err := d.Tracker(ctx, root)
		return tracker.Client, tracker.Name, err
	}
	var halves sync.WaitGroup
	halves.Go(func() { intake.Run(ctx, intake.Config{Desk: d, Store: store, Interval: pace.Poll, Log: log}) })
	halves.Go(func() {
		report.Run(ctx, report.Config{Desk: d, Store: store, Client: client, EditGap: pace.EditGap, Log: log})
	})
	halves.Wait()
}
