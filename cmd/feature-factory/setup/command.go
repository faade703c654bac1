package setup

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// commandTimeout ends a program that hangs, such as one waiting for a login.
const commandTimeout = time.Minute

// lookPath returns where name is on getenv's PATH, or "".
func lookPath(getenv func(string) string, name string) string {
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue // the working directory is a repository, whose files are not ours to run
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// execute runs a program in the home directory, away from any project's
// settings, with the environment as getenv has it. It returns what was printed.
func execute(ctx context.Context, getenv func(string) string, name string, args ...string) (string, error) {
	path := lookPath(getenv, name)
	if path == "" {
		return "", fmt.Errorf("%s is not on PATH", name)
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.WaitDelay = getenv("HOME"), time.Second
	for _, variable := range slices.Concat(os.Environ(), []string{"HOME", "PATH", "TMUX"}) {
		if key, _, _ := strings.Cut(variable, "="); getenv(key) != "" {
			cmd.Env = append(cmd.Env, key+"="+getenv(key))
		}
	}
	out, err := cmd.CombinedOutput()
	if out = bytes.TrimSpace(out); err != nil {
		return "", fmt.Errorf("%w: %.300s", err, out)
	}
	return string(out), nil
}
