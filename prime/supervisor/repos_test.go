package supervisor

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// shell runs a script in the repository.
func (r *rig) shell(script string) {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.repo, append(slices.Clone(r.cfg.Environ), "GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.invalid")
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%v\n%s", err, out)
	}
}

// worktree adds one beside the repository, and returns the operator as they work in it.
func (r *rig) worktree() Asker {
	r.t.Helper()
	r.shell("git worktree add -qb topic ../topic")
	there := operator
	there.Dir = filepath.Join(r.repo, "../topic")
	return there
}

// admits checks how a request is admitted, and returns its run.
func (r *rig) admits(a Asker, request string, want How) run.Run {
	r.t.Helper()
	got, how, err := r.Start(r.ctx, a, order(request, run.Options{}))
	if err != nil || how != want {
		r.t.Fatalf("%s was %s, %v; want %s", request, how, err, want)
	}
	return got
}

func TestWorktreesShareTheirWork(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec, sim.Mishap{At: "spec", Kind: sim.Park}))
	there := r.worktree()
	id := r.admits(operator, "SHOP-42", Created).ID
	r.admits(there, "SHOP-42", Joined)
	_, _, err := r.Start(r.ctx, there, order("SHOP-42", run.Options{Base: "topic"}))
	refused(t, err, "belongs to "+id)

	must(t, r.prime.Release("shop-42"))
	r.ends(id, run.NeedsHuman, "")
	_, _, err = r.Start(r.ctx, there, order("SHOP-42", run.Options{Mode: profiles.Gated}))
	refused(t, err, "Resume that run")
	_, how, err := r.Launch(r.ctx, there, Launch{Arguments: "--autonomous SHOP-42"})
	if must(t, err); how != Revived {
		t.Fatalf("the launch was %s", how)
	}
	if got := r.ends(id, run.Completed, ""); got.Factory.Dir != filepath.Join(r.repo, ".factory/shop-42") {
		t.Errorf("it went on in %s", got.Factory.Dir)
	}
	r.admits(there, "SHOP-42", Existing)
}

func TestATicketNamesOneRunInARepository(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "init", Kind: sim.EndTurn, Text: "resolve failed; no session or run created.", Times: sim.Forever}))
	r.ends(r.start("42", run.Options{}), run.Failed, "")
	second, _, err := r.Start(r.ctx, r.worktree(), order("42", run.Options{Base: "topic"}))
	must(t, err)
	if found, err := r.Named("GH-42"); err != nil || len(found) != 1 || found[0].ID != second.ID {
		t.Errorf("found %d runs, %v", len(found), err)
	}
}

func TestWorkOutlivesItsWorktree(t *testing.T) {
	r := newRig(t, sim.Script{Plays: map[string]sim.Play{"2": {Mishaps: []sim.Mishap{{At: "spec", Kind: sim.Park}}}}})
	there := r.worktree()
	r.ends(r.admits(there, "1", Created).ID, run.Completed, "")
	r.ends(r.admits(there, "2", Created).ID, run.NeedsHuman, "")
	r.shell("git worktree remove --force ../topic")
	r.admits(operator, "1", Existing)
	r.admits(operator, "2", Created)
}

func TestAWorktreeHasItsRepositorysSettings(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec), func(c *Config) { c.Repos[0].Profile, c.Repos[0].Name = "careful", "store" })
	there := r.worktree()
	if got := r.admits(there, "1", Created); got.Terms.Mode != profiles.Gated || got.Repo != there.Dir || got.RepoName != "store" {
		t.Errorf("for the operator: %+v, %s", got.Request, got.Terms.Mode)
	}
	must(t, r.Serve(Repo{Path: "/another"}))
	if got := r.admits(Asker{Dir: there.Dir}, "2", Created); got.Repo != r.repo {
		t.Errorf("for a peer: %+v", got.Request)
	}
	must(t, r.Serve(Repo{Path: there.Dir}))
	if got := r.admits(there, "3", Created); got.Terms.Mode != profiles.Gated {
		t.Errorf("served by itself, it is %s", got.Terms.Mode)
	}
}

func TestWorkUnderAVersion1NameIsRecognised(t *testing.T) {
	r := newRig(t, sim.Script{})
	there := r.worktree()
	for request, stored := range map[string]struct{ root, id string }{"1": {r.repo, "1"}, "2": {there.Dir, "2"}, "GH-3": {r.repo, "gh-3"}} {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{stored.root, "main", "autonomous", "", stored.id, ""}))
		old := run.Run{ID: "ff-0000000" + request[len(request)-1:], State: run.Ended, Request: run.Request{Askers: []run.Party{{}}}}
		old.Repo, old.Work, old.End.Outcome, old.Binding.FactoryID = stored.root, fmt.Sprintf("%x", sum[:16]), run.Completed, stored.id
		must(t, r.journal.Add(old, ""))
		r.admits(operator, request, Existing)
		r.admits(there, request, Existing)
		if found, err := r.Named(request); err != nil || len(found) != 1 {
			t.Errorf("%s names %d runs, %v", request, len(found), err)
		}
	}
}

func TestWhoseIssuesAreBuilt(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec), oneSlot, environ("GH_HOST=github.com"))
	r.shell("git remote set-url origin https://git.example/me/shop.git; git remote add upstream https://git.example/acme/shop.git")
	must(t, r.Serve(Repo{Path: "/another"}))
	here := operator
	here.Dir = r.repo
	for _, request := range []string{"https://github.com/me/shop/issues/1", "me/blog#1"} {
		_, _, err := r.Start(r.ctx, here, order(request, run.Options{}))
		refused(t, err, "not served here")
	}
	for request, want := range map[string]string{"me/shop#1": "#1", "acme/shop#2": "https://git.example/acme/shop/issues/2"} {
		if got, err := r.journal.WithText(r.admits(Asker{}, request, Created)); err != nil || got.Argument != want {
			t.Errorf("for %s the skill gets %s", request, got.Argument)
		}
	}
	r.admits(here, "GH-1", Joined)
	r.admits(here, "https://git.example/acme/shop/issues/2", Joined)
	_, _, err := r.Start(r.ctx, here, order("2", run.Options{}))
	refused(t, err, "another request")
}

func TestABaseThatCannotBeUpdatedCostsNothing(t *testing.T) {
	r := newRig(t, sim.Script{Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec}}}}, oneSlot)
	first, queued := r.start("1", run.Options{}), r.start("2", run.Options{})
	r.await(sim.Held, "1")
	r.shell("git commit -q --allow-empty -m Theirs; git push -q; git reset -q --hard HEAD~; echo more >> README.md")
	const behind = "is behind origin's"
	_, _, err := r.Start(r.ctx, operator, order("3", run.Options{}))
	refused(t, err, behind)
	r.admits(operator, "2", Joined)

	r.whileDown(func() {}) // so that no check is recent
	r.command(first, run.Cancel{})
	r.ends(first, run.Cancelled, "")
	r.until(queued, isObstructedBy(behind))
	if got, _, err := r.Resume(r.ctx, operator, queued, ""); err != nil || !isObstructedBy(behind)(got) {
		t.Errorf("a resume gave %+v, %v", got.Prerequisites, err)
	}
	r.prompted("/skill:feature --autonomous --base main 1")

	// A run that has its sandbox no longer depends on the base.
	must(t, r.prime.Release("1"))
	_, _, err = r.Resume(r.ctx, operator, first, "")
	must(t, err)
	r.ends(first, run.Completed, "")
}

func TestARunGetsNothingOfAHook(t *testing.T) {
	t.Parallel()
	cfg := Config{Environ: []string{"GIT_DIR=a", "GIT_ASKPASS=ask"}, ReadEnv: func(string) ([]string, error) { return nil, os.ErrNotExist }}
	env, err := cfg.Environment(Repo{}, []string{"GIT_AUTHOR_DATE=@1", "GIT_AUTHOR_NAME=Ann", "GIT_INDEX_FILE=b"})
	if err != nil || !slices.Equal(env, []string{"GIT_ASKPASS=ask"}) {
		t.Errorf("got %q, %v", env, err)
	}
}
