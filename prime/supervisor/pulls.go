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
	quiet := s.cfg.Rules.Pull.Quiet
	var watched []run.Run
	var surveyed time.Time
	since := time.Now().Add(-watchedFor)
	for sleep.For(s.ctx, quiet/10) == nil {
		ended, err := s.journal.Ended(&journal.Filter{Since: since}, 2*maxWatched) // among which are revisions
		if err != nil {
			continue
		}
		if len(ended) > 0 {
			since = ended[0].End.At.Add(time.Nanosecond)
		}
		ended = slices.DeleteFunc(ended, func(r run.Run) bool { return r.Kind != run.KindFeature || r.Factory.PRURL == "" || r.Merged() })
		if len(ended) == 0 && time.Since(surveyed) < quiet {
			continue
		}
		watched, surveyed = s.watch(ended, watched), time.Now()
		s.pulls.Tidy()
	}
}

// watch surveys the pull requests of runs that have just ended, and of earlier ones. It returns those that are worth another look.
func (s *Supervisor) watch(latest, earlier []run.Run) (watched []run.Run) {
	runs := slices.Concat(latest, slices.DeleteFunc(earlier, func(r run.Run) bool {
		endedAgain := slices.ContainsFunc(latest, func(other run.Run) bool { return other.ID == r.ID })
		return endedAgain || time.Since(r.End.At) > watchedFor || s.entry(r.ID) != nil
	}))
	runs = runs[:min(len(runs), maxWatched)]
	for i, reading := range s.surveyPulls(s.ctx, runs, nil, 1) {
		unreadable := refusal.Is(reading.Err) || errors.Is(reading.Err, github.ErrDenied)
		if reading.Pull.Status != pull.Merged && !unreadable {
			watched = append(watched, runs[i])
		}
	}
	return watched
}
