package web

import (
	"fmt"
	"html/template"
	"io"
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"feature-factory/mesh/wording"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
)

// A markdown renders what models and strangers write. Their HTML is shown as text, so
// that it neither acts nor hides anything from whoever approves it. Their links lead only to
// the web, and their images are not fetched.
type markdown struct {
	parser   parser.Parser
	renderer html.Renderer
}

func newMarkdown() markdown {
	inert := func(html.NodeRenderer) html.NodeRenderer { return html.NodeRendererFunc(renderInert) }
	// A cell is aligned by an attribute, because the page's policy allows no inline style.
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return markdown{
		parser: parser.New(parser.WithExtensions(extension.NewGFMParser())),
		renderer: html.New(
			html.WithExtensions(tables, extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer()),
			html.WithNodeRendererDecorators(map[ast.NodeKind]html.NodeRendererDecorator{
				ast.KindHTMLBlock: inert,
				ast.KindRawHTML:   inert,
				ast.KindLink:      inert,
				ast.KindAutoLink:  inert,
				ast.KindImage:     inert,
			})),
	}
}

func (m markdown) render(text string) (template.HTML, error) {
	text = visible(text)
	var out strings.Builder
	err := m.renderer.Render(&out, []byte(text), m.parser.Parse([]byte(text)))
	if lost := linesLeftOut(text, out.String()); lost != "" {
		fmt.Fprintf(&out, `<p class="cut">Markdown leaves some of these words out, but a model reads them:</p><pre>%s</pre>`,
			template.HTMLEscapeString(lost))
	}
	// Hidden characters are spelled out a second time, since rendering may have turned an entity into one.
	return template.HTML(wording.Shell.Code(out.String())), err
}

// linesLeftOut returns the lines of a source with a word that its rendering has less often.
// Markdown drops a link's title, an unused definition and a table's surplus cells, among others.
func linesLeftOut(source, rendered string) string {
	words := func(text string) iter.Seq[string] {
		return strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) })
	}
	missing := map[string]int{}
	for word := range words(source) {
		if len(word) > 1 { // Single letters do not count, since the x of a task becomes a checkbox.
			missing[word]++
		}
	}
	for word := range words(rendered) {
		missing[word]--
	}
	var lost strings.Builder
	for line := range strings.Lines(source) {
		if slices.ContainsFunc(slices.Collect(words(line)), func(word string) bool { return missing[word] > 0 }) {
			lost.WriteString(line)
		}
	}
	return lost.String()
}

// renderInert renders the nodes by which a document could act or fetch.
func renderInert(w io.Writer, source []byte, node ast.Node, entering bool, rc renderer.Context) (ast.WalkStatus, error) {
	var err error
	switch n := node.(type) {
	case *ast.HTMLBlock:
		if entering {
			fmt.Fprint(w, "<pre>")
			_, err = n.Value.WriteTo(html.ContextTextWriter(rc), source)
			fmt.Fprint(w, "</pre>")
		}
	case *ast.RawHTML:
		if entering {
			_, err = n.Value.WriteTo(html.ContextTextWriter(rc), source)
		}
	case *ast.Link:
		writeLink(w, n.Destination.Value(source), entering)
	case *ast.AutoLink:
		writeLink(w, n.Destination.Value(source), entering)
		if entering {
			_, err = n.Label.WriteTo(html.ContextTextWriter(rc), source)
		}
	case *ast.Image:
		writeLink(w, n.Destination.Value(source), entering)
		if entering {
			fmt.Fprint(w, "[image] ")
		}
	}
	return ast.WalkContinue, err
}

// writeLink writes a link's opening tag when its node is entered, and its closing tag when the node is left.
func writeLink(w io.Writer, address string, entering bool) {
	escaped := template.HTMLEscapeString(address)
	switch {
	case entering && isWebLink(address):
		fmt.Fprintf(w, `<a href="%s" title="%[1]s" rel="noreferrer">`, escaped)
	case entering:
		fmt.Fprintf(w, `<a title="%s">`, escaped)
	default:
		fmt.Fprint(w, "</a>")
	}
}

func isWebLink(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
}
