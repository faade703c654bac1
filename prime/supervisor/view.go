package supervisor

import (
	"context"

	"feature-factory/prime/admission"
	"feature-factory/prime/checkouts"
	"feature-factory/prime/dependencies"
	"feature-factory/prime/holds"
	"feature-factory/prime/issues"
	"feature-factory/prime/journal"
	"feature-factory/prime/merging"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/secrets"
	"feature-factory/prime/settings"
	"feature-factory/prime/spend"
	"feature-factory/prime/statedir"
	"feature-factory/prime/storage"
	"feature-factory/prime/util/broadcast"
	"feature-factory/prime/util/clock"
	"feature-factory/prime/workspace"
)

// A View holds the parts of the service that change no run. The service has one, and so has a command that finds no service.
type View struct {
	Dir       statedir.Dir
	Clock     clock.Clock
	Runs      *runs.Index
	Settings  *settings.Source
	Queue     *scheduler.Status
	Failures  *holds.Failures
	Workspace workspace.Finder
	Secrets   *secrets.Redactor
	Storage   *storage.Reader
	Pulls     *pullrequests.Reader
	Merges    *merging.Forecaster
	Issues    *issues.Finder
	Standings issues.Standings
	Planner   *admission.Planner
}

// NewView returns a view of the runs in index, which was read from j. cfg must come from [Config.WithDefaults].
// changed is fired when the settings or the pause change. ctx ends any fetch that the view has begun.
func NewView(ctx context.Context, cfg Config, j *journal.Journal, index *runs.Index, changed *broadcast.Signal) (*View, error) {
	dir := cfg.Settings.Dir
	source, err := settings.NewSource(cfg.Settings, cfg.Reload, changed)
	if err != nil {
		return nil, err
	}
	ledger, err := spend.Load(j, dir.Guard(), cfg.Clock, index.Own())
	if err != nil {
		return nil, err
	}
	// The ledger must know the caps before anything can pass it on to the guard.
	ledger.Today(source.Current().MaxDailyCost, source.Current().MaxDailyTokens)
	failures, err := holds.LoadFailures(j, index)
	if err != nil {
		return nil, err
	}

	v := &View{Dir: dir, Clock: cfg.Clock, Runs: index, Settings: source, Failures: failures}
	v.Queue = &scheduler.Status{Runs: index, Settings: source, Ledger: ledger, Pause: scheduler.LoadPause(dir, changed)}
	v.Workspace = workspace.Finder{Dir: dir, Runs: index}
	v.Secrets = &secrets.Redactor{
		Dir:       dir,
		Runs:      index,
		Settings:  source,
		Workspace: v.Workspace,
		Processes: cfg.Processes,
		Log:       cfg.Log,
	}
	v.Storage = &storage.Reader{
		Dir:       dir,
		Runs:      index,
		Workspace: v.Workspace,
		Secrets:   v.Secrets,
		Environ:   cfg.Settings.Environ,
		Clock:     cfg.Clock,
	}
	finder := pullrequests.Finder{Settings: source, Hub: cfg.GitHub}
	v.Pulls = &pullrequests.Reader{Finder: finder, Secrets: v.Secrets, Pace: cfg.Rules.Pull, Clock: cfg.Clock}
	v.Merges = &merging.Forecaster{Finder: merging.Finder{Runs: index, Pulls: v.Pulls, Clock: cfg.Clock}, Secrets: v.Secrets}
	v.Issues = &issues.Finder{Pulls: finder, Clock: cfg.Clock}
	v.Standings = issues.Standings{Journal: j}
	v.Planner = &admission.Planner{
		Dir:          dir,
		Runs:         index,
		Settings:     source,
		Checkouts:    &checkouts.Checkouts{Settings: source, Clock: cfg.Clock, Lifetime: ctx},
		Pulls:        finder,
		Issues:       v.Issues,
		Dependencies: &dependencies.Checker{Runs: index, Failures: failures, Pulls: v.Pulls, Clock: cfg.Clock},
		Queue:        v.Queue,
		Rules:        cfg.Rules,
		Clock:        cfg.Clock,
	}
	return v, nil
}
