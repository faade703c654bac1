package github_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

const lowerBranch = "feature/a#1"

// A stack is a world with two more pull requests, of which upper goes into the branch of lower.
type stack struct {
	*world
	lower, upper *sim.Pull
	tip          string // It is the head of lower.
}

func stacked(w *world) stack {
	w.git(commit(lowerBranch, "main", "lower.txt", "lower"), "fast-import")
	w.git(commit("upper", lowerBranch, "upper.txt", "upper"), "fast-import")
	s := stack{world: w, lower: must(w.repo.Open(sim.NewPull{Title: "Lower", Head: lowerBranch, Base: "main"}))}
	s.upper = must(w.repo.Open(sim.NewPull{Title: "Upper", Head: "upper", Base: lowerBranch}))
	s.tip = s.lower.Head()
	return s
}

// strand merges the pull request below and deletes its branch by git, which closes the one above.
func (s stack) strand() {
	must(s.lower.Merge(sim.Squash))
	s.ok(s.lower.DeleteBranch())
}

func (s stack) reopen(client github.Client) (bool, error) {
	return client.ReopenOnto(s.Context(), s.upper.Number, lowerBranch, s.tip, "main")
}

func (s stack) hasLowerBranch() bool { return s.git("", "for-each-ref", "refs/heads/feature") != "" }

func (s stack) events() (kinds []string) {
	for _, event := range must(s.client.IssueEvents(s.Context(), s.upper.Number)) {
		kinds = append(kinds, event.Kind)
	}
	return kinds
}

func TestRetargetingStartsNoChecks(t *testing.T) {
	var builds []string
	s := stacked(setup(t, func(b sim.Build) []sim.Job {
		if b.Branch != "work" && b.Branch != "main" {
			builds = append(builds, b.Branch+" into "+b.Base)
		}
		return nil
	}))
	s.equal(s.upper.Files(), []string{"upper.txt"})
	must(s.lower.Merge(sim.Squash))
	s.fails(s.client.Retarget(t.Context(), s.upper.Number, "nowhere"), "422")
	for range 2 {
		s.ok(s.client.Retarget(t.Context(), s.upper.Number, "main"))
	}
	s.equal(s.upper.Base(), "main")
	s.equal(s.upper.Files(), []string{"lower.txt", "upper.txt"})
	s.equal(builds, []string{lowerBranch + " into main", "upper into " + lowerBranch})
	s.push("upper", "more.txt", "more")
	s.upper.Head()
	s.equal(builds[2:], []string{"upper into main"})
}

func TestAMergeThatDeletesItsBranchRetargetsThoseAbove(t *testing.T) {
	s := stacked(setup(t, nil))
	must(s.lower.MergeAndDelete(sim.Squash))
	p := must(s.client.Pull(t.Context(), s.upper.Number))
	s.equal([]any{p.Status, p.Base, s.hasLowerBranch()}, []any{pull.Open, "main", false})
	s.equal(s.git("", "rev-parse", "refs/pull/2/head"), s.tip)
	s.equal(must(s.reopen(s.client)), false)
}

func TestAPullRequestWithNoBaseStaysClosed(t *testing.T) {
	s := stacked(setup(t, nil))
	s.strand()
	s.upper.Reopen()
	s.equal(s.upper.IsOpen(), false)
	s.equal(s.events(), []string{"base_ref_deleted", "closed"})
	s.fails(s.client.Retarget(t.Context(), s.upper.Number, "main"), "closed pull request")
}

func TestReopenOntoGoesOnAfterACrashAtAnyStep(t *testing.T) {
	t.Parallel()
	const steps = 4 // It restores, reopens, retargets and deletes.
	for lost := range int32(steps + 1) {
		t.Run(strconv.Itoa(int(lost)), func(t *testing.T) {
			s := stacked(setup(t, nil))
			s.strand()
			var writes atomic.Int32
			proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(s.server.URL)))
			proxy.ModifyResponse = func(resp *http.Response) error {
				if resp.Request.Method != http.MethodGet && writes.Add(1) == lost {
					resp.StatusCode = http.StatusBadGateway
				}
				return nil
			}
			front := httptest.NewServer(proxy)
			t.Cleanup(front.Close)
			start := func() github.Client { return (&github.Hub{Unpaced: true}).Repo(front.URL, "acme/shop", token) }

			_, err := s.reopen(start())
			s.equal(err != nil, lost > 0)
			s.equal(must(s.reopen(start())), true)
			s.equal([]any{s.upper.IsOpen(), s.upper.Base(), s.hasLowerBranch()}, []any{true, "main", false})
			s.equal(writes.Load(), int32(steps))
		})
	}
}

func TestReopenOntoLeavesAPersonsCloseAlone(t *testing.T) {
	t.Parallel()
	for name, history := range map[string]func(stack){
		"before the deletion": func(s stack) {
			s.upper.Close()
			s.strand()
		},
		"after it was mended": func(s stack) {
			s.strand()
			must(s.reopen(s.client))
			s.upper.Close()
		},
		"after a person had reopened it": func(s stack) {
			s.strand()
			s.git("", "branch", lowerBranch, s.tip)
			s.upper.Reopen()
			s.upper.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := stacked(setup(t, nil))
			history(s)
			for _, r := range s.during(func() { s.equal(must(s.reopen(s.client)), false) }) {
				s.equal(r.Method, http.MethodGet)
			}
		})
	}
}

func TestReopenOntoWaitsForEventsThatLag(t *testing.T) {
	s := stacked(setup(t, nil))
	s.upper.HoldEvents()
	s.strand()
	s.fails(errorOf(s.reopen(s.client)), "does not say yet why")
	s.upper.ReleaseEvents()
	s.equal(must(s.reopen(s.client)), true)
}

func TestReopenOntoKeepsABranchThatIsInUse(t *testing.T) {
	t.Parallel()
	for name, use := range map[string]func(stack){
		"by a push":               func(s stack) { s.push(lowerBranch, "more.txt", "more") },
		"as a base":               func(s stack) { s.ok(s.pull.Retarget(lowerBranch)) },
		"by another pull request": func(s stack) { must(s.repo.Open(sim.NewPull{Title: "Port", Head: lowerBranch, Base: "work"})) },
	} {
		t.Run(name, func(t *testing.T) {
			s := stacked(setup(t, nil))
			s.strand()
			s.git("", "branch", lowerBranch, s.tip)
			use(s)
			s.equal(must(s.reopen(s.client)), true)
			s.equal([]any{s.upper.Base(), s.hasLowerBranch()}, []any{"main", true})
		})
	}
}

func TestTheStackNoteComesFirstAndLeavesNoTrace(t *testing.T) {
	w := setup(t, nil)
	note := func(text string) string {
		return "<!-- feature-factory:stack -->\n" + text + "\n<!-- feature-factory:stack-end -->"
	}
	set := func(text string) { w.ok(w.client.SetStackNote(t.Context(), 1, text)) }
	for _, body := range []string{"", "\nMine\n", "Mine\n\n" + footer("Cost: $1")} {
		w.pull.EditBody(body)
		set("On #7")
		set("On #8, by @ann")
		w.equal(w.pull.Body(), strings.TrimSuffix(note("On #8, by @\u200bann")+"\n\n"+body, "\n\n"))
		set("")
		w.equal(w.pull.Body(), body)
	}
	w.pull.EditBody("Above\r\n" + strings.ReplaceAll(note("On #7")+"\n\n", "\n", "\r\n") + "Below")
	for _, r := range w.during(func() { set("On #7") }) {
		w.equal(r.Method, http.MethodGet)
	}
	set("")
	w.equal(w.pull.Body(), "Above\r\nBelow")
}
