package clone

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"feature-factory/prime/util/files"
	"feature-factory/prime/util/lazy"
)

// A pointer is what a commit holds in place of a file that is kept in Git LFS.
type pointer struct {
	path string
	oid  string // the SHA-256 of the content
}

// Git LFS accepts a blob as a pointer only if its size in bytes is within these bounds.
const (
	shortestPointer = 100
	longestPointer  = 1023
)

const pointerText lazy.Regexp = `^version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*` +
	`oid sha256:([0-9a-f]{64})\r?\nsize [1-9]\d*\s*$`

// pointers returns the entries whose text has the form of a pointer.
func (g repo) pointers(ctx context.Context, entries []entry) ([]pointer, error) {
	var paths, blobs []string
	for _, e := range entries {
		if e.size >= shortestPointer && e.size <= longestPointer {
			paths = append(paths, e.path)
			blobs = append(blobs, e.object)
		}
	}
	texts, err := g.texts(ctx, blobs...)
	var found []pointer
	for i, text := range texts {
		if groups := pointerText.Groups(text); groups != nil {
			found = append(found, pointer{path: paths[i], oid: groups[1]})
		}
	}
	return found, err
}

// tracked returns the pointers that a checkout of commit replaces by their content. Any other is only text, such as a fixture.
func (g repo) tracked(ctx context.Context, commit string, pointers []pointer) ([]pointer, error) {
	var paths []string
	for _, p := range pointers {
		paths = append(paths, p.path)
	}
	filters, err := g.attribute(ctx, commit, "filter", paths)
	return slices.DeleteFunc(slices.Clone(pointers), func(p pointer) bool { return filters[p.path] != "lfs" }), err
}

// in returns where a git directory keeps the content.
func (p pointer) in(gitDir string) string {
	return filepath.Join(gitDir, "lfs", "objects", p.oid[:2], p.oid[2:4], p.oid)
}

// missingFrom returns the pointers whose content a git directory does not have.
func missingFrom(gitDir string, pointers []pointer) []pointer {
	return slices.DeleteFunc(slices.Clone(pointers), func(p pointer) bool { return !absent(p.in(gitDir)) })
}

// An opener opens the content of a pointer.
type opener func(pointer) (*os.File, error)

// contentIn opens content in a git directory that is trusted.
func contentIn(gitDir string) opener {
	return func(p pointer) (*os.File, error) { return files.OpenRegular(filepath.Split(p.in(gitDir))) }
}

// sessionContent opens content in the session's clone, whose links could lead to the large files of any other repository.
func (r Revision) sessionContent(p pointer) (*os.File, error) {
	return files.OpenRegular(r.Work(), p.in(".git"))
}

// copyContent copies to a git directory what it lacks, as far as open has it undamaged.
func copyContent(open opener, to string, pointers []pointer) error {
	for _, p := range missingFrom(to, pointers) {
		if err := p.copy(open, to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return diskFailure(err)
		}
	}
	return nil
}

func (p pointer) copy(open opener, to string) error {
	content, err := open(p)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(p.in(to)), 0o700); err != nil {
		return err
	}
	copied, err := renameio.NewPendingFile(p.in(to), renameio.WithTempDir(to))
	if err != nil {
		return err
	}
	defer copied.Cleanup() //nolint:errcheck // a file that stays is in nobody's way
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(copied, sum), content); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != p.oid {
		return nil // Damaged content is left out, as missing content is.
	}
	return copied.CloseAtomicallyReplace()
}

// copyContentToSession gives the session's copy the store's content. Through a hard link, a run could change the store's.
func (s source) copyContentToSession(pointers []pointer) error {
	for _, p := range missingFrom(s.gitDir, pointers) {
		if err := s.confinement.check(p.in(s.gitDir)); err != nil {
			return err
		}
	}
	return copyContent(contentIn(s.store), s.gitDir, pointers)
}

// presentIn returns the pointers whose content a git directory has.
func presentIn(gitDir string, pointers []pointer) []pointer {
	return slices.DeleteFunc(slices.Clone(pointers), func(p pointer) bool { return absent(p.in(gitDir)) })
}
