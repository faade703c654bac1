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
func Logger(w io.Writer) *slog.Logger {
	if s := New(w); s.tty != nil {
		return slog.New(lineHandler{screen: s})
	}
	return slog.New(slog.NewTextHandler(w, nil))
}

// A lineHandler writes each record at once, which a file keeps whole among goroutines.
type lineHandler struct {
	screen *Screen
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
	_, err := io.WriteString(s.w, strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), " ")+"\n")
	return err
}
