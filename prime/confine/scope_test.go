package confine

import (
	"path/filepath"
	"strings"
	"testing"
)

// Each script plays systemd-run, and prints what the scope's memory.max and pids.max would hold.
func TestAScopeSetsOnlyTheLimitsThatTakeEffect(t *testing.T) {
	const (
		launcher = "systemd-run --user --scope --quiet --collect "
		memory   = "--property=MemoryMax=500 --property=MemorySwapMax=0 "
		tasks    = "--property=TasksMax=7 --"
		literal  = "--expand-environment=no "
	)
	for _, c := range []struct{ name, script, want string }{
		{"both controllers", "echo 1073741824; echo 1000", launcher + literal + memory + tasks},
		{"no memory controller", "echo 'cat: memory.max: No such file or directory' >&2; echo 1000", launcher + literal + tasks},
		{"an old systemd", `case "$*" in *--expand*) exit 1; esac; echo 1073741824; echo 1000`, launcher + memory + tasks},
		{"limits that are ignored", "echo max; echo max", ""},
		{"no user manager", "echo 'Failed to connect to bus' >&2; exit 1", ""},
	} {
		program := fakeProgram(t, "systemd-run", c.script)
		words := tryScope(program).command(Limits{Memory: 500, Processes: 7})
		if got := strings.TrimPrefix(strings.Join(words, " "), filepath.Dir(program)+"/"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
