package rig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	githubsim "feature-factory/prime/github/sim"
)

// Label is the label that [Labelled] turns on.
const Label = "factory"

// Labelled returns the section of config.yaml that serves those checkouts, each with [Label].
func Labelled(checkouts ...string) string {
	lines := []string{"repos:"}
	for _, path := range checkouts {
		lines = append(lines, fmt.Sprintf("- {path: %q, label: %s}", path, Label))
	}
	return strings.Join(lines, "\n")
}

// IsPoll reports whether a request lists a repository's labelled issues, as each poll does first.
func IsPoll(r githubsim.Request) bool {
	return strings.Contains(r.Path, "/issues?") && strings.Contains(r.Path, "labels="+Label)
}

// AwaitPolling returns once so many repositories have been polled, and a new label would count as given after that.
func (h Hosting) AwaitPolling(tb testing.TB, repos int) {
	tb.Helper()
	Eventually(tb, "the repositories to be polled", func() bool {
		second := time.Now().Truncate(time.Second) // GitHub's times cannot order two things of one second.
		polled := map[string]bool{}
		for _, r := range h.Hub.Requests() {
			if IsPoll(r) && r.At.Before(second) {
				polled[r.Path] = true
			}
		}
		return len(polled) >= repos
	})
}

// A PostKind says what one of the program's comments on an issue is for.
type PostKind string

// These are the kinds.
const (
	StatusPost PostKind = "status" // the comment that is edited in place, or the answer to `/factory status`
	WaitPost   PostKind = "wait"   // a gate or a question
	ReplyPost  PostKind = "reply"  // to a label or a command
	ResultPost PostKind = "result"
)

// A Post is a comment that the program has written on an issue.
type Post struct {
	ID       int64
	Kind     PostKind
	Marker   string // its hidden first line, which no other comment on the issue may have
	Headline string // the words in bold with which it begins
	Text     string // all but the marker
}

var (
	headlinePattern  = regexp.MustCompile(`^\*\*(.*?)\*\*`)
	checklistPattern = regexp.MustCompile(`(?m)^- \[[ x]\] `)
	waitPattern      = regexp.MustCompile("^Run `\\S+` (waits at|has a question)")
	replyPattern     = regexp.MustCompile("^Run `\\S+` ha[sd] this work")
	approvePattern   = regexp.MustCompile("`(/factory approve[^`]*)`")
)

// Posts returns the program's comments of those kinds on an issue, oldest first. With no kind it returns them all.
func Posts(issue *githubsim.Issue, kinds ...PostKind) (posts []Post) {
	for _, comment := range issue.CommentsBy(githubsim.Login) {
		if post := readPost(comment); len(kinds) == 0 || slices.Contains(kinds, post.Kind) {
			posts = append(posts, post)
		}
	}
	return posts
}

// readPost tells a comment's kind as a reader would, by its words.
func readPost(comment githubsim.Comment) Post {
	post := Post{ID: comment.ID}
	post.Marker, post.Text, _ = strings.Cut(comment.Body, "\n")
	if m := headlinePattern.FindStringSubmatch(post.Text); m != nil {
		post.Headline = m[1]
	}
	switch {
	case checklistPattern.MatchString(post.Text):
		post.Kind = StatusPost
	case waitPattern.MatchString(post.Headline):
		post.Kind = WaitPost
	case !strings.HasPrefix(post.Headline, "Run `") || replyPattern.MatchString(post.Headline):
		post.Kind = ReplyPost
	default:
		post.Kind = ResultPost
	}
	return post
}

// Approval returns the command that a gate's comment gives for approving it, or "".
func (p Post) Approval() string {
	m := approvePattern.FindStringSubmatch(p.Text)
	if m == nil {
		return ""
	}
	return m[1]
}

// AwaitPost waits until an issue has n comments of a kind, and returns the nth.
func AwaitPost(tb testing.TB, issue *githubsim.Issue, kind PostKind, n int) Post {
	tb.Helper()
	var posts []Post
	Eventually(tb, fmt.Sprintf("%s comment %d on #%d", kind, n, issue.Number), func() bool {
		posts = Posts(issue, kind)
		return len(posts) >= n
	})
	return posts[n-1]
}
