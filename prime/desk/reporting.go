package desk

import (
	"context"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/run"
)

// The methods in this file are for the door that reports on GitHub. Like those of watch.go, they check no permission.

// RevisionsOf returns the revisions of a run's pull request, oldest first.
func (d Desk) RevisionsOf(id string) ([]run.Run, error) { return d.read.Runs.Revisions(id) }

// PullOf reads a run's pull request. It returns a refusal if the driver's link points to one that is not the run's own.
// The client has the service's token or, if that will not do, the token of the shell that asked for a live run.
func (d Desk) PullOf(ctx context.Context, r run.Run) (github.Client, pull.Request, error) {
	finder := d.read.Pulls.Finder
	client, found, err := finder.Target(r, nil).Find(ctx)
	if callerEnv := d.read.Runs.CallerEnv(r.ID); pullrequests.IsDenied(err) && callerEnv != nil {
		return finder.Target(r, callerEnv).Find(ctx)
	}
	return client, found, err
}
