package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/issues/address"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/visible"
)

// overlaps has how long after its time a comment may first be listed, and still be noticed.
// One on code may keep the time at which its review was drafted.
var overlaps = map[pull.CommentKind]time.Duration{pull.InConversation: 2 * time.Minute, pull.Inline: time.Hour}

// sendingTime is how long after a review was sent GitHub may still stamp its comments as changed.
const sendingTime = 5 * time.Second

// errUnseen says that a comment has been deleted, or is in a review that has not been sent.
var errUnseen = errors.New("the comment is not on its page")

// A comment is one that may hold a command.
type comment struct {
	pull.Comment
	onPull bool
	edited bool
	thread []pull.Comment // those above it, if it is on code
}

// newComments returns an ask for each comment of a kind that may hold a command and has not been dealt with.
func (p *poller) newComments(ctx context.Context, kind pull.CommentKind) (asks []pending, err error) {
	cursor := p.state.Cursors[kind]
	floor, done := cursor.Floor, cursor.Done
	notices, err := p.judge.RecentComments(ctx, kind, floor)
	if err != nil {
		return nil, err
	}
	cursor.Done = nil
	for _, n := range notices {
		cursor.Floor = later(cursor.Floor, n.Updated.Add(-overlaps[kind]))
		switch {
		case !n.Addressed || n.Author.Bot || p.isOld(n, floor):
		case slices.Contains(done, n.ID):
			cursor.Done = append(cursor.Done, n.ID)
		default:
			asks = append(asks, p.pendingComment(n, cursor))
		}
	}
	if len(asks) > 0 && asks[0].at.Before(cursor.Floor) { // The oldest must be listed until it is done.
		cursor.Floor = later(floor, asks[0].at)
	}
	return asks, nil
}

// isOld reports whether a comment is listed only because it has been edited.
// One on code may also be listed because its review has been sent.
func (p *poller) isOld(n github.Notice, floor time.Time) bool {
	return n.Created.Before(p.state.Since) || n.Kind == pull.InConversation && n.Created.Before(floor)
}

func (p *poller) pendingComment(n github.Notice, cursor *cursor) pending {
	a := ask{key: p.key(string(n.Kind), n.ID), by: n.Author, at: n.Created, number: n.Number, kind: n.Kind, comment: n.ID}
	return pending{a, func(ctx context.Context) error {
		err := p.takeComment(ctx, a, n)
		if errors.Is(err, errUnseen) { // A draft holds up nothing, and is looked for again.
			return nil
		}
		if err == nil {
			cursor.Done = append(cursor.Done, n.ID)
		}
		return err
	}}
}

// takeComment carries out a comment's command, if it has one and is a writer's.
func (p *poller) takeComment(ctx context.Context, a ask, n github.Notice) error {
	// A stranger's comment is not even read. Asking about the same stranger again is not counted.
	if writes, err := p.judge.MayWrite(ctx, a.by.Login); err != nil || !writes {
		return err
	}
	written, err := p.readComment(ctx, n)
	if err != nil {
		return err
	}
	said, found := address.Find(written.Body, p.botLogin())
	if !found || written.Ours || said.Mention && isChatter(said.Words) {
		return nil
	}
	if obeyed, err := p.isObeyed(ctx, a); err != nil || !obeyed {
		return err
	}

	c := command{said: said, comment: written}
	c.Command, c.refused = read(said, n.Number, n.OnPull)
	if written.edited { // Any writer can edit another's comment, and so can a run that holds the token.
		c.refused = refusal.New("an edited comment is not obeyed").Then("Write the command in a new one.")
	}
	a.thread = written.Thread
	return p.takeCommand(ctx, a, c)
}

func (p *poller) readComment(ctx context.Context, n github.Notice) (comment, error) {
	if n.Kind == pull.InConversation {
		written, edited, found, err := p.judge.Comment(ctx, n.Kind, n.ID)
		if err == nil && !found {
			err = errUnseen
		}
		return comment{Comment: written, onPull: n.OnPull, edited: edited}, err
	}

	// Only the pull request's own list leaves drafts out, and dates a comment by the sending of its review.
	all, err := p.judge.Comments(ctx, n.Number)
	if err != nil {
		return comment{}, err
	}
	i := slices.IndexFunc(all, func(c pull.Comment) bool { return c.ID == fmt.Sprintf("%s/%d", n.Kind, n.ID) })
	if i < 0 {
		return comment{}, errUnseen
	}
	c := comment{Comment: all[i], onPull: true, edited: n.Updated.Sub(all[i].At) > sendingTime}
	c.thread = slices.DeleteFunc(all[:i], func(other pull.Comment) bool { return other.Thread != c.Thread })
	return c, nil
}

// textAbove returns what a command may refer to: what writers have said above it in its thread, and its own comment's start.
func (p *poller) textAbove(ctx context.Context, c command) (string, error) {
	var parts []string
	for _, earlier := range c.comment.thread {
		writes, err := p.judge.IsWriter(ctx, github.User{Login: earlier.Author, Bot: earlier.Bot}, earlier.At)
		if err != nil {
			return "", err
		}
		if writes {
			parts = append(parts, visible.Text(earlier.Body))
		}
	}
	return strings.Join(append(parts, c.said.Before), "\n\n"), nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
