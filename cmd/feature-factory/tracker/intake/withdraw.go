package intake

import (
	"context"

	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// withdrawal returns the event by which an issue has stopped wanting its run, and the reason in words, or else "".
// Whoever can close an issue or take a mark off may do that.
func (p *poller) withdrawal(h history, r *run.Run) (event github.IssueEvent, reason string) {
	counts := func(f flag) bool { return f.event.ID != 0 && p.cameAfterStart(f.event, r) }
	closed, label, assignee := h.closed(), h.labelled(p.Label), h.assigned(p.botLogin())
	switch {
	case closed.isSet && counts(closed):
		return closed.event, "its issue was closed"
	case !label.isSet && counts(label):
		return label.event, "the label " + p.Label + " was removed"
	case !assignee.isSet && counts(assignee):
		return assignee.event, "its issue was unassigned"
	default:
		return event, ""
	}
}

// cameAfterStart reports whether an event is later than what set a run going. One that is earlier has been overruled by that.
func (p *poller) cameAfterStart(event github.IssueEvent, r *run.Run) bool {
	// An ask from here is carried out some time after it is made, and its label may be taken off meanwhile.
	if start := p.state.record(r.Ticket.Issue.Number).LastStart; start.Attempt.Equal(r.WantedSince()) {
		return event.ID > start.Event && !event.At.Before(start.At)
	}
	return !event.At.Before(wholeSecond(r.WantedSince()))
}

// withdraw cancels a run, unless its pull request has been merged. That closes the issue, and the run completes by itself.
func (p *poller) withdraw(ctx context.Context, a ask, r *run.Run, reason string) error {
	if r.PullRef().URL != "" {
		_, request, err := p.Desk.PullOf(ctx, *r)
		mayPass := err != nil && !refusal.Is(err) && !pullrequests.IsDenied(err)
		if mayPass || request.Status == pull.Merged {
			return err
		}
	}
	return p.cancel(ctx, a, r, reason)
}

func (p *poller) cancel(ctx context.Context, a ask, r *run.Run, reason string) error {
	return p.tell(ctx, a, desk.Command{Verb: desk.Cancel, Run: r.ID, Text: reason})
}

// tell gives a live run a command that gets no reply. It drops a refusal, since the run may just have moved on.
func (p *poller) tell(ctx context.Context, a ask, c desk.Command) error {
	if _, err := p.Desk.Do(ctx, p.caller(a), c); !refusal.Is(err) {
		return err
	}
	return nil
}
