package github

import (
	"html"
	"strings"
	"testing"
)

// Whether it is read raw or as a page shows it, our text mentions nobody and holds no marker.
func FuzzDefuse(f *testing.F) {
	f.Add("@claude &#64;team &#x40team &commat;x &amp;commat; <!-<!--- " + markerStart)
	f.Fuzz(func(t *testing.T, text string) {
		got := defuse(text)
		if strings.Contains(got, "<!--") {
			t.Errorf("%q hides something", got)
		}
		for _, read := range []string{got, html.UnescapeString(got)} {
			if strings.Count(read, "@") != strings.Count(read, "@\u200b") {
				t.Errorf("%q mentions someone", read)
			}
		}
	})
}
