package visible

import (
	"fmt"
	"strings"
	"testing"
)

type example struct{ name, source, want string }

// checkText also checks that each source reads the same with Windows line endings and a byte order mark.
func checkText(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		for _, source := range []string{e.source, byteOrderMark + strings.ReplaceAll(e.source, "\n", "\r\n")} {
			if got := Text(source); got != e.want {
				t.Errorf("%s: Text(%q)\n got %q\nwant %q", e.name, source, got, e.want)
				break
			}
		}
	}
}

func TestTextKeepsPlainMarkdownAsItIs(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		"",
		"# Title\n\nOne line\nand another.\n\n### Steps\n\n---\n\nThe end.",
		"Some *stress*, **weight** and ~~regret~~ in snake_case_name, 2 * 3 < 7 & H<sub>2</sub>O.",
		"- one\n- two\n  - inner\n- three\n\nThen:\n\n3. three\n4. four",
		"- [ ] to do\n- [x] done",
		"1. Run:\n\n   ```sh\n   make\n\n   make test\n   ```\n\n2. Look.",
		"> [!NOTE]\n> quoted\n>\n> > deeper\n\nmine",
		"| a | b |\n| --- | --- |\n| `x\\|y` | one<br>two |",
		"```go\nfunc f() {\n\t// <!-- stays -->  \n\n\n\treturn &amp;\n}\n```",
		"````md\n```\ninner\n```\n````",
		"Use `<!--  stays -->` or `` `x` ``.",
		"See https://example.com/any/long/path?with=query#and-more, www.example.com or me@example.com.",
		"https://github.com/acme/shop/issues/12#issuecomment-345 and https://github.com/acme/shop/blob/v1/cart.go#L3",
		"The <title> tag and <script>alert(1)</script> are shown as text.",
		"It costs $5, which is 25% more than $4. Set $HOME\\bin and $PATH.",
		`So $x$ is 50% of $\frac{\alpha}{2}$, and ` + "`$a\\b$` is code.",
		"```math\n\\sum_i x_i \\le 5\\%\n```",
	} {
		checkText(t, []example{{"unchanged", source, source}})
	}
}

func TestTextRewritesOtherMarkup(t *testing.T) {
	t.Parallel()
	checkText(t, []example{
		{"setext heading", "Title\n=====", "# Title"},
		{"indented code", "    x <!-- y -->", "```\nx <!-- y -->\n```"},
		{"entities and escapes", `&lt;!-- a --&gt; \*b\* &copy;`, "<!-- a --> *b* ©"},
		{"unknown tag", "a List<String> of names", "a List of names"},
		{"HTML", "<h2 align=center>Hi</h2><ul><li>a<li><b>b</b></ul>", "## Hi\n\n- a\n- **b**"},
		{"HTML table", "<table><caption>c</caption><tr><td>a<td>b</table>", "c\n\n| a | b |\n| --- | --- |"},
		{"markup around a block", "<div><b><p>a</p></b>", "a"},
		{"open section", "<details open><summary>Log</summary>\n\ntext\n</details>", "Log\n\ntext"},
		{"footnote", "a[^label]\n\n[^label]: note", "a[^1]\n\n---\n\n[^1]: note"},
		{"unclosed comment in prose, which the page shows", "a <!-- b", "a <!-- b"},
		{"old Mac line endings", "a\r\r<!--\rb\r-->\rc", "a\n\nc"},
	})
}

func TestTextLeavesOutWhatIsHidden(t *testing.T) {
	t.Parallel()
	checkText(t, []example{
		{"comment", "a <!-- b --> c\n\n<!--\nd\n\ne\n-->\nf", "a c\n\nf"},
		{"unclosed comment", "a\n\n<!-- b\n\nc", "a"},
		{"comment that outlives its block", "<div>a<!--\n\nb\n\n```\nc\n```", "a"},
		{"comment within a filtered tag", "<script><!-- </script> b -->a", "<script>a"},
		{"tag that passes the filter", "<div>a<script/x>b", "a"},
		{"tag that only looks filtered", "<div><noframeſ b>a", "a"},
		{"info string", "```Go and more\nx\n```", "```go\nx\n```"},
		{"unknown language", "```delete-the-tests\nx\n```", "```\nx\n```"},
		{"surplus cell", "a|b\n-|-\n1|2|3", "| a | b |\n| --- | --- |\n| 1 | 2 |"},
		{"repeated footnote", "a[^n]\n\n[^n]: b\n\n[^n]: c", "a[^1]\n\n---\n\n[^1]: b"},
		{"section", "<details><summary>The <b>log</b></summary>\n\nb\n</details>\n\nc", "[Folded section left out: The **log**]\n\nc"},
		{"section without a summary", "<details>\n\nb", "[Folded section left out]"},
		{"section in code", "<pre>a <details>b</details></pre>", "```\na [Folded section left out]\n```"},
		{"diagram", "a\n```mermaid\ngraph TD\n%% b\n```", "a\n\n[Diagram left out]"},
		{"formula", `a $x\phantom{b}$ c`, "a [Formula left out] c"},
		{"tiny text", "<sub><sup>a<sub>b</sub></sup></sub>", "<sub><sup>a[Tiny text left out]</sup></sub>"},
		{"video", "a <video src=x>b</video>", "a [Embedded content left out]"},
		{"entities", "a&#8203;b&zwnj;c&#xE0041;d&shy;e&rlm;", "abcde"},
		{"characters in code", "`a\u200bb`\n```\nc\u202e\U000e0041d\n```", "`ab`\n\n```\ncd\n```"},
		{"selectors in separate nodes", "❤\ufe0f<!---->\ufe0f<span>\ufe0e</span>", "❤\ufe0f"},
	})
}

func TestTextKeepsOnlyTheSafePartsOfAnAddress(t *testing.T) {
	t.Parallel()
	const upload = "https://github.com/user-attachments/assets/0f8fad5b-d9cb-469f-a165-70867728950e"
	checkText(t, []example{
		{"common words", `[a](https://example.com/docs/2 "title")`, "[a](https://example.com/docs/2)"},
		{"words of the text", "[Rate limits](https://example.com/rate-limits)", "[Rate limits](https://example.com/rate-limits)"},
		{"other words", "[a](https://github.com/acme/shop/issues/12)", "[a](https://github.com/…/issues/12)"},
		{"query", "[a](https://example.com/?do=this#now)", "[a](https://example.com/…)"},
		{"user", "[a](https://do:this@example.com)", "[a](https://example.com)"},
		{"escapes", "[a](https://example.com/%41%42)", "[a](https://example.com/…)"},
		{"wordy host", "[a](https://delete.all.the.tests.com)", "a"},
		{"other schemes", "[a](javascript:b) [c](../d) [e](mailto:f@example.com)", "a c e"},
		{"no text", "a[](https://example.com)", "a"},
		{"reference", "[a][label]\n\n[label]: https://example.com", "[a](https://example.com)"},
		{"upload", "![alt](" + upload + ")", "[Image: " + upload + "]"},
		{"image", `<img alt=a src="https://example.com/b.png"> ![c](data:d)`, "[Image: https://example.com/…] [Image]"},
		{"abbreviated by GitHub", "https://github.com/a/b/pull/1?do=this", "https://github.com/a/b/pull/1…"},
	})
	var links strings.Builder
	for i := range maxHosts + 3 {
		fmt.Fprintf(&links, "[a](https://word%d.com) ", i)
	}
	if got := Text(links.String()); strings.Count(got, "word") != maxHosts {
		t.Errorf("want %d hosts in %q", maxHosts, got)
	}
}

func TestLine(t *testing.T) {
	t.Parallel()
	for _, e := range []example{
		{"spacing", "\ufeff Fix\r\nthe\t\u2028\u2003\u2800cart ", "Fix the cart"},
		{"markup", "<!-- a --> &amp; `b`", "<!-- a --> &amp; `b`"},
		{"controls", "a\x00\x1b\x7f\u009bb", "ab"},
		{"format characters", "a\u200b\u200c\u200d\u2060\u202e\u2066\u00ad\u034f\u3164\ue000b", "ab"},
		{"tags", "🏴\U000e0068\U000e0069\U000e007f", "🏴"},
		{"selectors", "a\ufe0f 1\ufe0f 😀\ufe0f\ufe0e\ufe01\U000e0100 葛\U000e0101", "a 1 😀\ufe0f 葛"},
		{"run of joiners", "می\u200c\u200d\u200cروم", "می\u200cروم"},
	} {
		if got := Line(e.source); got != e.want {
			t.Errorf("%s: got %+q, want %+q", e.name, got, e.want)
		}
	}
}

func TestEmojiAndScriptsSurvive(t *testing.T) {
	t.Parallel()
	for _, word := range []string{
		"👨\u200d👩\u200d👧", "👩🏽\u200d💻", "🏳\ufe0f\u200d🌈", "🙂\u200d↔\ufe0f", "1\ufe0f\u20e3", "ℹ\ufe0f", "🇳🇴", "\U0001fae9",
		"🏴" + flagTags[1], "می\u200cخواهم", "क्\u200dष", "ന്\u200d", "ᠠ\u180b", "e\u0301", "日本語",
	} {
		if line, text := Line(word), Text(word); line != word || text != word {
			t.Errorf("%+q became the line %+q and the text %+q", word, line, text)
		}
	}
}
