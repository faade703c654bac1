package visible

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	markup "github.com/yuin/goldmark/v2/renderer/html"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxCopies    = 600_000 // It bounds the elements and attributes that the HTML parser may have to copy.
	bytesPerCopy = 8       // A long tag counts as several, since the address in each copy is read again.
)

// filteredTags are those that GitHub shows as text. As elements, they would change how the HTML after them is read.
var filteredTags = []string{"title", "textarea", "style", "xmp", "iframe", "noembed", "noframes", "script", "plaintext"}

// formattingTags are those that the HTML parser opens again in each block, for as long as they are not closed.
var formattingTags = []string{"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}

// renderPage returns the tree that a browser would show for a document.
func renderPage(source []byte, document ast.Node) (*html.Node, error) {
	var rendered strings.Builder
	renderer := markup.New(markup.WithUnsafe(), markup.WithHardWraps(),
		markup.WithExtensions(extension.NewGFMHTMLRenderer(), extension.NewFootnoteHTMLRenderer()))
	if err := renderer.Render(&rendered, source, document); err != nil {
		return nil, err
	}
	// GitHub puts footnotes in a <section>, which a stray </div> in one of them does not close.
	filtered := filterTags(strings.ReplaceAll(rendered.String(), `<div class="footnotes" role="doc-endnotes">`, "<section>"))
	if copies(filtered) > maxCopies {
		return nil, errUnreadable
	}
	page := &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div}
	nodes, err := html.ParseFragmentWithOptions(strings.NewReader(filtered), page, html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		page.AppendChild(node)
	}
	prune(page, 1)
	return page, nil
}

// filterTags turns the filtered tags into text. One that slips past GitHub's filter, as <script/x> does, ends the page.
func filterTags(page string) string {
	parts := strings.Split(page, "<")
	var out strings.Builder
	out.WriteString(parts[0])
	for _, part := range parts[1:] {
		tag := strings.TrimPrefix(part, "/")
		rest := strings.TrimLeftFunc(tag, isASCIILetter)
		name := strings.ToLower(tag[:len(tag)-len(rest)])
		switch {
		case !slices.Contains(filteredTags, name) || strings.IndexAny(rest, " \t\r\n\f/>") != 0:
			out.WriteString("<")
		case rest[0] == '\f' || rest[0] == '/' && !strings.HasPrefix(rest, "/>"):
			return out.String()
		default:
			out.WriteString("&lt;")
		}
		out.WriteString(part)
	}
	return out.String()
}

func isASCIILetter(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }

// copies estimates the parser's worst case, in which each formatting element is left open and copied at every tag.
// The parser keeps one link open, and three of any other element that have the same attributes.
func copies(page string) int {
	var tags, link, others int
	seen := map[string]int{}
	tokens := html.NewTokenizer(strings.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		tokens.NextIsNotRawText()
		tags++
		raw := string(tokens.Raw())
		token := tokens.Token()
		weight := 1 + len(token.Attr) + len(raw)/bytesPerCopy
		seen[raw]++
		switch {
		case token.Data == "a":
			link = max(link, weight)
		case slices.Contains(formattingTags, token.Data) && seen[raw] <= 3:
			others += weight
		}
	}
	return tags * (link + others)
}

// attribute returns the value of an element's attribute, or "" if it has none.
func attribute(node *html.Node, key string) string {
	for _, attr := range node.Attr {
		if attr.Key == key {
			return attr.Val
		}
	}
	return ""
}

func hasAttribute(node *html.Node, key string) bool {
	return slices.ContainsFunc(node.Attr, func(attr html.Attribute) bool { return attr.Key == key })
}

// textOf returns the text within an element, with its spacing.
func textOf(node *html.Node) string {
	var out strings.Builder
	for child := range node.Descendants() {
		if child.Type == html.TextNode {
			out.WriteString(printable(child.Data))
		} else if child.DataAtom == atom.Br {
			out.WriteByte('\n')
		}
	}
	return out.String()
}
