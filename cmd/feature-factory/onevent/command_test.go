package onevent

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// hangLimit only turns a hang into a failure.
const hangLimit = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCommand(t *testing.T, script string) Command {
	t.Helper()
	return Command{Script: script, Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func TestACommandThatHangsIsEndedAtItsLimit(t *testing.T) {
	t.Parallel()
	_, err := newCommand(t, "sleep 600").run(t.Context(), &Event{}, 50*time.Millisecond)
	if err == nil || err.Error() != "it was ended after 50ms" {
		t.Errorf("got %v", err)
	}
}

func TestACommandIsEndedWithAChildThatIgnoresTheSignal(t *testing.T) {
	t.Parallel()
	c := newCommand(t, `trap '' TERM; sleep 600 >alive & wait`)
	fifo := filepath.Join(c.Dir, "alive")
	must(t, syscall.Mkfifo(fifo, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := make(chan error)
	go func() {
		_, err := c.run(ctx, &Event{}, hangLimit)
		failure <- err
	}()

	alive, err := os.Open(fifo) // This returns once the child has opened it, and a read ends once the child has died.
	must(t, err)
	defer alive.Close()
	cancel()
	if <-failure == nil {
		t.Error("the event was confirmed")
	}
	_, err = io.ReadAll(alive)
	must(t, err)
}

func TestAChildThatKeepsThePipesIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	// The input is more than a pipe holds, and nobody reads it.
	event := &Event{ID: strings.Repeat("x", 1<<20)}
	output, err := newCommand(t, `exec 3<&0; sleep 600 <&3 & echo $!`).run(t.Context(), event, hangLimit)
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(output)))
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestOutputIsBounded(t *testing.T) {
	t.Parallel()
	output, err := newCommand(t, "head -c 1000000 /dev/zero >&2").run(t.Context(), &Event{}, hangLimit)
	if err != nil || len(output) != maxOutput {
		t.Errorf("%d bytes, %v", len(output), err)
	}
}
