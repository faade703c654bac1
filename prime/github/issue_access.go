package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"
)

// LacksForIssues says what keeps the token from taking work from the repository's issues and answering on them, in
// one sentence each. An empty label is not looked for. It changes nothing on GitHub.
func (c Client) LacksForIssues(ctx context.Context, label string) ([]string, error) {
	var repo gh.Repository
	resp, err := c.fetch(ctx, request{into: &repo})
	switch {
	case hasStatus(err, http.StatusUnauthorized):
		return []string{"GitHub does not accept the token, so no issue can be read or answered."}, nil
	case errors.Is(err, ErrDenied):
		return []string{fmt.Sprintf("The token cannot see %s, so no issue there can be read or answered.", c.name)}, nil
	case err != nil:
		return nil, err
	case !repo.GetHasIssues():
		return []string{fmt.Sprintf("Issues are turned off in %s, so none can start a run.", c.name)}, nil
	}
	login, err := c.Login(ctx)
	if err != nil {
		return nil, err
	}
	owner, _, _ := strings.Cut(c.name, "/")

	const cannotRead = "The token may not read issues and their events (Issues: read), so no issue can start a run."
	probes := []probe{
		{request{route: "/issues?per_page=1"}, http.StatusForbidden, cannotRead},
		{request{route: "/issues/events?per_page=1"}, http.StatusForbidden, cannotRead},
		{
			request{route: "/collaborators/" + url.PathEscape(cmp.Or(login, owner)) + "/permission"}, http.StatusForbidden,
			"The token may not ask who has write access, which takes write access of its own, so no label or comment counts.",
		},
	}
	if label != "" {
		lack := fmt.Sprintf("%s has no label %q, so nobody can give it to an issue. Create it there.", c.name, label)
		probes = append(probes, probe{request{route: "/labels/" + url.PathEscape(label)}, http.StatusNotFound, lack})
	}

	var lacks []string
	switch scopes, classic := scopesOf(resp.Header); {
	case repo.GetArchived():
		lacks = append(lacks, "The repository is archived, so nothing can be said on its issues.")
	case classic && !coversRepo(scopes, &repo):
		lacks = append(lacks, "The token lacks the repo scope, so it cannot react to an issue or comment on it.")
	case !classic:
		// No read shows what such a token may write. GitHub checks that before it rejects an issue that has no title.
		probes = append(probes, probe{
			request{method: http.MethodPost, route: "/issues", body: struct{}{}}, http.StatusForbidden,
			"The token may not write to issues (Issues: write), so it cannot react to one or comment on it.",
		})
	}
	for _, p := range probes {
		switch _, err := c.fetch(ctx, p.request); {
		case hasStatus(err, p.status):
			lacks = append(lacks, p.lack)
		case err != nil && !errors.Is(err, ErrDenied) && !hasStatus(err, http.StatusUnprocessableEntity):
			return nil, err
		}
	}
	return slices.Compact(lacks), nil
}

// A probe is a request that shows a lack by the status of its reply.
type probe struct {
	request request
	status  int
	lack    string
}
