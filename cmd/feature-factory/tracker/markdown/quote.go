package markdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"feature-factory/mesh/wording"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

const (
	// maxComment is what a comment may weigh. The client cuts one at 60,000 bytes.
	maxComment = 59_000
	// maxQuote is what a reason, a question or a summary may weigh.
	maxQuote = 8_000
	// maxInline is the most bytes that are quoted within a line.
	maxInline = 300
	// proseWidth is where a line of prose is broken, since GitHub does not wrap code.
	proseWidth = 100
)

// A quoter quotes other people's text. It is the function that makes such text fit for a public page.
type quoter func(string) string

// visible returns text as it may be shown, with each character that could hide others spelled out.
func (q quoter) visible(text string) string {
	return wording.Shell.Code(strings.ToValidUTF8(q(text), "\ufffd"))
}

// inline quotes text within a line. It returns "" for none.
func (q quoter) inline(text string) string {
	text = strings.Join(strings.Fields(q.visible(text)), " ")
	return unlessEmpty("`%s`", clip.Head(strings.ReplaceAll(text, "`", "'"), maxInline))
}

// few quotes the first of some names within a line.
func (q quoter) few(names []string) string { return few(names, q.inline) }

// prose quotes text as a block of its own. It returns "" for none.
func (q quoter) prose(text string) string {
	if text = strings.TrimSpace(q.visible(text)); text == "" {
		return ""
	}
	quoted, _ := block(wrap(text), "text", maxQuote)
	return quoted
}

// pullAddress matches the address of a pull request, which has nothing that Markdown could take for its own.
const pullAddress lazy.Regexp = `^https?://[\w.-]+(:\d+)?/[\w.-]+/[\w.-]+/pull/\d+$`

// pullLink quotes the address that a driver has given for its pull request. Only one that has that form becomes a link.
func (q quoter) pullLink(address string) string {
	if shown := q(address); pullAddress.Matches(shown) {
		return "<" + shown + ">"
	}
	return q.inline(address)
}

const issueName lazy.Regexp = `^[\w.-]+/[\w.-]+#\d+$`

// issueLink quotes an issue's name, such as acme/shop#7, of which GitHub makes a link.
func (q quoter) issueLink(name string) string {
	if shown := q(name); issueName.Matches(shown) {
		return shown
	}
	return q.inline(name)
}

// fence is longer than any row of backticks that [block] lets through.
const fence = "``````"

// block puts visible text in a code block within a quotation, and reports whether it had to cut that to fit room.
// The code block keeps the text from acting as Markdown, and the quotation keeps it from bots that read raw lines.
func block(text, language string, room int) (quoted string, cut bool) {
	text = strings.ReplaceAll(strings.TrimRight(text, "\n"), "`````", "````\u200b`")
	opening, closing := "> "+fence+language+"\n", "> "+fence
	const cutMark = "> …\n"
	room -= len(opening) + len(cutMark) + len(closing)

	var body strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		line = "> " + line + "\n"
		room -= weight(line)
		if room < 0 {
			return opening + body.String() + cutMark + closing, true
		}
		body.WriteString(line)
	}
	return opening + body.String() + closing, false
}

// weight returns at least the bytes that text has once the client has defused its mentions, entities and HTML comments.
func weight(text string) int {
	return len(text) + 4*(strings.Count(text, "@")+strings.Count(text, "&")+strings.Count(text, "<!--"))
}

// wrap breaks long lines, between words where it can.
func wrap(text string) string { return ansi.Wrap(text, proseWidth, "") }

// few words the first of some names.
func few(names []string, word func(string) string) string {
	const shown = 5
	var words []string
	for _, name := range names[:min(len(names), shown)] {
		words = append(words, word(name))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(names)-shown)
	}
	return strings.Join(words, ", ")
}

// paragraphs joins the parts that are not empty.
func paragraphs(parts ...string) string { return join("\n\n", parts) }

// sentences joins the parts that are not empty into one paragraph.
func sentences(parts ...string) string { return join(" ", parts) }

func join(separator string, parts []string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// unlessEmpty formats text, or returns "" if there is none.
func unlessEmpty(format, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf(format, text)
}
