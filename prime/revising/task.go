package revising

import (
	"context"
	"errors"
	"fmt"
	"os"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/secrets"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/clock"
)

// Config is what every task needs.
type Config struct {
	Dir     statedir.Dir
	Runs    *runs.Index
	Pulls   pullrequests.Finder
	Secrets *secrets.Redactor
	Pace    pull.Pace
	Clock   clock.Clock
}

// A Task is the work of one stage of one revision. The revision has no session while it runs.
type Task struct {
	Config   Config
	Run      run.Run
	Revision run.Revision   // the run's kind
	Env      []string       // includes the token, which [clone.Revision] keeps out of the session's clone
	Hide     redact.Secrets // the secrets to hide in the revision's own text
	// Confinement is nil if the revision is not confined.
	Confinement *clone.Confinement
}

// Do carries out the task of the run's stage, and returns its result.
func (t Task) Do(ctx context.Context) (_ run.Input, err error) {
	if t.Run, err = t.Config.Pulls.WithRemotes(ctx, t.Run); err != nil {
		return nil, err
	}
	switch stage := t.Revision.Stage; stage {
	case run.Preparing:
		return t.prepare(ctx)
	case run.Checking:
		checked, err := t.readCommits(ctx, t.clone().Check)
		return run.Checked(checked), err
	case run.Rereading:
		described, err := t.readCommits(ctx, t.clone().Describe)
		return run.Reread(described), err
	case run.Pushing:
		return t.push(ctx)
	case run.Commenting:
		return t.comment(ctx)
	default:
		return nil, fmt.Errorf("the stage %q has no task", stage)
	}
}

// Failure returns the result for a task that has failed with err.
func (t Task) Failure(err error) run.TaskFailed {
	mendable := refusal.IsMendable(err) || errors.Is(err, github.ErrDenied)
	return run.TaskFailed{
		Why:      t.Hide.Excerpt(redact.URLs(err.Error()), 2*secrets.MaxQuote),
		Mendable: mendable,
		Lasting:  !mendable && refusal.IsPermanent(err),
	}
}

func (t Task) clone() clone.Revision {
	r := t.Run
	c := clone.Revision{
		Dir:      t.Config.Dir.Clone(r.ID),
		URL:      r.Origin.URL,
		BaseURL:  r.Origin.URL,
		Branch:   r.PullRef().Branch,
		Base:     r.Base,
		Checkout: r.Repo,
		Env:      t.Env,
		Attended: t.Revision.Attended,

		Confinement: t.Confinement,
	}
	if t.Revision.Fork {
		c.BaseURL = r.Upstream.URL
	}
	return c
}

// An openPull is the revision's pull request as GitHub has it now.
type openPull struct {
	client  github.Client
	request pull.Request
	details pull.Details
}

// readPull reads the pull request, and fails if that is not open.
// For one that has only just been closed, the error is not a refusal, so the task is tried again.
func (t Task) readPull(ctx context.Context) (p openPull, err error) {
	p.client, p.request, err = t.Config.Pulls.FindOpen(ctx, t.Run, t.Env)
	if t.Config.Pace.MayReopen(p.request, t.Config.Clock.Now()) {
		return p, errors.New("the pull request has just been closed, and may be opened again")
	}
	if err != nil {
		return p, err
	}
	p.details, err = p.client.Details(ctx, p.request.Number)
	return p, err
}

// readCommits calls judge on the clone's commits. It stores their diff in a file, and returns the rest of the result redacted.
func (t Task) readCommits(
	ctx context.Context, judge func(context.Context, string) (clone.Checked, error),
) (clone.Checked, error) {
	checked, err := judge(ctx, t.Revision.From)
	if err != nil {
		return clone.Checked{}, err
	}
	diff := t.Hide.HidePatch(checked.Diff)
	if err := os.WriteFile(t.Config.Dir.StoredDiff(t.Run.ID), []byte(diff), 0o600); err != nil {
		return clone.Checked{}, fmt.Errorf("store the diff: %w", err)
	}
	checked.Diff = ""
	checked.Output = t.Hide.Hide(redact.URLs(checked.Output))
	for i, subject := range checked.Commits {
		checked.Commits[i] = t.Hide.Hide(subject)
	}
	for i, risk := range checked.Risks {
		checked.Risks[i] = t.Hide.HideTokens(risk)
	}
	return checked, nil
}

func (t Task) push(ctx context.Context) (run.Input, error) {
	revision := t.Revision
	// The pull request is read first, since a branch that outlives it still takes pushes, which go nowhere.
	p, err := t.readPull(ctx)
	switch {
	case p.request.Head == revision.Head: // The push landed just before a crash.
		return run.Pushed{Landed: true}, nil
	case err != nil:
		return nil, err
	case p.details.InMergeQueue:
		return nil, pullrequests.ErrInMergeQueue
	case p.request.AutoMerge && !revision.AutoMerge:
		return run.AutoMergeEnabled{}, nil
	}
	pushed, err := t.clone().Push(ctx, revision.From, revision.Head)
	return run.Pushed(pushed), err
}

func (t Task) comment(ctx context.Context) (run.Input, error) {
	client, p, err := t.Config.Pulls.Find(ctx, t.Run, t.Env)
	if err != nil {
		return nil, err
	}
	closedBeforePush := p.Status != pull.Open && p.Head == t.Revision.From
	if t.Revision.Pushed && closedBeforePush {
		return run.Commented{Missed: true}, nil
	}
	home := factory.Getenv(t.Env, "HOME")
	paths := redact.NewPaths(home, []string{t.clone().Work()}, []string{t.Config.Dir.Path, t.Run.Repo, home, "/tmp"})
	for _, post := range t.Run.Posts() {
		err := client.Say(ctx, p.Number, post.Thread, post.Key, paths.Hide(post.Text))
		// A thread that has been deleted must not keep the other comments from being posted.
		threadDeleted := post.Thread != 0 && errors.Is(err, github.ErrDenied)
		if err != nil && !threadDeleted {
			return nil, err
		}
	}
	return run.Commented{}, nil
}
