package confinetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/prime/util/unattended"
)

// nobody is the id of the user and the group that own nothing. It needs no account.
const nobody = 65534

// RerunAsNonRoot runs the test again as a user without privileges if the tests run as root, and reports whether it did.
// The test has then passed, failed or been skipped as its second run was, and must return:
//
//	if confinetest.RerunAsNonRoot(t) {
//		return
//	}
//
// The second run starts in an empty folder, which is also its HOME and TMPDIR. Its PATH has only the folders that
// everyone can reach.
func RerunAsNonRoot(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		return false
	}
	home := scratchHome(t)
	// The test binary lies in a folder of root's, which this link gets past.
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run="+onlyPattern(t.Name()))
	if deadline, found := t.Deadline(); found {
		cmd.Args = append(cmd.Args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	if testing.Short() {
		cmd.Args = append(cmd.Args, "-test.short")
	}
	cmd.Dir = home
	cmd.Env = unattended.With(cmd.Environ(), "HOME="+home, "TMPDIR="+home, "PATH="+publicPath())
	cmd.Env = unattended.With(cmd.Env, "GORACE=atexit_sleep_ms=0") // The race detector would wait a second at the exit.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	raw, err := cmd.CombinedOutput()
	output := string(raw)
	switch {
	case err == nil && strings.Contains(output, "--- SKIP: "+t.Name()+" "):
		t.Skipf("as user %d:\n%s", nobody, output)
	case err == nil && strings.Contains(output, "--- PASS: "+t.Name()+" "):
		t.Logf("as user %d:\n%s", nobody, output)
	default:
		t.Fatalf("as user %d, the test did not pass (%v):\n%s", nobody, err, output)
	}
	return true
}

func scratchHome(t *testing.T) string {
	t.Helper()
	home, err := os.MkdirTemp("/tmp", "user") //nolint:usetesting // only root can enter the folder above t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	if err := os.Chown(home, nobody, nobody); err != nil {
		t.Fatal(err)
	}
	return home
}

// onlyPattern returns the pattern that selects one test or subtest.
func onlyPattern(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}

// publicPath returns PATH without the folders that only their owner can reach.
func publicPath() string {
	var dirs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && isPublic(dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

func isPublic(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o001 != 0 && (dir == "/" || isPublic(filepath.Dir(dir)))
}
