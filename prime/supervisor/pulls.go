package supervisor

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

const (
	// surveyLimit is how long GitHub gets for all the pull requests of one command.
	surveyLimit = 20 * time.Second
	// surveyors read at once, so that a host that hangs holds up no other.
	surveyors = 8
)

// Pulls returns where the runs' pull requests stand, in the same order. For those that
// are not being followed it asks GitHub: first for each state, and then for the checks of
// the open ones while time remains. Trouble says why a state, or else the checks, are unset.
func (s *Supervisor) Pulls(ctx context.Context, a Asker, runs []run.Run) []pull.State {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	states, clients, pulls := make([]pull.State, len(runs)), make([]github.Client, len(runs)), make([]github.Pull, len(runs))
	each := func(wanted func(i int) bool, read func(i int) error) {
		var group errgroup.Group
		group.SetLimit(surveyors)
		for i, r := range runs {
			if !wanted(i) {
				continue
			}
			group.Go(func() error {
				err := ctx.Err()
				if err == nil {
					err = read(i)
				}
				if err != nil && ctx.Err() != nil {
					states[i].Trouble = "there was no time to ask GitHub"
				} else if err != nil {
					states[i].Trouble = s.Secrets(r).Name(err.Error(), maxWords)
				}
				return nil
			})
		}
		_ = group.Wait() // each has kept its own trouble
	}

	for i, r := range runs {
		if s.knowsPull(r) {
			states[i] = r.Follow.Pull
		}
	}
	each(func(i int) bool { return states[i].Status == "" }, func(i int) error {
		repo, _ := s.repoAt(runs[i].Repo)
		env, err := s.config().Environment(repo, a.Env)
		if err == nil {
			clients[i], pulls[i], err = s.findPull(ctx, runs[i], env)
		}
		if err == nil {
			states[i] = stateOf(pulls[i])
		}
		return err
	})
	each(func(i int) bool { return states[i].Status == github.Open && pulls[i].State == github.Open }, func(i int) (err error) {
		states[i], err = withChecks(ctx, clients[i], pulls[i])
		return err
	})
	return states
}

// knowsPull reports whether what a run last saw of its pull request still holds.
func (s *Supervisor) knowsPull(r run.Run) bool {
	seen := r.Follow.Pull
	watched := r.State == run.Following && !s.inspecting() && seen.Trouble == "" && seen.Checks.Color != ""
	return watched || seen.Status == github.Merged
}

func stateOf(p github.Pull) pull.State {
	return pull.State{Status: p.State, Head: p.Head, Conflict: p.Mergeable == github.Conflicting}
}

// withChecks returns the state of p with its checks, or without them if it fails.
func withChecks(ctx context.Context, client github.Client, p github.Pull) (pull.State, error) {
	checks, _, err := readChecks(ctx, client, p)
	now := p
	if err == nil && checks.Color == pull.Green { // the head may have moved since it was read
		now, err = client.Pull(ctx, p.Number)
	}
	if err != nil {
		return stateOf(p), err
	}
	state := stateOf(now)
	if now.Head == p.Head {
		state.Checks = checks
	} else {
		state.Trouble = "its head has just moved"
	}
	return state, nil
}
