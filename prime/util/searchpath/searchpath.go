// Package searchpath joins and searches a PATH that need not be this process's.
// It never finds a program through a relative directory.
package searchpath

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Join returns a PATH with each directory of the given ones once, in their order.
func Join(paths ...string) string {
	var dirs []string
	for _, path := range paths {
		for _, dir := range filepath.SplitList(path) {
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

// Find returns where the program is on path, or "". It skips relative directories,
// because the working directory is a repository, whose files are not ours to run.
func Find(path, program string) string {
	for _, dir := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) {
			return found
		}
	}
	return ""
}
