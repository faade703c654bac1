package unattended

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// writerFunc is a writer whose pointer is comparable, as Run needs.
type writerFunc func(p []byte) (int, error)

func (f *writerFunc) Write(p []byte) (int, error) { return (*f)(p) }

// numbers returns what `seq n` prints.
func numbers(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, i+1)
	}
	return text.String()
}

// Each child keeps the output open after the script has exited. It ends when the test
// closes descriptor 3, or when nobody reads what it writes.
var children = map[string]string{
	"no child":                   "",
	"a child that is silent":     "cat <&3 &",
	"a child that keeps writing": "yes &",
}

func TestASlowWriterGetsAllThatTheProgramWrote(t *testing.T) {
	t.Parallel()
	for name, child := range children {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			signalled, signal, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer signalled.Close()
			defer signal.Close()

			// The writer stalls on the first line until the script has exited and the grace is over.
			// The script writes the rest only once the writer has stalled, so that all of it is left in the pipe.
			var got strings.Builder
			resume := make(chan struct{})
			slow := writerFunc(func(p []byte) (int, error) {
				if got.Len() == 0 {
					fmt.Fprintln(signal)
					<-resume
				}
				return got.Write(p)
			})
			o, err := newOutput(&slow)
			if err != nil {
				t.Fatal(err)
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", "echo first; read _ <&3; seq 2000; "+child)
			cmd.Stdout = o.writeEnd
			cmd.ExtraFiles = []*os.File{signalled}
			if err := runInOwnSession(cmd, grace); err != nil {
				t.Fatal(err)
			}
			past := time.Now().Add(-time.Hour)
			if err := o.readEnd.SetReadDeadline(past); err != nil {
				t.Fatal(err)
			}
			close(resume)
			if err := o.finish(past); err != nil {
				t.Fatal(err)
			}
			if !strings.HasPrefix(got.String(), "first\n"+numbers(2000)) {
				t.Errorf("the output is cut: it has %d bytes", got.Len())
			}
		})
	}
}

func TestRunReturnsAllOutputInOrderWithTheExitCode(t *testing.T) {
	t.Parallel()
	for name, child := range children {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			held, release, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer held.Close()
			defer release.Close()

			var got strings.Builder
			cmd := exec.CommandContext(t.Context(), "sh", "-c", "seq 100000; echo failed >&2; "+child+"\nexit 3")
			cmd.Stdout = &got
			cmd.Stderr = &got
			cmd.ExtraFiles = []*os.File{held}
			err = run(cmd, time.Nanosecond) // The output must be whole however short the grace is.
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 {
				t.Errorf("got %v, want the exit code 3", err)
			}
			if !strings.HasPrefix(got.String(), numbers(100000)+"failed\n") {
				t.Errorf("the output is cut or out of order: it has %d bytes", got.Len())
			}
		})
	}
}

func TestAChildThatHoldsTheOutputOpenIsNoFailure(t *testing.T) {
	t.Parallel()
	held, release, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	defer release.Close()

	cmd := exec.CommandContext(t.Context(), "sh", "-c", "echo answer; echo warning >&2; cat <&3 &")
	cmd.ExtraFiles = []*os.File{held}
	if got, err := CombinedOutput(cmd); err != nil || got != "answer\nwarning\n" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestEachStreamGoesToItsOwnWriter(t *testing.T) {
	t.Parallel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "cat; echo complaint >&2")
	cmd.Stdin = strings.NewReader("answer\n")
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := Run(cmd); err != nil || stdout.String() != "answer\n" || stderr.String() != "complaint\n" {
		t.Errorf("got %q, %q and %v", stdout.String(), stderr.String(), err)
	}
}

func TestAWriterThatFailsIsAnErrorAndEndsTheProgram(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"echo once", "yes"} {
		broken := writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Stdout = &broken
		if err := Run(cmd); err == nil {
			t.Errorf("%s: there is no error", script)
		}
	}
}

func TestWhatWasWrittenBeforeACancelIsKept(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var got strings.Builder
	cancelling := writerFunc(func(p []byte) (int, error) {
		cancel()
		return got.Write(p)
	})
	cmd := exec.CommandContext(ctx, "sh", "-c", "echo started; sleep 600")
	cmd.Stdout = &cancelling
	if err := Run(cmd); err == nil || got.String() != "started\n" {
		t.Errorf("got %q and %v", got.String(), err)
	}
}

func TestAProgramThatCannotStartIsAnError(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "/no/such/program")
	cmd.Stdout = io.Discard
	if err := Run(cmd); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
