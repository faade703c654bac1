package confine

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"feature-factory/prime/util/searchpath"
	"feature-factory/prime/util/unattended"
)

const scopeTimeout = 5 * time.Second

// A scope is a way to have the operator's systemd put a command in a control group of its own.
type scope struct {
	launcher          []string
	memory, processes bool // These say which limits take effect.
}

var userScope = sync.OnceValue(func() scope {
	// Each warden asks anew, and systemd-run takes 10 ms to find that the operator has no manager.
	if !trace(filepath.Join(runtimeFolder(), "systemd")).exists() {
		return scope{}
	}
	return tryScope(searchpath.Find(systemPath, "systemd-run"))
})

// showLimits prints the limits of its own control group.
const showLimits = `cd "/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)" && cat memory.max pids.max; true`

// tryScope starts a scope and reads its limits back, because systemd accepts limits that it has no right to set.
func tryScope(systemdRun string) scope {
	if systemdRun == "" {
		return scope{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), scopeTimeout)
	defer cancel()
	trial := Limits{Memory: 1 << 30, Processes: 1000}
	launcher := []string{systemdRun, "--user", "--scope", "--quiet", "--collect"}
	// A new systemd would put variables' values into the command's arguments. An old one lacks the option and the habit.
	for _, launcher := range [][]string{append(slices.Clone(launcher), "--expand-environment=no"), launcher} {
		words := scope{launcher: launcher, memory: true, processes: true}.command(trial)
		cmd := exec.CommandContext(ctx, words[0], append(words[1:], "/bin/sh", "-c", showLimits)...)
		cmd.Env = []string{"PATH=" + systemPath, "XDG_RUNTIME_DIR=" + runtimeFolder()}
		if output, err := unattended.CombinedOutput(cmd); err == nil {
			shown := strings.Split(output, "\n")
			return scope{
				launcher:  launcher,
				memory:    slices.Contains(shown, strconv.FormatUint(trial.Memory, 10)),
				processes: slices.Contains(shown, strconv.Itoa(trial.Processes)),
			}
		}
	}
	return scope{}
}

// command returns the words that run a program under those of the limits that take effect, or none if none does.
func (s scope) command(l Limits) []string {
	var properties []string
	if s.memory && l.Memory > 0 {
		properties = append(properties, fmt.Sprintf("--property=MemoryMax=%d", l.Memory), "--property=MemorySwapMax=0")
	}
	if s.processes && l.Processes > 0 {
		properties = append(properties, fmt.Sprintf("--property=TasksMax=%d", l.Processes))
	}
	if len(properties) == 0 {
		return nil
	}
	return slices.Concat(s.launcher, properties, []string{"--"})
}
