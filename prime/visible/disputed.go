package visible

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"golang.org/x/net/html"
)

// isDisputed reports whether a parsed document has a part after which GitHub could hide what goldmark shows.
func isDisputed(source []byte, document ast.Node) bool {
	return hasDisputedDeclaration(source, document) || hasDisputedItem(source, document) || hasOpenAttribute(source, document)
}

// hasDisputedDeclaration reports whether a <!…> or <?…?> within a paragraph holds markup.
// GitHub reads some of them as text, and then that markup can hide what follows.
func hasDisputedDeclaration(source []byte, document ast.Node) bool {
	for _, node := range descendants(document) {
		raw, ok := node.(*ast.RawHTML)
		if !ok {
			continue
		}
		tag := raw.Value.Str(source)
		isComment := strings.HasPrefix(tag, "<!--") && !strings.HasSuffix(tag, "--->")
		if !isComment && (tag[1] == '!' || tag[1] == '?') && strings.ContainsAny(tag[1:], "<`") {
			return true
		}
	}
	return false
}

// hasDisputedItem reports whether goldmark closed an outer list item at an empty inner one, although indented text follows.
func hasDisputedItem(source []byte, document ast.Node) bool {
	nodes := descendants(document)
	for i, item := range nodes[:len(nodes)-1] {
		next := nodes[i+1]
		if item.Kind() != ast.KindListItem || item.HasChildren() || depthOf(next) >= depthOf(item)-1 {
			continue
		}
		at := min(max(next.Pos(), 0), len(source)-1)
		line := bytes.TrimLeft(source[bytes.LastIndexByte(source[:at], '\n')+1:], ">")
		if bytes.HasPrefix(line, []byte("  ")) || bytes.HasPrefix(bytes.TrimPrefix(line, []byte(" ")), []byte("\t")) {
			return true
		}
	}
	return false
}

// hasOpenAttribute reports whether an HTML block ends within a tag that has a quote.
// What that hides depends on where the renderer writes its next quote, which differs from one to another.
func hasOpenAttribute(source []byte, document ast.Node) bool {
	for _, node := range descendants(document) {
		block, ok := node.(*ast.HTMLBlock)
		if !ok {
			continue
		}
		tokens := html.NewTokenizer(strings.NewReader(filterTags(block.Value.Str(source))))
		for tokens.Next() != html.ErrorToken {
			tokens.NextIsNotRawText()
		}
		if bytes.ContainsAny(tokens.Raw(), `"'`) {
			return true
		}
	}
	return false
}
