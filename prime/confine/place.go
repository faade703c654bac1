package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// An entry is what a mount needs in the folder around it. The zero entry is a folder.
type entry struct {
	file bool   // A file is empty if it is new.
	link string // link is the target of a symbolic link.
}

// place puts the entry at name, in a folder that confined commands write, and real folders on the way to it.
// Whatever else is in those places is removed and not followed. It works through an [os.Root], so that even a command
// that is alive in there cannot lead it outside top.
func (e entry) place(top, name string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	path := ""
	for _, step := range names(name) {
		path = filepath.Join(path, step)
		wanted := entry{}
		if path == name {
			wanted = e
		}
		if err := wanted.put(root, path); err != nil {
			return fmt.Errorf("prepare %s: %w", top, err)
		}
	}
	return nil
}

// put tries to create before it looks, so that it never removes what another start has just made for the same purpose.
func (e entry) put(root *os.Root, name string) error {
	err := e.create(root, name)
	if err == nil || e.fits(root, name) {
		return nil
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	if err := e.create(root, name); err != nil && !e.fits(root, name) {
		return err
	}
	return nil
}

func (e entry) create(root *os.Root, name string) error {
	if e.link != "" {
		return root.Symlink(e.link, name)
	}
	if !e.file {
		return root.Mkdir(name, 0o700)
	}
	file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (e entry) fits(root *os.Root, name string) bool {
	if e.link != "" {
		target, err := root.Readlink(name)
		return err == nil && target == e.link
	}
	info, err := root.Lstat(name)
	if err != nil {
		return false
	}
	if e.file {
		return info.Mode().IsRegular()
	}
	return info.IsDir()
}
