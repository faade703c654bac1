package visible

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// knownLanguages are the names that a fence may keep. The page does not show the name, so any other could be a message.
const knownLanguages = "bash bat c c# c++ clojure cmake console cpp cs csharp css csv dart diff docker dockerfile elixir " +
	"erlang fish go golang gradle graphql groovy haskell hcl html http ini java javascript js json json5 jsonc jsx julia " +
	"kotlin kt latex log lua make makefile markdown math md nginx nix objc ocaml patch perl php plaintext powershell proto " +
	"protobuf ps1 py python r rb rs ruby rust scala scss sh shell sql svelte swift terraform tex text toml ts tsx txt " +
	"typescript vue xml yaml yml zig zsh"

// drawnLanguages are those of which GitHub shows a picture. Comments, styles and names in their source are not in the picture.
var drawnLanguages = []string{"mermaid", "geojson", "topojson", "stl"}

// languageOf returns the first word of a fence's info string, or what a <pre> names as its language, in lower case.
func languageOf(pre *html.Node) string {
	name := attribute(pre, "lang")
	if name == "" && pre.FirstChild != nil {
		name = strings.TrimPrefix(attribute(pre.FirstChild, "class"), "language-")
	}
	return strings.ToLower(strings.TrimSpace(name))
}

func isDrawing(pre *html.Node) bool {
	language := languageOf(pre)
	return slices.ContainsFunc(drawnLanguages, func(drawn string) bool { return strings.Contains(language, drawn) })
}

// codeBlock returns a <pre> as a fenced block.
func codeBlock(pre *html.Node) string {
	code := strings.TrimSuffix(textOf(pre), "\n")
	language := languageOf(pre)
	if strings.HasPrefix(language, "math") && !isPlainFormula(code) {
		return formulaNote
	}
	if !slices.Contains(strings.Fields(knownLanguages), language) {
		language = ""
	}
	fence := strings.Repeat("`", max(3, longestBackticks(code)+1))
	return fence + language + "\n" + code + "\n" + fence
}

// codeSpan returns code between as many backticks as it needs.
func codeSpan(code string) string {
	fence := strings.Repeat("`", longestBackticks(code)+1)
	if strings.HasPrefix(code, "`") || strings.HasSuffix(code, "`") {
		code = " " + code + " "
	}
	return fence + code + fence
}

func longestBackticks(code string) int {
	longest := 0
	for run := range strings.FieldsFuncSeq(code, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return longest
}
