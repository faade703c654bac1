package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const issuesOffMessage = "Issues are disabled for this repo"

// SetIssues turns the repository's issues off, or on again. While they are off, the list has only pull requests, and
// an issue answers 410.
func (r *Repo) SetIssues(on bool) {
	defer r.lock()()
	r.issuesOff = !on
}

// SetDependencies takes away the route of blockers, which an older Enterprise Server lacks, or brings it back.
func (r *Repo) SetDependencies(on bool) {
	defer r.lock()()
	r.dependenciesOff = !on
}

// allIssues returns the issues and the pull requests, lowest number first.
func (r *Repo) allIssues() []*Issue {
	all := slices.Clone(r.issues)
	for _, p := range r.pulls {
		all = append(all, p.issue)
	}
	slices.SortFunc(all, func(a, b *Issue) int { return cmp.Compare(a.Number, b.Number) })
	return all
}

func (r *Repo) shownIssues() []*Issue { return filter(r.allIssues(), (*Issue).isShown) }

// linked returns the issues that a list of blockers or of sub-issues now leads to, and how many of them are open.
func linked(issues []*Issue) (shown []*Issue, open int) {
	for _, i := range issues {
		if i.current().isShown() {
			shown = append(shown, i.current())
		}
	}
	return shown, len(shown) - len(filter(shown, (*Issue).isClosed))
}

func (i *Issue) lastChange() time.Time {
	if i.pull != nil {
		return i.pull.updated
	}
	return i.updated
}

func (i *Issue) wire() object {
	w := object{
		"id": i.id, "number": i.Number, "html_url": i.link(), "repository_url": i.repo.server.URL + "/repos/" + i.repo.name,
		"title": i.title, "body": orNull(i.body), "user": user(i.author), "state": "open", "state_reason": orNull(i.reason),
		"labels": each(i.labels, wireLabel), "assignees": each(i.assignees, user), "reactions": wireReactions(i.reactions),
		"created_at": i.created, "updated_at": i.lastChange(), "comments": len(i.conversation()),
	}
	if i.isClosed() {
		w["state"] = "closed"
	}
	if p := i.pull; p != nil {
		return with(w, object{"title": p.opened.Title, "body": orNull(p.opened.Body), "pull_request": object{"html_url": p.link()}})
	}
	children, open := linked(i.subIssues)
	w["sub_issues_summary"] = object{"total": len(children), "completed": len(children) - open}
	if !i.repo.dependenciesOff {
		blockers, open := linked(i.blockers)
		w["issue_dependencies_summary"] = object{"blocked_by": open, "total_blocked_by": len(blockers)}
	}
	return w
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// issue returns the issue or pull request that a call names, or nil.
func (c call) issue() *Issue {
	return find(c.repo.allIssues(), func(i *Issue) bool { return int64(i.Number) == c.number("n") })
}

func onIssue(handle func(call, *Issue) reply) func(call) reply {
	return func(c call) reply {
		switch i := c.issue(); {
		case i == nil:
			return notFound()
		case i.isShown():
			return handle(c, i)
		case i.repo.issuesOff:
			return fail(http.StatusGone, issuesOffMessage)
		case i.deleted:
			return fail(http.StatusGone, "This issue was deleted")
		default:
			return c.redirect(i.current())
		}
	}
}

// redirect leads to the same route of a transferred issue. It has the form of a renamed repository's redirect.
func (c call) redirect(to *Issue) reply {
	_, rest, _ := strings.Cut(c.RequestURI, "/issues/"+c.PathValue("n"))
	c.header.Set("Location", fmt.Sprintf("%s/repositories/%d/issues/%d%s", c.repo.server.URL, to.repo.id, to.Number, rest))
	return fail(http.StatusMovedPermanently, "Moved Permanently")
}

func getIssue(_ call, i *Issue) reply { return ok(i.wire()) }

func listIssues(c call) reply {
	state := cmp.Or(c.FormValue("state"), "open")
	labels := strings.FieldsFunc(c.FormValue("labels"), func(r rune) bool { return r == ',' })
	since, _ := time.Parse(time.RFC3339, c.FormValue("since"))
	issues := filter(c.repo.shownIssues(), func(i *Issue) bool {
		lacksLabel := slices.ContainsFunc(labels, func(label string) bool { return !hasName(i.labels, label) })
		inState := state == "all" || i.isClosed() == (state == "closed")
		return inState && !lacksLabel && i.isAssignedTo(c.FormValue("assignee")) && !i.lastChange().Before(since)
	})
	return ok(paged(c, sorted(c, issues, "desc", (*Issue).lastChange), (*Issue).wire))
}

func (i *Issue) isAssignedTo(login string) bool {
	switch login {
	case "":
		return true
	case "*":
		return len(i.assignees) > 0
	case "none":
		return len(i.assignees) == 0
	}
	return hasName(i.assignees, login)
}

func listBlockers(c call, i *Issue) reply {
	if c.repo.dependenciesOff {
		return notFound()
	}
	blockers, _ := linked(i.blockers)
	return ok(paged(c, blockers, (*Issue).wire))
}

func postIssue(c call) reply {
	var posted struct{ Title, Body string }
	switch err := json.NewDecoder(c.Body).Decode(&posted); {
	case c.repo.issuesOff:
		return fail(http.StatusGone, issuesOffMessage)
	case err != nil || posted.Title == "":
		return invalid()
	}
	return reply{http.StatusCreated, c.repo.openIssue(c.token.login(), posted.Title, posted.Body).wire()}
}
