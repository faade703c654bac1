package rig

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/util/shell"
)

// nobody is the id of the user and the group that own nothing. It needs no account.
const nobody = 65534

// DropPrivileges has the program run as an ordinary user, who owns the home and those folders. Call it once the
// machine's files are written, and before a service starts. It does nothing unless the tests run as root.
func (r *Rig) DropPrivileges(folders ...string) {
	r.TB.Helper()
	if os.Geteuid() != 0 {
		return
	}
	// This replaces itself with the program, so a service has the id that its starter knows.
	r.Exe = r.Program("unprivileged", fmt.Sprintf(`exec setpriv --reuid=%d --regid=%[1]d --clear-groups %s "$@"`,
		nobody, shell.Quote(r.Exe)))
	// A folder of sockets that lies outside the state directory is named after the user.
	r.Paths.Sockets = strings.Replace(r.Paths.Sockets, "/feature-factory-0-", fmt.Sprintf("/feature-factory-%d-", nobody), 1)
	Must(r.TB, os.Chmod(buildDir, 0o755))
	for _, folder := range append(folders, r.Home) {
		Must(r.TB, os.Chmod(filepath.Dir(folder), 0o755))
		Must(r.TB, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Lchown(path, nobody, nobody)
		}))
	}
}

// AwaitShell returns what the first shell line that the driver of an issue, or of a branch's revision, ran at a step printed.
func (r *Rig) AwaitShell(issue, step string) string {
	r.TB.Helper()
	ran, err := r.Prime.Await(Context(r.TB), func(e primesim.Entry) bool {
		return primesim.Is(primesim.Ran, issue)(e) && e.Step == step
	})
	if err != nil {
		r.TB.Fatalf("the driver of %q has run nothing at %s: %v", issue, step, err)
	}
	return ran.Text
}

// KillMatching does to this machine's own processes what `pkill -9 -f text` would, and returns how many it has killed.
// It works only on Linux.
func (r *Rig) KillMatching(text string) int {
	r.TB.Helper()
	entries, err := os.ReadDir("/proc")
	Must(r.TB, err)
	guard := r.GuardPID() // It has no environment.
	var matches []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		isOurs := pid == guard || slices.Contains(wordsOf(pid, "environ"), "HOME="+r.Home)
		if isOurs && strings.Contains(strings.Join(wordsOf(pid, "cmdline"), " "), text) {
			matches = append(matches, pid)
		}
	}
	for _, pid := range matches {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have died with its parent.
	}
	return len(matches)
}

// wordsOf returns the entries of one of a process's files, or none if it has gone or is another user's.
func wordsOf(pid int, name string) []string {
	block, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), name))
	return strings.Split(string(bytes.TrimRight(block, "\x00")), "\x00")
}
