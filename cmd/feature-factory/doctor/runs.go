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
	"feature-factory/prime/offline"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// abandonedAfter is how long a run of someone else's session may leave its run.json
// unwritten before it is reported. A healthy run can do so for an hour.
const abandonedAfter = 2 * time.Hour

// findService sets c.service if a service answers, and returns one finding about it.
func (c *checker) findService(ctx context.Context) []Finding {
	t := topic{"service", "Service"}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var err error
	c.service, err = c.client.Info(ctx)
	if errors.Is(err, control.ErrNoService) {
		return t.ok("not running")
	}
	if err != nil {
		return t.fail(refusal.New("it does not answer on %s: %v", c.client.Socket, err).
			Then("End it with `feature-factory service stop`, and start it again; its runs go on working."))
	}
	// A service of any version answers Info, so it takes a command to find out whether it is this one.
	if _, err := c.client.Do(ctx, desk.Command{Verb: desk.Help}); err != nil {
		return t.fail(refusal.New("%v", err).Then("`feature-factory service install` restarts it as this version."))
	}
	if held := c.service.Load.Held; held != "" {
		return t.warn(refusal.New("runs are held: %s", held).Then("They go on by themselves once that is mended."))
	}
	if stuck := c.service.Load.Stuck; stuck > 0 {
		return t.warn(refusal.New("%d of its queued runs cannot start", stuck).Then("To see why: feature-factory digest"))
	}
	return t.ok("pid %d, %s", c.service.PID, wording.Load(c.service.Load))
}

// checkOrphans reports the runs that nothing looks after: ours if no service runs, and the feature skill's without a driver.
// Since it has the journal open, it also reports the events that on_event has yet to take.
func (c *checker) checkOrphans(ctx context.Context) []Finding {
	t := topic{"runs", "Runs"}
	state, err := offline.Open(ctx, c.Supervisor)
	if err != nil {
		return t.fail(err)
	}
	defer state.Close()
	if state.Unread != nil {
		return t.fail(state.Unread)
	}
	view := state.View
	if c.Config.Pool.URL == "" {
		if err := view.CheckAlone(); err != nil { // The service would not start.
			return t.fail(err)
		}
	}
	repos, err := view.Runs.Checkouts()
	if err != nil {
		return t.fail(err)
	}
	for _, repo := range c.targets {
		if root, err := factory.Root(repo.Path); err == nil && repo.Path != "" && !repo.uncloned() {
			repos = append(repos, root)
		}
	}

	findings := c.checkUnwatched(view.Runs.Own())
	slices.Sort(repos)
	for _, repo := range slices.Compact(repos) {
		for _, id := range slices.Sorted(maps.Keys(factory.Recent(repo, time.Time{}))) {
			if err := c.driverless(view, repo, id); err != nil {
				findings = append(findings, topic{"runs.driverless", "Abandoned run"}.warn(err)...)
			}
		}
	}
	if len(findings) == 0 {
		findings = t.ok("none is orphaned: each unfinished run is being looked after")
	}
	return append(findings, c.checkOnEvent(state.Journal())...)
}

// checkUnwatched fails if a run may be spending, since only the service nudges its driver and tells its asker.
func (c *checker) checkUnwatched(live []*run.Run) []Finding {
	if len(live) == 0 || c.service.PID != 0 {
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
			Then("Go on with them: `feature-factory serve --configured`. Or end them: `%s`.",
				wording.CancelOwn(c.Config.Pool.URL != "")))
}

// driverless returns an error if the feature skill's run.json says that a run is running, and no session drives it.
func (c *checker) driverless(view *supervisor.View, repo, id string) error {
	state := (&factory.Watcher{Repo: repo, ID: id}).Read()
	if state.Status != factory.Running || state.Over() {
		return nil
	}
	runs, err := view.Runs.InPlaceWith(id)
	if err != nil {
		return err
	}
	idle := time.Since(state.Updated)
	stale := refusal.New("%s in %s says running, and has not been written for %s", id, repo, wording.Span(idle))
	leftover := factory.SandboxPath(repo, id)
	if i := slices.IndexFunc(runs, func(r run.Run) bool { return r.Repo == repo }); i >= 0 {
		r := runs[i]
		if r.State != run.Ended || r.Successor() != "" {
			return nil
		}
		if state.Owner == "" || slices.Contains(view.Dir.LockOwners(r), state.Owner) {
			if r.End.Outcome == run.Cancelled || r.End.Outcome == run.OutOfBudget {
				return nil // Its driver was stopped on purpose, and nothing else writes run.json.
			}
			return stale.Then("It ended %s. Go on with `feature-factory resume %s`, or delete %s.", r.End.Outcome, r.ID, leftover)
		}
	}
	switch {
	case state.Owner == "":
		return stale.Then("If no session of yours is driving it, go on with it by `feature-factory launch`, or delete %s.", leftover)
	case idle < abandonedAfter:
		return nil // Someone else's session holds it, and may still be at work.
	}
	return stale.Then("If the session %s is gone, delete %s, or `feature-factory launch` it after you release its lock: %s",
		state.Owner, leftover, state.Release(repo, c.Supervisor.Settings.FindCLI(run.Host{}, repo)))
}
