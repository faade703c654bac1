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
	// openingWindow is how long the message, or the rest of a line of it, is waited for.
	openingWindow = 15 * time.Second
	// openingQuiet is the silence after a line's end which shows that the line was the last.
	openingQuiet = time.Second
	// maxEditedLine is the most of a line that macOS keeps while line editing is on. Linux keeps 4,095 bytes.
	maxEditedLine = 1023
)

var errCutShort = errors.New("it came before the service had started, and the terminal may have cut it short: send it as an ask")

// HoldTerminal turns line editing off, if in is a terminal, so that no line is
// too long to be read and Enter differs from a line feed. Ctrl-C still works.
func HoldTerminal(in io.Reader) (restore func()) {
	stty := func(args ...string) string {
		cmd := exec.Command("stty", args...)
		cmd.Stdin = in
		out, _ := cmd.Output() // It fails if there is no terminal, and then nothing edits lines.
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
	chunks := make(chan []byte)
	done := make(chan struct{})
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
	for {
		wait := openingWindow
		if endsLine(typed) {
			wait = openingQuiet
		}
		select {
		case chunk, open := <-chunks:
			if !open {
				return entered(typed)
			}
			typed = append(typed, chunk...)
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
	if typed[len(typed)-1] == '\n' { // Enter became a line feed, so line editing was still on.
		for line := range bytes.Lines(typed) {
			if len(line) >= maxEditedLine {
				return "", errCutShort
			}
		}
	}
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(typed))), nil
}
