package intake

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/run"
)

// A history is an issue and its events.
type history struct {
	github.Issue
	events []github.IssueEvent
}

// A flag is something that an issue has or lacks, such as a label. One that asks for the issue to be built is a mark.
type flag struct {
	isSet bool
	// event has set or cleared it. It is zero if that has never happened, or if the events lag.
	event github.IssueEvent
	lags  bool
}

// flag returns the flag that events of those two kinds set and clear.
func (h history) flag(isSet bool, subject, sets, clears string) flag {
	event, _ := issues.Newest(h.events, subject, sets, clears)
	if isSet != (event.Kind == sets) {
		return flag{isSet: isSet, lags: true}
	}
	return flag{isSet: isSet, event: event}
}

func (h history) closed() flag { return h.flag(!h.Open, "", "closed", "reopened") }

// labelled returns the flag of a label, or the zero flag for no name.
func (h history) labelled(name string) flag {
	if name == "" {
		return flag{}
	}
	return h.flag(issues.Has(h.Labels, name), name, "labeled", "unlabeled")
}

// assigned returns the flag of an assignee, or the zero flag for no login.
func (h history) assigned(login string) flag {
	if login == "" {
		return flag{}
	}
	return h.flag(issues.Has(h.Assignees, login), login, "assigned", "unassigned")
}

func (p *poller) urgent(h history) flag { return h.labelled(issues.UrgentLabel(h.Issue, p.Label)) }

// lags reports whether an issue shows something that matters here, and that its events do not show yet.
func (p *poller) lags(h history) bool {
	return h.closed().lags || h.labelled(p.Label).lags || h.assigned(p.botLogin()).lags || p.urgent(h).lags
}

// askOf returns the ask that an event makes.
func (p *poller) askOf(number int, event github.IssueEvent) ask {
	return ask{key: p.key("event", event.ID), by: event.By, at: event.At, number: number, event: event.ID}
}

// newMarks returns an ask for each of an issue's marks that has not been dealt with, oldest first.
func (p *poller) newMarks(h history, r *record) (asks []pending) {
	// Within the second in which the door was opened, only the first list tells what came before.
	isEarlier := func(event github.IssueEvent) bool {
		return event.At.Before(p.state.Since) || r.Earlier && event.At.Equal(p.state.Since)
	}
	label := h.labelled(p.Label)
	if !label.lags {
		r.Earlier = label.isSet && isEarlier(label.event)
	}
	lastClosing, _ := issues.Newest(h.events, "", "closed") // Anyone may have reopened the issue, so that ends its marks.

	for _, mark := range []flag{label, h.assigned(p.botLogin())} {
		event := mark.event
		if !mark.isSet || event.ID <= max(r.Handled, lastClosing.ID) || isEarlier(event) {
			continue
		}
		a := p.askOf(h.Number, event)
		asks = append(asks, pending{a, func(ctx context.Context) error {
			err := p.takeMark(ctx, a, h.Issue)
			if err == nil {
				r.Handled = a.event
			}
			return err
		}})
	}
	slices.SortFunc(asks, func(a, b pending) int { return cmp.Compare(a.event, b.event) })
	return asks
}

// takeMark starts an issue's run, if a writer has marked it.
func (p *poller) takeMark(ctx context.Context, a ask, issue github.Issue) error {
	if obeyed, err := p.isObeyed(ctx, a); err != nil || !obeyed {
		return err
	}
	return p.answer(ctx, a, func() (string, error) { return p.start(ctx, a, issue, desk.Command{Verb: desk.Start}) })
}

// takeUrgency moves a queued run ahead if a writer has given its issue the label for that.
func (p *poller) takeUrgency(ctx context.Context, h history, live *run.Run) error {
	urgent := p.urgent(h)
	if urgent.event.ID == 0 || live.State != run.Queued || live.Queueing.Urgent {
		return nil
	}
	a := p.askOf(h.Number, urgent.event)
	if writes, err := p.judge.IsWriter(ctx, a.by, a.at); err != nil || !writes {
		return err
	}
	return p.tell(ctx, a, desk.Command{Verb: desk.Urgent, Run: live.ID})
}
