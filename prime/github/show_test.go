package github_test

import (
	"strings"
	"sync"
	"testing"

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
)

func (w *world) show(text string) github.Shown {
	return must(w.client.Show(w.Context(), 2, "status", text))
}

func TestShowKeepsOneComment(t *testing.T) {
	w := setup(t, nil)
	issue := w.openIssue()
	w.equal(must(w.client.Said(t.Context(), 2, "status")), int64(0))
	w.server.LoseReply()
	w.fails(errorOf(w.client.Show(t.Context(), 2, "status", "Queued")), "POST")
	w.equal(w.show("Queued"), github.Unchanged)
	w.server.LoseReply()
	w.fails(errorOf(w.client.Show(t.Context(), 2, "status", "Working")), "PATCH")
	w.equal(w.show("Working"), github.Unchanged)
	w.equal(counted(w.during(func() { w.show("Working") })), []string(nil))

	const awkward = "Done for @ann \xff\x00\n"
	w.equal([]github.Shown{w.show(awkward), w.show(awkward)}, []github.Shown{github.Edited, github.Unchanged})
	id := must(w.client.Said(t.Context(), 2, "status"))
	ours := w.repo.Comment(id)
	w.equal([]any{len(issue.Comments()), ours.Edits, strings.Contains(ours.Body, "@ann")}, []any{1, 2, false})

	issue.EditComment(id, ours.Body+"Approved")
	w.equal([]any{w.show(awkward), w.repo.Comment(id).Body}, []any{github.Edited, ours.Body})
	issue.DeleteComment(id)
	w.equal([]any{w.show(awkward), len(issue.Comments())}, []any{github.Posted, 1})
	w.equal(must(w.client.Said(t.Context(), 2, "status")) > id, true)
}

func TestAForgedMarkerCountsForNothing(t *testing.T) {
	for name, test := range map[string]struct {
		rights       sim.Token
		forger, ours string
	}{
		"a stranger":          {sim.Token{}, "stranger", sim.Login},
		"a bot":               {sim.Token{}, "robot[bot]", sim.Login},
		"with an App's token": {sim.Token{App: true}, "stranger", sim.AppLogin},
		"a deleted account":   {sim.Token{App: true}, "", sim.AppLogin},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			w.server.SetToken(token, test.rights)
			issue := w.openIssue()
			w.ok(w.client.Say(t.Context(), 1, 0, "status", "Forged"))
			w.ok(w.client.Say(t.Context(), 1, 0, "gate", "Forged"))
			for _, model := range w.pull.CommentsBy(test.ours) {
				issue.Comment(test.forger, model.Body)
			}

			w.equal(must(w.client.Said(t.Context(), 2, "gate")), int64(0))
			w.equal([]github.Shown{w.show("Queued"), w.show("Working")}, []github.Shown{github.Posted, github.Edited})
			for range 2 {
				w.ok(w.client.Say(t.Context(), 2, 0, "gate", "Approve?"))
			}
			w.equal([]int{len(issue.CommentsBy(test.ours)), issue.Comments()[0].Edits}, []int{2, 0})
		})
	}
}

func TestTheLoginIsRemembered(t *testing.T) {
	w := setup(t, nil)
	w.server.SetToken("app", sim.Token{App: true})
	w.server.SetToken("revoked", sim.Token{Revoked: true})
	for secret, want := range map[string]string{token: sim.Login, "app": ""} {
		w.equal(len(w.during(func() {
			for _, repo := range []string{"acme/shop", "acme/lib"} {
				w.equal(must(w.hub.Repo(w.server.URL, repo, secret).Login(t.Context())), want)
			}
		})), 1)
	}
	w.isDenied(errorOf(w.hub.Repo(w.server.URL, "acme/shop", "revoked").Login(t.Context())), "GET /user with 401")
}

func TestRepositoriesThatAskAtOnceShareTheLoginsRequest(t *testing.T) {
	w := setup(t, nil)
	requests := w.during(func() {
		var asking sync.WaitGroup
		for range 20 {
			asking.Go(func() { must(w.client.Login(t.Context())) })
		}
		asking.Wait()
	})
	w.equal(len(requests), 1)
}

func TestARenamedAccountDoublesNothing(t *testing.T) {
	w := setup(t, nil)
	w.openIssue()
	must(w.client.Login(t.Context()))
	w.server.SetToken(token, sim.Token{Renamed: "acme-bot"})
	w.equal([]github.Shown{w.show("Queued"), w.show("Queued")}, []github.Shown{github.Posted, github.Unchanged})
}
