// Package files asks about, opens and deletes the files of a tree. It never follows a symbolic link out of the tree.
package files

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Exists reports whether anything is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path is a directory, and not a link to one.
func IsDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// OpenRegular opens a regular file that lies inside dir, where a confined run may have put anything in its place.
// Neither its name nor a symbolic link can lead outside.
func OpenRegular(dir, name string) (*os.File, error) {
	root, err := os.OpenRoot(filepath.Clean(dir) + "/") // Without the slash, it would wait on a FIFO.
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a FIFO must not block.
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", name)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Size returns the size of the files at and under some paths.
// Another process may be at work in there, so it passes over whatever cannot be read.
func Size(ctx context.Context, paths ...string) (bytes uint64) {
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					bytes += uint64(info.Size())
				}
			}
			return ctx.Err()
		})
	}
	return bytes
}

// RemoveAll is [os.RemoveAll] for a tree with read-only directories, such as Go's module cache.
func RemoveAll(ctx context.Context, path string) error {
	if err := os.RemoveAll(path); err == nil || !IsDir(path) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	err = fs.WalkDir(parent.FS(), filepath.Base(path), func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = parent.Chmod(name, 0o700) // the removal says what is still in the way
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}
