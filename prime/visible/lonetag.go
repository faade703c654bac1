package visible

import (
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

// A loneTagParser lets a tag that is alone on its line open an HTML block after a quote, a list item or a table, as on GitHub.
// Goldmark takes that line for more of the paragraph above.
type loneTagParser struct {
	parser.BlockParser
	tables tableFinder
}

// Open asks goldmark's own parser of HTML blocks, with the open paragraph hidden from it.
func (p *loneTagParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	paragraph, ok := context.LastOpenedBlock().Node.(*ast.Paragraph)
	if !ok || paragraph.Parent() == parent && p.tables.delimiter(paragraph, reader.Source()) == 0 {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, noOpenBlock{context})
}

type noOpenBlock struct{ parser.Context }

func (noOpenBlock) LastOpenedBlock() parser.Block { return parser.Block{} }
