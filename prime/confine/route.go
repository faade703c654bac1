package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is the number of symbolic links after which Linux takes a path for a loop.
const maxLinks = 40

// A route is the way from a path to the file that it names.
type route struct {
	given string
	real  string      // real has no link in it.
	info  fs.FileInfo // info is nil if nothing can be found at real.
	// closed says that a folder on the way cannot be entered, so the file may be there although info is nil.
	closed bool
	links  []string // links are the symbolic links on the way.
	// aliases has, for each link, the whole path as it read when that link was met. Each is another name for real.
	aliases []string
}

// trace follows an absolute path. Unlike [filepath.EvalSymlinks], it says which links it met, and takes a missing path.
func trace(path string) route {
	r := route{given: filepath.Clean(path), real: "/"}
	rest := names(r.given)
	for len(rest) > 0 {
		next := filepath.Join(r.real, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			r.real = next
			continue
		}
		if len(r.links) == maxLinks {
			r.real = next
			return r
		}
		r.links = append(r.links, next)
		r.aliases = append(r.aliases, filepath.Join(next, filepath.Join(rest...)))
		if filepath.IsAbs(target) {
			r.real = "/"
		}
		rest = append(names(target), rest...)
	}
	info, err := os.Lstat(r.real)
	r.info = info
	r.closed = errors.Is(err, fs.ErrPermission)
	return r
}

func (r route) exists() bool { return r.info != nil }

func (r route) isDir() bool { return r.exists() && r.info.IsDir() }

// names splits a path at its slashes.
func names(path string) []string {
	return strings.FieldsFunc(path, func(c rune) bool { return c == '/' })
}

// within reports whether path is folder or lies inside it. Both must be clean.
func within(path, folder string) bool {
	rest, found := strings.CutPrefix(path, folder)
	return found && folder != "" && (rest == "" || rest[0] == '/' || folder == "/")
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) })
}

func holdsAny(folder string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return within(path, folder) })
}

// below returns the part of path that follows a folder which it is within.
func below(path, folder string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, folder), "/")
}
