package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/run"
)

// A label that is taken off and put back between two polls may leave the list as it was, and its events may lag. So the
// events of an issue that has changed lately are read again: often at first, and then in turn with other quiet issues.
const (
	freshFor  = 2 * time.Minute
	recentFor = 24 * time.Hour

	freshPerPoll, quietPerPoll = 5, 4
)

// listMarked returns the open issues that have the label or are assigned to us, by their numbers.
func (p *poller) listMarked(ctx context.Context) (map[int]github.Issue, error) {
	listed, err := p.judge.Labelled(ctx, p.Label)
	if err == nil && p.botLogin() != "" {
		var assigned []github.Issue
		assigned, err = p.judge.Assigned(ctx, p.account)
		listed = slices.Concat(listed, assigned)
	}
	marked := map[int]github.Issue{}
	for _, issue := range listed {
		marked[issue.Number] = issue
	}
	return marked, err
}

// watch examines the issues that may have changed, and returns the asks that their new marks make.
// unread has the issues that may have an ask which could not be read, and for which their comments must therefore wait.
func (p *poller) watch(ctx context.Context, marked map[int]github.Issue) (asks []pending, unread []int, failure error) {
	if p.isNew {
		p.noteEarlier(marked)
	}
	live := p.liveRuns()
	for _, number := range p.choose(marked, live) {
		found, err := p.examine(ctx, number, marked, live[number])
		asks = append(asks, found...)
		r := p.state.record(number)
		r.examined = p.polls
		r.Due = err != nil || len(found) > 0
		if err != nil && live[number] == nil && !r.Earlier {
			unread = append(unread, number)
		}
		failure = firstFailure(failure, err)
	}
	return asks, unread, failure
}

// noteEarlier notes the issues that were marked before the door was opened, which spares reading the events of a backlog.
// Only a list from the moment of opening will do, since a label need not move an issue's time.
func (p *poller) noteEarlier(marked map[int]github.Issue) {
	for number, issue := range marked {
		if !issue.Updated.After(p.state.Since) {
			p.state.Issues[number] = &record{Fingerprint: fingerprint(issue), Earlier: issues.Has(issue.Labels, p.Label)}
		}
	}
}

// choose returns the issues that this poll examines, in the order for that.
func (p *poller) choose(marked map[int]github.Issue, live map[int]*run.Run) []int {
	var due, fresh, quiet []int
	for number, issue := range marked {
		r := p.state.record(number)
		r.see(issue)
		r.Marked = true
		switch age := time.Since(r.Changed); {
		case r.Due:
			due = append(due, number)
		case age < freshFor:
			fresh = append(fresh, number)
		case age < recentFor:
			quiet = append(quiet, number)
		}
	}
	for number, its := range live {
		if _, isMarked := marked[number]; isMarked {
			continue
		}
		r := p.state.record(number)
		if r.Due || r.Marked || its.HoldsSlot() { // No list shows whether it has been closed, and it may be spending.
			due = append(due, number)
		} else {
			quiet = append(quiet, number)
		}
		r.Marked = false
	}

	chosen := slices.Concat(due, p.inTurn(fresh, freshPerPoll), p.inTurn(quiet, quietPerPoll))
	// The runs that have a slot are cancelled last, or queued ones that are no longer wanted would take it.
	slots := func(number int) int {
		if live[number] != nil && live[number].HoldsSlot() {
			return 1
		}
		return 0
	}
	slices.SortFunc(chosen, func(a, b int) int { return cmp.Or(slots(a)-slots(b), a-b) })
	return chosen
}

// inTurn returns at most limit of the issues: those that have gone longest without being examined.
func (p *poller) inTurn(numbers []int, limit int) []int {
	slices.SortFunc(numbers, func(a, b int) int { return cmp.Or(p.state.Issues[a].examined-p.state.Issues[b].examined, a-b) })
	return numbers[:min(len(numbers), limit)]
}

// examine reads an issue's events, applies them to its live run if it has one, and returns the asks among them.
// It returns errLater too while they lag behind the issue.
func (p *poller) examine(ctx context.Context, number int, marked map[int]github.Issue, live *run.Run) ([]pending, error) {
	h, err := p.readHistory(ctx, number, marked)
	switch {
	case errors.Is(err, github.ErrNoIssue) && live != nil:
		return nil, p.cancel(ctx, ask{key: p.key("gone", int64(number)) + ":" + live.ID}, live, "its issue was moved or deleted")
	case errors.Is(err, github.ErrNoIssue):
		return nil, nil
	case err != nil:
		return nil, err
	}
	r := p.state.record(number)
	r.see(h.Issue)
	asks := p.newMarks(h, r)
	if live != nil {
		err = p.steerByIssue(ctx, h, live, len(asks) > 0)
	}
	// Events that never agree with their issue, as after a label has been renamed, are not waited for.
	if err == nil && p.lags(h) && time.Since(r.Changed) < freshFor {
		err = errLater
	}
	return asks, err
}

func (p *poller) readHistory(ctx context.Context, number int, marked map[int]github.Issue) (h history, err error) {
	issue, isMarked := marked[number]
	if !isMarked {
		if issue, err = p.judge.Issue(ctx, number); err != nil {
			return h, err
		}
	}
	events, err := p.judge.IssueEvents(ctx, number)
	return history{issue, events}, err
}

// steerByIssue applies what has happened to an issue to its live run. askedAgain says that the issue has a new mark.
func (p *poller) steerByIssue(ctx context.Context, h history, live *run.Run, askedAgain bool) error {
	if event, reason := p.withdrawal(h, live); reason != "" {
		return p.withdraw(ctx, p.askOf(h.Number, event), live, reason)
	}
	if askedAgain { // That ask deals with urgency and with edits.
		return nil
	}
	return cmp.Or(p.takeUrgency(ctx, h, live), p.warnOfEdit(ctx, h.Issue, live))
}
