package factory

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	headLimit = 10 * time.Second // headLimit is how long git may take to name a branch's commit.
	headRetry = 10 * time.Second // headRetry is the wait before git is tried again after a failure.
)

// A Head is where a branch is. The zero Head means that it is not known.
type Head struct {
	Commit  string    `json:"commit,omitempty"`
	Written time.Time `json:"written,omitzero"` // the branch has not moved since then
}

// A BranchWatcher follows the head of one branch. It caches the head, and starts git only when a file that
// can store the branch has changed. That saves five processes a second for each run that waits at its last gate.
// It is for use by one goroutine.
type BranchWatcher struct {
	// Confine, if set, rewrites each git command.
	Confine func(*exec.Cmd) error

	repo, branch string

	files  []string      // files can store the branch, and are in the order in which git consults them.
	infos  []fs.FileInfo // infos describes the files at the last read. It has nil for one that was absent.
	failed time.Time     // failed is when git failed to read the branch, or zero.
	head   Head
}

// Read returns the head of a branch in the checkout at repo, and watches that branch from then on.
func (w *BranchWatcher) Read(ctx context.Context, repo, branch string) Head {
	if repo != w.repo || branch != w.branch {
		*w = BranchWatcher{Confine: w.Confine, repo: repo, branch: branch}
	} else if !w.Changed() {
		return w.head
	}
	common := commonDir(repo)
	w.files = []string{
		filepath.Join(common, "refs", "heads", branch),
		filepath.Join(common, "reftable", "tables.list"),
		filepath.Join(common, "packed-refs"),
	}
	w.infos = w.statFiles() // This must come before git reads the files, or a change in between would be missed.
	w.failed = time.Time{}
	w.head = Head{}
	holder := slices.IndexFunc(w.infos, func(info fs.FileInfo) bool { return info != nil })
	if holder < 0 {
		return w.head
	}
	ctx, cancel := context.WithTimeout(ctx, headLimit)
	defer cancel()
	// Naming the git directory keeps git from settling on the checkout that a sandbox lies in.
	commit, err := confinedGit(ctx, w.Confine, repo, "--git-dir=.git", "rev-parse", "--quiet", "--verify", "refs/heads/"+branch)
	if err == nil {
		w.head = Head{Commit: strings.TrimSpace(commit), Written: w.infos[holder].ModTime()}
	} else if !exitedWith(err, 1) { // Git exits with 1 if there is no such branch.
		w.failed = time.Now()
	}
	return w.head
}

// Stop stops watching the branch.
func (w *BranchWatcher) Stop() { *w = BranchWatcher{Confine: w.Confine} }

// Changed reports whether the branch may have moved since the last Read. It is false before the first.
func (w *BranchWatcher) Changed() bool {
	if !w.failed.IsZero() && time.Since(w.failed) >= headRetry {
		return true
	}
	return !slices.EqualFunc(w.statFiles(), w.infos, func(now, then fs.FileInfo) bool {
		if now == nil || then == nil {
			return now == nil && then == nil
		}
		return sameVersion(now, then)
	})
}

func (w *BranchWatcher) statFiles() []fs.FileInfo {
	infos := make([]fs.FileInfo, len(w.files))
	for i, file := range w.files {
		infos[i], _ = os.Stat(file) // At most two of them exist.
	}
	return infos
}

// firstHead returns the commit at which a branch was made, or "" if the checkout keeps no log of that.
func (w *BranchWatcher) firstHead(ctx context.Context, repo, branch string) string {
	ctx, cancel := context.WithTimeout(ctx, headLimit)
	defer cancel()
	// This fails if the branch is gone, which leaves the log empty.
	log, _ := confinedGit(ctx, w.Confine, repo, "--git-dir=.git", "rev-list", "--walk-reflogs", "refs/heads/"+branch, "--")
	commits := strings.Fields(log)
	if len(commits) == 0 {
		return ""
	}
	return commits[len(commits)-1]
}
