package github_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

// answering turns the world to a server that gives every query one answer, and counts them.
func (w *world) answering(api, path, body string) (queries *atomic.Int32) {
	queries = new(atomic.Int32)
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+path, func(out http.ResponseWriter, _ *http.Request) {
		queries.Add(1)
		fmt.Fprint(out, body)
	})
	server := httptest.NewServer(mux)
	w.Cleanup(server.Close)
	w.client = w.hub.Repo(server.URL+api, "acme/shop", token)
	return queries
}

func TestDetailsAreReadToTheLastPage(t *testing.T) {
	w := setup(t, nil)
	w.repo.SetPermission("maintainer", "write")
	var threads []int64
	for i := range 201 {
		author := []string{"maintainer", "passer-by"}[i%2]
		threads = append(threads, w.pull.Inline(author, sim.Inline{Path: "b.txt", Line: 1, Body: "Why?"}))
	}
	resolved := []int64{threads[0], threads[100], threads[200]}
	for _, thread := range resolved {
		w.pull.Resolve(thread)
	}
	w.pull.SetQueued(true)
	want := pull.Details{InMergeQueue: true, Resolved: resolved, Writers: []string{"maintainer"}}
	w.equal(must(w.client.Details(t.Context(), 1)), want)
}

func TestAnEnterpriseServerIsQueriedBesideItsREST(t *testing.T) {
	w := setup(t, nil)
	w.answering("/api/v3", "/api/graphql", `{"data": {"repository": {"pullRequest": {"isInMergeQueue": true}}}}`)
	w.equal(must(w.client.Details(t.Context(), 1)).InMergeQueue, true)
}

func TestDetailsThatGitHubFailedToGiveAreNotTakenForNone(t *testing.T) {
	t.Parallel()
	const partly = `{"data": {"repository": {"pullRequest": null}}, "errors": [%s]}`
	for name, test := range map[string]struct{ body, failure string }{
		"a fault":            {`{"data": null, "errors": [{"message": "It timed out"}]}`, "It timed out"},
		"a fault in a part":  {fmt.Sprintf(partly, `{"type": "INTERNAL", "message": "It timed out"}`), "It timed out"},
		"a fault, and more":  {fmt.Sprintf(partly, `{"type": "FORBIDDEN"}, {"message": "It timed out"}`), "It timed out"},
		"nothing":            {`{}`, "it gave no data"},
		"no JSON":            {`<html>`, "reading GitHub's answer"},
		"a forbidden part":   {fmt.Sprintf(partly, `{"type": "FORBIDDEN", "message": "No"}`), ""},
		"a forbidden whole":  {`{"data": {"repository": null}, "errors": [{"type": "NOT_FOUND", "message": "No"}]}`, ""},
		"a field is unknown": {`{"errors": [{"message": "Field 'isInMergeQueue' doesn't exist on type 'PullRequest'"}]}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			w.answering("", "/graphql", test.body)
			details, err := w.client.Details(t.Context(), 1)
			w.equal(details, pull.Details{})
			if test.failure == "" {
				w.ok(err)
			} else {
				w.fails(err, test.failure)
			}
		})
	}
}

func TestARateLimitInA200PausesQueries(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"RATE_LIMITED", "RATE_LIMIT"} {
		t.Run(kind, func(t *testing.T) {
			w := setup(t, nil)
			queries := w.answering("", "/graphql", `{"errors": [{"type": "`+kind+`", "message": "Slow down"}]}`)
			for range 2 {
				_, err := w.client.Details(t.Context(), 1)
				w.fails(err, "rate limit")
			}
			w.equal(queries.Load(), int32(1))
		})
	}
}

func TestQueriesHaveALimitAndAReserveOfTheirOwn(t *testing.T) {
	for left, why := range map[int]string{0: "rate limit is reached", 1001: "left to the token's other users"} {
		t.Run(why, func(t *testing.T) {
			w := setup(t, nil)
			w.server.SetQueriesRemaining(left, time.Hour)
			_, _ = w.client.Details(t.Context(), 1) // From this answer the client learns what is left.
			asked := w.during(func() {
				_, err := w.client.Summaries(t.Context(), []int{1})
				w.fails(err, why)
			})
			w.equal(len(asked), 0)
			w.ok(w.tryRead())
		})
	}
}

func TestSummariesTakeARequestForEachFifty(t *testing.T) {
	w := setup(t, nil)
	numbers := slices.Repeat([]int{404}, 50)
	w.equal(len(w.during(func() {
		summaries := must(w.client.Summaries(t.Context(), append(numbers, 1)))
		w.equal(len(summaries), 1)
		w.equal(summaries[1].Head, w.pull.Head())
	})), 2)
}

func TestASummarysMarkChangesWithItsChecks(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test", Held: true}))
	mark := func() string { return must(w.client.Summaries(t.Context(), []int{1, 404}))[1].Mark }
	marks := []string{"", mark()}
	w.equal(mark(), marks[1])
	for i, change := range []func(){
		func() { w.repo.Release() },
		func() { w.repo.Status(w.pull.Head(), "jenkins", "failure", "") },
		w.pull.MarkReady,
		func() { w.push("work", "c.txt", "more") },
	} {
		change()
		now := mark()
		if slices.Contains(marks, now) || marks[1] == "" {
			t.Fatalf("change %d gave the mark %q, after %q", i, now, marks)
		}
		marks = append(marks, now)
	}
}

func TestASummaryWithoutItsChecksHasNoMark(t *testing.T) {
	w := setup(t, nil)
	w.answering("", "/graphql", `{"data": {"repository": {
			"p1": {"state": "OPEN", "commits": {"nodes": [null]}}, "p2": {"state": "OPEN"}}},
		"errors": [{"type": "FORBIDDEN", "path": ["repository", "p1", "commits", "nodes", 0]}]}`)
	summaries := must(w.client.Summaries(t.Context(), []int{1, 2}))
	if summaries[1].Status != pull.Open || summaries[1].Mark != "" || !strings.Contains(summaries[2].Mark, "false") {
		t.Errorf("got %+v", summaries)
	}
}
