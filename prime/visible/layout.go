package visible

import "strings"

// maxMargins bounds how far text is indented, since a margin is repeated on every line.
const maxMargins = 12

// A margin starts each line within a quote or a list item.
type margin struct {
	first, rest string
	used        bool
}

// A layout puts blocks of text one below another, within margins.
type layout struct {
	out     strings.Builder
	margins []margin
	spaced  bool // A blank line is due before the next block.
}

// within calls write with one more margin.
func (l *layout) within(first, rest string, write func()) {
	if len(l.margins) == maxMargins {
		write()
		return
	}
	l.margins = append(l.margins, margin{first: first, rest: rest})
	write()
	l.margins = l.margins[:len(l.margins)-1]
}

func (l *layout) add(block string) {
	if block == "" {
		return
	}
	if l.spaced && l.out.Len() > 0 {
		l.addBlankLine()
	}
	l.spaced = false
	for line := range strings.SplitSeq(block, "\n") {
		if line == "" {
			l.addBlankLine()
		} else {
			l.addLine(line)
		}
	}
}

func (l *layout) addLine(line string) {
	for i, m := range l.margins {
		if m.used {
			l.out.WriteString(m.rest)
		} else {
			l.out.WriteString(m.first)
		}
		l.margins[i].used = true
	}
	l.out.WriteString(line + "\n")
}

func (l *layout) addBlankLine() {
	var line strings.Builder
	for _, m := range l.margins {
		if m.used {
			line.WriteString(m.rest)
		}
	}
	l.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

func (l *layout) String() string { return strings.TrimSuffix(l.out.String(), "\n") }
