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
// terminal, and slog's key=value text anywhere else. Only the latter has the debug level.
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
		return slog.NewTextHandler(to, &slog.HandlerOptions{Level: slog.LevelDebug})
	}
	lines := newSpool(w, handler(w))
	return slog.New(handler(lines)), lines.close
}

// A lineHandler writes each record in one call, which keeps it whole among goroutines.
type lineHandler struct {
	w      io.Writer
	screen *Screen // It is used only for its colours.
	attrs  []slog.Attr
}

func (lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

// WithGroup ignores the group, since a person has no use for qualified keys.
func (h lineHandler) WithGroup(string) slog.Handler { return h }

// lineFields are a record's attributes, sorted by their place in its line.
type lineFields struct {
	run    string   // This is the run's id.
	kind   string   // This is the kind of the run's event.
	causes []string // These follow the message, each after a colon.
	others []string // These come last, as key=value.
}

func (f *lineFields) add(a slog.Attr) {
	switch value := Line(a.Value.Resolve().String()); {
	case value == "":
	case a.Key == "run":
		f.run = value
	case a.Key == "kind" && f.run != "":
		f.kind = value
	case a.Key == "pr", a.Key == "reason", a.Key == "error", a.Key == "cause":
		f.causes = append(f.causes, ": "+value)
	case strings.Contains(value, " "):
		f.others = append(f.others, a.Key+`="`+value+`"`)
	default:
		f.others = append(f.others, a.Key+"="+value)
	}
}

func (h lineHandler) Handle(_ context.Context, r slog.Record) error {
	var fields lineFields
	for _, a := range h.attrs {
		fields.add(a)
	}
	for a := range r.Attrs {
		fields.add(a)
	}

	s := h.screen
	message := Line(r.Message)
	label := s.paint(toneOf(fields.kind), fields.kind)
	switch {
	case r.Level >= slog.LevelError:
		label = s.paint(bad, "error")
	case r.Level >= slog.LevelWarn:
		label = s.paint(warning, "warning")
	case fields.kind == "ended": // The message of this event is the run's outcome.
		message = s.paint(toneOf(message), message)
	}
	parts := []string{
		s.paint(faint, r.Time.Format(time.TimeOnly)),
		s.paint(strong, fields.run),
		label,
		message + strings.Join(fields.causes, ""),
		s.paint(faint, strings.Join(fields.others, " ")),
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	_, err := io.WriteString(h.w, strings.Join(parts, " ")+"\n")
	return err
}
