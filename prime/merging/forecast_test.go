package merging_test

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

func TestTheOrderLeavesOutOneThatWouldSpoilOthers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.open("edit a 1 one; edit b 1 one")
	r.open("edit a 1 two")
	r.open("edit b 1 three").End.At = time.Now().Add(-20 * 24 * time.Hour) // That is before the digest's span.
	r.open("edit a 100 four")
	r.serve()
	s := r.shows("2 3 4 1:will-conflict[a b] 1x2[a] 1x3[b]")
	plan := s.Merges[0]
	if !plan.Order[0].Ready || plan.LeftOut[0].Repair != "run --until green "+id(1) || len(s.Pulls) != 3 {
		t.Errorf("got %+v", s)
	}

	_, err := r.site.Pull(1).Merge(hubsim.Squash) // The person does not take the advice.
	must(t, err)
	s = r.shows("4 2:conflict[a] 3:conflict[b] repair:2 repair:3")
	if broken := s.Needs[0].Broken; !broken.Conflict || fmt.Sprint(broken.Files) != "[a]" || broken.Repair == "" {
		t.Errorf("got %+v", broken)
	}
}

func TestRenamesAndFoldersCollide(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, second, trunk, want string }{
		"a renamed file":      {"git mv a z; edit z 1 one", "edit a 1 two", "", "1x2[z]"},
		"a renamed folder":    {"git mv lib pkg", "echo new > lib/new", "", "1x2[pkg/new]"},
		"a file and a folder": {"echo one > new", "mkdir new; echo two > new/file", "", "1x2[new]"},
		"a deleted file":      {"git rm -q a", "edit a 1 two", "", "1x2[a]"},
		"renamed on the trunk": {
			"edit a 1 one", "edit z 1 two", "git mv a z", "1x2[z]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.open(c.first)
			if c.trunk != "" {
				r.push("main", "main", c.trunk)
			}
			r.open(c.second)
			r.serve()
			if got := outline(r.digest(operator).Merges, nil); !strings.HasSuffix(got, c.want) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAConflictThatOnlySeveralMergesMakeIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// The folder counts as renamed only once both of its files have left it.
	r.open("git rm -q lib/x")
	r.open("mkdir pkg; git mv lib/y pkg/y")
	r.open("echo new > lib/new")
	r.serve()
	r.shows("1 2 3:will-conflict[pkg/new]")
}

func TestWhatIsNotReadyIsNotCalledSo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.openAs(hubsim.NewPull{Head: "feature/1", Base: "main", Draft: true}, "edit a 1 one")
	r.openAs(hubsim.NewPull{Head: "feature/slow", Base: "main"}, "edit b 1 two")
	red := r.open("touch bug")
	r.stack(red, "rm bug; edit c 1 four")
	r.open("edit c 50 five")
	r.serve()
	s := r.shows("5 1[draft] 2[checks-pending] 3:red 4:below-not-in-order repair:3")
	if order := s.Merges[0].Order; !order[0].Ready || order[1].Ready || order[2].Ready {
		t.Errorf("got %+v", order)
	}
	reply, err := r.desk.Do(t.Context(), operator, desk.Command{Verb: desk.Status, Run: red.ID})
	if err != nil || reply.Runs[0].Broken == nil {
		t.Errorf("its status is %+v: %v", reply, err)
	}
	r.site.Pull(1).MarkReady()
	r.site.Release()
	r.site.Pull(3).Close()
	r.shows("1 2 5 4:below-not-in-order")
}

func TestAStackIsMergedFromTheBottom(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.open("edit c 1 one")
	bottom := r.open("edit a 1 two; echo two > scaffold")
	middle := r.stack(bottom, "edit a 1 three; rm scaffold")
	r.stack(middle, "edit a 1 four; edit c 1 four")
	r.serve()
	r.shows("2 1 3[stacked] 4:will-conflict[c] 1x4[c]")
}

func TestAStackInTroubleNeedsAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bottom := r.open("edit a 1 one")
	r.stack(bottom, "edit b 1 two").Stack.Conflicts = []string{"b"}
	r.stack(bottom, "edit c 1 three").Stack.Trouble = "its branch is protected"
	r.serve()
	s := r.shows("1 2:conflict 3:stack-trouble repair:2 repair:3")
	if s.Needs[0].Broken.Repair == "" || s.Needs[1].Broken.Trouble == "" {
		t.Errorf("got %+v and %+v", s.Needs[0].Broken, s.Needs[1].Broken)
	}
}

func TestNoDriverIsAskedToMergeTheBaseIntoAStackedBranch(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	above := r.stack(r.open("edit a 1 one"), "edit b 1 two")
	above.Stack.Conflicts = []string{"b"}
	above.End.Outcome = run.OutOfBudget
	runtest.EditBuild(above, func(b *run.Build) { b.Skill.Status = factory.Running })
	r.serve()
	if got := r.shows("1 2:conflict repair:2").Needs[0].Broken.Repair; got != "resume "+above.ID {
		t.Errorf("it advises %q", got)
	}
}

func TestAMergeThatLeadsNowhereNeedsAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	above := r.stack(r.open("edit a 1 one"), "edit b 1 two")
	for number := 1; number <= 2; number++ {
		_, err := r.site.Pull(number).Merge(hubsim.Squash)
		must(t, err)
	}
	above.Stack.Kept.Own.Status = pull.Merged
	above.Stack.Trouble = "it was merged into a branch that had been merged before"
	r.serve()
	r.shows("repair:2")
}

func TestAMergeThatLeadsNowhereLongAfterItsRunNeedsAPerson(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	below := r.open("edit a 1 one")
	above := r.stack(below, "edit b 1 two")
	above.Prerequisites.After = []run.Dependency{{Run: below.ID, Branch: above.Stack.Base}}
	above.End.At = time.Now().Add(-5 * 24 * time.Hour)
	for number := 1; number <= 2; number++ {
		_, err := r.site.Pull(number).Merge(hubsim.Squash)
		must(t, err)
	}
	r.store()
	r.keepsUp(above)
	r.start()
	r.awaitPage("repair:2")
}

func TestOnceTheOneBelowIsSquashedOnlyItsOwnWorkCounts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.stack(r.open("edit a 1 one"), "edit a 1 two")
	_, err := r.site.Pull(1).Merge(hubsim.Squash)
	must(t, err)
	r.serve()
	r.shows("2[stacked]")
}

func TestOnlyAMergeThatIsInTheOrderIsAdvised(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	awaited := []*run.Run{r.open("edit a 1 one"), r.open("edit b 1 two"), r.open("touch bug")}
	r.push("main", "main", "edit b 1 trunk")
	waiter := run.New(id(9), awaited[0].Request, run.Profile{}, "", 0, time.Now())
	for _, first := range awaited {
		waiter.Prerequisites.After = append(waiter.Prerequisites.After, run.Dependency{Run: first.ID})
	}
	r.runs = append(r.runs, &waiter)
	r.store()
	r.goOffline()
	s := r.shows("1 2:conflict[b] 3:red merge:1 repair:2 repair:3")
	if got := s.Merges[0].Order[0].AwaitedBy; len(got) != 1 || got[0] != waiter.ID {
		t.Errorf("it holds up %q", got)
	}
}

func TestARunThatMayStartOnABranchWaitsForNoMerge(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	below := r.open("edit a 1 one")
	next := run.New(id(9), below.Request, run.Profile{}, "", 0, time.Now())
	next.Prerequisites = run.Prerequisites{Stack: true, After: []run.Dependency{{Run: below.ID, Branch: "feature/1"}}}
	r.runs = append(r.runs, &next)
	r.store()
	r.goOffline()
	if got := r.shows("1").Merges[0].Order[0].AwaitedBy; len(got) > 0 {
		t.Errorf("it holds up %q", got)
	}
}

func TestAnEndedRunsPullRequestIsNotReadyWithoutTheApprovalThatItLacked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	leaves := func(script string, saw func(head string) pull.State) {
		made := r.open(script)
		made.End.Outcome = run.NeedsHuman
		runtest.Follow(made, func(f *run.Follower) { f.Pull = saw(r.sh("git rev-parse HEAD")) })
	}
	objection := pull.Feedback{Reviews: map[string]string{"maintainer": "CHANGES_REQUESTED"}}
	leaves("edit a 1 one", func(string) pull.State { return pull.State{Review: pull.Review{State: pull.Objected}} })
	leaves("edit b 1 two", func(head string) pull.State { return pull.State{Head: head, Feedback: objection} })
	leaves("edit c 1 three", func(string) pull.State { return pull.State{Head: "earlier", Feedback: objection} })
	r.open("edit a 100 four").End = run.End{Outcome: run.NeedsHuman, Ungated: true, At: time.Now()}
	r.serve()
	r.shows("3 1[review] 2[review] 4[review]")
}

func TestNobodyIsToldToWaitForChecksThatWillNotStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	retargeted := r.open("edit a 1 one")
	retargeted.Stack.Stale = r.sh("git rev-parse HEAD")
	r.serve()
	r.shows("1[no-checks]")
}

func TestAForksPullRequestsAreTriedUpstream(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	fork := r.root + "/me/shop.git"
	r.sh("git clone -q --bare " + r.origin + " " + fork + "; git remote set-url origin " + fork)
	r.site.AddFork("me/shop", fork)
	for i, script := range []string{"edit a 1 one", "edit a 1 two", "edit b 1 three"} {
		made := r.openAs(hubsim.NewPull{Head: fmt.Sprint("me:feature/", i), Base: "main"}, script)
		made.Upstream = made.Origin
		made.Origin = factory.Remote{URL: fork, Repo: "me/shop"}
	}
	r.sh("git checkout -q main; edit b 1 trunk; git commit -qam Trunk; git push -q " + r.origin + " main")
	r.serve()
	r.shows("1 2:will-conflict[a] 3:conflict[b] 1x2[a] repair:3")
}

func TestAPeerLearnsNothingOfAPullRequestThatItMayNotSee(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.open("edit a 1 one").Repo = r.root
	r.open("edit a 1 two")
	r.open("touch bug").Repo = r.root
	r.serve()
	r.shows("1 2:will-conflict[a] 3:red 1x2[a] repair:3")
	s := r.digest(desk.Caller{Role: desk.Peer, Principal: run.Principal{Name: "helper"}})
	all, err := json.Marshal(s)
	must(t, err)
	if got := outline(s.Merges, s.Needs); got != "2:will-conflict[a] 2x[a]" || s.Merges[0].Hidden != 2 {
		t.Errorf("got %q", got)
	}
	for _, private := range []string{id(1), id(3), "pull/1", "pull/3", "feature/1"} {
		if strings.Contains(string(all), private) {
			t.Errorf("%q is in %s", private, all)
		}
	}
}

func TestAPeerGetsNoLinkToAPullRequestBelowThatItMayNotSee(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	below := r.open("edit a 1 one")
	below.Repo = r.root
	above := r.stack(below, "edit b 1 two")
	r.store()
	r.goOffline()
	peer := desk.Caller{Role: desk.Peer, Principal: run.Principal{Name: "helper"}}
	reply, err := r.desk.Do(t.Context(), peer, desk.Command{Verb: desk.Status, Run: above.ID})
	must(t, err)
	if stack := reply.Runs[0].Stack; stack.On != below.ID || stack.PRURL != "" {
		t.Errorf("got %+v", stack)
	}
}

func TestConflictsAreNotKnownWhileOriginFails(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	link := r.root + "/link/example/shop.git"
	r.open("edit a 1 one").Origin.URL = link
	r.open("edit a 1 two").Origin.URL = link
	must(t, os.MkdirAll(r.cfg.Settings.Dir.Mirror(r.checkout), 0o700)) // The checkout then lends nothing.
	r.serve()
	if s := r.shows("1 2 unknown"); s.Merges[0].Order[0].Ready {
		t.Errorf("got %+v", s.Merges)
	}
	must(t, os.Symlink(r.root, r.root+"/link"))
	r.shows("1 2:will-conflict[a] 1x2[a]")

	must(t, os.RemoveAll(r.root+"/state/rehearsals"))
	r.push("feature/2", "feature/2", "edit b 1 two")
	r.shows("1 2:will-conflict[a] 1x2[a]")
}

func TestMergesAreTriedWithAMirrorAndAfterItIsDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mirror := r.cfg.Settings.Dir.Mirror(r.checkout)
	r.sh("git clone -q --bare " + r.origin + " " + mirror)
	r.open("edit a 1 one")
	r.open("edit a 1 two")
	r.serve()
	r.shows("1 2:will-conflict[a] 1x2[a]")
	must(t, os.RemoveAll(mirror))
	r.push("feature/2", "feature/2", "edit b 1 two")
	r.shows("1 2:will-conflict[a] 1x2[a]")
}

func TestADigestDoesNotWaitForSlowGit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.open("edit a 1 one")
	r.serve()
	folder, name, _ := strings.Cut(r.cfg.Settings.Dir.Rehearsal(r.checkout, "example/shop:main"), "/rehearsals/")
	must(t, os.MkdirAll(folder+"/rehearsals", 0o700))
	lock := flock.New(folder + "/rehearsals/." + name + ".lock")
	must(t, lock.Lock())
	if s := r.digestOnce(operator); outline(s.Merges, nil) != "1 unknown" {
		t.Errorf("got %+v", s.Merges)
	}
	must(t, lock.Close())
	r.awaitPage("1") // The service has gone on with it.
}

// awaitPage waits until the page has that outline.
func (r *rig) awaitPage(want string) {
	r.Helper()
	for began := time.Now(); ; runtime.Gosched() {
		page := r.page()
		got := outline(page.Merges, page.Needs)
		if got == want {
			return
		}
		if time.Since(began) > time.Minute {
			r.Fatalf("the page has %q, want %q", got, want)
		}
	}
}

func TestTheServiceKeepsThePageCurrentAndStartsNoGitWhileIdle(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.open("edit a 1 one").End.At = time.Now().Add(-20 * 24 * time.Hour)
	r.open("edit a 1 two")
	r.cfg.Rules.Pull.Quiet = 50 * time.Millisecond
	r.serve()
	r.awaitPage("1 2:will-conflict[a] 1x2[a]")
	r.push("main", "main", "edit a 1 one") // The first then adds nothing.
	r.awaitPage("1 2:conflict[a] repair:2")

	tips := func() (n int) {
		for _, request := range r.hub.Requests() {
			n += strings.Count(request.Path, "/branches/main")
		}
		return n
	}
	awaitPasses := func() {
		before := tips()
		must(t, r.hub.Wait(t.Context(), func() bool { return tips() > before+3 }))
	}
	awaitPasses()
	must(t, os.RemoveAll(r.root+"/state/rehearsals")) // Any use of git would make it again.
	awaitPasses()
	if _, err := os.Stat(r.root + "/state/rehearsals"); err == nil {
		t.Error("git was started")
	}
}

// BenchmarkDigest has each pull request change a file of its own, and one in four a line of a shared file too.
func BenchmarkDigest(b *testing.B) {
	for _, n := range []int{5, 40} {
		r := newRig(b)
		for i := range n {
			script := fmt.Sprintf("echo new > file%d", i)
			if i%4 == 0 {
				script += fmt.Sprintf("; edit a %d line%d", 1+i%24*5, i)
			}
			r.open(script)
		}
		r.serve()
		r.digest(operator)
		for name, prepare := range map[string]func(){
			"warm":        func() {},
			"trunk moved": func() { r.push("main", "main", "true"); r.site.Pull(1) },
		} {
			b.Run(fmt.Sprint(n, "/", name), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					prepare()
					b.StartTimer()
					r.digest(operator)
				}
			})
		}
		b.Run(fmt.Sprint(n, "/page"), func(b *testing.B) {
			for b.Loop() {
				r.page()
			}
		})
	}
}

func TestALinkThatIsRedFromBelowNeedsNoRepairOfItsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bottom := r.open("touch bug")
	above := r.stack(bottom, "edit a 1 two")
	r.stack(r.open("edit b 1 three"), "touch bug")
	r.serve()
	s := r.shows("3 1:red 2:red 4:red repair:1 repair:4")
	for _, report := range s.Pulls {
		if report.Run == above.ID && report.Repair != "" {
			t.Errorf("the digest advises %q", report.Repair)
		}
	}
	reply, err := r.desk.Do(t.Context(), operator, desk.Command{Verb: desk.Status, Run: above.ID})
	must(t, err)
	if broken := reply.Runs[0].Broken; broken == nil || broken.Below != bottom.ID || broken.Repair != "" {
		t.Errorf("its status has %+v", broken)
	}
}
