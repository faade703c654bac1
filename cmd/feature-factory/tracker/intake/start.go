package intake

import (
	"cmp"
	"context"
	"fmt"

	"feature-factory/cmd/feature-factory/tracker/markdown"
	"feature-factory/prime/admission"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// start asks for an issue to be built as its asker has seen it, and returns the reply, if one is needed.
// c has the ask's options and its words for the driver.
func (p *poller) start(ctx context.Context, a ask, issue github.Issue, c desk.Command) (reply string, err error) {
	caller := p.caller(a.by.Login, a.key)
	if r, err := p.Desk.Find(caller, a.key); err == nil {
		return p.replyAgain(a, r), nil
	}
	if c.Order, err = p.order(ctx, a, issue); err != nil {
		return "", err
	}
	if err := p.makeRoom(ctx, a, *c.Order); err != nil {
		return "", err
	}
	events, err := p.judge.IssueEvents(ctx, issue.Number)
	if err != nil {
		return "", err
	}

	ref, _ := factory.ParseReference(fmt.Sprint("#", issue.Number))
	c.References = []factory.Reference{ref}
	c.Given = a.at
	done, err := p.Desk.Do(ctx, caller, c)
	if err != nil {
		return "", err
	}
	v, how := done.Runs[0], done.Admissions[0].How
	p.noteAsked(a, v.ID, events)
	if how == admission.Created || how == admission.Revived { // The run's status comment says all there is to say.
		return "", nil
	}
	return markdown.Joined(v, how, p.public(v.ID)), nil
}

// replyAgain returns the reply to an ask that was carried out before a restart.
func (p *poller) replyAgain(a ask, r run.Run) string {
	switch {
	case r.State == run.Ended && r.End.At.Before(a.at):
		return markdown.Joined(p.Desk.View(r), admission.Existing, p.public(r.ID))
	case !r.AskedBy(run.Writer(a.by.Login)):
		return markdown.Joined(p.Desk.View(r), admission.Joined, p.public(r.ID))
	default:
		return ""
	}
}

// order returns what is to be built of an issue.
func (p *poller) order(ctx context.Context, a ask, issue github.Issue) (*issues.Order, error) {
	if err := issues.CheckOpen(issue); err != nil {
		return nil, err
	}
	r := p.state.record(issue.Number)
	approval := issues.Approval{By: a.by, At: a.at}
	if r.WarnedAt != a.key {
		approval.Warned = r.Warned
	}
	order, err := p.judge.Order(ctx, issue, p.Label, &approval)
	// From now on people know of the edit, but that comes too late for this ask, even if it is tried again.
	if refusal.Is(err) && order.Version != "" {
		r.Warned = order.Version
		r.WarnedAt = a.key
	}
	return &order, err
}

// makeRoom cancels a live run that builds another text of the issue. It returns errLater until the issue's run is not ending,
// since the ask would join that, and end with it.
func (p *poller) makeRoom(ctx context.Context, a ask, order issues.Order) error {
	live := p.liveRuns()[order.Issue.Number]
	switch {
	case live == nil:
		return nil
	case live.State == run.Finishing:
		return errLater
	case live.Ticket.Snapshot && live.Ticket.Version != order.Version && live.HasDriver():
		return cmp.Or(p.cancel(ctx, live, a.by.Login, a.key+":replace", "its issue was edited, and asked for again"), errLater)
	default:
		return nil
	}
}

// noteAsked records that a run has an ask's work, so that what happens to the issue after that ask can withdraw it.
func (p *poller) noteAsked(a ask, id string, events []github.IssueEvent) {
	r, err := p.Desk.Get(id)
	if err != nil { // The times of the events will have to do.
		return
	}
	last := asked{Run: id, Attempt: r.Spend.AttemptStart}
	for _, event := range events {
		if event.At.After(a.at) {
			break
		}
		last.Event = event.ID
		if p.key("event", event.ID) == a.key {
			break
		}
	}
	p.state.record(a.number).Asked = last
}

// public returns the function that makes text about a run fit for a public page.
func (p *poller) public(id string) func(string) string {
	r, _ := p.Desk.Get(id) // Without the run, the machine's own paths and secrets are still hidden.
	return p.Desk.Public(p.Root, r)
}
