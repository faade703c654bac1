package desk

import (
	"context"
	"strconv"
	"strings"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/refusal"
)

const (
	// maxLabelled is how many issues one ask may take by their label. Unlike references, they cannot be sent in several asks.
	maxLabelled = 200

	// listLimit is how long such an ask waits for the list of its issues, and readLimit for all that is read of one of them.
	listLimit = 10 * time.Second
	readLimit = 20 * time.Second
)

// labelled returns an item for each open issue that has a call's label, oldest first.
func (d Desk) labelled(ctx context.Context, c call) ([]item, error) {
	label := c.Options.Label
	if len(c.References) > 0 || c.Text != "" || c.Options.Again {
		return nil, refusal.New("--label says what to build, so it goes with no ticket, no text and no --again").
			Then("Put a label that has spaces in quotes. To have a pull request labelled, say so in the request.")
	}
	root, err := d.read.Planner.ChooseCheckout(ctx, c.asker, admission.Submission{Options: c.Options})
	if err != nil {
		return nil, err
	}
	submission, err := d.submission(c, root)
	if err != nil {
		return nil, err
	}
	submission.OnlyNew = true
	tracker, err := d.read.Issues.Open(ctx, root, c.caller.Env)
	if err != nil {
		return nil, err
	}
	listed, err := listLabelled(ctx, tracker, label)
	if err != nil {
		return nil, err
	}
	judge, err := d.judgeOfLabels(ctx, root, tracker)
	if err != nil {
		return nil, refuseUnread(err)
	}

	var items []item
	var outage error
	for _, issue := range listed {
		number := strconv.Itoa(issue.Number)
		next := item{Submission: submission, key: "issue-" + number, problem: outage}
		next.Reference, _ = factory.ParseReference("#" + number)
		if outage == nil {
			next.Order, next.problem = orderLabelled(ctx, judge, issue, label)
		}
		if next.problem != nil && !refusal.Is(next.problem) { // Each of the rest would wait as long.
			outage = refuseUnread(next.problem)
			next.problem = outage
		}
		items = append(items, next)
	}
	return items, nil
}

func listLabelled(ctx context.Context, tracker issues.Tracker, label string) ([]github.Issue, error) {
	ctx, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	listed, err := tracker.Labelled(ctx, label)
	switch {
	case err != nil:
		return nil, refuseUnread(err)
	case len(listed) == 0:
		return nil, refusal.New("%s has no open issue with the label %q", tracker.Name, label).Then("Check the label's spelling.")
	case len(listed) > maxLabelled:
		const cause = "%s has %d open issues with the label %q, over the limit of %d"
		return nil, refusal.New(cause, tracker.Name, len(listed), label, maxLabelled).Then("Give some of them a label of their own.")
	}
	return listed, nil
}

// judgeOfLabels returns a judge for whom a label by the token's own account counts only as it does for the door on GitHub.
func (d Desk) judgeOfLabels(ctx context.Context, root string, tracker issues.Tracker) (issues.Judge, error) {
	ctx, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	own, err := d.Tracker(ctx, root)
	if err != nil { // The service has no token, so runs have the asker's.
		own = tracker
	}
	account, err := own.Login(ctx)
	isBot := d.read.Settings.Current().RepoAt(root).BotAccount
	distrusts := func(login string, at time.Time) bool {
		isAuthorship := at.IsZero() // An operator who asks for their own issues needs nobody's label on them.
		return strings.EqualFold(login, account) && (isBot || !isAuthorship && d.TokenWasExposed(at))
	}
	return issues.Judge{Tracker: tracker, Distrusts: distrusts}, err
}

func orderLabelled(ctx context.Context, judge issues.Judge, issue github.Issue, label string) (*issues.Order, error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	order, err := judge.OrderLabelled(ctx, issue, label)
	return &order, err
}

func refuseUnread(err error) error {
	return refusal.New("the issues with that label cannot be read: %v", err).Then("Ask again later. Nothing is built twice.")
}
