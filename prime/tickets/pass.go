package tickets

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"feature-factory/prime/confinement"
	"feature-factory/prime/factory"
	"feature-factory/prime/issues"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/util/timing"
)

// A pass reads some tickets of one repository. Those that need the resolver share its checkout.
type pass struct {
	*Reader

	// The resolver was opened for runs like this one. If that has failed, it is nil and failure says why.
	openedFor *runs.Entry
	resolver  *confinement.Resolver
	failure   run.Input
}

// read returns what there is to tell a run of its ticket. It is nil for nothing.
func (p *pass) read(ctx context.Context, e *runs.Entry) run.Input {
	if e.Run().Prerequisites.Ticket.Unread { // A blocked issue is read again all night.
		defer timing.Begin(timing.Ticket, e.Run().ID).End()
	}
	if which := e.Run().Prerequisites.Ticket.Issue; which != (run.Issue{}) {
		if result, known := p.readIssue(ctx, e, which); known {
			return result
		}
	}
	return p.resolve(ctx, e)
}

// readIssue reads an issue through the API. It reports false if the API may not be asked.
func (p *pass) readIssue(ctx context.Context, e *runs.Entry, which run.Issue) (result run.Input, known bool) {
	r := *e.Run()
	issue, err := p.Issues.Read(ctx, r.Request, which, e.CallerEnv())
	switch {
	case errors.Is(err, issues.ErrUnknown) && !r.Ticket.HeedsBlockers():
		return nil, false
	case refusal.Is(err):
		return run.TicketGone{Reason: err.Error()}, true
	case err != nil:
		return p.failed(r, err), true
	}

	read := run.TicketRead{Title: issues.Title(issue.Title), Issue: which}
	if !r.Ticket.HeedsBlockers() {
		return read, true
	}
	if err := p.addBlockers(ctx, e, &read); err != nil {
		return p.failed(r, err), true
	}
	wait := r.Prerequisites.Ticket
	isNews := wait.Unread || len(read.After) > 0 || read.Undecided != wait.Failure || !slices.Equal(read.BlockedBy, wait.BlockedBy)
	if !isNews {
		return nil, true
	}
	return read, true
}

// resolve reads a ticket by the repository's resolver.
func (p *pass) resolve(ctx context.Context, e *runs.Entry) run.Input {
	r, err := p.Runs.WithText(*e.Run())
	if err != nil {
		return p.failed(r, err)
	}
	p.openResolver(ctx, e)
	checked, isPreflight := p.failure.(run.PreflightChecked)
	switch {
	case isPreflight && r.Prerequisites.AwaitsOthers(): // Package preflight would not notice that the failure is over.
		return nil
	case isPreflight && r.StartsFrom() != r.Base: // It would check the branch below, and take the failure for over.
		return p.failed(r, errors.New(checked.Reason))
	case p.resolver == nil:
		return p.failure
	}

	ticket, err := p.resolver.Resolve(ctx, r.Argument)
	switch {
	case errors.Is(err, factory.ErrNoIssue):
		return run.TicketGone{Reason: issues.Missing(r.Title).Error()}
	case err != nil:
		return p.failed(r, err)
	}
	// The ticket may turn out to be an issue, which may be closed.
	link, _ := ticket.URL.(string)
	if ref, ok := factory.ParseReference(link); ok && ref.Repo != "" {
		if which := issues.Named(ctx, r.Origin, ref, false); which != (run.Issue{}) {
			if result, known := p.readIssue(ctx, e, which); known {
				return result
			}
		}
	}
	return run.TicketRead{Title: issues.Title(p.Secrets.Known(r).Hide(ticket.Title))}
}

// openResolver opens a resolver for a run, unless that has been tried for one with the same base and environment.
func (p *pass) openResolver(ctx context.Context, e *runs.Entry) {
	if last := p.openedFor; last != nil && isAlike(last, e) {
		return
	}
	p.closeResolver(ctx)

	resolver, failure, err := p.Preflight.OpenResolver(ctx, e)
	p.resolver = resolver
	switch {
	case failure.Reason != "":
		p.failure = run.PreflightChecked{PreflightFailure: failure}
	case err != nil:
		p.failure = p.failed(*e.Run(), fmt.Errorf("the resolver cannot be run: %w", err))
	}
	if ctx.Err() == nil { // Otherwise it has failed only because this run was cancelled.
		p.openedFor = e
	}
}

// isAlike reports whether two runs of a repository pass the same checks, and get the same checkout and environment.
func isAlike(a, b *runs.Entry) bool {
	first, second := a.Run(), b.Run()
	return first.Base == second.Base && first.Scope() == second.Scope() && first.Identity == second.Identity &&
		slices.Equal(a.CallerEnv(), b.CallerEnv())
}

func (p *pass) closeResolver(ctx context.Context) {
	if p.resolver != nil {
		if err := p.resolver.Close(ctx); err != nil {
			p.Log.Warn("cannot remove the checkout in which tickets were read", "error", err)
		}
	}
	*p = pass{Reader: p.Reader}
}

// failed returns the input for an error. It leaves the ticket's name out, so that an asker is told once of one cause.
func (p *pass) failed(r run.Run, err error) run.Input {
	return run.TicketFailed{Reason: "its ticket cannot be read: " + p.Secrets.Quote(r, err)}
}
