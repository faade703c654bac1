package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

// newStackRig returns a started service that confines its runs, and whose CI is only for main and the pull requests into it.
func newStackRig(t *testing.T, script primesim.Script) pullRig {
	t.Helper()
	r := rig.OnSimulatedMesh(t, script)
	r.TurnConfinementOn()
	t.Cleanup(func() { r.KillMatching("feature-factory warden") })
	hosting := r.Host(githubsim.Options{CI: func(b githubsim.Build) []githubsim.Job {
		if b.Base != "main" {
			return nil
		}
		return rig.Green(b)
	}})
	r.Start()
	return pullRig{r, hosting}
}

// checksOf returns what the digest says of the checks of each open pull request, by its number.
func checksOf(r pullRig) map[int]string {
	var digest struct {
		Pulls []struct {
			URL  string   `json:"url"`
			Pull rig.Pull `json:"pull"`
		} `json:"pull_requests"`
	}
	r.Decode(&digest, "digest", "--json")
	checks := map[int]string{}
	for _, report := range digest.Pulls {
		checks[r.Pull(r.TB, report.URL).Number] = report.Pull.Checks
	}
	return checks
}

func awaitGitHub(t *testing.T, r pullRig, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	if err := r.Hub.Wait(ctx, done); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}

func TestAChainOfFiveIsBuiltInOneGoAndMergedBySquash(t *testing.T) {
	t.Parallel()
	edits := [][]primesim.Edit{
		{{Path: "cart.txt", Text: "one\n"}, {Path: "spare.txt", Text: "spare\n"}},
		{{Path: "cart.txt", Old: "one", Text: "two"}},
		{{Path: "cart.txt", Old: "two", Text: "three"}},
		{{Path: "cart.txt", Old: "three", Text: "four"}, {Path: "spare.txt", Delete: true}},
		{{Path: "cart.txt", Old: "four", Text: "five"}},
	}
	note := primesim.Rule{Run: primesim.Commit("note.txt", "revised\n")}
	script := primesim.Script{Default: primesim.Play{Rules: []primesim.Rule{note}}, Plays: map[string]primesim.Play{}}
	var own [][]string // the files of each link's work
	for i, each := range edits {
		ticket := fmt.Sprint(11 + i)
		script.Plays[ticket] = primesim.Play{Publish: true, Edits: each}
		own = append(own, []string{"src/" + ticket + "/api.md", "src/" + ticket + "/store.md", "src/" + ticket + "/ui.md"})
		for _, edit := range each {
			own[i] = append(own[i], edit.Path)
		}
	}
	r := newStackRig(t, script)
	start := tipOf(t, r, "main")
	showsOwnWork := func(i int) {
		t.Helper()
		if got := r.Hosted.Pull(i + 1).Files(); !slices.Equal(got, slices.Sorted(slices.Values(own[i]))) {
			t.Errorf("link %d shows %q, want %q", i+1, got, own[i])
		}
	}

	r.Output("run", "--stack", "11", "12", "13", "14", "15")
	rig.Match(t, r.Output("result", "13"), `It stands on https://\S+/pull/2\. Merge that first`)
	revised := r.Printed("revise", "--json", "13", "Add a note").Revision.Pushed
	own[2] = append(own[2], "note.txt")
	calls := r.Count(primesim.ModelCall)
	awaitGitHub(t, r, "the top takes the revision in", func() bool {
		return r.Origin.Contains("feature/15", revised) && r.Hosted.Pull(5).Body() != ""
	})
	checks := checksOf(r)
	for i := 1; i < len(edits); i++ {
		p := r.Hosted.Pull(i + 1)
		showsOwnWork(i)
		wantAll(t, "the description", p.Body(), fmt.Sprintf("This stands on #%d,", i))
		if p.Base() != fmt.Sprint("feature/", 10+i) || checks[i+1] != "untested" {
			t.Errorf("link %d goes into %s, and is %s", i+1, p.Base(), checks[i+1])
		}
	}

	// The branch below is kept, deleted by GitHub, or deleted by git, which closes the pull request above.
	for i := range edits {
		p := r.Hosted.Pull(i + 1)
		if i > 0 {
			awaitGitHub(t, r, "the next link takes main in", func() bool {
				return r.Origin.Contains(p.Head(), tipOf(t, r, "main")) && !strings.Contains(p.Body(), "This stands on")
			})
		}
		showsOwnWork(i)
		if checks := checksOf(r); p.Base() != "main" || checks[i+1] != "green" || checks[i+2] == "green" {
			t.Fatalf("link %d goes into %s, and the checks are %v", i+1, p.Base(), checks)
		}
		merge := p.Merge
		if i == 1 {
			merge = p.MergeAndDelete
		}
		_, err := merge(githubsim.Squash)
		rig.Must(t, err)
		if i == 2 {
			rig.Must(t, p.DeleteBranch())
		}
	}

	commits, err := r.Origin.Git("", "rev-list", "--reverse", start+"..main")
	rig.Must(t, err)
	if len(strings.Fields(commits)) != len(edits) {
		t.Fatalf("main has gained the commits\n%s", commits)
	}
	for i, commit := range strings.Fields(commits) {
		changed, err := r.Origin.Git("", "diff", "--name-only", commit+"^", commit)
		if err != nil || !slices.Equal(strings.Fields(changed), slices.Sorted(slices.Values(own[i]))) {
			t.Errorf("commit %d changes %q, want %q (%v)", i+1, changed, own[i], err)
		}
	}
	if cart, err := r.Origin.Git("", "show", "main:cart.txt"); cart != "five" || r.Origin.Has("main", "spare.txt") {
		t.Errorf("main has the cart %q, or the file that was deleted (%v)", cart, err)
	}
	if more := r.Count(primesim.ModelCall) - calls; more > 0 {
		t.Errorf("the upkeep took %d model calls", more)
	}
	r.WantPrompts(len(edits) + 1)
}

func TestAConfinedLinkPublishesIntoTheTrunkIfTheBranchBelowHasGone(t *testing.T) {
	t.Parallel()
	r := newStackRig(t, primesim.Script{Plays: map[string]primesim.Play{
		"11": {Publish: true, Edits: []primesim.Edit{{Path: "spare.txt", Text: "spare\n"}}},
		"12": {Publish: true, Edits: []primesim.Edit{{Path: "spare.txt", Delete: true}}, Mishaps: []primesim.Mishap{holdAt("plan")}},
	}})
	r.Output("run", "--detach", "--stack", "11", "12")
	r.Await(primesim.Held, "12")
	merge, err := r.Hosted.Pull(1).MergeAndDelete(githubsim.Squash)
	rig.Must(t, err)
	r.Release("12")
	r.Output("watch", "12")

	p := r.Hosted.Pull(2)
	awaitGitHub(t, r, "it takes main in", func() bool { return r.Origin.Contains(p.Head(), merge) })
	want := []string{"spare.txt", "src/12/api.md", "src/12/store.md", "src/12/ui.md"}
	if !slices.Equal(p.Files(), want) || p.Base() != "main" || r.Origin.Has(p.Head(), "spare.txt") {
		t.Errorf("it goes into %s, and shows %q", p.Base(), p.Files())
	}
}
