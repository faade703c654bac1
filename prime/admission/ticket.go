package admission

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/issues"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// ticketWait returns the wait for a reference that has yet to be read.
func (p *plan) ticketWait(ctx context.Context, ref factory.Reference) run.TicketWait {
	origin := p.request.Origin
	numbersAreIssues := p.repo.Label != "" || p.checkout.ResolvesIssuesOf(origin.Repo)
	return run.TicketWait{Unread: true, Issue: issues.Named(ctx, origin, ref, numbersAreIssues)}
}

// planOrder completes the plan for an issue that has been judged. free says that it is not to wait for those that block it.
func (pl *Planner) planOrder(p *plan, order issues.Order, free bool) {
	// A resolver that reads another tracker would give the driver some other ticket, or none.
	mayFetch := order.ByWriter && p.checkout.ResolvesIssuesOf(order.Issue.Repo) && !p.checkout.ResolverReadsComments()
	p.request.Ticket = run.Ticket{Title: order.Title, Issue: order.Issue, Version: order.Version, Snapshot: !mayFetch}
	p.ticket = run.TicketWait{Unread: order.Blocked && !free, Issue: order.Issue}
	p.position.Urgent = p.position.Urgent || order.Urgent
	if !mayFetch {
		p.idea = factory.NewSnapshot(strconv.Itoa(order.Issue.Number), order.Snapshot, pl.Dir.Requests())
		p.factoryID = p.idea.ID
		p.request.Argument = p.idea.Request
	}
}

// readIssue reads a plan's issue if GitHub is quick about it, so that the answer to the ask has its title or its refusal.
// Otherwise that is done while the run is queued.
func (pl *Planner) readIssue(ctx context.Context, a runs.Asker, p *plan) {
	which := p.ticket.Issue
	if which == (run.Issue{}) || p.request.Ticket.Version != "" {
		return
	}
	issue, err := pl.Issues.ReadBriefly(ctx, p.request, which, a.Env, a.Given)
	switch {
	case refusal.Is(err):
		p.ticketErr = err
	case err == nil:
		p.request.Ticket = run.Ticket{Title: issues.Title(issue.Title), Issue: which}
		p.ticket.Unread = false
	}
}

// newRun returns the run that a plan would create.
func (p *plan) newRun(id string, now time.Time) run.Run {
	r := run.New(id, p.request, p.profile, p.factoryID, len(strings.TrimSpace(p.steer)), now)
	if !p.skipQueue { // A script waits for a launch, which therefore waits for no tracker.
		r.Prerequisites.Ticket = p.ticket
	}
	return r
}

// endedRunOfTicket returns the last run of a plan's ticket, in any mode and with any words, if none of its runs is live.
// A run that ended because the issue was closed does not count, since the issue is open now.
func (pl *Planner) endedRunOfTicket(p *plan) (last run.Run, found bool, err error) {
	all, err := pl.Runs.ByTicket(p.factoryID)
	all = slices.DeleteFunc(all, func(r run.Run) bool { return r.Repository != p.checkout.Repository || r.End.NoTicket })
	if len(all) == 0 || slices.ContainsFunc(all, func(r run.Run) bool { return r.State != run.Ended }) {
		return last, false, err
	}
	return all[0], true, err
}

// hasOtherText reports whether a writer asks for an issue in other words than an earlier run of it was given, or may have been.
func (p *plan) hasOtherText(earlier run.Run) bool {
	asked, had := p.request.Ticket, earlier.Ticket
	return asked.Version != "" && asked.Version != had.Version && (had.Version != "" || asked.Snapshot)
}
