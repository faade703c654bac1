package sim

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A bare is a real repository.
type bare struct {
	dir      string
	branches map[string]string // It has the commit of each branch.
	refFiles []byte            // The files of the refs held this when branches was read.
}

func (b *bare) run(args ...string) (string, error) {
	options := []string{"--git-dir", b.dir, "-c", "user.name=GitHub", "-c", "user.email=noreply@github.example"}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

// readBranches updates branches. Every request calls it, so it starts git only if the files of the refs have changed.
// That saves the tests thousands of processes.
func (b *bare) readBranches() error {
	var files []byte
	for _, root := range []string{"refs/heads", "packed-refs", "reftable/tables.list"} {
		_ = filepath.WalkDir(filepath.Join(b.dir, root), func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			files = append(append(files, path...), content...)
			return nil
		})
	}
	if bytes.Equal(files, b.refFiles) {
		return nil
	}
	out, err := b.run("for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads")
	if err != nil {
		return err
	}
	b.refFiles = files
	b.branches = map[string]string{}
	for line := range strings.Lines(out) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		b.branches[name] = commit
	}
	return nil
}

// A trial is what merging a head into a base would come to.
type trial struct {
	tree      string // It is unset for a conflict.
	contained bool   // The base has the head already.
}

func (b *bare) tryMerge(base, head string) (trial, error) {
	switch fork, err := b.run("merge-base", base, head); {
	case err != nil:
		return trial{}, err
	case fork == head:
		return trial{contained: true}, nil
	case fork == base:
		return trial{tree: head + "^{tree}"}, nil
	}
	tree, err := b.run("merge-tree", "--write-tree", base, head)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return trial{}, nil
	}
	return trial{tree: tree}, err
}

// replay copies onto base the commits of head that it lacks, and returns the last copy. They must have no merge among them.
func (b *bare) replay(base, head string) (tip string, err error) {
	listed, err := b.run("log", "--reverse", "--format=%H %s", base+".."+head, "--")
	if err != nil {
		return "", err
	}
	tip = base
	for line := range strings.Lines(listed) {
		commit, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		merged, err := b.tryMerge(base, commit)
		if err != nil {
			return "", err
		}
		if tip, err = b.run("commit-tree", merged.tree, "-m", subject, "-p", tip); err != nil {
			return "", err
		}
	}
	return tip, nil
}
