package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// unmarkedPerPoll is how many issues that have no mark, and a run that is not at work, are read in one poll, since no list shows them.
const unmarkedPerPoll = 10

// withdrawAll cancels the live runs whose issues have been closed, or have lost a mark.
func (p *poller) withdrawAll(ctx context.Context, marked map[int]github.Issue) (failure error) {
	live := p.liveRuns()
	var due, idle []int
	for number, r := range live {
		issue, isMarked := marked[number]
		known := p.state.record(number)
		switch {
		case isMarked && known.Seen == fingerprint(issue):
		case isMarked, known.Seen != "", r.HoldsSlot(): // It has changed, has just lost its marks, or is spending.
			due = append(due, number)
		default:
			idle = append(idle, number)
		}
	}
	due = append(due, p.inTurn(idle, unmarkedPerPoll)...)

	// The queued runs come first, or they would take the slots that the others free.
	slices.SortFunc(due, func(a, b int) int { return queue.Compare(live[b], live[a]) })
	for _, number := range due {
		err := p.withdraw(ctx, live[number], marked)
		if err != nil {
			delete(p.looked, number)
		}
		failure = firstFailure(failure, err)
	}
	return failure
}

// withdraw cancels a run if its issue no longer wants it. Whoever can close an issue or remove a label may do that.
func (p *poller) withdraw(ctx context.Context, r *run.Run, marked map[int]github.Issue) (err error) {
	number := r.Ticket.Issue.Number
	issue, isMarked := marked[number]
	if !isMarked {
		issue, err = p.judge.Issue(ctx, number)
	}
	if errors.Is(err, github.ErrNoIssue) {
		return p.cancel(ctx, r, "someone", p.key("gone", int64(number))+":"+r.ID, "its issue was moved or deleted")
	}
	if err != nil {
		return err
	}
	events, err := p.judge.IssueEvents(ctx, number)
	if err != nil {
		return err
	}

	event, err := p.withdrawal(r, issue, events)
	if event.ID == 0 {
		return err
	}
	reason := map[string]string{
		"closed":     "its issue was closed",
		"unlabeled":  "the label " + p.Label + " was removed",
		"unassigned": "its issue was unassigned",
	}[event.Kind]
	if event.Kind == "closed" {
		if merged, err := p.isMerged(ctx, r); merged || err != nil { // The run ends by itself, as completed.
			return err
		}
	}
	return p.cancel(ctx, r, cmp.Or(event.By.Login, "someone"), p.key("event", event.ID), reason)
}

// withdrawal returns the event by which an issue has stopped wanting a run, or zero.
func (p *poller) withdrawal(r *run.Run, issue github.Issue, events []github.IssueEvent) (_ github.IssueEvent, lagging error) {
	beingOpen := mark{given: "reopened", removed: "closed", present: issue.Open}
	for _, m := range append([]mark{beingOpen}, p.marksOf(issue)...) {
		if m.present {
			continue
		}
		event, err := m.lastEvent(events)
		if err == nil && event.ID != 0 && p.cameAfterAsk(r, event) {
			return event, nil
		}
		lagging = cmp.Or(lagging, err)
	}
	return github.IssueEvent{}, lagging
}

// cameAfterAsk reports whether an event is later than what set a run going. One that is earlier has been overruled by that.
func (p *poller) cameAfterAsk(r *run.Run, event github.IssueEvent) bool {
	if last := p.state.record(r.Ticket.Issue.Number).Asked; last.Run == r.ID && last.Attempt.Equal(r.Spend.AttemptStart) {
		return event.ID > last.Event
	}
	return !event.At.Before(r.Spend.AttemptStart.Truncate(time.Second))
}

// isMerged reports whether a run has a pull request in this repository that has been merged.
func (p *poller) isMerged(ctx context.Context, r *run.Run) (bool, error) {
	number, ok := pullrequests.Number(r.PullRef().URL)
	if !ok {
		return false, nil
	}
	request, err := p.judge.Pull(ctx, number)
	if errors.Is(err, github.ErrDenied) { // It is on a fork's upstream.
		return false, nil
	}
	return request.Status == pull.Merged && request.Branch == r.PullRef().Branch, err
}

func (p *poller) cancel(ctx context.Context, r *run.Run, login, key, reason string) error {
	_, err := p.Desk.Do(ctx, p.caller(login, key), desk.Command{Verb: desk.Cancel, Run: r.ID, Text: reason})
	return unlessRefusal(err) // The run may just have ended.
}
