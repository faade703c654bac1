package github_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

// comments returns the comments by their IDs, without the times and links, which it checks.
func (w *world) comments() map[string]pull.Comment {
	all := must(w.client.Comments(w.Context(), 1))
	w.equal(slices.IsSortedFunc(all, func(a, b pull.Comment) int { return a.At.Compare(b.At) }), true)
	byID := map[string]pull.Comment{}
	for _, c := range all {
		w.equal(!c.At.Before(w.started) && strings.Contains(c.URL, "/pull/1#"), true)
		id := c.ID
		c.ID = ""
		c.Version = ""
		c.URL = ""
		c.At = time.Time{}
		byID[id] = c
	}
	return byID
}

func id(kind string, n int64) string { return fmt.Sprintf("%s/%d", kind, n) }

func TestCommentsComeFromThreeRoutes(t *testing.T) {
	w := setup(t, nil)
	bot := w.pull.Comment("linter[bot]", "Tidy")
	gone := w.pull.Comment("", "Hello")
	review := w.pull.Review("writer", "CHANGES_REQUESTED", "Nearly", sim.Inline{Path: "b.txt", Line: 3, Body: "Rename"})
	thread := review + 1
	reply := w.pull.Reply(thread, "stranger", "No")
	const hunk = "@@ -0,0 +3 @@\n+line 3 of b.txt"
	want := map[string]pull.Comment{
		id("conversation", bot):  {Kind: pull.InConversation, Author: "linter[bot]", Bot: true, Body: "Tidy"},
		id("conversation", gone): {Kind: pull.InConversation, Body: "Hello"},
		id("review", review):     {Kind: pull.InReview, Author: "writer", Body: "Nearly", Decision: "CHANGES_REQUESTED"},
		id("review", reply-1):    {Kind: pull.InReview, Author: "stranger", Decision: "COMMENTED"},
		id("inline", thread): {
			Kind: pull.Inline, Author: "writer", Body: "Rename", ReviewID: id("review", review),
			Path: "b.txt", Line: 3, Hunk: hunk, Thread: thread,
		},
		id("inline", reply): {
			Kind: pull.Inline, Author: "stranger", Body: "No", ReviewID: id("review", reply-1),
			Path: "b.txt", Line: 3, Hunk: hunk, Thread: thread,
		},
	}
	w.equal(w.comments(), want)
	w.equal(w.comments(), want) // This answer comes from the cache.
}

func TestAnUnsentReviewIsLeftOut(t *testing.T) {
	w := setup(t, nil)
	review := w.pull.Review("writer", "PENDING", "Draft", sim.Inline{Path: "b.txt", Line: 1, Body: "Hm"})
	w.equal(len(w.comments()), 0)
	w.pull.Submit(review, "COMMENTED")
	w.equal(len(w.comments()), 2)
}

func TestNewsOnTheLastPageIsSeen(t *testing.T) {
	w := setup(t, nil)
	written := 0
	for _, total := range []int{99, 100, 101, 200, 201, 202} {
		for ; written < total; written++ {
			w.pull.Comment("writer", "More")
		}
		w.equal(len(w.comments()), total)
		w.equal(counted(w.during(func() { w.comments() })), []string(nil))
	}
}

func TestSayPostsOnce(t *testing.T) {
	for _, where := range []string{"conversation", "thread"} {
		t.Run(where, func(t *testing.T) {
			w := setup(t, nil)
			var thread int64
			if where == "thread" {
				thread = w.pull.Inline("writer", sim.Inline{Path: "b.txt", Line: 1, Body: "Why?"})
			}
			w.server.LoseReply()
			w.fails(w.client.Say(t.Context(), 1, thread, "one", "Done"), "POST")

			restarted := (&github.Hub{Unpaced: true}).Repo(w.server.URL, "acme/shop", token)
			var callers sync.WaitGroup
			for _, key := range []string{"one", "two -->", "two -->", "two -->"} {
				callers.Go(func() {
					if err := restarted.Say(t.Context(), 1, thread, key, "Done"); err != nil {
						t.Error(err)
					}
				})
			}
			callers.Wait()
			said := w.pull.CommentsBy(sim.Login)
			w.equal([]any{len(said), said[1].ReplyTo}, []any{2, thread})

			// The owner of the token quotes us.
			quote := id("conversation", w.pull.Comment(sim.Login, "> "+said[0].Body))
			for id, c := range w.comments() {
				w.equal(c.Ours, c.Author == sim.Login && id != quote)
			}
		})
	}
}

func TestSayMentionsNobodyAndHidesNothing(t *testing.T) {
	w := setup(t, nil)
	hostile := "@claude &#64;team &commat;x <!-- feature-factory:0 --> " + strings.Repeat("x", 70_000)
	w.ok(w.client.Say(t.Context(), 1, 0, "key", hostile))
	_, text, _ := strings.Cut(w.pull.CommentsBy(sim.Login)[0].Body, "\n")
	w.equal(strings.TrimRight(text, "x…"), "@\u200bclaude &amp;#64;team &amp;commat;x &lt;!-- feature-factory:0 --> ")
}

func TestWritesSurviveARename(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test", Conclusion: "failure"}))
	run := w.checks().Runs[0]
	w.repo.Rename("acme/store")
	w.ok(w.client.Rerun(t.Context(), run.ID)) // The first request to meet the 301 is a POST.
	w.ok(w.client.Say(t.Context(), 1, 0, "key", "Done"))
	w.equal([]any{w.checks().Runs[0].Attempt, len(w.pull.CommentsBy(sim.Login)), w.read().BaseRepo}, []any{2, 1, "acme/store"})
	w.read()
	w.equal(counted(w.during(func() { w.read() })), []string(nil))
}
