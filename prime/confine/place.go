package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// placeFolder makes sure that there is a real folder at name, in a folder that confined commands write.
func placeFolder(top, name string) error {
	return place(top, name, folderEntry)
}

// placeFile is [placeFolder] for a file, which is empty if it is new.
func placeFile(top, name string) error {
	return place(top, name, entry{
		fits: func(root *os.Root, name string) bool {
			info, err := root.Lstat(name)
			return err == nil && info.Mode().IsRegular()
		},
		create: func(root *os.Root, name string) error {
			file, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
			if err != nil {
				return err
			}
			return file.Close()
		},
	})
}

// placeLink is [placeFolder] for a symbolic link.
func placeLink(top, name, target string) error {
	return place(top, name, entry{
		fits: func(root *os.Root, name string) bool {
			found, err := root.Readlink(name)
			return err == nil && found == target
		},
		create: func(root *os.Root, name string) error { return root.Symlink(target, name) },
	})
}

// An entry is something that a folder must hold.
type entry struct {
	fits   func(root *os.Root, name string) bool
	create func(root *os.Root, name string) error
}

var folderEntry = entry{
	fits: func(root *os.Root, name string) bool {
		info, err := root.Lstat(name)
		return err == nil && info.IsDir()
	},
	create: func(root *os.Root, name string) error { return root.Mkdir(name, 0o700) },
}

// place puts an entry at name, and real folders on the way to it. Whatever else is in those places is removed and not
// followed. It works through an [os.Root], so that even a command that is alive in there cannot lead it outside top.
func place(top, name string, last entry) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	path := ""
	for _, step := range names(name) {
		path = filepath.Join(path, step)
		wanted := folderEntry
		if path == name {
			wanted = last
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
