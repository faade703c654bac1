package supervisor_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/profiles"
)

var rename = sim.Rule{Run: sim.Commit("name.txt", "basket\n"), Say: "All set.\nDONE: renamed cart to basket"}

// renameAgain is what a reviser does when changes are asked for at its gate.
var renameAgain = sim.Rule{When: "asks for changes", Run: sim.Commit("name.txt", "trolley\n")}

// loopingReviser calls tools until it is stopped.
var loopingReviser = sim.Play{Pace: time.Millisecond, Mishaps: []sim.Mishap{{At: "revised", Kind: sim.ToolLoop}}}

func TestARevisionIsPushedAndReportedInOneComment(t *testing.T) {
	inHostedDialects(t, hosting{Play: revisers(rename)}, func(t *testing.T, h *hosted) {
		parent := h.opened()
		before := h.tip()
		got := h.ends(h.revise(parent, "Rename cart to basket"), run.Completed, "")

		v := got.Revision()
		ofParent := got.IsRevision() && got.Parent() == parent
		if !ofParent || !v.Pushed || !v.Verified || v.Head != h.tip() || v.Summary != "renamed cart to basket" {
			t.Errorf("got %+v of %s, with the branch at %s", v, got.Parent(), h.tip())
		}
		if built := h.git(h.origin, "rev-parse", branch+"^"); built != before {
			t.Errorf("it builds on %s, want %s", built, before)
		}
		h.said("Revised in " + v.Head[:7] + " (1 file changed, 1 insertion(+)): renamed cart to basket")
		contains(t, h.told("## Task\nRename cart to basket")[0], "## What the pull request is for\n> ", "> src/42/")
		if _, err := os.Stat(h.View.Dir.Clone(got.ID)); err == nil {
			t.Error("its clone is left")
		}
		h.noProcesses()
	})
}

// revising returns a revision that is on its way to a point that is held.
func (h *hosted) revising(point string) string {
	h.t.Helper()
	parent := h.opened()
	h.hold(point)
	return h.revise(parent, "Rename cart to basket")
}

func TestARevisionThatPushesNothingSaysSo(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(
		sim.Rule{When: "Rename", Say: "DONE: it has that name already, @maintainer"},
		sim.Rule{When: "Port", Run: sim.Commit("half.txt", "half\n"), Say: "STUCK: there is no such platform"},
		sim.Rule{When: "It is Plan 9", Run: sim.Commit("rest.txt", "rest\n"), Say: "DONE: ported"},
	)})
	parent := h.opened()
	before := h.tip()
	if got := h.ends(h.revise(parent, "Rename it"), run.Completed, ""); got.Revision().Pushed {
		t.Errorf("got %+v", got.Revision())
	}
	stuck := h.ends(h.revise(parent, "Port it"), run.Blocked, "there is no such platform")
	h.stillAt(before)
	const unchanged = "Nothing was changed: it has that name already, @\u200bmaintainer"
	const undone = "Nothing was pushed, because this could not be done: there is no such platform"
	h.said(unchanged, undone)

	_, err := h.Admitter.Resume(h.ctx, operator, stuck.ID, "It is Plan 9")
	must(t, err)
	h.ends(stuck.ID, run.Completed, "")
	h.has("half.txt", "rest.txt")
	h.told("Rename it", "Port it", "It is Plan 9")
	h.said(unchanged, undone, "Revised in ")
}

func TestRevisionsTakeTurnsAndTheSameWordsJoin(t *testing.T) {
	h := newHosted(t, hosting{})
	first := h.revising("bootstrap")
	var second string
	h.at("bootstrap", func() {
		parent := new(h.now(first)).Parent()
		second = h.revise(parent, "Use cents")
		same, err := h.Admitter.Revise(h.ctx, operator, parent, " Rename cart\nto basket")
		if same.Run.ID != first || same.How != admission.Joined {
			t.Errorf("the same words gave %s, %s, %v", same.Run.ID, same.How, err)
		}
		if position := h.View.Queue.Plan().Queued[second]; position.Why != queue.Revising {
			t.Errorf("the second stands at %+v", position)
		}
	})
	a := new(h.ends(first, run.Completed, "")).Revision()
	b := new(h.ends(second, run.Completed, "")).Revision()
	if b.Cloned != a.Head || b.Head != h.tip() {
		t.Errorf("%+v does not build on %+v", b, a)
	}
	h.said("Revised", "Revised")
}

// rewrite edits a run's record, as a crash or a driver could have left it.
func (h *hosted) rewrite(id string, edit func(*run.Run)) {
	h.t.Helper()
	h.whileDown(func() { h.editStored(id, edit) })
}

// editStored edits a run in the journal. The service must be down.
func (r *rig) editStored(id string, edit func(*run.Run)) {
	r.t.Helper()
	j, err := journal.Open(r.View.Dir.Journal())
	must(r.t, err)
	defer j.Close()
	stored, err := j.Run(id)
	must(r.t, err)
	edit(&stored)
	must(r.t, j.Save(stored, nil, ""))
}

func TestOnlyARunsOwnOpenPullRequestIsRevised(t *testing.T) {
	h := newHosted(t, hosting{Play: sim.Play{Mishaps: []sim.Mishap{{At: "story", Kind: sim.Hold}}}})
	refuses := func(id, why string) {
		t.Helper()
		_, err := h.Admitter.Revise(h.ctx, operator, id, "Use cents")
		refused(t, err, why)
	}
	id := h.start("42", run.Options{})
	h.await(sim.Held, "42")
	refuses(id, "no pull request to revise yet")
	must(t, h.prime.Release("42"))
	own := new(h.ends(id, run.Completed, "")).PullRef().URL
	_, err := h.Admitter.Revise(h.ctx, operator, id, " ")
	refused(t, err, "the text is missing")

	h.git(h.origin, "branch", "theirs", branch)
	theirs, err := h.site.Open(hubsim.NewPull{Title: "Theirs", Head: "theirs", Base: "main"})
	must(t, err)
	for link, why := range map[string]string{
		"": "has no pull request",
		"https://github.example/example/shop/issues/1": "not the address of a pull request",
		"https://github.example/example/shop/pull/2":   "is not from this run's branch",
		"https://github.example/other/bank/pull/3":     "the token may not read",
	} {
		h.rewrite(id, func(r *run.Run) { runtest.EditBuild(r, func(b *run.Build) { b.Skill.PRURL = link }) })
		refuses(id, why)
	}
	if asked := h.requests("bank"); len(asked) > 0 || len(theirs.CommentsBy(hubsim.Login)) > 0 {
		t.Errorf("a driver's link was followed: %+v", asked)
	}

	h.rewrite(id, func(r *run.Run) { runtest.EditBuild(r, func(b *run.Build) { b.Skill.PRURL = own }) })
	h.site.Pull(1).Close()
	refuses(id, "is closed")
	h.rewrite(id, func(r *run.Run) {
		runtest.EditBuild(r, func(b *run.Build) { b.Skill.PRURL = strings.TrimSuffix(own, "1") + "2" })
		runtest.EditBuild(r, func(b *run.Build) { b.Skill.Branch = "theirs" })
	})
	_, err = theirs.Merge(hubsim.Squash)
	must(t, err)
	refuses(id, "has been merged")
	h.told()
}

func TestTheSessionAndTheScriptsHaveNoTokenAgentOrRemote(t *testing.T) {
	dump := func(name string) string { return `{ env; git remote -v; git config --list; } > "$HOME/` + name + `"` }
	h := newHosted(t, hosting{
		Hosted: sim.Hosted{Bootstrap: dump("bootstrap"), Verify: dump("verify")},
		Play:   revisers(sim.Rule{Run: dump("session") + "; " + sim.Commit(".factory.json", `{"verify": "false"}`)}),
	}, environ(
		"SSH_AUTH_SOCK=/nonexistent/agent", "GITHUB_TOKEN=another-token-0123456789",
		"DEPLOY=x-access-token:"+token, "MODEL_KEY=stays",
	))
	// It completes, since the base's verify is the one that is run.
	h.ends(h.revise(h.opened(), "Have verify fail"), run.Completed, "")
	for _, name := range []string{"bootstrap", "session", "verify"} {
		dumped, err := os.ReadFile(filepath.Join(h.home, name))
		must(t, err)
		contains(t, string(dumped), "MODEL_KEY=stays")
		for _, hidden := range []string{token, "another-token", "SSH_AUTH_SOCK", h.origin} {
			if strings.Contains(string(dumped), hidden) {
				t.Errorf("%s saw %s", name, hidden)
			}
		}
	}
}

func TestABrokenBootstrapCostsNoModelCall(t *testing.T) {
	const password = "correct-horse"
	const bootstrap = `[ -e "$HOME/mended" ] || { echo "no database for $DB_PASSWORD"; exit 3; }`
	h := newHosted(t, hosting{Hosted: sim.Hosted{Bootstrap: bootstrap}}, environ("DB_PASSWORD="+password))
	got := h.ends(h.revise(h.opened(), "Use cents"), run.NeedsHuman, "bootstrap exited with 3: no database")
	if got.Session().Count > 0 || got.Spend.Used.Cost > 0 {
		t.Errorf("it had %d sessions, and used %+v", got.Session().Count, got.Spend.Used)
	}
	h.told()
	h.nowhere(password)

	must(t, os.WriteFile(filepath.Join(h.home, "mended"), nil, 0o600))
	h.resume(got.ID)
	h.ends(got.ID, run.Completed, "")
	h.told("Use cents")
}

func TestWorkThatCannotBePushedGoesBackToTheSession(t *testing.T) {
	inHostedDialects(t, hosting{
		Hosted: sim.Hosted{Verify: "[ -e fix.txt ] || { echo want 2, got 3; false; }"},
		Play: revisers(
			sim.Rule{When: "uncommitted work", Run: "rm scratch"},
			sim.Rule{When: "verify fails", Run: repair.Run, Say: "DONE: renamed it, and counted to two"},
			sim.Rule{Run: rename.Run + "; touch scratch"},
		),
	}, func(t *testing.T, h *hosted) {
		h.ends(h.revise(h.opened(), "Rename it"), run.Completed, "")
		h.told("Rename it", "> ?? scratch", "> want 2, got 3")
		h.has("name.txt", "fix.txt")
		contains(t, h.said("Revised")[0].Body, "renamed it, and counted to two")
	})
}

func TestARewrittenBranchIsNeverPushed(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(sim.Rule{When: "Squash", Run: "git commit --amend -m Squashed"}, sim.Rule{})})
	parent := h.opened()
	before := h.tip()
	const why = "does not build on the pull request's head, and the driver did not mend that"
	h.ends(h.revise(parent, "Squash it"), run.NeedsHuman, why)
	h.told("Squash it", "on top of "+before)
	h.stillAt(before)
}

func TestWhatAPersonDoesMeanwhileStays(t *testing.T) {
	t.Parallel()
	t.Run("a commit is merged in and verified", func(t *testing.T) {
		verify := pauseAt("verify") + `; ls > "$HOME/verified"`
		h := newHosted(t, hosting{Hosted: sim.Hosted{Verify: verify}, Play: revisers(rename)})
		id := h.revising("verify")
		var theirs string
		h.at("verify", func() { theirs = h.push(branch, "theirs.txt", "mine\n") })
		h.ends(id, run.Completed, "")
		h.git(h.origin, "merge-base", "--is-ancestor", theirs, branch)
		verified, err := os.ReadFile(filepath.Join(h.home, "verified"))
		must(t, err)
		contains(t, string(verified), "theirs.txt", "name.txt")
		h.told("Rename")
		h.said("Revised in " + h.tip()[:7] + " (1 file changed")
	})
	for why, act := range map[string]func(*hosted){
		"conflicts with this revision in name.txt": func(h *hosted) { h.push(branch, "name.txt", "trolley\n") },
		"was rewound":     func(h *hosted) { h.git(h.origin, "update-ref", "refs/heads/"+branch, branch+"^") },
		"is closed":       func(h *hosted) { must(h.t, h.site.Pull(1).DeleteBranch()) },
		"has been merged": (*hosted).merge,
	} {
		t.Run(why, func(t *testing.T) {
			h := newHosted(t, hosting{Play: revisers(rename)})
			id := h.revising("verify")
			var theirs string
			h.at("verify", func() {
				act(h)
				theirs = h.tip()
			})
			got := h.ends(id, run.NeedsHuman, why)
			h.stillAt(theirs)
			h.said()
			contains(t, h.git(h.View.Dir.WorkDir(got), "show", "HEAD:name.txt"), "basket")
		})
	}
}

func TestAGatedRunsRevisionIsPushedOnlyOnApprovalOfItsDiff(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(renameAgain, rename)})
	parent := h.opened()
	h.rewrite(parent, func(r *run.Run) { r.Profile.Mode = profiles.Gated })
	before := h.tip()
	id := h.revise(parent, "Rename it")
	shows := func(seq int, line string) {
		t.Helper()
		if wait := h.waiting(id, seq); wait.Gate != run.PushGate || h.View.Queue.Load().Busy > 0 {
			t.Errorf("it waits at %+v, under %+v", wait, h.View.Queue.Load())
		}
		diff, err := h.View.Storage.Artifact(h.now(id), run.DiffArtifact)
		must(t, err)
		contains(t, diff, line)
		h.stillAt(before)
		h.noProcesses()
	}
	shows(1, "+basket")
	h.command(id, run.Answer{Decision: run.Changes, Text: "Call it trolley"})
	shows(2, "+trolley")
	_, err := h.Commands.Apply(operator, id, run.Answer{Decision: run.Approve, Seq: 1})
	refused(t, err, "was not for what")
	h.command(id, run.Answer{Decision: run.Stop, Text: "not today"})
	h.ends(id, run.Cancelled, "stopped at the push gate: not today")

	h.resume(id)
	shows(3, "+trolley")
	h.restart()
	h.command(id, run.Answer{Decision: run.Approve, Seq: 3})
	h.stillAt(new(h.ends(id, run.Completed, "")).Revision().Head)
	h.told("Rename it", "Call it trolley")
	h.said("Revised")
}

func TestASteerReachesARevisionUntilItIsPushed(t *testing.T) {
	h := newHosted(t, hosting{Play: revisers(
		sim.Rule{When: "Add docs", Run: sim.Commit("docs.txt", "docs\n")},
		sim.Rule{When: "Add tests", Run: sim.Commit("tests.txt", "tests\n")},
		slow(rename),
	)})
	id := h.revising("edit")
	h.hold("verify")
	h.at("edit", func() { h.command(id, run.Steer{Text: "Add docs"}) })
	h.at("verify", func() { h.command(id, run.Steer{Text: "Add tests"}) })
	h.ends(id, run.Completed, "")
	h.told("Rename", "Add docs", "Add tests")
	h.has("name.txt", "docs.txt", "tests.txt")
	h.said("Revised")
}

func TestACancelStopsARevisionAnywhereAndAResumeGoesOnFromThere(t *testing.T) {
	t.Parallel()
	for point, told := range map[string][]string{
		"bootstrap": {"Rename"},
		"edit":      {"Rename", "is not finished"},
		"verify":    {"Rename"},
	} {
		t.Run(point, func(t *testing.T) {
			play := revisers(rename)
			if point == "edit" {
				play.Mishaps = []sim.Mishap{{At: "revised", Kind: sim.Hold}}
			}
			h := newHosted(t, hosting{Play: play})
			id := h.revising(point)
			before := h.tip()
			cancel := func() {
				h.command(id, run.Cancel{})
				h.ends(id, run.Cancelled, "by the operator")
			}
			if point == "edit" {
				h.await(sim.Held, branch)
				cancel()
				must(t, h.prime.Release(branch))
			} else {
				h.at(point, cancel)
			}
			h.stillAt(before)
			h.noProcesses()
			h.resume(id)
			h.ends(id, run.Completed, "")
			h.has("name.txt")
			h.told(told...)
			h.said("Revised")
		})
	}
}

func TestARevisionHasTheCapsOfItsParent(t *testing.T) {
	h := newHosted(t, hosting{Play: loopingReviser})
	parent := h.start("42", run.Options{Budget: profiles.Budget{Turns: 40}})
	h.ends(parent, run.Completed, "")
	before := h.tip()
	if got := h.ends(h.revise(parent, "Use cents"), run.OutOfBudget, "40 turns"); got.Spend.Used.Turns < 40 {
		t.Errorf("it had only %+v, although its budget is its own", got.Spend.Used)
	}
	h.stillAt(before)
	h.noProcesses()
}

func TestARevisionSurvivesARestartAtEveryStage(t *testing.T) {
	inHostedDialects(t, hosting{Play: revisers(slow(rename))}, func(t *testing.T, h *hosted) {
		id := h.revising("bootstrap")
		restart := func() { h.restart() }
		failing := func(stage run.Stage) {
			h.until(id, func(r run.Run) bool { return r.Revision().Stage == stage && !r.Revision().Failing.IsZero() })
		}
		h.hold("edit")
		h.hold("verify")
		h.at("bootstrap", restart)
		h.at("edit", restart)
		h.at("verify", func() { h.whileDown(func() { h.hub.SetOutage(true) }) })
		failing(run.Pushing)
		_, err := h.Commands.Apply(operator, id, run.Steer{Text: "Add docs"})
		refused(t, err, "nobody would read that")
		h.whileDown(func() {
			h.hub.SetOutage(false)
			h.hub.LoseReply()
		})
		failing(run.Commenting)
		// A crash can also take the record of a push that has landed.
		h.rewrite(id, func(r *run.Run) {
			runtest.Edit(r, func(v *run.Revision) {
				v.Stage = run.Pushing
				v.Pushed = false
				v.Failing = time.Time{}
			})
		})

		if got := h.ends(id, run.Completed, ""); !got.Revision().Pushed || got.Session().Count != 1 {
			t.Errorf("got %+v after %d sessions", got.Revision(), got.Session().Count)
		}
		h.told("Rename")
		h.said("Revised in " + h.tip()[:7])
	})
}

func TestARevisersCrashLosesNoCommit(t *testing.T) {
	crashing := sim.Play{Rules: []sim.Rule{rename}, Mishaps: []sim.Mishap{{At: "revised", Kind: sim.CrashWorker}}}
	inHostedDialects(t, hosting{Play: crashing}, func(_ *testing.T, h *hosted) {
		h.ends(h.revise(h.opened(), "Rename it"), run.Completed, "")
		h.has("name.txt")
		h.told("Rename it", "is not finished")
	})
}

func TestALastWordThatCameBeforeASteerEndsNothing(t *testing.T) {
	h := newHosted(t, hosting{Play: sim.Play{
		Rules:   []sim.Rule{{When: "Add docs", Run: pauseAt("edit"), Say: "DONE: renamed and documented"}, rename},
		Mishaps: []sim.Mishap{{At: "revised", Kind: sim.Hold}},
	}})
	id := h.revising("edit")
	worker := h.await(sim.Held, branch).PID
	h.command(id, run.Steer{Text: "Add docs"})
	_, err := h.prime.Await(h.ctx, func(e sim.Entry) bool { return e.Kind == sim.Prompt && strings.Contains(e.Text, "Add docs") })
	must(t, err)
	must(t, h.prime.Release(branch))
	h.at("edit", func() { must(t, syscall.Kill(worker, syscall.SIGKILL)) })
	if got := new(h.ends(id, run.Completed, "")).Revision().Summary; got != "renamed and documented" {
		t.Errorf("it ended on %q", got)
	}
}

func TestTheDiffOfARevisionHidesASecretOfSeveralLines(t *testing.T) {
	leak := sim.Rule{Run: `printf '%s\n' "$SIGNING_SECRET" >leak.txt; git add .; git commit -qm Edit`}
	h := newHosted(t, hosting{Play: revisers(leak)}, environ("SIGNING_SECRET=firstlineAAAA1111bbbb\nsecondlineCCCC2222dddd"))
	parent := h.opened()
	h.rewrite(parent, func(r *run.Run) { r.Profile.Mode = profiles.Gated })
	id := h.revise(parent, "Add the file")
	h.waiting(id, 1)
	r := h.now(id)
	text, err := h.View.Storage.Artifact(r, run.DiffArtifact)
	if err != nil || !strings.Contains(text, "+[redacted]") || strings.Contains(text, "2222") {
		t.Errorf("got %q, %v", text, err)
	}
}
