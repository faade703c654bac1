package admission

import (
	"cmp"
	"context"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/profiles"
)

// gitHubLimit is how long a command waits for GitHub.
const gitHubLimit = 5 * time.Second

// Revise queues a revision of the pull request that a run has opened, or joins a live one that has the same words.
func (ad *Admitter) Revise(ctx context.Context, a runs.Asker, id, text string) (Result, error) {
	if r, done := ad.Runs.AlreadyDone(a.Key); done {
		return Result{Run: r, How: Created}, nil
	}
	pl := ad.Planner
	parent, err := ad.Runs.Get(id)
	if err := cmp.Or(err, run.CheckText(text), pl.Settings.Refresh(), checkHasPull(parent)); err != nil {
		return Result{}, err
	}
	if parent, err = pl.checkRevisable(ctx, a, parent); err != nil {
		return Result{}, err
	}
	text = strings.TrimSpace(redact.URLs(text))

	tx := ad.Runs.Begin()
	defer tx.End()
	if same, found := pl.sameRevision(id, text); found {
		return Result{Run: same, How: Joined}, ad.Runs.NoteCommand(a.Key, same.ID)
	}
	if err := cmp.Or(ad.checkOpen(tx, a), pl.checkRoom()); err != nil {
		return Result{}, err
	}
	parent.Host.CallerEnv = a.Env != nil
	if parent.Identity, err = pl.identityFor(a, parent); err != nil {
		return Result{}, err
	}
	profile := parent.Profile.Afresh(pl.Settings.Current().LimitOf(parent))
	revision := run.NewRevision(tx.NewID(), parent, a.Principal, text, profile, pl.Clock.Now())
	revision.Title = factory.Title(forRecord(a, text))
	e, err := tx.Add(revision, a)
	if err != nil {
		return Result{}, err
	}
	tx.Note(id, run.Spawned(run.EventReviseAsked, revision, forRecord(a, text)))
	if parentEntry := ad.Runs.Entry(id); parentEntry != nil {
		parentEntry.Wake()
	}
	ad.Scheduler.Schedule(tx)
	return Result{Run: *e.Run(), How: Created}, nil
}

// sameRevision returns a revision of the run that is still at work on the same words.
func (pl *Planner) sameRevision(id, text string) (run.Run, bool) {
	for _, live := range pl.Runs.LiveRevisions(id) {
		r, err := pl.Runs.WithText(*live)
		if err == nil && r.State != run.Finishing && singleSpaced(r.Text) == singleSpaced(text) {
			return r, true
		}
	}
	return run.Run{}, false
}

// checkHasPull refuses to revise a run that has no pull request, or whose driver has work left.
func checkHasPull(r run.Run) error {
	switch {
	case !r.HasDriver():
		return nil
	case r.State != run.Ended:
		return refusal.New("%s is still %s, so it has no pull request to revise yet", r.ID, r.State).
			Then("To tell its driver something: steer %s <text>", r.ID)
	case r.Resumable():
		return refusal.New("%s ended %s with work left", r.ID, r.End.Outcome).Then("To go on with it: resume %s <text>", r.ID)
	case r.PullRef().URL == "":
		return refusal.New("%s ended %s, and has no pull request", r.ID, r.End.Outcome).Then("See: result %s", r.ID)
	default:
		return nil
	}
}

// checkRevisable refuses a revision that could not run, or could not push. It returns the run with its remotes.
func (pl *Planner) checkRevisable(ctx context.Context, a runs.Asker, r run.Run) (run.Run, error) {
	current := pl.Settings.Current()
	repo := current.RepoAt(r.Repo)
	env, err := current.Environment(repo, a.Env)
	if err != nil {
		return r, refusal.Mendable(err)
	}
	if r, err = pl.Pulls.WithRemotes(ctx, r); err != nil {
		return r, err
	}
	if err := current.CheckHost(run.Host{Exe: r.Host.Exe}, repo, r.Origin, env); err != nil {
		return r, refusal.Mendable(err)
	}

	ctx, cancel := context.WithTimeout(ctx, gitHubLimit)
	defer cancel()
	client, p, err := pl.Pulls.FindOpen(ctx, r, env)
	if refusal.Is(err) {
		return r, err
	}
	if err == nil { // If GitHub is down, the revision is admitted and waits for it.
		if details, _ := client.Details(ctx, p.Number); details.InMergeQueue {
			return r, refusal.New("%v", pullrequests.ErrInMergeQueue).
				Then("Take it out of the queue first, or ask for the change as a new run.")
		}
	}
	return r, nil
}

// ReviseAutomatically queues the revision that a run has requested while it follows its pull request.
// The revision is not added if the run has stopped following meanwhile.
func (ad *Admitter) ReviseAutomatically(e *runs.Entry, parent run.Run, effect run.Revise) error {
	tx := ad.Runs.Begin()
	defer tx.End()
	if e.Run().State != run.Following || tx.Closed() {
		return nil
	}
	pl := ad.Planner
	parent.Profile = parent.Profile.Afresh(pl.Settings.Current().LimitOf(parent))
	revision := run.NewRound(tx.NewID(), parent, effect, pl.Clock.Now())
	_, err := tx.Add(revision, runs.Asker{Principal: run.Principal{Name: parent.ID}, Env: e.CallerEnv()})
	ad.Scheduler.Schedule(tx)
	return err
}

// FollowPush makes the run that opened a pull request follow it again after a revision's push.
// It returns the goal to which that run follows it, or "" if the run follows no pushes.
func (ad *Admitter) FollowPush(ctx context.Context, revision *runs.Entry) (profiles.Until, error) {
	r := revision.Run()
	ad.Runs.AwaitStop(ctx, r.Parent())
	tx := ad.Runs.Begin()
	defer tx.End()
	parent, err := ad.Runs.Get(r.Parent())
	if err != nil || !parent.FollowsPushes() {
		return "", err
	}
	if parent.State == run.Ended {
		a := runs.Asker{Principal: r.Spend.AttemptBy, Env: revision.CallerEnv()}
		if _, err := ad.applyReviving(tx, a, parent, run.FollowPush{By: a.Principal, Revision: r.ID}); err != nil {
			return "", err
		}
	}
	return parent.Profile.Follow.Complete().Until, nil
}
