package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// Prime keeps sockets in TMPDIR under names of its own, and leaves them there
// when a worker is killed. So each run has a TMPDIR that goes when it ends.

// maxTempDir leaves room for the name of a worker's socket.
const maxTempDir = 49

func tempDir(r run.Run, env []string) string {
	if dir := filepath.Join(factory.Getenv(env, "TMPDIR"), r.ID); filepath.IsAbs(dir) && len(dir) <= maxTempDir {
		return dir
	}
	return filepath.Join("/tmp", r.ID)
}

// ownEnvironment returns env for processes that belong to the run alone.
func ownEnvironment(r run.Run, env []string) []string {
	return overlay(env, []string{agent.Mark(r.ID), "TMPDIR=" + tempDir(r, env)})
}

func makeTempDir(r run.Run, env []string) error {
	dir := tempDir(r, env)
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	var stat syscall.Stat_t
	if err := syscall.Lstat(dir, &stat); err != nil || int(stat.Uid) != os.Getuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	return nil
}

func (l *loop) removeTempDir(r run.Run) {
	env, _ := l.environment(l.entry) // with a broken env file, the usual place is tried
	if err := os.RemoveAll(tempDir(r, env)); err != nil {
		l.cfg.Log.Warn("cannot remove its temporary files", "run", r.ID, "error", err)
	}
}
