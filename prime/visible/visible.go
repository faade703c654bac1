// Package visible reads an issue or a comment as its page on GitHub shows it, so that a model is given no word
// that the maintainer could not see.
//
// It takes GitHub's own steps: Markdown becomes HTML, and the HTML becomes a tree, as in a browser. Only that
// tree's text is written out. An attribute is never copied, apart from a known language's name, a list's first number,
// and the parts of an address that an addressBook allows. Where it is unsure what the page shows, it leaves the part
// out and puts a note in square brackets in its place.
//
// Goldmark, which parses the Markdown, differs from GitHub's parser in some corners. Those that are known are either
// read in GitHub's way or make the whole body [Unreadable].
//
// Its functions are pure, and safe for concurrent use. They do not judge what is visible: text that takes
// scrolling to reach is kept, and so is an instruction in plain sight.
package visible

import "strings"

// Unreadable is all that Text returns for a body that it cannot read in bounded time, or surely as GitHub does.
const Unreadable = "[The text is left out, because its markup is too complex or too unusual to read.]"

// Text returns what the page of an issue shows of its body, as Markdown-like text for a model to read.
// Punctuation that the page shows is not escaped, so the result must not be rendered or given to Text again.
func Text(markdown string) string {
	markdown = strings.TrimPrefix(markdown, byteOrderMark)
	markdown = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(markdown)
	source := []byte(markdown)
	document, err := parseMarkdown(source)
	if err != nil {
		return Unreadable
	}
	page, err := renderPage(source, document)
	if err != nil {
		return Unreadable
	}
	return writeChildren(page, &addressBook{})
}

// Line returns a title as one line, without invisible or control characters. A title is not Markdown.
func Line(title string) string {
	return strings.Join(strings.Fields(printable(title)), " ")
}
