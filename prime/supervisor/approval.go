package supervisor

import (
	"context"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// showingLimit is how long a refused approval waits for its gate to be shown again.
const showingLimit = 3 * time.Second

// Approve is [Supervisor.Command] for an approval. It refuses one if the branch has moved since the run's
// loop last looked. commit, unless it is "", is the start of the id of the only commit that may be approved.
func (s *Supervisor) Approve(ctx context.Context, a Asker, id string, in run.Answer, commit string) (run.Run, error) {
	if r, done := s.done(a); done {
		return r, nil
	}
	r, err := s.Get(id)
	if err != nil {
		return r, err
	}
	var shown string
	if r.State == run.Waiting {
		shown = r.Wait.Commit
	}
	if shown != "" {
		if head := s.headOf(ctx, r); head != "" && head != shown {
			s.awaitNextShowing(ctx, r)
			return r, run.BranchMoved(id, head)
		}
	}
	switch {
	case commit == "":
	case shown == "":
		return r, refusal.New("%s is at no gate that shows a commit", id).Then("Nothing was decided. See: status %s", id)
	case !strings.HasPrefix(shown, strings.ToLower(commit)):
		return r, refusal.New("the %s gate of %s shows commit %.7s, not %s", r.Wait.Gate, id, shown, commit).
			Then("Nothing was decided. Read it with `diff %s`, and answer again.", id)
	case in.Seq == 0:
		in.Seq = r.Wait.Seq
	}
	return s.Command(a, id, in)
}

// headOf returns the commit that a run's branch has now, or "" if that cannot be told.
func (s *Supervisor) headOf(ctx context.Context, r run.Run) string {
	watcher := factory.Watcher{Repo: r.Repo, ID: r.Binding.FactoryID}
	if r.Kind == run.KindRevision {
		return watcher.Branch.Read(ctx, s.WorkDir(r), r.Factory.Branch).Commit
	}
	return watcher.ReadHead(ctx, watcher.Read()).Commit
}

// awaitNextShowing gives a run whose showing is outdated a moment to make another, so that the next command finds it.
func (s *Supervisor) awaitNextShowing(ctx context.Context, outdated run.Run) {
	ctx, cancel := context.WithTimeout(ctx, showingLimit)
	defer cancel()
	e := s.entry(outdated.ID)
	if e == nil {
		return
	}
	e.poke()
	for ctx.Err() == nil {
		changed := s.Changed(outdated.ID)
		if r := e.run(); r.Wait.Seq != outdated.Wait.Seq || r.State == run.Ended {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
