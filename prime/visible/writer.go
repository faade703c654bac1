package visible

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A writer turns a pruned page into Markdown-like text.
type writer struct {
	layout    layout
	paragraph *paragraph
	addresses *addressBook
}

// writeChildren returns the text of all that is within a node.
func writeChildren(node *html.Node, addresses *addressBook) string {
	w := &writer{paragraph: &paragraph{}, addresses: addresses}
	w.children(node)
	w.endParagraph()
	return w.layout.String()
}

func (w *writer) children(parent *html.Node) {
	for node := range parent.ChildNodes() {
		w.node(node)
	}
}

func (w *writer) node(node *html.Node) {
	if node.Type == html.TextNode {
		w.paragraph.addProse(node.Data)
		return
	}
	switch node.Data {
	case "p", "div", "details", "summary", "dl", "dt", "dd", "section", "figure", "figcaption", "center", "article", "aside",
		"header", "footer", "main", "nav", "address", "li":
		w.block(func() { w.children(node) })
	case "h1", "h2", "h3", "h4", "h5", "h6":
		w.indented(strings.Repeat("#", int(node.Data[1]-'0'))+" ", "", node)
	case "blockquote":
		w.indented("> ", "> ", node)
	case "ul", "ol":
		w.list(node)
	case "table":
		w.block(func() { w.table(node) })
	case "pre":
		w.block(func() { w.layout.add(codeBlock(node)) })
	case "hr":
		w.block(func() { w.layout.add("---") })
	default:
		w.inline(node)
	}
}

func (w *writer) endParagraph() {
	w.layout.add(w.paragraph.String())
	w.paragraph = &paragraph{}
}

// block sets what write adds between blank lines.
func (w *writer) block(write func()) {
	w.endParagraph()
	w.layout.spaced = true
	write()
	w.endParagraph()
	w.layout.spaced = true
}

func (w *writer) indented(first, rest string, node *html.Node) {
	w.block(func() { w.within(first, rest, node) })
}

func (w *writer) within(first, rest string, node *html.Node) {
	w.layout.within(first, rest, func() {
		w.children(node)
		w.endParagraph()
	})
}

func (w *writer) list(list *html.Node) {
	w.endParagraph()
	isNested := list.Parent.DataAtom == atom.Li
	w.layout.spaced = w.layout.spaced || !isNested
	number, err := strconv.ParseUint(attribute(list, "start"), 10, 30)
	if err != nil {
		number = 1
	}
	for node := range list.ChildNodes() {
		if node.DataAtom != atom.Li {
			w.node(node)
			continue
		}
		w.endParagraph()
		marker := "- "
		if strings.HasPrefix(attribute(node, "id"), "fn:") {
			marker = fmt.Sprintf("[^%d]: ", number)
		} else if list.DataAtom == atom.Ol {
			marker = fmt.Sprintf("%d. ", number)
		}
		number++
		w.within(marker, strings.Repeat(" ", len(marker)), node)
	}
	w.endParagraph()
	w.layout.spaced = w.layout.spaced || !isNested
}

func (w *writer) table(table *html.Node) {
	var rows []*html.Node
	for part := range table.ChildNodes() {
		if part.DataAtom == atom.Caption {
			w.block(func() { w.children(part) })
			continue
		}
		for row := range part.ChildNodes() {
			if row.DataAtom == atom.Tr {
				rows = append(rows, row)
			}
		}
	}
	for i, row := range rows {
		cells := w.cells(row)
		w.layout.add("| " + strings.Join(cells, " | ") + " |")
		if i == 0 {
			w.layout.add("|" + strings.Repeat(" --- |", len(cells)))
		}
	}
}

func (w *writer) cells(row *html.Node) []string {
	var cells []string
	for cell := range row.ChildNodes() {
		if cell.Type == html.ElementNode {
			text := strings.ReplaceAll(writeChildren(cell, w.addresses), "\n", "<br>")
			// A pipe that a table within the cell has escaped is not escaped again.
			text = strings.ReplaceAll(text, `\|`, "|")
			cells = append(cells, strings.ReplaceAll(text, "|", `\|`))
		}
	}
	return cells
}
