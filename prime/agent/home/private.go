package home

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// maxLoginsSize is far more than any real auth.json holds.
const maxLoginsSize = 256 << 10

// draftSuffix marks a file that is still being written.
const draftSuffix = ".draft"

// A privateHome is a folder that a run writes. Its methods follow no link that they find. If a live run swaps one in
// between a look and its use, the [os.Root] still keeps them inside the folder.
type privateHome struct{ root *os.Root }

func openPrivate(dir string) (privateHome, error) {
	root, err := os.OpenRoot(dir)
	return privateHome{root}, err
}

// reclaimPrivate opens the home of a run that has ended, and undoes what would keep its logins from being read or replaced.
func reclaimPrivate(dir string) (privateHome, error) {
	if err := os.Chmod(dir, 0o700); err != nil {
		return privateHome{}, err
	}
	p, err := openPrivate(dir)
	if err != nil {
		return p, err
	}
	if err := errors.Join(p.makeFolder(agentFolder), p.remove(authFile+lockSuffix)); err != nil {
		p.close()
		return p, err
	}
	return p, nil
}

func makePrivate(dir string) (privateHome, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return privateHome{}, err
	}
	return reclaimPrivate(dir)
}

func (p privateHome) close() {
	_ = p.root.Close() // Closing a folder loses nothing.
}

// isFolder reports whether name is a folder, with only folders on the way to it.
func (p privateHome) isFolder(name string) bool {
	if name == "." {
		return true
	}
	if !p.isFolder(path.Dir(name)) {
		return false
	}
	info, err := p.root.Lstat(name)
	return err == nil && info.IsDir()
}

// makeFolder puts writable folders at name and on the way to it, in place of whatever else is there.
func (p privateHome) makeFolder(name string) error {
	folder := ""
	for step := range strings.SplitSeq(name, "/") {
		folder = path.Join(folder, step)
		info, err := p.root.Lstat(folder)
		switch {
		case err != nil:
			err = p.root.Mkdir(folder, 0o700)
		case !info.IsDir():
			err = errors.Join(p.root.Remove(folder), p.root.Mkdir(folder, 0o700))
		case info.Mode().Perm()&0o700 != 0o700:
			err = p.root.Chmod(folder, 0o700)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readLogins returns the text of the run's auth.json.
func (p privateHome) readLogins() ([]byte, error) {
	unfit := fmt.Errorf("%s is not a small plain file", authFile)
	if !p.isFolder(agentFolder) {
		return nil, unfit
	}
	seen, err := p.root.Lstat(authFile)
	if err != nil || !seen.Mode().IsRegular() || seen.Size() > maxLoginsSize {
		return nil, unfit
	}
	file, err := p.root.OpenFile(authFile, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	opened, err := file.Stat()
	if err != nil || !opened.Mode().IsRegular() || !os.SameFile(seen, opened) {
		return nil, unfit
	}
	return io.ReadAll(io.LimitReader(file, maxLoginsSize))
}

// write replaces whatever is at name with a new file, so that it never writes through a link or into a pipe.
func (p privateHome) write(name string, data []byte) error {
	if err := p.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if p.isFolder(name) {
		if err := p.remove(name); err != nil {
			return err
		}
	}
	draft := name + draftSuffix
	if err := p.remove(draft); err != nil {
		return err
	}
	file, err := p.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = p.root.Rename(draft, name)
	}
	if err != nil {
		return errors.Join(err, p.root.Remove(draft))
	}
	return nil
}

// link replaces whatever is at name with a symbolic link, which only the run is to follow.
func (p privateHome) link(name, target string) error {
	if err := p.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := p.remove(name); err != nil {
		return err
	}
	return p.root.Symlink(target, name)
}

func (p privateHome) remove(name string) error {
	if !p.isFolder(path.Dir(name)) {
		return nil
	}
	if err := p.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	err := p.root.RemoveAll(name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// The run has left a folder that cannot be emptied as it is. The second removal says what is still in the way.
	_ = fs.WalkDir(p.root.FS(), name, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = p.root.Chmod(name, 0o700)
		}
		return nil
	})
	return p.root.RemoveAll(name)
}
