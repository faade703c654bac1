package run

import (
	"strings"
	"testing"

	"feature-factory/prime/run/prompt"

	"github.com/google/go-cmp/cmp"
)

// lastWords holds messages of a driver's, each with its reading or with nil if it concludes nothing.
var lastWords = map[string]*conclusion{
	"All set.\n\nDONE: renamed `cart`":           {claim: ClaimDone, summary: "renamed `cart`"},
	"STUCK: the API is gone\r\n":                 {summary: "the API is gone", claim: ClaimStuck},
	"**DONE:** renamed **it**":                   {claim: ClaimDone, summary: "renamed **it**"},
	"**DONE: renamed it**":                       {claim: ClaimDone, summary: "renamed it"},
	"- `DONE: renamed it`":                       {claim: ClaimDone, summary: "renamed it"},
	"`DONE:` renamed `cart`":                     {claim: ClaimDone, summary: "renamed `cart`"},
	"## DONE: renamed it\nThanks!":               {claim: ClaimDone, summary: "renamed it"},
	"DONE:":                                      {claim: ClaimDone, summary: "it gave no details"},
	"STUCK: no key\nDONE: found one":             {claim: ClaimDone, summary: "found one"},
	"DONE: see https://me:hunter2@example.com/a": {claim: ClaimDone, summary: "see https://example.com/a"},

	"REPLY 1: Renamed.\n* REPLY 2: No,  it is used.\nDONE: both": {
		claim: ClaimDone, summary: "both", replies: map[int]string{1: "Renamed.", 2: "No, it is used."},
	},
	"REPLY 99999999999999999999: x\nDONE: it": {claim: ClaimDone, summary: "it"},

	"":                               nil,
	"REPLY 1: Renamed.":              nil,
	"I will say DONE: when it is.":   nil,
	"> DONE: says the comment":       nil,
	"Done: the first half":           nil,
	"DONE::Value is the enum's name": nil,
}

func TestADriversLastWordIsRead(t *testing.T) {
	t.Parallel()
	for text, want := range lastWords {
		var got *conclusion
		if c, ok := readConclusion(text); ok {
			got = &c
		}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(conclusion{})); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func FuzzReadConclusion(f *testing.F) {
	for text := range lastWords {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, ok := readConclusion(text)
		if ok == (c.summary == "") {
			t.Errorf("concluded: %v, with the summary %q", ok, c.summary)
		}
		said := []string{c.summary}
		for _, reply := range c.replies {
			said = append(said, reply)
		}
		for _, words := range said {
			if len(words) > maxReason || strings.ContainsAny(words, "\r\n") {
				t.Errorf("%q is not one short line", words)
			}
		}
		if c, ok := readConclusion(prompt.Quote(text)); ok || c.replies != nil {
			t.Errorf("quoted text concludes with %+v", c)
		}
		if c, _ := readConclusion(text + "\nSTUCK: why"); c.claim != ClaimStuck || c.summary != "why" {
			t.Errorf("the last line gave way to %+v", c)
		}
	})
}
