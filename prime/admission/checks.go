package admission

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/files"
)

// checkBeforeTx makes the checks that may take seconds, and so must not be made within a [runs.Tx].
func (pl *Planner) checkBeforeTx(ctx context.Context, a runs.Asker, p *plan) error {
	if p.profile.Follow.Wanted() {
		if err := pl.Pulls.CheckFollowing(ctx, p.repo.Path, p.request.Origin); err != nil {
			return err
		}
	}
	if err := pl.Dependencies.Check(ctx, p.position.After); err != nil {
		return err
	}
	same, err := pl.Runs.ByWork(p.workNames...)
	if err == nil {
		pl.Runs.AwaitStop(ctx, same.ID)
		same = pl.Runs.Latest(same)
	}
	// Checking the base may ask origin, which is worth the time only if a run may be created.
	isNew := err != nil || p.afresh
	mayReplace := same.State == run.Ended && same.End.Outcome != run.Completed
	if isNew || mayReplace {
		pl.readIssue(ctx, a, p)
	}
	switch {
	case p.inPlace():
		p.baseErr = p.checkout.CheckLocalBase(p.request.Base)
	case isNew || mayReplace:
		p.baseErr = p.checkout.CheckRemoteBase(ctx, p.env, p.request.Base)
	}
	return nil
}

// checkRoom refuses to add to a full queue.
func (pl *Planner) checkRoom() error {
	if queued := pl.Queue.Load().Queued; queued >= MaxQueue {
		return refusal.New("the queue is full, with %d runs", queued).Then("Ask again later, or cancel some.")
	}
	return nil
}

// checkLaunch refuses a plan that could not be launched. self is the run to be revived, or zero.
func (pl *Planner) checkLaunch(a runs.Asker, p plan, self run.Run) error {
	checkQueue := pl.checkRoom
	if p.skipQueue {
		checkQueue = pl.Queue.CheckMoving
	}
	current := pl.Settings.Current()
	env, err := current.Environment(p.repo, a.Env)
	if err := cmp.Or(checkQueue(), err); err != nil {
		return refusal.Mendable(err)
	}
	if self.IsRevision() { // A revision works in a clone of its own, so the checkout is not checked.
		return current.CheckHost(p.request.Host, p.repo, self.Origin, env)
	}
	hostErr := refusal.Mendable(current.CheckHost(p.request.Host, p.repo, p.checkout.Origin, env))
	err = cmp.Or(pl.checkFactoryID(a, p, self), hostErr)
	switch {
	case self.ID == "":
		return cmp.Or(p.ticketErr, err, refusal.Mendable(p.checkout.Check()), p.baseErr)
	case self.InPlace():
		return cmp.Or(err, p.checkout.Check())
	}
	return err
}

// checkFactoryID refuses work whose factory id is taken by different work.
func (pl *Planner) checkFactoryID(a runs.Asker, p plan, self run.Run) error {
	if p.factoryID == "" {
		return nil
	}
	taken := func(other run.Run, fix string) error {
		state := cmp.Or(string(other.End.Outcome), string(other.State))
		const cause = "its factory id %s belongs to %s (%s), which has another request, base or mode"
		return refusal.New(cause, other.Build().FactoryID, other.ID, state).Then("%s, or ask for an idea with --again.", fix)
	}
	repository := p.checkout.Repository
	ids := factory.IDsOfTicket(p.factoryID)
	for _, r := range pl.Runs.Live() {
		if slices.Contains(ids, r.Build().FactoryID) && r.ID != self.ID && r.Repository == repository {
			return taken(*r, "Steer or cancel that run")
		}
	}
	others, err := pl.Runs.ByTicket(p.factoryID)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(r run.Run) bool { return r.Repository != repository })
	// Other words, another base or --again must not bring a cancelled ticket back either.
	if len(others) > 0 && others[0].End.Outcome == run.Cancelled && !a.Controls(others[0]) {
		return refuseCancelled(others[0])
	}
	for _, r := range others {
		// An ended run keeps its id only as long as its files are there.
		sameWork := r.ID == self.ID || slices.Contains(p.workNames, r.Work)
		if !hasFiles(r) || sameWork || r.Successor() != "" {
			continue
		}
		if r.Resumable() {
			return taken(r, "Resume that run")
		}
		return taken(r, "See `result "+r.ID+"`")
	}
	return pl.checkFiles(p, self, others)
}

// hasFiles reports whether the feature skill's files of an ended run are still there.
func hasFiles(r run.Run) bool {
	if r.Site.Away || r.Site.LostWith != "" {
		return r.Build().Skill.Dir != "" && !r.Cleaned && r.Site.LostWith == ""
	}
	return files.Exists(r.Build().Skill.Dir)
}

// checkFiles refuses work that the feature skill's files stand in the way of. earlier has the latest runs with its id.
func (pl *Planner) checkFiles(p plan, self run.Run, earlier []run.Run) error {
	findCLI := func() factory.CLI { return pl.Settings.Current().FindCLI(p.request.Host, p.repo.Path) }
	ours := pl.Dir.LockOwners(self)
	if self.InPlace() || self.ID == "" && p.inPlace() {
		return p.checkout.CheckID(p.factoryID, p.profile.Mode, ours, findCLI)
	}
	inPlace, err := pl.Runs.InPlaceWith(p.factoryID)
	if err != nil {
		return err
	}
	for _, r := range inPlace { // Each may have left its lock in the user's checkout.
		ours = append(ours, pl.Dir.LockOwners(r)...)
	}
	if err := p.checkout.CheckNotTaken(p.factoryID, ours, findCLI); err != nil {
		return err
	}
	// Asking again for work that has come to a dead end must not pay for it again. That takes a `retry`.
	last := self
	if self.ID == "" && len(earlier) > 0 && !earlier[0].Resumable() && !p.hasOtherText(earlier[0]) {
		last = earlier[0]
	}
	if last.Site.Away && self.ID == "" && hasFiles(last) {
		return refusal.New("an earlier run of %s ended %s and left its work on %s", p.factoryID, last.End.Outcome, last.Site.Machine).
			Then("See `result %s`. To build it afresh: retry %[1]s", last.ID)
	}
	if last.Site.Away || last.Site.LostWith != "" || !factory.HasRuns(last.FactoryRoot()) {
		return nil
	}
	id := cmp.Or(last.Build().FactoryID, p.factoryID)
	return factory.Checkout{Root: last.FactoryRoot()}.CheckID(id, p.profile.Mode, pl.Dir.LockOwners(last), findCLI)
}

// checkRevival refuses to resume a run that could not be launched.
func (pl *Planner) checkRevival(a runs.Asker, p plan, r run.Run) error {
	// The rules give the better refusal for a run that cannot be resumed, and a run with no driver launches nothing.
	// Another machine checks its own run.
	if !r.Resumable() || !r.HasDriver() || r.Site.Away {
		return nil
	}
	return cmp.Or(
		pl.checkLaunch(a, p, r),
		pl.checkNotReplaced(r),
		pl.Dependencies.CheckCycle(r.ID, r.Prerequisites.Unmerged()),
	)
}

// checkNotReplaced refuses to resume an automatic revision if a later revision has taken over its work.
func (pl *Planner) checkNotReplaced(r run.Run) error {
	if !r.Revision().Automatic() {
		return nil
	}
	parent, err := pl.Runs.Get(r.Parent())
	if err == nil && parent.PullState().Round.Seq > r.Revision().Round {
		return refusal.New("a later revision has taken the place of %s", r.ID).Then("See: status %s", parent.ID)
	}
	return err
}
