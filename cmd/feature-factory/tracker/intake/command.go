package intake

import (
	"context"
	"errors"
	"strings"

	"feature-factory/cmd/feature-factory/tracker/markdown"
	"feature-factory/cmd/feature-factory/tracker/report"
	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/issues/address"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/run/prompt"
)

// A command is what a writer's comment asks for.
type command struct {
	desk.Command
	misread error // why it cannot be followed as it is written

	said    address.Command
	comment pull.Comment
	onPull  bool
}

// noShowing is a [desk.Command.Seq] that no gate has.
const noShowing = -1

// takeCommand carries out a command, and answers it.
func (p *poller) takeCommand(ctx context.Context, a ask, c command) error {
	caller := p.caller(a.by.Login, a.key)
	name := p.issue(a.number).String()
	if c.onPull {
		name, _, _ = strings.Cut(c.comment.URL, "#")
	}
	r, err := p.Desk.Find(caller, name)
	switch {
	case err != nil && !refusal.Is(err):
		return err
	case err != nil && c.onPull: // The pull request is not ours. It may be another factory's, which will answer.
		return nil
	}

	return p.answer(ctx, a, func() (string, error) {
		_, notDone := p.Desk.Find(caller, a.key)
		switch {
		case notDone == nil && c.Verb != desk.Start: // It was carried out before a restart.
			return "", nil
		case c.misread != nil:
			return "", c.misread
		case c.Verb == desk.Help:
			return helpText, nil
		case c.Verb == desk.Start:
			return p.startFromComment(ctx, a, c)
		case r.ID == "":
			return "", refusal.New("this issue has had no run").Then("To start one: `/factory run`")
		case c.Verb == desk.Status:
			return markdown.Status(p.Desk.View(r), p.public(r.ID)), nil
		default:
			return "", p.control(ctx, a, c, r)
		}
	})
}

func (p *poller) startFromComment(ctx context.Context, a ask, c command) (string, error) {
	issue, err := p.judge.Issue(ctx, a.number)
	if errors.Is(err, github.ErrNoIssue) {
		return "", issues.Missing(p.issue(a.number).String())
	}
	if err != nil {
		return "", err
	}
	return p.start(ctx, a, issue, c.Command)
}

// control gives a command to the run of its issue or pull request.
func (p *poller) control(ctx context.Context, a ask, c command, r run.Run) (err error) {
	c.Run = r.ID
	switch c.Verb {
	case desk.Approve, desk.Changes:
		if c.Run, c.Seq, err = p.gateAnswered(ctx, a, c, r); err != nil {
			return err
		}
	case desk.Revise:
		c.Text = withContext(c)
	case desk.Resume, desk.Retry:
		c.Given = a.at
	}
	_, err = p.Desk.Do(ctx, p.caller(a.by.Login, a.key), c.Command)
	return err
}

// gateAnswered returns the run and the showing of the gate that an answer is for. That is one which was shown above it.
func (p *poller) gateAnswered(ctx context.Context, a ask, c command, r run.Run) (id string, seq int, err error) {
	for _, waiting := range p.Desk.Waiting() {
		if waiting.Parent() == r.ID {
			r = waiting
		}
	}
	if r.State != run.Waiting || r.Wait.Gate == "" { // The desk says why there is nothing to decide.
		return r.ID, noShowing, nil
	}
	shown, err := p.judge.Said(ctx, a.number, report.WaitKey(r))
	switch {
	case err != nil:
		return "", 0, err
	case shown == 0 || shown > a.comment || a.kind != pull.InConversation:
		return "", 0, refusal.New("that does not follow the comment which shows the open %s gate, so nothing was decided", r.Wait.Gate).
			Then("Read that comment when it is there, and answer below it.")
	case c.Verb == desk.Approve && c.Text == "" && r.NeedsCommit(run.Writer(a.by.Login)):
		return "", 0, refusal.New("the branch has moved to commit %.7s, which you may not have read", r.Wait.Commit).
			Then("Nothing was decided. To approve that commit: `/factory approve %.7s`", r.Wait.Commit)
	}
	return r.ID, r.Wait.Seq, nil
}

// withContext returns the text of a revise, with what its reader could not otherwise know it to be about.
func withContext(c command) string {
	if strings.TrimSpace(c.Text) == "" {
		return ""
	}
	return c.Text + prompt.CommentContext(c.said.Before, c.comment.Path, c.comment.Line, c.comment.Hunk)
}
