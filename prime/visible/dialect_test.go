package visible

import (
	"strings"
	"testing"
)

// These are the kinds of source on which goldmark, left to itself, differs from GitHub's parser, cmark-gfm.

func TestTextReadsAsGitHubDoesWhereGoldmarkDiffers(t *testing.T) {
	t.Parallel()
	checkText(t, []example{
		{"backtick in an address", "http://a.com/` <!-- b --> `", "http://a.com/` `"},
		{"backslash in an address", `xy1http://a.com/\<!-- b -->`, `xy1http://a.com/\`},
		{"no address after a tag", "a<i></i>www.a.com![b](c)", "awww.a.com[Image]"},
		{"punctuation after an address", "(*http://a.com/(c)*).", "(*http://a.com/(c)*)."},
		{"end tag in a footnote", "a[^n]\n\n[^n]: <details></div>b", "a[^1]\n\n---\n\n[^1]: [Folded section left out]"},
		{"lone tag after a quote", "> a\n<span>\n<?b", "> a"},
		{"lone tag after a table", "a\n:-\n<span>\n<?b", "| a |\n| --- |"},
	})
}

func TestTextRefusesWhatCanBeReadInTwoWays(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		"<source b",
		"<!a\n\n<details>\n\nb",
		"a <!a <details>b",
		"a <!--\n-|-\nb -->",
		"a|<!--\n    -|-\nb -->",
		"> a|<!--\n-|-\nb -->",
		"a|a\n-|-\n2. <a title='\nb'>",
		"# <a c=b\v>",
		"[^a]:     a\nb",
		"[a]: c\n---\n    <!-- b -->",
		"1. - \n\n\t<!-- b -->",
		"> \t<?b",
		"a|a\n-|-\n===\na|a|b",
		"<div title=\"\n\na|a\n:-|-\n\nb",
		"- a\n- <i>\v",
		"- [ ] [^a]: b",
		"- [x] <?b",
		strings.Repeat("> ", maxOpenBlocks+1) + "a",
	} {
		if got := Text(source); got != Unreadable {
			t.Errorf("Text(%q) = %q", source, got)
		}
	}
}
