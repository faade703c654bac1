package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v93/github"
)

// MayWrite reports whether a user has write access to the repository. An unknown user has none.
// The error is [ErrDenied] for a token that has no write access there itself, as with a fork's upstream.
func (c Client) MayWrite(ctx context.Context, login string) (bool, error) {
	if login == "" {
		return false, nil
	}
	route := "/collaborators/" + url.PathEscape(login) + "/permission"
	level, err := get(ctx, c, route, (*gh.RepositoryPermissionLevel).GetPermission)
	if hasStatus(err, http.StatusNotFound) {
		// It may be the repository that the token cannot see, which says nothing of the user.
		_, err = get(ctx, c, "", (*gh.Repository).GetID)
	}
	return level == "write" || level == "admin", err
}

// Lacks says what the token may not do in the repository, in one sentence each.
// It only reads, so it cannot tell what a fine-grained token may not write.
func (c Client) Lacks(ctx context.Context) ([]string, error) {
	var repo gh.Repository
	resp, err := c.fetch(ctx, request{into: &repo})
	switch {
	case hasStatus(err, http.StatusUnauthorized):
		return []string{"GitHub does not accept the token, so no pull request can be followed or revised."}, nil
	case errors.Is(err, ErrDenied):
		return []string{fmt.Sprintf("The token cannot see %s, so no pull request there can be followed or revised.", c.name)}, nil
	case err != nil:
		return nil, err
	}
	lacks := lacksToWrite(&repo, resp.Header)

	base := url.PathEscape(repo.GetDefaultBranch())
	for _, read := range []struct{ route, lack string }{
		{"/pulls?per_page=1", "pull requests (Pull requests: read), so none can be followed or revised"},
		{
			"/branches/" + base,
			"branches (Contents: read), so required checks may be missed, and a failure cannot be compared with the base",
		},
		{"/commits/" + base + "/status", "commit statuses (Commit statuses: read), so no pull request can be called green"},
		{
			"/commits/" + base + "/check-runs",
			"check runs, which no fine-grained token may, so the checks of apps other than Actions go unseen",
		},
		{"/actions/runs?per_page=1", "Actions (Actions: read), so a failed job is not rerun, and its repair gets no log"},
	} {
		// A 404 here is an empty repository, or a server without Actions.
		switch _, err := c.fetch(ctx, request{route: read.route}); {
		case hasStatus(err, http.StatusForbidden):
			lacks = append(lacks, "The token may not read "+read.lack+".")
		case err != nil && !hasStatus(err, http.StatusNotFound):
			return nil, err
		}
	}
	return lacks, nil
}

func lacksToWrite(repo *gh.Repository, header http.Header) (lacks []string) {
	scopes, classic := scopesOf(header)
	// An App's token is shown no rights at all, not even the one that it has just used.
	rights := repo.GetPermissions()

	switch {
	case repo.GetArchived():
		lacks = append(lacks, "The repository is archived, so nothing can be pushed or said there.")
	case rights.GetPull() && !rights.GetPush():
		lacks = append(lacks, "The token's user has no write access, "+
			"so it cannot push a revision, rerun a check, or ask whose comments count.")
	case classic && !coversRepo(scopes, repo):
		lacks = append(lacks, "The token lacks the repo scope, so it cannot push a revision, rerun a check, or comment.")
	}
	if classic && !slices.Contains(scopes, "workflow") {
		lacks = append(lacks, "The token lacks the workflow scope, "+
			"so GitHub refuses its push of any change under .github/workflows, even one merged in from the base.")
	}
	return lacks
}

// scopesOf returns the token's scopes, which only a classic one has.
func scopesOf(header http.Header) (scopes []string, classic bool) {
	listed, classic := header[http.CanonicalHeaderKey("X-OAuth-Scopes")]
	return strings.Fields(strings.ReplaceAll(strings.Join(listed, ","), ",", " ")), classic
}

func coversRepo(scopes []string, repo *gh.Repository) bool {
	return slices.Contains(scopes, "repo") || !repo.GetPrivate() && slices.Contains(scopes, "public_repo")
}
