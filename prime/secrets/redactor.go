package secrets

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"

	"feature-factory/prime/factory"
	"feature-factory/prime/processes"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/shown"
	"feature-factory/prime/statedir"
	"feature-factory/prime/workspace"
)

// MaxQuote is the most bytes of an error, or of a driver's words, that a message quotes.
const MaxQuote = 1500

// A Redactor makes the text of runs safe to show. It is safe for concurrent use.
type Redactor struct {
	Dir       statedir.Dir
	Runs      *runs.Index
	Settings  *settings.Source
	Workspace workspace.Finder
	Processes processes.Runner
	Log       *slog.Logger

	mu sync.Mutex
	// given has the secrets that this service has given to runs, or found in their processes.
	// A run shares them with its revisions, so the key is the id of the run that opened the pull request.
	given map[string]redact.Secrets
}

func (x *Redactor) givenTo(r run.Run) redact.Secrets {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.given[r.Root()]
}

// Remember adds to the secrets that a run is known to have had, for as long as this process lives.
func (x *Redactor) Remember(r run.Run, secrets redact.Secrets) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.given == nil {
		x.given = map[string]redact.Secrets{}
	}
	x.given[r.Root()] = x.given[r.Root()].With(secrets)
}

// Known returns a run's secrets as far as their values are known: those that it would be given now, and
// those that this service has given for the same pull request. That is enough for text from elsewhere, such
// as an error or a comment on GitHub. Text that the run has written needs [Redactor.ForOwnText].
func (x *Redactor) Known(r run.Run) redact.Secrets {
	current := x.Settings.Current()
	env, _ := current.EnvironmentAt(r.Repo, x.Runs.CallerEnv(r.ID)) // A broken env file stops launches, not reading.
	inEnvironment := redact.From(slices.Concat(env, current.Environ))
	return x.sparingNames(r, inEnvironment.With(x.givenTo(r)))
}

// sparingNames exempts the run's own names and paths from redaction, even where a secret is a part of one.
func (x *Redactor) sparingNames(r run.Run, secrets redact.Secrets) redact.Secrets {
	return secrets.Public(r.Repo, r.RepoName, r.Base, r.Build().FactoryID, x.Dir.Run(r.ID))
}

// Quote returns the text of an error that concerns a run, without its secrets.
func (x *Redactor) Quote(r run.Run, err error) string {
	if refusal.Is(err) { // A refusal is in our own words, and holds commands that must stay whole.
		return x.Known(r).Name(err.Error(), MaxQuote)
	}
	return x.Known(r).Excerpt(err.Error(), MaxQuote)
}

// ForOwnText returns the secrets to hide in text that a run has written. The secrets in the
// reader's environment are hidden too, since the driver may have found them in a file.
func (x *Redactor) ForOwnText(r run.Run, readerEnv []string) redact.Secrets {
	return x.covering(r, readerEnv, x.record(r).Needs())
}

// ForBranch is [Redactor.ForOwnText] for a feature's branch, into which someone may have pulled what its revisions pushed.
func (x *Redactor) ForBranch(r run.Run, readerEnv []string) redact.Secrets {
	return x.covering(r, readerEnv, append(x.record(r).Needs(), x.branchNeeds(r.ID)...))
}

// covering returns secrets that hide all the needed values. If a value is no longer
// known, they withhold any text that was not stored in redacted form while it was.
func (x *Redactor) covering(r run.Run, readerEnv []string, needed []shown.Check) redact.Secrets {
	secrets := x.Known(r).With(redact.From(readerEnv)).With(shown.StockAmong(needed))
	if shown.Lacks(secrets, needed) {
		secrets = secrets.With(x.inProcesses(r))
	}
	if shown.Lacks(secrets, needed) {
		secrets = secrets.WithMemory(x.store(r.ID).Memory())
	}
	return x.sparingNames(r, secrets)
}

// inProcesses returns the secrets in the environment of a run's session, if that is still alive.
func (x *Redactor) inProcesses(r run.Run) redact.Secrets {
	if r.Link() == run.Unlinked {
		return nil
	}
	return redact.From(x.Processes.Environment(r.ID))
}

// Request returns a run's request and the words of its retry, redacted. r must have its text.
func (x *Redactor) Request(r run.Run) (request, advice string) {
	record := x.record(r)
	secrets := x.Known(r)
	if r.Build().Advice != "" {
		advice = secrets.Hide(cmp.Or(record.Advice, r.Build().Advice))
	}
	return secrets.Hide(cmp.Or(record.Request, r.Text)), advice
}

// Events hides a run's secrets in what people have written to it. The reason for an end is stored without them.
func (x *Redactor) Events(r run.Run, events []run.Event) []run.Event {
	secrets := sync.OnceValue(func() redact.Secrets { return x.ForOwnText(r, nil) })
	for i, e := range events {
		if e.Why == "" || e.Type == run.EventEnded {
			continue
		}
		why := e.Why
		if e.Type == run.EventRetried || e.Type == run.EventReviseAsked {
			// These words were written to the new run, which may have been given other secrets.
			for _, fresh := range x.Runs.GetAll(e.Text) {
				why = x.ForOwnText(fresh, nil).Hide(why)
			}
		}
		events[i].Why = secrets().Hide(why)
	}
	return events
}

// Story returns what a feature was to build, redacted: the feature skill's story, or else the request. r must have its text.
func (x *Redactor) Story(r run.Run) string {
	data, _ := factory.ReadFile(workspace.State(r).Dir, factory.StoryArtifact) // The archive may have been deleted.
	if story := x.ForOwnText(r, nil).Hide(string(data)); story != "" && story != redact.Withheld {
		return story
	}
	request, _ := x.Request(r)
	return request
}

// NeededFiles returns the files in a run's folder that must stay for its text to be redacted.
// The stored form of its work is needed only while it has work that can be shown.
func (x *Redactor) NeededFiles(id string, hasWork bool) []string {
	paths := []string{x.store(id).RecordFile(), x.fingerprintFile(id)}
	if hasWork {
		paths = append(paths, x.store(id).WorkFile())
	}
	return paths
}
