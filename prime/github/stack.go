package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/pull"

	gh "github.com/google/go-github/v93/github"
)

// A pullEdit changes the fields of a pull request that it sets.
type pullEdit struct {
	Base  string `json:"base,omitempty"`
	State string `json:"state,omitempty"`
}

func (c Client) editPull(ctx context.Context, number int, edit pullEdit) error {
	_, err := c.fetch(ctx, request{method: http.MethodPatch, route: fmt.Sprintf("/pulls/%d", number), body: edit})
	return err
}

// Retarget changes the base of an open pull request. That starts no checks, and the old ones stay.
func (c Client) Retarget(ctx context.Context, number int, base string) error {
	return c.editPull(ctx, number, pullEdit{Base: base})
}

// ReopenOnto mends a pull request that GitHub closed because its base, the branch deleted, was deleted. It restores that
// branch at tip, reopens the pull request, retargets it to base, and deletes the branch again if it is still at tip and
// no open pull request needs it. It may be repeated after a crash at any step, and then goes on from there.
//
// It reports false, and writes nothing, for a pull request that a person closed, or that was never closed in that way.
func (c Client) ReopenOnto(ctx context.Context, number int, deleted, tip, base string) (reopened bool, err error) {
	p, err := c.Pull(ctx, number)
	if err != nil || p.Status == pull.Merged {
		return false, err
	}
	events, err := c.IssueEvents(ctx, number)
	if err != nil {
		return false, err
	}
	closed, withBase := lastClosing(events)
	switch {
	case p.Status == pull.Closed && !closed:
		return false, fmt.Errorf("GitHub does not say yet why %s#%d was closed", c.name, number)
	case !withBase, p.Status == pull.Closed && p.Base != deleted:
		return false, nil
	case p.Status == pull.Closed:
		if err := c.restoreBranch(ctx, deleted, tip); err != nil {
			return false, err
		}
		// GitHub refuses a new base while a pull request is closed, even in the request that reopens it.
		if err := c.editPull(ctx, number, pullEdit{State: "open"}); err != nil {
			return false, err
		}
	}
	if p.Base == deleted {
		if err := c.Retarget(ctx, number, base); err != nil {
			return false, err
		}
	}
	err = c.deleteUnusedBranch(ctx, deleted, tip)
	return err == nil, err
}

// lastClosing reports whether events leave a pull request closed, and whether it was last closed by the deletion of its base.
func lastClosing(events []IssueEvent) (closed, withBase bool) {
	const sameAct = 5 * time.Second // GitHub records the deletion and the closing apart, in no promised order.
	var deletions []time.Time
	var closing time.Time
	for _, event := range events {
		switch event.Kind {
		case "base_ref_deleted":
			deletions = append(deletions, event.At)
		case "closed":
			closed = true
			closing = event.At
		case "reopened":
			closed = false
			deletions = nil
			continue
		default:
			continue
		}
		withBase = closed && slices.ContainsFunc(deletions, func(at time.Time) bool { return at.Sub(closing) <= sameAct })
	}
	return closed, withBase
}

// branchTip returns the commit of a branch, or "" if there is no such branch. Unlike [Client.Tip], it follows no rename.
func (c Client) branchTip(ctx context.Context, branch string) (string, error) {
	tip, err := get(ctx, c, "/git/ref/heads/"+escapeBranch(branch), func(w *gh.Reference) string { return w.GetObject().GetSHA() })
	if hasStatus(err, http.StatusNotFound) {
		return "", nil
	}
	return tip, err
}

// restoreBranch makes a branch at tip, unless it is there.
func (c Client) restoreBranch(ctx context.Context, branch, tip string) error {
	if now, err := c.branchTip(ctx, branch); err != nil || now != "" {
		return err
	}
	ref := gh.CreateRef{Ref: "refs/heads/" + branch, SHA: tip}
	_, err := c.fetch(ctx, request{method: http.MethodPost, route: "/git/refs", body: ref})
	return err
}

// deleteUnusedBranch deletes a branch that is at tip, unless that would close a pull request from it or into it.
// GitHub has no conditional deletion, so a push in the instant between the read and the write is lost.
func (c Client) deleteUnusedBranch(ctx context.Context, branch, tip string) error {
	owner, _, _ := strings.Cut(c.name, "/")
	for _, filter := range []url.Values{{"base": {branch}}, {"head": {owner + ":" + branch}}} {
		route := page("/pulls?state=open&"+filter.Encode(), 1, 1)
		if open, err := get(ctx, c, route, func(w *[]struct{}) int { return len(*w) }); err != nil || open > 0 {
			return err
		}
	}
	if now, err := c.branchTip(ctx, branch); err != nil || now != tip {
		return err
	}
	_, err := c.fetch(ctx, request{method: http.MethodDelete, route: "/git/refs/heads/" + escapeBranch(branch)})
	return err
}

// escapeBranch returns a branch's name as the routes of refs take it, with its slashes.
func escapeBranch(branch string) string {
	return strings.Join(each(strings.Split(branch, "/"), url.PathEscape), "/")
}
