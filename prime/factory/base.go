package factory

import (
	"context"
	"slices"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

// notABranch matches a name that the feature skill would read as an option, or git as a pattern or a pair of refs.
const notABranch lazy.Regexp = `^-|[\s:*?\[\\^~]`

// Base returns the branch to build on: the one wanted, else origin's default. The
// branch that is checked out is never a fallback, since a run would publish it.
// Origin is asked, with env, only if the checkout does not record its default.
func (c Checkout) Base(ctx context.Context, env []string, want string) (string, error) {
	switch {
	case notABranch.Matches(want):
		return "", refusal.New("%q cannot be the name of a branch", want).Then("Name another with --base.")
	case want != "":
		return want, nil
	case c.Default != "":
		return c.Default, nil
	case !c.CanPush:
		return "", c.Check()
	}
	if branch := c.queryOrigin(ctx, env, "HEAD").branch; branch != "" {
		return branch, nil
	}
	return "", refusal.New("%s does not record the default branch of origin, and origin did not tell it", c.Root).
		Then("Name the branch to build on with --base, or record it there: git remote set-head origin BRANCH")
}

// CheckRemoteBase refuses a base that origin does not have. Origin is asked, with env, only about a branch
// that the checkout has never fetched. If it gives no answer, a branch that the checkout has gets the benefit of the doubt.
func (c Checkout) CheckRemoteBase(ctx context.Context, env []string, base string) error {
	if slices.Contains(c.fetched, base) {
		return nil
	}
	answer := c.queryOrigin(ctx, env, "refs/heads/"+base)
	isLocal := slices.Contains(c.Branches, base)
	switch {
	case answer.commit != "", isLocal && !answer.given:
		return nil
	case isLocal:
		return refusal.New("the branch %q is only in %s, and a run builds on what origin has", base, c.Root).
			Then("Push it, or name another with --base.")
	}
	return refusal.New("no branch %q was found on the origin of %s", base, c.Root).Then("Name another with --base.")
}

// CheckLocalBase refuses a base on which the feature skill could not build in the checkout itself.
func (c Checkout) CheckLocalBase(base string) error {
	if slices.Contains(c.Branches, base) {
		return nil
	}
	return refusal.New("%s has no local branch %q", c.Root, base).Then("Check it out there once, or name another with --base.")
}
