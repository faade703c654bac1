package e2e

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

// An outage keeps the service from its work, and returns what puts that right.
type outage func(r *rig.Rig) (mend func())

// ended is an outage in which a signal ends the service. As a terminal's does, it goes to the whole process group.
func ended(sig syscall.Signal) outage {
	return func(r *rig.Rig) func() {
		rig.Must(r.TB, syscall.Kill(-r.Service.Process.Pid, sig))
		<-r.Service.Exited
		return func() { r.Start() }
	}
}

func suspended(sig syscall.Signal) outage {
	return func(r *rig.Rig) func() {
		r.Service.Suspend(r.TB, sig)
		return r.Service.Wake
	}
}

// pipeLog restarts the service with its log in a pipe that nothing reads.
func pipeLog(r *rig.Rig) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	rig.Must(r.TB, err)
	r.TB.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	r.Service.Signal(syscall.SIGKILL)
	r.Service = r.ServeTo(writer)
	rig.AwaitPeer(r.TB, r.Mesh)
	return reader, writer
}

func logPipeFull(r *rig.Rig) func() {
	reader, writer := pipeLog(r)
	go func() { _, _ = writer.Write(make([]byte, 4<<20)) }() // This blocks until the pipe is read or closed.
	return func() { go func() { _, _ = io.Copy(io.Discard, reader) }() }
}

func logPipeClosed(r *rig.Rig) func() {
	reader, _ := pipeLog(r)
	rig.Must(r.TB, reader.Close())
	return r.Restart
}

func diskFull(r *rig.Rig) func() { return r.FillDisk() }

// diskFullForPrimeToo also keeps Prime from writing the session file.
func diskFullForPrimeToo(r *rig.Rig) func() {
	freeOurs := r.FillDisk()
	freePrimes, err := r.Prime.FillDisk()
	rig.Must(r.TB, err)
	return func() {
		rig.Must(r.TB, freePrimes())
		freeOurs()
	}
}

func configTypo(r *rig.Rig) func() { return spoil(r, r.Paths.Config, []byte("max_rnus: 3\n")) }

func journalDamaged(r *rig.Rig) func() {
	path := filepath.Join(r.Paths.State, "journal.db")
	return spoil(r, path, bytes.Repeat([]byte("not a database\n"), 1000))
}

// spoil stops the service, and gives a file contents with which it cannot start.
func spoil(r *rig.Rig, path string, contents []byte) (mend func()) {
	r.TB.Helper()
	r.Service.Signal(syscall.SIGTERM)
	rig.Must(r.TB, os.MkdirAll(filepath.Dir(path), 0o700))
	before, _ := os.ReadFile(path) // A missing file comes back as an empty one.
	rig.Must(r.TB, os.WriteFile(path, contents, 0o600))
	r.Converse("", "serve", 1)
	return func() {
		rig.Must(r.TB, os.WriteFile(path, before, 0o600))
		r.Start()
	}
}
