package setup

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"strings"
	"time"
)

// repowire 0.17 types a spawn's opening message into the pane five seconds after
// the spawn, line feeds and all, and presses Enter a moment later. If this
// program is not there to read it, the pane's shell runs it as commands.
const (
	openingWindow = 15 * time.Second
	openingQuiet  = time.Second // after a line's end, shows that it was the last
	cookedLine    = 1023        // the most of a line that macOS's line editor keeps; Linux keeps 4,095
)

var errCutShort = errors.New("it came before the factory had started, and the terminal may have cut it short: send it as an ask")

// HoldTerminal turns line editing off, if in is a terminal, so that no line is
// too long to be read and Enter differs from a line feed. Ctrl-C still works.
func HoldTerminal(in io.Reader) (restore func()) {
	stty := func(args ...string) string {
		cmd := exec.Command("stty", args...)
		cmd.Stdin = in
		out, _ := cmd.Output() // fails if there is no terminal, and then nothing edits lines
		return strings.TrimSpace(string(out))
	}
	saved := stty("-g")
	stty("-icanon", "-icrnl", "-ixon", "-echo", "min", "1", "time", "0")
	return func() { stty(saved) }
}

// Opening returns the spawn's opening message, or "" if none comes in its time.
// Whatever is typed later is read and dropped, since it would otherwise wait for
// the shell, and a person who mistakes the pane for one must not start a run.
func (s Spawn) Opening(in io.Reader) (string, error) {
	chunks, done := make(chan []byte), make(chan struct{})
	defer close(done)
	go func() {
		defer close(chunks)
		for {
			buf := make([]byte, 4096)
			n, err := in.Read(buf)
			if err != nil {
				return
			}
			select {
			case chunks <- buf[:n]:
			case <-done:
			}
		}
	}()
	if s.Silent {
		return "", nil
	}

	var typed []byte
	for wait := openingWindow; ; {
		select {
		case chunk, open := <-chunks:
			if !open {
				return entered(typed)
			}
			if typed, wait = append(typed, chunk...), openingWindow; endsLine(typed) {
				wait = openingQuiet
			}
		case <-time.After(wait):
			return entered(typed)
		}
	}
}

func endsLine(typed []byte) bool { return len(bytes.TrimRight(typed, "\r\n")) < len(typed) }

// entered returns what was typed, if Enter was pressed.
func entered(typed []byte) (string, error) {
	if !endsLine(typed) {
		return "", nil
	}
	if typed[len(typed)-1] == '\n' { // line editing was still on
		for line := range bytes.Lines(typed) {
			if len(line) >= cookedLine {
				return "", errCutShort
			}
		}
	}
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(typed))), nil
}
