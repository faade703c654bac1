package confine

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// sharedFolders stay writable on macOS, where a command cannot be given its own.
var sharedFolders = []string{"/dev", "/private/tmp", "/private/var/tmp", "/private/var/folders"}

// A profile is a program for Seatbelt, in which the last rule that matches decides.
// Paths are passed as parameters, so that none is ever read as part of the program.
type profile struct {
	rules []string
	paths []string
}

// newProfile does not look at the disk.
func newProfile(p places, deniedPorts []int) *profile {
	s := &profile{}
	s.add("(version 1)")
	s.add("(allow default)")
	s.add("(deny signal)")
	s.add("(allow signal (target same-sandbox))")
	for _, port := range deniedPorts {
		s.add(`(deny network-outbound (remote ip "*:%d"))`, port)
	}
	s.add("(deny file-write*)")
	v := seatbeltView(p)
	for _, m := range v.sorted() {
		s.addAccess(m)
	}
	// Programs look at each folder and link on the way to a file, as realpath does.
	for _, path := range waysIn(p, v) {
		s.add("(allow file-read-metadata (literal %s))", s.parameter(path))
	}
	// Rules go by path, so a command could step around one by renaming what it names, or a folder above that.
	for _, path := range withFoldersAbove(slices.Collect(maps.Keys(v))) {
		if v.at(path).kind == writable {
			s.add("(deny file-write-unlink (literal %s))", s.parameter(path))
		}
	}
	return s
}

func seatbeltView(p places) view {
	v := view{}
	mark := func(kind mountKind, paths ...string) {
		for _, path := range paths {
			if path != "" {
				v.add(mount{kind: kind, path: path})
			}
		}
	}
	mark(writable, sharedFolders...)
	mark(readOnly, realPaths(p.read)...)
	mark(writable, p.writable()...)
	mark(hidden, p.realHome.real)
	mark(hidden, realPaths(p.hide)...)
	return v
}

func (s *profile) addAccess(m mount) {
	tree := "(subpath " + s.parameter(m.path) + ")"
	switch m.kind {
	case hidden:
		s.add("(deny file-read* file-write* %s)", tree)
		s.add("(deny network-outbound (remote unix-socket %s))", tree)
	case readOnly:
		s.add("(allow file-read* %s)", tree)
		s.add("(deny file-write* %s)", tree)
		s.add("(allow network-outbound (remote unix-socket %s))", tree)
	default:
		s.add("(allow file-read* file-write* %s)", tree)
		s.add("(allow network-outbound (remote unix-socket %s))", tree)
	}
}

// waysIn returns the hidden folders and links that lead to something visible.
func waysIn(p places, v view) []string {
	paths := p.writable()
	for _, r := range p.listed() {
		if v.at(r.real).kind != hidden {
			paths = append(paths, r.real)
			paths = append(paths, r.links...)
		}
	}
	return slices.DeleteFunc(withFoldersAbove(paths), func(path string) bool { return v.at(path).kind != hidden })
}

// withFoldersAbove returns the paths and all the folders that hold them but the root, each once and in order.
func withFoldersAbove(paths []string) []string {
	var all []string
	for _, path := range paths {
		for ; len(path) > 1; path = filepath.Dir(path) {
			all = append(all, path)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s *profile) add(format string, args ...any) {
	s.rules = append(s.rules, fmt.Sprintf(format, args...))
}

// parameter returns the expression that stands for a path.
func (s *profile) parameter(path string) string {
	if !slices.Contains(s.paths, path) {
		s.paths = append(s.paths, path)
	}
	return fmt.Sprintf(`(param "PATH_%d")`, slices.Index(s.paths, path))
}

// options returns the profile as options of sandbox-exec.
func (s *profile) options() []string {
	options := []string{"-p", strings.Join(s.rules, "\n")}
	for i, path := range s.paths {
		options = append(options, "-D", fmt.Sprintf("PATH_%d=%s", i, path))
	}
	return options
}
