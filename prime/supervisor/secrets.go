package supervisor

import (
	"path/filepath"
	"slices"

	"feature-factory/prime"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

// Secrets returns what must be hidden in text that comes from a run.
func (s *Supervisor) Secrets(r run.Run) redact.Secrets {
	e := s.entry(r.ID)
	if e == nil {
		e = newEntry(r)
	}
	env, _ := s.environment(e) // a broken env file stops launches, not reading
	e.mu.Lock()
	defer e.mu.Unlock()
	return redact.From(slices.Concat(env, s.cfg.Environ)).With(e.secrets)
}

// reattach learns the environment of a run that was launched by an earlier
// service from the run's own processes, since it was never stored.
func (d *driver) reattach() {
	r := d.entry.run()
	var env []string
	if r.Session.Link != run.Unlinked {
		env, _ = prime.Marked(r.ID)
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

func (d *driver) learnSecrets(env []string) {
	secrets := d.Secrets(*d.entry.run()).With(redact.From(env))
	d.entry.mu.Lock()
	defer d.entry.mu.Unlock()
	d.entry.secrets, d.watcher.Secrets = secrets, secrets
}
