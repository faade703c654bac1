package visible

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/text"
	"golang.org/x/net/html"
)

// A Span is a range of bytes, from Start up to but not including End.
type Span struct{ Start, End int }

// OwnLines returns, in order, the lines of a source that are the author's own top-level paragraphs and headings.
// A span has no line ending, no surrounding space and no heading marks.
//
// A line is left out if it starts within a quote, a list, a table, code, a footnote, an HTML block, a <details>,
// or anything that the page hides. The rest of a line is not judged, so look for a command only at its start.
// An unquoted line right after a quoted one is the author's own, although Markdown draws it within the quote.
// A source whose markup is too complex or too unusual to read has no such lines.
func OwnLines(markdown string) []Span {
	body := strings.TrimPrefix(markdown, byteOrderMark)
	offset := len(markdown) - len(body)
	// Each line ending keeps its length, so that positions hold.
	source := []byte(strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(body))
	document, err := parseMarkdown(source)
	if err != nil {
		return nil
	}
	// Only the page tells whether earlier HTML has swallowed a line, so each is given a label and looked for there.
	// A source cannot hold its own digest, and so cannot forge a label.
	lines := &labeller{source: source, prefix: fmt.Sprintf("%.8x", sha256.Sum256(source))}
	lines.labelDocument(document)
	page, err := renderPage(source, document)
	if err != nil {
		return nil
	}
	var spans []Span
	for _, line := range lines.find(page, 0, nil) {
		spans = append(spans, Span{line.Start + offset, line.End + offset})
	}
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	return spans
}

// A labeller marks the starts of the lines that could be the author's own, and finds them again on the page.
type labeller struct {
	source []byte
	prefix string
	lines  []labelledLine
}

type labelledLine struct {
	Span
	depth int // The number of quotes and list items that Markdown puts around it.
}

func (l *labeller) labelDocument(document ast.Node) {
	for block := range document.Children() {
		switch block.Kind() {
		case ast.KindParagraph, ast.KindHeading:
			l.labelBlock(block, 0)
		case ast.KindBlockquote:
			for _, node := range descendants(block) {
				if node.Kind() == ast.KindParagraph {
					l.labelBlock(node, depthOf(node))
				}
			}
		}
	}
}

func depthOf(node ast.Node) int {
	depth := 0
	for ; node != nil; node = node.Parent() {
		if node.Kind() == ast.KindBlockquote || node.Kind() == ast.KindListItem {
			depth++
		}
	}
	return depth
}

// labelBlock labels a block's lines. One that starts within a code span or a tag follows no break, and gets no label.
func (l *labeller) labelBlock(block ast.Node, depth int) {
	lines := block.(ast.BlockNode).Source()
	if len(lines) == 0 || !block.HasChildren() {
		return
	}
	for _, node := range descendants(block) {
		end, ok := node.(*ast.Text)
		if !ok || !end.SoftLineBreak() && !end.HardLineBreak() {
			continue
		}
		next, _ := slices.BinarySearchFunc(lines, end.Value.Index().Stop+1, func(line text.Segment, at int) int {
			return line.Start - at
		})
		if next < len(lines) && (depth == 0 || l.isUnquoted(lines[next])) {
			end.Parent().InsertAfter(end, l.label(lines[next], depth))
		}
	}
	if depth == 0 {
		block.InsertBefore(block.FirstChild(), l.label(lines[0], depth))
	}
}

// isUnquoted reports whether nothing stands before a line's text but an indent too small for code.
func (l *labeller) isUnquoted(line text.Segment) bool {
	before := string(l.source[max(0, line.Start-4):line.Start])
	return strings.HasSuffix(strings.TrimRight(before, " "), "\n")
}

func (l *labeller) label(line text.Segment, depth int) ast.Node {
	length := len(strings.TrimRight(string(l.source[line.Start:line.Stop]), " \t\r\n"))
	label := fmt.Sprintf("%s%d.", l.prefix, len(l.lines))
	l.lines = append(l.lines, labelledLine{Span{line.Start, line.Start + length}, depth})
	return ast.NewText(text.NewSingleLineValueFromString(label, text.IdentityDecoder))
}

// find appends the labelled lines that a node shows at the depth that Markdown gave them.
func (l *labeller) find(node *html.Node, depth int, found []Span) []Span {
	if node.Type == html.TextNode {
		for _, labelled := range strings.Split(node.Data, l.prefix)[1:] {
			number, _, _ := strings.Cut(labelled, ".")
			i, err := strconv.Atoi(number)
			if err == nil && l.lines[i].depth == depth && l.lines[i].End > l.lines[i].Start {
				found = append(found, l.lines[i].Span)
			}
		}
		return found
	}
	switch node.Data {
	case "pre", "code", "table", "details":
		return found
	case "blockquote", "li":
		depth++
	}
	for child := range node.ChildNodes() {
		found = l.find(child, depth, found)
	}
	return found
}
