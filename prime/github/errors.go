package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/util/clip"
)

// ErrDenied is matched by the error for a 401, a 404, and a 403 that is no rate
// limit. A 404 is among them because GitHub hides what a token may not see.
var ErrDenied = errors.New("GitHub denied the request")

// ErrNoIssue is matched by the error for an issue that was deleted or transferred, or never existed, or whose
// repository has turned issues off. A 404 means that only while the token can list the repository's issues.
// No error matches both this and [ErrDenied].
var ErrNoIssue = errors.New("the repository has no such issue")

// A replyError is a reply that is neither an answer nor a rate limit.
type replyError struct {
	status  int
	text    string
	noIssue bool
}

func (e *replyError) Error() string { return e.text }

func (e *replyError) Is(target error) bool {
	if e.noIssue {
		return target == ErrNoIssue
	}
	denials := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}
	return target == ErrDenied && slices.Contains(denials, e.status)
}

func hasStatus(err error, status int) bool {
	reply, ok := errors.AsType[*replyError](err)
	return ok && reply.status == status
}

// confirmMissing turns the 404 for an item into [ErrNoIssue] if the token can read the list that the item would be
// in. It returns any other error, and nil, as it is.
func (c Client) confirmMissing(ctx context.Context, list string, err error) error {
	if !hasStatus(err, http.StatusNotFound) {
		return err
	}
	_, listErr := get(ctx, c, page(list, 1, 1), func(*[]struct{}) struct{} { return struct{}{} })
	if listErr != nil {
		return listErr
	}
	return &replyError{status: http.StatusNotFound, text: err.Error(), noIssue: true}
}

// isRateLimit reports whether a reply is a refusal because of a rate limit. It also reads the message, since a
// secondary limit need not come with any header.
func isRateLimit(resp *gh.Response, err error) bool {
	_, primary := errors.AsType[*gh.RateLimitError](err)
	_, secondary := errors.AsType[*gh.AbuseRateLimitError](err)
	saysSo := resp.Header.Get("Retry-After") != "" || strings.Contains(message(err), "rate limit")
	return primary || secondary || resp.StatusCode == http.StatusTooManyRequests ||
		resp.StatusCode == http.StatusForbidden && saysSo
}

func message(err error) string {
	if reply, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return reply.Message
	}
	return ""
}

func (c Client) explain(r request, resp *gh.Response, err error) error {
	said := cmp.Or(clip.HeadWords(message(err), 300), http.StatusText(resp.StatusCode))
	reply := &replyError{
		status:  resp.StatusCode,
		text:    fmt.Sprintf("GitHub answered %s with %d: %s", c.describe(r), resp.StatusCode, said),
		noIssue: resp.StatusCode == http.StatusGone && r.isAboutIssue(),
	}
	if wanted := resp.Header.Get("X-Accepted-GitHub-Permissions"); wanted != "" && reply.Is(ErrDenied) {
		reply.text += " (the token needs " + wanted + ")"
	}
	return reply
}
