package supervisor_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// shell runs a script in the repository.
func (r *rig) shell(script string) {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = r.repo
	author := []string{"GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.invalid"}
	cmd.Env = slices.Concat(r.cfg.Settings.Environ, author)
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%v\n%s", err, out)
	}
}

// nameOrigin gives origin the address of a host. The git of runs is sent to the folder all the same.
func (r *rig) nameOrigin(address string) {
	r.t.Helper()
	r.shell(`git config --global "url.$(git remote get-url origin).insteadOf" ` + address + `; git remote set-url origin ` + address)
}

// inCheckout returns the operator as they work in the repository.
func (r *rig) inCheckout() runs.Asker {
	here := operator
	here.Dir = r.repo
	return here
}

// worktree adds one beside the repository, and returns the operator as they work in it.
func (r *rig) worktree() runs.Asker {
	r.t.Helper()
	r.shell("git worktree add -qb topic ../topic; git push -q origin topic")
	there := operator
	there.Dir = filepath.Join(r.repo, "../topic")
	return there
}

// admits checks how a request is admitted, and returns its run.
func (r *rig) admits(a runs.Asker, request string, want admission.How) run.Run {
	r.t.Helper()
	got, err := r.Admitter.Start(r.ctx, a, submission(request, run.Options{}))
	if err != nil || got.How != want {
		r.t.Fatalf("%s was %s, %v; want %s", request, got.How, err, want)
	}
	return got.Run
}

func TestWorktreesShareTheirWork(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec, sim.Mishap{At: "spec", Kind: sim.Park}))
	there := r.worktree()
	id := r.admits(operator, "SHOP-42", admission.Created).ID
	r.admits(there, "SHOP-42", admission.Joined)
	_, err := r.Admitter.Start(r.ctx, there, submission("SHOP-42", run.Options{Base: "topic"}))
	refused(t, err, "belongs to "+id)

	must(t, r.prime.Release("shop-42"))
	r.ends(id, run.NeedsHuman, "")
	_, err = r.Admitter.Start(r.ctx, there, submission("SHOP-42", run.Options{Mode: profiles.Gated}))
	refused(t, err, "Resume that run")
	_, err = r.Admitter.Launch(r.ctx, there, admission.Launch{Arguments: "--autonomous SHOP-42"})
	refused(t, err, "has a checkout of its own")
	r.admits(there, "SHOP-42", admission.Revived)
	if got := r.ends(id, run.Completed, ""); got.Build().Skill.Dir != filepath.Join(r.View.Dir.OwnCheckout(id), ".factory/shop-42") {
		t.Errorf("it went on in %s", got.Build().Skill.Dir)
	}
	r.admits(there, "SHOP-42", admission.Existing)
}

func TestATicketNamesOneRunInARepository(t *testing.T) {
	r := newRig(t, always(sim.EndTurn, "resolve failed; no session or run created."))
	r.ends(r.start("42", run.Options{}), run.Failed, "")
	second := r.admitted(r.Admitter.Start(r.ctx, r.worktree(), submission("42", run.Options{Base: "topic"})))
	if found, err := r.runs.Named("GH-42"); err != nil || len(found) != 1 || found[0].ID != second.ID {
		t.Errorf("found %d runs, %v", len(found), err)
	}
}

func TestWorkOutlivesItsWorktree(t *testing.T) {
	r := newRig(t, sim.Script{Plays: map[string]sim.Play{"2": {Mishaps: []sim.Mishap{{At: "spec", Kind: sim.Park}}}}})
	there := r.worktree()
	r.ends(r.admits(there, "1", admission.Created).ID, run.Completed, "")
	r.ends(r.admits(there, "2", admission.Created).ID, run.NeedsHuman, "")
	r.shell("git worktree remove --force ../topic")
	r.admits(operator, "1", admission.Existing)
	r.admits(operator, "2", admission.Created)
}

func TestAWorktreeHasItsRepositorysSettings(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec), func(c *supervisor.Config) {
		c.Settings.Repos[0].Profile = "careful"
		c.Settings.Repos[0].Name = "store"
	})
	there := r.worktree()
	got := r.admits(there, "1", admission.Created)
	if got.Profile.Mode != profiles.Gated || got.Repo != there.Dir || got.RepoName != "store" {
		t.Errorf("for the operator: %+v, %s", got.Request, got.Profile.Mode)
	}
	must(t, r.View.Settings.Serve(settings.Repo{Path: "/another"}))
	if got := r.admits(runs.Asker{Dir: there.Dir}, "2", admission.Created); got.Repo != r.repo {
		t.Errorf("for a peer: %+v", got.Request)
	}
	must(t, r.View.Settings.Serve(settings.Repo{Path: there.Dir}))
	if got := r.admits(there, "3", admission.Created); got.Profile.Mode != profiles.Gated {
		t.Errorf("served by itself, it is %s", got.Profile.Mode)
	}
}

func TestWhoseIssuesAreBuilt(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec), oneSlot, environ("GH_HOST=github.com"))
	r.nameOrigin("https://git.example/me/shop.git")
	r.shell("git remote add upstream https://git.example/acme/shop.git")
	must(t, r.View.Settings.Serve(settings.Repo{Path: "/another"}))
	here := r.inCheckout()
	for _, request := range []string{"https://github.com/me/shop/issues/1", "me/blog#1"} {
		_, err := r.Admitter.Start(r.ctx, here, submission(request, run.Options{}))
		refused(t, err, "not served here")
	}
	for request, want := range map[string]string{"me/shop#1": "#1", "acme/shop#2": "https://git.example/acme/shop/issues/2"} {
		got, err := r.Journal().WithText(r.admits(runs.Asker{}, request, admission.Created))
		if err != nil || got.Argument != want {
			t.Errorf("for %s the skill gets %s", request, got.Argument)
		}
	}
	r.admits(here, "GH-1", admission.Joined)
	r.admits(here, "https://git.example/acme/shop/issues/2", admission.Joined)
	_, err := r.Admitter.Start(r.ctx, here, submission("2", run.Options{}))
	refused(t, err, "another request")
}

func TestABaseThatOriginLacksCostsNothing(t *testing.T) {
	r := newRig(t, sim.Script{Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec}}}}, oneSlot)
	first := r.start("1", run.Options{})
	queued := r.start("2", run.Options{})
	r.await(sim.Held, "1")
	r.shell("git -C ../shop.git branch -m main trunk; git fetch -q --prune")
	const gone = "has no branch main"
	_, err := r.Admitter.Start(r.ctx, operator, submission("3", run.Options{Base: "main"}))
	refused(t, err, `"main" is only in `+r.repo)
	if joined := r.start("2", run.Options{Base: "main"}); joined != queued {
		t.Errorf("the same work is now %s", joined)
	}

	r.restart() // After this, no check is recent.
	r.command(first, run.Cancel{})
	r.ends(first, run.Cancelled, "")
	r.until(queued, failsPreflightFor(gone))
	if got := r.admitted(r.Admitter.Resume(r.ctx, operator, queued, "")); !failsPreflightFor(gone)(got) {
		t.Errorf("a resume gave %+v", got.Prerequisites)
	}
	r.prompted("/skill:feature --autonomous --base main 1")

	// A run that has its sandbox no longer depends on the base.
	must(t, r.prime.Release("1"))
	_, err = r.Admitter.Resume(r.ctx, operator, first, "")
	must(t, err)
	r.ends(first, run.Completed, "")
}
