package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v93/github"
)

// A section is a part of a pull request's body that is ours, between two hidden markers.
type section struct{ start, end string }

var (
	footerSection = section{markerStart + "footer -->", markerStart + "end -->"}
	stackSection  = section{markerStart + "stack -->", markerStart + "stack-end -->"}
)

// SetFooter keeps a marked section of a pull request's body at that text, and reports whether it had to edit. It adds
// the section at the end, and leaves every other byte as people have it, before or after. The text mentions nobody.
//
// GitHub has no conditional edit, so a person's edit in the instant between the read and the write is overwritten.
func (c Client) SetFooter(ctx context.Context, number int, text string) (edited bool, err error) {
	return c.editBody(ctx, number, func(body string) string { return withFooter(body, text) })
}

// SetStackNote is like [Client.SetFooter] for a second section, which it adds at the start. An empty text removes it.
func (c Client) SetStackNote(ctx context.Context, number int, text string) error {
	_, err := c.editBody(ctx, number, func(body string) string { return withStackNote(body, text) })
	return err
}

func (c Client) editBody(ctx context.Context, number int, edit func(body string) string) (edited bool, err error) {
	// Two edits of our own would otherwise overwrite each other.
	if err := c.account.saying.acquire(ctx); err != nil {
		return false, err
	}
	defer c.account.saying.release()
	route := fmt.Sprintf("/pulls/%d", number)
	body, err := get(ctx, c, route, (*gh.PullRequest).GetBody)
	if err != nil {
		return false, err
	}
	wanted := edit(body)
	if wanted == body {
		return false, nil
	}
	err = c.write(ctx, http.MethodPatch, route, wanted)
	return err == nil, err
}

func withFooter(body, text string) string {
	if replaced, found := footerSection.replace(body, text); found {
		return replaced
	} else if body == "" {
		return footerSection.around(text)
	}
	return body + "\n\n" + footerSection.around(text)
}

func withStackNote(body, text string) string {
	if text == "" {
		return stackSection.remove(body)
	}
	if replaced, found := stackSection.replace(body, text); found {
		return replaced
	} else if body == "" {
		return stackSection.around(text)
	}
	return stackSection.around(text) + "\n\n" + body
}

func (s section) around(text string) string {
	return s.start + "\n" + normalize(publishable(text)) + "\n" + s.end
}

// replace gives the section a new text, if the body has the section.
func (s section) replace(body, text string) (replaced string, found bool) {
	start, end, found := s.find(body)
	if !found || normalize(body[start:end]) == normalize(s.around(text)) { // GitHub's editor gives the whole body CRLF.
		return body, found
	}
	return body[:start] + s.around(text) + body[end:], true
}

// remove takes the section out, with the empty line after it.
func (s section) remove(body string) string {
	start, end, found := s.find(body)
	if !found {
		return body
	}
	rest, cut := strings.CutPrefix(body[end:], "\n\n")
	if !cut {
		rest = strings.TrimPrefix(rest, "\r\n\r\n")
	}
	return body[:start] + rest
}

// find returns the last pair of markers that has no marker within it. A marker
// whose partner has been deleted therefore never takes a person's text with it.
func (s section) find(body string) (start, end int, found bool) {
	lastEnd := max(strings.LastIndex(body, s.end), 0)
	start = strings.LastIndex(body[:lastEnd], s.start)
	if start < 0 {
		return 0, 0, false
	}
	return start, start + strings.Index(body[start:], s.end) + len(s.end), true
}
