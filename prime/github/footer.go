package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v93/github"
)

const (
	footerStart = markerStart + "footer -->"
	footerEnd   = markerStart + "end -->"
)

// SetFooter keeps a marked section of a pull request's body at that text, and reports whether it had to edit. It adds
// the section at the end, and leaves every other byte as people have it, before or after. The text mentions nobody.
//
// GitHub has no conditional edit, so a person's edit in the instant between the read and the write is overwritten.
func (c Client) SetFooter(ctx context.Context, number int, text string) (edited bool, err error) {
	route := fmt.Sprintf("/pulls/%d", number)
	body, err := get(ctx, c, route, (*gh.PullRequest).GetBody)
	if err != nil {
		return false, err
	}
	wanted := withFooter(body, text)
	if wanted == body {
		return false, nil
	}
	err = c.write(ctx, http.MethodPatch, route, wanted)
	return err == nil, err
}

func withFooter(body, text string) string {
	footer := footerStart + "\n" + normalize(publishable(text)) + "\n" + footerEnd
	start, end, found := findFooter(body)
	switch {
	case found && normalize(body[start:end]) == normalize(footer): // GitHub's editor gives the whole body CRLF.
		return body
	case found:
		return body[:start] + footer + body[end:]
	case body == "":
		return footer
	}
	return body + "\n\n" + footer
}

// findFooter returns the last pair of markers that has no marker within it. A marker
// whose partner has been deleted therefore never takes a person's text with it.
func findFooter(body string) (start, end int, found bool) {
	lastEnd := max(strings.LastIndex(body, footerEnd), 0)
	start = strings.LastIndex(body[:lastEnd], footerStart)
	if start < 0 {
		return 0, 0, false
	}
	return start, start + strings.Index(body[start:], footerEnd) + len(footerEnd), true
}
