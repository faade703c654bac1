package supervisor

import (
	"cmp"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/shown"
	"feature-factory/prime/util/sleep"
)

// knownSecrets are the secrets that this service has given to runs, or found in their
// processes. A run shares them with its revisions. The zero value is ready.
type knownSecrets struct {
	mu     sync.Mutex
	byRoot map[string]redact.Secrets
}

func (k *knownSecrets) of(r run.Run) redact.Secrets {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byRoot[r.Root()]
}

func (k *knownSecrets) add(r run.Run, secrets redact.Secrets) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byRoot == nil {
		k.byRoot = map[string]redact.Secrets{}
	}
	k.byRoot[r.Root()] = k.byRoot[r.Root()].With(secrets)
}

// Secrets returns a run's secrets as far as their values are known: those that it would be given now, and
// those that this service has given for the same pull request. That is for text from elsewhere, such as
// an error or a comment on GitHub. Text that the run has written needs [Supervisor.Redaction].
func (s *Supervisor) Secrets(r run.Run) redact.Secrets {
	e := s.entry(r.ID)
	if e == nil {
		e = newEntry(r)
	}
	env, _ := s.environment(e) // a broken env file stops launches, not reading
	return s.publicIn(r, redact.From(slices.Concat(env, s.cfg.Environ)).With(s.known.of(r)))
}

// publicIn marks the secrets that are part of the run's names.
func (s *Supervisor) publicIn(r run.Run, secrets redact.Secrets) redact.Secrets {
	return secrets.Public(r.Repo, r.RepoName, r.Base, r.Binding.FactoryID, s.Dir(r.ID))
}

// Redaction returns what makes a run's own text safe to show. If a value that the text may hold is
// gone, it shows only what was stored while that was known, and withholds the rest. The secrets in
// the reader's environment are hidden too, since the driver may have found them in a file.
func (s *Supervisor) Redaction(r run.Run, readerEnv []string) redact.Secrets {
	return s.redaction(r, readerEnv, s.shownRecord(r).Needs())
}

func (s *Supervisor) redaction(r run.Run, readerEnv []string, needed []shown.Check) redact.Secrets {
	secrets := s.Secrets(r).With(redact.From(readerEnv)).With(shown.StockAmong(needed))
	if shown.Lacks(secrets, needed) {
		secrets = secrets.With(secretsOfProcesses(r))
	}
	if shown.Lacks(secrets, needed) {
		secrets = secrets.WithMemory(s.shownStore(r.ID).Memory())
	}
	return s.publicIn(r, secrets)
}

// secretsOfProcesses returns the secrets in the environment of a run's session, if that is still alive.
func secretsOfProcesses(r run.Run) redact.Secrets {
	if r.Session.Link == run.Unlinked {
		return nil
	}
	env, _ := agent.Marked(r.ID)
	return redact.From(env)
}

// Request returns a run's request and the words of its retry, redacted. r must have its text.
func (s *Supervisor) Request(r run.Run) (request, advice string) {
	record := s.shownRecord(r)
	secrets := s.Secrets(r)
	if r.Advice != "" {
		advice = secrets.Hide(cmp.Or(record.Advice, r.Advice))
	}
	return secrets.Hide(cmp.Or(record.Request, r.Text)), advice
}

// storyOf returns what a feature was to build, redacted: the factory's story, or else the request. r must have its text.
func (s *Supervisor) storyOf(r run.Run) string {
	dir := (&factory.Watcher{Repo: r.Repo, ID: r.Binding.FactoryID}).Read().Dir
	data, _ := factory.ReadFile(dir, factory.StoryArtifact) // the archive may have been deleted
	if story := s.Redaction(r, nil).Hide(string(data)); story != "" && story != redact.Withheld {
		return story
	}
	request, _ := s.Request(r)
	return request
}

func (s *Supervisor) shownStore(id string) shown.Store { return shown.Store(s.Dir(id)) }

// shownRecord returns the record of what is needed to hide a run's secrets. A run that has none has had no secrets.
func (s *Supervisor) shownRecord(r run.Run) shown.Record {
	record, found := s.shownStore(r.ID).Record()
	if !found {
		err := s.migrateFingerprintsOf(s.ctx, r.Root())
		record, found = s.shownStore(r.ID).Record()
		if !found && err != nil {
			return shown.Unreadable()
		}
	}
	if r.Retries != "" && record.Request == "" { // it has the request of the run that it retries
		for _, earlier := range s.getAll([]string{r.Retries}) {
			record.Request = s.shownRecord(earlier).Request
		}
	}
	return record
}

// inheritedNeeds returns the checks of other runs' values that a run's driver may come across: in
// the sandboxes that were set aside for a retry, or in the branch that a revision changes.
func (s *Supervisor) inheritedNeeds(r run.Run) []shown.Check {
	var needs []shown.Check
	for _, earlier := range s.retriedBy(r) {
		needs = append(needs, s.shownRecord(earlier).Needs()...)
	}
	if r.Kind == run.KindRevision {
		needs = append(needs, s.branchNeeds(r.Parent)...)
	}
	return needs
}

// retriedBy returns the run that r retries, the one that that one retried, and so on.
func (s *Supervisor) retriedBy(r run.Run) []run.Run {
	var earlier []run.Run
	for r.Retries != "" {
		before, err := s.Get(r.Retries)
		if err != nil {
			before = run.Run{ID: r.Retries} // its record can still be read
		}
		earlier = append(earlier, before)
		r = before
	}
	return earlier
}

// branchNeeds returns the checks of the values that a feature and its revisions may have committed.
func (s *Supervisor) branchNeeds(root string) []shown.Check {
	runs, err := s.withRevisions(root)
	if err != nil {
		return []shown.Check{shown.Unknown}
	}
	var needs []shown.Check
	for _, r := range runs {
		needs = append(needs, s.shownRecord(r).PatchNeeds()...)
	}
	return needs
}

// withRevisions returns a run and then its revisions, oldest first.
func (s *Supervisor) withRevisions(root string) ([]run.Run, error) {
	r, err := s.Get(root)
	if err != nil {
		return nil, err
	}
	revisions, err := s.Revisions(root)
	return append([]run.Run{r}, revisions...), err
}

// reattach learns the environment of a run that was launched by an earlier
// service from the run's own processes, since it was never stored.
func (l *loop) reattach() {
	r := l.entry.run()
	if r.Session.Link == run.Unlinked && r.InJob() {
		l.endLeftovers(*r) // of the job that the last service had begun
	}
	if r.Session.Link != run.Unlinked {
		l.adoptEnvironment(*r)
	}
	if r.Session.Count > 0 && !r.Followed() { // otherwise nothing of it is quoted before it is opened
		l.watcher.Secrets = l.Redaction(*r, nil)
	}
}

func (l *loop) adoptEnvironment(r run.Run) {
	env, _ := agent.Marked(r.ID)
	seal := sessionEnvironment(r, nil) // which was never lent, and would hamper a push
	env = slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(seal, entry) })
	l.known.add(r, redact.From(env))
	if env == nil || !r.Host.Lent {
		return
	}
	// Its TMPDIR is the run's own, which lies in the one that was lent.
	env = overlay(env, []string{"TMPDIR=" + filepath.Dir(factory.Getenv(env, "TMPDIR"))})
	// What is lent wins over the env file, so a key from there would outlast its renewal.
	repo, _ := l.repoAt(r.Repo)
	unlent, _ := l.config().Environment(repo, nil) // with a broken env file, all counts as lent
	env = slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(unlent, entry) })

	l.entry.mu.Lock()
	defer l.entry.mu.Unlock()
	l.entry.lent = env
}

// learnSecrets must be called with an environment before the driver that has it is prompted. A driver whose
// secrets are not on record could print them for anyone to read later, so this waits for a disk that is full.
func (l *loop) learnSecrets(env []string) {
	r := *l.entry.run()
	l.known.add(r, redact.From(env))
	for _, earlier := range l.retriedBy(r) {
		l.known.add(r, l.known.of(earlier))
	}

	given := secretsOfSession(r, env)
	err := l.recordSecrets(r, given)
	if err != nil {
		l.cfg.Log.Error("cannot record which secrets it is given; trying again", "run", r.ID, "error", err)
	}
	atWork := r.Session.Link == run.Linked // then its caps come first
	for err != nil && !atWork && l.entry.run().State != run.Finishing && sleep.For(l.ctx, retry) == nil {
		err = l.recordSecrets(r, given)
	}
	l.watcher.Secrets = l.Redaction(r, nil)
}

// secretsOfSession returns the secrets of env that reach a run's session. It cannot print the
// others, such as another host's token, and a later service could not find them in its processes.
func secretsOfSession(r run.Run, env []string) redact.Secrets {
	reaching := redact.From(sessionEnvironment(r, env)).Values()
	keptBack := func(value string) bool { return !slices.Contains(reaching, value) }
	return redact.Of(slices.DeleteFunc(redact.From(env).Values(), keptBack)...)
}

func (l *loop) recordSecrets(r run.Run, given redact.Secrets) error {
	before := l.shownRecord(r)
	inherited := l.inheritedNeeds(r)
	if len(given) == 0 && len(inherited) == 0 && len(before.Needs()) == 0 {
		return nil
	}
	w := l.newWriter(r, before.Opened(shown.ChecksOf(given.Needed()), inherited), l.Secrets(r))
	w.AddRequest(r.Text, r.Advice)
	if stored, _ := w.Store.Record(); reflect.DeepEqual(w.Record, stored) {
		return nil
	}
	return w.Store.Save(w.Record)
}

// hideLastWords redacts what a driver has said last.
func (l *loop) hideLastWords(text string) string {
	hidden := l.watcher.Secrets.Hide(text)
	if hidden == redact.Withheld && l.entry.run().Kind == run.KindRevision {
		return run.LabelsOnly(text, redact.Withheld)
	}
	return hidden
}
