package report

import (
	"context"
	"strings"

	"feature-factory/cmd/feature-factory/tracker/markdown"
	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A writer carries out one task. It shares nothing with the reporter.
type writer struct {
	Config
	run      run.Run
	view     desk.View
	labelled string // see [entry]
}

// A thread is the issue or the pull request on which a run's comments go.
type thread struct {
	client   github.Client
	number   int
	upstream bool // it is not in origin, where commands are read
}

// write reports whether it has edited something, or may have.
func (w writer) write(ctx context.Context, k kind) (edited bool, err error) {
	if k == footer || k == closing {
		return w.setFooter(ctx)
	}
	on, ok, err := w.findThread(ctx)
	if err != nil || !ok {
		return false, err
	}
	switch k {
	case wait:
		return false, w.sayWait(ctx, on)
	case result:
		return false, w.sayResult(ctx, on)
	default:
		shown, err := on.client.Show(ctx, on.number, statusKey(w.run), markdown.Status(w.view, w.public()))
		return shown == github.Edited || err != nil, err // An edit can land although its reply is lost.
	}
}

func (w writer) public() func(string) string { return w.Desk.Public(w.run.Repo, w.run) }

// findThread returns a revision's pull request, or a feature's issue. It reports false
// for an issue of another repository than origin, since the label says nothing of that.
func (w writer) findThread(ctx context.Context) (on thread, ok bool, err error) {
	if w.run.IsRevision() {
		client, found, err := w.Desk.PullOf(ctx, w.run)
		return thread{client: client, number: found.Number, upstream: found.HeadRepo != found.BaseRepo}, true, err
	}
	issue := w.run.Ticket.Issue
	client, name, err := w.Client(ctx, w.labelled)
	return thread{client: client, number: issue.Number}, strings.EqualFold(name, issue.Repo), err
}

func (w writer) sayWait(ctx context.Context, on thread) error {
	key := WaitKey(w.run)
	// This look can take long, so it comes before the last check that the wait is still open.
	if id, err := on.client.Said(ctx, on.number, key); err != nil || id != 0 {
		return err
	}
	showing := markdown.Showing{Unheard: on.upstream}
	for _, name := range w.run.Wait.Artifacts {
		text, err := w.Desk.Artifact(w.run, name)
		showing.Artifacts = append(showing.Artifacts, markdown.Artifact{Name: name, Text: text, Unreadable: err != nil})
	}
	now, err := w.Desk.Get(w.run.ID)
	if err != nil || now.State != run.Waiting || WaitKey(now) != key {
		return err
	}
	return on.client.Say(ctx, on.number, 0, key, markdown.Wait(w.view, showing, w.public()))
}

func (w writer) sayResult(ctx context.Context, on thread) error {
	if w.run.IsRevision() {
		own := w.run.Posts()
		if id, err := on.client.Said(ctx, on.number, own[len(own)-1].Key); err != nil || id != 0 {
			return err
		}
	}
	return on.client.Say(ctx, on.number, 0, resultKey(w.run), markdown.Result(w.view, w.public()))
}

func (w writer) setFooter(ctx context.Context) (edited bool, err error) {
	client, found, err := w.Desk.PullOf(ctx, w.run)
	if err != nil {
		return false, err
	}
	var lines []string
	if closesIssue(&w.run) {
		lines = append(lines, markdown.Closes(w.run.Ticket.Issue, found.BaseRepo))
	}
	if w.labelled != "" {
		revisions, err := w.Desk.RevisionsOf(w.run.ID)
		if err != nil {
			return false, err
		}
		lines = append(lines, markdown.Footer(w.view, sum(revisions), w.public()))
	}
	edited, err = client.SetFooter(ctx, found.Number, strings.Join(lines, "\n\n"))
	return edited || err != nil, err
}

func sum(revisions []run.Run) markdown.Revisions {
	all := markdown.Revisions{Count: len(revisions)}
	for _, r := range revisions {
		all.Spend = all.Spend.Plus(queue.Spend{Cost: r.Spend.Used.Cost, Unpriced: r.Spend.Used.Unpriced})
	}
	return all
}
