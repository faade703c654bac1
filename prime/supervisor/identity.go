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
	now.Lender = lenderOf(a.Env)
	if conflict := r.Identity.Conflict(now); conflict != "" && !served && !a.Local {
		return now, refusal.New("%s is not served here, and %s", r.RepoName, conflict).
			Then("Its operator can list it under repos again.")
	}
	return now, nil
}

// checkIdentity refuses to start a run as anyone but whom it was admitted as.
func (s *Supervisor) checkIdentity(e *entry, now run.Identity) error {
	admitted := e.run().Identity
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

// lend lays an asker's environment over the one that was lent to a run, and returns the result.
func (e *entry) lend(env []string) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lent = overlay(e.lent, env)
	return e.lent
}
