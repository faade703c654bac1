package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	githubsim "feature-factory/prime/github/sim"
)

// An upgrade is a machine on which a released program is the service, until the present one takes its place.
type upgrade struct {
	*rig.Rig
	config   string // the part of config.yaml that both programs read
	release  rig.Release
	released *rig.Rig // runs the released program's commands
}

// newUpgrade starts no service, so that a test can first put the repository on GitHub.
func newUpgrade(t *testing.T, release rig.Release, script primesim.Script) *upgrade {
	t.Helper()
	r := rig.OnSimulatedMesh(t, script)
	r.ReplaceGH()
	return &upgrade{Rig: r, release: release, config: "max_runs: 2"}
}

func (u *upgrade) startReleased() {
	u.TB.Helper()
	u.WriteFile(u.Paths.Config, u.config) // The released program refuses the key confine.
	u.released = u.Running(u.release.Program(u.TB))
	u.Service = u.released.Launch()
	rig.AwaitPeer(u.TB, u.Mesh)
}

// takeOver kills the released service and starts the present one, which must show every run as the released one did.
func (u *upgrade) takeOver() {
	u.TB.Helper()
	before := snapshotRuns(u.released)
	oldGuard := u.GuardPID()
	u.Service.Signal(syscall.SIGKILL)
	u.Configure(u.config)
	u.Start()
	u.AwaitGuard(oldGuard)

	backup := filepath.Join(u.Paths.State, fmt.Sprintf("journal.v%d.db", u.release.Journal))
	if _, err := os.Stat(backup); err != nil {
		u.TB.Errorf("the journal was not copied first: %v", err)
	}
	after := snapshotRuns(u.Rig)
	if len(after) != len(before) {
		u.TB.Errorf("there were %d runs, and there are %d", len(before), len(after))
	}
	for id, old := range before {
		u.wantWhole(id, old, after[id])
	}
}

// A runSnapshot is what the doors show of one run.
type runSnapshot struct {
	fields   map[string]any // of its JSON, by paths such as "budget.turns"
	timeline []event
}

func snapshotRuns(r *rig.Rig) map[string]runSnapshot {
	r.TB.Helper()
	agent := connectMCP(r)
	defer agent.Close()
	snapshots := map[string]runSnapshot{}
	for _, run := range r.List() {
		var object map[string]any
		r.Decode(&object, "status", run.ID, "--json")
		events := agent.call("wait_run", toolArgs{"run": run.ID, "cursor": 0, "timeout": 0}).Events
		if len(events) == 0 && run.State != "queued" {
			r.TB.Errorf("%s has no timeline", run.ID)
		}
		snapshots[run.ID] = runSnapshot{fields: flatten(object), timeline: events}
	}
	return snapshots
}

func flatten(object map[string]any) map[string]any {
	fields := map[string]any{}
	for name, value := range object {
		inner, isObject := value.(map[string]any)
		if !isObject {
			fields[name] = value
			continue
		}
		for path, value := range flatten(inner) {
			fields[name+"."+path] = value
		}
	}
	return fields
}

// wantWhole checks that the present program shows all that the released one showed of a run. It may show more.
func (u *upgrade) wantWhole(id string, old, now runSnapshot) {
	u.TB.Helper()
	for path, was := range old.fields {
		is := now.fields[path]
		switch {
		case path == "remedy":
			// It is worded anew each time.
		case path == "budget.cost_usd" && was == 0.0:
			// Version 1 had no default cap on cost, and the upgrade gives its runs one.
		case old.fields["state"] == "working" && slices.Contains([]string{"phase", "detail", "slices"}, path):
			// The released service may not have polled the driver's last step.
		case old.fields["state"] != "ended" && (path == "spent.seconds" || path == "total.seconds"):
			// A service counts a live run's time at each poll, and stores it only with the next change.
		case strings.HasPrefix(path, "spent.") || strings.HasPrefix(path, "total."):
			if amount, ok := is.(float64); !ok || amount < was.(float64) {
				u.TB.Errorf("%s: %s has fallen from %v to %v", id, path, was, is)
			}
		case !cmp.Equal(was, is):
			u.TB.Errorf("%s: %s was %v, and is %v", id, path, was, is)
		}
	}
	kept := now.timeline[:min(len(old.timeline), len(now.timeline))]
	// Version 1 gave a start the run's title as its text, which later versions do not show.
	sameEvent := func(a, b event) bool {
		return a.Seq == b.Seq && a.Kind == b.Kind && (a.Text == b.Text || a.Kind == "started")
	}
	if diff := cmp.Diff(old.timeline, kept, cmp.Comparer(sameEvent)); diff != "" {
		u.TB.Errorf("%s: its timeline has changed (-released +present):\n%s", id, diff)
	}
}

// approve has Alice approve each of those gates of a run when she is asked.
func (u *upgrade) approve(id string, gates ...string) {
	u.TB.Helper()
	for _, gate := range gates {
		rig.Approve(u.TB, u.Alice, rig.AwaitText(u.TB, u.Alice, `^`+id+` waiting: approve the `+gate))
	}
}

var holdAtSpec = rig.Meeting("spec", primesim.Hold)

func TestAnUpgradeAdoptsEndedWaitingWorkingAndQueuedRuns(t *testing.T) {
	t.Parallel()
	releases := map[string]rig.Release{"from version 1": rig.Release1, "from version 3": rig.Release3}
	rig.Together(t, releases, func(t *testing.T, release rig.Release) {
		u := newUpgrade(t, release, primesim.Script{Plays: map[string]primesim.Play{
			"3": holdAtSpec,
			"5": rig.Meeting("build-api", primesim.Park),
		}})
		u.startReleased()
		u.Exchange(u.Alice, "#1", ` completed: `)
		u.Exchange(u.Alice, "#5", ` needs-human: `)
		waiting := u.Ask(u.Alice, "--gated #2")
		oldQuestion := rig.AwaitText(t, u.Alice, `waiting: approve the story\?`)
		working, _ := u.AskHeld("--max-cost 7", "3")
		queued, _ := u.AskQueued("4")

		// The present program must not migrate the journal under the released one.
		rig.Match(t, u.Says("doctor"), "an older version of the service is running")
		u.Exchange(u.Alice, "status #4", ` queued: place 1`)

		u.takeOver()
		u.Exchange(u.Alice, "#1", `(?s) completed: .*earlier run's result`)
		for issue, want := range map[string]float64{"2": 100, "3": 7, "4": 100} {
			if got := u.Status(issue).Budget.Cost; got != want {
				t.Errorf("run %s has a cap of $%v, want $%v", issue, got, want)
			}
		}
		rig.Approve(t, u.Alice, oldQuestion)
		u.approve(u.Status("2").ID, "brief", "pre_pr")
		u.Release("3")
		for _, ask := range []string{waiting, working, queued} {
			rig.AwaitAck(t, u.Alice, ask, ` completed: `)
		}
		u.Exchange(u.Alice, "#5", `^`+u.Status("5").ID+` completed: `) // Asking again resumes it.

		// Each run has its request, one has three answers, and one has a resume.
		u.WantPrompts(5 + 3 + 1)
		u.WantTidy()
	})
}

// Version 1 could neither follow nor revise a pull request, so these two tests start from version 3 only.
func TestAnUpgradeAdoptsFollowingRuns(t *testing.T) {
	t.Parallel()
	repairer := rig.Meeting("revise", primesim.Hold)
	repairer.Rules = []primesim.Rule{rig.Repairs}
	u := newUpgrade(t, rig.Release3, primesim.Script{
		Default: primesim.Play{Publish: true},
		Plays:   map[string]primesim.Play{"feature/2": repairer},
	})
	github := u.Host(githubsim.Options{CI: func(b githubsim.Build) []githubsim.Job {
		if b.Branch == "feature/2" {
			return rig.RedUntilFixed(b)
		}
		return rig.Green(b)
	}})
	github.Hosted.SetPermission("maintainer", "write")
	bob := u.Join("bob")
	u.startReleased()

	// The first run has dealt with a comment, and waits for its merge.
	awaitsMerge := u.Ask(u.Alice, "--until merged #1")
	published := rig.AwaitText(t, u.Alice, ` following: its pull request is `).Text
	firstID := rig.RunID.FindString(published)
	firstLink := rig.Match(t, published, `https://\S+`)
	first := github.Pull(t, firstLink)
	opened := first.Head()
	first.Comment("maintainer", "Rename the flag")
	// The second is in the middle of a repair, and the third waits for its reviewer.
	repairing := u.Ask(u.Alice, "--until green #2")
	reviewed := u.Ask(u.Alice, "--until green --reviewer bob #3")
	u.Await(primesim.Held, "feature/2")
	u.released.AwaitState(u.revisionOf(u.released.Status("2").PRURL).ID, "working")
	oldQuestion := rig.AwaitText(t, bob, ` review: please review `)
	rig.Eventually(t, "the first run's revision to be green", func() bool {
		pull := u.released.Status(firstID).Pull
		return pull.Head != opened && pull.Head == first.Head() && pull.Checks == "green" && pull.Revising == ""
	})
	comments := github.Comments(t, firstLink)

	u.takeOver()
	rig.Approve(t, bob, oldQuestion)
	u.Release("feature/2")
	_, err := first.Merge(githubsim.Squash)
	rig.Must(t, err)
	rig.AwaitAck(t, u.Alice, reviewed, `(?s) completed: .*bob`)
	rig.AwaitAck(t, u.Alice, repairing, `(?s) completed: .*was green on .* 1 of 3 rounds used`)
	rig.AwaitAck(t, u.Alice, awaitsMerge, `(?s)^`+firstID+` completed: .*merged`)

	if !u.Origin.Has("feature/2", rig.FixFile) {
		t.Error("the repair was not pushed")
	}
	if now := github.Comments(t, firstLink); !slices.Equal(now, comments) {
		t.Errorf("the comment was answered with %q, and now with %q", comments, now)
	}
	if asked := strings.Count(fmt.Sprint(bob.Received()), "please review"); asked != 1 {
		t.Errorf("the reviewer was asked %d times", asked)
	}
	rig.Match(t, u.Output("digest"), `Order in which to merge: 2 of 2 open pull requests`)
	u.WantPrompts(3 + 2) // Each run has its request, and two of them one revision.
	u.WantTidy()
}

// revisionOf returns the one revision of a pull request, as the released program shows it.
func (u *upgrade) revisionOf(link string) rig.Run {
	u.TB.Helper()
	revisions := slices.DeleteFunc(u.released.List(), func(run rig.Run) bool {
		return run.Kind != "revision" || run.PRURL != link
	})
	if len(revisions) != 1 {
		u.TB.Fatalf("%s has the revisions %+v, want one", link, revisions)
	}
	return revisions[0]
}

func TestAnUpgradeAdoptsWaitingWorkingAndQueuedRevisions(t *testing.T) {
	t.Parallel()
	addsNote := []primesim.Rule{{When: "Add a note", Run: primesim.Commit("note.md", "A note.\n"), Say: "DONE: added a note"}}
	held := rig.Meeting("revise", primesim.Hold)
	held.Rules = addsNote
	u := newUpgrade(t, rig.Release3, primesim.Script{
		Default: primesim.Play{Publish: true, Rules: addsNote},
		Plays:   map[string]primesim.Play{"feature/2": held},
	})
	github := u.Host(githubsim.Options{})
	u.config = "max_runs: 1" // A revision at its gate has no session, and holds no slot.
	u.startReleased()

	// The first run is gated, so its revision waits before it pushes.
	gated := u.Ask(u.Alice, "--gated #1")
	u.approve(`ff-\w+`, "story", "brief", "pre_pr")
	links := map[string]string{"1": rig.Match(t, rig.AwaitAck(t, u.Alice, gated, ` completed: `), `https://\S+`)}
	for _, issue := range []string{"2", "3"} {
		links[issue] = rig.Match(t, u.Exchange(u.Alice, "#"+issue, ` completed: `), `https://\S+`)
	}
	asks := map[string]string{}
	asks["1"] = u.Ask(u.Alice, "revise #1 Add a note")
	oldQuestion := rig.AwaitText(t, u.Alice, ` waiting: approve the push`)
	asks["2"] = u.Ask(u.Alice, "revise #2 Add a note")
	u.Await(primesim.Held, "feature/2")
	u.released.AwaitState(u.revisionOf(links["2"]).ID, "working")
	asks["3"] = u.Ask(u.Alice, "revise #3 Add a note")
	rig.AwaitText(t, u.Alice, `^ff-\w{8} queued: `)

	u.takeOver()
	if u.Origin.Has("feature/1", "note.md") {
		t.Error("a revision was pushed before it was approved")
	}
	rig.Approve(t, u.Alice, oldQuestion)
	u.Release("feature/2")
	for issue, link := range links {
		rig.AwaitAck(t, u.Alice, asks[issue], ` completed: `+link+`\nPushed \w{7} .*: added a note`)
		if comments := github.Comments(t, link); len(comments) != 1 || !u.Origin.Has("feature/"+issue, "note.md") {
			t.Errorf("the branch of #%s lacks the note, or its comments are not one: %q", issue, comments)
		}
	}
	u.WantPrompts(3 + 3 + 3) // Each run and each revision has its request, and the gated run has three answers.
	u.WantTidy()
}

func TestAnOlderServiceWhoseStateIsDeletedCanBeStopped(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, rig.Release3, primesim.Script{})
	u.startReleased()
	deleteState(u.Rig)
	rig.Match(t, u.Output("service", "stop"), `^Stopped`)
	rig.Eventually(t, "the service to be gone", u.Service.HasExited)
}

func TestStoppingWorksBetweenAnInstallAndTheRestart(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, rig.Release3, primesim.Script{Default: holdAtSpec})
	u.startReleased()
	first, _ := u.AskHeld("", "1")
	second, _ := u.AskHeld("", "2")
	third, _ := u.AskQueued("3")
	fourth, _ := u.AskQueued("4")

	rig.Match(t, u.Output("status"), `2 of 2 slots busy, 2 queued`)
	rig.Match(t, u.Output("list"), `#4 +place 2`)
	rig.Match(t, u.Output("pause"), `paused until`)
	u.Output("cancel", "4")
	rig.AwaitAck(t, u.Alice, fourth, ` cancelled: `)
	u.Output("cancel", "all")
	for _, ask := range []string{first, second, third} {
		rig.AwaitAck(t, u.Alice, ask, ` cancelled: `)
	}
	u.WantPrompts(2)
	rig.Match(t, u.Output("service", "stop"), `^Stopped`)
	u.WantNoProcesses()
}

func TestAnUpgradeKeepsSandboxesInTheUsersCheckout(t *testing.T) {
	t.Parallel()
	parks := rig.Meeting("build-api", primesim.Park)
	parks.Git = true
	u := newUpgrade(t, rig.Release3, primesim.Script{Default: parks, Plays: map[string]primesim.Play{"3": holdAtSpec}})
	u.startReleased()
	u.AskHeld("", "3")
	u.Exchange(u.Alice, "#1", ` needs-human: `)
	retried := rig.RunID.FindString(u.Exchange(u.Alice, "#2", ` needs-human: `))
	u.released.Output("pause")
	u.Ask(u.Alice, "retry "+retried)
	rig.AwaitText(t, u.Alice, `^ff-\w{8} queued: `)

	u.takeOver()
	for run, name := range map[string]string{"1": "1", retried: "retried." + retried} {
		if got, want := u.Status(run).Sandbox, factory.SandboxPath(u.Repo, name); got != want {
			t.Errorf("the sandbox of %s is %q, want %s", run, got, want)
		}
		rig.Match(t, u.Output("diff", run), `src/store.md`)
	}
	u.Output("resume", "all")
	u.Exchange(u.Alice, "#1", ` completed: `)
	retry := u.Status("2").ID
	u.AwaitState(retry, "ended")
	u.Output("clean", retried)
	if left := factory.Sandboxes(u.Repo); !slices.Equal(left, []string{"3"}) {
		t.Errorf("the user's checkout has the sandboxes %q", left)
	}
	if factory.HasRuns(u.Checkout(u.Status("1").ID)) || !factory.HasRuns(u.Checkout(retry)) {
		t.Error("the resumed run has a checkout of its own, or the run that was still queued has none")
	}
}
