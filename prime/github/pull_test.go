package github_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

func TestPullIsUnknownUntilGitHubHasTriedTheMerge(t *testing.T) {
	w := setup(t, nil)
	want := pull.Request{
		Number: 1, Author: sim.Login, Draft: true, Status: pull.Open,
		Head: w.git("", "rev-parse", "work"), Branch: "work", Base: "main", HeadRepo: "acme/shop", BaseRepo: "acme/shop",
	}
	w.equal(w.read(), want)
	want.Mergeable = pull.Clean
	w.equal(w.read(), want)
	w.equal(w.read(), want) // This answer comes from the cache.

	w.push("main", "other.txt", "no conflict")
	w.equal([]pull.Mergeability{w.read().Mergeable, w.read().Mergeable}, []pull.Mergeability{pull.Unknown, pull.Clean})
	w.push("main", "b.txt", "a conflict")
	w.equal([]pull.Mergeability{w.read().Mergeable, w.read().Mergeable}, []pull.Mergeability{pull.Unknown, pull.Conflicting})
	_, err := w.pull.Merge(sim.Squash)
	w.fails(err, "conflict")
}

func TestPullIsMerged(t *testing.T) {
	for name, method := range map[string]sim.Method{"with a commit": sim.MergeCommit, "by a squash": sim.Squash} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			w.push("main", "other.txt", "meanwhile")
			merge := must(w.pull.Merge(method))
			w.ok(w.pull.DeleteBranch())
			got := w.read()
			w.equal([]any{got.Status, got.MergeCommit, must(w.client.Tip(t.Context(), "main"))}, []any{pull.Merged, merge, merge})
			w.equal(w.git("", "ls-tree", "--name-only", "main"), "a.txt\nb.txt\nother.txt")
			w.equal(strings.Contains(w.git("", "rev-list", "main"), got.Head), method == sim.MergeCommit)
			w.equal(w.git("", "rev-parse", "refs/pull/1/head"), got.Head)
		})
	}
}

func TestPullIsClosed(t *testing.T) {
	for name, end := range map[string]func(*world){
		"by a person":     func(w *world) { w.pull.Close() },
		"with its branch": func(w *world) { w.ok(w.pull.DeleteBranch()) },
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			end(w)
			w.pull.DeleteFork()
			got := w.read()
			w.equal([]any{got.Status, got.MergeCommit, got.HeadRepo}, []any{pull.Closed, "", ""})
		})
	}
}

func TestHeadLagsBehindAPush(t *testing.T) {
	w := setup(t, nil)
	old := w.pull.Head()
	w.pull.Lag(2)
	pushed := w.push("work", "b.txt", "more")
	w.equal([]string{w.read().Head, w.read().Head, w.read().Head}, []string{old, old, pushed})
}

func TestSimulatorOpensAPullRequest(t *testing.T) {
	w := setup(t, nil)
	w.git(commit("feature/x", "main", "c.txt", "x"), "fast-import")
	w.git("", "branch", "empty", "main")
	post := func(head string) []any {
		body := strings.NewReader(`{"title":"X","base":"main","draft":true,"head":"` + head + `"}`)
		req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, w.server.URL+"/repos/acme/shop/pulls", body))
		req.Header.Set("Authorization", "token "+token)
		resp, err := http.DefaultClient.Do(req)
		w.ok(err)
		defer resp.Body.Close()
		var reply map[string]any
		w.ok(json.NewDecoder(resp.Body).Decode(&reply))
		return []any{resp.StatusCode, reply["number"], reply["html_url"]}
	}
	w.equal(post("acme:feature/x"), []any{201, 2.0, "https://github.example/Acme/Shop/pull/2"})
	for _, head := range []string{"feature/x", "empty", "missing"} {
		w.equal(post(head), []any{422, nil, nil})
	}
	w.ok(w.server.Wait(t.Context(), func() bool { return w.repo.Pull(2) != nil }))
	w.equal(must(w.client.Tip(t.Context(), "feature/x")), w.repo.Pull(2).Head())
}

func TestRequiredJoinsRulesetsAndProtection(t *testing.T) {
	w := setup(t, nil)
	required := func() []string { return must(w.client.Required(t.Context(), "main")) }
	w.equal(len(required()), 0)
	w.repo.Require("main", "test", "lint")
	w.repo.Protect("main", "test", "build")
	w.equal(required(), []string{"build", "lint", "test"})

	w.server.SetToken(token, sim.Token{Without: []string{"contents=read", "metadata=read"}})
	w.equal(len(required()), 0)
	w.server.SetToken(token, sim.Token{Without: []string{"contents=read"}})
	w.equal(required(), []string{"lint", "test"})
	w.server.SetToken(token, sim.Token{Without: []string{"metadata=read"}})
	w.equal(required(), []string{"build", "test"})

	w.server.SetOutage(true)
	_, err := w.client.Required(t.Context(), "main")
	w.fails(err, "503")
}
