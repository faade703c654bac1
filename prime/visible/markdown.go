package visible

import (
	"errors"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extensionast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"
)

// maxLinkBytes bounds how far link definitions may multiply a source.
const maxLinkBytes = 1 << 20

var errUnreadable = errors.New("the markup is too complex or too unusual")

// parseMarkdown parses a source in GitHub's dialect.
func parseMarkdown(source []byte) (document ast.Node, err error) {
	// Anyone can write the source, so a fault in the parser must not end the service.
	defer func() {
		if recover() != nil {
			document, err = nil, errUnreadable
		}
	}()
	blocks := &guard{BlockParser: parser.NewThematicBreakParser()}
	document = parser.New(
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(),
			extension.NewTaskListItemParser(), extension.NewFootnoteParser()),
		parser.WithInlineParsers(util.Prioritized[parser.InlineParser](autolinker{}, 0)),
		parser.WithBlockParsers(util.Prioritized[parser.BlockParser](blocks, 0),
			util.Prioritized[parser.BlockParser](&loneTagParser{BlockParser: parser.NewHTMLBlockParser()}, 1)),
		parser.WithParagraphTransformers(util.Prioritized[parser.ParagraphTransformer](blocks, 0)),
	).Parse(source)
	if blocks.refused || isDisputed(source, document) || linksAreTooLarge(source, document) {
		return nil, errUnreadable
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
		label := util.ToLinkReference(footnote.Label.Bytes(source))
		if defined[label] {
			footnote.Parent().RemoveChild(footnote)
		}
		defined[label] = true
	}
}

// linksAreTooLarge adds up all addresses and titles. A definition counts each time that it is used.
func linksAreTooLarge(source []byte, document ast.Node) bool {
	size := 0
	for _, node := range descendants(document) {
		switch link := node.(type) {
		case *ast.Link:
			size += len(link.Destination.Bytes(source)) + len(link.Title.Bytes(source))
		case *ast.Image:
			size += len(link.Destination.Bytes(source)) + len(link.Title.Bytes(source))
		}
		if size > maxLinkBytes {
			return true
		}
	}
	return false
}
