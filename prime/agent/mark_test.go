package agent

import (
	"bufio"
	"crypto/rand"
	"os/exec"
	"runtime"
	"slices"
	"testing"
)

// cast starts the test binary in a part, and waits until it is ready.
func cast(t *testing.T, part string, env ...string) *exec.Cmd {
	t.Helper()
	d := fakeDaemon(t, part)
	cmd := exec.Command(d.Exe)
	cmd.Env = slices.Concat(d.Env, env)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)
	return cmd
}

func isMarked(id string) bool {
	_, found := Marked(id)
	return found
}

func TestEnvironment(t *testing.T) {
	t.Parallel()
	env := []string{
		"PRIME_AGENT_INTERNAL_ROLE=1", "PATH=/bin", "REPOWIRE_PEER=me", "TMUX=x", "TMUX_PANE=%1", Mark("outer"),
		"PRIME_AGENT_KERNEL_PYTHON=py", "A=TMUX",
	}
	original := slices.Clone(env)
	equal(t, Environment(env), []string{"PATH=/bin", "PRIME_AGENT_KERNEL_PYTHON=py", "A=TMUX"})
	equal(t, env, original)
	equal(t, Environment(nil) != nil, true)
}

func TestMarkedReturnsTheOldestEnvironment(t *testing.T) {
	t.Parallel()
	id := rand.Text()
	equal(t, isMarked(id), false)
	first := cast(t, "sleeper", Mark(id), "NOTE=two\nlines")
	cast(t, "sleeper", Mark(id), "NOTE=later")
	env, found := Marked(id)
	equal(t, found, true)
	equal(t, env, first.Env)
}

func TestEndMarkedEndsAllAndOnlyItsOwn(t *testing.T) {
	t.Parallel()
	id, other := rand.Text(), rand.Text()
	polite := cast(t, "sleeper", Mark(id))
	cast(t, "restarter", Mark(id))
	cast(t, "sleeper", Mark(id+"2"))
	cast(t, "sleeper", Mark(other), "COPY_"+Mark(id), "QUOTE=\n"+Mark(id))

	check(t, EndMarked(t.Context(), id)) // It returns although our children are still zombies.
	equal(t, isMarked(id), false)
	equal(t, isMarked(id+"2"), true)
	equal(t, isMarked(other), true)
	wantMention(t, polite.Wait(), "signal: ")
}

// Start returns when the child is in the middle of its exec, during which Linux shows it with no environment.
func TestAProcessIsFoundWhileItExecs(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows that a process is in the middle of an exec")
	}
	id := rand.Text()
	for i := range 30 {
		cmd := exec.Command("sleep", "600")
		cmd.Env = []string{Mark(id)}
		check(t, cmd.Start())
		found := hasMark(environ(cmd.Process.Pid), id)
		check(t, cmd.Process.Kill())
		wantMention(t, cmd.Wait(), "killed")
		if !found {
			t.Fatalf("process %d was not found", i)
		}
	}
}

func TestEndMarkedSparesItself(t *testing.T) {
	t.Parallel()
	id := rand.Text()
	cast(t, "sleeper", Mark(id))
	d := fakeDaemon(t, "ender")
	ender := exec.Command(d.Exe, id)
	ender.Env = slices.Concat(d.Env, []string{Mark(id)})
	check(t, ender.Run())
	equal(t, isMarked(id), false)
}
