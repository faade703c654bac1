package visible

import (
	"strings"
	"testing"
)

func TestOwnLines(t *testing.T) {
	t.Parallel()
	for _, e := range []example{
		{"paragraphs", "a\n  b c  \nd\\\ne\n\nf\n", "a|b c|d\\|e|f"},
		{"headings", "# a #\nb\nc\n===\n#", "a|b|c"},
		{"markup", "*a\nb* `c`\n**d**\ne", "*a|b* `c`|**d**|e"},
		{"quote", "> a\n> b\n\nc", "c"},
		{"right after a quote", "> a\nb\nc\n> d\n>e\nf", "b|c|f"},
		{"right after a quoted list", "> - a\nb", "b"},
		{"indented after a quote", "> a\n    b", ""},
		{"list", "- a\nb\n\n  c\n\nd", "d"},
		{"quote in a list", "- > a\nb", ""},
		{"code", "```\na\n```\n\n    b\n\nc\n~~~\nd", "c"},
		{"code span", "`a\nb`\nc", "`a|c"},
		{"table", "a\nb|c\n-|-\nd", "a"},
		{"HTML block", "<div>\na\n</div>\n\nb", "b"},
		{"comment", "<!--\na\n\nb\n-->\nc", "c"},
		{"comment in a paragraph", "a <!--\nb\n--> c\nd", "a <!--|d"},
		{"comment after a quote", "> a <!--\nb\n-->", ""},
		{"comment that outlives its block", "<div><!--\n\na", ""},
		{"HTML quote", "<blockquote>\n\na\n\n</blockquote>\n\nb", "b"},
		{"section", "<details open>\n\na\n\n</details>\n\nb", "b"},
		{"alt text", "![a\nb](c)", "![a"},
		{"definitions", "[a]: b\nc\n\n[^d]: e", "c"},
		{"too complex", "a\n\n" + strings.Repeat(">", 100), ""},
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			for _, start := range []string{"", byteOrderMark} {
				source := start + strings.ReplaceAll(e.source, "\n", ending)
				var lines []string
				for _, span := range OwnLines(source) {
					lines = append(lines, source[span.Start:span.End])
				}
				if got := strings.Join(lines, "|"); got != e.want {
					t.Errorf("%s: OwnLines(%q) gave %q, want %q", e.name, source, got, e.want)
				}
			}
		}
	}
}
