package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"feature-factory/prime/pull"
	"feature-factory/prime/util/clip"
)

type queryBody struct {
	Query     string    `json:"query"`
	Variables variables `json:"variables"`
}

type variables struct {
	Owner  string `json:"owner"`
	Name   string `json:"name"`
	Number int    `json:"number,omitempty"`
	After  string `json:"after,omitempty"`
}

type queryError struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Path    []any  `json:"path"` // It leads to the part that is missing, by names and indexes.
}

// isDenial reports whether asking again would not help. An Enterprise Server that lacks a field says so with no type.
func (e queryError) isDenial() bool {
	return slices.Contains([]string{"FORBIDDEN", "NOT_FOUND", "INSUFFICIENT_SCOPES"}, e.Type) ||
		strings.Contains(e.Message, "doesn't exist on type")
}

// spoils reports whether the error may have taken something from that field of the repository.
func (e queryError) spoils(field string) bool { return len(e.Path) < 2 || e.Path[1] == field }

type queryReply[Repository any] struct {
	Data struct {
		Repository *Repository `json:"repository"`
	} `json:"data"`
	Errors []queryError `json:"errors"`
}

// A limitable is an answer that can say in a 200 that a rate limit is reached.
type limitable interface{ isRateLimit() bool }

func (r *queryReply[Repository]) isRateLimit() bool {
	return slices.ContainsFunc(r.Errors, func(e queryError) bool { return strings.HasPrefix(e.Type, "RATE_LIMIT") })
}

// query asks GraphQL about the repository, and returns that part of the answer. GraphQL answers 200
// whatever has gone wrong. If all that is missing is what the token may not have, the rest comes with those denials.
func query[Repository any](
	ctx context.Context, c Client, text string, vars variables,
) (repository Repository, denials []queryError, err error) {
	var reply queryReply[Repository]
	vars.Owner, vars.Name, _ = strings.Cut(c.name, "/")
	asked := request{method: http.MethodPost, query: true, body: queryBody{text, vars}, into: &reply}
	if _, err := c.fetch(ctx, asked); err != nil {
		return repository, nil, err
	}
	describe := func(message string) string {
		return fmt.Sprintf("GitHub failed %s: %s", c.describe(asked), clip.HeadWords(message, 300))
	}
	fault := slices.IndexFunc(reply.Errors, func(e queryError) bool { return !e.isDenial() })
	switch {
	case fault >= 0:
		return repository, nil, errors.New(describe(reply.Errors[fault].Message))
	case reply.Data.Repository != nil:
		return *reply.Data.Repository, reply.Errors, nil
	case len(reply.Errors) > 0:
		return repository, nil, &replyError{status: http.StatusForbidden, text: describe(reply.Errors[0].Message)}
	}
	return repository, nil, errors.New(describe("it gave no data"))
}

const detailsQuery = `query Details($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      isInMergeQueue
      reviews(last: 100) { nodes { author { login } authorCanPushToRepository } }
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}`

type connection[Node any] struct {
	Nodes    []Node `json:"nodes"`
	PageInfo struct {
		HasNextPage bool   `json:"hasNextPage"`
		EndCursor   string `json:"endCursor"`
	} `json:"pageInfo"`
}

type wireDetails struct {
	PullRequest struct {
		IsInMergeQueue bool                   `json:"isInMergeQueue"`
		Reviews        connection[wireReview] `json:"reviews"`
		ReviewThreads  connection[wireThread] `json:"reviewThreads"`
	} `json:"pullRequest"`
}

type wireReview struct {
	Author struct {
		Login string `json:"login"`
	} `json:"author"`
	CanPush bool `json:"authorCanPushToRepository"`
}

type wireThread struct {
	IsResolved bool `json:"isResolved"`
	Comments   connection[struct {
		ID int64 `json:"fullDatabaseId,string"` // This is REST's id, which has outgrown the 32 bits of databaseId.
	}] `json:"comments"`
}

// Details returns what REST does not show of a pull request. A token or a server that cannot tell gives none.
func (c Client) Details(ctx context.Context, number int) (details pull.Details, err error) {
	vars := variables{Number: number}
	for range maxPages {
		w, _, err := query[wireDetails](ctx, c, detailsQuery, vars)
		if errors.Is(err, ErrDenied) {
			return pull.Details{}, nil
		}
		if err != nil {
			return pull.Details{}, err
		}
		p := w.PullRequest
		details.InMergeQueue = p.IsInMergeQueue
		for _, review := range p.Reviews.Nodes {
			if review.CanPush && !slices.Contains(details.Writers, review.Author.Login) {
				details.Writers = append(details.Writers, review.Author.Login)
			}
		}
		for _, thread := range p.ReviewThreads.Nodes {
			if thread.IsResolved && len(thread.Comments.Nodes) > 0 {
				details.Resolved = append(details.Resolved, thread.Comments.Nodes[0].ID)
			}
		}
		if !p.ReviewThreads.PageInfo.HasNextPage {
			break
		}
		vars.After = p.ReviewThreads.PageInfo.EndCursor
	}
	return details, nil
}

// summariesAtOnce keeps a query well within the ten seconds that GitHub gives it.
const summariesAtOnce = 50

const summaryFragment = `fragment summary on PullRequest {
  state isDraft mergeable headRefOid baseRefName
  commits(last: 1) { nodes { commit { statusCheckRollup {
    state
    contexts(first: 1) { checkRunCountsByState { state count } statusContextCountsByState { state count } }
  } } } }
}`

// A Summary is the least that shows whether a pull request must be read again.
type Summary struct {
	Status    pull.Status
	Head      string
	Mergeable pull.Mergeability
	// Mark changes when its head, its base or its being a draft does, or when any of its checks begins or ends.
	Mark string
}

type wireSummary struct {
	State       string          `json:"state"`
	IsDraft     bool            `json:"isDraft"`
	Mergeable   string          `json:"mergeable"`
	HeadRefOid  string          `json:"headRefOid"`
	BaseRefName string          `json:"baseRefName"`
	Commits     json.RawMessage `json:"commits"`
}

var mergeabilities = map[string]pull.Mergeability{"MERGEABLE": pull.Clean, "CONFLICTING": pull.Conflicting}

func summariesQuery(numbers []int) string {
	var text strings.Builder
	text.WriteString("query Summaries($owner: String!, $name: String!) {\n  repository(owner: $owner, name: $name) {\n")
	for _, n := range numbers {
		fmt.Fprintf(&text, "    p%d: pullRequest(number: %[1]d) { ...summary }\n", n)
	}
	return text.String() + "  }\n}\n" + summaryFragment
}

// Summaries returns those of many pull requests, by number, in one request for each fifty.
func (c Client) Summaries(ctx context.Context, numbers []int) (map[int]Summary, error) {
	summaries := map[int]Summary{}
	for some := range slices.Chunk(numbers, summariesAtOnce) {
		found, denials, err := query[map[string]*wireSummary](ctx, c, summariesQuery(some), variables{})
		if err != nil {
			return nil, err
		}
		for _, n := range some {
			field := fmt.Sprint("p", n)
			w := found[field]
			if w == nil {
				continue
			}
			summary := Summary{
				Status: pull.Status(strings.ToLower(w.State)), Head: w.HeadRefOid, Mergeable: mergeabilities[w.Mergeable],
			}
			// Where something is left out, it may be the checks.
			if !slices.ContainsFunc(denials, func(e queryError) bool { return e.spoils(field) }) {
				summary.Mark = fmt.Sprint(w.HeadRefOid, w.BaseRefName, w.IsDraft, string(w.Commits))
			}
			summaries[n] = summary
		}
	}
	return summaries, nil
}
