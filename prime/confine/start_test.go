package confine_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"feature-factory/prime/confine"
)

// lingering leaves a process in a session of its own, which ignores polite signals and repeats its input.
const lingering = `trap '' HUP TERM; exec 3<&0; setsid cat <&3 & `

// A line talks to a lingering process. Its pipes are the test's own, so that waiting for a command does not close them.
type line struct {
	t        testing.TB
	to, from *os.File
	theirs   []*os.File
}

func newLine(tb testing.TB, cmd *exec.Cmd) *line {
	tb.Helper()
	stdin, to, err := os.Pipe()
	must(tb, err)
	from, stdout, err := os.Pipe()
	must(tb, err)
	tb.Cleanup(func() {
		to.Close() // This ends a process that is still there.
		from.Close()
	})
	must(tb, from.SetReadDeadline(time.Now().Add(time.Minute)))
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	return &line{t: tb, to: to, from: from, theirs: []*os.File{stdin, stdout}}
}

func (l *line) requireAlive() {
	l.t.Helper()
	_, err := io.WriteString(l.to, "hello\n")
	must(l.t, err)
	_, err = bufio.NewReader(l.from).ReadString('\n')
	must(l.t, err)
}

// requireEnded waits until no process has the output open.
func (l *line) requireEnded() {
	l.t.Helper()
	for _, file := range l.theirs {
		file.Close()
	}
	if _, err := io.ReadAll(l.from); err != nil {
		l.t.Errorf("a process lives on: %v", err)
	}
}

// playParent starts a lingering process, which is confined if there is a home to hide, and waits to be killed.
func playParent(home string) error {
	cmd := exec.Command("/bin/sh", "-c", lingering+"wait")
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	if home == "" {
		return cmd.Run()
	}
	if err := (confine.Policy{RealHome: home}).Wrap(cmd); err != nil {
		return err
	}
	if err := confine.Start(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	onMachine(t, func(m *machine) {
		orphan := func(home string) *line {
			parent := exec.Command("/proc/self/exe", home)
			parent.Env = append(os.Environ(), roleVariable+"=parent")
			l := newLine(m.t, parent)
			must(m.t, parent.Start())
			l.requireAlive()
			must(m.t, parent.Process.Kill())
			_ = parent.Wait() // It was killed.
			return l
		}
		orphan(m.home).requireEnded()
		orphan("").requireAlive()
	})
}

func TestNothingOutlivesTheCommand(t *testing.T) {
	onMachine(t, func(m *machine) {
		cmd := m.wrap(m.command(lingering))
		l := newLine(m.t, cmd)
		must(m.t, cmd.Run())
		l.requireEnded()
	})
}

func TestNothingOutlivesACancellation(t *testing.T) {
	onMachine(t, func(m *machine) {
		// The early cancellations fall in the time in which bubblewrap sets up.
		for delay := range 20 {
			ctx, cancel := context.WithCancel(m.t.Context())
			cmd := m.wrap(exec.CommandContext(ctx, "/bin/sh", "-c", lingering+"wait"))
			l := newLine(m.t, cmd)
			must(m.t, confine.Start(cmd))
			time.AfterFunc(time.Duration(delay)*time.Millisecond, cancel)
			_ = cmd.Wait() // It was killed.
			l.requireEnded()
		}
	})
}

func TestSignallingItsOwnGroupSparesBubblewrap(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allows("trap '' TERM; kill 0")
	})
}

func TestASandboxOutlivesTheThreadThatAskedForIt(t *testing.T) {
	onMachine(t, func(m *machine) {
		for range 2 { // The first may fall to the main thread, which never ends.
			cmd := m.wrap(m.command("cat"))
			l := newLine(m.t, cmd)
			started := make(chan error)
			go func() {
				runtime.LockOSThread() // The thread ends with this goroutine.
				started <- confine.Start(cmd)
			}()
			must(m.t, <-started)
			l.requireAlive()
			l.to.Close()
			must(m.t, cmd.Wait())
		}
	})
}
