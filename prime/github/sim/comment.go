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
	Edits        int   // It counts the edits, by people and through the API.
	Reactions    []string

	on     *Issue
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

const (
	unsent  = "PENDING"
	maxText = 65536 // A comment or a description may have this many characters.
)

func (c *Comment) inConversation() bool { return c.Decision == "" && c.review == nil }

func (c *Comment) isInline() bool { return c.review != nil }

func (c *Comment) edit(body string) {
	c.Body = body
	c.Edits++
	c.edited = c.on.repo.server.stamp()
}

func (i *Issue) add(c Comment) *Comment {
	s := i.repo.server
	s.users[c.Author] = true
	c.ID = s.newID()
	c.on = i
	c.at = s.stamp()
	i.repo.comments = append(i.repo.comments, &c)
	i.updated = c.at
	if i.pull != nil && cmp.Or(c.review, &c).Decision != unsent {
		i.pull.updated = now()
	}
	return &c
}

// Comment writes in the main conversation, and returns the comment's id.
func (p *Pull) Comment(author, body string) int64 {
	defer p.repo.lock()()
	return p.issue.add(Comment{Author: author, Body: body}).ID
}

// Review sends a review, and returns its id. The decision is APPROVED,
// CHANGES_REQUESTED, COMMENTED or DISMISSED, or PENDING for one that waits for [Pull.Submit].
func (p *Pull) Review(author, decision, body string, inline ...Inline) int64 {
	defer p.repo.lock()()
	review := p.issue.add(Comment{Author: author, Body: body, Decision: decision})
	if author == CopilotReviewer {
		author = copilot
	}
	for _, c := range inline {
		p.issue.add(Comment{Author: author, Body: c.Body, Path: c.Path, Line: c.Line, StartLine: c.StartLine, review: review})
	}
	return review.ID
}

// Submit gives a review its decision. Its inline comments keep their older times.
func (p *Pull) Submit(review int64, decision string) {
	defer p.repo.lock()()
	c := p.issue.comment(review)
	c.Decision = decision
	c.at = p.repo.server.stamp()
	p.updated = now()
}

// Edit gives a comment or a review another text.
func (p *Pull) Edit(id int64, body string) {
	defer p.repo.lock()()
	p.issue.comment(id).edit(body)
}

// Resolve marks a thread as resolved. Only GraphQL shows that.
func (p *Pull) Resolve(thread int64) {
	defer p.repo.lock()()
	p.issue.comment(thread).resolved = true
}

// Inline starts a thread on a line, and returns the id of its first comment.
func (p *Pull) Inline(author string, c Inline) (thread int64) {
	defer p.repo.lock()()
	return p.addInline(author, c, 0).ID
}

// Reply answers in a thread, and returns the reply's id.
func (p *Pull) Reply(thread int64, author, body string) int64 {
	defer p.repo.lock()()
	first := p.issue.comment(thread)
	return p.addInline(author, Inline{first.Path, first.Line, body, first.StartLine}, thread).ID
}

// addInline wraps a lone inline comment in an empty review, as GitHub does.
func (p *Pull) addInline(author string, c Inline, thread int64) *Comment {
	review := p.issue.add(Comment{Author: author, Decision: "COMMENTED"})
	return p.issue.add(Comment{
		Author: author, Body: c.Body, Path: c.Path, Line: c.Line, StartLine: c.StartLine, ReplyTo: thread, review: review,
	})
}

// CommentsBy returns what a user has written, oldest first, without empty reviews.
func (p *Pull) CommentsBy(author string) []Comment {
	defer p.repo.lock()()
	var written []Comment
	for _, c := range p.repo.comments {
		if c.on == p.issue && c.Author == author && c.Body != "" {
			written = append(written, *c)
		}
	}
	return written
}

// wireAs returns the fields that all three kinds have.
func (c *Comment) wireAs(anchor string) object {
	association := "NONE" // GitHub also says this of a writer whose membership is private.
	if owner, _, _ := strings.Cut(c.on.repo.name, "/"); c.Author == owner {
		association = "OWNER"
	}
	return object{
		"id": c.ID, "user": user(c.Author), "author_association": association,
		"body": c.Body, "html_url": fmt.Sprintf("%s#%s%d", c.on.link(), anchor, c.ID),
	}
}

func (c *Comment) wire() object {
	return with(c.wireAs("issuecomment-"), object{
		"created_at": c.at, "updated_at": c.updated(), "reactions": wireReactions(c.Reactions),
	})
}

func (c *Comment) wireInline() object {
	w := with(c.wireAs("discussion_r"), object{
		"created_at": c.at, "updated_at": c.updated(), "pull_request_review_id": c.review.ID, "reactions": wireReactions(c.Reactions),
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

// comments returns those of one kind that a call asks for, on i or, if i is nil,
// in the whole repository. Unsent ones are among them, as they are for their author.
func (c call) comments(i *Issue, ofKind func(*Comment) bool) []*Comment {
	since, _ := time.Parse(time.RFC3339, c.FormValue("since"))
	found := filter(c.repo.comments, func(said *Comment) bool {
		return (i == nil || said.on == i) && c.maySee(said) && ofKind(said) && !said.updated().Before(since)
	})
	return sorted(c, found, "asc", (*Comment).updated)
}

func (c call) maySee(said *Comment) bool {
	return said.on.isShown() && (said.on.pull != nil || !c.token.lacks("issues=read"))
}

// comment returns the comment that a call names, or nil.
func (c call) comment() *Comment {
	return find(c.repo.comments, func(said *Comment) bool { return said.ID == c.number("id") })
}

func onComment(ofKind func(*Comment) bool, handle func(call, *Comment) reply) func(call) reply {
	return func(c call) reply {
		if said := c.comment(); said != nil && ofKind(said) && c.maySee(said) {
			return handle(c, said)
		}
		return notFound()
	}
}

func getInline(_ call, said *Comment) reply { return ok(said.wireInline()) }

func listInline(c call, p *Pull) reply {
	return ok(paged(c, c.comments(p.issue, (*Comment).isInline), (*Comment).wireInline))
}

func listAllInline(c call) reply {
	return ok(paged(c, c.comments(nil, (*Comment).isInline), (*Comment).wireInline))
}

func listReviews(c call, p *Pull) reply {
	return ok(paged(c, c.comments(p.issue, func(said *Comment) bool { return said.Decision != "" }), (*Comment).wireReview))
}

// text returns the body of the comment that a call posts, and whether GitHub would take it.
func (c call) text() (body string, valid bool) {
	var posted struct{ Body string }
	err := json.NewDecoder(c.Body).Decode(&posted)
	return posted.Body, err == nil && posted.Body != "" && utf8.RuneCountInString(posted.Body) <= maxText
}

func postReply(c call, p *Pull) reply {
	first := p.issue.comment(c.number("id"))
	if first == nil || first.review == nil {
		return notFound()
	}
	body, valid := c.text()
	if !valid || first.ReplyTo != 0 {
		return invalid()
	}
	added := p.addInline(c.token.login(), Inline{first.Path, first.Line, body, first.StartLine}, first.ID)
	return reply{http.StatusCreated, added.wireInline()}
}
