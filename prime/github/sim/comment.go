package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"
)

// A Comment is a comment in the main conversation, an inline one, or a review.
type Comment struct {
	ID           int64
	Author, Body string
	Decision     string // It is set for a review.
	Path         string // It is set for an inline comment.
	Line         int
	StartLine    int
	ReplyTo      int64 // It is the first comment of the thread, or zero for that comment itself.

	pull   *Pull
	review *Comment // An inline comment belongs to this review.
	at     time.Time

	edited   time.Time // It is zero if the comment was never edited.
	resolved bool      // The thread that it opens is resolved.
}

// Copilot reviews under one login, and signs the review's inline comments with another.
const (
	CopilotReviewer = "copilot-pull-request-reviewer[bot]"
	copilot         = "Copilot"
)

func (c *Comment) updated() time.Time { return cmp.Or(c.edited, c.at) }

// An Inline is a comment on a line.
type Inline struct {
	Path string
	Line int
	Body string

	StartLine int // It is set for a comment on several lines.
}

const unsent = "PENDING"

func (p *Pull) add(c Comment) *Comment {
	c.ID = p.repo.server.newID()
	c.pull = p
	c.at = now()
	p.repo.comments = append(p.repo.comments, &c)
	if cmp.Or(c.review, &c).Decision != unsent {
		p.updated = c.at
	}
	return &c
}

// Comment writes in the main conversation, and returns the comment's id.
func (p *Pull) Comment(author, body string) int64 {
	defer p.repo.lock()()
	return p.add(Comment{Author: author, Body: body}).ID
}

// Review sends a review, and returns its id. The decision is APPROVED,
// CHANGES_REQUESTED, COMMENTED or DISMISSED, or PENDING for one that waits for [Pull.Submit].
func (p *Pull) Review(author, decision, body string, inline ...Inline) int64 {
	defer p.repo.lock()()
	review := p.add(Comment{Author: author, Body: body, Decision: decision})
	if author == CopilotReviewer {
		author = copilot
	}
	for _, c := range inline {
		p.add(Comment{Author: author, Body: c.Body, Path: c.Path, Line: c.Line, StartLine: c.StartLine, review: review})
	}
	return review.ID
}

// Submit gives a review its decision. Its inline comments keep their older times.
func (p *Pull) Submit(review int64, decision string) {
	defer p.repo.lock()()
	c := p.comment(review)
	c.Decision = decision
	c.at = now()
	p.updated = c.at
}

// Edit gives a comment or a review another text.
func (p *Pull) Edit(id int64, body string) {
	defer p.repo.lock()()
	c := p.comment(id)
	c.Body = body
	c.edited = now()
}

// Resolve marks a thread as resolved. Only GraphQL shows that.
func (p *Pull) Resolve(thread int64) {
	defer p.repo.lock()()
	p.comment(thread).resolved = true
}

// Inline starts a thread on a line, and returns the id of its first comment.
func (p *Pull) Inline(author string, c Inline) (thread int64) {
	defer p.repo.lock()()
	return p.addInline(author, c, 0).ID
}

// Reply answers in a thread, and returns the reply's id.
func (p *Pull) Reply(thread int64, author, body string) int64 {
	defer p.repo.lock()()
	first := p.comment(thread)
	return p.addInline(author, Inline{first.Path, first.Line, body, first.StartLine}, thread).ID
}

// addInline wraps a lone inline comment in an empty review, as GitHub does.
func (p *Pull) addInline(author string, c Inline, thread int64) *Comment {
	review := p.add(Comment{Author: author, Decision: "COMMENTED"})
	return p.add(Comment{
		Author: author, Body: c.Body, Path: c.Path, Line: c.Line, StartLine: c.StartLine, ReplyTo: thread, review: review,
	})
}

// CommentsBy returns what a user has written, oldest first, without empty reviews.
func (p *Pull) CommentsBy(author string) []Comment {
	defer p.repo.lock()()
	var written []Comment
	for _, c := range p.repo.comments {
		if c.pull == p && c.Author == author && c.Body != "" {
			written = append(written, *c)
		}
	}
	return written
}

func (p *Pull) comment(id int64) *Comment {
	return find(p.repo.comments, func(c *Comment) bool { return c.pull == p && c.ID == id })
}

// wireAs returns the fields that all three kinds have.
func (c *Comment) wireAs(anchor string) object {
	association := "NONE" // GitHub also says this of a writer whose membership is private.
	if owner, _, _ := strings.Cut(c.pull.repo.name, "/"); c.Author == owner {
		association = "OWNER"
	}
	return object{
		"id": c.ID, "user": user(c.Author), "author_association": association,
		"body": c.Body, "html_url": fmt.Sprintf("%s#%s%d", c.pull.link(), anchor, c.ID),
	}
}

func (c *Comment) wire() object {
	return with(c.wireAs("issuecomment-"), object{"created_at": c.at, "updated_at": c.updated()})
}

func (c *Comment) wireInline() object {
	w := with(c.wireAs("discussion_r"), object{
		"created_at": c.at, "updated_at": c.updated(), "pull_request_review_id": c.review.ID,
		"path": c.Path, "line": c.Line, "diff_hunk": fmt.Sprintf("@@ -0,0 +%d @@\n+line %[1]d of %s", c.Line, c.Path),
	})
	if c.StartLine != 0 {
		w["start_line"] = c.StartLine
	}
	if c.ReplyTo != 0 {
		w["in_reply_to_id"] = c.ReplyTo
	}
	return w
}

func (c *Comment) wireReview() object {
	w := with(c.wireAs("pullrequestreview-"), object{"state": c.Decision})
	if c.Decision != unsent {
		w["submitted_at"] = c.at
	}
	return w
}

// comments returns those of one kind that a call asks for, on p or, if p is nil,
// in the whole repository. Unsent ones are among them, as they are for their author.
func (c call) comments(p *Pull, ofKind func(*Comment) bool) []*Comment {
	since, _ := time.Parse(time.RFC3339, c.FormValue("since"))
	found := filter(c.repo.comments, func(said *Comment) bool {
		return (p == nil || said.pull == p) && ofKind(said) && !said.updated().Before(since)
	})
	return sorted(c, found, "asc", (*Comment).updated)
}

func listConversation(c call, p *Pull) reply {
	inConversation := func(said *Comment) bool { return said.Decision == "" && said.review == nil }
	return ok(paged(c, c.comments(p, inConversation), (*Comment).wire))
}

func listInline(c call, p *Pull) reply {
	return ok(paged(c, c.comments(p, func(said *Comment) bool { return said.review != nil }), (*Comment).wireInline))
}

func listReviews(c call, p *Pull) reply {
	return ok(paged(c, c.comments(p, func(said *Comment) bool { return said.Decision != "" }), (*Comment).wireReview))
}

// text returns the body of the comment that a call posts, and whether GitHub would take it.
func (c call) text() (body string, valid bool) {
	var posted struct{ Body string }
	err := json.NewDecoder(c.Body).Decode(&posted)
	return posted.Body, err == nil && posted.Body != "" && utf8.RuneCountInString(posted.Body) <= 65536
}

func postComment(c call, p *Pull) reply {
	body, valid := c.text()
	if !valid {
		return fail(http.StatusUnprocessableEntity, "Validation Failed")
	}
	return reply{http.StatusCreated, p.add(Comment{Author: Login, Body: body}).wire()}
}

func postReply(c call, p *Pull) reply {
	first := p.comment(c.number("id"))
	if first == nil || first.review == nil {
		return notFound()
	}
	body, valid := c.text()
	if !valid || first.ReplyTo != 0 {
		return fail(http.StatusUnprocessableEntity, "Validation Failed")
	}
	added := p.addInline(Login, Inline{first.Path, first.Line, body, first.StartLine}, first.ID)
	return reply{http.StatusCreated, added.wireInline()}
}
