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

	// IsCommand reports whether a comment on the pull request is carried out as a command, and so is no feedback. It may be nil.
	IsCommand func(pull.Request, pull.Comment) bool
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
		if snapshot.Comments, err = client.Comments(ctx, number); err != nil {
			return err
		}
		isCommand := func(c pull.Comment) bool { return f.IsCommand != nil && f.IsCommand(snapshot.Pull, c) }
		snapshot.Comments = slices.DeleteFunc(snapshot.Comments, isCommand)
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
