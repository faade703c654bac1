package agent

import (
	"bytes"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

// processes lists the ids of the machine's processes.
func processes() ([]int, error) {
	entries, err := os.ReadDir("/proc")
	pids := make([]int, 0, len(entries))
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// execLimit is how long environ waits for a process to finish an exec.
const execLimit = 5 * time.Second

// environ returns the NUL-separated environment that pid started with, or nothing if it has ended or is not ours to
// read. In the middle of an exec a process has no environment, and on a busy machine that can last long enough for
// [EndMarked] to miss it. So environ waits for the exec to finish.
func environ(pid int) []byte {
	block, err := procFile(pid, "environ")
	if err != nil || len(block) > 0 {
		return block
	}
	deadline := time.Now().Add(execLimit)
	for isInExec(pid) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	block, _ = procFile(pid, "environ")
	return block
}

// isInExec reports whether a process has its new address space, but no program in it yet.
func isInExec(pid int) bool {
	fields := stat(pid)
	if fields == nil {
		return false
	}
	isActive := fields[statState] == "R" || fields[statState] == "D"
	return isActive && fields[statMemorySize] != "0" && fields[statCodeStart] == "0"
}

// startTime orders processes by age. One that has ended comes last.
func startTime(pid int) int64 {
	fields := stat(pid)
	if fields == nil {
		return math.MaxInt64
	}
	ticks, _ := strconv.ParseInt(fields[statStartTime], 10, 64)
	return ticks
}

// These are indexes into the result of stat, which are 3 less than the numbers that proc(5) gives the fields.
const (
	statState      = 0
	statStartTime  = 19
	statMemorySize = 20
	statCodeStart  = 23
)

// stat returns the fields of /proc/PID/stat that follow the process's name, or nil if the process has ended. The name
// is in brackets, and can hold any character.
func stat(pid int) []string {
	data, _ := procFile(pid, "stat")
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= statCodeStart {
		return nil
	}
	return fields
}

func procFile(pid int, name string) ([]byte, error) {
	return os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
}

// isSandboxed reports whether a process has other process ids than ours, as one in a sandbox has.
func isSandboxed(pid int) bool {
	theirs, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/pid")
	ours, _ := os.Readlink("/proc/self/ns/pid") // A kernel without namespaces has neither link.
	return theirs != ours
}
