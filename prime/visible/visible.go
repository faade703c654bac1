// Package visible reads Markdown as GitHub shows it.
package visible

import (
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	markup "github.com/yuin/goldmark/v2/renderer/html"
	"golang.org/x/net/html"
)

// A Span is a range of bytes, from Start up to but not including End.
type Span struct{ Start, End int }

func parse(source []byte) ast.Node {
	return parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(source)
}

// Text returns what the page of an issue shows of its body.
func Text(markdown string) string {
	source := []byte(markdown)
	var page, out strings.Builder
	renderer := markup.New(markup.WithUnsafe(), markup.WithExtensions(extension.NewGFMHTMLRenderer()))
	if err := renderer.Render(&page, source, parse(source)); err != nil {
		return ""
	}
	root, err := html.Parse(strings.NewReader(page.String()))
	if err != nil {
		return ""
	}
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			out.WriteString(node.Data)
		}
	}
	return strings.TrimSpace(strings.Map(printable, out.String()))
}

// Line returns a title as one line, without invisible or control characters.
func Line(title string) string {
	return strings.Join(strings.Fields(strings.Map(printable, title)), " ")
}

func printable(r rune) rune {
	if unicode.IsGraphic(r) || unicode.IsSpace(r) {
		return r
	}
	return -1
}

// OwnLines returns the lines of top-level paragraphs and headings, without their line endings.
func OwnLines(markdown string) []Span {
	var spans []Span
	for node := range parse([]byte(markdown)).Children() {
		if node.Kind() != ast.KindParagraph && node.Kind() != ast.KindHeading {
			continue
		}
		for _, line := range node.(ast.BlockNode).Source() {
			spans = append(spans, Span{line.Start, line.Start + len(strings.TrimRight(markdown[line.Start:line.Stop], " \t\r\n"))})
		}
	}
	return spans
}
