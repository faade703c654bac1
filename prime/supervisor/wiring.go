package supervisor

import (
	"cmp"
	"context"

	"feature-factory/prime/admission"
	"feature-factory/prime/commands"
	"feature-factory/prime/dependencies"
	"feature-factory/prime/following"
	"feature-factory/prime/guard"
	"feature-factory/prime/guarding"
	"feature-factory/prime/holds"
	"feature-factory/prime/preflight"
	"feature-factory/prime/revising"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/sessions"
	"feature-factory/prime/stacks"
	"feature-factory/prime/storage"
	"feature-factory/prime/tickets"
	"feature-factory/prime/util/broadcast"
)

// load reads the journal, and connects the duties. Their goroutines end when ctx is done.
func (s *Supervisor) load(ctx context.Context) (err error) {
	changed := new(broadcast.Signal)
	stacked, err := stacks.LoadList(s.claim.Journal)
	if err != nil {
		return err
	}
	s.runs, err = runs.Load(runs.Config{
		Journal: s.claim.Journal,
		Rules:   s.cfg.Rules,
		Clock:   s.cfg.Clock,
		Changed: changed,
		Log:     s.cfg.Log,
		Word:    s.cfg.Word,
		Hooks: runs.Hooks{
			Live:   func(e *runs.Entry) { s.startLoop(ctx, e) },
			Saving: func(change run.Change) error { return cmp.Or(s.View.Failures.Note(change), stacked.Note(change)) },
			Changed: func(before, after *run.Run) {
				reachedCap := s.View.Queue.Ledger.Count(before, after)
				if reachedCap {
					changed.Fire()
				}
				if after.Session().Proof > before.Session().Proof {
					s.holds.NoteProgress(after)
					changed.Fire()
				}
			},
		},
	})
	if err != nil {
		return err
	}
	if s.View, err = NewView(ctx, s.cfg, s.claim.Journal, s.runs.Index, changed); err != nil {
		return err
	}
	s.connectQueue()
	s.connectCommands()
	s.connectLoops(stacked)
	return nil
}

// connectQueue connects the duties that decide when a run starts and stops.
func (s *Supervisor) connectQueue() {
	cfg, v := s.cfg, s.View
	s.records = &guarding.Records{
		Dir:       v.Dir,
		Keeper:    guard.Keep(v.Dir.Guard()),
		Ledger:    v.Queue.Ledger,
		Runs:      s.runs,
		Processes: cfg.Processes,
		Log:       cfg.Log,
	}
	s.stops = &guarding.Stops{Guard: v.Dir.Guard(), Runs: s.runs, Clock: cfg.Clock}
	s.holds = &holds.Holds{
		Runs:     s.runs,
		Failures: v.Failures,
		Settings: v.Settings,
		Rules:    cfg.Rules,
		Clock:    cfg.Clock,
		Log:      cfg.Log,
	}
	s.preflight = &preflight.Checker{
		Dir:       v.Dir,
		Runs:      s.runs,
		Settings:  v.Settings,
		Checkouts: v.Planner.Checkouts,
		Secrets:   v.Secrets,
		Rules:     cfg.Rules,
		Clock:     cfg.Clock,
	}
	s.tickets = &tickets.Reader{
		Runs:         s.runs,
		Issues:       v.Issues,
		Preflight:    s.preflight,
		Dependencies: v.Planner.Dependencies,
		Secrets:      v.Secrets,
		Claim:        s.claim,
		Beat:         cfg.Rules.Recheck,
		LateAfter:    cfg.Rules.SlowTracker,
		Clock:        cfg.Clock,
		Log:          cfg.Log,
	}
	s.scheduler = &scheduler.Scheduler{
		Status: v.Queue,
		Runs:   s.runs,
		Holds:  s.holds,
		Stops:  s.stops,
		Claim:  s.claim,
		Clock:  cfg.Clock,
		Log:    cfg.Log,
	}
}

// connectCommands connects the duties that the desk calls.
func (s *Supervisor) connectCommands() {
	v := s.View
	s.Admitter = &admission.Admitter{
		Planner:   v.Planner,
		Runs:      s.runs,
		Scheduler: s.scheduler,
		Holds:     s.holds,
		Preflight: s.preflight,
		Records:   s.records,
		Stops:     s.stops,
		Workspace: v.Workspace,
		Claim:     s.claim,
		Log:       s.cfg.Log,
	}
	s.Commands = &commands.Commands{Runs: s.runs, Stops: s.stops, Scheduler: s.scheduler, Workspace: v.Workspace}
	s.Cleaner = &storage.Cleaner{Reader: v.Storage, Runs: s.runs, Rules: s.cfg.Rules}
}

// connectLoops connects the duties that each run's loop calls.
func (s *Supervisor) connectLoops(stacked *stacks.List) {
	cfg, v := s.cfg, s.View
	s.stacks = &stacks.Keeper{
		List:         stacked,
		Runs:         s.runs,
		Settings:     v.Settings,
		Pulls:        v.Pulls,
		Dependencies: v.Planner.Dependencies,
		Clock:        cfg.Clock,
		Log:          cfg.Log,
	}
	s.waiter = &dependencies.Waiter{Checker: v.Planner.Dependencies, Runs: s.runs, Supply: s.stacks.Supply}
	s.sessions = &sessions.Config{
		Dir:       v.Dir,
		Runs:      s.runs,
		Settings:  v.Settings,
		Queue:     v.Queue,
		Holds:     s.holds,
		Preflight: s.preflight,
		Records:   s.records,
		Stops:     s.stops,
		Secrets:   v.Secrets,
		Processes: cfg.Processes,
		Revising: revising.Config{
			Dir:     v.Dir,
			Runs:    v.Runs,
			Pulls:   v.Pulls.Finder,
			Secrets: v.Secrets,
			Pace:    cfg.Rules.Pull,
			Clock:   cfg.Clock,
		},
		FollowPush: s.Admitter.FollowPush,
		Clock:      cfg.Clock,
		Log:        cfg.Log,
	}
	v.Merges.Serve()
	s.following = following.New(following.Config{
		Runs:     s.runs,
		Pulls:    v.Pulls,
		Merges:   v.Merges,
		Queue:    v.Queue,
		Admitter: s.Admitter,
		Commands: s.Commands,
		Stops:    s.stops,
		Pace:     cfg.Rules.Pull,
		Clock:    cfg.Clock,
	})
	v.Pulls.Service = s.following
}
