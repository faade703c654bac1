package sim

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file answers the two GraphQL queries that the client sends. It knows them by their names. See graph.go for the rest.

type graphQuery struct {
	Query     string
	Variables struct {
		Owner, Name, After string
		Number             int
	}
}

// serveGraphQL answers 200 to nearly anything, with what has gone wrong in the body.
func (s *Server) serveGraphQL(w http.ResponseWriter, req *http.Request) {
	defer s.lock()()
	if !time.Now().Before(s.queriesReset) {
		s.queriesLeft = s.options.Limit
		s.queriesReset = now().Add(time.Hour)
	}
	answer := ok(object{"errors": []object{{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}}})
	if s.queriesLeft > 0 {
		s.queriesLeft--
		answer = s.answerQuery(req)
	}
	s.record(req, answer.status, false)
	w.Header().Set("X-RateLimit-Limit", strconv.Itoa(s.options.Limit))
	w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(s.queriesLeft))
	w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(s.queriesReset.Unix(), 10))
	send(w, answer)
}

// everNamed also finds a repository by an old name, as GraphQL does with no redirect.
func (s *Server) everNamed(name string) *Repo {
	return find(s.repos, func(r *Repo) bool { return strings.EqualFold(r.name, name) || hasName(r.oldNames, name) })
}

func queryFailure(kind, message string) reply {
	return ok(object{"data": object{"repository": nil}, "errors": []object{{"type": kind, "message": message}}})
}

func (s *Server) answerQuery(req *http.Request) reply {
	var q graphQuery
	body, _ := io.ReadAll(req.Body) // One that is cut short is no JSON.
	if json.Unmarshal(body, &q) != nil {
		return fail(http.StatusBadRequest, "Problems parsing JSON")
	}
	token := s.tokens[tokenOf(req)]
	name := q.Variables.Owner + "/" + q.Variables.Name
	repo := s.everNamed(name)
	switch {
	case s.outage:
		return fail(http.StatusServiceUnavailable, "Service Unavailable")
	case token.Revoked || tokenOf(req) == "":
		return fail(http.StatusUnauthorized, "Bad credentials")
	case !strings.HasPrefix(q.Query, "query Summaries(") && !strings.HasPrefix(q.Query, "query Details("):
		return s.execute(body, token)
	case repo == nil || token.NoAccess:
		return queryFailure("NOT_FOUND", "Could not resolve to a Repository with the name '"+name+"'.")
	case slices.Contains(token.Without, "graphql"):
		return queryFailure("FORBIDDEN", "Resource not accessible by personal access token")
	}
	if err := repo.syncBranches(); err != nil {
		return fail(http.StatusBadGateway, err.Error())
	}
	if strings.HasPrefix(q.Query, "query Summaries(") {
		return repo.summaries(q)
	}
	p := find(repo.pulls, func(p *Pull) bool { return p.Number == q.Variables.Number })
	if p == nil {
		return queryFailure("NOT_FOUND", "Could not resolve to a PullRequest.")
	}
	return ok(object{"data": object{"repository": object{"pullRequest": p.details(q.Variables.After)}}})
}

func (p *Pull) details(after string) object {
	reviews, threads := []object{}, []object{}
	for _, c := range p.repo.comments {
		switch {
		case c.on != p.issue:
		case c.Decision != "" && c.Decision != unsent:
			author := object{"login": strings.TrimSuffix(c.Author, "[bot]")}
			reviews = append(reviews, object{"author": author, "authorCanPushToRepository": p.repo.mayWrite(c.Author)})
		case c.review != nil && c.ReplyTo == 0:
			first := object{"fullDatabaseId": strconv.FormatInt(c.ID, 10)} // GraphQL sends a BigInt as a string.
			threads = append(threads, object{"isResolved": c.resolved, "comments": object{"nodes": []object{first}}})
		}
	}
	start, _ := strconv.Atoi(after)
	end := min(start+100, len(threads))
	return object{
		"isInMergeQueue": p.queued,
		"reviews":        object{"nodes": reviews[max(len(reviews)-100, 0):]},
		"reviewThreads": object{
			"nodes": threads[start:end], "pageInfo": object{"hasNextPage": end < len(threads), "endCursor": strconv.Itoa(end)},
		},
	}
}

func (r *Repo) summaries(q graphQuery) reply {
	found := object{}
	var failures []object
	for _, m := range regexp.MustCompile(`(\w+): pullRequest\(number: (\d+)\)`).FindAllStringSubmatch(q.Query, -1) {
		found[m[1]] = nil
		if p := find(r.pulls, func(p *Pull) bool { return fmt.Sprint(p.Number) == m[2] }); p != nil {
			found[m[1]] = p.summary()
		} else {
			path := []string{"repository", m[1]}
			failures = append(failures, object{"type": "NOT_FOUND", "path": path, "message": "No such pull request"})
		}
	}
	body := object{"data": object{"repository": found}}
	if len(failures) > 0 {
		body["errors"] = failures
	}
	return ok(body)
}

func (p *Pull) summary() object {
	w := p.wire()
	p.computed = true
	state, mergeable := strings.ToUpper(w.State), "UNKNOWN"
	if w.Merged {
		state = "MERGED"
	}
	if w.Mergeable != nil {
		mergeable = map[bool]string{true: "MERGEABLE", false: "CONFLICTING"}[*w.Mergeable]
	}
	onHead := func(c *check) bool { return c.commit == p.head }
	checkRuns, statuses := p.repo.checkRunsOf(p.head), filter(p.repo.statuses, onHead)
	var rollup any
	if len(checkRuns)+len(statuses) > 0 {
		counts := object{"checkRunCountsByState": countsByState(checkRuns), "statusContextCountsByState": countsByState(statuses)}
		rollup = object{"contexts": counts}
	}
	return object{
		"state": state, "isDraft": w.Draft, "mergeable": mergeable, "headRefOid": p.head, "baseRefName": p.opened.Base,
		"commits": object{"nodes": []object{{"commit": object{"statusCheckRollup": rollup}}}},
	}
}

func countsByState(checks []*check) []object {
	counts := map[string]int{}
	for _, c := range checks {
		counts[strings.ToUpper(c.state)]++
	}
	list := []object{}
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, object{"state": state, "count": counts[state]})
	}
	return list
}
