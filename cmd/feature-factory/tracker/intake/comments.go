package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/issues/address"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
)

// overlap is how long after its time a comment may first be listed, and still be noticed.
const overlap = 2 * time.Minute

// takeComments carries out the commands in the comments that are new.
func (p *poller) takeComments(ctx context.Context) error {
	err := p.takeCommentsOf(ctx, pull.InConversation)
	if !p.Desk.HasRuns(p.Root) { // Then none of the pull requests is ours.
		p.state.Cursors[pull.Inline].Floor = later(p.state.Since, time.Now().Add(-time.Hour).Truncate(24*time.Hour))
		return err
	}
	return cmp.Or(err, p.takeCommentsOf(ctx, pull.Inline))
}

func (p *poller) takeCommentsOf(ctx context.Context, kind pull.CommentKind) (failure error) {
	at := p.state.Cursors[kind]
	notices, err := p.judge.RecentComments(ctx, kind, at.Floor)
	if err != nil {
		return err
	}
	next := cursor{Floor: at.Floor}
	var unfinished []github.Notice
	for _, n := range notices {
		next.Floor = later(next.Floor, n.Updated.Add(-overlap))
		if !n.Addressed || n.Author.Bot || p.isOld(n, at.Floor) {
			continue
		}
		var err error
		switch {
		case slices.Contains(at.Done, n.ID):
		case slices.ContainsFunc(unfinished, func(other github.Notice) bool { return other.Number == n.Number }):
			err = errLater // The commands on one issue are carried out in their order.
		default:
			err = p.takeComment(ctx, n)
		}
		if err == nil {
			next.Done = append(next.Done, n.ID)
		} else {
			unfinished = append(unfinished, n)
		}
		failure = firstFailure(failure, err)
	}
	for _, n := range unfinished {
		if n.Created.Before(next.Floor) {
			next.Floor = later(at.Floor, n.Created)
		}
	}
	*at = next
	return failure
}

// isOld reports whether a comment is listed only because it has been edited.
// A comment on code is written when its review is drafted, and so may be older than the time at which it appears.
func (p *poller) isOld(n github.Notice, floor time.Time) bool {
	return n.Created.Before(p.state.Since) || n.Kind == pull.InConversation && n.Created.Before(floor)
}

// takeComment carries out a comment's command, if it has one and is a writer's.
func (p *poller) takeComment(ctx context.Context, n github.Notice) error {
	// A stranger's comments must cost little, and the answer for one stranger is not counted twice.
	if writes, err := p.judge.MayWrite(ctx, n.Author.Login); err != nil || !writes {
		return err
	}
	comment, edited, found, err := p.judge.Comment(ctx, n.Kind, n.ID)
	if err != nil || !found || comment.Ours {
		return err
	}
	said, found := address.Find(comment.Body, p.botLogin())
	if !found {
		return nil
	}
	if writes, err := p.isWriter(ctx, n.Author, n.Created, n.Number); err != nil || !writes {
		return err
	}

	a := ask{
		key: p.key(string(n.Kind), n.ID), by: n.Author, at: n.Created, number: n.Number,
		kind: n.Kind, comment: n.ID, thread: comment.Thread,
	}
	c, err := read(said, n.OnPull)
	if errors.Is(err, errChatter) {
		return nil
	}
	// Any writer can edit another's comment, and so can a run that holds the token.
	if err == nil && edited && n.Kind == pull.InConversation {
		err = refusal.New("an edited comment is not obeyed").Then("Write the command in a new one.")
	}
	return p.takeCommand(ctx, a, command{Command: c, misread: err, said: said, comment: comment, onPull: n.OnPull})
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
