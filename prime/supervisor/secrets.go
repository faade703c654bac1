package supervisor

import (
	"path/filepath"
	"slices"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

// Secrets returns what must be hidden in text that comes from a run: the secrets
// that it would be given now, and all that any run was ever given for the same pull request.
func (s *Supervisor) Secrets(r run.Run) redact.Secrets {
	e := s.entry(r.ID)
	if e == nil {
		e = newEntry(r)
	}
	env, _ := s.environment(e) // a broken env file stops launches, not reading
	secrets := redact.From(slices.Concat(env, s.cfg.Environ)).With(redact.Recall(s.fingerprints(r.Root())))
	e.mu.Lock()
	defer e.mu.Unlock()
	return secrets.With(e.secrets).Public(r.Repo, r.RepoName, r.Base, r.Binding.FactoryID, s.Dir(r.ID))
}

// reattach learns the environment of a run that was launched by an earlier
// service from the run's own processes, since it was never stored.
func (l *loop) reattach() {
	r := l.entry.run()
	var env []string
	if r.Session.Link == run.Unlinked && r.InJob() {
		l.endLeftovers(*r) // of the job that the last service had begun
	}
	if r.Session.Link != run.Unlinked {
		env, _ = agent.Marked(r.ID)
		seal := sessionEnvironment(*r, nil) // which was never lent, and would hamper a push
		env = slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(seal, entry) })
	} else if r.Session.Count == 0 {
		return // nothing of it can be quoted before it is opened
	}
	if env != nil && r.Host.Lent {
		l.entry.mu.Lock()
		// Its TMPDIR is the run's own, which lies in the one that was lent.
		l.entry.lent = overlay(env, []string{"TMPDIR=" + filepath.Dir(factory.Getenv(env, "TMPDIR"))})
		l.entry.mu.Unlock()
	}
	l.learnSecrets(env)
}

// learnSecrets must be called with an environment before the driver that has it is prompted.
func (l *loop) learnSecrets(env []string) {
	r, given := *l.entry.run(), redact.From(env)
	fingerprints := given.Fingerprints()
	if r.Retries != "" { // its driver may read the sandbox that was set aside
		fingerprints = append(fingerprints, l.fingerprints(r.Retries)...)
	}
	if err := l.keepFingerprints(r.Root(), fingerprints); err != nil {
		l.cfg.Log.Error("cannot store the fingerprints that hide its secrets once it has ended", "run", r.ID, "error", err)
	}
	l.entry.mu.Lock()
	l.entry.secrets = l.entry.secrets.With(given)
	l.entry.mu.Unlock()
	l.watcher.Secrets = l.Secrets(r)
}
