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
)

// Leftovers are what bootstrap or verify leaves in the session's clone. They must
// neither count as the session's work, nor be swept into its next commit.

// A treeNote is the state of the session's clone before a script. It is on disk while the script runs.
type treeNote struct {
	Head  string
	Dirty []string // paths
}

func (r Revision) noteFile() string { return filepath.Join(r.Dir, "before-script.json") }

func (r Revision) noteTree(ctx context.Context) (note treeNote, err error) {
	if note.Head, err = r.work().commit(ctx, "HEAD"); err != nil {
		return note, err
	}
	status, err := r.work().status(ctx)
	if err != nil {
		return note, err
	}
	for _, line := range status {
		note.Dirty = append(note.Dirty, statusPath(line))
	}
	data, _ := json.Marshal(note) // it holds only strings
	return note, diskFailure(renameio.WriteFile(r.noteFile(), data, 0o600))
}

func statusPath(line string) string { return line[len("?? "):] }

// leftovers returns the paths that have become dirty since the note.
func (r Revision) leftovers(ctx context.Context, before treeNote) (untracked, edited []string, err error) {
	status, err := r.work().status(ctx)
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
	untracked, edited, err := r.leftovers(ctx, before)
	if err != nil {
		return err
	}
	if err := r.keepIfAttended(ctx, slices.Concat(untracked, edited)); err != nil {
		return err
	}
	for paths := range slices.Chunk(edited, pathsAtOnce) {
		restore := append([]string{"restore", "--quiet", "--source=HEAD", "--staged", "--worktree", "--"}, paths...)
		if err := r.work().withEnv("GIT_LITERAL_PATHSPECS=1").do(ctx, restore...); err != nil {
			return err
		}
	}
	return r.ignore(untracked)
}

// recoverLeftovers deals with a script that a crash cut off. Someone may have worked
// in the clone since, so it undoes no edit, and ignores nothing after a new commit.
func (r Revision) recoverLeftovers(ctx context.Context) error {
	data, err := os.ReadFile(r.noteFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var before treeNote
	if err != nil || json.Unmarshal(data, &before) != nil {
		return r.ignore(nil) // without the note, leftovers cannot be told from work
	}
	head, err := r.work().commit(ctx, "HEAD")
	if err != nil {
		return err
	} else if head != before.Head {
		return r.ignore(nil)
	}
	untracked, _, err := r.leftovers(ctx, before)
	if err != nil {
		return err
	}
	if err := r.keepIfAttended(ctx, untracked); err != nil {
		return err
	}
	return r.ignore(untracked)
}

// keepIfAttended saves leftovers that cannot be told from what a person wrote while the script ran.
func (r Revision) keepIfAttended(ctx context.Context, leftovers []string) error {
	if !r.Attended || len(leftovers) == 0 {
		return nil
	}
	return keepEdits(ctx, r.work())
}

// ignore adds paths to the clone's own list of ignored files, which is the last use of the note.
func (r Revision) ignore(paths []string) error {
	if len(paths) > 0 {
		file := filepath.Join(r.Work(), ".git", "info", "exclude")
		rules, _ := os.ReadFile(file) // at first there is none
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
		for _, path := range paths {
			rules = append(rules, "\n/"+literal.Replace(path)...)
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), renameio.WriteFile(file, append(rules, '\n'), 0o600)); err != nil {
			return diskFailure(err)
		}
	}
	return diskFailure(os.Remove(r.noteFile()))
}
