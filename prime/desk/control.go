package desk

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/prime/admission"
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

func (d Desk) cancel(_ context.Context, c call) (Reply, error) {
	if !c.All {
		return d.apply(c, run.Cancel{By: c.caller.Principal, Reason: c.Text})
	}
	runs, err := d.stopper.CancelAll(c.asker, c.Text)
	return d.replyAbout(runs...), err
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
	reply, err = d.admissionReply(d.service.Admitter.Resume(ctx, c.asker, c.run.ID, c.Text))
	reply.Load = d.Load()
	return reply, err
}

func (d Desk) resumeAll(ctx context.Context, c call) (Reply, error) {
	command := admission.ResumeAll{Text: c.Text, Unpause: d.CurrentAccess().trusts(c.caller)}
	resumed, err := d.service.Admitter.ResumeAll(ctx, c.asker, command)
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

// optionIn returns the option of a run that word sets, or nil. Phones turn two hyphens into a dash.
func optionIn(word string) *pflag.Flag {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-–—"), "=")
	if strings.HasPrefix(word, name) { // No dash was trimmed.
		return nil
	}
	return Flags(new(run.Options)).Lookup(name)
}

// onlyOptions reports whether text is one or more options of a run, with their values.
func onlyOptions(text string) bool {
	words := strings.Fields(text)
	for i := 0; i < len(words); i++ {
		option := optionIn(words[i])
		if option == nil {
			return false
		}
		if option.NoOptDefVal == "" && !strings.Contains(words[i], "=") {
			i++ // The next word is its value.
		}
	}
	return len(words) > 0
}
