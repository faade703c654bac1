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

// The kinds of comment.
const (
	InConversation CommentKind = "conversation"
	Inline         CommentKind = "inline"
	InReview       CommentKind = "review"
)

// A Comment is a comment or a review that has been sent.
type Comment struct {
	ID      string      `json:"id"`      // unique across the kinds, such as "review/7"
	Version string      `json:"version"` // changes when Body is edited
	Kind    CommentKind `json:"kind"`
	Author  string      `json:"author,omitempty"` // unset if the account is gone
	Bot     bool        `json:"bot,omitempty"`
	ByOwner bool        `json:"by_owner,omitempty"` // its author owns the repository
	Body    string      `json:"body,omitempty"`
	URL     string      `json:"url,omitempty"`
	At      time.Time   `json:"at"` // when it was sent; an edit does not move it

	// Ours is set if Body begins with the marker of our own comments, which a quote of one does not.
	// It is also set for the empty review in which GitHub wraps our reply. Anyone can write that marker.
	Ours bool `json:"ours,omitempty"`

	// Verdict is set for a review: APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED.
	Verdict string `json:"verdict,omitempty"`

	// These are set for an Inline comment.
	ReviewID  string `json:"review_id,omitempty"` // the ID of its review
	Path      string `json:"path,omitempty"`
	Line      int    `json:"line,omitempty"`       // zero for a comment on a whole file
	StartLine int    `json:"start_line,omitempty"` // set if it is on several lines, of which Line is the last
	Hunk      string `json:"hunk,omitempty"`
	Thread    int64  `json:"thread,omitempty"` // its thread's first comment; zero for the main conversation
}

// opensThread reports whether it is the first comment of a thread on the code.
func (c Comment) opensThread() bool { return c.ID == fmt.Sprintf("%s/%d", Inline, c.Thread) }

// Trust says whether an author is heeded.
type Trust int

// The kinds of trust.
const (
	Stranger     Trust = iota + 1
	Trusted            // a person with write access, or a bot that the operator has listed
	Unverifiable       // the token may not ask, and nothing else shows write access
)

// IsListed reports whether a bot is among those that the operator has named.
func IsListed(login string, bots []string) bool {
	return slices.ContainsFunc(bots, func(bot string) bool { return botName(bot) == botName(login) })
}

func botName(login string) string {
	name := strings.TrimSuffix(strings.ToLower(login), "[bot]")
	if name == "copilot-pull-request-reviewer" { // which signs its inline comments so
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
		aside := other.Thread == 0 && other.Bot && other.Verdict == "" && other.ID != c.ID
		// What comes with an approval is not to be acted on, and a reviser might.
		withApproval := other.Verdict == "APPROVED" || other.Verdict == "DISMISSED"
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

// Stamp returns what changes when any of the comments with those ids is edited,
// deleted, answered by a person or resolved. An order with another stamp is out of date.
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
