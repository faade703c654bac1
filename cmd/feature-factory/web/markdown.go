package web

import (
	"fmt"
	"html/template"
	"io"
	"net/url"
	"strings"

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
	instead := func(html.NodeRenderer) html.NodeRenderer { return html.NodeRendererFunc(renderInert) }
	return markdown{
		parser.New(parser.WithExtensions(extension.NewGFMParser())),
		html.New(
			html.WithExtensions(
				extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), // the policy allows no style
				extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer()),
			html.WithNodeRendererDecorators(map[ast.NodeKind]html.NodeRendererDecorator{
				ast.KindHTMLBlock: instead, ast.KindRawHTML: instead, ast.KindLink: instead, ast.KindAutoLink: instead, ast.KindImage: instead,
			})),
	}
}

func (m markdown) render(text string) (template.HTML, error) {
	source := []byte(visible(text))
	var out strings.Builder
	err := m.renderer.Render(&out, source, m.parser.Parse(source))
	return template.HTML(out.String()), err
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
		if writeLink(w, n.Destination.Value(source), entering); entering {
			_, err = n.Label.WriteTo(html.ContextTextWriter(rc), source)
		}
	case *ast.Image:
		if writeLink(w, n.Destination.Value(source), entering); entering {
			fmt.Fprint(w, "[image] ")
		}
	}
	return ast.WalkContinue, err
}

func writeLink(w io.Writer, address string, entering bool) {
	switch escaped := template.HTMLEscapeString(address); {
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
