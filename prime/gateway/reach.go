package gateway

import (
	"errors"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// GitHub's graph leads from any repository, by way of its owner, to all that the token can see. So a query is followed
// field by field. Once it takes a field that is not known to stay in the repository, it may read little more than names.
// A field that a newer gh asks for is then still answered, as long as it only names things.

// A place is where in the graph a selection is made.
type place int

const (
	root    place = iota
	inside        // It is in a repository that the query has named.
	outside       // It may be anywhere, such as at a person, a project or a linked issue.
	schema        // It is in the description of the API itself.
)

var (
	// listFields only page through a list.
	listFields = strings.Fields(`nodes edges node pageInfo`)
	// insideFields lead from one thing in a repository to another.
	insideFields = strings.Fields(`issue issues issueOrPullRequest pullRequest pullRequests comments reviews latestReviews
		reviewThreads reviewRequests reactionGroups labels label milestone milestones files commits commit authors history
		mergeCommit potentialMergeCommit autoMergeRequest statusCheckRollup contexts checkRunCountsByState
		statusContextCountsByState checkSuite checkSuites checkRuns annotations workflowRun workflow defaultBranchRef ref refs
		baseRef branchProtectionRule compare target object entries issueTemplates pullRequestTemplates latestRelease release
		releases licenseInfo codeOfConduct languages repositoryTopics`)
	// namingFields lead from a thing outside to what completes its name. None of them lists anything.
	namingFields = strings.Fields(`owner repository organization user project column topic defaultBranchRef fieldValueByName`)
	// contentPrefixes start the names of the scalars that hold more than a name.
	contentPrefixes = strings.Fields(`body text readme note tempCloneToken`)
)

// A reach is what a query starts from.
type reach struct {
	repositories []string // These are owner/name.
	nodes        []string // These are ids.

	document  *ast.QueryDocument
	variables map[string]any
	followed  map[spread]bool // Fragments may use one another, also in a ring.
}

type spread struct {
	fragment string
	at       place
}

// reachOf returns what a document's one query starts from, or a denial if it goes on to what no run may read.
func reachOf(document *ast.QueryDocument, variables map[string]any) (*reach, error) {
	r := &reach{document: document, variables: variables, followed: map[spread]bool{}}
	return r, r.follow(document.Operations[0].SelectionSet, root)
}

func (r *reach) follow(selections ast.SelectionSet, at place) error {
	for _, selection := range selections {
		var err error
		switch s := selection.(type) {
		case *ast.Field:
			var next place
			if next, err = r.step(s, at); err == nil {
				err = r.follow(s.SelectionSet, next)
			}
		case *ast.InlineFragment:
			err = r.follow(s.SelectionSet, at)
		case *ast.FragmentSpread:
			err = r.followFragment(s.Name, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reach) followFragment(name string, at place) error {
	if r.followed[spread{name, at}] {
		return nil
	}
	r.followed[spread{name, at}] = true
	for _, fragment := range r.document.Fragments {
		if fragment.Name == name {
			if err := r.follow(fragment.SelectionSet, at); err != nil {
				return err
			}
		}
	}
	return nil
}

// step returns the place to which a field leads.
func (r *reach) step(field *ast.Field, at place) (place, error) {
	name := field.Name
	isScalar := len(field.SelectionSet) == 0
	isContent := slices.ContainsFunc(contentPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	// With an argument, a field such as an owner's "repository" looks up whatever it is given.
	isNaming := slices.Contains(namingFields, name) && (len(field.Arguments) == 0 || name == "fieldValueByName")
	switch {
	case at == schema, strings.HasPrefix(name, "__"):
		return schema, nil
	case at == root:
		return r.start(field)
	case slices.Contains(listFields, name), at == inside && slices.Contains(insideFields, name):
		return at, nil
	case at == inside, isScalar && !isContent, isNaming:
		return outside, nil
	}
	return at, unqueryable(name)
}

// start notes what a field at the root looks up.
func (r *reach) start(field *ast.Field) (place, error) {
	switch field.Name {
	case "viewer", "rateLimit":
		return outside, nil
	case "repository":
		var owner, name string
		err := errors.Join(argument(field, "owner", r.variables, &owner), argument(field, "name", r.variables, &name))
		r.repositories = append(r.repositories, owner+"/"+name)
		return inside, err
	case "node":
		var id string
		err := argument(field, "id", r.variables, &id)
		r.nodes = append(r.nodes, id)
		return inside, err
	}
	return root, unqueryable(field.Name)
}

func unqueryable(field string) error {
	const why = "That can lead outside its repository. Try the REST API, as in `gh api repos/{owner}/{repo}/issues`."
	return &denial{what: "to query " + field + " in GraphQL", why: why}
}
