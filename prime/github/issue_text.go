package github

import (
	"context"
	"fmt"
	"net/http"
	"time"

	gh "github.com/google/go-github/v93/github"

	"feature-factory/prime/util/clip"
)

// An IssueText is an issue's text, and the last edit of its body, as they were at one moment.
type IssueText struct {
	Title, Body string
	Edited      time.Time // It is zero if the body was never edited. A new title is an [IssueEvent] instead.
	Editor      User
}

const issueTextQuery = `query IssueText($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) { title body lastEditedAt editor { __typename login } }
  }
}`

type wireIssueText struct {
	Issue *struct {
		Title        string    `json:"title"`
		Body         string    `json:"body"`
		LastEditedAt time.Time `json:"lastEditedAt"`
		Editor       wireActor `json:"editor"`
	} `json:"issue"`
}

type wireActor struct {
	Type  string `json:"__typename"`
	Login string `json:"login"`
}

// user spells the login as REST does.
func (w wireActor) user() User {
	if w.Type == "Bot" {
		w.Login += botSuffix
	}
	return userOf(&gh.User{Login: &w.Login})
}

// IssueText returns an issue's text. The error is [ErrNoIssue] for a pull request too.
func (c Client) IssueText(ctx context.Context, number int) (IssueText, error) {
	w, denials, err := query[wireIssueText](ctx, c, issueTextQuery, variables{Number: number})
	if err != nil {
		return IssueText{}, err
	}
	// Part of an answer will not do, since an edit that is left out would look like none.
	if i := w.Issue; i != nil && len(denials) == 0 {
		return IssueText{Title: i.Title, Body: i.Body, Edited: i.LastEditedAt, Editor: i.Editor.user()}, nil
	}

	// GraphQL does not tell a missing issue from a hidden one.
	issue, err := c.Issue(ctx, number)
	switch {
	case err != nil:
		return IssueText{}, err
	case issue.IsPull:
		return IssueText{}, fmt.Errorf("%w: %s#%d is a pull request", ErrNoIssue, c.name, number)
	case len(denials) == 0 || denials[0].Type == "NOT_FOUND": // REST has just shown it, so GraphQL is behind.
		return IssueText{}, fmt.Errorf("GitHub gave no text for %s#%d", c.name, number)
	}
	text := fmt.Sprintf("GitHub refused the text of %s#%d: %s", c.name, number, clip.HeadWords(denials[0].Message, 300))
	return IssueText{}, &replyError{status: http.StatusForbidden, text: text}
}
