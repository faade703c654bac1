package unattended

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// pipeCapacity is the most that a pipe can hold. It is Linux's default limit for a pipe that its user has enlarged.
const pipeCapacity = 1 << 20

// An output is a pipe from a program, with a goroutine that copies from it to a writer.
//
// The pipes of [exec.Cmd] will not do. They either wait for every child that has inherited
// them, or are closed after a delay, which loses whatever a slow reader has yet to read.
type output struct {
	readEnd  *os.File
	writeEnd *os.File
	copied   chan error
}

// newOutput starts to copy to w whatever is written to the output's writeEnd.
func newOutput(w io.Writer) (*output, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &output{readEnd: readEnd, writeEnd: writeEnd, copied: make(chan error, 1)}
	go func() {
		err := o.copyTo(w)
		_ = readEnd.Close() // If w has failed, this tells the program that nobody is reading.
		o.copied <- err
	}()
	return o, nil
}

// copyTo copies until every process has closed the pipe, or the deadline of [output.finish] has passed.
func (o *output) copyTo(w io.Writer) error {
	_, err := io.Copy(w, o.readEnd)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	// The program has exited, so all of its output that has not been copied is in the pipe now.
	rest, err := o.readBuffered()
	if err != nil || len(rest) == 0 {
		return err
	}
	_, err = w.Write(rest)
	return err
}

// readBuffered returns what is in the pipe at this moment. It reads only once and
// does not block, so a child that keeps writing cannot prolong it.
func (o *output) readBuffered() ([]byte, error) {
	raw, err := o.readEnd.SyscallConn()
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, pipeCapacity)
	var n int
	var readErr error
	if err := raw.Control(func(fd uintptr) { n, readErr = syscall.Read(int(fd), buffer) }); err != nil {
		return nil, err
	}
	if errors.Is(readErr, syscall.EAGAIN) { // The pipe is empty.
		return nil, nil
	}
	if readErr != nil {
		return nil, readErr
	}
	return buffer[:n], nil
}

// finish waits until the output of a program that has exited is copied.
// What its children write after the deadline may be left out.
func (o *output) finish(deadline time.Time) error {
	_ = o.writeEnd.Close()                  // Closing a pipe loses nothing.
	_ = o.readEnd.SetReadDeadline(deadline) // This fails only if the copying has already ended.
	return <-o.copied
}
