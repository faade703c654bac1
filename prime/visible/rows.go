package visible

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/text"
)

// isDelimiterRow reports whether a line of a paragraph can make the line above it a table's header.
func isDelimiterRow(line []byte) bool {
	for cell := range bytes.SplitSeq(trimRow(line), []byte("|")) {
		dashes := bytes.TrimSuffix(bytes.TrimPrefix(bytes.TrimSpace(cell), []byte(":")), []byte(":"))
		if len(dashes) == 0 || len(bytes.Trim(dashes, "-")) > 0 {
			return false
		}
	}
	return true
}

func trimRow(row []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimPrefix(bytes.TrimSpace(row), []byte("|")), []byte("|"))
}

func countCells(row []byte) int {
	row = trimRow(row)
	if len(row) == 0 {
		return 0
	}
	return 1 + bytes.Count(row, []byte("|")) - bytes.Count(row, []byte(`\|`))
}

// isAligned reports whether a line is plainly within its paragraph's quotes and lists, and not indented as code.
func isAligned(source []byte, paragraph *ast.Paragraph, line text.Segment) bool {
	marginOf := func(line text.Segment) string {
		return string(source[bytes.LastIndexByte(source[:line.Start], '\n')+1 : line.Start])
	}
	first, margin := marginOf(paragraph.Source()[0]), marginOf(line)
	if paragraph.Parent().Kind() == ast.KindDocument {
		return len(margin) < 4 && strings.Trim(margin, " ") == ""
	}
	blankMarkers := func(r rune) rune {
		if r == '>' || r == '\t' {
			return r
		}
		return ' '
	}
	return margin == strings.Map(blankMarkers, first)
}

// endsTable reports whether GitHub ends a table at a line that goldmark takes for a row, as it does at the start of any list.
func endsTable(line []byte) bool {
	line = bytes.TrimSpace(line)
	afterNumber := bytes.TrimLeft(line, "0123456789")
	marker, _, _ := bytes.Cut(bytes.ReplaceAll(afterNumber, []byte("\t"), []byte(" ")), []byte(" "))
	if len(afterNumber) < len(line) {
		return string(marker) == "." || string(marker) == ")"
	}
	return len(line) == 1 && bytes.ContainsAny(line, "|-+*")
}

// A tableFinder tells whether an open paragraph will become a table. It reads each line once, however often it is asked.
type tableFinder struct {
	paragraph *ast.Paragraph
	next      int
	found     int
}

// delimiter returns the index of the line that is a paragraph's delimiter row, or 0 if it has none so far.
func (f *tableFinder) delimiter(paragraph *ast.Paragraph, source []byte) int {
	if paragraph != f.paragraph {
		*f = tableFinder{paragraph: paragraph, next: 1}
	}
	for lines := paragraph.Source(); f.next < len(lines) && f.found == 0; f.next++ {
		header, line := lines[f.next-1].Bytes(source), lines[f.next].Bytes(source)
		if isDelimiterRow(line) && countCells(header) == countCells(line) {
			f.found = f.next
		}
	}
	return f.found
}
