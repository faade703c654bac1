// Package screen draws runs, tables and the service's log for a person.
//
// Anything but a terminal gets plain lines, and so does a terminal under
// NO_COLOR or TERM=dumb. The terminal is asked only for its size, and none of
// its modes is changed, so a program that is killed leaves nothing to restore.
package screen

import (
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// A Screen shows lines that stay and, below them, a frame that is redrawn in
// place. It is for one goroutine.
type Screen struct {
	w     io.Writer
	tty   *os.File // It is nil unless w is a terminal.
	live  bool     // The screen has colours and a frame.
	frame string   // This is what was last drawn, and is empty if no frame is showing.
}

// New returns a screen that writes to w.
func New(w io.Writer) *Screen {
	s := &Screen{w: w}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		s.tty = f
		s.live = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return s
}

// Live reports whether the screen has colours and a frame.
func (s *Screen) Live() bool { return s.live }

// size returns the terminal's size without its last column, where terminals differ on when to wrap.
func (s *Screen) size() (width, height int) {
	width, height, err := term.GetSize(int(s.tty.Fd()))
	if err != nil || width < 2 || height < 2 {
		width = 80
		height = 24
	}
	return width - 1, height
}

// Print writes text that stays, in place of the frame. text must be free of control characters.
func (s *Screen) Print(text string) {
	s.Clear()
	_, _ = io.WriteString(s.w, text+"\n")
}

// Clear takes the frame away.
func (s *Screen) Clear() {
	if s.frame != "" {
		s.frame = ""
		_, _ = io.WriteString(s.w, "\r"+ansi.EraseScreenBelow)
	}
}

// draw replaces the frame. The cursor rests on an empty line above it, where
// neither a resize nor an echoed key can lose the frame's top.
func (s *Screen) draw(lines []string, width int) {
	var b strings.Builder
	b.WriteString("\r" + ansi.EraseLineRight)
	for _, line := range lines {
		b.WriteString("\n" + ansi.Truncate(line, width, "…") + ansi.EraseLineRight)
	}
	b.WriteString(ansi.EraseScreenBelow + ansi.CursorUp(len(lines)) + "\r")
	if b.String() != s.frame {
		s.frame = b.String()
		_, _ = io.WriteString(s.w, s.frame)
	}
}

// A tone is a colour or a weight, named for what it tells the reader.
type tone = ansi.Style

var (
	strong  = tone{}.Bold()
	faint   = tone{}.Faint()
	good    = tone{}.ForegroundColor(ansi.Green)
	busy    = tone{}.ForegroundColor(ansi.Cyan)
	warning = tone{}.ForegroundColor(ansi.Yellow)
	bad     = tone{}.ForegroundColor(ansi.Red)
)

func (s *Screen) paint(t tone, text string) string {
	if !s.live || text == "" {
		return text
	}
	return t.Styled(text)
}
