package desk

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// command gives the named run an input.
func (d Desk) command(c call, in run.Input) (Reply, error) {
	r, err := d.Command(c.asker, c.run.ID, in)
	if err != nil {
		return Reply{}, err
	}
	return d.about(r), nil
}

func (d Desk) cancel(_ context.Context, c call) (Reply, error) {
	if !c.All {
		return d.command(c, run.Cancel{By: c.caller.Party, Reason: c.Text})
	}
	runs, err := d.CancelAll(c.asker, c.Text)
	return d.about(runs...), err
}

// cancelBatch cancels each run of an ask that the caller could cancel by itself. It is refused if there is none.
func (d Desk) cancelBatch(ctx context.Context, caller Caller, cmd Command) (reply Reply, refused error) {
	// The queued ones are last, and must go before the others free their slots.
	for _, first := range slices.Backward(d.OfCommand(cmd.Run)) {
		r, err := d.LastRetry(first.ID)
		if err != nil {
			return Reply{}, err
		}
		each := caller
		if cmd.Run = r.ID; each.Key != "" {
			each.Key += "/" + r.ID
		}
		one, err := d.Do(ctx, each, cmd)
		if err != nil && !refusal.Is(err) {
			return Reply{}, err
		}
		reply.Runs, refused = append(one.Runs, reply.Runs...), cmp.Or(err, refused)
		reply.Load = cmp.Or(one.Load, reply.Load)
	}
	if len(reply.Runs) == 0 {
		return Reply{}, refused
	}
	return reply, nil
}

func (d Desk) steer(_ context.Context, c call) (Reply, error) {
	if c.Seq == 0 && onlyOptions(c.Text) { // the answer to a driver's question may be anything
		return Reply{}, refuseOption(c)
	}
	text, err := d.textOf(c)
	if err != nil {
		return Reply{}, err
	}
	return d.command(c, run.Steer{By: c.caller.Party, Text: text, Seq: c.Seq})
}

func (d Desk) answer(ctx context.Context, c call) (reply Reply, err error) {
	in := run.Answer{By: c.caller.Party, Decision: run.Decision(c.Verb), Text: c.Text, Gate: c.Gate, Seq: c.Seq, Given: c.Given}
	switch c.Verb {
	case Approve:
		return d.approve(ctx, c, in)
	case Changes:
		if in.Text, err = d.textOf(c); err != nil {
			return Reply{}, err
		}
	default:
	}
	return d.command(c, in)
}

// approve gives an approval, whose only text can be the commit that it is for.
func (d Desk) approve(ctx context.Context, c call, in run.Answer) (Reply, error) {
	var commit string
	if run.IsCommit(in.Text) {
		commit, in.Text = in.Text, ""
	}
	r, err := d.Approve(ctx, c.asker, c.run.ID, in, commit)
	if err != nil {
		return Reply{}, err
	}
	return d.about(r), nil
}

func (d Desk) resume(ctx context.Context, c call) (reply Reply, err error) {
	if err := refuseOption(c); err != nil {
		return reply, err
	}
	if c.Text, err = d.textOf(c); err != nil {
		return reply, err
	}
	if end := c.run.End; end.Ungated && (c.Unwarned || !c.Given.IsZero() && c.Given.Before(end.At)) {
		return reply, refusal.New("%s has since ended because %s, which a resume would accept", c.run.ID, end.Reason).
			Then("To accept that, resume it again: resume %s", c.run.ID)
	}
	runs, how := make([]run.Run, 1), supervisor.Revived
	if c.All {
		runs, err = d.ResumeAll(ctx, c.asker, c.Text, d.CurrentAccess().trusts(c.caller))
	} else {
		runs[0], how, err = d.Resume(ctx, c.asker, c.run.ID, c.Text)
	}
	if err != nil {
		return reply, err
	}
	sees := d.sight(c.caller)
	runs = slices.DeleteFunc(runs, func(r run.Run) bool { return !sees(r) })
	reply = d.about(runs...)
	reply.Load = d.Load()
	for _, r := range runs {
		reply.Admissions = append(reply.Admissions, Admission{Run: r.ID, How: how})
	}
	return reply, nil
}

// optionIn returns the option of a run that word sets, or nil. Phones turn two hyphens into a dash.
func optionIn(word string) *pflag.Flag {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-–—"), "=")
	if strings.HasPrefix(word, name) {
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
			i++ // its value
		}
	}
	return len(words) > 0
}
