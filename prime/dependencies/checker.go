package dependencies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/holds"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/secrets"
	"feature-factory/prime/util/clock"
)

// closedLimit is how long an ask waits to learn whether the pull requests that it comes after are closed.
const closedLimit = 3 * time.Second

// A Checker finds out whether the merges that a run waits for have come, or still can. It changes nothing.
type Checker struct {
	Runs     *runs.Index
	Failures *holds.Failures
	Pulls    *pullrequests.Reader
	Clock    clock.Clock
}

// Check refuses to wait for the runs with those ids if their merges could never be seen.
func (c *Checker) Check(ctx context.Context, ids []string) error {
	brief, cancel := context.WithTimeout(ctx, closedLimit)
	defer cancel()
	for _, id := range ids {
		r, err := c.Runs.Successor(id)
		if err != nil {
			return err
		}
		if why := c.whyNoPull(r); why != "" {
			return refusal.New("it is to come after a merge, but %s", why).
				Then("First resume or retry that run, or ask without --after.")
		}
		if r, err = c.Pulls.Finder.WithRemotes(ctx, r); err != nil {
			return err
		}
		if err := c.Pulls.Finder.CheckFollowing(ctx, r.Repo, r.Origin); err != nil {
			return err
		}
		// If GitHub does not answer, the run is admitted, and finds out while it waits.
		if p, err := c.Pulls.Since(brief, r, c.Clock.Now()); err == nil && p.Status == pull.Closed {
			return refusal.New("it is to come after a merge, but the pull request of %s is closed: %s", r.ID, r.PullRef().URL).
				Then("First reopen it, or ask without --after.")
		}
	}
	return nil
}

// CheckCycle refuses to have a run come after runs that come after it.
func (c *Checker) CheckCycle(id string, after []string) error {
	seen := map[string]bool{}
	for next := slices.Clone(after); len(next) > 0; next = next[1:] {
		r, err := c.Runs.Successor(next[0])
		switch {
		case err != nil:
			return err
		case r.ID == id:
			return refusal.New("this work is %s, and --after would have it wait for itself", id).
				Then("Leave out the run that closes the cycle.")
		case !seen[r.ID]:
			seen[r.ID] = true
			next = append(next, r.Prerequisites.Unmerged()...)
		}
	}
	return nil
}

// whyNoPull says why a run will never have a pull request to wait for, or returns "".
// It names the run only by its id, since those who see the run that waits may not see this one.
func (c *Checker) whyNoPull(r run.Run) string {
	if r.State != run.Ended || r.PullRef().URL != "" || c.Failures.ExpectsBack(r) {
		return ""
	}
	return fmt.Sprintf("%s ended %s, without a pull request", r.ID, r.End.Outcome)
}

// hasStopped reports whether the work of a run will never have a pull request, unless a person sets it going again.
func (c *Checker) hasStopped(id string) bool {
	r, err := c.Runs.Successor(id)
	return err == nil && c.whyNoPull(r) != ""
}

// poll finds out where the merges stand that a queued run waits for. stopped is a run for which [Checker.hasStopped] held, or "".
func (c *Checker) poll(ctx context.Context, r run.Run) (in run.DependencySnapshot, stopped string) {
	in.Passed = map[string]string{}
	giveUp := func(why, closedRun string) {
		in.Hopeless = why
		in.Closed = closedRun
	}
	unmerged := map[string]bool{}
	for _, d := range r.Prerequisites.After {
		if d.Merged {
			continue
		}
		var p pull.Request
		first, err := c.Runs.Successor(d.Run)
		if err == nil {
			first, p, err = c.Carrier(ctx, first, r.Spend.AttemptStart)
			in.Passed[d.Run] = first.ID
		}
		unmerged[cmp.Or(first.ID, d.Run)] = true
		switch why := c.whyNoPull(first); {
		case why != "":
			giveUp(why, "")
			stopped = first.ID
		case first.ID != d.Run && refusal.Is(c.CheckCycle(r.ID, []string{first.ID})):
			// The work has passed to another run since r was admitted, so admission could not see this cycle.
			giveUp(fmt.Sprintf("the work of %s has passed to %s, which itself waits for this run", d.Run, first.ID), "")
		case errors.Is(err, ErrStranded):
			giveUp(fmt.Sprintf("the pull request of %s %v", first.ID, ErrStranded), "")
		case refusal.Is(err) || errors.Is(err, github.ErrDenied):
			cause := c.Pulls.Secrets.Known(first).Name(err.Error(), secrets.MaxQuote)
			in.Trouble = fmt.Sprintf("the pull request of %s cannot be read: %s", first.ID, cause)
		case err != nil:
			// An outage is not worth a message, since the next poll tries again.
		case c.Pulls.Pace.MayReopen(p, c.Clock.Now()):
			// The pull request has only just been closed, so the run goes on waiting.
		case p.Status == pull.Closed:
			giveUp(fmt.Sprintf("the pull request of %s was closed without a merge", first.ID), first.ID)
		case p.Status == pull.Merged:
			merged := run.Dependency{Run: first.ID, Merged: true}
			if shareOrigin(first, r) {
				merged.Commit = p.MergeCommit
			}
			in.Merged = append(in.Merged, merged)
			delete(unmerged, first.ID)
		case !r.Stacks():
		case c.isApart(&r, &first, p):
			in.Apart = append(in.Apart, first.ID)
		case p.Status == pull.Open && first.CanCarry():
			in.Below = run.Dependency{Run: first.ID, Branch: p.Branch}
		}
	}
	if len(unmerged) > 1 {
		in.Below = run.Dependency{}
	}
	return in, stopped
}

// isApart reports whether r can never start on the branch of first, whose pull request is p.
func (c *Checker) isApart(r, first *run.Run, p pull.Request) bool {
	// A pull request from a fork cannot be another's base, since its branch is not in the repository that has the pull requests.
	sameTrunk := shareOrigin(*first, *r) && first.Base == r.Base && p.HeadRepo == p.BaseRepo
	// What a confined session has written must not be run unconfined before a person has merged it.
	wouldEscape := first.IsConfined() && c.Pulls.Finder.Settings.Current().ConfineMode(r) != run.Confined
	return !sameTrunk || wouldEscape
}

// shareOrigin reports whether two runs publish to one repository, perhaps from different clones.
func shareOrigin(a, b run.Run) bool {
	sameRemote := a.Origin.Repo != "" && a.Origin.Repo == b.Origin.Repo
	return a.Repository == b.Repository || sameRemote
}
