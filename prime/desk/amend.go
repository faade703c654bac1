package desk

import (
	"context"
	"slices"

	"feature-factory/prime/admission"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// An Amendment is what an ask has changed of a run that was there before it. The zero value is nothing.
type Amendment struct {
	After   []string // the runs that it now waits for as well
	Freed   bool     // it waits for no merge any more
	Urgent  bool
	Stacked bool            // it is to start on the branch of the run that it comes after
	Lowered bool            // one of its caps is lower
	Follow  profiles.Follow // those of its fields that are new
}

// amendmentBetween returns what an ask has changed of a run, given the run before the ask and after it.
func amendmentBetween(before, now run.Run) (c Amendment) {
	waited := before.Prerequisites.Unmerged()
	c.After = slices.DeleteFunc(now.Prerequisites.Unmerged(), func(id string) bool { return slices.Contains(waited, id) })
	c.Freed = before.WaitsForOthers() && !now.WaitsForOthers()
	c.Urgent = now.Queueing.Urgent && !before.Queueing.Urgent
	c.Stacked = now.Stacks() && !before.Stacks() && len(now.Prerequisites.After) > 0
	c.Lowered = before.State != run.Ended && now.Profile.Budget != before.Profile.Budget
	if until := now.Profile.Follow.Until; until != before.Profile.Follow.Until {
		c.Follow.Until = until
	}
	if reviewer := now.Profile.Follow.Reviewer; reviewer != before.Profile.Follow.Reviewer {
		c.Follow.Reviewer = reviewer
	}
	return c
}

// amendedRun returns the name of the run that a start only amends, or "" if it asks for work.
func amendedRun(c call) string {
	if c.References != nil || !onlyAmend(c.Options) {
		return ""
	}
	return soleRun(c.Text)
}

// onlyAmend reports whether some options are set, and all of them can be changed on a run that exists.
func onlyAmend(o run.Options) bool {
	o.Notify = ""
	amendable := run.Options{Follow: o.Follow, Urgent: o.Urgent, After: o.After, Stack: o.Stack, Budget: o.Budget}
	return o != run.Options{} && o == amendable
}

// amend applies a call's options to the named run, as if that run's work had been asked for again with them.
func (d Desk) amend(ctx context.Context, c call, name string) (Reply, error) {
	c, submission, err := d.amendment(c, name)
	if err != nil {
		return Reply{}, err
	}
	result, err := d.service.Admitter.Amend(ctx, c.asker, c.run.ID, submission)
	reply, err := d.admissionReply(result, err)
	if err == nil {
		reply.Admissions[0].Changed = amendmentBetween(c.run, result.Run)
		reply.Admissions[0].Unstacked = stacksOnNothing(c, result.Run)
	}
	return reply, err
}

// amendment returns the call with the run that it amends, and what it asks of that run.
func (d Desk) amendment(c call, name string) (_ call, submission admission.Submission, err error) {
	c.run, err = d.Find(c.caller, name)
	if err == nil && c.Options.Follow.Wanted() {
		c.run, err = d.Get(c.run.Root()) // A revision follows nothing itself, so the goal is for its parent.
	}
	if err == nil && c.run.State != run.Ended {
		err = d.permit(Row{Name: "change", Right: MayControl}, c)
	}
	if err == nil && c.Options == (run.Options{Urgent: true}) {
		err = checkUrgent(c.run)
	}
	if err == nil {
		submission, err = d.submission(c, c.run.Repo)
	}
	return c, submission, err
}
