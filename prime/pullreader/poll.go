package pullreader

import (
	"context"
	"errors"
	"slices"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/profiles"
)

// A Follower is a caller that decides what a pull request needs next. Its fields say how much must be read for that.
type Follower struct {
	Known    pull.State
	Follow   profiles.Follow
	Revising bool     // A revision is live, so it only matters whether the pull request is still open.
	Bots     []string // The comments of these bots are acted on.

	// IsCommand reports whether a comment on the pull request is carried out as a command, and so is no feedback.
	// login is that of the token's own account. Nil means that no comment is.
	IsCommand func(p pull.Request, c pull.Comment, login string) bool
}

// Poll polls GitHub for all that a follower's next decision can depend on. The text in the result is not redacted.
func (r *Reader) Poll(ctx context.Context, t Target, f Follower) (snapshot pull.Snapshot, err error) {
	reading := r.update(ctx, t.Key, func(last Reading) Reading {
		next, client := find(ctx, t, last)
		snapshot.Pull = next.Pull
		if next.Pull.Status != pull.Open || f.Revising {
			return next
		}
		next.Err = f.complete(ctx, client, &snapshot)
		next.Pull = snapshot.Pull
		next.Checks = snapshot.Checks
		next.mark = ""
		return next
	})
	return snapshot, reading.Err
}

// complete adds the checks, comments and details to the snapshot of an open pull request.
func (f Follower) complete(ctx context.Context, client github.Client, snapshot *pull.Snapshot) (err error) {
	number := snapshot.Pull.Number
	if f.Follow.Until.Beyond(profiles.UntilPR) {
		if err := readChecks(ctx, client, snapshot); err != nil {
			return err
		}
	}
	if f.Follow.Until == profiles.UntilMerged {
		if snapshot.Comments, err = f.readFeedback(ctx, client, snapshot.Pull); err != nil {
			return err
		}
	}
	if err := f.judgeAuthors(ctx, client, snapshot); err != nil {
		return err
	}
	if f.Known.NeedsDetails(f.Follow, *snapshot) {
		if snapshot.Details, err = client.Details(ctx, number); err != nil {
			return err
		}
		// The details may vouch for some authors, which makes their neighbours matter.
		if err := f.judgeAuthors(ctx, client, snapshot); err != nil {
			return err
		}
	}
	// Green ends this following, so it must be of the present head.
	if snapshot.Checks.Color == pull.Green && f.Follow.Until == profiles.UntilGreen {
		return confirmHead(ctx, client, snapshot)
	}
	return nil
}

// readFeedback returns a pull request's comments, without those that are commands.
func (f Follower) readFeedback(ctx context.Context, client github.Client, p pull.Request) ([]pull.Comment, error) {
	comments, err := client.Comments(ctx, p.Number)
	if err != nil || f.IsCommand == nil {
		return comments, err
	}
	login, err := client.Login(ctx)
	return slices.DeleteFunc(comments, func(c pull.Comment) bool { return f.IsCommand(p, c, login) }), err
}

// readChecks judges a pull request's head and, if a check has failed there, its base's tip.
func readChecks(ctx context.Context, client github.Client, snapshot *pull.Snapshot) (err error) {
	snapshot.Checks, err = judge(ctx, client, snapshot.Pull, client.Required)
	if err != nil || len(snapshot.Checks.Failed) == 0 {
		return err
	}
	tip, err := client.Tip(ctx, snapshot.Pull.Base)
	if err != nil {
		return err
	}
	reports, err := client.Checks(ctx, tip)
	snapshot.BaseTip = tip
	snapshot.Base = pull.Judge(reports.OfCode(), pull.Demands{})
	return err
}

// confirmHead drops the checks of a head that has moved while they were read.
func confirmHead(ctx context.Context, client github.Client, snapshot *pull.Snapshot) error {
	now, err := client.Pull(ctx, snapshot.Pull.Number)
	if err != nil {
		return err
	}
	if now.Head != snapshot.Pull.Head {
		snapshot.Checks = pull.Judge(pull.Reports{}, pull.Demands{})
	}
	snapshot.Pull = now
	return nil
}

// judgeAuthors finds out which of the authors who matter are trusted.
func (f Follower) judgeAuthors(ctx context.Context, client github.Client, snapshot *pull.Snapshot) error {
	if snapshot.Trust == nil {
		snapshot.Trust = map[string]pull.Trust{}
	}
	for _, writer := range snapshot.Details.Writers {
		if snapshot.Trust[writer] == pull.Unverifiable {
			snapshot.Trust[writer] = pull.Trusted
		}
	}
	for {
		unjudged := f.Known.Feedback.Unjudged(snapshot.Comments, snapshot.Trust)
		if len(unjudged) == 0 {
			return nil
		}
		for _, c := range unjudged {
			trust, err := f.trustOf(ctx, client, c, snapshot.Details)
			if err != nil {
				return err
			}
			snapshot.Trust[c.Author] = trust
		}
	}
}

func (f Follower) trustOf(ctx context.Context, client github.Client, c pull.Comment, details pull.Details) (pull.Trust, error) {
	if c.Bot && pull.IsListed(c.Author, f.Bots) {
		return pull.Trusted, nil
	}
	if c.Bot {
		return pull.Stranger, nil
	}
	writes, err := client.MayWrite(ctx, c.Author)
	denied := errors.Is(err, github.ErrDenied)
	switch {
	case writes, denied && (c.ByOwner || slices.Contains(details.Writers, c.Author)):
		return pull.Trusted, nil
	case denied:
		return pull.Unverifiable, nil
	}
	return pull.Stranger, err
}
