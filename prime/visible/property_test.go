package visible

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// Each place is a block in which @@ stands for a word.
var (
	visiblePlaces = []string{
		"@@", "## @@", "@@\n---", "**a *@@***", "~~@@~~", "- [ ] @@", "1. a\n   - @@", "> @@", "a|b\n-|-\nc|@@",
		"`<!-- @@ -->`", "```\n<!-- @@ -->\n```", "~~~html\n<details>@@</details>\n~~~", "a\n\n    [b]: @@", "&lt;!-- @@ --&gt;",
		"[@@](https://example.com)", "<https://example.com/@@>", "<div title=a>@@</div>", "<kbd>@@</kbd>", "a <unknown>@@</unknown>",
		"<details><summary>@@</summary>a</details>", "<details open>\n\n@@\n\n</details>", "<sub><sup>@@</sup></sub>",
		`$\text{@@}$`, "<!-- a -->@@", "<table><tr><td>@@</td></tr></table>",
	}
	hiddenPlaces = []string{
		"<!-- @@ -->", "a <!--\n@@\n--> b", "<!--\n\n@@\n\n-->", "<?a @@ ?>", "a <?@@?>", "<![CDATA[ @@ ]]>", "<!DOCTYPE @@>",
		"<div></ @@></div>", `[a](https://example.com "@@")`, "[a](https://example.com/@@)", "[a](https://example.com?@@)",
		"[a](https://example.com#@@)", "[a](https://@@@example.com)", "[a](@@)", "[](https://example.com/@@)",
		"![@@](https://example.com/1.png)", "![a](https://example.com/@@.png)", `<img alt="@@">`, "[@@]: https://example.com",
		"[//]: # (@@)", "[unused]: <@@>", "[^unused]: @@", "a[^@@]\n\n[^@@]: b", "a[^n]\n\n[^n]: b\n\n[^N]: @@", "<@@>",
		`<p title="@@">a</p>`, "<span @@>a</span>", "<p hidden>@@</p>", "a|b\n-|-\nc|d|@@", "```go @@\na\n```", "```@@\na\n```",
		`<pre lang="@@">a</pre>`, "```mermaid\n%% @@\n```", `<pre lang="mermaid">@@</pre>`, "```geojson\n{\"@@\": 1}\n```",
		`$\phantom{@@}$`, "$$\na % @@\n$$", "$`\\hphantom{@@}`$", `a<span>$\color{white}{@@}$</span>b`, "$a % @@$",
		`$a $\phantom{@@}$`, "```math\n\\begin{array}{@@}a\\end{array}\n```", "<sub><sub><sup>@@</sup></sub></sub>",
		"<details>\n\n@@\n\n</details>", "<details><summary>a</summary><summary>@@</summary></details>",
		"<details open name=a>@@</details>", "<details><q><summary>a</summary></q><summary>@@</summary></details>",
		"<template>@@</template>", "<svg><desc>@@</desc></svg>", "<video>@@</video>", "<ruby>a<rp>@@</rp></ruby>",
		"<noscript>@@</noscript>", "https://github.com/a/b/issues/1#@@",
	}
	// Each container has the margins of a block's first line and of its other lines.
	containers = [][2]string{{"> ", "> "}, {"- ", "  "}, {"1. ", "   "}}
)

const marker = "xyzzy"

// document returns a few blocks in random containers, with the marker in the given place.
func document(random *rand.Rand, place string) string {
	var blocks []string
	for range random.IntN(5) {
		places := [][]string{visiblePlaces, hiddenPlaces}[random.IntN(2)]
		blocks = append(blocks, strings.ReplaceAll(places[random.IntN(len(places))], "@@", "other"))
	}
	blocks = append(blocks, strings.ReplaceAll(place, "@@", marker))
	random.Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
	for i := range blocks {
		for range random.IntN(3) {
			margins := containers[random.IntN(len(containers))]
			blocks[i] = margins[0] + strings.ReplaceAll(blocks[i], "\n", "\n"+margins[1])
		}
	}
	ending := []string{"\n", "\r\n"}[random.IntN(2)]
	return strings.ReplaceAll(strings.Join(blocks, "\n\n"), "\n", ending)
}

func TestAWordSurvivesOnlyWhereItIsVisible(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	check := func(places []string, want bool) {
		for _, place := range places {
			for range 40 {
				source := document(random, place)
				if got := Text(source); strings.Contains(got, marker) != want {
					t.Errorf("Text(%q) = %q, but the word's visibility is %t", source, got, want)
					break
				}
			}
		}
	}
	check(visiblePlaces, true)
	check(hiddenPlaces, false)
}

func FuzzAnySource(f *testing.F) {
	for _, places := range [][]string{visiblePlaces, hiddenPlaces, {"\ufeff> a\r\nb\r", "\xff\x00&#x202e;", "🏴\U000e0067\u200d"}} {
		for _, place := range places {
			f.Add(strings.ReplaceAll(place, "@@", marker))
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		text, line := Text(source), Line(source)
		isHidden := func(r rune) bool {
			return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) || r == '\u200b'
		}
		if !utf8.ValidString(text+line) || strings.ContainsFunc(text+line, isHidden) || strings.ContainsAny(line, "\n\t") {
			t.Errorf("the text %+q or the line %+q has a character that it must not", text, line)
		}
		end := 0
		for _, span := range OwnLines(source) {
			if span.Start < end || span.End <= span.Start || strings.ContainsAny(source[span.Start:span.End], "\r\n") {
				t.Errorf("the span %v is not one line after byte %d", span, end)
			}
			end = span.End
		}
	})
}
