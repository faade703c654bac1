package github_test

import (
	"testing"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

// notices returns those since the test began, without their times, which it checks.
func (w *world) notices(kind pull.CommentKind) []github.Notice {
	all := must(w.client.RecentComments(w.Context(), kind, w.started.Add(time.Millisecond)))
	for i, n := range all {
		w.equal(n.Created.IsZero() || n.Updated.Before(w.started), false)
		all[i].Created = time.Time{}
		all[i].Updated = time.Time{}
	}
	return all
}

type readComment struct {
	Body          string
	Thread        int64
	Edited, Found bool
}

func (w *world) comment(kind pull.CommentKind, id int64) readComment {
	comment, edited, found, err := w.client.Comment(w.Context(), kind, id)
	w.ok(err)
	return readComment{comment.Body, comment.Thread, edited, found}
}

func TestRecentCommentsCoverIssuesAndPullRequests(t *testing.T) {
	w := setup(t, nil)
	issue := w.openIssue()
	w.server.SetClockOffset(-time.Hour)
	issue.Comment("ann", "/old")
	edited := issue.Comment("ann", "Old")
	w.server.SetClockOffset(0)
	onPull := w.pull.Comment("linter[bot]", "Tidy")
	inline := w.pull.Inline("bob", sim.Inline{Path: "b.txt", Line: 1, Body: "@factory why?"})
	issue.EditComment(edited, "/factory run")

	var feed github.Feed
	for range 2 { // The feed reads the same addresses, and keeps something else of them.
		_, _, err := feed.Poll(t.Context(), w.client)
		w.ok(err)
		w.equal(w.notices(pull.InConversation), []github.Notice{
			{Kind: pull.InConversation, ID: edited, Number: 2, Author: github.User{Login: "ann"}, Addressed: true},
			{Kind: pull.InConversation, ID: onPull, Number: 1, OnPull: true, Author: github.User{Login: "linter[bot]", Bot: true}},
		})
		w.equal(w.notices(pull.Inline), []github.Notice{
			{Kind: pull.Inline, ID: inline, Number: 1, OnPull: true, Author: github.User{Login: "bob"}, Addressed: true},
		})
	}
}

func TestRecentCommentsAreReadBackOnlyAsFarAsAsked(t *testing.T) {
	w := setup(t, nil)
	issue := w.openIssue()
	w.server.SetClockOffset(-time.Hour)
	for range 100 {
		issue.Comment("ann", "Old")
	}
	w.server.SetClockOffset(0)
	var want, got []int64
	for range 70 {
		want = append(want, issue.Comment("ann", "New"))
	}
	w.equal(len(w.during(func() {
		for _, n := range w.notices(pull.InConversation) {
			got = append(got, n.ID)
		}
	})), 3)
	w.equal(got, want)

	quiet := w.during(func() {
		w.equal(len(must(w.client.RecentComments(t.Context(), pull.InConversation, time.Now().Add(time.Minute)))), 0)
	})
	w.equal([]int{len(quiet), len(counted(quiet))}, []int{1, 0})
}

func TestWhichCommentsAreAddressed(t *testing.T) {
	w := setup(t, nil)
	issue := w.openIssue()
	want := map[int64]bool{}
	for body, addressed := range map[string]bool{
		"/factory run": true, "Thanks.\r\n  **@bot** go": true, "`/factory status`": true, "_ /factory_": true,
		"> /factory run": false, "Ask @bot, or see a/b": false,
	} {
		want[issue.Comment("ann", body)] = addressed
	}
	w.ok(w.client.Say(t.Context(), 2, 0, "gate", "Answer with:\n/factory approve"))
	want[must(w.client.Said(t.Context(), 2, "gate"))] = false
	got := map[int64]bool{}
	for _, n := range w.notices(pull.InConversation) {
		got[n.ID] = n.Addressed
	}
	w.equal(got, want)
}

func TestOneCommentIsReadAndReactedTo(t *testing.T) {
	for _, kind := range []pull.CommentKind{pull.InConversation, pull.Inline} {
		t.Run(string(kind), func(t *testing.T) {
			w := setup(t, nil)
			w.server.SetClockOffset(-time.Minute)
			id := w.pull.Comment("ann", "Fine")
			var thread int64
			if kind == pull.Inline {
				id = w.pull.Inline("ann", sim.Inline{Path: "b.txt", Line: 1, Body: "Fine"})
				thread = id
			}
			w.server.SetClockOffset(0)
			w.ok(w.client.ReactToComment(t.Context(), kind, id))
			w.ok(w.client.ReactToComment(t.Context(), kind, id))
			w.equal(w.repo.Comment(id).Reactions, []string{"eyes"})
			w.equal(w.comment(kind, id), readComment{Body: "Fine", Thread: thread, Found: true})
			w.pull.Edit(id, "/factory approve")
			w.equal(w.comment(kind, id), readComment{Body: "/factory approve", Thread: thread, Edited: true, Found: true})

			w.pull.DeleteComment(id)
			w.equal(w.comment(kind, id), readComment{})
			w.ok(w.client.ReactToComment(t.Context(), kind, id))

			w.server.SetToken(token, sim.Token{NoAccess: true})
			_, _, _, err := w.client.Comment(t.Context(), kind, id)
			w.isDenied(err, "404")
			w.isDenied(w.client.ReactToComment(t.Context(), kind, id), "404")
		})
	}
}
