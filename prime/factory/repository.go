package factory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The functions here read git's files and start no process, because every command uses them.

// Repository returns the name that all worktrees of the checkout at root have in
// common. It is the main checkout's top level or, where the common git directory
// lies in none, that directory. A checkout that has gone is named by root.
func Repository(root string) string {
	dir := commonDir(root)
	if filepath.Base(dir) == ".git" {
		return filepath.Dir(dir)
	}
	return dir
}

// Worktrees returns root, and then the top level of each other checkout of its repository.
func Worktrees(root string) []string {
	roots := []string{root}
	common := commonDir(root)
	add := func(dotGit string) {
		if other := filepath.Dir(dotGit); filepath.Base(dotGit) == ".git" && !slices.Contains(roots, other) {
			roots = append(roots, other)
		}
	}
	add(common)
	linked, _ := os.ReadDir(filepath.Join(common, "worktrees")) // The folder is absent if there are none.
	for _, entry := range linked {
		add(follow(filepath.Join(common, "worktrees", entry.Name(), "gitdir")))
	}
	return roots
}

func commonDir(root string) string {
	dir := filepath.Join(root, ".git")
	if target := follow(dir); target != "" {
		dir = target
	}
	if common := follow(filepath.Join(dir, "commondir")); common != "" {
		return common
	}
	return physical(dir)
}

// follow returns the path that one of git's pointer files holds, or "" if file is none.
func follow(file string) string {
	data, err := ReadFile(filepath.Split(file))
	if err != nil {
		return ""
	}
	path := strings.TrimPrefix(strings.TrimRight(string(data), "\r\n"), "gitdir: ")
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return physical(path)
}

// physical resolves the symbolic links in path, if it exists.
func physical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
