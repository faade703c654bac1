package desk

import (
	"context"
	"fmt"
	"strings"

	"feature-factory/mesh/ask"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

func (d Desk) cancel(c supervisor.Caller, req Request) (Reply, error) {
	if req.All {
		runs, err := d.CancelAll(c)
		views := d.views(runs)
		return Reply{Text: ask.Listing(ask.Heading(fmt.Sprint("cancelling ", len(runs))), views, 0), Runs: views}, err
	}
	r, err := d.Command(c, req.Run, run.Cancel{By: c.Party})
	if err != nil {
		return Reply{}, err
	}
	return d.cancelling(r), nil
}

func (d Desk) cancelling(r run.Run) Reply {
	if r.End.Outcome != run.Cancelled {
		return d.about(r, "finishing: it was already ending, as %s", r.End.Outcome)
	}
	return d.about(r, "cancelling: its driver is being stopped, and its work so far is kept")
}

func (d Desk) steer(c supervisor.Caller, req Request) (Reply, error) {
	r, err := d.Command(c, req.Run, run.Steer{By: c.Party, Text: req.Text, Seq: req.Seq})
	switch {
	case err != nil:
		return Reply{}, err
	case r.State == run.Waiting:
		return d.about(r, "steered: the driver gets your words once its %s gate is answered; to revise that, say changes", r.Wait.Gate), nil
	case r.State == run.Queued:
		return d.about(r, "steered: the driver gets your words when the run has a slot"), nil
	default:
		return d.about(r, "steered: the driver gets your words at its next turn"), nil
	}
}

func (d Desk) resume(ctx context.Context, c supervisor.Caller, req Request) (Reply, error) {
	var runs []run.Run
	var reply Reply
	if word, _, _ := strings.Cut(strings.ReplaceAll(req.Text, "=", " "), " "); strings.HasPrefix(word, "--") && ask.Flags(new(run.Options)).Lookup(word[2:]) != nil {
		return reply, refusal.New("resume takes no options, so %s would be lost", word).Then("Ask for the same work again with it, which also resumes the run.")
	}
	if req.All {
		var err error
		if runs, err = d.ResumeAll(ctx, c, req.Text); err != nil {
			return reply, err
		}
		reply.Runs = d.views(runs)
		reply.Text = ask.Listing(ask.Heading("the queue is moving again"), reply.Runs, 0)
	} else {
		r, err := d.Resume(ctx, c, req.Run, req.Text)
		if err != nil {
			return reply, err
		}
		runs, reply = []run.Run{r}, d.about(r, "resumed: it has a new budget, and its result will follow")
		if r.State == run.Queued {
			reply.Text += "\n" + reply.Runs[0].Line()
		}
	}
	for _, r := range runs {
		reply.Tickets = append(reply.Tickets, Ticket{Run: r.ID, Admission: supervisor.Revived})
	}
	return reply, nil
}

func (d Desk) answer(c supervisor.Caller, req Request) (Reply, error) {
	if req.Run == "" {
		return Reply{}, refusal.New("%s does not say which run", req.Verb).Then("Name it: %s RUN", req.Verb)
	}
	decision := run.Decision(req.Verb)
	r, err := d.Command(c, req.Run, run.Answer{By: c.Party, Decision: decision, Text: req.Text, Gate: req.Gate, Seq: req.Seq, Given: req.Given})
	switch {
	case err != nil:
		return Reply{}, err
	case r.End.Outcome != "":
		return d.cancelling(r), nil
	case decision == run.Approve:
		return d.about(r, "approved: the %s gate", r.Wait.Gate), nil
	case decision == run.Changes:
		return d.about(r, "revising: the %s gate will be asked again", r.Wait.Gate), nil
	default:
		return d.about(r, "stopping: at the %s gate", r.Wait.Gate), nil
	}
}
