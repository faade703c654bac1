package supervisor

import (
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullreader"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

const (
	// surveyLimit is how long GitHub gets for all the pull requests of one command.
	surveyLimit = 20 * time.Second
	// surveyors read at once for a command, so that a host that hangs holds up no other.
	surveyors = 8

	// The service watches the pull requests of at most maxWatched runs that have ended within watchedFor.
	watchedFor = 7 * 24 * time.Hour
	maxWatched = 100
)

// target returns the way to a run's pull request. lent is what a command adds to its environment.
func (s *Supervisor) target(r run.Run, lent []string) pullreader.Target {
	environment := func() ([]string, error) {
		repo, _ := s.repoAt(r.Repo)
		env, err := s.config().Environment(repo, lent)
		if err != nil {
			return nil, mendableError{error: err}
		}
		return env, nil
	}
	return pullreader.Target{
		Key: r.Root(),
		Find: func(ctx context.Context) (github.Client, pull.Request, error) {
			env, err := environment()
			if err != nil {
				return github.Client{}, pull.Request{}, err
			}
			return s.findPull(ctx, r, env)
		},
		Client: func(ctx context.Context, name string) (github.Client, error) {
			env, err := environment()
			if err != nil {
				return github.Client{}, err
			}
			located, err := s.withRemotes(ctx, r)
			if err != nil {
				return github.Client{}, err
			}
			return s.gitHub(ctx, r.Repo, located.Origin, name, env)
		},
	}
}

// Pulls returns where the runs' pull requests stand now, in the same order.
// Trouble says why a state, or else the checks, are unset.
func (s *Supervisor) Pulls(ctx context.Context, a Asker, runs []run.Run) []pull.State {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	unknown := slices.DeleteFunc(slices.Clone(runs), s.knowsPull)
	readings := s.surveyPulls(ctx, unknown, a.Env, surveyors)

	states := make([]pull.State, len(runs))
	for i, r := range runs {
		if len(unknown) == 0 || unknown[0].ID != r.ID {
			states[i] = r.Follow.Pull
			continue
		}
		states[i] = s.stateOf(r, readings[0])
		if readings[0].Err != nil && ctx.Err() != nil {
			states[i].Trouble = "there was no time to ask GitHub"
		}
		unknown, readings = unknown[1:], readings[1:]
	}
	return states
}

// LastPull returns where a run's pull request stood when it was last read, and does not ask GitHub.
// Its Status is unset if that is not known.
func (s *Supervisor) LastPull(r run.Run) pull.State {
	if s.knowsPull(r) {
		return r.Follow.Pull
	}
	return s.stateOf(r, s.pulls.Last(r.ID))
}

// knowsPull reports whether a run has the last word on its pull request: it follows it, or has seen it merged.
func (s *Supervisor) knowsPull(r run.Run) bool {
	seen := r.Follow.Pull
	followed := r.State == run.Following && !s.inspecting() && seen.Trouble == "" && seen.Checks.Color != ""
	return followed || r.Merged()
}

func (s *Supervisor) stateOf(r run.Run, reading pullreader.Reading) pull.State {
	p := reading.Pull
	state := pull.State{Status: p.Status, Head: p.Head, Conflict: p.Mergeable == pull.Conflicting}
	if reading.Err != nil {
		state.Trouble = s.Secrets(r).Name(reading.Err.Error(), maxWords)
	} else {
		state.Checks = s.redactChecks(r, r.Follow.Pull.Expected.Against(reading.Checks))
	}
	return state
}

// redactChecks hides the secrets in what checks say of themselves.
func (s *Supervisor) redactChecks(r run.Run, c pull.Checks) pull.Checks {
	if c.Why != "" {
		c.Why = s.Secrets(r).Name(c.Why, 2*maxWords)
	}
	c.Failed = slices.Clone(c.Failed)
	for i, failure := range c.Failed {
		if failure.Note != "" {
			c.Failed[i].Note = s.Secrets(r).Excerpt(failure.Note, maxWords)
		}
	}
	return c
}

// surveyPulls reads the runs' pull requests, and records the merges that came after a run had ended.
func (s *Supervisor) surveyPulls(ctx context.Context, runs []run.Run, lent []string, atOnce int) []pullreader.Reading {
	targets := make([]pullreader.Target, len(runs))
	for i, r := range runs {
		targets[i] = s.target(r, lent)
	}
	readings := s.pulls.Survey(ctx, targets, atOnce)
	for i, r := range runs {
		if readings[i].Pull.Status == pull.Merged && !s.inspecting() {
			s.admission.Lock()
			_ = s.amendEnded(r.ID, run.MergedSince{Pull: readings[i].Pull}) // the next survey finds it again
			s.admission.Unlock()
		}
	}
	return readings
}

// keepSurveying watches the pull requests of the runs that have ended lately,
// so that the page knows where they stand, and a digest has little left to read.
func (s *Supervisor) keepSurveying() {
	var last, due time.Time
	for sleep.For(s.ctx, s.cfg.Rules.Pull.Quiet/10) == nil {
		s.pulls.Tidy()
		now := time.Now()
		if now.Before(due) {
			s.watch(last)
		} else {
			pause := s.watch(now.Add(-watchedFor))
			due = time.Now().Add(pause)
		}
		last = now
	}
}

// watch surveys the pull requests of the runs and revisions that have ended since then.
// It returns how long to pause before it is done again.
func (s *Supervisor) watch(since time.Time) (pause time.Duration) {
	ended, _ := s.journal.Ended(&journal.Filter{Since: since}, 2*maxWatched) // the next survey tries again
	var runs []run.Run
	seen := map[string]bool{}
	for _, r := range ended {
		if seen[r.Root()] || r.Factory.PRURL == "" || len(runs) == maxWatched {
			continue
		}
		seen[r.Root()] = true
		if root, err := s.Get(r.Root()); err == nil && s.isWatched(root) {
			runs = append(runs, root)
		}
	}
	for _, reading := range s.surveyPulls(s.ctx, runs, nil, 1) {
		if reading.Costly {
			pause += lookShare
		}
	}
	return max(pause, s.cfg.Rules.Pull.Quiet)
}

// isWatched leaves out a pull request that could not be read, until the reader has forgotten that.
func (s *Supervisor) isWatched(r run.Run) bool {
	err := s.pulls.Last(r.ID).Err
	return r.State == run.Ended && !r.Merged() && !refusal.Is(err) && !errors.Is(err, github.ErrDenied)
}
