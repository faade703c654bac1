package sim

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// resolver turns 42, #42 and that URL into run 42, and leaves other requests alone.
const resolver = `printf '%s\n' "$FACTORY_INPUT" | sed -nE '1s@^(#|https?://.*/issues/)?([0-9]+)/?$@{"run_id":"\2","title":"Issue \2","body":"A simulated issue."}@p'`

// NewRepo makes dir/shop, a repository that is ready for the factory, and returns
// its physical path. Its branch main has one commit, pushed to a bare origin beside it.
func NewRepo(dir string) (path string, err error) {
	path, err = filepath.Abs(filepath.Join(dir, "shop"))
	if err != nil {
		return "", fmt.Errorf("make scratch repository: %w", err)
	}
	err = errors.Join(
		writeFile(filepath.Join(path, "README.md"), "# shop\n\nA scratch repository.\n"),
		writeFile(filepath.Join(path, ".gitignore"), ".factory/\n/.factory-sandboxes/\n"),
		writeJSON(filepath.Join(path, ".factory.json"), object{"resolve": resolver, "verify": "true"}),
		gitAll(path,
			[]string{"init", "--template=", "--initial-branch=main"},
			[]string{"add", "."},
			[]string{"commit", "-m", "Open the shop"},
			[]string{"clone", "--template=", "--bare", ".", path + ".git"},
			[]string{"remote", "add", "--fetch", "--master=main", "origin", path + ".git"},
			[]string{"branch", "--set-upstream-to=origin/main"}))
	if err != nil {
		return "", fmt.Errorf("make scratch repository: %w", err)
	}
	return filepath.EvalSymlinks(path)
}

// Env returns the variables that a run needs, with values that open nothing.
func Env() []string {
	return []string{"GH_TOKEN=simulated-token-0123456789", "FACTORY_PUBLISHING_IDENTITY=simulated-bot"}
}

// git runs git without the user's configuration, identity or hooks.
func git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{
		"-c", "user.name=Simulated Prime", "-c", "user.email=sim@example.invalid",
		"-c", "core.excludesFile=" + os.DevNull, "-c", "maintenance.auto=false",
	}, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func gitAll(dir string, commands ...[]string) error {
	for _, args := range commands {
		if _, err := git(dir, args...); err != nil {
			return err
		}
	}
	return nil
}
