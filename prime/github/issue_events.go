package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	gh "github.com/google/go-github/v93/github"
)

// An IssueEvent is one change to an issue. An edit of the body makes none.
type IssueEvent struct {
	ID      int64
	Kind    string // It is GitHub's word, such as labeled, unlabeled, assigned, unassigned, renamed, closed or reopened.
	By      User
	Subject string // It is the label's name, or the assignee's login.
	At      time.Time
}

// IssueEvents returns all of an issue's events, oldest first. They can lag behind the issue itself.
func (c Client) IssueEvents(ctx context.Context, number int) ([]IssueEvent, error) {
	route := fmt.Sprintf("/issues/%d/events", number)
	events, err := getAll(ctx, c, route, func(w *[]*gh.IssueEvent) []IssueEvent { return each(*w, eventOf) })
	slices.SortFunc(events, func(a, b IssueEvent) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	return events, c.confirmMissing(ctx, "/issues", err)
}

func eventOf(w *gh.IssueEvent) IssueEvent {
	event := IssueEvent{
		ID: w.GetID(), Kind: w.GetEvent(), By: userOf(w.GetActor()), Subject: w.GetLabel().GetName(), At: w.GetCreatedAt().Time,
	}
	if event.Kind == "assigned" || event.Kind == "unassigned" { // The actor of these can be the assignee.
		event.By = userOf(w.GetAssigner())
		event.Subject = w.GetAssignee().GetLogin()
	}
	return event
}
