package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/cmd/feature-factory/tracker/markdown"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

const (
	waitsText = "This cannot be taken up until the factory's operator has mended something, which `feature-factory digest` " +
		"shows them. It then goes on by itself, so there is no need to ask again."

	cannotWaitText = "Nothing was done, because the factory's operator must first mend something. Ask again when they have."
)

// An ask is one label, assignment or comment.
type ask struct {
	key    string
	by     github.User
	at     time.Time
	number int // of its issue or pull request

	event int64 // zero for a comment

	// These are set for a comment.
	kind    pull.CommentKind
	comment int64
	thread  int64 // see [pull.Comment]
}

// A pending is an ask that has not been dealt with. If take returns an error, a later poll must find the ask again.
type pending struct {
	ask
	take func(context.Context) error
}

// An obstacle is why an ask waits for the operator, and the poll at which it is tried again.
type obstacle struct {
	cause error
	retry int
}

// takeInOrder takes asks in the order in which they were made. One that cannot be finished holds up the
// later ones on its issue or pull request. held has the issues whose comments are held up from the start.
func (p *poller) takeInOrder(ctx context.Context, asks []pending, held []int) (failure error) {
	slices.SortStableFunc(asks, func(a, b pending) int { return a.at.Compare(b.at) })
	unfinished := map[int]bool{}
	for _, a := range asks {
		if unfinished[a.number] || a.comment != 0 && slices.Contains(held, a.number) {
			continue
		}
		err := p.waiting[a.key].cause
		if p.waiting[a.key].retry <= p.polls {
			err = a.take(ctx)
		}
		if err != nil && !errors.Is(err, github.ErrNoIssue) { // No poll finds the asks of an issue that has gone.
			unfinished[a.number] = true
			failure = firstFailure(failure, err)
		}
	}
	return failure
}

// answer has do carry out a writer's ask, acknowledges it, and posts the reply that do returns, if any, or its refusal.
func (p *poller) answer(ctx context.Context, a ask, do func() (reply string, err error)) error {
	// Only its reply records a refusal, and what was refused then might be allowed now.
	if replied, err := p.judge.Said(ctx, a.number, a.key); err != nil || replied != 0 {
		return err
	}
	// The command comes before the reaction, which must wait for its turn among the writes. A cancel should not.
	reply, err := do()
	switch {
	case refusal.IsMendable(err) && !p.hasLiveRun(a.number):
		p.putOff(a, err)
		return cmp.Or(p.reply(ctx, a, a.key+" waits", waitsText), err)
	case refusal.IsMendable(err):
		reply = cannotWaitText
	case refusal.Is(err):
		reply = markdown.Refusal(p.Desk.WithoutMachines(err.Error()), p.Desk.Public(p.Root, run.Run{}))
	case err != nil:
		return err
	}
	if err != nil {
		p.Log.Info("refused an ask from GitHub", "issue", p.issue(a.number).String(), "by", a.by.Login, "reason", err)
	}
	return p.reply(ctx, a, a.key, reply)
}

// hasLiveRun reports whether the issue or the pull request with that number has a live run.
func (p *poller) hasLiveRun(number int) bool {
	return slices.ContainsFunc(p.Desk.Visible(p.caller(ask{})), func(r *run.Run) bool {
		itsPull, _ := pullrequests.Number(r.PullRef().URL)
		return r.Ticket.Issue == p.issue(number) || itsPull == number
	})
}

// putOff leaves an ask alone for a while, together with all that wait for the same cause, since each try costs requests.
func (p *poller) putOff(a ask, cause error) {
	next := obstacle{cause, p.polls + mendPause}
	p.waiting[a.key] = next
	for key, other := range p.waiting {
		if other.cause.Error() == cause.Error() {
			p.waiting[key] = next
		}
	}
}

// reply reacts to an ask, and posts a text where it was made, once for each key. An empty text is not posted.
func (p *poller) reply(ctx context.Context, a ask, key, text string) (err error) {
	if a.comment != 0 {
		err = p.judge.ReactToComment(ctx, a.kind, a.comment)
	} else {
		err = p.judge.React(ctx, a.number)
	}
	if err = p.unlessDenied(err); err != nil || text == "" {
		return err
	}
	return p.unlessDenied(p.judge.Say(ctx, a.number, a.thread, key, text))
}

// unlessDenied drops the error of a write that would only be denied again, as one to a locked issue is.
func (p *poller) unlessDenied(err error) error {
	if errors.Is(err, github.ErrDenied) {
		p.Log.Warn("cannot answer on GitHub", "error", err)
		return nil
	}
	return err
}
