package github

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/pull"
	"feature-factory/prime/util/clip"
)

// maxHunk keeps the end of a hunk, where the line under comment is. A new file's hunk is the whole file.
const maxHunk = 1500

// Comments returns a pull request's comments of all kinds, oldest first. A
// review comes together with its inline comments, and neither while it is unsent.
func (c Client) Comments(ctx context.Context, number int) ([]pull.Comment, error) {
	all, err := c.conversation(ctx, number)
	if err != nil {
		return nil, err
	}
	reviews, err := c.reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	inline, err := c.inline(ctx, number)
	if err != nil {
		return nil, err
	}

	reviews = slices.DeleteFunc(reviews, func(r pull.Comment) bool { return r.Decision == "PENDING" })
	for _, comment := range inline {
		if comment.ReviewID != "" {
			i := slices.IndexFunc(reviews, func(r pull.Comment) bool { return r.ID == comment.ReviewID })
			if i < 0 {
				continue
			}
			review := &reviews[i]
			comment.At = later(comment.At, review.At)
			if comment.Bot && review.Bot { // Copilot has one login for its review, and another for the comments in it.
				comment.Author = review.Author
			}
			review.Ours = review.Ours || comment.Ours && review.Body == "" && review.Decision == "COMMENTED"
		}
		all = append(all, comment)
	}
	all = append(all, reviews...)
	slices.SortStableFunc(all, func(a, b pull.Comment) int { return a.At.Compare(b.At) })
	return all, nil
}

func (c Client) conversation(ctx context.Context, number int) ([]pull.Comment, error) {
	return getAll(ctx, c, fmt.Sprintf("/issues/%d/comments", number), func(w *[]*gh.IssueComment) []pull.Comment {
		return each(*w, func(w *gh.IssueComment) pull.Comment { return commentOf(pull.InConversation, w, w.GetCreatedAt()) })
	})
}

func (c Client) reviews(ctx context.Context, number int) ([]pull.Comment, error) {
	return getAll(ctx, c, fmt.Sprintf("/pulls/%d/reviews", number), func(w *[]*gh.PullRequestReview) []pull.Comment {
		return each(*w, func(w *gh.PullRequestReview) pull.Comment {
			review := commentOf(pull.InReview, w, w.GetSubmittedAt())
			review.Decision = w.GetState()
			return review
		})
	})
}

func (c Client) inline(ctx context.Context, number int) ([]pull.Comment, error) {
	return getAll(ctx, c, fmt.Sprintf("/pulls/%d/comments", number), func(w *[]*gh.PullRequestComment) []pull.Comment {
		return each(*w, inlineOf)
	})
}

func inlineOf(w *gh.PullRequestComment) pull.Comment {
	comment := commentOf(pull.Inline, w, w.GetCreatedAt())
	comment.Path = w.GetPath()
	comment.Hunk = clip.TailWords(w.GetDiffHunk(), maxHunk)
	comment.StartLine = w.GetStartLine()
	comment.Line = w.GetLine()
	if comment.Line == 0 { // The comment is outdated.
		comment.StartLine = w.GetOriginalStartLine()
		comment.Line = w.GetOriginalLine()
	}
	comment.Thread = cmp.Or(w.GetInReplyTo(), w.GetID())
	if id := w.GetPullRequestReviewID(); id != 0 {
		comment.ReviewID = commentID(pull.InReview, id)
	}
	return comment
}

// Comment reads one comment, which is [pull.InConversation] or [pull.Inline]. found is false if it has been deleted.
// GitHub's times are in whole seconds, so edited misses an edit within the second in which the comment was written.
func (c Client) Comment(
	ctx context.Context, kind pull.CommentKind, id int64,
) (comment pull.Comment, edited, found bool, err error) {
	var w gh.PullRequestComment // It has all the fields that are read of either kind.
	_, err = c.fetch(ctx, request{route: commentRoute(kind, id), into: &w})
	err = c.confirmMissing(ctx, commentsRoute(kind), err)
	switch {
	case errors.Is(err, ErrNoIssue):
		return pull.Comment{}, false, false, nil
	case err != nil:
		return pull.Comment{}, false, false, err
	case kind == pull.Inline:
		comment = inlineOf(&w)
	default:
		comment = commentOf(kind, &w, w.GetCreatedAt())
	}
	return comment, w.GetUpdatedAt().After(comment.At), true, nil
}

// commentsRoute lists all of the repository's comments of a kind.
func commentsRoute(kind pull.CommentKind) string {
	if kind == pull.Inline {
		return "/pulls/comments"
	}
	return "/issues/comments"
}

func commentRoute(kind pull.CommentKind, id int64) string {
	return fmt.Sprintf("%s/%d", commentsRoute(kind), id)
}

// placeOf returns the number of what a comment is on. Only the comment's link tells a pull request from an issue.
func placeOf(link string) (number int, onPull bool) {
	link, _, _ = strings.Cut(link, "#")
	dir, last := path.Split(link)
	number, _ = strconv.Atoi(last)
	return number, strings.HasSuffix(dir, "/pull/")
}

// A wireComment is what the three kinds have in common.
type wireComment interface {
	GetID() int64
	GetUser() *gh.User
	GetBody() string
	GetHTMLURL() string
	GetAuthorAssociation() string
}

func commentOf(kind pull.CommentKind, w wireComment, at gh.Timestamp) pull.Comment {
	author := userOf(w.GetUser())
	return pull.Comment{
		ID: commentID(kind, w.GetID()), Version: fmt.Sprintf("%.4x", sha256.Sum256([]byte(w.GetBody()))), Kind: kind,
		ByOwner: w.GetAuthorAssociation() == "OWNER", Author: author.Login, Bot: author.Bot,
		Body: w.GetBody(), URL: w.GetHTMLURL(), At: at.Time, Ours: strings.HasPrefix(w.GetBody(), markerStart),
	}
}

func commentID(kind pull.CommentKind, n int64) string { return fmt.Sprintf("%s/%d", kind, n) }

// restID undoes [commentID].
func restID(comment pull.Comment) int64 {
	n, _ := strconv.ParseInt(path.Base(comment.ID), 10, 64)
	return n
}
