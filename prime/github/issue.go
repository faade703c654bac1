package github

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"
)

// An Issue is an issue, or a pull request as the routes of issues show it.
type Issue struct {
	Repo   string // It is owner/name in lower case. A blocker can be in another repository.
	Number int
	Title  string
	// Version is the [TextVersion] of its title and body. The body is left out to keep the cache small.
	Version       string
	Author        User
	Open          bool
	StateReason   string // It is completed, not_planned, duplicate, reopened or empty.
	IsPull        bool
	Labels        []string
	Assignees     []string
	Updated       time.Time // A new label need not move it.
	BlockedBy     int       // It counts the blockers that are open.
	OpenSubIssues int
}

// TextVersion returns a digest of an issue's text, which is the same whether REST or GraphQL gave that text.
// It is long enough that an author cannot find two texts with one version.
func TextVersion(title, body string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q%q", normalize(title), normalize(body))))
}

// Issue returns an issue, or the pull request that has that number. The error is [ErrNoIssue] if there is neither.
func (c Client) Issue(ctx context.Context, number int) (Issue, error) {
	issue, err := get(ctx, c, fmt.Sprintf("/issues/%d", number), c.issueOf)
	return issue, c.confirmMissing(ctx, "/issues", err)
}

// Labelled returns the open issues that have a label, in any letter case, lowest number first.
func (c Client) Labelled(ctx context.Context, label string) ([]Issue, error) {
	return c.openIssues(ctx, "labels", label, func(i Issue) []string { return i.Labels })
}

// Assigned returns the open issues that are assigned to a user, lowest number first.
func (c Client) Assigned(ctx context.Context, login string) ([]Issue, error) {
	return c.openIssues(ctx, "assignee", login, func(i Issue) []string { return i.Assignees })
}

// openIssues returns those whose names include name. It does not ask by time, since a label need not move an issue's.
func (c Client) openIssues(ctx context.Context, parameter, name string, names func(Issue) []string) ([]Issue, error) {
	route := fmt.Sprintf("/issues?%s=%s&state=open&sort=created&direction=asc", parameter, url.QueryEscape(name))
	issues, err := getAll(ctx, c, route, c.issuesOf)
	if err != nil {
		return nil, err
	}
	// GitHub gives some values a meaning of their own, such as "", "*" and "none", so its choice is checked.
	isName := func(other string) bool { return strings.EqualFold(name, other) }
	issues = slices.DeleteFunc(issues, func(i Issue) bool { return i.IsPull || !slices.ContainsFunc(names(i), isName) })
	slices.SortFunc(issues, func(a, b Issue) int { return cmp.Compare(a.Number, b.Number) })
	// An issue is on two pages if the list has grown between them.
	return slices.CompactFunc(issues, func(a, b Issue) bool { return a.Number == b.Number }), nil
}

// Blockers returns the issues that block an issue, open and closed. A server that has no dependencies gives none.
func (c Client) Blockers(ctx context.Context, number int) ([]Issue, error) {
	blockers, err := getAll(ctx, c, fmt.Sprintf("/issues/%d/dependencies/blocked_by", number), c.issuesOf)
	if hasStatus(err, http.StatusNotFound) {
		// It may be the issue that is missing or hidden, and not the route.
		_, err = c.Issue(ctx, number)
	}
	return blockers, err
}

func (c Client) issuesOf(w *[]*gh.Issue) []Issue { return each(*w, c.issueOf) }

func (c Client) issueOf(w *gh.Issue) Issue {
	issue := Issue{
		Repo: c.name, Number: w.GetNumber(), Title: w.GetTitle(), Version: TextVersion(w.GetTitle(), w.GetBody()),
		Author: userOf(w.GetUser()), Open: w.GetState() == "open", StateReason: w.GetStateReason(), IsPull: w.IsPullRequest(),
		Updated: w.GetUpdatedAt().Time, BlockedBy: w.GetIssueDependenciesSummary().GetBlockedBy(),
		OpenSubIssues: w.GetSubIssuesSummary().GetTotal() - w.GetSubIssuesSummary().GetCompleted(),
	}
	if address := w.GetRepositoryURL(); address != "" {
		dir, name := path.Split(address)
		issue.Repo = strings.ToLower(path.Base(dir) + "/" + name)
	}
	for _, label := range w.Labels {
		issue.Labels = append(issue.Labels, label.GetName())
	}
	for _, assignee := range w.Assignees {
		issue.Assignees = append(issue.Assignees, assignee.GetLogin())
	}
	return issue
}
