package github

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/pull"
)

const (
	noticePageSize = 30 // A page is sent whole for one new comment.
	noticePages    = 200
)

// A Notice says that a comment exists. It has no body, so that the pages of many repositories fit the cache.
type Notice struct {
	Kind             pull.CommentKind // It is InConversation or Inline.
	ID               int64
	Number           int // The comment is on this issue or pull request.
	OnPull           bool
	Author           User
	Created, Updated time.Time

	// Addressed is set if the comment lacks our marker, and one of its lines begins with / or @,
	// after any white space and any of the marks *, _ and `.
	Addressed bool
}

// RecentComments returns the repository's comments of a kind that were written or edited at or after since, in the
// order in which they were written. Of more than 6,000 it gives those that changed last. A quiet repository is one 304.
func (c Client) RecentComments(ctx context.Context, kind pull.CommentKind, since time.Time) ([]Notice, error) {
	// The address must not hold since, because a new address has no ETag.
	route := commentsRoute(kind) + "?sort=updated&direction=desc"
	since = since.Truncate(time.Second) // GitHub would date a comment of the same second before it.
	reduce := func(w *[]*gh.IssueComment) []Notice {
		return each(*w, func(w *gh.IssueComment) Notice { return noticeOf(kind, w) })
	}

	var notices []Notice
	for n := 1; n <= noticePages; n++ {
		items, err := get(ctx, c, page(route, noticePageSize, n), reduce)
		if err != nil {
			return nil, err
		}
		notices = append(notices, items...)
		if len(items) < noticePageSize || items[len(items)-1].Updated.Before(since) {
			break
		}
	}
	notices = slices.DeleteFunc(notices, func(n Notice) bool { return n.Updated.Before(since) })
	slices.SortFunc(notices, func(a, b Notice) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	// A comment is on two pages if the list has grown between them.
	return slices.CompactFunc(notices, func(a, b Notice) bool { return a.ID == b.ID }), nil
}

func noticeOf(kind pull.CommentKind, w *gh.IssueComment) Notice {
	number, onPull := placeOf(w.GetHTMLURL())
	return Notice{
		Kind: kind, ID: w.GetID(), Number: number, OnPull: onPull, Author: userOf(w.GetUser()),
		Created: w.GetCreatedAt().Time, Updated: w.GetUpdatedAt().Time, Addressed: isAddressed(w.GetBody()),
	}
}

func isAddressed(body string) bool {
	if strings.HasPrefix(body, markerStart) {
		return false
	}
	for line := range strings.Lines(body) {
		line = strings.TrimLeftFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("*_`", r) })
		if strings.HasPrefix(line, "/") || strings.HasPrefix(line, "@") {
			return true
		}
	}
	return false
}
