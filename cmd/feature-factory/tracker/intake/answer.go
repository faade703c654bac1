package intake

import (
	"cmp"
	"context"
	"errors"
	"time"

	"feature-factory/cmd/feature-factory/tracker/markdown"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// An ask is one label, assignment or command of a writer's.
type ask struct {
	key    string
	by     github.User
	at     time.Time
	number int // of its issue or pull request

	// These are set for a comment.
	kind    pull.CommentKind
	comment int64
	thread  int64 // see [pull.Comment]
}

// answer acknowledges an ask, has do carry it out, and posts the reply that do returns, if any, or its refusal.
// If it returns an error, the ask is not done with, and all of that must be tried again.
func (p *poller) answer(ctx context.Context, a ask, do func() (reply string, err error)) error {
	if wait, ok := p.waiting[a.key]; ok && wait.poll > p.polls {
		return wait.cause
	}
	// The command comes first, since a reaction must wait for its turn among the writes, and a cancel should not.
	reply, err := do()
	if err != nil && !refusal.Is(err) {
		return err
	}
	if err := p.react(ctx, a); err != nil {
		return err
	}
	switch {
	case refusal.IsMendable(err):
		p.waiting[a.key] = waitFor{err, p.polls + mendPause}
		return cmp.Or(p.say(ctx, a, a.key+" waits", waitsText), err)
	case err != nil:
		p.Log.Info("refused an ask from GitHub", "issue", p.issue(a.number).String(), "by", a.by.Login, "reason", err)
		reply = markdown.Refusal(err.Error(), p.Desk.Public(p.Root, run.Run{}))
	}
	if reply == "" {
		return nil
	}
	return p.say(ctx, a, a.key, reply)
}

func (p *poller) react(ctx context.Context, a ask) error {
	if a.comment != 0 {
		return p.unlessDenied(p.judge.ReactToComment(ctx, a.kind, a.comment))
	}
	return p.unlessDenied(p.judge.React(ctx, a.number))
}

// say posts a text where an ask was made, once for each key.
func (p *poller) say(ctx context.Context, a ask, key, text string) error {
	return p.unlessDenied(p.judge.Say(ctx, a.number, a.thread, key, text))
}

// unlessDenied drops the error of a write that would only be denied again, as one to a locked issue is.
func (p *poller) unlessDenied(err error) error {
	if errors.Is(err, github.ErrDenied) || errors.Is(err, github.ErrNoIssue) {
		p.Log.Warn("cannot answer on GitHub", "error", err)
		return nil
	}
	return err
}

const (
	waitsText = "This cannot be taken up until the factory's operator has mended something, which `feature-factory digest` " +
		"shows them. It then goes on by itself, so there is no need to ask again."

	editedText = "This issue has been edited since it was asked for, and `%s` goes on with the earlier text. " +
		"To have the present text built instead, read it, and then remove the label and add it again."

	helpText = "Anyone with write access can begin a line of a comment with one of these.\n\n" +
		"| Command | What it does |\n|---|---|\n" +
		"| `/factory run [options]` | Builds this issue. The options are those of any ask, such as `--gated` or `--max-cost 20`. |\n" +
		"| `/factory status` | Says where the run stands. |\n" +
		"| `/factory approve` | Approves the open gate. |\n" +
		"| `/factory changes <what>` | Asks for changes at the open gate. |\n" +
		"| `/factory steer <text>` | Tells the driver something, or answers its question. |\n" +
		"| `/factory urgent` | Moves the run to the head of the queue. |\n" +
		"| `/factory cancel [reason]` | Stops the run, and keeps its work. |\n" +
		"| `/factory resume [text]` | Goes on with an ended run, with a new budget. |\n" +
		"| `/factory retry [text]` | Starts an ended run's work afresh. |\n" +
		"| `/factory revise <text>` | Has the open pull request changed. |"
)
