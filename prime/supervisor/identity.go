package supervisor

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// hashSeed is never stored, so a hash that is says nothing about the secrets that went into it.
var hashSeed = maphash.MakeSeed()

// identityIn returns the identity that a run in the repository gets from that environment.
func identityIn(repo Repo, env []string) run.Identity {
	return run.Identity{Login: factory.Getenv(env, "FACTORY_PUBLISHING_IDENTITY"), EnvFile: repo.EnvFile}
}

// lenderOf returns a name that is the same for shells that lend the same secrets, and "" for one that has none.
func lenderOf(lent []string) string {
	secrets := slices.DeleteFunc(slices.Clone(lent), func(entry string) bool { return len(redact.From([]string{entry})) == 0 })
	if len(secrets) == 0 {
		return ""
	}
	slices.Sort(secrets)
	return fmt.Sprintf("%08x", uint32(maphash.String(hashSeed, strings.Join(secrets, "\x00"))))
}

// identityFor returns the identity with which an asker sets a run going again, or carries on from it.
// Only the operator may do that under other credentials in a repository that is no longer served.
func (s *Supervisor) identityFor(a Asker, r run.Run) (run.Identity, error) {
	repo, served := s.repoAt(r.Repo)
	env, err := s.config().Environment(repo, a.Env)
	if err != nil {
		return run.Identity{}, err
	}
	now := identityIn(repo, env)
	if a.keepsIdentity {
		now = r.Identity
	}
	now.Lender = lenderOf(a.Env)
	if conflict := r.Identity.Conflict(now); conflict != "" && !served && !a.Local {
		return now, refusal.New("%s is not served here, and %s", r.RepoName, conflict).
			Then("Its operator can list it under repos again.")
	}
	return now, nil
}

// admittedEnvironment returns the environment for a process of a run, unless that would give it another identity.
func (s *Supervisor) admittedEnvironment(e *entry) ([]string, error) {
	env, err := s.environment(e)
	if err != nil {
		return nil, err
	}
	return env, s.checkIdentity(e, env)
}

// checkIdentity refuses an environment in which a run would be anyone but whom it was admitted as.
func (s *Supervisor) checkIdentity(e *entry, env []string) error {
	repo, _ := s.repoAt(e.run().Repo)
	admitted, now := e.run().Identity, identityIn(repo, env)
	if conflict := admitted.Conflict(now); conflict != "" {
		return refusal.New("%s", conflict).
			Then("Put that back as it was. To have the run start with the present credentials: resume RUN")
	}
	if admitted.Login != "" {
		return nil
	}
	// A run that was stored before identities were keeps the first that it is found with.
	now.Lender = admitted.Lender
	_, err := s.apply(e, run.Identify{Identity: now}, "")
	return err
}

// loan returns the environment that has been lent to a run, or nil.
func (e *entry) loan() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.lent
}

// readmit gives a stuck run the asker's environment, laid over any that it was lent, and the identity that comes of it.
func (s *Supervisor) readmit(a Asker, e *entry) error {
	a.Env = overlay(e.loan(), a.Env)
	identity, err := s.identityFor(a, *e.run())
	if err != nil {
		return err
	}
	e.mu.Lock()
	e.lent = a.Env
	e.mu.Unlock()
	_, err = s.apply(e, run.Identify{Identity: identity}, "")
	return err
}
