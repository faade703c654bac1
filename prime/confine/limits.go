package confine

import (
	"math"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"feature-factory/prime/util/searchpath"
)

// defaultProcesses leaves room for a browser and a parallel build, whose threads all count.
const defaultProcesses = 4096

// systemPath is where the programs that set up a sandbox are looked for. No confined command can write these folders.
const systemPath = "/usr/bin:/bin"

// Limits bound a command together with all that it starts. Zero sets no limit, and costs no time at the start.
type Limits struct {
	Memory    uint64 `json:"memory,omitempty"`    // Memory is in bytes.
	Processes int    `json:"processes,omitempty"` // Processes counts threads too.
}

// DefaultLimits returns half of the machine's memory, and 4,096 processes or half of the account's, whichever is less.
func DefaultLimits() Limits {
	return Limits{Memory: physicalMemory() / 2, Processes: min(defaultProcesses, accountProcesses()/2)}
}

// InForce returns the limits that this machine enforces, with zero for each that it cannot.
//
// Memory needs a systemd user manager that controls memory, on cgroup v2. Processes need either that, or prlimit, Linux
// 5.14 and an operator other than root. The first call in a process may start a scope, to see whether that works.
func (l Limits) InForce() Limits {
	if l == (Limits{}) {
		return l
	}
	scope := userScope()
	if !scope.memory {
		l.Memory = 0
	}
	if !scope.processes && findPrlimit() == "" {
		l.Processes = 0
	}
	return l
}

// outside returns the words that go before bubblewrap.
func (l Limits) outside() []string {
	if l == (Limits{}) {
		return nil
	}
	return userScope().command(l)
}

// inside returns the words that go before the command, in the sandbox.
func (l Limits) inside() []string {
	var words []string
	// Even where memory cannot be limited, the kernel can be told to end the command before the service.
	if choom := searchpath.Find(systemPath, "choom"); l.Memory > 0 && choom != "" {
		words = append(words, choom, "-n", "1000", "--")
	}
	// Outside the user namespace, this limit would count the whole account.
	if prlimit := findPrlimit(); l.Processes > 0 && prlimit != "" {
		words = append(words, prlimit, "--nproc="+strconv.Itoa(min(l.Processes, accountProcesses())), "--")
	}
	return words
}

// findPrlimit returns "" where prlimit is missing or would not limit one sandbox. The kernel exempts root.
func findPrlimit() string {
	if os.Getuid() == 0 || !countsProcessesByNamespace() {
		return ""
	}
	return searchpath.Find(systemPath, "prlimit")
}

// accountProcesses returns how many processes the operator may have.
func accountProcesses() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
