package desk

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// apply applies an input to the run that the call names.
func (d Desk) apply(c call, in run.Input) (Reply, error) {
	r, err := d.stopper.Apply(c.asker, c.run.ID, in)
	if err != nil {
		return Reply{}, err
	}
	return d.replyAbout(r), nil
}

func (d Desk) cancel(ctx context.Context, c call) (Reply, error) {
	if !c.All {
		return d.apply(c, run.Cancel{By: c.caller.Principal, Reason: c.Text})
	}
	if d.Pool != nil && !d.Pool.IsFront() {
		// A member that is cut off can stop only its own runs, and its reply says that it is.
		_ = d.Pool.CancelAll(ctx, run.Cancel{By: c.caller.Principal, Reason: c.Text})
	}
	runs, err := d.stopper.CancelAll(c.asker, c.Text)
	reply := d.replyAbout(d.awaitCancels(ctx, runs)...)
	if d.Pool != nil {
		reply.Load = d.Load()
	}
	return reply, err
}

// cancelBatch cancels the runs of an ask that had several. It skips those that the caller
// may not cancel, and returns a refusal only if that leaves none.
func (d Desk) cancelBatch(ctx context.Context, caller Caller, cmd Command) (reply Reply, refused error) {
	// The queued runs are last in the list. They are cancelled first, or they would take the slots that the others free.
	for _, first := range slices.Backward(d.read.Runs.OfCommand(cmd.Run)) {
		r, err := d.read.Runs.LastRetry(first.ID)
		if err != nil {
			return Reply{}, err
		}
		cmd.Run = r.ID
		each := caller
		if each.Key != "" {
			each.Key += "/" + r.ID
		}
		one, err := d.Do(ctx, each, cmd)
		if err != nil && !refusal.Is(err) {
			return Reply{}, err
		}
		refused = cmp.Or(err, refused)
		reply.Runs = append(one.Runs, reply.Runs...)
		reply.Load = cmp.Or(one.Load, reply.Load)
	}
	if len(reply.Runs) == 0 {
		return Reply{}, refused
	}
	return reply, nil
}

func (d Desk) steer(_ context.Context, c call) (Reply, error) {
	// The answer to a driver's question may be anything, so only a plain steer is checked.
	if c.Seq == 0 && onlyOptions(c.Text) {
		return Reply{}, refuseOption(c)
	}
	text, err := d.textOf(c)
	if err != nil {
		return Reply{}, err
	}
	return d.apply(c, run.Steer{By: c.caller.Principal, Text: text, Seq: c.Seq})
}

// answer handles the three decisions at a gate: approve, changes and stop.
func (d Desk) answer(ctx context.Context, c call) (reply Reply, err error) {
	in := run.Answer{
		By:       c.caller.Principal,
		Decision: run.Decision(c.Verb),
		Text:     c.Text,
		Gate:     c.Gate,
		Seq:      c.Seq,
		Given:    c.Given,
	}
	if c.Verb == Approve {
		return d.approve(ctx, c, in)
	}
	if c.Verb == Changes {
		if in.Text, err = d.textOf(c); err != nil {
			return Reply{}, err
		}
	}
	return d.apply(c, in)
}

// approve gives an approval, whose only text can be the commit that it is for.
func (d Desk) approve(ctx context.Context, c call, in run.Answer) (Reply, error) {
	var commit string
	if run.IsCommit(in.Text) {
		commit = in.Text
		in.Text = ""
	}
	r, err := d.service.Commands.Approve(ctx, c.asker, c.run.ID, in, commit)
	if err != nil {
		return Reply{}, err
	}
	return d.replyAbout(r), nil
}

func (d Desk) revise(ctx context.Context, c call) (Reply, error) {
	if err := refuseOption(c); err != nil {
		return Reply{}, err
	}
	text, err := d.textOf(c)
	if err != nil {
		return Reply{}, err
	}
	return d.admissionReply(d.service.Admitter.Revise(ctx, c.asker, c.run.Root(), text))
}
