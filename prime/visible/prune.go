package visible

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// minScale is the smallest readable size of text, as a share of the usual one. Two subscripts stay above it, and three do not.
const minScale = 0.5

// prune removes from below a node all that the page does not show. Scale is the size of the node's own text.
func prune(parent *html.Node, scale float64) {
	for _, node := range slices.Collect(parent.ChildNodes()) {
		if node.Type == html.TextNode {
			continue
		}
		size := scale * shrinkage(node)
		switch {
		case node.Type != html.ElementNode || isUnshown(node):
			parent.RemoveChild(node)
		case size < minScale:
			replaceWithNote(node, "[Tiny text left out]")
		case isEmbedded(node):
			replaceWithNote(node, "[Embedded content left out]")
		case node.DataAtom == atom.Details && !isOpen(node):
			fold(node, size)
		case node.DataAtom == atom.Pre && isDrawing(node):
			replaceWithNote(node, "[Diagram left out]")
			node.Data, node.DataAtom = "p", atom.P
		default:
			prune(node, size)
		}
	}
}

// isUnshown also takes in the arrow that leads back from a footnote, which is no part of the author's text.
func isUnshown(node *html.Node) bool {
	return node.DataAtom == atom.Rp || hasAttribute(node, "hidden") || attribute(node, "role") == "doc-backlink"
}

// isEmbedded reports whether GitHub may drop an element with its content, or draw something else in the content's place.
// Of any other element that it does not allow, such as the one in List<String>, it drops only the tags.
func isEmbedded(node *html.Node) bool {
	switch node.Data {
	case "svg", "math", "math-renderer", "g-emoji", "template", "noscript", "video", "audio", "object", "applet", "canvas",
		"select", "datalist", "dialog", "meter", "progress":
		return true
	}
	return false
}

// shrinkage is the factor by which GitHub's style sheet scales an element's text.
func shrinkage(node *html.Node) float64 {
	switch node.Data {
	case "rt":
		return 0.5
	case "sub", "sup":
		return 0.75
	case "small":
		return 0.8
	case "code", "tt", "samp", "pre", "h5", "h6":
		return 0.85
	}
	return 1
}

// isOpen does not trust a section with a name, since opening one closes the others of that name.
func isOpen(details *html.Node) bool {
	return hasAttribute(details, "open") && !hasAttribute(details, "name")
}

// fold turns a closed section into a note with its summary.
func fold(details *html.Node, scale float64) {
	note := "[Folded section left out]"
	summary := summaryOf(details)
	if summary == nil || isUnshown(summary) {
		replaceWithNote(details, note)
	} else {
		prune(summary, scale)
		replaceWithNote(details, strings.TrimSuffix(note, "]")+": ")
		summary.Data, summary.DataAtom = "span", atom.Span
		details.AppendChild(summary)
		details.AppendChild(&html.Node{Type: html.TextNode, Data: "]"})
	}
	details.Data, details.DataAtom = "details", atom.Details
}

// summaryOf returns a section's first summary, unless another element wraps it.
// GitHub may drop the wrapper, and then a later summary is not the one that shows.
func summaryOf(details *html.Node) *html.Node {
	for node := range details.Descendants() {
		if node.DataAtom != atom.Summary {
			continue
		}
		if node.Parent != details {
			return nil
		}
		return node
	}
	return nil
}

func replaceWithNote(node *html.Node, note string) {
	for node.FirstChild != nil {
		node.RemoveChild(node.FirstChild)
	}
	node.Data, node.DataAtom, node.Attr = "span", atom.Span, nil
	node.AppendChild(&html.Node{Type: html.TextNode, Data: note})
}
