package clone

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/refusal"
)

// A Home is this program's own checkout of a repository that is configured by URL.
// It stands in for the checkout that a user would have. Any number of goroutines and
// processes may call its methods at once.
type Home struct {
	Dir string   // Dir is an absolute path.
	URL string   // URL has no credentials.
	Env []string // Git is offered the token that Env has for URL's host, and no other.
}

const (
	originRefs = "refs/remotes/origin/"
	keptRefs   = "refs/kept/" // These refs save work that would otherwise be overwritten.
)

func (h Home) git() repo { return online(h.Dir, h.Env, asWorkTree, h.URL) }

// Make clones the repository if Dir is absent. A half-made clone is never left at Dir.
// A clone of another URL is pointed at this one if they share history, as after a
// rename or a change to ssh. Even network trouble is a refusal here.
func (h Home) Make(ctx context.Context) error {
	return locked(ctx, h.Dir, func() error {
		h.removeDrafts()
		if absent(h.Dir) {
			return h.clone(ctx)
		}
		return h.repoint(ctx)
	})
}

const draftSuffix = ".part-"

func (h Home) removeDrafts() {
	parent := filepath.Dir(h.Dir)
	entries, _ := os.ReadDir(parent) // A draft that stays is in nobody's way.
	for _, entry := range entries {
		if path := filepath.Join(parent, entry.Name()); strings.HasPrefix(path, beside(h.Dir, draftSuffix)) {
			_ = os.RemoveAll(path)
		}
	}
}

func (h Home) clone(ctx context.Context) error {
	// The name is new each time, since a git that outlived a crash may still write to the last.
	draft, err := os.MkdirTemp(filepath.Split(beside(h.Dir, draftSuffix+"*")))
	if err != nil {
		return diskFailure(err)
	}
	defer h.removeDrafts()
	g := online(draft, h.Env, nil, h.URL)
	if err := g.do(ctx, "clone", "--quiet", "--no-local", "--origin=origin", "--", h.URL, "."); err != nil {
		return h.unreachable(ctx, err)
	}
	if tip, err := readOnly(draft, h.Env).commit(ctx, originRefs+"HEAD"); err != nil {
		return err
	} else if tip == "" {
		return refusal.New("%s has no default branch with a commit", h.URL).Then("Push one to it.")
	}
	return diskFailure(os.Rename(draft, h.Dir))
}

func (h Home) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return refusal.New("%s cannot be read: %s", h.URL, strings.TrimSuffix(err.Error(), ".")).
		Then("Check the URL, the network and the service's credentials.")
}

// repoint makes sure that the clone's origin is URL.
func (h Home) repoint(ctx context.Context) error {
	g := h.git()
	old, err := g.find(ctx, "config", "--local", "remote.origin.url")
	if err != nil && !refusal.Is(err) || old == h.URL {
		return err
	}
	other := refusal.New("%s is not a clone of %s", h.Dir, h.URL).Then("Move it away, or give the repository another name.")
	if old == "" {
		return other
	}
	const offered = "refs/offered"
	if err := g.fetch(ctx, h.URL, "+HEAD:"+offered); err != nil {
		return h.unreachable(ctx, err)
	}
	shared, err := g.find(ctx, "merge-base", offered, "HEAD")
	if err != nil {
		return err
	}
	if err := g.do(ctx, "update-ref", "-d", offered); err != nil {
		return err
	} else if shared == "" {
		return other
	}
	return g.do(ctx, "config", "--", "remote.origin.url", h.URL)
}

// Update fetches, and makes the local branch base equal to origin's. The work tree
// follows if that branch is checked out. An empty base is origin's present default
// branch, which is then checked out, since an ask is checked against its files.
//
// Commits and edits that this displaces stay under refs/kept. It moves no other
// branch, moves a feature/ branch only forward, and leaves the feature skill's folders alone.
func (h Home) Update(ctx context.Context, base string) error {
	return locked(ctx, h.Dir, func() error {
		clearLocks(filepath.Join(h.Dir, ".git"), abandonedLockAge)
		g := h.git()
		branch, err := h.fetchAll(ctx, base)
		if err != nil {
			return err
		}
		tip, err := g.commit(ctx, originRefs+branch)
		if err != nil {
			return err
		} else if tip == "" || branch == "HEAD" {
			return refusal.New("%s has no branch %s", h.URL, branch)
		}
		old, err := g.commit(ctx, heads+branch)
		if err != nil {
			return err
		}
		if err := keepCommits(ctx, g, branch, old, tip); err != nil {
			return err
		}
		current, err := g.checkedOut(ctx)
		if err != nil {
			return err
		}
		isCurrent := current == heads+branch
		switch {
		case isCurrent && old == tip:
			return nil
		case !isCurrent && base != "":
			return g.setRef(ctx, heads+branch, tip)
		default:
			return checkOut(ctx, g, branch, tip)
		}
	})
}

// fetchAll brings origin's branches up to date, and returns the name of base.
func (h Home) fetchAll(ctx context.Context, base string) (string, error) {
	if base != "" {
		if err := checkNames(ctx, h.Env, base); err != nil {
			return "", err
		}
	}
	g := h.git().with("fetch.pruneTags=false")
	err := g.do(ctx, "fetch", "--quiet", "--prune", "--no-recurse-submodules", "--no-write-fetch-head",
		"origin", "+"+heads+"*:"+originRefs+"*")
	if err != nil || base != "" {
		return base, err
	}
	if err := g.do(ctx, "remote", "set-head", "origin", "--auto"); err != nil {
		return "", err
	}
	ref, err := g.run(ctx, "symbolic-ref", originRefs+"HEAD")
	return strings.TrimPrefix(ref, originRefs), err
}

// keepCommits saves what a branch would lose by moving from old to tip.
func keepCommits(ctx context.Context, g repo, branch, old, tip string) error {
	if old == "" {
		return nil
	}
	if forward, err := g.contains(ctx, tip, old); err != nil || forward {
		return err
	}
	if strings.HasPrefix(branch, "feature/") {
		return refusal.New("%s has commits in %s that origin lacks", branch, g.dir).Then("Push them, or build on another base.")
	}
	return g.setRef(ctx, keptRefs+old, old)
}

// checkOut is forced, so that it also mends a work tree that a crash left half updated.
func checkOut(ctx context.Context, g repo, branch, tip string) error {
	listed, err := g.run(ctx, "ls-tree", tip, "--", ".factory", ".factory-sandboxes")
	if err != nil {
		return err
	}
	for entry := range strings.Lines(listed) {
		if fields := strings.Fields(entry); fields[1] != "tree" {
			return refusal.New("%s has a file %s, which would replace the feature skill's folder", branch, fields[3]).
				Then("Remove it from that branch.")
		}
	}
	if err := keepWork(ctx, g); err != nil {
		return err
	}
	return g.do(ctx, "checkout", "--quiet", "--force", "--no-track", "-B", branch, tip, "--")
}
