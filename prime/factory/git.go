package factory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

// gitContext lists what ties git to one repository or one command: the names from
// `git rev-parse --local-env-vars` that hold no settings, and those that hooks are given.
var gitContext = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES=", "GIT_COMMON_DIR=", "GIT_CONFIG=", "GIT_DIR=", "GIT_GRAFT_FILE=",
	"GIT_IMPLICIT_WORK_TREE=", "GIT_INDEX_FILE=", "GIT_INTERNAL_SUPER_PREFIX=", "GIT_NO_REPLACE_OBJECTS=",
	"GIT_OBJECT_DIRECTORY=", "GIT_PREFIX=", "GIT_REPLACE_REF_BASE=", "GIT_SHALLOW_FILE=", "GIT_WORK_TREE=",

	"GIT_AUTHOR_DATE=", "GIT_COMMITTER_DATE=", "GIT_CHERRY_PICK_HELP=", "GIT_NAMESPACE=", "GIT_PROTOCOL=", "GIT_PUSH_CERT",
	"GIT_PUSH_OPTION_", "GIT_QUARANTINE_PATH=", "GIT_REFLOG_ACTION=", "GITHEAD_",
}

// WithoutGitContext returns env less what a git command gives to its hooks and
// aliases, which would point every later git command at that command's repository,
// index and author. The user's own settings stay.
func WithoutGitContext(env []string) []string {
	among := func(prefixes ...string) func(string) bool {
		return func(entry string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
		}
	}
	// A user may set the rest too, so they are dropped only if another variable shows that git has set them.
	drop := slices.Clone(gitContext)
	if slices.ContainsFunc(env, among(gitContext...)) {
		drop = append(drop, "GIT_CONFIG_PARAMETERS=", "GIT_EDITOR=", "GIT_EXEC_PATH=")
	}
	if slices.ContainsFunc(env, among("GIT_AUTHOR_DATE=")) {
		drop = append(drop, "GIT_AUTHOR_NAME=", "GIT_AUTHOR_EMAIL=")
	}
	return slices.DeleteFunc(slices.Clone(env), among(drop...))
}

// git runs a command that only reads the checkout at root. It may use no
// transport, since a partial clone would fetch any object that it lacks.
func git(ctx context.Context, root string, args ...string) (string, error) {
	return confinedGit(ctx, nil, root, args...)
}

// confinedGit is [git] for a checkout that a confined run may have written. confine, unless it is nil, rewrites the command.
func confinedGit(ctx context.Context, confine func(*exec.Cmd) error, root string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", root}, args...)...)
	cmd.Env = append(WithoutGitContext(os.Environ()), "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1")
	if confine != nil {
		if err := confine(cmd); err != nil {
			return "", err
		}
		runtime.LockOSThread() // A sandbox ends with the thread that has started it.
		defer runtime.UnlockOSThread()
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w", bytes.TrimSpace(exit.Stderr), err)
	}
	return string(out), err
}

func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}
