package processes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"feature-factory/prime/agent"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
	"feature-factory/prime/run"
)

// Overlay merges environments, of which the later ones win. An empty value overrides nothing,
// since an env file that was copied from a template has many.
func Overlay(layers ...[]string) []string {
	var env []string
	index := map[string]int{}
	for _, entry := range slices.Concat(layers...) {
		name, value, _ := strings.Cut(entry, "=")
		i, seen := index[name]
		switch {
		case !seen:
			index[name] = len(env)
			env = append(env, entry)
		case value != "":
			env[i] = entry
		}
	}
	return env
}

// SessionEnv returns the part of a run's environment that its session gets. A revision's session
// only makes commits, so it gets no token. A feature's gets the token of its repository's host.
func SessionEnv(r run.Run, env []string) []string {
	if r.IsRevision() {
		return clone.Sealed(env)
	}
	return TokenEnv(r, env)
}

// TokenEnv returns env with the token of the host of the run's repository, and with no other host's.
func TokenEnv(r run.Run, env []string) []string {
	ctx := context.Background() // The call to ssh only reads its settings.
	origin := r.Origin
	if origin.URL == "" { // Its checkout could not be read when it was recorded, and the token must go to no other host.
		origin = factory.ReadOrigin(ctx, r.Repo)
	}
	return hosts.ForRun(origin.Where(ctx), env)
}

// OwnEnv returns env for processes that belong to the run alone, and that must end with it.
func OwnEnv(runID string, env []string) []string {
	return Overlay(env, []string{agent.Mark(runID), "TMPDIR=" + TempDir(runID, env)})
}

// maxTempDir is the longest TMPDIR that leaves room for a worker's socket, whose whole path must be short.
const maxTempDir = 49

// TempDir returns a run's own TMPDIR, which is removed when the run ends.
// Prime keeps sockets there under names of its own, and leaves them behind when a worker is killed.
func TempDir(runID string, env []string) string {
	dir := filepath.Join(factory.Getenv(env, "TMPDIR"), runID)
	if filepath.IsAbs(dir) && len(dir) <= maxTempDir {
		return dir
	}
	return filepath.Join("/tmp", runID)
}

// MakeTempDir makes a run's [TempDir], unless this user has made it already.
func MakeTempDir(runID string, env []string) error {
	dir := TempDir(runID, env)
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	var stat syscall.Stat_t
	if err := syscall.Lstat(dir, &stat); err != nil || int(stat.Uid) != os.Getuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	return nil
}
