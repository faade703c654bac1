package setup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// A file is what a path held when the plan was made.
type file struct {
	path   string
	data   []byte
	exists bool
}

func readFile(path string) (file, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file{path: path}, nil
	}
	return file{path: path, data: data, exists: true}, err
}

// unchanged returns an error if the file has been edited since the plan was made, as while the user was being asked.
func (f file) unchanged() error {
	now, err := readFile(f.path)
	if err == nil && !bytes.Equal(now.data, f.data) {
		return errors.New("the file changed meanwhile: run setup again")
	}
	return err
}

// overwrite replaces f, unless it has changed.
func (f file) overwrite(data []byte) error {
	if err := f.unchanged(); err != nil {
		return err
	}
	return replace(f.path, data)
}

// owns reports whether f is exactly as setup left it.
func (r *record) owns(f file) bool { return f.exists && r.Files[f.path].Sum == sum(f.data) }

// write replaces f, and first backs up any content that is not setup's own.
func (r *record) write(f file, data []byte) error {
	if err := errors.Join(f.unchanged(), r.makeDir(filepath.Dir(f.path))); err != nil {
		return err
	}
	previous, known := r.Files[f.path]
	next := written{Sum: sum(data)}
	switch {
	case r.owns(f):
		next.Backup = previous.Backup
	case f.exists:
		next.Backup = backupPath(f.path)
		if err := replace(next.Backup, f.data); err != nil {
			return err
		}
		if known { // The user has edited what setup wrote, so undoing must never roll this file back.
			next.Sum = ""
		}
	}
	if err := replace(f.path, data); err != nil {
		return err
	}
	r.Files[f.path] = next
	return nil
}

// describe says what writing f would do, for the plan.
func (r *record) describe(f file) string {
	switch {
	case !f.exists:
		return "create " + f.path
	case r.owns(f):
		return "update " + f.path
	}
	return fmt.Sprintf("edit %s (backup: %s)", f.path, filepath.Base(backupPath(f.path)))
}

// provide plans a file that is setup's to write until the user edits it.
func (p *plan) provide(path string, data []byte, why string) error {
	f, err := readFile(path)
	if err != nil {
		return err
	}
	outdated := p.record.owns(f) && !bytes.Equal(f.data, data)
	if !f.exists || outdated {
		p.add(p.record.describe(f)+": "+why, func(context.Context) error { return p.record.write(f, data) })
	}
	return nil
}

// original returns what f was before setup wrote it, and whether f can go back to that
// without losing an edit. The original of a file that setup made does not exist.
func (r *record) original(f file) (before file, revertible bool) {
	name := r.Files[f.path].Backup
	if !r.owns(f) || name == "" {
		return file{}, r.owns(f)
	}
	backup, err := readFile(name)
	return backup, err == nil && backup.exists
}

// revertFiles plans to put back every file that is still as setup left it.
func (p *plan) revertFiles() error {
	for _, path := range slices.Sorted(maps.Keys(p.record.Files)) {
		f, err := readFile(path)
		if err != nil {
			return err
		}
		switch backup, revertible := p.record.original(f); {
		case !f.exists:
		case !revertible:
			p.note("%s is kept: it holds changes of your own.", path)
		case backup.exists:
			p.add("restore "+path+" from its backup", func(context.Context) error {
				if err := f.overwrite(backup.data); err != nil {
					return err
				}
				delete(p.record.Files, path)
				return os.Remove(backup.path)
			})
		default:
			p.add("remove "+path, func(context.Context) error {
				if err := f.unchanged(); err != nil {
					return err
				}
				return os.Remove(realPath(path))
			})
		}
	}
	return nil
}

// replace writes a file atomically, through any link. It keeps the mode of one
// that exists, and a new one is private.
func replace(path string, data []byte) error {
	path = realPath(path)
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// realPath resolves the links in as much of path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(realPath(dir), filepath.Base(path))
	}
	return path
}

// backupPath returns a name for a backup of path that no file has yet.
func backupPath(path string) string {
	name := path + ".bak"
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s.bak%d", path, n)
	}
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
