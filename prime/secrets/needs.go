package secrets

import (
	"context"
	"reflect"
	"slices"

	"feature-factory/prime/processes"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/shown"
)

func (x *Redactor) store(id string) shown.Store { return shown.Store(x.Dir.Run(id)) }

// record returns the record of what is needed to hide a run's secrets. A run that has none has had no secrets.
func (x *Redactor) record(r run.Run) shown.Record {
	record, found := x.store(r.ID).Record()
	if !found {
		err := x.migrateFamily(context.Background(), r.Root())
		record, found = x.store(r.ID).Record()
		if !found && err != nil {
			return shown.Unreadable()
		}
	}
	if r.Build().RetryOf != "" && record.Request == "" { // A retry has the request of the run that it retries.
		if earlier, err := x.Runs.Get(r.Build().RetryOf); err == nil {
			record.Request = x.record(earlier).Request
		}
	}
	return record
}

// inheritedNeeds returns the checks for the secrets of other runs that a run's driver may come across: in
// the sandboxes of the runs that it retries, or in the branch that a revision changes.
func (x *Redactor) inheritedNeeds(r run.Run) []shown.Check {
	var needs []shown.Check
	for _, earlier := range x.earlierTries(r) {
		needs = append(needs, x.record(earlier).Needs()...)
	}
	if r.IsRevision() {
		needs = append(needs, x.branchNeeds(r.Parent())...)
	}
	return needs
}

// earlierTries returns the run that r retries, the one which that run retried, and so on.
func (x *Redactor) earlierTries(r run.Run) []run.Run {
	var earlier []run.Run
	for r.Build().RetryOf != "" {
		before, err := x.Runs.Get(r.Build().RetryOf)
		if err != nil {
			before = run.Run{Common: run.Common{ID: r.Build().RetryOf}} // The id is enough to read the run's record.
		}
		earlier = append(earlier, before)
		r = before
	}
	return earlier
}

// branchNeeds returns the checks for the secrets that a feature and its revisions may have committed.
func (x *Redactor) branchNeeds(root string) []shown.Check {
	family, err := x.Runs.WithRevisions(root)
	if err != nil {
		return []shown.Check{shown.Unknown}
	}
	var needs []shown.Check
	for _, r := range family {
		needs = append(needs, x.record(r).PatchNeeds()...)
	}
	return needs
}

// NoteGiven puts on record that a run is about to be given that environment. Its driver must
// not be prompted until this has succeeded, or it could print a secret for anyone to read later.
func (x *Redactor) NoteGiven(r run.Run, env []string) error {
	x.Remember(r, redact.From(env))
	for _, earlier := range x.earlierTries(r) {
		x.Remember(r, x.givenTo(earlier))
	}

	given := reachingSession(r, env)
	before := x.record(r)
	inherited := x.inheritedNeeds(r)
	if len(given) == 0 && len(inherited) == 0 && len(before.Needs()) == 0 {
		return nil
	}
	w := x.newWriter(r, before.Opened(shown.ChecksOf(given.Needed()), inherited), x.Known(r))
	w.AddRequest(r.Text, r.Build().Advice)
	if stored, _ := w.Store.Record(); reflect.DeepEqual(w.Record, stored) {
		return nil
	}
	return w.Store.Save(w.Record)
}

// reachingSession returns the secrets of env that reach a run's session. It cannot print the
// others, such as another host's token, and a later service could not find them in its processes.
func reachingSession(r run.Run, env []string) redact.Secrets {
	reaching := redact.From(processes.SessionEnv(r, env)).Values()
	keptBack := func(value string) bool { return !slices.Contains(reaching, value) }
	return redact.Of(slices.DeleteFunc(redact.From(env).Values(), keptBack)...)
}

func (x *Redactor) newWriter(r run.Run, record shown.Record, secrets redact.Secrets) *shown.Writer {
	return &shown.Writer{Store: x.store(r.ID), Record: record, SecretsIn: func(string) redact.Secrets { return secrets }}
}
