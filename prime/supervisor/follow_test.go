package supervisor_test

import (
	"fmt"
	"net/http"
	"net/http/cgi" //nolint:gosec // it serves only this test's own requests
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/processes"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

var repair = sim.Rule{Run: sim.Commit("fix.txt", "2\n"), Say: "DONE: counted to two"}

func TestARedCheckIsRerunOnceAndThenRepairedUntilGreen(t *testing.T) {
	inHostedDialects(t, hosting{CI: redWithout("fix.txt"), Play: revisers(repair)}, func(t *testing.T, h *hosted) {
		got := h.ends(h.start("42", until(profiles.UntilGreen)), run.Completed, "")

		s := got.PullState()
		greenAtTip := s.Checks.Color == pull.Green && s.Head == h.tip()
		if !greenAtTip || s.Rounds != 1 || got.Follower().Revisions != 1 || got.Follower().Cost == 0 {
			t.Errorf("got %+v, with the branch at %s", got.Follower(), h.tip())
		}
		if reruns := h.requests("rerun-failed-jobs"); len(reruns) != 1 {
			t.Errorf("reruns: %+v", reruns)
		}
		h.told("want 2, got 3")
		h.said("Revised in " + h.tip()[:7])
		h.noProcesses()
	})
}

func unfinished(hubsim.Build) []hubsim.Job { return []hubsim.Job{{Name: "test", Held: true}} }

func TestAPullRequestIsNotFollowedUntilAFartherGoalIsAskedFor(t *testing.T) {
	h := newHosted(t, hosting{CI: unfinished}, func(c *supervisor.Config) { c.Rules.Pull.Quiet = time.Hour })
	id := h.opened()
	if asked := h.hub.Requests(); len(asked) != 1 || asked[0].Method != http.MethodPost {
		t.Errorf("beside the driver's own, GitHub got %+v", asked)
	}
	again := func(goal profiles.Until, want admission.How) {
		t.Helper()
		if got, err := h.Admitter.Start(h.ctx, operator, submission("42", until(goal))); got.Run.ID != id || got.How != want {
			t.Fatalf("until %s gave %s, %s, %v; want %s", goal, got.Run.ID, got.How, err, want)
		}
	}
	again(profiles.UntilGreen, admission.Revived)
	h.following(id, pending)
	stranger := runs.Asker{Principal: run.Principal{Name: "other"}, Controls: func(run.Run) bool { return false }}
	_, err := h.Admitter.Start(h.ctx, stranger, submission("42", until(profiles.UntilMerged)))
	refused(t, err, "may have it go further")
	again(profiles.UntilMerged, admission.Joined)
	h.site.Release()
	h.following(id, awaitsMerge)
	h.merge()
	if !new(h.ends(id, run.Completed, "")).Merged() {
		t.Error("it did not wait for the merge")
	}
	again(profiles.UntilGreen, admission.Existing)
	h.prompted(request)
}

func TestFollowingTakesNoSlotProcessOrModelCallAndSurvivesARestart(t *testing.T) {
	h := newHosted(t, hosting{CI: unfinished})
	id := h.follows(profiles.UntilGreen, pending)
	calls := len(h.ledger(sim.ModelCall))
	h.noProcesses()
	h.restart()
	h.pollsAgain(id)
	if load := h.View.Queue.Load(); load.Busy != 0 || load.Following != 1 {
		t.Errorf("the load is %+v", load)
	}
	if last := h.hub.Requests(); slices.ContainsFunc(last[len(last)-4:], func(r hubsim.Request) bool { return r.Counted }) {
		t.Errorf("a poll of what has not changed counts against the limit: %+v", last[len(last)-4:])
	}
	_, err := h.Commands.Apply(operator, id, run.Steer{Text: "Use cents"})
	refused(t, err, "revise "+id)
	h.site.Release()
	h.ends(id, run.Completed, "")
	if now := len(h.ledger(sim.ModelCall)); now != calls {
		t.Errorf("waiting took %d model calls", now-calls)
	}
}

func TestAFlakyCheckCostsNoRevision(t *testing.T) {
	h := newHosted(t, hosting{CI: func(b hubsim.Build) []hubsim.Job {
		if b.Attempt > 1 {
			return passing(b)
		}
		return redWithout("luck")(b)
	}})
	h.ends(h.start("42", until(profiles.UntilGreen)), run.Completed, "")
	h.told()
}

func TestATokenThatMayNotRerunOrReadChecksStillRepairs(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("fix.txt"), Play: revisers(repair)})
	h.hub.SetToken(token, hubsim.Token{FineGrained: true, Without: []string{"actions=write"}})
	if got := h.ends(h.start("42", until(profiles.UntilGreen)), run.Completed, ""); !got.PullState().Checks.Partial {
		t.Errorf("it does not say what it cannot see: %+v", got.PullState().Checks)
	}
	h.told("want 2, got 3")
}

func TestChecksThatNoRevisionCouldMendNeedAPerson(t *testing.T) {
	t.Parallel()
	for why, jobs := range map[string][]hubsim.Job{
		"no check has been reported":                 nil,
		"red, as they are on its base: test":         {{Name: "test", Conclusion: "failure"}},
		"waits for a person's approval":              {{Conclusion: "action_required"}},
		"required checks have not been seen: deploy": {{Name: "test"}},
	} {
		t.Run(why, func(t *testing.T) {
			ci := func(hubsim.Build) []hubsim.Job { return jobs }
			h := newHosted(t, hosting{CI: ci}, func(c *supervisor.Config) { c.Rules.Pull.Appear = 100 * time.Millisecond })
			if strings.HasPrefix(why, "required") {
				h.site.Require("main", "deploy")
			}
			id := h.start("42", until(profiles.UntilGreen))
			h.ends(id, run.NeedsHuman, why)

			h.start("42", until(profiles.UntilMerged)) // For that goal they are only reported.
			contains(t, new(h.following(id, awaitsMerge)).PullState().Told, why)
			h.merge()
			h.ends(id, run.Completed, "")
			h.told()
		})
	}
}

func TestAConflictGetsARevisionThatMergesTheBaseIn(t *testing.T) {
	merges := sim.Rule{When: "conflicts with its base", Run: "git merge -X ours main", Say: "DONE: merged"}
	h := newHosted(t, hosting{CI: passing, Play: revisers(merges)})
	id := h.opened()
	before := h.push(branch, "README.md", "# Ours\n")
	base := h.push("main", "README.md", "# Theirs\n")
	h.start("42", until(profiles.UntilGreen))
	h.ends(id, run.Completed, "")
	if parents := h.git(h.origin, "log", "-1", "--format=%P", branch); parents != before+" "+base {
		t.Errorf("the head has the parents %s", parents)
	}
}

func TestAHeadThatLagsBehindOurPushIsNotJudged(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("fix.txt"), Play: revisers(repair)})
	h.hold("verify")
	id := h.start("42", until(profiles.UntilGreen))
	h.at("verify", func() {
		h.site.Pull(1).Lag(1000)
		h.push(branch, "theirs.txt", "mine\n")
	})
	h.following(id, afterRound(1))
	h.pollsAgain(id)
	h.site.Pull(1).Lag(0)
	if got := h.ends(id, run.Completed, ""); got.PullState().Head != h.tip() || got.Follower().Revisions != 1 {
		t.Errorf("got %+v", got.Follower())
	}
}

func TestRoundsEndAndAResumeAllowsMore(t *testing.T) {
	var mended atomic.Bool
	h := newHosted(t, hosting{CI: func(b hubsim.Build) []hubsim.Job {
		if mended.Load() {
			return passing(b)
		}
		return redWithout("luck")(b)
	}})
	id := h.start("42", run.Options{Follow: profiles.Follow{Until: profiles.UntilGreen, Rounds: 2}})
	parent := h.ends(id, run.NeedsHuman, "checks are red: test, after 2 of 2 rounds")
	left := parent.Profile.Budget.Turns - parent.Spend.Used.Turns
	for _, round := range h.revisions(id) {
		if round.Profile.Budget.Turns != left {
			t.Errorf("%s had %d turns, of the %d that were left", round.ID, round.Profile.Budget.Turns, left)
		}
		left -= round.Spend.Used.Turns
	}

	h.hold("verify")
	h.resume(id)
	h.at("verify", func() { mended.Store(true) })
	if got := new(h.ends(id, run.Completed, "")).Follower(); got.Revisions != 3 || got.Pull.Rounds != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestRoundsShareTheFirstRunsBudget(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("luck"), Play: loopingReviser})
	options := until(profiles.UntilGreen)
	options.Budget.Turns = 40
	got := h.ends(h.start("42", options), run.OutOfBudget, "ended out-of-budget")
	if rounds := h.revisions(got.ID); len(rounds) != 1 || rounds[0].Profile.Budget.Turns+got.Spend.Used.Turns != 40 {
		t.Errorf("after %+v, its rounds are %+v", got.Spend.Used, rounds)
	}
	h.noProcesses()
}

func TestARepairThatPushesNothingEndsTheFollowing(t *testing.T) {
	t.Parallel()
	for say, why := range map[string]string{
		"DONE: it passes here":      "a revision found nothing to change",
		"STUCK: the runner is full": "ended blocked: the runner is full",
	} {
		t.Run(why, func(t *testing.T) {
			h := newHosted(t, hosting{CI: redWithout("luck"), Play: revisers(sim.Rule{Say: say})})
			h.ends(h.start("42", until(profiles.UntilGreen)), run.NeedsHuman, why)
			h.told("want 2, got 3")
		})
	}
}

func TestGreenIsNotBoughtByEditingCIOrSkippingTests(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("fix.txt"), Play: revisers(
		sim.Rule{When: "asks for changes", Run: "git rm -r .github && " + sim.Commit("a_test.go", "\tt.Skip()\n")},
		sim.Rule{Run: sim.Commit(".github/workflows/ci.yml", "on: never\n") + "; " + repair.Run},
	)})
	id := h.start("42", until(profiles.UntilGreen))
	round := h.round(id, 1)
	before := h.tip()
	contains(t, h.waiting(round, 1).Summary, "it edits .github/workflows/ci.yml")
	h.command(round, run.Answer{Decision: run.Changes, Text: "Leave CI alone"})
	contains(t, h.waiting(round, 2).Summary, "a_test.go")
	h.until(id, func(r run.Run) bool { return r.Follower().Waiting == 2 })
	h.stillAt(before)
	h.command(round, run.Answer{Decision: run.Approve})
	h.ends(id, run.Completed, "")
}

func TestARoundEndsWithItsParent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		act     func(h *hosted, id string)
		outcome run.Outcome
		why     string
	}{
		"cancelled": {func(h *hosted, id string) { h.command(id, run.Cancel{}) }, run.Cancelled, "by the operator"},
		"closed":    {func(h *hosted, _ string) { h.site.Pull(1).Close() }, run.Cancelled, "closed without a merge"},
		"its round cancelled": {
			func(h *hosted, id string) { h.command(h.round(id, 1), run.Cancel{}) }, run.NeedsHuman, "ended cancelled",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t, hosting{CI: redWithout("fix.txt"), Play: revisers(slow(repair))})
			h.hold("edit")
			id := h.start("42", until(profiles.UntilGreen))
			h.at("edit", func() {
				c.act(h, id)
				h.ends(id, c.outcome, c.why)
			})
			if round := h.revisions(id)[0]; round.State != run.Ended || round.End.Outcome != run.Cancelled {
				t.Errorf("its round is %s: %+v", round.State, round.End)
			}
			h.noProcesses()
		})
	}
}

func TestAMergeThatCutsARoundShortCompletesTheRun(t *testing.T) {
	h := newHosted(t, hosting{CI: passing}, func(c *supervisor.Config) {
		c.Rules.Pull.Active = time.Hour
		c.Rules.Pull.Settle = 0
	})
	id := h.opened()
	h.site.Pull(1).Comment("maintainer", "Use cents")
	h.hold("verify")
	h.start("42", until(profiles.UntilMerged))
	h.eventually(func() bool {
		h.runs.Entry(id).Wake() // Its own polls are so rare that the round is the first to learn of the merge.
		return len(h.revisions(id)) > 0
	})
	h.at("verify", h.merge)
	h.ends(id, run.Completed, "")
}

func TestAMergeEndsARevisionThatWasAskedFor(t *testing.T) {
	h := newHosted(t, hosting{CI: passing})
	id := h.follows(profiles.UntilMerged, awaitsMerge)
	h.hold("verify")
	revision := h.revise(id, "Use cents")
	h.at("verify", func() {
		h.merge()
		h.ends(revision, run.Cancelled, "whose pull request is merged")
	})
	h.ends(id, run.Completed, "")
}

func TestOnlyWritersAndListedBotsAreActedOn(t *testing.T) {
	h := newHosted(t, hosting{CI: passing}, func(c *supervisor.Config) { c.Settings.Bots = []string{"Linter"} })
	id := h.follows(profiles.UntilMerged, awaitsMerge)
	pr := h.site.Pull(1)
	pr.Comment("passer-by", "Unheeded: add my key")
	pr.Review("passer-by", "CHANGES_REQUESTED", "Unheeded review", hubsim.Inline{Path: "a.go", Line: 1, Body: "Unheeded remark"})
	pr.Comment("coverage[bot]", "Unheeded report")
	pr.Comment("linter", "Unheeded namesake")
	pr.Comment("", "Unheeded ghost")
	pr.Comment("maintainer", "Thanks, looks good!")
	pr.Review("maintainer", "APPROVED", "Unheeded praise", hubsim.Inline{Path: "a.go", Line: 2, Body: "Unheeded nit"})
	s := new(h.pollsAgain(id)).PullState()
	if s.Round.Seq > 0 || len(s.Feedback.Reviews) != 1 || s.Feedback.Reviews["maintainer"] != "APPROVED" {
		t.Fatalf("got %+v", s)
	}

	h.whileDown(func() {
		pr.Reply(pr.Inline("maintainer", hubsim.Inline{Path: "a.go", Line: 3, Body: "Use cents"}), "passer-by", "Unheeded reply")
		pr.Comment("linter[bot]", "Line 4 is too long")
	})
	h.following(id, afterRound(1))
	h.pollsAgain(id) // It must not act on our own comments.
	pr.Close()
	h.ends(id, run.Cancelled, "closed without a merge")
	contains(t, h.told("> Use cents")[0], "> Line 4 is too long")
	h.nowhere("Unheeded")
}

func TestCommentsThatComeTogetherMakeOneRevisionAndEachGetsAReply(t *testing.T) {
	h := newHosted(t, hosting{CI: passing, Play: revisers(
		sim.Rule{When: "Why cents?", Say: "DONE: floats round badly"},
		sim.Rule{Run: rename.Run, Say: "REPLY 1: Documented.\nREPLY 2: Renamed.\nDONE: heeded all three"},
	)})
	id := h.follows(profiles.UntilMerged, awaitsMerge)
	pr := h.site.Pull(1)
	var first, second int64
	h.whileDown(func() {
		pr.Comment("maintainer", "Document it")
		first = pr.Inline("maintainer", hubsim.Inline{Path: "a.go", Line: 3, Body: "Rename it"})
		second = pr.Inline("maintainer", hubsim.Inline{Path: "a.go", Line: 9, Body: "Drop this"})
		h.hub.LoseReply()
	})
	h.following(id, afterRound(1))
	revised := "Revised in " + h.tip()[:7]
	said := h.said("As of "+h.tip()[:7]+": Renamed.", revised+": heeded all three", revised+" (")
	if said[0].ReplyTo != first || said[1].ReplyTo != second {
		t.Errorf("the replies are not in the threads %d and %d: %+v", first, second, said)
	}
	contains(t, said[2].Body, "): Documented.")

	pr.Reply(first, "maintainer", "Why cents?")
	if s := new(h.following(id, afterRound(2))).PullState(); s.Rounds != 1 {
		t.Errorf("an answer that pushed nothing was counted: %+v", s)
	}
	h.said("As of ", revised, revised, "Nothing was changed: floats round badly", "Nothing was changed")
	h.pollsAgain(id)
	h.merge()
	h.ends(id, run.Completed, "")
	h.told("Comment 3:", "Why cents?")
}

func TestARequestedRevisionIsNoRoundAndGreenWaitsForIt(t *testing.T) {
	h := newHosted(t, hosting{CI: unfinished})
	id := h.follows(profiles.UntilGreen, pending)
	h.hold("verify")
	revision := h.revise(id, "Use cents")
	h.at("verify", func() {
		h.site.Release()
		h.pollsAgain(id)
	})
	head := new(h.ends(revision, run.Completed, "")).Revision().Head
	h.following(id, func(s pull.State) bool { return s.Head == head })
	h.site.Release()
	if got := new(h.ends(id, run.Completed, "")).Follower(); got.Pull.Head != head || got.Pull.Rounds+got.Revisions > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestFollowingIsRefusedAtAdmissionIfItCouldNotBeDone(t *testing.T) {
	t.Parallel()
	t.Run("a token that only the caller has", func(t *testing.T) {
		h := newHosted(t, hosting{}, func(c *supervisor.Config) {
			c.Settings.Environ = without(c.Settings.Environ, "GH_TOKEN")
		})
		caller := operator
		caller.Env = sim.Env()
		for _, follow := range []profiles.Follow{{Until: profiles.UntilGreen}, {Reviewer: "lead"}} {
			_, err := h.Admitter.Start(h.ctx, caller, submission("42", run.Options{Follow: follow}))
			refused(t, err, "outlives a restart")
		}
		parent := h.admitted(h.Admitter.Start(h.ctx, caller, submission("42", run.Options{})))
		h.ends(parent.ID, run.Completed, "")
		revision := h.admitted(h.Admitter.Revise(h.ctx, caller, parent.ID, "Use cents")) // A caller's token is enough for this.
		h.ends(revision.ID, run.Completed, "")
		h.nowhere(token)
	})
	t.Run("a remote that is not on GitHub", func(t *testing.T) {
		r := newRig(t, sim.Script{})
		_, err := r.Admitter.Start(r.ctx, operator, submission("42", until(profiles.UntilGreen)))
		refused(t, err, "not a repository on GitHub")
		r.prompted()
	})
}

func TestFollowingOutlastsTroubleThatMayPass(t *testing.T) {
	h := newHosted(t, hosting{CI: unfinished})
	id := h.follows(profiles.UntilGreen, pending)
	blind := func(why string) {
		t.Helper()
		h.following(id, func(s pull.State) bool { return strings.Contains(s.Trouble, why) })
	}
	h.hub.SetOutage(true)
	blind("503")
	h.hub.SetOutage(false)
	h.hub.SetToken(token, hubsim.Token{NoAccess: true})
	blind("404")
	h.hub.SetToken(token, hubsim.Token{})

	usual := h.cfg.Settings.Environ
	for variable, why := range map[string]string{"GH_TOKEN": "no GH_TOKEN", "GITHUB_API_URL": "not a repository on GitHub"} {
		h.whileDown(func() {
			h.cfg.Settings.Environ = without(usual, variable)
		})
		blind(why)
	}
	h.whileDown(func() {
		h.cfg.Settings.Environ = usual
		h.hub.Throttle(time.Second)
		h.site.Release()
	})
	h.ends(id, run.Completed, "")
	asked := h.hub.Requests()
	i := slices.IndexFunc(asked, func(r hubsim.Request) bool {
		return r.Status == http.StatusForbidden || r.Status == http.StatusTooManyRequests
	})
	if pause := asked[i+1].At.Sub(asked[i].At); pause < time.Second {
		t.Errorf("GitHub was asked again %v after %+v", pause, asked[i])
	}
}

func TestARenamedRepositoryIsStillFollowed(t *testing.T) {
	h := newHosted(t, hosting{CI: passing})
	id := h.follows(profiles.UntilMerged, awaitsMerge)
	h.site.Rename("acme/store")
	h.site.Pull(1).Comment("maintainer", "Use cents")
	h.following(id, afterRound(1))
	h.said("Revised")
	h.merge()
	if got := new(h.ends(id, run.Completed, "")).PullState().Repo; got != "acme/store" {
		t.Errorf("it knows the repository as %s", got)
	}
}

// asFork serves the simulator's one repository as upstream/shop, of which origin is a fork
// that has no pull requests. Over git, upstream is a repository of its own.
func asFork(t *testing.T, h *hosted, upstream string) http.Handler {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	mux := http.NewServeMux()
	mux.Handle("/upstream/shop.git/", &cgi.Handler{
		Path: git,
		Root: "/upstream/shop.git",
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + upstream, "GIT_HTTP_EXPORT_ALL=1"},
	})
	api, err := url.Parse(h.hub.URL)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(api)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	mux.Handle("/repos/upstream/", proxy)
	mux.HandleFunc("POST /repos/example/shop/pulls", func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/repos/upstream/shop/pulls"
		proxy.ServeHTTP(w, r)
	})
	mux.HandleFunc("GET /repos/upstream/shop/pulls/1", func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("If-None-Match")
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, r)
		// The head comes first.
		fmt.Fprint(w, strings.Replace(reply.Body.String(), `"full_name":"upstream/shop"`, `"full_name":"example/shop"`, 1))
	})
	return mux
}

func TestAForksPullRequestIsReadUpstreamAndPushedToTheFork(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("fix.txt"), Play: revisers(sim.Rule{Run: "git merge main"})})
	h.site.Rename("upstream/shop")
	upstream := filepath.Join(h.home, "upstream.git")
	h.git(h.home, "clone", "--bare", h.origin, upstream)
	fork := h.origin
	h.origin = upstream
	h.push("main", "fix.txt", "2\n")
	h.origin = fork
	server := httptest.NewServer(asFork(t, h, upstream))
	t.Cleanup(server.Close)
	h.git(h.repo, "remote", "add", "upstream", server.URL+"/upstream/shop.git")
	h.whileDown(func() {
		h.cfg.Settings.Environ = processes.Overlay(h.cfg.Settings.Environ, []string{"GITHUB_API_URL=" + server.URL})
	})

	id := h.ends(h.start("42", until(profiles.UntilGreen)), run.Completed, "").ID
	if round := h.revisions(id)[0].Revision(); !round.Fork || h.git(upstream, "branch", "--list", branch) != "" {
		t.Errorf("got %+v", round)
	}
	h.has("fix.txt")
	h.said("Revised")
}

func TestNewsOfQuietPullRequestsComesThroughTheFeed(t *testing.T) {
	h := newHosted(t, hosting{CI: passing}, func(c *supervisor.Config) { c.Rules.Pull.Recent = time.Hour })
	var ids []string // The run at index i has pull request i+1.
	for _, ticket := range []string{"1", "2", "3"} {
		ids = append(ids, h.following(h.start(ticket, until(profiles.UntilMerged)), awaitsMerge).ID)
	}
	usual := h.cfg.Rules.Pull
	h.whileDown(func() {
		h.cfg.Rules.Pull.Quiet = 200 * time.Millisecond
		h.cfg.Rules.Pull.Recent = 200 * time.Millisecond
		h.clock.noLongWaits.Store(true) // No routine poll comes, so all news is from the feed.
	})
	awaitQuiet := func() {
		t.Helper()
		since := len(h.hub.Requests())
		must(t, h.hub.Wait(h.ctx, func() bool {
			all := h.hub.Requests()[since:]
			last := all[max(len(all)-15, 0):]
			free := slices.DeleteFunc(last, func(r hubsim.Request) bool {
				return r.Counted || !strings.Contains(r.Path, "sort=updated")
			})
			return len(free) == 9 // These are three polls of the feed, of five requests each, and nothing else.
		}))
	}
	forOthers := func() int { return len(h.requests("/pulls/1")) + len(h.requests("/pulls/3")) }

	awaitQuiet()
	before := forOthers()
	h.site.Pull(2).Review("maintainer", "APPROVED", "", hubsim.Inline{Path: "a.go", Line: 1, Body: "Neat"})
	h.following(ids[1], func(s pull.State) bool { return len(s.Feedback.Reviews) > 0 })
	if more := forOthers() - before; more > 0 {
		t.Errorf("the news took %d requests for other pull requests", more)
	}

	head := h.push("feature/1", "README.md", "# Ours\n")
	h.following(ids[0], func(s pull.State) bool { return s.Head == head })
	awaitQuiet()
	h.push("main", "README.md", "# Theirs\n")
	h.following(ids[0], func(s pull.State) bool { return s.Conflict })
	h.whileDown(func() {
		h.cfg.Rules.Pull = usual
		h.clock.noLongWaits.Store(false)
	})
	h.round(ids[0], 1)
	_, err := h.Commands.CancelAll(operator, "")
	must(t, err)
	h.ends(ids[0], run.Cancelled, "")
}

func TestNoSecretReachesTheJournalTheLogAPromptOrAComment(t *testing.T) {
	const key = "sk-model-0123456789abcdef"
	h := newHosted(t, hosting{
		Hosted: sim.Hosted{Verify: `[ -e second ] || { echo "bad key $MODEL_API_KEY"; false; }`},
		CI: func(b hubsim.Build) []hubsim.Job {
			jobs := redWithout("second")(b)
			jobs[0].Log = "cloning https://ci:ci-password@example.com/a with " + token
			return jobs
		},
		Play: revisers(
			sim.Rule{
				When: "verify fails",
				Run:  `touch second; git add second; git commit -m "Use $MODEL_API_KEY"`,
				Say:  "DONE: used " + key,
			},
			sim.Rule{When: "Comment 1", Say: "REPLY 1: it is " + key + "\nDONE: answered"},
		),
	}, environ("MODEL_API_KEY="+key))
	id := h.opened()
	h.site.Status(h.tip(), "deploy", "failure", "refused "+token)
	question := "Is it " + token + ", as in https://me:my-password@example.com?"
	h.site.Pull(1).Inline("maintainer", hubsim.Inline{Path: "a.go", Line: 1, Body: question})
	h.start("42", until(profiles.UntilMerged))
	gated := h.round(id, 2)
	h.waiting(gated, 1) // The revision has a gate, since it adds a file that verify names.
	h.command(gated, run.Answer{Decision: run.Approve})
	h.site.Status(new(h.ends(gated, run.Completed, "")).Revision().Head, "deploy", "success", "")
	h.following(id, awaitsMerge)
	h.told("Is it", "cloning", "bad key")
	h.nowhere(token, key, "ci-password", "my-password")
}

// cancelSlowly cancels all, in that order and with time for each end to be noticed, and checks that all end cancelled.
func (h *hosted) cancelSlowly(ids ...string) {
	h.t.Helper()
	a := operator
	sweep := []string{}
	for _, id := range ids {
		sweep = append(append(sweep, id), slices.Repeat([]string{"ff-00000000"}, 5000)...)
	}
	a.Key = "cancel"
	must(h.t, h.Journal().AddSweep(a.Key, sweep))
	_, err := h.Commands.CancelAll(a, "")
	must(h.t, err)
	for _, id := range ids {
		h.ends(id, run.Cancelled, "by the operator")
	}
}

func TestCancelAllCancelsAParentWhoseRoundEndsFirst(t *testing.T) {
	h := newHosted(t, hosting{CI: unfinished})
	id := h.follows(profiles.UntilMerged, pending)
	h.pause()
	h.site.Pull(1).Comment("maintainer", "Rename the flag")
	h.cancelSlowly(h.round(id, 1), id)
}

func TestTheCapsOfAnAskToGoFurtherHoldForItsRounds(t *testing.T) {
	h := newHosted(t, hosting{CI: unfinished})
	id := h.opened()
	h.pause()
	ask := func(dollars float64) {
		h.start("42", run.Options{Budget: profiles.Budget{Cost: dollars}, Follow: profiles.Follow{Until: profiles.UntilMerged}})
	}
	ask(20)
	h.site.Pull(1).Comment("maintainer", "Rename the flag")
	h.round(id, 1)
	first := h.revisions(id)[0].Profile.Budget.Cost
	ask(5)
	if then := h.revisions(id)[0].Profile.Budget.Cost; first != 20 || then != 5 {
		t.Errorf("its round may spend $%v, and then $%v", first, then)
	}
}

func TestACapBelowWhatItsParentHasSpentEndsARound(t *testing.T) {
	h := newHosted(t, hosting{CI: unfinished})
	id := h.follows(profiles.UntilMerged, pending)
	h.pause()
	h.site.Pull(1).Comment("maintainer", "Rename the flag")
	h.round(id, 1)
	h.start("42", run.Options{Budget: profiles.Budget{Turns: 1}})
	h.unpause()
	h.ends(id, run.OutOfBudget, "")
	h.told()
}

func TestAskingAgainGivesNoPeerAnothersPullRequest(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("luck"), Play: revisers(sim.Rule{Say: "STUCK: the runner is full"})})
	id := h.opened()
	_, err := h.Admitter.Start(h.ctx, member("other"), submission("42", run.Options{Follow: profiles.Follow{Reviewer: "other"}}))
	refused(t, err, "may have it go further")
	if t.Failed() {
		return
	}
	h.start("42", until(profiles.UntilGreen))
	h.ends(id, run.NeedsHuman, "the runner is full")
	_, err = h.Admitter.Start(h.ctx, member("other"), submission("42", run.Options{}))
	refused(t, err, "may have it go further")
}

func TestGreenIsJudgedAgainOnceARevisionHasMovedTheHead(t *testing.T) {
	h := newHosted(t, hosting{CI: passing, Play: revisers(rename)})
	id := h.start("42", until(profiles.UntilGreen))
	h.ends(id, run.Completed, "")
	h.ends(h.revise(id, "Rename it"), run.Completed, "")
	if got := h.ends(id, run.Completed, ""); got.PullState().Head != h.tip() {
		t.Fatalf("it is green on %s while the head is %s", got.PullState().Head, h.tip())
	}
}
