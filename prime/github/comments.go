package github

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/util/clip"
)

// maxHunk keeps the end of a hunk, where the line under comment is. A new file's hunk is the whole file.
const maxHunk = 1500

// A CommentKind is one of the three places where people write on a pull request.
type CommentKind string

// The kinds of comment.
const (
	Conversation CommentKind = "conversation"
	Inline       CommentKind = "inline"
	Review       CommentKind = "review"
)

// A Comment is a comment or a review that has been sent.
type Comment struct {
	ID     string      `json:"id"` // unique across the kinds, such as "review/7"
	Kind   CommentKind `json:"kind"`
	Author string      `json:"author,omitempty"` // unset if the account is gone
	Bot    bool        `json:"bot,omitempty"`
	Body   string      `json:"body,omitempty"`
	URL    string      `json:"url,omitempty"`
	At     time.Time   `json:"at"` // when it was sent; an edit does not move it

	// Ours is set if Body begins with a marker of [Client.Say], which a quote of one
	// does not. It is also set for the empty review in which GitHub wraps our reply.
	Ours bool `json:"ours,omitempty"`

	// Verdict is set for a Review: APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED.
	Verdict string `json:"verdict,omitempty"`

	// These are set for an Inline comment.
	ReviewID string `json:"review_id,omitempty"` // the ID of its review
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"` // zero for a comment on a whole file
	Hunk     string `json:"hunk,omitempty"`
	Thread   int64  `json:"thread,omitempty"` // its thread's first comment, for Say
}

// Comments returns a pull request's comments of all kinds, oldest first. A
// review comes together with its inline comments, and neither while it is unsent.
func (c Client) Comments(ctx context.Context, number int) ([]Comment, error) {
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

	reviews = slices.DeleteFunc(reviews, func(r Comment) bool { return r.Verdict == "PENDING" })
	for _, comment := range inline {
		if comment.ReviewID != "" {
			i := slices.IndexFunc(reviews, func(r Comment) bool { return r.ID == comment.ReviewID })
			if i < 0 {
				continue
			}
			review := &reviews[i]
			comment.At = later(comment.At, review.At)
			review.Ours = review.Ours || comment.Ours && review.Body == "" && review.Verdict == "COMMENTED"
		}
		all = append(all, comment)
	}
	all = append(all, reviews...)
	slices.SortStableFunc(all, func(a, b Comment) int { return a.At.Compare(b.At) })
	return all, nil
}

func (c Client) conversation(ctx context.Context, number int) ([]Comment, error) {
	return getAll(ctx, c, fmt.Sprintf("/issues/%d/comments", number), func(w *[]*gh.IssueComment) []Comment {
		return each(*w, func(w *gh.IssueComment) Comment { return commentOf(Conversation, w, w.GetCreatedAt()) })
	})
}

func (c Client) reviews(ctx context.Context, number int) ([]Comment, error) {
	return getAll(ctx, c, fmt.Sprintf("/pulls/%d/reviews", number), func(w *[]*gh.PullRequestReview) []Comment {
		return each(*w, func(w *gh.PullRequestReview) Comment {
			review := commentOf(Review, w, w.GetSubmittedAt())
			review.Verdict = w.GetState()
			return review
		})
	})
}

func (c Client) inline(ctx context.Context, number int) ([]Comment, error) {
	return getAll(ctx, c, fmt.Sprintf("/pulls/%d/comments", number), func(w *[]*gh.PullRequestComment) []Comment {
		return each(*w, func(w *gh.PullRequestComment) Comment {
			comment := commentOf(Inline, w, w.GetCreatedAt())
			comment.Path, comment.Hunk = w.GetPath(), clip.TailWords(w.GetDiffHunk(), maxHunk)
			comment.Line = cmp.Or(w.GetLine(), w.GetOriginalLine()) // an outdated comment has only the second
			comment.Thread = cmp.Or(w.GetInReplyTo(), w.GetID())
			if id := w.GetPullRequestReviewID(); id != 0 {
				comment.ReviewID = Review.id(id)
			}
			return comment
		})
	})
}

// A wireComment is what the three kinds have in common.
type wireComment interface {
	GetID() int64
	GetUser() *gh.User
	GetBody() string
	GetHTMLURL() string
}

func commentOf(kind CommentKind, w wireComment, at gh.Timestamp) Comment {
	return Comment{
		ID: kind.id(w.GetID()), Kind: kind, Author: w.GetUser().GetLogin(), Bot: w.GetUser().GetType() == "Bot",
		Body: w.GetBody(), URL: w.GetHTMLURL(), At: at.Time, Ours: strings.HasPrefix(w.GetBody(), markerStart),
	}
}

func (k CommentKind) id(n int64) string { return fmt.Sprintf("%s/%d", k, n) }
