package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"
)

// maxTokens bounds a query, and so the depth to which it is parsed. gh's longest has under a thousand.
const maxTokens = 10000

type graphRequest struct {
	Query         string         `json:"query"`
	Variables     map[string]any `json:"variables,omitempty"`
	OperationName string         `json:"operationName,omitempty"`
}

type graphReply struct {
	Data   any       `json:"data,omitempty"`
	Errors []message `json:"errors,omitempty"`
}

// serveGraphQL reports an error in a 200, as GitHub does.
func (g *Gateway) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	if err := g.answerGraphQL(w, r); err != nil {
		_, text := g.explain(err)
		writeJSON(w, http.StatusOK, graphReply{Errors: []message{{text}}})
	}
}

func (g *Gateway) answerGraphQL(w http.ResponseWriter, r *http.Request) error {
	var request graphRequest
	if err := readJSON(r, &request); err != nil {
		return err
	}
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: request.Query}, maxTokens)
	if err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	if len(document.Operations) != 1 || r.Method != http.MethodPost {
		return fmt.Errorf("%w: post one operation at a time", errMalformed)
	}
	operation := document.Operations[0]
	if operation.Operation != ast.Query {
		return g.mutate(r.Context(), w, operation, request.Variables)
	}
	if err := g.checkQuery(r.Context(), document, request.Variables); err != nil {
		return err
	}
	// GitHub gets what was checked, and not text that its parser might read otherwise.
	var checked strings.Builder
	formatter.NewFormatter(&checked).FormatQueryDocument(document)
	request.Query = checked.String()
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return g.forward(w, r, graphRoute, body)
}

// checkQuery returns a denial unless all that a query reads is allowed.
func (g *Gateway) checkQuery(ctx context.Context, document *ast.QueryDocument, variables map[string]any) error {
	reach, err := reachOf(document, variables)
	if err != nil {
		return err
	}
	for _, name := range reach.repositories {
		if !g.remotes.mayRead(name) {
			return unreadable(name)
		}
	}
	for _, id := range reach.nodes {
		if name, err := g.github.repositoryOf(ctx, id); err != nil {
			return err
		} else if !g.remotes.mayRead(name) {
			return &denial{what: "to read a node outside its repository", why: onlyReads}
		}
	}
	return nil
}

// A pullInput is the input of the mutation createPullRequest.
type pullInput struct {
	RepositoryID             string
	BaseRefName, HeadRefName string
	Title, Body              string
	Draft                    bool
	MaintainerCanModify      *bool
}

// A createdPull answers that mutation. It has the fields that gh asks for, which rejects any other.
type createdPull struct {
	PullRequest struct {
		ID  string `json:"id"`
		URL string `json:"url"`
	} `json:"pullRequest"`
}

// mutate forwards no mutation. It opens a pull request from the input of createPullRequest, and denies any other.
func (g *Gateway) mutate(ctx context.Context, w http.ResponseWriter, op *ast.OperationDefinition, vars map[string]any) error {
	var field *ast.Field
	if len(op.SelectionSet) == 1 {
		field, _ = op.SelectionSet[0].(*ast.Field)
	}
	switch {
	case field == nil:
		return &denial{what: "to change GitHub through GraphQL", why: onlyReads}
	case field.Name == "mergePullRequest", field.Name == "enablePullRequestAutoMerge", field.Name == "mergeBranch":
		return errMerge
	case field.Name != "createPullRequest":
		return &denial{what: "to call " + field.Name, why: onlyReads}
	}
	var input pullInput
	if err := argument(field, "input", vars, &input); err != nil {
		return err
	}
	name, err := g.github.repositoryOf(ctx, input.RepositoryID)
	if err != nil {
		return err
	}
	opened, err := g.openPull(ctx, name, newPull{
		Title: input.Title, Body: input.Body, Head: input.HeadRefName, Base: input.BaseRefName,
		Draft: input.Draft, MaintainerCanModify: input.MaintainerCanModify,
	})
	if err != nil {
		return err
	}
	var created createdPull
	created.PullRequest.ID = opened.NodeID
	created.PullRequest.URL = opened.Link
	writeJSON(w, http.StatusOK, graphReply{Data: map[string]createdPull{field.Alias: created}})
	return nil
}

// argument decodes the value of a field's argument, which must be given once.
func argument(field *ast.Field, name string, variables map[string]any, into any) error {
	var values []any
	for _, given := range field.Arguments {
		if given.Name == name {
			value, _ := given.Value.Value(variables) // One that cannot be read is nil.
			values = append(values, value)
		}
	}
	if len(values) == 1 && values[0] != nil {
		if data, err := json.Marshal(values[0]); err == nil && json.Unmarshal(data, into) == nil {
			return nil
		}
	}
	return fmt.Errorf("%w: %s needs one value for %s", errMalformed, printable(field.Name), name)
}
