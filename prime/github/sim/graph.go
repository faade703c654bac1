package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// This file answers any GraphQL query from a small graph. It gives exactly the fields that are asked for, as gh insists.

// A lookup is a field that has arguments, or that leads back to where it came from.
type lookup func(args object) any

// interfaces has the types that implement each interface on which a fragment may be.
var interfaces = map[string][]string{"RepositoryNode": {"Issue", "PullRequest"}}

// An execution is one query or mutation.
type execution struct {
	server    *Server
	token     Token
	document  *ast.QueryDocument
	variables object
	failures  []object
}

func (s *Server) execute(body []byte, token Token) reply {
	var request struct {
		Query     string
		Variables object
	}
	if json.Unmarshal(body, &request) != nil {
		return fail(http.StatusBadRequest, "Problems parsing JSON")
	}
	document, err := parser.ParseQuery(&ast.Source{Input: request.Query})
	if err != nil || len(document.Operations) != 1 {
		return ok(object{"errors": []object{{"message": fmt.Sprint("Parse error: ", err)}}})
	}
	e := &execution{server: s, token: token, document: document, variables: request.Variables}
	answer := object{"data": e.project(e.root(), document.Operations[0].SelectionSet)}
	if len(e.failures) > 0 {
		answer["errors"] = e.failures
	}
	return ok(answer)
}

// project returns the selected parts of a value.
func (e *execution) project(value any, selections ast.SelectionSet) any {
	switch v := value.(type) {
	case []object:
		list := []any{}
		for _, item := range v {
			list = append(list, e.project(item, selections))
		}
		return list
	case object:
		selected := object{}
		e.collect(selected, v, selections)
		return selected
	}
	return value
}

func (e *execution) collect(into, from object, selections ast.SelectionSet) {
	kind, _ := from["__typename"].(string)
	applies := func(on string) bool { return on == "" || on == kind || slices.Contains(interfaces[on], kind) }
	for _, selection := range selections {
		switch s := selection.(type) {
		case *ast.Field:
			value := from[s.Name]
			if look, ok := value.(lookup); ok {
				args := object{}
				for _, arg := range s.Arguments {
					args[arg.Name], _ = arg.Value.Value(e.variables) // One that cannot be read is null.
				}
				value = look(args)
			}
			into[s.Alias] = e.project(value, s.SelectionSet)
		case *ast.InlineFragment:
			if applies(s.TypeCondition) {
				e.collect(into, from, s.SelectionSet)
			}
		case *ast.FragmentSpread:
			if fragment := e.document.Fragments.ForName(s.Name); fragment != nil && applies(fragment.TypeCondition) {
				e.collect(into, from, fragment.SelectionSet)
			}
		}
	}
}

func (e *execution) fail(kind, format string, args ...any) any {
	e.failures = append(e.failures, object{"type": kind, "message": fmt.Sprintf(format, args...)})
	return nil
}

func (e *execution) root() object {
	return object{
		"viewer": object{"login": e.token.login()},
		"repository": lookup(func(args object) any {
			name := fmt.Sprint(args["owner"], "/", args["name"])
			if r := e.server.everNamed(name); r != nil && !e.token.NoAccess {
				return e.repository(r)
			}
			return e.fail("NOT_FOUND", "Could not resolve to a Repository with the name '%s'.", name)
		}),
		"node": lookup(func(args object) any {
			for _, r := range e.server.repos {
				for _, node := range slices.Concat([]object{e.repository(r)}, e.issues(r), e.pulls(r)) {
					if node["id"] == args["id"] && !e.token.NoAccess {
						return node
					}
				}
			}
			return e.fail("NOT_FOUND", "Could not resolve to a node with the global id of '%v'", args["id"])
		}),
		"createPullRequest": lookup(e.createPull),
	}
}

func nodeID(kind string, id int64) string { return fmt.Sprint(kind, "_", id) }

func connection(nodes []object) object {
	return object{"nodes": nodes, "totalCount": len(nodes), "pageInfo": object{"hasNextPage": false}}
}

func (e *execution) repository(r *Repo) object {
	_ = r.syncBranches() // If git fails, the next request of the REST API reports that.
	head, _ := r.git.run("symbolic-ref", "--short", "HEAD")
	numbered := func(nodes []object) lookup {
		return func(args object) any {
			for _, node := range nodes {
				if fmt.Sprint(node["number"]) == fmt.Sprint(args["number"]) {
					return node
				}
			}
			return e.fail("NOT_FOUND", "Could not resolve to an issue or pull request with the number of %v.", args["number"])
		}
	}
	issues, pulls := e.issues(r), e.pulls(r)
	return object{
		"__typename": "Repository", "id": nodeID("R", r.id), "nameWithOwner": r.name, "isPrivate": !r.public,
		"name": strings.TrimPrefix(r.name, r.owner()+"/"), "owner": object{"login": r.owner()}, "hasIssuesEnabled": !r.issuesOff,
		"viewerPermission": strings.ToUpper(r.permissions[Login]), "defaultBranchRef": object{"name": head},
		"pullRequest": numbered(pulls), "issueOrPullRequest": numbered(slices.Concat(issues, pulls)),
		"issue": lookup(func(args object) any {
			if e.token.lacks("issues=read") || e.token.lacks("graphql") {
				return e.fail("FORBIDDEN", "Resource not accessible by personal access token")
			}
			return numbered(issues)(args)
		}),
		"issues": lookup(func(args object) any {
			states, _ := args["states"].([]any)
			return connection(filter(issues, func(i object) bool { return len(states) == 0 || slices.Contains(states, i["state"]) }))
		}),
		"pullRequests": lookup(func(args object) any {
			states, _ := args["states"].([]any)
			return connection(filter(pulls, func(p object) bool {
				fromHead := args["headRefName"] == nil || args["headRefName"] == p["headRefName"]
				return fromHead && (len(states) == 0 || slices.Contains(states, p["state"]))
			}))
		}),
	}
}

func (e *execution) issues(r *Repo) []object {
	var nodes []object
	for _, i := range filter(r.issues, (*Issue).isShown) {
		node := object{
			"__typename": "Issue", "id": nodeID("I", i.id), "number": i.Number, "title": i.title, "body": i.body, "state": "OPEN",
			"url": i.link(), "author": actor(i.author), "editor": actor(i.editor),
			"comments": connection(nil), "repository": lookup(func(object) any { return e.repository(r) }),
		}
		if i.closed {
			node["state"] = "CLOSED"
		}
		if !i.edited.IsZero() {
			node["lastEditedAt"] = i.edited
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// actor is GraphQL's form of a user, in which a bot's login has no suffix.
func actor(login string) any {
	if login == "" {
		return nil
	}
	return object{"__typename": user(login)["type"], "login": strings.TrimSuffix(login, "[bot]")}
}

func (e *execution) pulls(r *Repo) []object {
	var nodes []object
	for _, p := range r.pulls {
		state := strings.ToUpper(p.listed().State)
		if p.mergeCommit != "" {
			state = "MERGED"
		}
		nodes = append(nodes, object{
			"__typename": "PullRequest", "id": nodeID("PR", p.id), "number": p.Number, "url": p.link(), "state": state,
			"title": p.opened.Title, "body": p.opened.Body, "isDraft": p.opened.Draft, "author": user(Login),
			"baseRefName": p.opened.Base, "headRefName": p.opened.Head, "headRefOid": p.head,
			"isCrossRepository": p.from != r, "headRepositoryOwner": object{"login": p.from.owner()},
			"comments": connection(nil), "repository": lookup(func(object) any { return e.repository(r) }),
		})
	}
	return nodes
}

func (e *execution) createPull(args object) any {
	input, _ := args["input"].(object)
	text := func(name string) string {
		value, _ := input[name].(string)
		return value
	}
	r := find(e.server.repos, func(r *Repo) bool { return nodeID("R", r.id) == text("repositoryId") })
	if r == nil || e.token.NoAccess {
		return e.fail("NOT_FOUND", "Could not resolve to a node with the global id of '%s'", text("repositoryId"))
	}
	n := NewPull{Title: text("title"), Body: text("body"), Head: text("headRefName"), Base: text("baseRefName")}
	n.Draft, _ = input["draft"].(bool)
	err := r.syncBranches()
	if err == nil {
		_, err = r.open(n)
	}
	if err != nil {
		return e.fail("UNPROCESSABLE", "%v", err)
	}
	return object{"pullRequest": e.pulls(r)[len(r.pulls)-1]}
}
