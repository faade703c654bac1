package desk

import (
	"context"
	"slices"
	"strings"

	"feature-factory/prime/admission"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// maxAfter is how many runs one ask may come after.
const maxAfter = 20

// afterNone is the value of --after that ends a run's wait.
const afterNone = "none"

// resolveAfter returns the ids of the runs that an ask is to come after. A ticket
// that has a run in several repositories is taken to be that of the checkout at root.
func (d Desk) resolveAfter(c call, root string) (ids []string, err error) {
	names := strings.FieldsFunc(c.Options.After, func(r rune) bool { return r == ',' })
	if len(names) > maxAfter {
		return nil, refusal.New("--after names %d runs, over the limit of %d", len(names), maxAfter).
			Then("Name only the last of each chain.")
	}
	if strings.EqualFold(c.Options.After, afterNone) {
		return nil, nil
	}
	for _, name := range names {
		r, err := d.findFor(c.caller, name, root)
		if refusal.Is(err) {
			return nil, refusal.New("--after: %v Ask for a run before those that come after it", err)
		} else if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, r.Root()) {
			ids = append(ids, r.Root())
		}
	}
	return ids, nil
}

func (d Desk) urgent(_ context.Context, c call) (Reply, error) {
	if err := checkUrgent(c.run); err != nil {
		return Reply{}, err
	}
	return d.apply(c, run.Reorder{By: c.caller.Principal, Urgent: true})
}

func checkUrgent(r run.Run) error {
	// An urgent run may have started meanwhile, and a repetition of the command must not be refused for that.
	alreadyUrgent := r.State != run.Ended && r.Queueing.Urgent
	if r.State != run.Queued && !alreadyUrgent {
		return refusal.New("%s is %s, and only a queued run can be moved ahead", r.ID, r.State).
			Then("Nothing was changed. To ask for new work ahead of the queue: run: --urgent <request>")
	}
	return nil
}

// onlyAmend reports whether some options are set, and all of them can be changed on a run that exists.
func onlyAmend(o run.Options) bool {
	o.Notify = ""
	amendable := run.Options{Follow: o.Follow, Urgent: o.Urgent, After: o.After, Budget: o.Budget}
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

func (d Desk) pause(_ context.Context, c call) (Reply, error) {
	err := d.stopper.Pause(c.caller.Principal, c.Text)
	return Reply{Load: d.Load()}, err
}

func (d Desk) retry(ctx context.Context, c call) (Reply, error) {
	if err := refuseOption(c); err != nil {
		return Reply{}, err
	}
	text, err := d.textOf(c)
	if err != nil {
		return Reply{}, err
	}
	return d.admissionReply(d.service.Admitter.Retry(ctx, c.asker, c.run.ID, text))
}

// admissionReply returns the reply for a verb that has made or joined one run. It passes on any error.
func (d Desk) admissionReply(result admission.Result, err error) (Reply, error) {
	if err != nil {
		return Reply{}, err
	}
	reply := d.replyAbout(result.Run)
	reply.Admissions = []Admission{{Run: result.Run.ID, How: result.How}}
	return reply, nil
}
