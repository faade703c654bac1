//go:build realprime

package realprime

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/prime/agent"
)

// hostPID returns this machine's id for the process of the run that Prime knows by pid. In a sandbox on Linux, Prime's
// ids are the sandbox's own, and outside it they belong to strangers.
func (r *realRig) hostPID(pid int) int {
	r.TB.Helper()
	if runtime.GOOS != "linux" {
		return pid
	}
	mark := agent.Mark(r.view().ID)
	innermost := regexp.MustCompile(fmt.Sprintf(`(?m)^NSpid:.*\t%d$`, pid))
	folders, err := filepath.Glob("/proc/[0-9]*")
	rig.Must(r.TB, err)
	for _, folder := range folders {
		// A process that cannot be read has ended, or is another user's.
		env, _ := os.ReadFile(filepath.Join(folder, "environ"))
		status, _ := os.ReadFile(filepath.Join(folder, "status"))
		entries := strings.Split(string(env), "\x00")
		if slices.Contains(entries, mark) && !slices.Contains(entries, agent.Overseer) && innermost.Match(status) {
			return r.number(filepath.Base(folder))
		}
	}
	r.TB.Fatalf("the run has no process %d", pid)
	return 0
}

// wardenPID returns the id of the run's warden.
func (r *realRig) wardenPID() int {
	r.TB.Helper()
	processes := rig.Tool(r.TB, "/", "ps", "-A", "-o", "pid=", "-o", "args=")
	return r.number(rig.Match(r.TB, processes, `(?m)^\s*(\d+) feature-factory warden `+r.view().ID+`$`))
}

func (r *realRig) number(text string) int {
	r.TB.Helper()
	n, err := strconv.Atoi(text)
	rig.Must(r.TB, err)
	return n
}
