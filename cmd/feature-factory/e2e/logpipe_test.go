package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// serveInto starts a service that logs to w, has it complete a run, and stops it.
func serveInto(r *rig.Rig, w *os.File, args ...string) {
	r.TB.Helper()
	service := r.ServeTo(w, args...)
	rig.Must(r.TB, w.Close())
	rig.Match(r.TB, r.Output("run", "42"), "completed")
	service.Signal(syscall.SIGTERM)
	if !service.ProcessState.Success() {
		r.TB.Errorf("the service ended with %v", service.ProcessState)
	}
}

func TestALogThatNobodyReads(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	reader, w, err := os.Pipe()
	rig.Must(t, err)
	defer reader.Close()
	// No pipe holds this much, so a write that has begun ends only at its deadline, with the pipe full.
	rig.Eventually(t, "the pipe to be full", func() bool {
		rig.Must(t, w.SetWriteDeadline(time.Now().Add(50*time.Millisecond)))
		n, err := w.Write(make([]byte, 8<<20))
		return n > 0 && errors.Is(err, os.ErrDeadlineExceeded)
	})
	serveInto(r, w)
}

func TestALogWhoseReaderHasGone(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	reader, w, err := os.Pipe()
	rig.Must(t, err)
	rig.Must(t, reader.Close())

	// This Prime first notes how SIGPIPE ends a child of its own: with 141, unless it is ignored.
	wrapper := r.Program("noting-prime", `sh -c 'kill -PIPE $$'; echo $? >"$HOME/sigpipe"; exec prime-agent "$@"`)
	serveInto(r, w, "--prime", wrapper)
	status, err := os.ReadFile(filepath.Join(r.Home, "sigpipe"))
	rig.Must(t, err)
	rig.Match(t, string(status), `^141\n$`)
}
