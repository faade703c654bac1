package desk

import (
	"context"
	"strings"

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

func (d Desk) steer(_ context.Context, c call) (Reply, error) {
	return d.command(c, run.Steer{By: c.caller.Party, Text: c.Text, Seq: c.Seq})
}

func (d Desk) answer(_ context.Context, c call) (Reply, error) {
	return d.command(c, run.Answer{By: c.caller.Party, Decision: run.Decision(c.Verb), Text: c.Text, Gate: c.Gate, Seq: c.Seq, Given: c.Given})
}

func (d Desk) resume(ctx context.Context, c call) (reply Reply, err error) {
	if word, _, _ := strings.Cut(strings.ReplaceAll(c.Text, "=", " "), " "); strings.HasPrefix(word, "--") && Flags(new(run.Options)).Lookup(word[2:]) != nil {
		return reply, refusal.New("resume takes no options, so %s would be lost", word).Then("Ask for the same work again with it, which also resumes the run.")
	}
	runs := make([]run.Run, 1)
	if c.All {
		runs, err = d.ResumeAll(ctx, c.asker, c.Text)
	} else {
		runs[0], err = d.Resume(ctx, c.asker, c.run.ID, c.Text)
	}
	if err != nil {
		return reply, err
	}
	reply = d.about(runs...)
	for _, r := range runs {
		reply.Admissions = append(reply.Admissions, Admission{Run: r.ID, How: supervisor.Revived})
	}
	return reply, nil
}
