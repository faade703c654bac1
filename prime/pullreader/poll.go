package pullreader

import (
	"context"
	"errors"
	"slices"

	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/profiles"
)

// A Follower is one who decides what a pull request needs next.
type Follower struct {
	Known    pull.State
	Terms    profiles.Follow
	Revising bool     // a revision is live, so all that matters is whether the pull request is still open
	Bots     []string // that are heeded
}

// Look reads now all that a follower's next decision can depend on. Its text is not redacted.
func (r *Reader) Look(ctx context.Context, t Target, f Follower) (look pull.Look, err error) {
	reading := r.update(ctx, t.Key, func(last Reading) Reading {
		next, client := find(ctx, t, last)
		look.Pull = next.Pull
		if next.Pull.Status != pull.Open || f.Revising {
			return next
		}
		next.Err = f.complete(ctx, client, &look)
		next.Pull, next.Checks, next.mark = look.Pull, look.Checks, ""
		return next
	})
	return look, reading.Err
}

// complete adds the rest to a look at an open pull request.
func (f Follower) complete(ctx context.Context, client github.Client, look *pull.Look) (err error) {
	number := look.Pull.Number
	if f.Terms.Until.Beyond(profiles.UntilPR) {
		if err := readChecks(ctx, client, look); err != nil {
			return err
		}
	}
	if f.Terms.Until == profiles.UntilMerged {
		if look.Comments, err = client.Comments(ctx, number); err != nil {
			return err
		}
	}
	if err := f.judgeAuthors(ctx, client, look); err != nil {
		return err
	}
	if f.Known.NeedsDetails(f.Terms, *look) {
		if look.Details, err = client.Details(ctx, number); err != nil {
			return err
		}
		// The details may vouch for some authors, which makes their neighbours matter.
		if err := f.judgeAuthors(ctx, client, look); err != nil {
			return err
		}
	}
	if look.Checks.Color == pull.Green && f.Terms.Until == profiles.UntilGreen { // which may end the following
		return confirmHead(ctx, client, look)
	}
	return nil
}

// readChecks judges a pull request's head and, if a check has failed there, its base's tip.
func readChecks(ctx context.Context, client github.Client, look *pull.Look) (err error) {
	look.Checks, err = judge(ctx, client, look.Pull, client.Required)
	if err != nil || len(look.Checks.Failed) == 0 {
		return err
	}
	tip, err := client.Tip(ctx, look.Pull.Base)
	if err != nil {
		return err
	}
	reports, err := client.Checks(ctx, tip)
	look.Base = pull.Judge(reports.OfCode(), pull.Demands{})
	return err
}

// confirmHead drops the checks of a head that has moved while they were read.
func confirmHead(ctx context.Context, client github.Client, look *pull.Look) error {
	now, err := client.Pull(ctx, look.Pull.Number)
	if err != nil {
		return err
	}
	if now.Head != look.Pull.Head {
		look.Checks = pull.Judge(pull.Reports{}, pull.Demands{})
	}
	look.Pull = now
	return nil
}

// judgeAuthors finds out which of the authors who matter are trusted.
func (f Follower) judgeAuthors(ctx context.Context, client github.Client, look *pull.Look) error {
	if look.Trust == nil {
		look.Trust = map[string]pull.Trust{}
	}
	for _, writer := range look.Details.Writers {
		if look.Trust[writer] == pull.Unverifiable {
			look.Trust[writer] = pull.Trusted
		}
	}
	for {
		unjudged := f.Known.Feedback.Unjudged(look.Comments, look.Trust)
		if len(unjudged) == 0 {
			return nil
		}
		for _, c := range unjudged {
			trust, err := f.trustOf(ctx, client, c, look.Details)
			if err != nil {
				return err
			}
			look.Trust[c.Author] = trust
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
