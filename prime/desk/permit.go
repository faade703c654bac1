package desk

import (
	"slices"

	"feature-factory/prime/journal"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A Right is what a verb requires of its caller.
type Right int

// These are the rights. Each includes those before it.
const (
	// MayRead belongs to everyone who is allowed to ask, for the runs that they can see.
	MayRead Right = iota
	// MayAsk lets a caller start new work.
	MayAsk
	// MayControl belongs to the named run's asker, and to whoever is trusted.
	MayControl
	// MayResume is MayControl, but accepting a gate that was bypassed takes MayDecide.
	MayResume
	// MayDecide is MayControl, but where there is an approver the asker lacks it.
	MayDecide
	// MayManage is for what affects everyone, and belongs only to whoever is trusted.
	MayManage
)

// permit is the one permission check. It returns a refusal unless the caller has the right that row requires.
func (d Desk) permit(row Row, c call) error {
	access := d.CurrentAccess()
	if c.run.AwaitsReview() && (row.Verb == Approve || row.Verb == Changes) {
		return access.permitReview(c)
	}
	if err := access.permitRole(row, c.caller); err != nil {
		return err
	}
	if c.caller.Role == Writer && (c.All || row.Right == MayManage) {
		return refusal.New("that affects every repository, so it cannot be asked from GitHub").Then("Ask the operator.")
	}
	if row.Right < MayControl {
		return nil
	}
	if err := access.permitControl(row, c); err != nil {
		return err
	}
	if row.Right == MayResume && c.All && !access.trusts(c.caller) {
		return d.permitResumeAll(c.caller)
	}
	return nil
}

// permitReview lets only a run's reviewer answer for its review, whether or not that peer may ask for runs.
func (a Access) permitReview(c call) error {
	if c.caller.Role != Stranger && a.reviews(c.run, c.caller.Principal) {
		return nil
	}
	return refusal.New("%s waits for the review of %s, which nobody else can give", c.run.ID, c.run.Profile.Follow.Reviewer).
		Then("Nothing was decided. To change its pull request: revise %s <text>", c.run.ID)
}

// permitRole refuses a verb that the caller may not use on any run.
func (a Access) permitRole(row Row, who Caller) error {
	switch {
	case who.Role == Insider && row.Right > MayRead:
		return refusal.New("this process is part of a run, which may read runs but not start or control them").
			Then("Do the work in this session.")
	case who.Role == Stranger && row.Verb == Machine:
		return refusal.New("a spawn's message does not say who sent it, so it cannot change a machine").Then("Send it as an ask.")
	case who.Role == Stranger && row.Right > MayAsk:
		return refusal.New("a spawn's message does not say who sent it, so it cannot %s a run", row.Name).
			Then("Send it as an ask.")
	case who.Role == Stranger && !a.Allows(who.Principal):
		return refusal.New("only some peers may ask, and a spawn's message does not say who sent it").Then("Send it as an ask.")
	case who.Role == Writer: // The repository says who may ask from there.
		return nil
	case who.isRemote() && !a.Allows(who.Principal):
		return refusal.New("%s is not among the peers or circles that may ask this factory", who.Name).
			Then("Its operator can add it under allow in the configuration.")
	default:
		return nil
	}
}

// permitControl refuses to change a run, or the queue, that is not the caller's to change.
func (a Access) permitControl(row Row, c call) error {
	trusted := a.trusts(c.caller)
	approverDecides := a.Approver != "" && !trusted
	switch {
	case row.Right == MayManage && !trusted:
		command := row.Name
		if row.Takes == MachineAction {
			command += " " + string(MachineAction)
		}
		return refusal.New("`%s` affects everyone, so it is for the operator, the approver and people", row.Name).
			Then("Ask one of them, or have your user run: feature-factory %s", command)
	case row.Right == MayDecide && approverDecides:
		return refusal.New("gates here are answered by %s", a.Approver).Then("Nothing was decided. Ask them to answer it.")
	case c.run.ID != "" && !c.asker.Controls(c.run):
		const cause = "%s was asked for by %s, and only its asker, the approver, a person or the operator may control it"
		return refusal.New(cause, c.run.ID, c.run.Asker()).Then("Ask one of them.")
	case row.Right == MayResume && c.run.End.Ungated && approverDecides:
		return refusal.New("resuming %s would accept that %s", c.run.ID, c.run.End.Reason).
			Then("That is for the approver to do.")
	default:
		return nil
	}
}

// permitResumeAll lets a caller that is not trusted lift a hold on its own runs, but not end a pause.
func (d Desk) permitResumeAll(who Caller) error {
	held, paused := d.anyHeld(), d.Load().Paused
	switch {
	case !held && paused != "":
		return refusal.New("the queue has been paused %s", paused).
			Then("Only the operator, the approver or a person may end that.")
	case held && !d.heldUp(who):
		return refusal.New("none of the held runs is yours").Then("Ask one of their askers, a person or the operator.")
	default:
		return nil
	}
}

// anyHeld reports whether `resume all` has more to do than to end a pause.
func (d Desk) anyHeld() bool {
	load := d.Load()
	return load.Held != "" || load.Stuck > 0 || len(d.read.Failures.List().Holding()) > 0 || len(d.failedElsewhere()) > 0
}

// heldUp reports whether a run of the caller's is queued, or has failed in a way that holds others.
func (d Desk) heldUp(c Caller) bool {
	queued := func(r *run.Run) bool { return r.State == run.Queued && c.asked(*r) }
	failed := slices.Concat(d.read.Failures.EndedRuns(), d.failedElsewhere())
	return slices.ContainsFunc(d.read.Runs.Live(), queued) || slices.ContainsFunc(failed, c.asked)
}

// failedElsewhere returns the runs that `resume all` would have other machines resume.
func (d Desk) failedElsewhere() []run.Run {
	if d.Pool == nil {
		return nil
	}
	filter := journal.Filter{Outcomes: []run.Outcome{run.Failed}}
	failed, _ := d.read.Runs.Ended(filter, maxReminders) // If this fails, only this machine's holds count.
	return slices.DeleteFunc(failed, func(r run.Run) bool { return !r.Site.ExpectedBack })
}
