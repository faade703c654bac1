package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A mark is how an issue says that it is to be built: it has the label, or it is assigned to us.
type mark struct {
	name           string // the label's, or our login
	given, removed string // the kinds of event that give it and take it away
	present        bool
}

func (p *poller) marksOf(issue github.Issue) []mark {
	marks := []mark{{p.Label, "labeled", "unlabeled", issues.Has(issue.Labels, p.Label)}}
	if login := p.botLogin(); login != "" {
		marks = append(marks, mark{login, "assigned", "unassigned", issues.Has(issue.Assignees, login)})
	}
	return marks
}

// lastEvent returns the event that has made the mark present or absent, which is zero if the issue has never had it.
// An issue's events can lag behind it, and then the error is errLater.
func (m mark) lastEvent(events []github.IssueEvent) (github.IssueEvent, error) {
	event, _ := issues.Newest(events, m.name, m.given, m.removed)
	if m.present != (event.Kind == m.given) {
		return event, errLater
	}
	return event, nil
}

// A label that is taken off and put back between two polls may leave the list as it was, and its events may lag.
// So the events of an issue that has changed lately are read again: at each poll at first, and then in turn.
const (
	freshFor  = 2 * time.Minute
	recentFor = 24 * time.Hour

	freshPerPoll, recentPerPoll = 5, 2
)

// takeMarks acts on the marks that are new, oldest issue first.
func (p *poller) takeMarks(ctx context.Context, marked map[int]github.Issue) (failure error) {
	p.noteEarlier(marked)
	var due, fresh, recent []int
	for number, issue := range marked {
		r := p.state.record(number)
		switch age := time.Since(r.Changed); {
		case r.Seen != fingerprint(issue):
			due = append(due, number)
		case r.Earlier:
		case age < freshFor:
			fresh = append(fresh, number)
		case age < recentFor:
			recent = append(recent, number)
		}
	}
	due = slices.Concat(due, p.inTurn(fresh, freshPerPoll), p.inTurn(recent, recentPerPoll))
	slices.Sort(due)

	for _, number := range due {
		issue, r := marked[number], p.state.record(number)
		err := p.takeIssue(ctx, issue, r)
		switch seen := fingerprint(issue); {
		case err != nil:
			r.Seen = ""
		case seen != r.Seen:
			r.Seen = seen
			r.Changed = time.Now()
		}
		failure = firstFailure(failure, err)
	}
	return failure
}

// noteEarlier notes the issues of the first list that were marked before the door was opened.
// That spares reading their events, of which a backlog has hundreds of pages.
func (p *poller) noteEarlier(marked map[int]github.Issue) {
	if p.state.Listed {
		return
	}
	p.state.Listed = true
	for number, issue := range marked {
		if issue.Updated.After(p.state.Since) {
			continue
		}
		r := p.state.record(number)
		r.Earlier = true
		r.Seen = fingerprint(issue)
	}
}

// takeIssue acts on what an issue's events say of its marks.
func (p *poller) takeIssue(ctx context.Context, issue github.Issue, r *record) error {
	events, err := p.judge.IssueEvents(ctx, issue.Number)
	if err != nil {
		return err
	}
	var handled []int64
	var failure error
	for _, m := range p.marksOf(issue) {
		if !m.present {
			continue
		}
		event, err := m.lastEvent(events)
		if err == nil && !slices.Contains(r.Handled, event.ID) {
			err = p.takeMark(ctx, issue, events, event)
		}
		if err == nil {
			handled = append(handled, event.ID)
		}
		failure = cmp.Or(failure, err)
	}
	r.Handled = handled

	if live := p.liveRuns()[issue.Number]; live != nil {
		return cmp.Or(failure, p.takeUrgency(ctx, issue, events, live), p.warnOfEdit(ctx, issue, live))
	}
	return failure
}

// takeMark starts an issue's run, if the event that has marked it is a writer's and is not from an earlier time.
func (p *poller) takeMark(ctx context.Context, issue github.Issue, events []github.IssueEvent, marking github.IssueEvent) error {
	r := p.state.record(issue.Number)
	// Within the second in which the door was opened, only the first list tells what came before.
	if marking.At.Before(p.state.Since) || r.Earlier && marking.At.Equal(p.state.Since) {
		r.Earlier = true
		return nil
	}
	r.Earlier = false
	if closed, _ := issues.Newest(events, "", "closed"); closed.ID > marking.ID { // Anyone may have reopened it.
		return nil
	}
	writes, err := p.isWriter(ctx, marking.By, marking.At, issue.Number)
	if err != nil || !writes {
		return err
	}
	a := ask{key: p.key("event", marking.ID), by: marking.By, at: marking.At, number: issue.Number}
	return p.answer(ctx, a, func() (string, error) { return p.start(ctx, a, issue, desk.Command{Verb: desk.Start}) })
}

// takeUrgency moves a queued run ahead if a writer has given its issue the label for that.
func (p *poller) takeUrgency(ctx context.Context, issue github.Issue, events []github.IssueEvent, live *run.Run) error {
	name := issues.UrgentLabel(issue, p.Label)
	if name == "" || live.State != run.Queued || live.Queueing.Urgent {
		return nil
	}
	event, err := mark{name, "labeled", "unlabeled", true}.lastEvent(events)
	if err != nil {
		return err
	}
	writes, err := p.isWriter(ctx, event.By, event.At, issue.Number)
	if err != nil || !writes {
		return err
	}
	_, err = p.Desk.Do(ctx, p.caller(event.By.Login, p.key("event", event.ID)), desk.Command{Verb: desk.Urgent, Run: live.ID})
	return unlessRefusal(err) // The run may just have started.
}

// warnOfEdit says that a run goes on with its copy of an issue that has been edited since. It does so once for each
// copy, or a stranger could have it comment without end.
func (p *poller) warnOfEdit(ctx context.Context, issue github.Issue, live *run.Run) error {
	if !live.Ticket.Snapshot || !live.HasDriver() || issue.Version == live.Ticket.Version {
		return nil
	}
	key := "edited " + live.ID
	if said, err := p.judge.Said(ctx, issue.Number, key); err != nil || said != 0 {
		return err
	}
	// The list may be older than the run's copy.
	now, err := p.judge.Issue(ctx, issue.Number)
	if err != nil || now.Version == live.Ticket.Version {
		return err
	}
	p.state.record(issue.Number).Warned = now.Version
	return p.say(ctx, ask{number: issue.Number}, key, fmt.Sprintf(editedText, live.ID))
}

func unlessRefusal(err error) error {
	if refusal.Is(err) {
		return nil
	}
	return err
}
