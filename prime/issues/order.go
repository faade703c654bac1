package issues

import (
	"context"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/run/prompt"
	"feature-factory/prime/visible"
)

// editMargin is how long before a writer asks for a stranger's issue an edit may still have escaped them.
const editMargin = 2 * time.Minute

// An Order is an issue that someone has asked to have built, and its text at that time.
type Order struct {
	Issue   run.Issue
	Title   string
	Version string // see [github.TextVersion]

	// Snapshot is what a driver reads in place of the issue.
	Snapshot string
	// ByWriter says that only writers can edit the issue, so a driver may as well fetch it.
	ByWriter bool

	Urgent  bool
	Blocked bool // other issues block it
}

// An Approval is a person's word that an issue is to be built.
type Approval struct {
	By github.User
	At time.Time

	// Warned is the version of the text of which people have been told that it was edited, or "".
	Warned string
}

// A Judge says whose word counts in a repository.
type Judge struct {
	Tracker

	// Distrusts reports whether what a login did at some time counts for nothing, whatever its rights. It may be nil.
	// The time is zero for the writing of an issue.
	Distrusts func(login string, at time.Time) bool
}

// IsWriter reports whether what a user did at that time is the act of a person with write access.
func (j Judge) IsWriter(ctx context.Context, user github.User, at time.Time) (bool, error) {
	if user.Bot || j.Distrusts != nil && j.Distrusts(user.Login, at) {
		return false, nil
	}
	return j.MayWrite(ctx, user.Login)
}

// Order returns what is to be built of an open issue. The caller has checked that a writer gave the approval, if there is one.
// Without one, only a writer's own issue is built. If the issue has been edited, the refusal comes with its Version.
func (j Judge) Order(ctx context.Context, issue github.Issue, label string, approval *Approval) (Order, error) {
	order := Order{Issue: run.Issue{Repo: j.Name, Number: issue.Number}, Blocked: issue.BlockedBy > 0}
	if issue.OpenSubIssues > 0 {
		return order, refusal.New("%s has open sub-issues, which are the work to build", order.Issue).Then("Ask for each of those.")
	}
	var err error
	if order.ByWriter, err = j.IsWriter(ctx, issue.Author, time.Time{}); err != nil {
		return order, err
	}
	if !order.ByWriter && approval == nil {
		return order, refusal.New("nobody with write access has written %s, or has given it its label", order.Issue).
			Then("Read it, and then remove the label and add it yourself. " +
				"The token's own account cannot do that while a run that is not confined can use the token.")
	}

	text, err := j.IssueText(ctx, issue.Number)
	if err != nil {
		return order, err
	}
	order.Title = Title(text.Title)
	order.Version = github.TextVersion(text.Title, text.Body)
	shown := visible.Text(text.Body)
	if shown == visible.Unreadable {
		return Order{}, refusal.New("what the page of %s shows cannot be told from its markup", order.Issue).
			Then("Simplify its text, and then ask again.")
	}
	order.Snapshot = prompt.Snapshot(visible.Line(text.Title), shown)

	// The events are read after the text, so that they show any change of the title that it has.
	events, err := j.IssueEvents(ctx, issue.Number)
	if err != nil {
		return order, err
	}
	if !order.ByWriter && approval.missesEdit(text, events, order.Version) {
		const cause = "%s was edited after %s asked for it, or just before, so it may not be what they saw"
		return order, refusal.New(cause, order.Issue, approval.By.Login).Then("Read it, and then remove the label and add it again.")
	}
	order.Urgent, err = j.isUrgent(ctx, issue, events, label)
	return order, err
}

// missesEdit reports whether someone else has changed the issue's text or title after the approval, or too shortly before.
func (a Approval) missesEdit(text github.IssueText, events []github.IssueEvent, version string) bool {
	missed := func(by github.User, at time.Time) bool {
		shortlyBefore := a.At.Sub(at) < editMargin && version != a.Warned
		return !at.IsZero() && !strings.EqualFold(by.Login, a.By.Login) && (at.After(a.At) || shortlyBefore)
	}
	renamed, _ := Newest(events, "", "renamed")
	return missed(text.Editor, text.Edited) || missed(renamed.By, renamed.At)
}

// UrgentLabel returns the label that makes an issue urgent, if the issue has it, and otherwise "".
// That is factory:urgent, or the same made of the label that starts runs.
func UrgentLabel(issue github.Issue, label string) string {
	for _, name := range []string{"factory:urgent", label + ":urgent"} {
		if Has(issue.Labels, name) {
			return name
		}
	}
	return ""
}

func (j Judge) isUrgent(ctx context.Context, issue github.Issue, events []github.IssueEvent, label string) (bool, error) {
	name := UrgentLabel(issue, label)
	labelled, found := Newest(events, name, "labeled")
	if name == "" || !found {
		return false, nil
	}
	return j.IsWriter(ctx, labelled.By, labelled.At)
}

// OrderLabelled is [Judge.Order] for an issue that is asked for because it has a label.
// Whoever gave it that label has approved it, if they are a writer.
func (j Judge) OrderLabelled(ctx context.Context, issue github.Issue, label string) (Order, error) {
	events, err := j.IssueEvents(ctx, issue.Number)
	if err != nil {
		return Order{}, err
	}
	labelled, _ := Newest(events, label, "labeled")
	writes, err := j.IsWriter(ctx, labelled.By, labelled.At)
	if err != nil {
		return Order{}, err
	}
	if !writes {
		return j.Order(ctx, issue, label, nil)
	}
	return j.Order(ctx, issue, label, &Approval{By: labelled.By, At: labelled.At})
}

// Newest returns the last event of those kinds that is about a label or an assignee. With no subject, it may be about anything.
func Newest(events []github.IssueEvent, subject string, kinds ...string) (event github.IssueEvent, found bool) {
	for _, e := range slices.Backward(events) {
		if slices.Contains(kinds, e.Kind) && (subject == "" || strings.EqualFold(e.Subject, subject)) {
			return e, true
		}
	}
	return event, false
}

// Has reports whether a label or a login is among others. GitHub ignores their letter case.
func Has(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
