package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const greeting = `{"type":"daemon_hello","protocol":{"name":"prime-agent.daemon","version":7},"appVersion":"0.10.1",` +
	`"supervisorPid":41,"supervisorProcessStartId":"proc:7","supervisorGeneration":"sup:41","updateResume":{}}` + "\n"

// A request is a command as a scripted daemon receives it.
type request struct {
	ID      string         `json:"id"`
	Command map[string]any `json:"command"`
}

// hangUp, at the end of a script's output, closes the connection.
const hangUp = "<hang up>"

// serve greets, then writes what script returns for each command, with the
// command's id in place of $ID.
func serve(conn net.Conn, hello string, script func(request) string) {
	defer conn.Close()
	_, _ = io.WriteString(conn, hello)
	for in := json.NewDecoder(conn); ; {
		var r request
		if in.Decode(&r) != nil {
			return
		}
		out, last := strings.CutSuffix(strings.ReplaceAll(script(r), "$ID", r.ID), hangUp)
		if out != "" {
			_, _ = io.WriteString(conn, out)
		}
		if last {
			return
		}
	}
}

func connect(t *testing.T, hello string, script func(request) string) *Client {
	t.Helper()
	ours, theirs := net.Pipe()
	go serve(theirs, hello, script)
	c, err := greet(t.Context(), ours)
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

// answering returns a client whose daemon gives these outputs in turn.
func answering(t *testing.T, outputs ...string) *Client {
	t.Helper()
	return connect(t, greeting, func(request) (out string) {
		if len(outputs) > 0 {
			out, outputs = outputs[0], outputs[1:]
		}
		return out
	})
}

func success(data string) string {
	return `{"id":"$ID","type":"response","success":true,"data":` + data + "}\n"
}

func failure(reason string) string {
	return `{"id":"$ID","type":"response","success":false,"error":` + quote(reason) + "}\n"
}

func TestDialWithoutDaemon(t *testing.T) {
	t.Parallel()
	socket := shortDir(t) + "/d.sock"
	_, err := Dial(t.Context(), socket)
	wantErr(t, err, ErrNoDaemon)

	// A killed daemon leaves its socket behind.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	check(t, err)
	listener.SetUnlinkOnClose(false)
	check(t, listener.Close())
	eventually(t, "no forked child holds the listener", func() bool {
		_, err = Dial(t.Context(), socket)
		return errors.Is(err, ErrNoDaemon)
	})
}

func TestSilentDaemonIsGivenUpOn(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer theirs.Close()
		_, err := greet(t.Context(), ours)
		wantErr(t, err, os.ErrDeadlineExceeded)

		err = answering(t).Prompt(t.Context(), "a", "go")
		wantErr(t, err, os.ErrDeadlineExceeded)
		wantErr(t, err, ErrUnconfirmed)
	})
}

func TestClientOutlivesACancelledCall(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var first string
		c := connect(t, greeting, func(r request) string {
			if first == "" {
				first = r.ID
				return `{"type":"session_event","event":` // The rest of this line comes late.
			}
			return "{}}\n" + strings.ReplaceAll(failure("late"), "$ID", first) + success(`{"id":"a"}`)
		})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		err := c.Prompt(ctx, "a", "go")
		wantErr(t, err, context.Canceled)
		wantErr(t, err, ErrUnconfirmed)

		_, err = c.State(t.Context(), "a")
		check(t, err)
	})
}

func TestCallSkipsWhatIsNotItsAnswer(t *testing.T) {
	t.Parallel()
	synctest.Test(t, testCallSkipsWhatIsNotItsAnswer) // The fake clock keeps a slow machine from timing the call out.
}

func testCallSkipsWhatIsNotItsAnswer(t *testing.T) {
	noise := "not json\n\n\xff\x00\n[1]\n" +
		`{"type":"heartbeats_changed"}` + "\n" +
		`{"type":"session_event","id":"$ID","success":false}` + "\n" +
		`{"type":"response","id":"$ID"}` + "\n" +
		`{"type":"response","id":"other","success":false,"error":"$ID"}` + "\n" +
		`{"type":"session_event","text":"` + strings.Repeat("x", maxLine) + "\"}\n"
	c := connect(t, "a warning\n{}\n"+greeting, func(request) string { return noise + success(`{"id":"a"}`) })
	equal(t, c.Hello.Identity(), "41@proc:7")
	s, err := c.State(t.Context(), "a")
	check(t, err)
	equal(t, s.ActiveID, "a")
}

func TestOversizedAnswerIsRefused(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		idLast := `{"data":"` + strings.Repeat("x", maxLine) + `","id":"$ID","success":true,"type":"response"}` + "\n"
		c := answering(t, idLast, success(`{"id":"a"}`))
		_, err := c.State(t.Context(), "a")
		wantMention(t, err, "over the limit")
		_, err = c.State(t.Context(), "a")
		check(t, err)
	})
}

func TestCommandIDsNeverRepeat(t *testing.T) {
	t.Parallel()
	used := make(map[string]bool)
	for range 3 {
		c := connect(t, greeting, func(r request) string {
			used[r.ID] = true
			return success("null")
		})
		for range 3 {
			check(t, c.Abort(t.Context(), "a"))
		}
	}
	equal(t, len(used), 9)
}

func TestPromptSaysWhetherItMayHaveRun(t *testing.T) {
	t.Parallel()
	for output, unconfirmed := range map[string]bool{
		hangUp:                                 true,
		`{"id":"$ID","type":"respon` + hangUp:  true,
		failure("Session worker timed out"):    true,
		failure("Daemon worker socket closed"): true,
		failure("Timed out waiting for daemon worker response to prompt"):        true,
		failure("The previous command result is uncertain and was not replayed"): true,
		failure("Invalid daemon worker response: SyntaxError"):                   true,
		failure("write EPIPE"):                     true,
		failure("Session worker is not connected"): false,
		failure("Unknown active session: a"):       false,
		failure("No API key found for scripted."):  false,
		failure(""): false,
	} {
		err := answering(t, output).Prompt(t.Context(), "a", "go")
		if err == nil || errors.Is(err, ErrUnconfirmed) != unconfirmed {
			t.Errorf("after %q: got %v, want unconfirmed %v", output, err, unconfirmed)
		}
	}
}

func TestUnsentPromptIsNotUnconfirmed(t *testing.T) {
	t.Parallel()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	gone := answering(t, hangUp)
	wantErr(t, gone.Abort(t.Context(), "a"), io.EOF)
	for _, err := range []error{answering(t).Prompt(cancelled, "a", "go"), gone.Prompt(t.Context(), "a", "go")} {
		if err == nil || errors.Is(err, ErrUnconfirmed) {
			t.Errorf("got %v, want a plain failure", err)
		}
	}
}

func TestLineMemoryIsBounded(t *testing.T) {
	t.Parallel()
	const size = 4 * maxLine
	var l line
	input := io.MultiReader(strings.NewReader("start"), io.LimitReader(filler{}, size), strings.NewReader("end\n"))
	check(t, l.read(bufio.NewReader(input)))
	equal(t, l.size, size+9)
	equal(t, string(l.data[:5])+string(l.data[len(l.data)-4:]), "startend\n")
	if cap(l.data) > 2*maxLine {
		t.Errorf("kept %d bytes", cap(l.data))
	}
}

// filler reads as endless bytes, none of them a newline.
type filler struct{}

func (filler) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// Whatever a daemon writes, a call returns, and never succeeds with no session.
func FuzzDaemonLines(f *testing.F) {
	f.Add(success(`{"id":"a","model":null,"workerState":"ready"}`))
	f.Add(success(`[]`))
	f.Add(failure("Session worker is failed"))
	f.Add("\"$ID\"\n{\n")
	f.Fuzz(func(t *testing.T, output string) {
		s, err := answering(t, output+hangUp).State(t.Context(), "a")
		if (err == nil) == (s.ActiveID == "") {
			t.Errorf("got %+v with error %v", s, err)
		}
	})
}
