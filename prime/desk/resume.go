package desk

import (
	"context"
	"slices"

	"feature-factory/prime/admission"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

func (d Desk) resume(ctx context.Context, c call) (reply Reply, err error) {
	if err := refuseOption(c); err != nil {
		return reply, err
	}
	if c.Text, err = d.textOf(c); err != nil {
		return reply, err
	}
	// A resume accepts a gate that was bypassed, so its sender must have been able to know of that.
	end := c.run.End
	sentBeforeEnd := !c.Given.IsZero() && c.Given.Before(end.At)
	if end.Ungated && (c.Unwarned || sentBeforeEnd) {
		return reply, refusal.New("%s has since ended because %s, which a resume would accept", c.run.ID, end.Reason).
			Then("To accept that, resume it again: resume %s", c.run.ID)
	}
	if c.All {
		return d.resumeAll(ctx, c)
	}
	reply, err = d.admissionReply(d.service.Admitter.ResumeWith(ctx, c.asker, c.run.ID, c.Text, c.Options.Budget))
	reply.Load = d.Load()
	return reply, err
}

func (d Desk) resumeAll(ctx context.Context, c call) (Reply, error) {
	command := admission.ResumeAll{Text: c.Text, Unpause: d.CurrentAccess().trusts(c.caller)}
	resumed, err := d.service.Admitter.ResumeAll(ctx, c.asker, command)
	if err != nil && !refusal.Is(err) {
		return Reply{}, err
	}
	for _, other := range d.askOthers(ctx, c) {
		if other.err != nil { // It has nothing to resume, or is silent. Its runs say so.
			continue
		}
		theirs, adoptErr := d.adopt(ctx, c, other.reply)
		if adoptErr != nil {
			return Reply{}, adoptErr
		}
		err = nil
		for _, each := range theirs.Admissions {
			resumed = append(resumed, d.read.Runs.GetAll(each.Run)...)
		}
	}
	if err != nil {
		return Reply{}, err
	}
	sees := d.visibility(c.caller)
	resumed = slices.DeleteFunc(resumed, func(r run.Run) bool { return !sees(r) })
	reply := d.replyAbout(resumed...)
	reply.Load = d.Load()
	for _, r := range resumed {
		reply.Admissions = append(reply.Admissions, Admission{Run: r.ID, How: admission.Revived})
	}
	return reply, nil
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
