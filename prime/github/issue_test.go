package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

func (w *world) openIssue() *sim.Issue { return w.repo.OpenIssue("author", "Export", "As CSV") }

func (w *world) issue(number int) github.Issue { return must(w.client.Issue(w.Context(), number)) }

func (w *world) labelled(label string) []int {
	return numbers(must(w.client.Labelled(w.Context(), label)))
}

// otherRepo adds a repository without turning the world to it.
func (w *world) otherRepo() *sim.Repo { return w.server.AddRepo("Acme/Lib", w.dir) }

func numbers(issues []github.Issue) (all []int) {
	for _, i := range issues {
		all = append(all, i.Number)
	}
	return all
}

func errorOf[T any](_ T, err error) error { return err }

// tryAll returns the error of each call that is about one issue.
func (w *world) tryAll(number int) map[string]error {
	ctx, c := w.Context(), w.client
	return map[string]error{
		"Issue": errorOf(c.Issue(ctx, number)), "IssueEvents": errorOf(c.IssueEvents(ctx, number)),
		"IssueText": errorOf(c.IssueText(ctx, number)), "Blockers": errorOf(c.Blockers(ctx, number)),
		"React": c.React(ctx, number), "Say": c.Say(ctx, number, 0, "said", "Hello"),
		"Said": errorOf(c.Said(ctx, number, "said")), "Show": errorOf(c.Show(ctx, number, "shown", "Hello")),
	}
}

// allFail requires that each call about an issue fails with one of the two sentinels, and not the other.
func (w *world) allFail(number int, want error) {
	w.Helper()
	for call, err := range w.tryAll(number) {
		if !errors.Is(err, want) || errors.Is(err, github.ErrDenied) == errors.Is(err, github.ErrNoIssue) {
			w.Errorf("%s: got %v, want only %q", call, err, want)
		}
	}
}

func TestAnIssueIsRead(t *testing.T) {
	w := setup(t, nil)
	issue := w.repo.OpenIssue("robot[bot]", "Export", "As\r\nCSV")
	issue.Label("writer", "Factory")
	issue.Assign("writer", "ann")
	open, done := w.openIssue(), w.openIssue()
	done.Close("writer", "not_planned")
	for _, other := range []*sim.Issue{open, done} {
		issue.BlockBy(other)
		issue.AddSubIssue(other)
	}
	for range 2 { // The second answer comes from the cache.
		got := w.issue(issue.Number)
		w.equal(got.Updated.Before(w.started), false)
		w.equal(got, github.Issue{
			Repo: "acme/shop", Number: 2, Title: "Export", Version: github.TextVersion("Export", "As\nCSV\n"),
			Author: github.User{Login: "robot[bot]", Bot: true}, Open: true, Labels: []string{"Factory"},
			Assignees: []string{"ann"}, Updated: got.Updated, BlockedBy: 1, OpenSubIssues: 1,
		})
	}
	w.equal([]any{w.issue(done.Number).Open, w.issue(done.Number).StateReason}, []any{false, "not_planned"})
	w.equal([]any{w.issue(1).IsPull, w.issue(1).Title}, []any{true, "Work"})
	for _, deleted := range []string{"", "ghost"} {
		w.equal(w.issue(w.repo.OpenIssue(deleted, "Old", "").Number).Author, github.User{})
	}
}

func TestAVersionTellsTextsApart(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, text := range [][2]string{{"ab", "c"}, {"a", "bc"}, {"a", " bc"}, {"a", "bc<!-- d -->"}, {"a\nbc", ""}} {
		version := github.TextVersion(text[0], text[1])
		if seen[version] {
			t.Errorf("%q has the version of another text", text)
		}
		seen[version] = true
	}
}

func TestListsHaveOnlyTheOpenIssuesAskedFor(t *testing.T) {
	w := setup(t, nil)
	const label = "to do & more"
	w.pull.Label("writer", label)
	first, closed, second := w.openIssue(), w.openIssue(), w.openIssue()
	w.openIssue()
	for _, issue := range []*sim.Issue{second, closed, first} {
		issue.Label("writer", label)
		issue.Assign("writer", "Ann")
	}
	closed.Close("writer", "")
	w.equal(w.labelled("To Do & More"), []int{2, 4})
	w.equal(numbers(must(w.client.Assigned(t.Context(), "ann"))), []int{2, 4})
	w.equal(w.labelled(""), []int(nil))
	w.equal(numbers(must(w.client.Assigned(t.Context(), "none"))), []int(nil))
}

func TestALabelIsSeenOnAnyPageThoughItMovesNoTime(t *testing.T) {
	w := setup(t, nil)
	w.server.SetQuietLabels(true)
	w.server.SetClockOffset(-time.Hour)
	for range 100 {
		w.openIssue().Label("writer", "factory")
	}
	last := w.openIssue()
	w.server.SetClockOffset(0)
	w.equal(len(w.labelled("factory")), 100)
	w.equal(counted(w.during(func() { w.labelled("factory") })), []string(nil))

	last.Label("writer", "factory")
	w.equal(w.labelled("factory")[100], last.Number)
	w.equal(w.issue(last.Number).Updated.Before(w.started), true)
}

func TestBlockersCanBeElsewhere(t *testing.T) {
	w := setup(t, nil)
	issue, near, far := w.openIssue(), w.openIssue(), w.otherRepo().OpenIssue("author", "Parse", "")
	issue.BlockBy(near)
	issue.BlockBy(far)
	near.Close("writer", "duplicate")
	blockers := func() (all []string) {
		for _, b := range must(w.client.Blockers(t.Context(), issue.Number)) {
			all = append(all, fmt.Sprintf("%s#%d %t", b.Repo, b.Number, b.Open))
		}
		return all
	}
	w.equal(blockers(), []string{"acme/shop#3 false", "acme/lib#1 true"})
	issue.Unblock(near)
	w.equal(blockers(), []string{"acme/lib#1 true"})
	w.repo.SetDependencies(false)
	w.equal(blockers(), []string(nil))
}

func (w *world) events(issue *sim.Issue) (all []string) {
	for _, e := range must(w.client.IssueEvents(w.Context(), issue.Number)) {
		w.equal(e.At.Before(w.started) || e.ID == 0, false)
		all = append(all, strings.TrimSpace(e.By.Login+" "+e.Kind+" "+e.Subject))
	}
	return all
}

func TestEventsSayWhoActed(t *testing.T) {
	w := setup(t, nil)
	issue := w.openIssue()
	issue.Label("ann", "Factory")
	issue.Label("bob", "factory")
	issue.Assign("triager", "writer")
	issue.Edit("author", "As JSON")
	issue.Rename("author", "Import")
	issue.Unassign("bob", "writer")
	issue.Unlabel("bob", "FACTORY")
	issue.Close("ann", "")
	issue.Reopen("bob")
	w.equal(w.events(issue), []string{
		"ann labeled Factory", "triager assigned writer", "author renamed", "bob unassigned writer",
		"bob unlabeled Factory", "ann closed", "bob reopened",
	})
}

func TestALateEventOnALaterPageIsSeen(t *testing.T) {
	w := setup(t, nil)
	issue := w.openIssue()
	for range 50 {
		issue.Label("ann", "factory")
		issue.Unlabel("ann", "factory")
	}
	issue.HoldEvents()
	issue.Label("bob", "factory")
	w.equal([]any{w.labelled("factory"), len(w.events(issue))}, []any{[]int{2}, 100})
	issue.ReleaseEvents()
	w.equal(w.events(issue)[100], "bob labeled factory")
	w.equal(counted(w.during(func() { w.events(issue) })), []string(nil))
}

func TestTheTextComesWithItsLastEdit(t *testing.T) {
	w := setup(t, nil)
	issue := w.openIssue()
	w.equal(must(w.client.IssueText(t.Context(), 2)), github.IssueText{Title: "Export", Body: "As CSV"})

	w.server.SetClockOffset(-10 * time.Minute)
	issue.Edit("robot[bot]", "As\r\nJSON")
	var text github.IssueText
	w.equal(len(w.during(func() { text = must(w.client.IssueText(t.Context(), 2)) })), 1)
	w.equal(text.Editor, github.User{Login: "robot[bot]", Bot: true})
	w.equal(w.started.Sub(text.Edited).Round(5*time.Minute), 10*time.Minute)
	w.equal(github.TextVersion(text.Title, text.Body), w.issue(2).Version)

	w.equal(errors.Is(errorOf(w.client.IssueText(t.Context(), 1)), github.ErrNoIssue), true)
	w.server.SetToken(token, sim.Token{Without: []string{"graphql"}})
	w.isDenied(errorOf(w.client.IssueText(t.Context(), 2)), "not accessible")
}

func TestAMissingIssueIsToldFromAHiddenOne(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*world)
		want   error
	}{
		"deleted":     {func(w *world) { w.repo.Issue(2).Delete() }, github.ErrNoIssue},
		"turned off":  {func(w *world) { w.repo.SetIssues(false) }, github.ErrNoIssue},
		"lost access": {func(w *world) { w.server.SetToken(token, sim.Token{NoAccess: true}) }, github.ErrDenied},
		"revoked":     {func(w *world) { w.server.SetToken(token, sim.Token{Revoked: true}) }, github.ErrDenied},
		"no right": {
			func(w *world) { w.server.SetToken(token, sim.Token{Without: []string{"issues=read"}}) }, github.ErrDenied,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			w.openIssue()
			w.allFail(999, github.ErrNoIssue)
			for _, err := range w.tryAll(2) { // This also fills the cache.
				w.ok(err)
			}
			test.change(w)
			w.allFail(2, test.want)
		})
	}
}

func TestATransferredIssueIsNotFollowed(t *testing.T) {
	for name, renamed := range map[string]bool{"alone": false, "with a rename": true} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, nil)
			issue, other := w.openIssue(), w.otherRepo()
			w.openIssue().Label("writer", "factory")
			comment := issue.Comment("writer", "/factory run")
			other.AddIssue("First", "")
			moved := issue.Transfer(other)
			w.equal(moved.Number, issue.Number) // Its redirect now differs from a rename's only in the repository's id.
			if renamed {
				w.repo.Rename("acme/store")
			}
			w.allFail(issue.Number, github.ErrNoIssue)
			w.equal([]int{len(moved.Comments()), len(moved.Reactions())}, []int{1, 0})
			w.equal(w.labelled("factory"), []int{3})
			w.equal(w.comment(pull.InConversation, comment).Found, false)
		})
	}
}

func TestIssuesSurviveARename(t *testing.T) {
	w := setup(t, nil)
	issue := w.openIssue()
	w.repo.Rename("acme/store")
	w.ok(w.client.React(t.Context(), 2)) // The first request to meet the 301 is a POST.
	w.equal(issue.Reactions(), []string{"eyes"})
	later := w.during(func() {
		for _, err := range w.tryAll(2) {
			w.ok(err)
		}
	})
	for _, r := range later {
		w.equal(r.Status == http.StatusMovedPermanently, false)
	}
	w.equal([]any{w.issue(2).Repo, issue.Reactions()}, []any{"acme/store", []string{"eyes"}})
}

func TestASlowServerAnswersOnceReleased(t *testing.T) {
	w := setup(t, nil)
	w.server.HoldRequests()
	done := make(chan error)
	go func() { done <- errorOf(w.client.Issue(t.Context(), 1)) }()
	w.ok(w.server.Wait(t.Context(), func() bool { return w.server.HeldRequests() == 1 }))
	w.equal(len(w.server.Requests()), 0)
	w.server.ReleaseRequests()
	w.ok(<-done)
}

func TestOnlyAMergeIntoTheDefaultBranchClosesIssues(t *testing.T) {
	w := setup(t, nil)
	closes, mentioned := w.openIssue(), w.openIssue()
	w.git(commit("stacked", "work", "c.txt", "more"), "fast-import")
	stacked := must(w.repo.Open(sim.NewPull{Title: "More", Body: "Closes #3", Head: "stacked", Base: "work"}))
	must(stacked.Merge(sim.Squash))
	w.pull.EditBody("See #3, and fixes acme/lib#3.\n\nCloses #2")
	must(w.pull.Merge(sim.Squash))
	w.equal([]any{closes.IsOpen(), mentioned.IsOpen(), w.issue(2).StateReason}, []any{false, true, "completed"})
}
