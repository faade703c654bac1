package clone

import (
	"cmp"
	"context"
)

// An author makes commits in a bare repository of ours, with the identity and the signature that a session's would have.
type author struct {
	store    repo
	checkout string // checkout is the user's own, and may be gone.
	env      []string
}

// identity returns the checkout's name and address, or else those of the author of a branch's head.
func (a author) identity(ctx context.Context, head string) ([]setting, error) {
	var identity []setting
	for _, part := range []struct{ key, ofAuthor string }{{"user.name", "%an"}, {"user.email", "%ae"}} {
		value, err := a.store.run(ctx, "log", "-1", "--format="+part.ofAuthor, head)
		if err != nil {
			return nil, err
		}
		if a.checkout != "" {
			own, _ := readOnly(a.checkout, a.env).run(ctx, "config", part.key) // The checkout may be gone.
			value = cmp.Or(own, value)
		}
		identity = append(identity, setting{part.key, value})
	}
	return identity, nil
}

// userRepo returns where the user's settings for this repository can be read: in the checkout, unless that is gone.
func (a author) userRepo(ctx context.Context) repo {
	if a.checkout != "" {
		checkout := readOnly(a.checkout, a.env)
		if checkout.do(ctx, "rev-parse", "--git-dir") == nil {
			return checkout
		}
	}
	return readOnly(a.store.dir, a.env)
}

// commit makes a commit for the branch whose head is given. It is left unsigned where signing needs a person or the ssh agent.
func (a author) commit(ctx context.Context, head, tree, message string, parents ...string) (string, error) {
	identity, err := a.identity(ctx, head)
	if err != nil {
		return "", err
	}
	signing, err := a.userRepo(ctx).signing(ctx)
	if err != nil {
		return "", err
	}
	g := a.store.withSecret(append(identity, signing...))
	g.input = message + "\n"
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if len(signing) > 0 {
		limited, cancel := context.WithTimeout(ctx, signLimit)
		defer cancel()
		if commit, err := g.run(limited, append(args, "--gpg-sign")...); err == nil {
			return commit, nil
		}
	}
	return g.run(ctx, args...)
}
