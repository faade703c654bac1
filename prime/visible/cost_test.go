package visible

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const maxBody = 65536

// fill repeats each unit for an equal share of the largest body.
func fill(units ...string) string {
	var body strings.Builder
	for _, unit := range units {
		body.WriteString(strings.Repeat(unit, maxBody/len(units)/len(unit)))
	}
	return body.String()
}

func numbered(format string, count int) string {
	var body strings.Builder
	for i := range count {
		fmt.Fprintf(&body, format, i)
	}
	return body.String()
}

// costlyBodies each aim at a step whose work can grow faster than its input.
func costlyBodies() map[string]string {
	bodies := map[string]string{
		"padded table":    strings.Repeat("|a", 8000) + "\n" + strings.Repeat("|-", 8000) + "\n" + strings.Repeat("a\n", 16000),
		"long definition": "[a]: " + strings.Repeat("b", 30000) + "\n\n" + strings.Repeat("[a]", 10000),
		"long title":      "[a]: b '" + strings.Repeat("c\n", 15000) + "'\n\n" + strings.Repeat("[a]", 10000),
		"open formatting": "<p>" + numbered("<b a%d>", 400) + strings.Repeat("<p>a", 15000),
		"copied elements": "<p>" + numbered("<b a%d>", 19) + strings.Repeat("<p>a", 15000),
		"copied address":  "<p><a href=http://a.b/" + strings.Repeat("c/", 16000) + ">" + strings.Repeat("<p>a", 8000),
		"copied segment":  "<p><a href=http://a.b/" + strings.Repeat("c-", 270) + ">" + strings.Repeat("<p>a", 8000),
		"many attributes": "<p><b" + numbered(" a%d", 5000) + ">" + strings.Repeat("<p>a", 8000),
		"deep quotes":     strings.Repeat("<blockquote>", 500) + "<pre>" + strings.Repeat("a\n", 29000),
		"deep tables":     strings.Repeat("<table><td>", 120) + "<pre>" + strings.Repeat("|\n", 32000),
		"deep lists":      strings.Repeat("- ", 20) + "a" + strings.Repeat("\n", 65000),
		"footnotes":       numbered("[^%d] ", 3000) + numbered("\n[^%d]: a", 3000),
		"definitions":     numbered("[%d]: a\n", 6000),
	}
	for _, units := range [][]string{
		{">"}, {"- "}, {"["}, {"[", "]"}, {"![", "](a)"}, {"[a]("}, {"[a](<"}, {"[a](b \""}, {"[ (]("}, {"[^"}, {"[a]\n"}, {"[\n"},
		{"*a ", " a*"}, {"*", "a", "*"}, {"*a_ "}, {"a**b", "c* "}, {"~a "}, {"`a``"}, {"a<!--"}, {"a<?"}, {"<a "}, {"a <b c='"},
		{"<div>"}, {"<details>"}, {"<"}, {"$"}, {"$a\n"}, {"&"}, {"a@"}, {"a_"}, {"a."}, {"www."}, {"http://a"}, {"(www.a.b"},
		{"www.a.b/", ")"}, {"a\n"}, {"a\n\n"},
		{"a\n<b>\n"}, {"- - \n"}, {"http://a_"}, {"http://a", ";"}, {"a", ":"}, {"[", "\n-"},
		{"> a\nb\n"}, {"```\n"}, {"a|b\n-|-\n\n"}, {"\u200d"}, {" ", "a"}, {"\\"},
	} {
		bodies[fmt.Sprintf("%q", units)] = fill(units...)
	}
	return bodies
}

func TestTheLargestBodiesAreReadQuickly(t *testing.T) {
	t.Parallel()
	// The limit leaves room for a busy machine and the race detector. BenchmarkCostlyBodies gives the figures.
	const limit = 10 * time.Second
	for name, body := range costlyBodies() {
		start := time.Now()
		text := Text(body)
		if took := time.Since(start); took > limit || len(text) > 20*maxBody {
			t.Errorf("%s: took %s, and gave %d bytes", name, took, len(text))
		}
	}
}

func TestALongOrdinaryBodyIsReadWhole(t *testing.T) {
	t.Parallel()
	const part = "## Part\n\n- **a** *b* `c` [d](https://example.com)\n  - e\n\n| f | g |\n| --- | --- |\n| h | i |\n\n" +
		"```go\nj\n```\n\n"
	body := strings.TrimSpace(fill(part))
	if got := Text(body); got != body {
		t.Errorf("got %d of %d bytes: %.200q", len(got), len(body), got)
	}
}

func BenchmarkCostlyBodies(b *testing.B) {
	for name, body := range costlyBodies() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Text(body)
			}
		})
	}
}
