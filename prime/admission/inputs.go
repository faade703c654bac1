package admission

import (
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// resumeInput returns the input that resumes a run whose work is asked for again.
// The options that the new ask sets replace those that the run had.
func (pl *Planner) resumeInput(a runs.Asker, r run.Run, p plan) run.Resume {
	if p.profile.Chosen != "" {
		r.Profile.Chosen = p.profile.Chosen
		r.Profile.Remote = p.profile.Remote
	}
	profile := r.Profile.Renewed(pl.Settings.Current().LimitOf(r), p.explicit)
	return run.Resume{By: a.Principal, Host: &p.request.Host, Profile: &profile, Reorder: p.position}
}

// extendInput returns the input that makes a run follow its pull request as far as a new ask for the same work wants.
func (pl *Planner) extendInput(a runs.Asker, r run.Run, p plan) run.Extend {
	caps := pl.resumeInput(a, r, p).Profile.Budget
	return run.Extend{By: a.Principal, Follow: p.profile.Follow, Caps: caps, Again: r.State == run.Ended}
}

// identityFor returns the identity that r gets when the asker resumes it, or that its retry or revision gets.
// In a repository that is no longer served, only the operator may do that under other credentials.
func (pl *Planner) identityFor(a runs.Asker, r run.Run) (run.Identity, error) {
	current := pl.Settings.Current()
	repo := current.RepoAt(r.Repo)
	env, err := current.Environment(repo, a.Env)
	if err != nil {
		return run.Identity{}, err
	}
	identity := repo.Identity(env, a.Env)
	if a.KeepIdentity {
		identity.Login = r.Identity.Login
		identity.EnvFile = r.Identity.EnvFile
	}
	conflict := r.Identity.Conflict(identity)
	if conflict != "" && !current.Serves(r.Repo) && !a.Local {
		return identity, refusal.New("%s is not served here, and %s", r.RepoName, conflict).
			Then("Its operator can list it under repos again.")
	}
	return identity, nil
}
