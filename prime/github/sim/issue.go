package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Maintainer is the author of an issue of [Repo.AddIssue], and merges pull requests.
// Like anyone else, it has write access only by [Repo.SetPermission].
const Maintainer = "maintainer"

// An Issue is an issue. Its methods let anyone do anything, since templates, triagers and bots act without write access.
type Issue struct {
	Number int

	repo                *Repo
	pull                *Pull // It is set if this is a pull request, as the routes of issues see it.
	id                  int64
	author, title, body string
	closed              bool
	reason              string
	labels, assignees   []string
	reactions           []string
	blockers, subIssues []*Issue

	created, updated time.Time
	edited           time.Time // It is zero if the body was never edited.
	editor           string

	events  []event
	holding bool // New events are not shown.

	deleted bool
	movedTo *Issue
}

// AddIssue opens an issue by [Maintainer], and returns its number.
func (r *Repo) AddIssue(title, body string) int { return r.OpenIssue(Maintainer, title, body).Number }

// OpenIssue opens an issue.
func (r *Repo) OpenIssue(author, title, body string) *Issue {
	defer r.lock()()
	return r.openIssue(author, title, body)
}

func (r *Repo) openIssue(author, title, body string) *Issue {
	at := r.server.stamp()
	i := &Issue{
		Number: r.nextNumber(), repo: r, id: r.server.newID(), author: author, title: title, body: body, created: at, updated: at,
	}
	r.server.users[author] = true
	r.issues = append(r.issues, i)
	return i
}

// Issue returns an issue, even a deleted or transferred one, or nil if it has not been opened.
func (r *Repo) Issue(number int) *Issue {
	defer r.lock()()
	return find(r.issues, func(i *Issue) bool { return i.Number == number })
}

// nextNumber counts issues and pull requests together, as GitHub does.
func (r *Repo) nextNumber() int { return len(r.pulls) + len(r.issues) + 1 }

// lock does not read the branches, since git is slow. [Issue.IsOpen] does, because a push can merge.
func (i *Issue) lock() (unlock func()) { return i.repo.server.lock() }

// isShown reports whether the API still has the issue in its repository.
func (i *Issue) isShown() bool {
	return i.pull != nil || !i.deleted && i.movedTo == nil && !i.repo.issuesOff
}

func (i *Issue) isClosed() bool { return i.closed || i.pull != nil && i.pull.closed }

func (i *Issue) link() string {
	if i.pull != nil {
		return i.pull.link()
	}
	return fmt.Sprintf("https://github.example/%s/issues/%d", i.repo.name, i.Number)
}

// IsOpen reports whether the issue has not been closed, deleted or transferred.
func (i *Issue) IsOpen() bool {
	defer i.repo.lock()()
	return !i.closed && !i.deleted && i.movedTo == nil
}

// Reactions returns the issue's reactions, such as "eyes".
func (i *Issue) Reactions() []string {
	defer i.lock()()
	return slices.Clone(i.reactions)
}

// Assign assigns the issue to a user, unless it is so already.
func (i *Issue) Assign(by, login string) {
	defer i.lock()()
	if !hasName(i.assignees, login) {
		i.assignees = append(i.assignees, login)
		i.recordAssignment("assigned", by, login)
	}
}

// Unassign undoes [Issue.Assign].
func (i *Issue) Unassign(by, login string) {
	defer i.lock()()
	if hasName(i.assignees, login) {
		i.assignees = slices.DeleteFunc(i.assignees, isName(login))
		i.recordAssignment("unassigned", by, login)
	}
}

// Edit gives the issue another body. That makes no event, and only GraphQL says who did it and when.
func (i *Issue) Edit(by, body string) {
	defer i.lock()()
	i.repo.server.users[by] = true
	i.body = body
	i.editor = by
	i.edited = i.repo.server.stamp()
	i.updated = i.edited
}

// Rename gives the issue another title.
func (i *Issue) Rename(by, title string) {
	defer i.lock()()
	i.record("renamed", by, object{"rename": object{"from": i.title, "to": title}})
	i.title = title
}

// Close closes the issue as "completed", which is the default, "not_planned" or "duplicate".
func (i *Issue) Close(by, reason string) {
	defer i.lock()()
	i.close(by, cmp.Or(reason, "completed"))
}

func (i *Issue) close(by, reason string) {
	if !i.closed {
		i.closed = true
		i.reason = reason
		i.record("closed", by, object{"state_reason": reason})
	}
}

// Reopen opens a closed issue again.
func (i *Issue) Reopen(by string) {
	defer i.lock()()
	if i.closed {
		i.closed = false
		i.reason = "reopened"
		i.record("reopened", by, nil)
	}
}

// Delete deletes the issue, whose routes then answer 410.
func (i *Issue) Delete() {
	defer i.lock()()
	i.deleted = true
}

// Transfer moves the issue with its comments, and returns it as the other repository has it. Its old
// routes then answer 301. It keeps only the labels that exist there.
func (i *Issue) Transfer(to *Repo) *Issue {
	defer i.lock()()
	moved := *i
	moved.repo = to
	moved.Number = to.nextNumber()
	moved.labels = filter(i.labels, func(label string) bool { return hasName(to.labels, label) })
	moved.record("transferred", Maintainer, nil)
	to.issues = append(to.issues, &moved)
	i.movedTo = &moved

	for _, c := range i.repo.comments {
		if c.on == i {
			copied := *c
			copied.on = &moved
			to.comments = append(to.comments, &copied)
		}
	}
	return &moved
}

// BlockBy says that another issue, of any repository, blocks this one.
func (i *Issue) BlockBy(blocker *Issue) {
	defer i.lock()()
	if !slices.Contains(i.blockers, blocker) {
		i.blockers = append(i.blockers, blocker)
	}
}

// Unblock undoes [Issue.BlockBy].
func (i *Issue) Unblock(blocker *Issue) {
	defer i.lock()()
	i.blockers = filter(i.blockers, func(other *Issue) bool { return other.current() != blocker.current() })
}

// AddSubIssue makes another issue a part of this one.
func (i *Issue) AddSubIssue(child *Issue) {
	defer i.lock()()
	i.subIssues = append(i.subIssues, child)
}

// current returns the issue as it is after any transfers.
func (i *Issue) current() *Issue {
	for i.movedTo != nil {
		i = i.movedTo
	}
	return i
}

// isName matches in any letter case, as GitHub does labels and logins.
func isName(name string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(name, other) }
}

func hasName(names []string, name string) bool { return slices.ContainsFunc(names, isName(name)) }
