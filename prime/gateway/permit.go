package gateway

import (
	"context"
	"fmt"
	"strings"

	"feature-factory/prime/clone"
)

const (
	onlyFetches   = "It only commits, and its commits are checked and pushed for it afterwards."
	untilApproved = "Keep the commits local. When the workflow comes to the pre_pr gate, present it, and wait for the answer."
)

// permit returns what may be published now.
func (g *Gateway) permit() Permit {
	if g.Permit == nil {
		return Permit{}
	}
	return g.Permit()
}

// checkPush returns a denial unless the update may be made on origin. Whether it is a fast-forward is checked later.
func (g *Gateway) checkPush(ctx context.Context, p Permit, u clone.Update) error {
	name := strings.TrimPrefix(u.Ref, heads)
	own := p.Branch != "" && u.Ref == heads+p.Branch
	if p.Below != "" && u.Ref == heads+p.Below {
		return &denial{what: "to push to " + name, why: "That is the branch that it builds on, which is another run's."}
	}
	if g.trusted() && !own {
		return nil
	}
	what := "to push to " + name
	if tag, ok := strings.CutPrefix(u.Ref, "refs/tags/"); ok {
		what = "to push the tag " + tag
	}
	switch {
	case u.New == "" && !g.trusted():
		return &denial{what: "to delete " + name, why: "It deletes nothing on the remote."}
	case p.Branch == "":
		return &denial{what: what, why: "Its own branch is not known yet."}
	case !own:
		return &denial{what: what, why: "It may push only its own branch, " + p.Branch + "."}
	case p.Branch == g.Grant.Base:
		return &denial{what: what, why: "That is the base, which only a pull request may change."}
	}
	if err := p.checkGate("to push", u.New); err != nil {
		return err
	}
	return g.claim(ctx, p.Branch)
}

// claim holds a run to the first branch that it pushes, which must be new. It is the run that names its branch, so it
// could otherwise name anyone's.
func (g *Gateway) claim(ctx context.Context, branch string) error {
	g.claiming.Lock()
	defer g.claiming.Unlock()
	switch claimed := g.state.get().Branch; {
	case claimed == branch:
		return nil
	case g.trusted():
	case claimed != "":
		return &denial{what: "to push to " + branch, why: "It has already pushed " + claimed + ", and may have only one branch."}
	default: // Origin is asked, since a push may say what it likes about the branch's present commit.
		if tip, err := g.tipOf(ctx, branch); err != nil {
			return err
		} else if tip != "" {
			return &denial{what: "to push to " + branch, why: "Origin has that branch from someone else."}
		}
	}
	return g.state.update(func(r *record) { r.Branch = branch })
}

// tipOf returns the commit of a branch where origin takes pushes, or "" if there is no such branch.
func (g *Gateway) tipOf(ctx context.Context, branch string) (string, error) {
	refs, err := g.remotes.push.BranchesAndTags(ctx, g.remotes.push.address)
	return refs.Object(heads + branch), err
}

// checkGate returns a denial unless a commit may be published. act is such as "to push".
func (p Permit) checkGate(act, commit string) error {
	switch {
	case !p.Gated:
		return nil
	case p.Commit == "":
		return &denial{what: act + " before its last gate was approved", why: untilApproved}
	case commit != p.Commit:
		why := fmt.Sprintf("Only %s was approved. To publish another commit, present the pre_pr gate again.", p.Commit)
		return &denial{what: act + " with a commit that was not approved", why: why}
	}
	return nil
}
