package setup

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/util/searchpath"
	"feature-factory/prime/util/unattended"
)

// commandTimeout ends a program that hangs, such as one waiting for a login.
const commandTimeout = time.Minute

// lookPath returns where name is on getenv's PATH, or "".
func lookPath(getenv func(string) string, name string) string {
	return searchpath.Find(getenv("PATH"), name)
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
	cmd.Dir = getenv("HOME")
	for _, variable := range slices.Concat(os.Environ(), []string{"HOME", "PATH", "TMUX"}) {
		if key, _, _ := strings.Cut(variable, "="); getenv(key) != "" {
			cmd.Env = append(cmd.Env, key+"="+getenv(key))
		}
	}
	out, err := unattended.CombinedOutput(cmd)
	out = strings.TrimSpace(out)
	if err != nil {
		return "", fmt.Errorf("%w: %.300s", err, out)
	}
	return out, nil
}
