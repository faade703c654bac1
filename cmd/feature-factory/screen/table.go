package screen

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"feature-factory/mesh/wording"
)

const (
	gutter    = "  "
	narrowest = 13 // No column is cut below this width, so that ids and states stay whole.
)

// Table prints rows under their headings. On a terminal the widest columns are cut to fit.
func (s *Screen) Table(headings []string, rows [][]string) {
	width := 0
	if s.tty != nil {
		width, _ = s.size()
	}
	lines := align(append([][]string{headings}, rows...), width)
	lines[0] = s.paint(faint, lines[0])
	s.Print(strings.Join(lines, "\n"))
}

// align pads cells into columns that together fit the width, unless that is 0.
func align(rows [][]string, width int) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	total := len(gutter) * (len(widths) - 1)
	for _, w := range widths {
		total += w
	}
	for width > 0 && total > width && slices.Max(widths) > narrowest {
		widest := slices.Index(widths, slices.Max(widths))
		widths[widest]--
		total--
	}

	lines := make([]string, len(rows))
	for n, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			cell = cut(cell, widths[i])
			b.WriteString(cell + strings.Repeat(" ", max(widths[i]-ansi.StringWidth(cell), 0)) + gutter)
		}
		lines[n] = strings.TrimRight(b.String(), " ")
	}
	return lines
}

// cut shortens a cell. An address keeps its end, which is what tells it from the others.
func cut(cell string, width int) string {
	if over := ansi.StringWidth(cell) - width; over > 0 && strings.HasPrefix(cell, "https://") {
		return ansi.TruncateLeft(cell, over+1, "…")
	}
	return ansi.Truncate(cell, width, "…")
}

// Line returns other people's text on one line, without its control characters.
func Line(text string) string { return strings.Join(strings.Fields(wording.Plain(text)), " ") }
