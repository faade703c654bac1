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
// that it would be given now, and all that it was ever given.
func (s *Supervisor) Secrets(r run.Run) redact.Secrets {
	e := s.entry(r.ID)
	if e == nil {
		e = newEntry(r)
	}
	env, _ := s.environment(e) // a broken env file stops launches, not reading
	secrets := redact.From(slices.Concat(env, s.cfg.Environ)).With(redact.Recall(s.fingerprints(r.ID)))
	e.mu.Lock()
	defer e.mu.Unlock()
	return secrets.With(e.secrets).Public(r.Repo, r.RepoName, r.Base, r.FactoryID, s.Dir(r.ID))
}

// reattach learns the environment of a run that was launched by an earlier
// service from the run's own processes, since it was never stored.
func (d *driver) reattach() {
	r := d.entry.run()
	var env []string
	if r.Session.Link != run.Unlinked {
		env, _ = agent.Marked(r.ID)
	} else if r.Session.Count == 0 {
		return // nothing of it can be quoted before it is opened
	}
	if env != nil && r.Host.Lent {
		d.entry.mu.Lock()
		// Its TMPDIR is the run's own, which lies in the one that was lent.
		d.entry.lent = overlay(env, []string{"TMPDIR=" + filepath.Dir(factory.Getenv(env, "TMPDIR"))})
		d.entry.mu.Unlock()
	}
	d.learnSecrets(env)
}

// learnSecrets must be called with an environment before the run is given it.
func (d *driver) learnSecrets(env []string) {
	r, given := *d.entry.run(), redact.From(env)
	if err := d.keepFingerprints(r.ID, given.Fingerprints()); err != nil {
		d.cfg.Log.Error("cannot store the fingerprints that hide its secrets once it has ended", "run", r.ID, "error", err)
	}
	d.entry.mu.Lock()
	d.entry.secrets = d.entry.secrets.With(given)
	d.entry.mu.Unlock()
	d.watcher.Secrets = d.Secrets(r)
}
