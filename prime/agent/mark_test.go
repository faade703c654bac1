package agent

import (
	"bufio"
	"crypto/rand"
	"os/exec"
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

	check(t, EndMarked(t.Context(), id)) // while our children are still zombies
	equal(t, isMarked(id), false)
	equal(t, isMarked(id+"2"), true)
	equal(t, isMarked(other), true)
	wantMention(t, polite.Wait(), "signal: ")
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
