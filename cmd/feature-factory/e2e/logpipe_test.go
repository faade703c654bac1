package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
)

// serveInto starts a service that logs to w, has it see a run through, and stops it.
func (r *rig) serveInto(w *os.File, args ...string) {
	r.tb.Helper()
	cmd := r.command(append([]string{"serve"}, args...)...)
	cmd.Stdout, cmd.Stderr = w, w
	must(r.tb, errors.Join(cmd.Start(), w.Close()))
	waiter := r.client()
	waiter.Start = func() error { return nil } // it is starting already
	_, err := waiter.Info(patient(r.tb))
	must(r.tb, err)
	captured(r.tb, r.output("run", "42"), "completed")
	must(r.tb, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()))
}

func TestALogThatNobodyReads(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	reader, w, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	// No pipe holds this much, so the write ends only at its deadline, with the pipe full.
	must(t, w.SetWriteDeadline(time.Now().Add(time.Second)))
	if n, err := w.Write(make([]byte, 8<<20)); n == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("wrote %d bytes to fill the pipe: %v", n, err)
	}
	r.serveInto(w)
}

func TestALogWhoseReaderHasGone(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	reader, w, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())

	// This Prime first notes how SIGPIPE ends a child of its own: with 141, unless it is ignored.
	wrapper := filepath.Join(r.home, "noting-prime")
	script := "#!/bin/sh\nsh -c 'kill -PIPE $$'\necho $? >\"$HOME/sigpipe\"\nexec prime-agent \"$@\"\n"
	must(t, os.WriteFile(wrapper, []byte(script), 0o700))
	r.serveInto(w, "--prime", wrapper)
	status, err := os.ReadFile(filepath.Join(r.home, "sigpipe"))
	must(t, err)
	captured(t, string(status), `^141\n$`)
}
