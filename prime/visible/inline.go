package visible

import (
	"strings"

	"golang.org/x/net/html"
)

// inline writes an element that is part of a paragraph. Of one that Markdown has no mark for, it writes only the content.
func (w *writer) inline(node *html.Node) {
	switch node.Data {
	case "br":
		w.paragraph.addBreak()
	case "em", "i":
		w.enclosed("*", "*", node)
	case "strong", "b":
		w.enclosed("**", "**", node)
	case "del", "s", "strike":
		w.enclosed("~~", "~~", node)
	case "sub":
		w.enclosed("<sub>", "</sub>", node)
	case "sup":
		if strings.HasPrefix(attribute(node, "id"), "fnref") {
			w.enclosed("[^", "]", node)
		} else {
			w.enclosed("<sup>", "</sup>", node)
		}
	case "code":
		w.code(node)
	case "a":
		w.link(node)
	case "img":
		w.image(node)
	case "input":
		w.checkbox(node)
	default:
		w.children(node)
	}
}

// content writes an element's children, and returns the index of a piece reserved before them.
// It reports whether markup can enclose them, which it cannot if they show nothing or hold a block.
func (w *writer) content(node *html.Node) (start int, ok bool) {
	paragraph := w.paragraph
	start = paragraph.reserve()
	shown := paragraph.shown
	w.children(node)
	return start, w.paragraph == paragraph && paragraph.shown > shown
}

func (w *writer) enclosed(before, after string, node *html.Node) {
	if start, ok := w.content(node); ok {
		w.paragraph.enclose(start, before, after)
	}
}

func (w *writer) code(node *html.Node) {
	if code := strings.ReplaceAll(textOf(node), "\n", " "); code != "" {
		w.paragraph.add(piece{text: codeSpan(code), literal: true})
	}
}

func (w *writer) link(node *html.Node) {
	address := attribute(node, "href")
	start, ok := w.content(node)
	if !ok {
		return
	}
	text := join(w.paragraph.pieces[start:])
	if !isOwnAddress(address, text) {
		if short := w.addresses.shorten(address, text); short != "" {
			w.paragraph.enclose(start, "[", "]("+short+")")
		}
		return
	}
	if short := abbreviate(text); short != text {
		w.paragraph.pieces = append(w.paragraph.pieces[:start], piece{text: short, literal: true})
	}
}

func (w *writer) image(node *html.Node) {
	placeholder := "[Image]"
	if short := w.addresses.shorten(attribute(node, "src"), ""); short != "" {
		placeholder = "[Image: " + short + "]"
	}
	w.paragraph.add(piece{text: placeholder, literal: true})
}

func (w *writer) checkbox(node *html.Node) {
	if attribute(node, "type") != "checkbox" {
		return
	}
	box := "[ ]"
	if hasAttribute(node, "checked") {
		box = "[x]"
	}
	w.paragraph.add(piece{text: box})
	w.paragraph.addSpace()
}
