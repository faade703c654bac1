package screen

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"
)

// Logger returns the service's logger: a readable line for each record on a
// terminal, and slog's key=value text anywhere else.
//
// Logging never waits for w. Lines that w does not take are dropped, and the log
// says how many once it takes lines again. Call flush before exiting: it waits for
// the last lines, but no longer than a second.
func Logger(w io.Writer) (log *slog.Logger, flush func()) {
	s := New(w)
	handler := func(to io.Writer) slog.Handler {
		if s.tty != nil {
			return lineHandler{w: to, screen: s}
		}
		return slog.NewTextHandler(to, nil)
	}
	lines := newSpool(w, handler(w))
	return slog.New(handler(lines)), lines.close
}

// A lineHandler writes each record in one call, which keeps it whole among goroutines.
type lineHandler struct {
	w      io.Writer
	screen *Screen // only for its colours
	attrs  []slog.Attr
}

func (lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

// WithGroup flattens: a person has no use for qualified keys.
func (h lineHandler) WithGroup(string) slog.Handler { return h }

func (h lineHandler) Handle(_ context.Context, r slog.Record) error {
	s, message := h.screen, Line(r.Message)
	var id, kind string
	var causes, rest []string
	read := func(a slog.Attr) bool {
		switch value := Line(a.Value.Resolve().String()); {
		case value == "":
		case a.Key == "run":
			id = value
		case a.Key == "kind" && id != "":
			kind = value
		case a.Key == "pr", a.Key == "reason", a.Key == "error", a.Key == "cause":
			causes = append(causes, ": "+value)
		case strings.Contains(value, " "):
			rest = append(rest, a.Key+`="`+value+`"`)
		default:
			rest = append(rest, a.Key+"="+value)
		}
		return true
	}
	for _, a := range h.attrs {
		read(a)
	}
	r.Attrs(read)

	t := toneOf(kind)
	switch {
	case r.Level >= slog.LevelError:
		kind, t = "error", bad
	case r.Level >= slog.LevelWarn:
		kind, t = "warning", wary
	case kind == "ended": // its message is the outcome
		message = s.paint(toneOf(message), message)
	}
	parts := []string{
		s.paint(faint, r.Time.Format(time.TimeOnly)), s.paint(strong, id), s.paint(t, kind),
		message + strings.Join(causes, ""), s.paint(faint, strings.Join(rest, " ")),
	}
	_, err := io.WriteString(h.w, strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), " ")+"\n")
	return err
}
