package github_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
)

// openMany opens n more pull requests, each with a head of its own.
func (w *world) openMany(n int, body string) (pulls []*sim.Pull) {
	var commits strings.Builder
	for i := range n {
		commits.WriteString(commit(fmt.Sprint("more-", i), "main", "b.txt", fmt.Sprint(i)))
	}
	w.git(commits.String(), "fast-import")
	w.git("", "pack-refs", "--all")
	for i := range n {
		opened := must(w.repo.Open(sim.NewPull{Title: "More", Body: body, Head: fmt.Sprint("more-", i), Base: "main"}))
		pulls = append(pulls, opened)
	}
	return pulls
}

func TestFeedTellsEachChangeOnce(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test", Held: true}))
	second := w.openMany(1, "")[0]
	feed := github.Feed{Since: time.Now().Add(-time.Hour)}
	expect := func(numbers []int, commits ...string) {
		t.Helper()
		pulls, heads, err := feed.Poll(t.Context(), w.client)
		w.ok(err)
		w.equal(slices.Sorted(maps.Keys(pulls)), numbers)
		w.equal(fmt.Sprint(heads), fmt.Sprint(slices.Sorted(slices.Values(commits))))
		for _, at := range pulls {
			w.equal(at.Before(w.started) || at.After(time.Now()), false)
		}
		w.equal(counted(w.during(func() { pulls, heads, err = feed.Poll(t.Context(), w.client) })), []string(nil))
		w.equal([]any{len(pulls), len(heads), err}, []any{0, 0, nil})
	}
	expect([]int{1, 2}, w.pull.Head(), second.Head())
	w.repo.Release()
	expect(nil, w.pull.Head(), second.Head())
	second.Comment("writer", "Hello")
	expect([]int{2})
	w.pull.Inline("writer", sim.Inline{Path: "b.txt", Line: 1, Body: "Why?"})
	expect([]int{1})
	w.pull.Review("writer", "APPROVED", "")
	pushed := w.push("work", "b.txt", "more")
	expect([]int{1}, pushed)

	// A poll that fails half way loses nothing.
	second.Close()
	w.server.SetRemaining(1001, 2*time.Hour)
	_, _, err := feed.Poll(t.Context(), w.client)
	w.fails(err, "rate limit")
	w.server.SetRemaining(5000, time.Hour)
	w.client = (&github.Hub{Unpaced: true}).Repo(w.server.URL, "acme/shop", token)
	expect([]int{2})
}

func TestFeedStartsAtSince(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test"}))
	w.pull.Comment("writer", "Old")
	pulls, heads, err := (&github.Feed{Since: time.Now().Add(time.Hour)}).Poll(t.Context(), w.client)
	w.equal([]any{len(pulls), len(heads), err}, []any{0, 0, nil})
}

func TestFeedDoesWithoutActions(t *testing.T) {
	w := setup(t, nil)
	w.server.SetToken(token, sim.Token{Without: []string{"actions=read"}})
	pulls, _, err := new(github.Feed).Poll(t.Context(), w.client)
	w.equal([]any{len(pulls), err}, []any{1, nil})
}

func TestQuietPullRequestsCostNothing(t *testing.T) {
	repos, each := 10, 50
	if testing.Short() {
		repos = 2
		each = 3
	}
	w := setup(t, jobs(sim.Job{Name: "test"}, sim.Job{Name: "lint"}, sim.Job{Name: "build"}))
	clients := make([]github.Client, repos)
	feeds := make([]github.Feed, repos)
	for i := range repos {
		w.addRepo(fmt.Sprint("acme/shop-", i))
		clients[i] = w.client
		for _, p := range w.openMany(each, strings.Repeat("x", 25_000)) {
			p.Review("writer", "COMMENTED", strings.Repeat("word ", 100), sim.Inline{Path: "b.txt", Line: 1, Body: "Why?"})
			must(w.client.Pull(t.Context(), p.Number)) // The first read has GitHub try the merge.
		}
	}
	pass := func() (changed int) {
		w.server.SetRemaining(5000, time.Hour)
		for i, c := range clients {
			pulls, _, err := feeds[i].Poll(t.Context(), c)
			w.ok(err)
			changed += len(pulls)
			for n := 1; n <= each; n++ {
				p := must(c.Pull(t.Context(), n))
				w.equal(len(must(c.Checks(t.Context(), p.Head)).CheckRuns), 3)
				w.equal(len(must(c.Comments(t.Context(), n))), 2)
			}
			must(c.Required(t.Context(), "main"))
		}
		return changed
	}
	w.equal(pass(), repos*each)
	second := w.during(func() { w.equal(pass(), 0) })
	w.equal([]any{counted(second), len(second) > 7*repos*each}, []any{[]string(nil), true})
}
