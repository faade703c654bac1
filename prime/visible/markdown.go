package visible

import (
	"bytes"
	"errors"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extensionast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// These limits bound the work that grows faster than the source does. No issue that a person wrote comes near them.
const (
	maxOpenBlocks = 48
	maxTableCells = 70_000
	maxLinkBytes  = 1 << 20
)

var errTooComplex = errors.New("the markup is too complex")

// parseMarkdown parses a source in GitHub's dialect.
func parseMarkdown(source []byte) (ast.Node, error) {
	limits := &limiter{BlockParser: parser.NewThematicBreakParser()}
	document := parser.New(
		parser.WithExtensions(extension.NewGFMParser(), extension.NewFootnoteParser()),
		parser.WithBlockParsers(util.Prioritized[parser.BlockParser](limits, 0)),
		parser.WithParagraphTransformers(util.Prioritized[parser.ParagraphTransformer](limits, 0)),
	).Parse(source)
	if limits.exceeded || linkBytes(source, document) > maxLinkBytes {
		return nil, errTooComplex
	}
	dropRepeatedFootnotes(source, document)
	return document, nil
}

// descendants returns a node and all those below it, in the order of the source.
func descendants(root ast.Node) []ast.Node {
	var nodes []ast.Node
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			nodes = append(nodes, node)
		}
		return ast.WalkContinue, nil
	})
	return nodes
}

// dropRepeatedFootnotes keeps each label's first definition, which GitHub shows. The renderer would show the last.
func dropRepeatedFootnotes(source []byte, document ast.Node) {
	defined := map[string]bool{}
	for _, node := range descendants(document) {
		footnote, ok := node.(*extensionast.FootnoteDefinition)
		if !ok {
			continue
		}
		label := string(util.ToLinkReference(footnote.Label.Bytes(source)))
		if defined[label] {
			footnote.Parent().RemoveChild(footnote)
		}
		defined[label] = true
	}
}

// linkBytes is the size of all addresses and titles, in which a definition counts each time that it is used.
func linkBytes(source []byte, document ast.Node) int {
	size := 0
	for _, node := range descendants(document) {
		switch link := node.(type) {
		case *ast.Link:
			size += len(link.Destination.Bytes(source)) + len(link.Title.Bytes(source))
		case *ast.Image:
			size += len(link.Destination.Bytes(source)) + len(link.Title.Bytes(source))
		}
	}
	return size
}

// A limiter runs ahead of the parser's own rules, and takes from them the blocks that would cost too much.
// It embeds the parser of a one-line block, for the methods that close one.
type limiter struct {
	parser.BlockParser
	cells    int
	exceeded bool
}

// Trigger returns the characters that can open a block within a block.
func (*limiter) Trigger() []byte { return []byte(">-+*[0123456789") }

// Open takes the rest of a line that is nested too deeply.
func (l *limiter) Open(_ ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	if len(context.OpenedBlocks()) < maxOpenBlocks {
		return nil, parser.NoChildren
	}
	l.exceeded = true
	reader.AdvanceToEOL()
	return ast.NewThematicBreak(), parser.NoChildren
}

// Transform takes a paragraph that could become too large a table, since every row is padded to the header's width.
func (l *limiter) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	columns := 0
	for _, segment := range paragraph.Source() {
		line := segment.Bytes(reader.Source())
		if len(bytes.Trim(line, "|-: \t\r\n\v\f")) == 0 {
			columns = max(columns, bytes.Count(line, []byte("|")))
		}
	}
	l.cells += columns * len(paragraph.Source())
	if l.cells > maxTableCells {
		l.exceeded = true
		paragraph.Parent().RemoveChild(paragraph)
	}
}
