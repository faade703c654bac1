package issues

import (
	"cmp"
	"context"
	"errors"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/clock"
	"feature-factory/prime/util/timing"
	"feature-factory/prime/visible"
)

// briefly is how long an ask waits for its issue. That is enough for GitHub on a good day.
const briefly = 600 * time.Millisecond

// ErrUnknown is returned for an issue that the API may not be asked about, as when origin is not on GitHub.
// The repository's resolver may be able to read it all the same.
var ErrUnknown = errors.New("the issue cannot be read through GitHub's API")

// Read returns an issue that a request names. It refuses one that is missing or closed.
func (f *Finder) Read(ctx context.Context, r run.Request, which run.Issue, callerEnv []string) (github.Issue, error) {
	client, err := f.client(ctx, r.Repo, r.Origin, which.Repo, callerEnv)
	if err != nil {
		return github.Issue{}, ErrUnknown
	}
	began := time.Now()
	issue, err := client.Issue(ctx, which.Number)
	f.slow.Store(time.Since(began) >= briefly)
	switch {
	case errors.Is(err, github.ErrNoIssue):
		return issue, Missing(which.String())
	case errors.Is(err, github.ErrDenied):
		return issue, ErrUnknown
	case err != nil:
		return issue, err
	}
	return issue, CheckOpen(issue)
}

// ReadBriefly is [Finder.Read] for an ask that was sent at that time, and whose answer must not wait for a slow GitHub.
// The tickets of a batch share the one wait.
func (f *Finder) ReadBriefly(
	ctx context.Context, r run.Request, which run.Issue, callerEnv []string, sent time.Time,
) (github.Issue, error) {
	left := briefly - max(clock.Since(f.Clock, cmp.Or(sent, f.Clock.Now())), 0)
	if f.slow.Load() || left <= 0 {
		return github.Issue{}, context.DeadlineExceeded
	}
	defer timing.Begin(timing.Ticket, which.String()).End()
	ctx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	return f.Read(ctx, r, which, callerEnv)
}

// Blockers returns the issues that block that of a run, whether or not they are open.
func (f *Finder) Blockers(ctx context.Context, r run.Request, which run.Issue, callerEnv []string) ([]github.Issue, error) {
	client, err := f.client(ctx, r.Repo, r.Origin, which.Repo, callerEnv)
	if err != nil {
		return nil, err
	}
	return client.Blockers(ctx, which.Number)
}

// Missing refuses an issue that GitHub does not have.
func Missing(name string) error {
	return refusal.New("GitHub has no issue %s", name).Then("Check its number. It may also have been moved or deleted.")
}

// CheckOpen refuses an issue that is closed, or is a pull request.
func CheckOpen(issue github.Issue) error {
	switch {
	case issue.IsPull:
		return refusal.New("%s is a pull request, and not an issue to build", Of(issue))
	case !issue.Open:
		return refusal.New("the issue %s is closed", Of(issue)).Then("To have it built, reopen it and ask again.")
	default:
		return nil
	}
}

// Of returns the name of an issue.
func Of(issue github.Issue) run.Issue { return run.Issue{Repo: issue.Repo, Number: issue.Number} }

// maxTitle is how many bytes of a ticket's title are kept.
const maxTitle = 160

// Title returns a ticket's title as a run keeps it: one line, with nothing hidden and nothing shaped like a token.
func Title(title string) string {
	return clip.Head(redact.Secrets(nil).Hide(redact.URLs(visible.Line(title))), maxTitle)
}
