package intake

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"feature-factory/cmd/feature-factory/tracker/markdown"
	"feature-factory/prime/admission"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// start asks for an issue to be built as its asker has seen it, and returns the reply, if one is needed.
// c has the ask's options and its words for the driver.
func (p *poller) start(ctx context.Context, a ask, issue github.Issue, c desk.Command) (reply string, err error) {
	if r, err := p.Desk.Find(p.caller(a), a.key); err == nil { // It was carried out, but perhaps not answered.
		if r.AskedBy(run.Writer(a.by.Login)) && !r.Spend.AttemptStart.Before(a.at) {
			return "", nil
		}
		return p.joined(r), nil
	}
	if c.Order, err = p.order(ctx, a, issue); err != nil {
		return "", err
	}
	ref, _ := factory.ParseReference(fmt.Sprint("#", issue.Number))
	c.References = []factory.Reference{ref}
	last, err := p.runOfIssue(a)
	isLive := last.ID != "" && last.State != run.Ended
	switch {
	case err != nil:
		return "", err
	case last.State == run.Finishing: // The ask would join it, and end with it.
		return "", errLater
	case isLive && buildsOtherText(&last, c.Order.Version):
		return "", cmp.Or(p.makeWay(ctx, a, c, last), errLater)
	case hasStoppedSince(last, a.at):
		return p.joined(last), nil
	}

	r, admitted, err := p.setGoing(ctx, a, c)
	wantsAnyRun := c.Options == run.Options{} && c.Text == ""
	switch {
	case refusal.Is(err) && isLive && wantsAnyRun: // To the desk, a run in another mode or with a steer is other work.
		return p.joined(last), nil
	case err != nil:
		return "", err
	case admitted.How != admission.Created && admitted.How != admission.Revived:
		return p.joined(r), nil
	case admitted.Unstacked:
		return markdown.Unstacked, nil
	default: // The run's status comment says all there is to say.
		return "", nil
	}
}

// makeWay cancels the run of an issue's earlier text, unless the ask for its present text would be refused for its options.
func (p *poller) makeWay(ctx context.Context, a ask, c desk.Command, stale run.Run) error {
	c.Given = a.at
	if err := p.Desk.CheckReplacement(ctx, p.caller(a), c, stale.ID); err != nil {
		return err
	}
	replacing := ask{key: a.key + ":replace", by: a.by}
	return p.cancel(ctx, replacing, &stale, "its issue was edited, and asked for again")
}

// hasStoppedSince reports whether a run has stopped short after an ask was made. That ask was for the
// attempt which has stopped, and must not pay for another. A cancel may be the asker's own way to begin again.
func hasStoppedSince(r run.Run, asked time.Time) bool {
	return r.Resumable() && r.End.Outcome != run.Cancelled && wholeSecond(r.End.At).After(asked)
}

// runOfIssue returns the live run of an ask's issue, or else its newest, or else the zero Run.
func (p *poller) runOfIssue(a ask) (run.Run, error) {
	if live := p.liveRuns()[a.number]; live != nil {
		return *live, nil
	}
	return p.find(a, p.issue(a.number).String())
}

// find returns the run that has a name, or the zero Run.
func (p *poller) find(a ask, name string) (run.Run, error) {
	r, err := p.Desk.Find(p.caller(a), name)
	if refusal.Is(err) {
		return run.Run{}, nil
	}
	return r, err
}

// setGoing gives a command that starts or joins the run of an ask's issue, and notes
// where the ask stands among the issue's events, so that only later ones withdraw it.
func (p *poller) setGoing(ctx context.Context, a ask, c desk.Command) (run.Run, desk.Admission, error) {
	event, err := p.newestEventBy(ctx, a)
	if err != nil {
		return run.Run{}, desk.Admission{}, err
	}
	c.Given = a.at
	done, err := p.Desk.Do(ctx, p.caller(a), c)
	if err != nil {
		return run.Run{}, desk.Admission{}, err
	}
	r, err := p.Desk.Get(done.Admissions[0].Run)
	p.state.record(a.number).LastStart = lastStart{Attempt: r.WantedSince(), At: a.at, Event: event}
	return r, done.Admissions[0], err
}

// newestEventBy returns the id of the newest event that an ask's issue had when the ask was made.
func (p *poller) newestEventBy(ctx context.Context, a ask) (id int64, err error) {
	if a.event != 0 {
		return a.event, nil
	}
	events, err := p.judge.IssueEvents(ctx, a.number)
	for _, event := range events {
		if !event.At.After(a.at) {
			id = event.ID
		}
	}
	return id, err
}

// joined returns the reply to an ask that has started nothing, because r has or had its work.
func (p *poller) joined(r run.Run) string {
	return markdown.Joined(p.Desk.View(r), p.Desk.Public(p.Root, r))
}
