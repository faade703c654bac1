package clone

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
)

// Leftovers are what bootstrap or verify leaves in the session's clone or in its submodules.
// They must neither count as the session's work, nor be swept into its next commit.

// A treeNote is the state of a work tree before a script. That of the session's clone is on disk while the script runs.
type treeNote struct {
	Head       string
	Dirty      []string            // Dirty has the paths that were edited or untracked.
	Submodules map[string]treeNote `json:",omitempty"` // Submodules has those that are checked out, by path.
}

func (r Revision) noteFile() string { return filepath.Join(r.Dir, "before-script.json") }

func (r Revision) noteTree(ctx context.Context) (treeNote, error) {
	note, err := noteOf(ctx, r.work())
	if err != nil {
		return note, err
	}
	data, _ := json.Marshal(note) // It holds only strings.
	return note, diskFailure(renameio.WriteFile(r.noteFile(), data, 0o600))
}

// ownStatus leaves what is inside a submodule to the submodule's own status.
const ownStatus = "--ignore-submodules=dirty"

func noteOf(ctx context.Context, tree repo) (note treeNote, err error) {
	if note.Head, err = tree.commit(ctx, "HEAD"); err != nil {
		return note, err
	}
	status, err := tree.status(ctx, ownStatus)
	if err != nil {
		return note, err
	}
	for _, line := range status {
		note.Dirty = append(note.Dirty, statusPath(line))
	}
	paths, err := checkedOutSubmodules(ctx, tree)
	if err != nil {
		return note, err
	}
	note.Submodules = map[string]treeNote{}
	for _, path := range paths {
		if note.Submodules[path], err = noteOf(ctx, tree.inside(path)); err != nil {
			return note, err
		}
	}
	return note, nil
}

func statusPath(line string) string { return line[len("?? "):] }

// leftovers returns the paths in a work tree that have become dirty since the note.
func leftovers(ctx context.Context, tree repo, before treeNote) (untracked, edited []string, err error) {
	status, err := tree.status(ctx, ownStatus)
	for _, line := range status {
		path := statusPath(line)
		// Git lists a folder or the files in it, according to whether it tracks any of them.
		if slices.ContainsFunc(before.Dirty, func(dirty string) bool { return within(path, dirty) || within(dirty, path) }) {
			continue
		}
		if strings.HasPrefix(line, "??") {
			untracked = append(untracked, path)
		} else {
			edited = append(edited, path)
		}
	}
	return untracked, edited, err
}

func within(path, folder string) bool {
	return path == folder || strings.HasSuffix(folder, "/") && strings.HasPrefix(path, folder)
}

// clearLeftovers has git ignore the files that a script made, and undoes its edits, as of a lock file.
func (r Revision) clearLeftovers(ctx context.Context, before treeNote) error {
	if err := r.clearTree(ctx, r.work(), before, undoEdits); err != nil {
		return err
	}
	return diskFailure(os.Remove(r.noteFile()))
}

// recoverLeftovers deals with a script that a crash cut off. Someone may have worked
// in the clone since, so it undoes no edit, and ignores nothing after a new commit.
func (r Revision) recoverLeftovers(ctx context.Context) error {
	data, err := os.ReadFile(r.noteFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var before treeNote
	if err == nil && json.Unmarshal(data, &before) == nil { // Without the note, leftovers cannot be told from work.
		head, err := r.work().commit(ctx, "HEAD")
		if err != nil {
			return err
		}
		if head == before.Head {
			if err := r.clearTree(ctx, r.work(), before, leaveEdits); err != nil {
				return err
			}
		}
	}
	return diskFailure(os.Remove(r.noteFile()))
}

// An editPolicy says what becomes of the tracked files that have changed since a note was taken.
type editPolicy int

const (
	leaveEdits editPolicy = iota
	undoEdits
)

// clearTree clears the leftovers from one work tree and its submodules.
func (r Revision) clearTree(ctx context.Context, tree repo, before treeNote, policy editPolicy) error {
	submodules, err := checkedOutSubmodules(ctx, tree)
	if err != nil {
		return err
	}
	for _, path := range submodules {
		// One that the script has checked out has no note, and all that is in it is the script's.
		note := before.Submodules[path]
		sub := tree.inside(path)
		if err := r.clearTree(ctx, sub, note, policy); err != nil {
			return err
		}
		if policy == undoEdits && note.Head != "" {
			if err := r.moveBack(ctx, sub, note.Head); err != nil {
				return err
			}
		}
	}
	untracked, edited, err := leftovers(ctx, tree, before)
	if err != nil {
		return err
	}
	if policy == leaveEdits {
		edited = nil
	}
	// Leftovers cannot be told from what a person wrote while the script ran.
	if r.Attended && len(untracked)+len(edited) > 0 {
		if err := keepEdits(ctx, tree); err != nil {
			return err
		}
	}
	for paths := range slices.Chunk(edited, pathsAtOnce) {
		restore := append([]string{"restore", "--quiet", "--source=HEAD", "--staged", "--worktree", "--"}, paths...)
		if err := tree.withEnv("GIT_LITERAL_PATHSPECS=1").do(ctx, restore...); err != nil {
			return err
		}
	}
	return ignore(ctx, tree, untracked)
}

// moveBack returns a submodule to its commit, if a script has moved it as `git submodule update --remote` does.
func (r Revision) moveBack(ctx context.Context, submodule repo, commit string) error {
	if head, err := submodule.commit(ctx, "HEAD"); err != nil || head == commit {
		return err
	}
	if r.Attended {
		if err := keepWork(ctx, submodule); err != nil {
			return err
		}
	}
	if err := submodule.do(ctx, "checkout", "--quiet", "--detach", commit, "--"); !refusal.Is(err) {
		return err
	}
	return nil // Edits are in the way, which its parent's status shows.
}

// ignore adds paths to a work tree's own list of ignored files.
func ignore(ctx context.Context, tree repo, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	file, err := tree.path(ctx, "info/exclude")
	if err != nil {
		return err
	}
	rules, _ := factory.ReadFile(filepath.Split(file)) // At first there is none.
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	for _, path := range paths {
		rules = append(rules, "\n/"+literal.Replace(path)...)
	}
	return diskFailure(errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), renameio.WriteFile(file, append(rules, '\n'), 0o600)))
}
