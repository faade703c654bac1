package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// abandoned is how long a stranger's run may go unwritten. A healthy one can go an hour.
const abandoned = 2 * time.Hour

func (e *exam) findService(ctx context.Context) []Finding {
	t := topic{"service", "Service"}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var err error
	if e.service, err = e.client.Info(ctx); errors.Is(err, control.ErrNoService) {
		return t.ok("not running")
	} else if err != nil {
		return t.fail(refusal.New("it does not answer on %s: %v", e.client.Socket, err).Then("End its process, and start it again; its runs go on working."))
	}
	if _, err := e.client.Do(ctx, desk.Command{Verb: desk.Help}); err != nil { // only Info crosses versions
		return t.fail(refusal.New("%v", err).Then("`feature-factory service install` restarts it as this version."))
	}
	if held := e.service.Load.Held; held != "" {
		return t.warn(refusal.New("runs are held: %s", held).Then("They go on by themselves once that is mended."))
	}
	if stuck := e.service.Load.Stuck; stuck > 0 {
		return t.warn(refusal.New("%d of its queued runs cannot start", stuck).Then("To see why: feature-factory digest"))
	}
	return t.ok("pid %d, %s", e.service.PID, wording.Load(e.service.Load))
}

func (e *exam) checkOrphans() []Finding {
	t := topic{"runs", "Runs"}
	sup, err := supervisor.Inspect(e.Launch)
	if err != nil {
		return t.fail(err)
	}
	defer sup.Close()
	repos, err := sup.Journal().Repos()
	if err != nil {
		return t.fail(err)
	}
	for _, s := range e.sites {
		if root, err := factory.Root(s.Path); err == nil && s.Path != "" && !s.uncloned() {
			repos = append(repos, root)
		}
	}

	findings := e.checkUnwatched(sup.Live())
	slices.Sort(repos)
	for _, repo := range slices.Compact(repos) {
		for _, id := range slices.Sorted(maps.Keys(factory.Recent(repo, time.Time{}))) {
			if err := e.driverless(sup, repo, id); err != nil {
				findings = append(findings, topic{"runs.driverless", "Run without a driver"}.warn(err)...)
			}
		}
	}
	if len(findings) == 0 {
		return t.ok("none is orphaned")
	}
	return findings
}

// checkUnwatched fails if a run may be spending, since only the service nudges its driver and tells its asker.
func (e *exam) checkUnwatched(live []*run.Run) []Finding {
	if len(live) == 0 || e.service.PID != 0 {
		return nil
	}
	status := Warn
	var ids []string
	for _, r := range live {
		if r.HoldsSlot() && r.State != run.Waiting {
			status = Fail
		}
		ids = append(ids, r.ID+" ("+string(r.State)+")")
	}
	return topic{"runs.unwatched", "Runs without a service"}.problem(status,
		refusal.New("no service looks after %s", strings.Join(ids, ", ")).
			Then("Start the service, which takes them up, or end them: feature-factory cancel all"))
}

// driverless returns an error if a factory run says running, and nothing drives it.
func (e *exam) driverless(sup *supervisor.Supervisor, repo, id string) error {
	state := (&factory.Watcher{Repo: repo, ID: id}).Read()
	if state.Status != factory.Running || state.Over() {
		return nil
	}
	runs, err := sup.Journal().ByFactoryID(id)
	if err != nil {
		return err
	}
	stale := refusal.New("%s in %s says running, and has not been written for %s", id, repo, wording.Span(time.Since(state.Updated)))
	leftover := factory.SandboxPath(repo, id)
	if i := slices.IndexFunc(runs, func(r run.Run) bool { return r.Repo == repo }); i >= 0 {
		r := runs[i]
		if r.State != run.Ended {
			return nil
		}
		if state.Owner == "" || slices.Contains(factory.Owners(r.Session.ID, sup.SessionFile(r.ID)), state.Owner) {
			if r.End.Outcome == run.Cancelled || r.End.Outcome == run.OutOfBudget {
				return nil // its driver was stopped on purpose, and nothing else writes run.json
			}
			return stale.Then("It ended %s. Go on with `feature-factory resume %s`, or delete %s.", r.End.Outcome, r.ID, leftover)
		}
	}
	switch {
	case state.Owner == "":
		return stale.Then("If no session of yours is driving it, ask for the same work again, or delete %s.", leftover)
	case time.Since(state.Updated) < abandoned:
		return nil // someone else's session holds it
	}
	return stale.Then("If the session %s is gone, delete %s, or ask for the same work again after you release its lock: %s",
		state.Owner, leftover, state.Release(repo, e.Launch.FindCLI(run.Host{}, repo)))
}
