package sim

import (
	"net/http"
	"slices"
)

// This file has the main conversation, which is the same on an issue and on a pull request.

// Comment writes a comment, and returns its id.
func (i *Issue) Comment(author, body string) int64 {
	defer i.lock()()
	return i.add(Comment{Author: author, Body: body}).ID
}

// Comments returns the issue's comments, oldest first. A deleted or transferred issue keeps those that it had.
func (i *Issue) Comments() []Comment {
	defer i.lock()()
	return copies(i.conversation())
}

// CommentsBy returns what a user has written, oldest first.
func (i *Issue) CommentsBy(author string) []Comment {
	defer i.lock()()
	return copies(filter(i.conversation(), func(c *Comment) bool { return c.Author == author }))
}

// EditComment gives a comment another text. Its author stays, whoever edits it.
func (i *Issue) EditComment(id int64, body string) {
	defer i.lock()()
	i.comment(id).edit(body)
}

// DeleteComment deletes a comment.
func (i *Issue) DeleteComment(id int64) {
	defer i.lock()()
	i.repo.comments = slices.DeleteFunc(i.repo.comments, func(c *Comment) bool { return c.on == i && c.ID == id })
}

// DeleteComment deletes a comment of the main conversation, or an inline one.
func (p *Pull) DeleteComment(id int64) { p.issue.DeleteComment(id) }

// Comment returns a comment of any kind as it is now, or the zero Comment if there is none.
func (r *Repo) Comment(id int64) Comment {
	defer r.lock()()
	if c := find(r.comments, func(c *Comment) bool { return c.ID == id }); c != nil {
		return *c
	}
	return Comment{}
}

func copies(comments []*Comment) []Comment {
	return each(comments, func(c *Comment) Comment { return *c })
}

func (i *Issue) comment(id int64) *Comment {
	return find(i.repo.comments, func(c *Comment) bool { return c.on == i && c.ID == id })
}

func (i *Issue) conversation() []*Comment {
	return filter(i.repo.comments, func(c *Comment) bool { return c.on == i && c.inConversation() })
}

func listConversation(c call, i *Issue) reply {
	return ok(paged(c, c.comments(i, (*Comment).inConversation), (*Comment).wire))
}

func postComment(c call, i *Issue) reply {
	body, valid := c.text()
	if !valid {
		return invalid()
	}
	return reply{http.StatusCreated, i.add(Comment{Author: c.token.login(), Body: body}).wire()}
}

func getComment(_ call, said *Comment) reply { return ok(said.wire()) }

func patchComment(c call, said *Comment) reply {
	body, valid := c.text()
	if !valid {
		return invalid()
	}
	said.edit(body)
	return ok(said.wire())
}
