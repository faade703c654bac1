package visible

import (
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

// These limits bound the work that grows faster than the source does.
const (
	maxOpenBlocks = 48
	maxTableCells = 70_000
)

// A guard runs ahead of goldmark's rules for blocks. It refuses a source that would cost too much,
// and one that goldmark and GitHub would split into different blocks, since either reading could show what the other hides.
// It embeds the parser of a one-line block, for the methods that close one.
type guard struct {
	parser.BlockParser
	tables  tableFinder
	cells   int
	refused bool
}

// Trigger returns the characters that can open HTML, a heading, or a block within a block.
func (*guard) Trigger() []byte { return []byte("<#=>-+*[0123456789") }

// Open takes the rest of a line that is nested too deeply, or that opens a disputed block.
func (g *guard) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	isTabbedTag := bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")) && bytes.TrimSpace(line)[0] == '<'
	line = bytes.TrimLeft(line, " \t")
	isDisputed := bytes.ContainsAny(line, "\v\f") || opensDisputedHTML(line) || opensIndentedFootnote(line) ||
		opensBlockInTask(line) || isTabbedTag || underlinesDefinition(reader, context) || g.underlinesTable(reader, context)
	if len(context.OpenedBlocks()) < maxOpenBlocks && !isDisputed {
		return nil, parser.NoChildren
	}
	g.refused = true
	if parent.Kind() == ast.KindList { // A list can hold only items.
		return nil, parser.NoChildren
	}
	reader.AdvanceToEOL()
	return ast.NewThematicBreak(), parser.NoChildren
}

// opensDisputedHTML reports whether a line opens an HTML block in only some versions of CommonMark.
func opensDisputedHTML(line []byte) bool {
	if declaration, ok := bytes.CutPrefix(line, []byte("<!")); ok {
		isLowerCase := len(declaration) > 0 && declaration[0] >= 'a' && declaration[0] <= 'z'
		return isLowerCase && !bytes.EqualFold(bytes.TrimSpace(declaration), []byte("doctype html>"))
	}
	tag, ok := bytes.CutPrefix(line, []byte("<"))
	if !ok {
		return false
	}
	tag, isEnd := bytes.CutPrefix(tag, []byte("/"))
	rest := bytes.TrimLeftFunc(tag, isASCIILetter)
	name := strings.ToLower(string(tag[:len(tag)-len(rest)]))
	isWhole := len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n/>")
	return isWhole && (name == "source" || name == "search") || isEnd && bytes.HasPrefix(tag, []byte(" "))
}

// opensIndentedFootnote reports whether a footnote starts with what only goldmark takes for indented code.
func opensIndentedFootnote(line []byte) bool {
	_, note, _ := bytes.Cut(line, []byte("]:"))
	indent := note[:len(note)-len(bytes.TrimLeft(note, " \t"))]
	return bytes.HasPrefix(line, []byte("[^")) && (len(indent) >= 4 || bytes.ContainsRune(indent, '\t'))
}

// opensBlockInTask reports whether a task's box is followed by a definition or an unfinished tag.
// GitHub opens a block there, which hides its text, and goldmark does not.
func opensBlockInTask(line []byte) bool {
	if len(line) < len("[ ] ") || !slices.Contains([]string{"[ ]", "[x]", "[X]"}, string(line[:3])) {
		return false
	}
	task := bytes.TrimSpace(line[3:])
	isTag := len(task) > 1 && task[0] == '<' && (isASCIILetter(rune(task[1])) || bytes.ContainsAny(task[1:2], "!?/"))
	return startsDefinition(task) || isTag && bytes.LastIndexByte(task, '<') > bytes.LastIndexByte(task, '>')
}

// underlinesDefinition reports whether a line of dashes stands between a link definition and more text.
// Goldmark draws a rule there, and GitHub starts a paragraph.
func underlinesDefinition(reader text.Reader, context parser.Context) bool {
	line, position := reader.PeekLine()
	paragraph, ok := context.LastOpenedBlock().Node.(*ast.Paragraph)
	if !ok || len(paragraph.Source()) == 0 || len(bytes.Trim(line, "- \t\r\n")) > 0 {
		return false
	}
	next, _, _ := bytes.Cut(reader.Source()[position.Stop:], []byte("\n"))
	return len(bytes.TrimSpace(next)) > 0 && startsDefinition(paragraph.Source()[0].Bytes(reader.Source()))
}

// underlinesTable reports whether a line right after a table is one that only goldmark takes for a heading's underline.
func (g *guard) underlinesTable(reader text.Reader, context parser.Context) bool {
	paragraph, ok := context.LastOpenedBlock().Node.(*ast.Paragraph)
	if !ok {
		return false
	}
	line, _ := reader.PeekLine()
	line = bytes.TrimSpace(line)
	delimiter := g.tables.delimiter(paragraph, reader.Source())
	if len(bytes.Trim(line, "-")) == 0 {
		return delimiter > 1 || delimiter == 1 && len(line) == len("--")
	}
	return delimiter > 0 && len(bytes.Trim(line, "=")) == 0
}

// startsDefinition reports whether a line could start a link definition, whose label may go on in the next line.
func startsDefinition(line []byte) bool {
	line = bytes.ReplaceAll(line, []byte(`\]`), nil)
	_, rest, isClosed := bytes.Cut(line, []byte("]"))
	return bytes.HasPrefix(line, []byte("[")) && (!isClosed || bytes.HasPrefix(rest, []byte(":")))
}

// Transform takes a paragraph that could become too large a table, and refuses one that is read in two ways.
func (g *guard) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	source, lines := reader.Source(), paragraph.Source()
	var columns, widest int
	var hasMarkup, isDisputed bool
	for i, segment := range lines {
		line := segment.Bytes(source)
		hasMarkup = hasMarkup || bytes.ContainsAny(line, "<[$")
		isDisputed = isDisputed || bytes.ContainsAny(line, "\v\f")
		if isDelimiterRow(line) {
			widest = max(widest, countCells(line))
		}
		if columns == 0 && i > 0 && isDelimiterRow(line) {
			columns = countCells(line)
			isNarrow := countCells(lines[i-1].Bytes(source)) < columns
			isDisputed = isDisputed || isNarrow || startsDefinition(lines[0].Bytes(source))
		}
		if columns > 0 {
			isDisputed = isDisputed || endsTable(line) || !isAligned(source, paragraph, segment)
		}
	}
	g.refused = g.refused || isDisputed && hasMarkup
	g.cells += widest * len(lines)
	if g.cells > maxTableCells {
		g.refused = true
		paragraph.Parent().RemoveChild(paragraph)
	}
}
