package agent

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	markPrefix = "PRIME_RUN_MARK="
	// Overseer is the environment entry of a process that carries a run's mark, but does none of its work.
	Overseer = "PRIME_RUN_OVERSEER=1"
	// endGrace is how long marked processes get to clean up before they are killed. Git, for one, removes its lock
	// files.
	endGrace = time.Second
	endLimit = 15 * time.Second
)

// Environment returns env without the variables that must not reach a daemon:
// Prime's internal ones, which make it boot as a worker; those through which it
// would pass for the caller on the mesh or in tmux; and another run's mark.
func Environment(env []string) []string {
	// The result is never nil, which to exec would mean "inherit everything".
	return slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		return slices.ContainsFunc([]string{"PRIME_AGENT_INTERNAL_", "REPOWIRE_", "TMUX", markPrefix, Overseer},
			func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// Mark returns the environment entry that marks the processes of the run with
// that id. Descendants inherit it, however they detach, unless they clear
// their environment.
func Mark(id string) string { return markPrefix + id }

// OwnMark returns the id with which this process is marked, or "".
func OwnMark() string { return os.Getenv(strings.TrimSuffix(markPrefix, "=")) }

// Marked reports whether another live process outside any sandbox carries id's mark. It returns the
// environment of the oldest, which is the nearest to what the run was given.
func Marked(id string) (env []string, found bool) {
	pids, _ := carriers(id) // If processes cannot be listed, none is found.
	// A confined run could give a process of its own any mark, with an environment of its choosing.
	pids = slices.DeleteFunc(pids, isSandboxed)
	born := make(map[int]int64, len(pids))
	for _, pid := range pids {
		born[pid] = startTime(pid)
	}
	slices.SortFunc(pids, func(a, b int) int { return cmp.Or(cmp.Compare(born[a], born[b]), cmp.Compare(a, b)) })
	for _, pid := range pids {
		if block := environ(pid); hasMark(block, id) {
			return strings.FieldsFunc(string(block), func(r rune) bool { return r == 0 }), true
		}
	}
	return nil, false
}

// Working reports whether another live process carries id's mark, and is no [Overseer].
func Working(id string) bool {
	pids, _ := carriers(id) // If processes cannot be listed, none is found.
	return slices.ContainsFunc(pids, func(pid int) bool {
		block := environ(pid)
		return hasMark(block, id) && !hasEntry(block, Overseer)
	})
}

// EndMarked ends every other process that carries id's mark, with SIGTERM at first and then with SIGKILL. It lists the
// processes again until none is left, since Prime's daemons and workers restart each other.
func EndMarked(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, endLimit)
	defer cancel()
	began := time.Now()
	terminated := make(map[int]bool)
	// A process can start another and exit while the list is being read, and then neither is found. So once any process
	// has been found, it takes two empty lists in a row to be sure.
	wasEmpty := true
	for delay := 2 * time.Millisecond; ; delay = min(2*delay, 100*time.Millisecond) {
		pids, err := carriers(id)
		if err != nil {
			return fmt.Errorf("list processes: %w", err)
		}
		if len(pids) == 0 && wasEmpty {
			return nil
		}
		wasEmpty = len(pids) == 0
		for _, pid := range pids {
			if time.Since(began) > endGrace {
				signalMarked(pid, id, syscall.SIGKILL)
			} else if !terminated[pid] {
				terminated[pid] = true
				signalMarked(pid, id, syscall.SIGTERM)
			}
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("end processes %v: %w", pids, ctx.Err())
		}
	}
}

// signalMarked signals pid if it still carries the mark. It opens the process before it checks, so that on Linux the
// signal cannot hit another process that has reused the pid. If it fails, the caller finds the process again.
func signalMarked(pid int, id string, sig os.Signal) {
	process, err := os.FindProcess(pid)
	if err != nil {
		return
	}
	if hasMark(environ(pid), id) {
		_ = process.Signal(sig)
	}
	_ = process.Release()
}

// carriers returns the live processes, other than this one, with id's mark.
func carriers(id string) ([]int, error) {
	pids, err := processes()
	self := os.Getpid()
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == self || !hasMark(environ(pid), id) }), err
}

func hasMark(block []byte, id string) bool { return hasEntry(block, Mark(id)) }

// hasEntry reports whether a block of NUL-separated entries holds that one.
func hasEntry(block []byte, wanted string) bool {
	for entry := range bytes.SplitSeq(block, []byte{0}) {
		if string(entry) == wanted {
			return true
		}
	}
	return false
}
