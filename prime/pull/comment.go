package pull

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A CommentKind is one of the three places where people write on a pull request.
type CommentKind string

// These are the kinds of comment.
const (
	InConversation CommentKind = "conversation"
	Inline         CommentKind = "inline"
	InReview       CommentKind = "review"
)

// A Comment is a comment or a review that has been sent.
type Comment struct {
	ID      string      `json:"id"`      // It is unique across the kinds, as in "review/7".
	Version string      `json:"version"` // It changes when Body is edited.
	Kind    CommentKind `json:"kind"`
	Author  string      `json:"author,omitempty"` // It is unset if the account is gone.
	Bot     bool        `json:"bot,omitempty"`
	ByOwner bool        `json:"by_owner,omitempty"` // Its author owns the repository.
	Body    string      `json:"body,omitempty"`
	URL     string      `json:"url,omitempty"`
	At      time.Time   `json:"at"` // It was sent then. An edit does not change this.

	// Ours is set if Body begins with the marker of our own comments, which a quote of one does not.
	// It is also set for the empty review in which GitHub wraps our reply. Anyone can write that marker.
	Ours bool `json:"ours,omitempty"`

	// Decision is set for a review. It is APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED.
	Decision string `json:"verdict,omitempty"`

	// These are set for an Inline comment.
	ReviewID  string `json:"review_id,omitempty"` // It is the ID of the comment's review.
	Path      string `json:"path,omitempty"`
	Line      int    `json:"line,omitempty"`       // It is zero for a comment on a whole file.
	StartLine int    `json:"start_line,omitempty"` // It is set for a range of lines, of which Line is the last.
	Hunk      string `json:"hunk,omitempty"`
	// Thread is the id of the first comment of its thread, or zero in the main conversation.
	Thread int64 `json:"thread,omitempty"`
}

// opensThread reports whether it is the first comment of a thread on the code.
func (c Comment) opensThread() bool { return c.ID == fmt.Sprintf("%s/%d", Inline, c.Thread) }

// Trust says whether an author's comments are acted on.
type Trust int

// These are the kinds of trust. The zero value means that it has not been asked yet.
const (
	Stranger     Trust = iota + 1
	Trusted            // The author has write access, or is a bot that the operator has listed.
	Unverifiable       // The token may not ask, and nothing else shows write access.
)

// IsListed reports whether a bot is among those that the operator has named.
func IsListed(login string, bots []string) bool {
	return slices.ContainsFunc(bots, func(bot string) bool { return botName(bot) == botName(login) })
}

func botName(login string) string {
	name := strings.TrimSuffix(strings.ToLower(login), "[bot]")
	if name == "copilot-pull-request-reviewer" { // This bot signs its inline comments as "Copilot".
		return "copilot"
	}
	return name
}

// contextSize is how many earlier comments of the main conversation come with a new one.
const contextSize = 6

// A Conversation is all of a pull request's comments, oldest first.
type Conversation []Comment

// around returns the comments that one may refer to, with itself, oldest first. For an
// inline comment that is its whole thread, and otherwise the end of the main conversation.
func (all Conversation) around(c Comment) (around []Comment) {
	before := 0
	for _, other := range all {
		// A bot's summaries are long, and are no part of what people say to each other.
		aside := other.Thread == 0 && other.Bot && other.Decision == "" && other.ID != c.ID
		// The text of an approval is not to be acted on, and a reviser that saw it might do so.
		withApproval := other.Decision == "APPROVED" || other.Decision == "DISMISSED"
		if other.Thread != c.Thread || other.Body == "" || aside || withApproval {
			continue
		}
		if other.ID == c.ID {
			before = len(around)
		}
		around = append(around, other)
	}
	if c.Thread != 0 {
		return around
	}
	return around[max(before-contextSize, 0):]
}

// Stamp returns a digest that changes when any of the comments with those ids is edited, deleted, answered by a person
// or resolved. A revision's task that has another stamp is out of date.
func (all Conversation) Stamp(ids []string, resolved []int64) string {
	threads := map[int64]bool{}
	for _, c := range all {
		if slices.Contains(ids, c.ID) {
			threads[c.Thread] = true
		}
	}
	stamp := sha256.New()
	for _, c := range all {
		if slices.Contains(ids, c.ID) || threads[c.Thread] && !c.Bot && !c.Ours && c.Body != "" {
			fmt.Fprintln(stamp, c.ID, c.Version, slices.Contains(resolved, c.Thread))
		}
	}
	return fmt.Sprintf("%.8x", stamp.Sum(nil))
}
