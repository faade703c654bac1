package agent

import (
	"crypto/rand"
	"os/exec"
	"runtime"
	"testing"

	"feature-factory/prime/confine"
	"feature-factory/prime/confine/confinetest"
)

func TestNoEnvironmentIsTakenFromASandbox(t *testing.T) {
	t.Parallel()
	confinetest.Need(t)
	id := rand.Text()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", "exec env "+Mark(id)+" sh -c 'echo; read -r line'")
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, confine.Policy{RealHome: t.TempDir()}.Wrap(cmd))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	check(t, cmd.Start())
	_, err = output.Read(make([]byte, 1))
	check(t, err)

	equal(t, Working(id), true)
	equal(t, isMarked(id), false)
	_, err = input.Write([]byte("\n"))
	check(t, err)
	check(t, cmd.Wait())
}
