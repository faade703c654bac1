package supervisor_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/prime/storage"
	"feature-factory/profiles"
)

// everyByteIn returns the mode, the time and a hash of each file and folder under dir.
func (r *rig) everyByteIn(dir string) map[string]string {
	r.t.Helper()
	found := map[string]string{}
	must(r.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		data, _ := os.ReadFile(path) // A folder holds no bytes.
		found[path] = fmt.Sprintf("%v %d %x", info.Mode(), info.ModTime().UnixNano(), sha256.Sum256(data))
		return nil
	}))
	return found
}

func (r *rig) unchanged(dir string, before map[string]string) {
	r.t.Helper()
	if diff := cmp.Diff(before, r.everyByteIn(dir)); diff != "" {
		r.t.Errorf("%s has been written (-before +after):\n%s", dir, diff)
	}
}

func TestTheUsersCheckoutIsNeverWritten(t *testing.T) {
	b := newHostedBacklog(t)
	b.pushCommit("main")
	b.shell("echo more >> README.md; touch notes.txt; git commit -q --allow-empty -m Ours")
	before := b.everyByteIn(b.repo)

	id := b.opened()
	b.ends(b.revise(id, "Rename it"), run.Completed, "")
	contains(t, b.changes(id, "").Files.Patch(), "src/42/api.md")
	_, err := b.Cleaner.Clean(b.ctx, run.Principal{}, id)
	must(t, err)
	b.unchanged(b.repo, before)
}

func TestARunBuildsOnOriginsPresentBaseWhateverTheUsersCheckoutHolds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script   string
		unpushed int
	}{
		"behind and edited":    {script: "echo ours > README.md"},
		"diverged":             {script: "echo ours > README.md; git commit -qam One; git commit -q --allow-empty -m Two", unpushed: 2},
		"without the branch":   {script: "git switch -qc topic; git branch -D main"},
		"half edited settings": {script: "echo { > .factory.json; echo > .gitignore"},
		"on an old branch":     {script: "git switch -q --orphan old; git commit -q --allow-empty -m Old"},
		"with a run's branch":  {script: "git branch feature/42; mkdir -p .factory-sandboxes/42"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newHostedBacklog(t)
			newer := b.pushCommit("main")
			b.shell(c.script)
			id := b.start("42", run.Options{})
			b.builtOn(id, newer)
			contains(t, b.git(b.origin, "show", branch+":README.md"), "A scratch repository")
			if got := new(b.now(id)).Build().Unpushed; got != c.unpushed {
				t.Errorf("it counts %d unpushed commits", got)
			}
		})
	}
}

func TestSettingsThatOnlyTheUsersCheckoutHasApply(t *testing.T) {
	r := newRig(t, mishaps(sim.ShowEnvironment("story"), holdAtSpec))
	r.shell(`git rm -q --cached .factory.json; git commit -qm "Keep it private"; git push -q
		git config user.name "Ann of the shop"
		git config --global user.email ann@home.invalid
		git config --file ~/work.inc user.email ann@work.invalid
		git config --global "includeIf.gitdir:$PWD/.path" ~/work.inc`)
	id := r.start("42", run.Options{})
	r.await(sim.Held, "42") // Without the resolver, the driver would not have taken 42 for a ticket.

	env := sim.Environment(r.ledger(sim.Ran)[0])
	r.shell(`cd /; export GIT_CONFIG_GLOBAL=` + factory.Getenv(env, "GIT_CONFIG_GLOBAL") + `
		test "$(git config user.name) $(git config user.email)" = "Ann of the shop ann@work.invalid"`)
	r.shell("cmp .factory.json " + r.View.Dir.OwnCheckout(id) + "/.factory.json")
}

func TestARunWaitsWhileOriginHasItsBranch(t *testing.T) {
	b := newHostedBacklog(t)
	theirs := b.pushCommit(branch)
	id := b.start("42", run.Options{})
	contains(t, b.stands(id, queue.Setup).Prerequisites.PreflightFailure, "origin already has the branch "+branch)
	b.prompted()
	b.git(b.origin, "branch", "-m", branch, "theirs")
	b.ends(id, run.Completed, "")
	contains(t, b.git(b.origin, "rev-parse", "theirs"), theirs)
}

func TestARunWhoseCheckoutCannotBeMadeWaitsAndSaysSoOnce(t *testing.T) {
	b := newBacklog(t, sim.Script{})
	b.shell(`git update-index --add --cacheinfo "100644,$(git rev-parse HEAD:README.md),$(printf %0300d 0)"
		git commit -qm "Add a name that is too long"; git push -q`)
	id := b.start("42", run.Options{})
	b.until(id, func(r run.Run) bool { return r.Queueing.Told != "" })
	rechecked := b.admitted(b.Admitter.Resume(b.ctx, operator, id, ""))
	contains(t, rechecked.Prerequisites.PreflightFailure, "its checkout cannot be made", "too long")
	b.shell("git push -q --force origin HEAD~:main")
	b.ends(id, run.Completed, "")
	if told := b.alerts(id); len(told) != 1 {
		t.Errorf("its asker was told %q", told)
	}
}

func TestTheAnswerToAnAskDoesNotWaitForTheCheckout(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	r := newRig(t, sim.Script{}, environ("GH_HOST=github.com", "GIT_ALLOW_PROTOCOL=ssh", "GIT_SSH_VARIANT=simple",
		`GIT_SSH_COMMAND=f() { until test -e `+gate+`; do sleep 0.02; done; eval "$2"; }; f`))
	r.shell(`git remote set-url origin "ssh://stand-in.invalid$(git remote get-url origin)"`)
	id := r.start("42", run.Options{})
	if got := r.now(id); got.Build().Checkout != "" || got.State == run.Ended {
		t.Errorf("before origin has answered, it is %s in %q", got.State, got.Build().Checkout)
	}
	must(t, os.WriteFile(gate, nil, 0o600))
	r.ends(id, run.Completed, "")
}

func TestACompletedRunKeepsOnlyWhatShowsItsWork(t *testing.T) {
	h := newHosted(t, hosting{})
	id := h.opened()
	checkout := h.View.Dir.OwnCheckout(id)
	h.stand(false, filepath.Join(checkout, "README.md"))
	h.decisions(h.Cleaner.Clean(h.ctx, run.Principal{}, id))("transcript " + id[len(id)-1:] + " goes")
	contains(t, h.changes(id, "").Files.Patch(), "src/42/api.md")
	contains(t, h.View.Secrets.Story(h.now(id)), "A simulated story")

	must(t, os.RemoveAll(checkout))
	_, err := h.View.Storage.Diff(h.ctx, h.now(id), storage.DiffQuery{})
	refused(t, err, "See its pull request")
}

func TestARunWhoseCheckoutHasBeenDeletedGetsAnother(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Park}))
	parked := r.ends(r.start("42", run.Options{}), run.NeedsHuman, "")
	must(t, os.RemoveAll(parked.FactoryRoot()))
	r.resume(parked.ID)
	r.ends(parked.ID, run.Completed, "")
}

func TestLaunchWorksInTheUsersCheckout(t *testing.T) {
	h := newHosted(t, hosting{})
	h.shell("echo ours > README.md; git commit -qam Ours")
	launched := h.admitted(h.Admitter.Launch(h.ctx, h.inCheckout(), admission.Launch{Arguments: "--autonomous 42"}))
	h.ends(launched.ID, run.Completed, "")
	h.stand(true, filepath.Join(h.repo, ".factory/42/run.json"), filepath.Join(h.repo, "README.md"))
	h.stand(false, h.View.Dir.OwnCheckout(launched.ID))
	contains(t, h.git(h.repo, "show", branch+":README.md"), "ours")
}

func TestLaunchDoesNotTakeOverARunThatHasItsOwnCheckout(t *testing.T) {
	h := newHosted(t, hosting{})
	must(t, h.prime.SetScript(mishaps(sim.Mishap{At: "spec", Kind: sim.Park})))
	parked := h.ends(h.start("42", run.Options{}), run.NeedsHuman, "")
	theirs := run.Host{Socket: filepath.Join(h.View.Dir.Sockets, "theirs.sock")}
	launch := admission.Launch{Arguments: "--autonomous 42", Host: theirs}
	_, err := h.Admitter.Launch(h.ctx, h.inCheckout(), launch)
	refused(t, err, "resume "+parked.ID)
}

func TestARunOfLaunchThatIsAskedForAgainStillSaysWhyItIsUnconfined(t *testing.T) {
	h := newHosted(t, hosting{})
	must(t, h.prime.SetScript(mishaps(sim.Mishap{At: "spec", Kind: sim.Park})))
	id := h.admitted(h.Admitter.Launch(h.ctx, h.inCheckout(), admission.Launch{Arguments: "--autonomous 42"})).ID
	h.ends(id, run.NeedsHuman, "")
	h.start("42", run.Options{})
	if got := h.ends(id, run.Completed, "").Confinement.Mode; got != run.ByLaunch {
		t.Errorf("its confinement is %q", got)
	}
}

// cancelledInPlace returns a run that was cancelled at a gate, stored as a release that gave runs no checkout left it.
// Its sandbox in the user's checkout still has its lock.
func (h *hosted) cancelledInPlace() string {
	h.t.Helper()
	id := h.admitted(h.Admitter.Launch(h.ctx, h.inCheckout(), admission.Launch{Arguments: "42"})).ID
	h.waiting(id, 1)
	h.command(id, run.Cancel{})
	h.ends(id, run.Cancelled, "")
	h.whileDown(func() { h.editStored(id, func(r *run.Run) { r.Host = run.Host{} }) })
	return id
}

func TestARunFromBeforeTheUpgradeIsShownAndResumedInPlace(t *testing.T) {
	h := newHosted(t, hosting{})
	id := h.cancelledInPlace()
	sandbox := factory.SandboxPath(h.repo, "42")
	h.commitIn(sandbox, "mine.txt")
	contains(t, h.changes(id, "").Files.Patch(), "mine.txt")

	h.resume(id)
	if got := h.until(id, func(r run.Run) bool { return r.State == run.Waiting }); got.Sandbox() != sandbox {
		t.Errorf("it is %s in %q", got.State, got.Sandbox())
	}
	h.stand(false, h.View.Dir.OwnCheckout(id))
}

func TestTheRetryOfARunFromBeforeTheUpgradeIsNotHeldUpByItsLock(t *testing.T) {
	h := newHosted(t, hosting{})
	old := h.cancelledInPlace()
	before := h.everyByteIn(h.repo)
	h.pause()
	id := h.admitted(h.Admitter.Retry(h.ctx, operator, old, "")).ID
	h.command(id, run.Cancel{})
	h.ends(id, run.Cancelled, "")
	h.resume(id)
	h.unpause()
	h.waiting(id, 1)
	if got := h.now(id); got.InPlace() || got.Profile.Mode != profiles.Gated {
		t.Errorf("it is %s in %s", got.Profile.Mode, got.FactoryRoot())
	}
	h.unchanged(h.repo, before)
}

func TestASandboxThatAnEarlierReleaseHasSetAsideIsShownAndCleaned(t *testing.T) {
	h := newHosted(t, hosting{})
	r := h.leave("1", factory.Blocked, 0)
	h.put(filepath.Join(r.Sandbox(), "mine.txt"))
	aside := factory.AsidePath(h.repo, r.ID)
	must(t, os.Rename(r.Sandbox(), aside))
	h.whileDown(func() {
		h.editStored(r.ID, func(r *run.Run) {
			runtest.Edit(r, func(f *run.Feature) {
				f.Successor = "ff-00000002"
				f.SetAside = true
			})
		})
	})
	contains(t, h.changes(r.ID, "").Files.Listing(), "mine.txt")
	h.decisions(h.Cleaner.Clean(h.ctx, run.Principal{}, r.ID))("set-aside 1 goes", "transcript 1 goes")
	h.stand(false, aside)
}

// moveStateDirectory moves it while the service is down, and starts the service there.
func (r *rig) moveStateDirectory(to string) {
	r.t.Helper()
	r.whileDown(func() {
		must(r.t, os.Rename(r.cfg.Settings.Dir.Path, to))
		r.cfg.Settings.Dir.Path = to
	})
}

func TestARunKeepsItsWorkAndWaitsWhileTheStateDirectoryIsElsewhere(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.Park}))
	parked := r.ends(r.start("42", run.Options{}), run.NeedsHuman, "")
	mine := filepath.Join(parked.Sandbox(), "mine.txt")
	must(t, os.WriteFile(mine, nil, 0o600))
	first := r.View.Dir.Path

	r.moveStateDirectory(first + ".new")
	r.resume(parked.ID)
	held := r.until(parked.ID, func(r run.Run) bool { return r.Queueing.Told != "" || r.State == run.Ended })
	contains(t, held.Prerequisites.PreflightFailure, parked.FactoryRoot(), "Move the state directory back")

	r.pause()
	r.moveStateDirectory(first)
	_, err := os.Stat(mine)
	must(t, err)
	r.unpause()
	r.ends(parked.ID, run.Completed, "")
}

func TestARunKeepsACheckoutThatTheJournalHasForgotten(t *testing.T) {
	r := newRig(t, sim.Script{})
	r.pause()
	id := r.start("42", run.Options{})
	mine := filepath.Join(factory.SandboxPath(r.View.Dir.OwnCheckout(id), "42"), "mine.txt")
	must(t, os.MkdirAll(filepath.Dir(mine), 0o700))
	must(t, os.WriteFile(mine, nil, 0o600))
	r.restart() // A run that has only just been admitted is not checked again.
	r.unpause()
	held := r.until(id, func(r run.Run) bool { return r.Queueing.Told != "" || r.State == run.Ended })
	contains(t, held.Prerequisites.PreflightFailure, "the leftover sandbox")
	_, err := os.Stat(mine)
	must(t, err)
}

func TestCleanAllLeavesASandboxThatHasMovedWithTheStateDirectory(t *testing.T) {
	h := newHosted(t, hosting{})
	play := sim.Play{Git: true, Mishaps: []sim.Mishap{{At: "build-api", Kind: sim.EndBlocked}}}
	must(t, h.prime.SetScript(sim.Script{Default: play}))
	blocked := h.ends(h.start("42", run.Options{}), run.Blocked, "")
	h.put(filepath.Join(blocked.Sandbox(), "mine.txt"))
	h.moveStateDirectory(h.View.Dir.Path + ".new")
	_, err := h.Cleaner.CleanAll(h.ctx, run.Principal{}, func(run.Run) bool { return true })
	must(t, err)
	h.stand(true, filepath.Join(factory.SandboxPath(h.View.Dir.OwnCheckout(blocked.ID), "42"), "mine.txt"))
}
