package e2e

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// An outage keeps the service from its work, and returns what puts that right.
type outage func(r *spendingRig) (mend func())

// ended is a service that gets a signal to end it. A terminal's goes to the whole process group.
func ended(sig syscall.Signal) outage {
	return func(r *spendingRig) func() {
		must(r.tb, syscall.Kill(-r.service.Process.Pid, sig))
		<-r.service.exited
		return r.start
	}
}

func suspended(sig syscall.Signal) outage {
	return func(r *spendingRig) func() {
		r.service.suspend(r.tb, sig)
		return r.service.wake
	}
}

// suspend stops the service's process group, as Ctrl-Z does.
func (s *service) suspend(tb testing.TB, sig syscall.Signal) {
	tb.Helper()
	must(tb, syscall.Kill(-s.Process.Pid, sig))
	tb.Cleanup(s.wake)
}

func (s *service) wake() {
	select {
	case <-s.exited:
	default:
		_ = syscall.Kill(-s.Process.Pid, syscall.SIGCONT) // it may just have exited
	}
}

// pipeLog restarts the service with its log in a pipe that nothing reads.
func (r *spendingRig) pipeLog() (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	must(r.tb, err)
	r.tb.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	r.service.signal(syscall.SIGKILL)
	r.service = r.serveTo(writer)
	awaitPeer(r.tb, r.mesh)
	return reader, writer
}

func logPipeFull(r *spendingRig) func() {
	reader, writer := r.pipeLog()
	go func() { _, _ = writer.Write(make([]byte, 4<<20)) }() // it blocks until the pipe is read or closed
	return func() { go func() { _, _ = io.Copy(io.Discard, reader) }() }
}

func logPipeClosed(r *spendingRig) func() {
	reader, _ := r.pipeLog()
	must(r.tb, reader.Close())
	return r.restart
}

func diskFull(r *spendingRig) func() { return r.fillDisk(r.service) }

// diskFullForPrimeToo also keeps Prime from writing the session file.
func diskFullForPrimeToo(r *spendingRig) func() {
	freeOurs := r.fillDisk(r.service)
	freePrimes, err := r.prime.FillDisk()
	must(r.tb, err)
	return func() {
		must(r.tb, freePrimes())
		freeOurs()
	}
}

func configTypo(r *spendingRig) func() { return r.spoil(r.paths.Config, []byte("max_rnus: 3\n")) }

func journalDamaged(r *spendingRig) func() {
	path := filepath.Join(r.paths.State, "journal.db")
	return r.spoil(path, bytes.Repeat([]byte("not a database\n"), 1000))
}

// spoil stops the service, and gives a file contents with which it cannot start.
func (r *spendingRig) spoil(path string, contents []byte) (mend func()) {
	r.tb.Helper()
	r.service.signal(syscall.SIGTERM)
	must(r.tb, os.MkdirAll(filepath.Dir(path), 0o700))
	before, _ := os.ReadFile(path) // a missing file comes back as an empty one
	must(r.tb, os.WriteFile(path, contents, 0o600))
	r.converse("", "serve", 1)
	return func() {
		must(r.tb, os.WriteFile(path, before, 0o600))
		r.start()
	}
}
