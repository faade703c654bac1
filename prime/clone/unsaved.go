package clone

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/clip"
)

// Unsaved says what deleting the sandbox at dir would lose, in a clause such as "it has
// 2 commits that exist nowhere else", or returns "". If it cannot tell, the clause says that. It looks for:
//
//   - edits, untracked files and unfinished merges in any worktree, even those that the index hides;
//   - stashes, and the commits, branches, tags and LFS files that the repository at elsewhere lacks;
//   - worktrees outside dir, which would stop working;
//   - such work in submodules and in other repositories inside dir, against their own remotes.
//
// Any other file that git ignores is taken for the product of a build. An empty elsewhere holds nothing.
func Unsaved(ctx context.Context, c *Confinement, dir, elsewhere string) string {
	if elsewhere != "" && factory.Repository(elsewhere) == factory.Repository(dir) {
		elsewhere = ""
	}
	return audit{env: os.Environ(), confinement: c, dir: dir, elsewhere: elsewhere, ownBranches: factoryBranches}.unsaved(ctx)
}

// Unsaved is the function [Unsaved] for the session's clone, against what the remote
// had at the last fetch. It uses no network, and needs only Dir, Env and Confinement.
func (r Revision) Unsaved(ctx context.Context) string {
	entries, _ := os.ReadDir(r.Dir) // If it cannot be read, neither can the clone, which says why.
	ours := []string{r.Work(), r.draftDir(), r.cleanDir(), r.mergeDir(), r.noteFile()}
	for _, entry := range entries {
		if path := filepath.Join(r.Dir, entry.Name()); !slices.Contains(ours, path) && !strings.HasPrefix(entry.Name(), ".") {
			return "it has " + displayPath(path) + " beside it"
		}
	}
	return audit{
		env: r.Env, confinement: r.Confinement, dir: r.Work(), elsewhere: r.cleanDir(), ownBranches: markedBranches,
		except: []string{startRef, sessionRef, mergedRef, seedRef},
	}.unsaved(ctx)
}

// confinedAuditLimit bounds the audit of a confined run's clone, where a FIFO or a filter can keep git waiting for ever.
const confinedAuditLimit = time.Minute

// An audit finds what exists only in one clone.
type audit struct {
	env         []string
	confinement *Confinement
	dir         string
	elsewhere   string   // the repository that keeps what is saved; "" for none
	except      []string // refs of elsewhere that do not show that a commit is saved
	// ownBranches returns those of the clone's branches that the run itself has made.
	ownBranches func(ctx context.Context, g repo, all []string) ([]string, error)
}

func (a audit) git() repo { return a.at(a.dir) }

func (a audit) at(dir string) repo { return readOnly(dir, a.env).under(a.confinement) }

// keeper returns the repository elsewhere. It is trusted unless it lies in the confined folder too.
func (a audit) keeper() repo {
	if a.confinement != nil && a.elsewhere != a.confinement.Root {
		return readOnly(a.elsewhere, a.env)
	}
	return a.at(a.elsewhere)
}

func (a audit) unsaved(ctx context.Context) string {
	if entries, err := os.ReadDir(a.dir); absent(a.dir) || err == nil && len(entries) == 0 {
		return ""
	}
	var err error
	if a.dir, err = filepath.EvalSymlinks(a.dir); err != nil { // Git records its worktrees by their physical paths.
		return cannotTell(err)
	}
	if err := a.confinement.check(a.dir); err != nil {
		return cannotTell(err)
	}
	if a.confinement != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, confinedAuditLimit)
		defer cancel()
	}
	var lost []string
	for _, find := range []func(context.Context) (string, error){a.inWorktrees, a.stash, a.inRefs, a.largeFiles, a.inNested} {
		found, err := find(ctx)
		if err != nil {
			return cannotTell(err)
		}
		if found != "" {
			lost = append(lost, found)
		}
	}
	if len(lost) == 0 {
		return ""
	}
	return "it has " + strings.Join(lost, " and ")
}

func cannotTell(err error) string {
	return "what it holds cannot be told (" + clip.HeadWords(strings.Join(strings.Fields(err.Error()), " "), 300) + ")"
}

// worktrees returns those of the clone's work trees that still exist, its own first.
func (a audit) worktrees() []string { return slices.DeleteFunc(factory.Worktrees(a.dir), absent) }

func (a audit) inWorktrees(ctx context.Context) (string, error) {
	for _, tree := range a.worktrees() {
		if !within(tree+"/", a.dir+"/") {
			return "a linked worktree, " + displayPath(tree), nil
		}
		if found, err := uncommittedIn(ctx, a.at(tree)); err != nil || found != "" {
			return found, err
		}
	}
	return "", nil
}

func (a audit) stash(ctx context.Context) (string, error) {
	if stash, err := a.git().commit(ctx, "refs/stash"); stash == "" {
		return "", err
	}
	return "a stash", nil
}

// inRefs names the commits that only the clone has. If there are none, it names a branch or a tag that only it has.
func (a audit) inRefs(ctx context.Context) (string, error) {
	switch n, err := a.countUnsavedCommits(ctx, "--exclude="+keptRefs+"*", "--all"); {
	case err != nil:
		return "", err
	case n == 1:
		return "a commit that exists nowhere else", nil
	case n > 1:
		return fmt.Sprintf("%d commits that exist nowhere else", n), nil
	}
	if n, err := a.countUnsavedCommits(ctx, "--all"); err != nil {
		return "", err
	} else if n > 0 {
		return "earlier edits or commits, which are saved under " + keptRefs, nil
	}
	return a.unsavedRef(ctx)
}

// countUnsavedCommits counts the commits that some of the clone's refs reach, and that elsewhere does not keep.
func (a audit) countUnsavedCommits(ctx context.Context, refs ...string) (int, error) {
	// With --all come the detached heads of all worktrees, but the other refs only of the one that is asked.
	listTips := slices.Concat([]string{"rev-list", "--no-walk", "--exclude=refs/remotes/*", "--exclude=refs/stash"}, refs)
	var tips []string
	for _, tree := range a.worktrees() {
		listed, err := a.at(tree).run(ctx, listTips...)
		if err != nil {
			return 0, err
		}
		tips = append(tips, strings.Fields(listed)...)
	}
	if len(tips) == 0 {
		return 0, nil
	}
	slices.Sort(tips)
	g := a.git()
	args := append([]string{"rev-list", "--count"}, slices.Compact(tips)...)
	if a.elsewhere != "" {
		objects, err := g.path(ctx, "objects")
		if err != nil {
			return 0, err
		}
		g = a.at(a.elsewhere).withAlternate(objects)
		args = append(args, "--not")
		for _, ref := range a.except {
			args = append(args, "--exclude="+ref)
		}
		args = append(args, "--glob=refs/*")
	}
	count, err := g.run(ctx, append(args, "--")...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(count)
}

// unsavedRef names a branch or a tag that someone has added to the clone.
func (a audit) unsavedRef(ctx context.Context) (string, error) {
	if a.elsewhere == "" {
		return "", nil
	}
	here, err := branchesAndTags(ctx, a.git())
	if err != nil {
		return "", err
	}
	there, err := branchesAndTags(ctx, a.at(a.elsewhere))
	if err != nil {
		return "", err
	}
	var branches []string
	for ref, object := range here {
		if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok && there[ref] != object {
			return "the tag " + displayPath(tag), nil
		}
		if branch, ok := strings.CutPrefix(ref, heads); ok && there[ref] == "" {
			branches = append(branches, branch)
		}
	}
	slices.Sort(branches)
	own, err := a.ownBranches(ctx, a.git(), branches)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(branches, func(branch string) bool { return !slices.Contains(own, branch) }); i >= 0 {
		return "the branch " + displayPath(branches[i]), nil
	}
	return "", nil
}

// branchesAndTags returns the object of each branch and tag, by the ref's full name.
func branchesAndTags(ctx context.Context, g repo) (map[string]string, error) {
	listed, err := g.runUnbounded(ctx, "for-each-ref", "--format=%(refname) %(objectname)", heads, "refs/tags/")
	objects := map[string]string{}
	for line := range strings.Lines(listed) {
		ref, object, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		objects[ref] = object
	}
	return objects, err
}

// factoryBranches returns the branches that are named as the feature skill names a feature's and its slices'.
func factoryBranches(_ context.Context, _ repo, all []string) ([]string, error) {
	return slices.DeleteFunc(slices.Clone(all), func(branch string) bool {
		return !strings.HasPrefix(branch, "feature/") && !strings.HasPrefix(branch, "factory/")
	}), nil
}

// branchMark ends the name of the setting that marks a branch which a revision's clone was given.
const branchMark = ".given"

// markedBranches returns the branches that [Revision.Prepare] has marked.
// An earlier release marked none, and all the branches of such a clone count as its own.
func markedBranches(ctx context.Context, g repo, all []string) ([]string, error) {
	listed, err := g.find(ctx, "config", "--local", "--null", "--name-only", "--get-regexp", `^branch\..*\`+branchMark+`$`)
	if listed == "" {
		return all, err
	}
	var marked []string
	for _, key := range records(listed) {
		marked = append(marked, strings.TrimSuffix(strings.TrimPrefix(key, "branch."), branchMark))
	}
	return marked, nil
}

// largeFiles looks for the content of Git LFS's files, of which a commit holds only a pointer.
func (a audit) largeFiles(ctx context.Context) (string, error) {
	here, err := largeFileStore(ctx, a.git())
	if err != nil || absent(here) {
		return "", err
	}
	var there string
	if a.elsewhere != "" {
		if there, err = largeFileStore(ctx, a.keeper()); err != nil {
			return "", err
		}
	}
	var found string
	err = fs.WalkDir(os.DirFS(here), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (there == "" || absent(filepath.Join(there, name))) {
			found = "files of Git LFS that may exist nowhere else"
			return fs.SkipAll
		}
		return err
	})
	return found, err
}

func largeFileStore(ctx context.Context, g repo) (string, error) {
	common, err := g.commonDir(ctx)
	return filepath.Join(common, "lfs", "objects"), err
}
