package supervisor_test

import (
	"context"
	"testing"
	"time"

	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/profiles"
)

func TestAnEndedRunsPullRequestIsReadAfresh(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("fix.txt")})
	id := h.opened()
	r := h.now(id)
	r.Profile.Follow.Until = profiles.UntilGreen
	runtest.Follow(&r, func(f *run.Follower) {
		f.Pull = pull.State{Status: pull.Open, Head: "an old one", Checks: pull.Checks{Color: pull.Green}}
	})
	is := func(ctx context.Context, status pull.Status, color pull.Color, trouble string) {
		t.Helper()
		got := h.View.Pulls.States(ctx, []run.Run{r}, nil)[0]
		wrongHead := color != "" && got.Head != h.tip()
		if got.Status != status || got.Checks.Color != color || (got.Trouble == "") != (trouble == "") || wrongHead {
			t.Errorf("got %+v, want %s and %q", got, status, color)
		}
		contains(t, got.Trouble, trouble)
	}
	is(h.ctx, pull.Open, pull.Red, "")
	h.push(branch, "fix.txt", "fixed")
	is(h.ctx, pull.Open, pull.Green, "")
	late, cancel := context.WithCancel(h.ctx)
	cancel()
	is(late, "", "", "no time")
	h.site.Status(h.tip(), "jenkins", "failure", "") // Neither the pull request nor any feed shows that.
	is(h.ctx, pull.Open, pull.Red, "")
	h.hub.SetToken(token, hubsim.Token{Without: []string{"graphql"}})
	h.site.Status(h.tip(), "jenkins", "success", "")
	is(h.ctx, pull.Open, pull.Green, "")
	h.hub.SetOutage(true)
	is(h.ctx, "", "", "GitHub")
	h.hub.SetOutage(false)
	h.merge()
	is(h.ctx, pull.Merged, "", "")
}

func TestPullRequestsThatHaveNotChangedAreReadInOneRequest(t *testing.T) {
	h := newHosted(t, hosting{CI: passing})
	var runs []run.Run
	for _, issue := range []string{"1", "2", "3"} {
		runs = append(runs, h.ends(h.start(issue, run.Options{}), run.Completed, ""))
	}
	h.View.Pulls.States(h.ctx, runs, nil)
	before := len(h.hub.Requests())
	for _, state := range h.View.Pulls.States(h.ctx, runs, nil) {
		if state.Checks.Color != pull.Green {
			t.Errorf("got %+v", state)
		}
	}
	if asked := h.hub.Requests()[before:]; len(asked) != 1 {
		t.Errorf("GitHub got %+v", asked)
	}

	h.push("feature/2", "README.md", "# Ours\n")
	h.View.Pulls.States(h.ctx, runs, nil)
	h.push("main", "README.md", "# Theirs\n")
	before = len(h.requests("/repos/"))
	states := h.View.Pulls.States(h.ctx, runs, nil)
	if states[0].Conflict || !states[1].Conflict || len(h.requests("/repos/")) != before {
		t.Errorf("after the base has moved: %+v, by %+v", states, h.requests("/repos/")[before:])
	}
}

// watchEnded lets that much time pass, and waits for the next pass over the pull requests of ended runs.
func (h *hosted) watchEnded(later time.Duration) {
	h.t.Helper()
	beat := h.cfg.Rules.Pull.Quiet / 10
	h.eventually(func() bool { return h.clock.waitsOf(beat) > 0 })
	passes := h.clock.waitsOf(beat)
	h.clock.Skip(later + beat)
	h.eventually(func() bool { return h.clock.waitsOf(beat) > passes })
}

func TestTheWatchSeesWhatARevisionHasPushedToARunThatDoesNotFollow(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithBug, Play: revisers(breaks)})
	r := h.now(h.opened())
	h.watchEnded(0)
	h.ends(h.revise(r.ID, "Use cents"), run.Completed, "")
	h.watchEnded(0)
	if got := h.View.Pulls.LastState(r); got.Head != h.tip() || got.Checks.Color != pull.Red {
		t.Errorf("got %+v", got)
	}
}

func TestAPullRequestIsCostlyToWatchIfGitHubWillNotSayWhatHasChanged(t *testing.T) {
	h := newHosted(t, hosting{CI: passing})
	ended := []run.Run{h.now(h.opened())}
	if costly := h.View.Pulls.Refresh(h.ctx, ended); costly != 0 {
		t.Errorf("%d readings were costly", costly)
	}
	h.hub.SetToken(token, hubsim.Token{Without: []string{"graphql"}})
	if costly := h.View.Pulls.Refresh(h.ctx, ended); costly != 1 {
		t.Errorf("without summaries, %d readings were costly", costly)
	}
}

func TestTheWatchDoesNotKeepAskingForWhatItMayNotRead(t *testing.T) {
	h := newHosted(t, hosting{CI: passing})
	h.opened()
	h.hub.SetToken(token, hubsim.Token{NoAccess: true})
	h.watchEnded(0)
	before := len(h.hub.Requests())
	h.watchEnded(h.cfg.Rules.Pull.Quiet)
	if asked := h.hub.Requests()[before:]; len(asked) > 0 {
		t.Errorf("GitHub got %+v", asked)
	}
}

func TestABatchSeesTheEndOfARunThatHasNoJobs(t *testing.T) {
	h := newHosted(t, hosting{CI: func(hubsim.Build) []hubsim.Job {
		return []hubsim.Job{{Name: "test"}, {Workflow: "Other", Held: true, Conclusion: "startup_failure"}}
	}})
	runs := []run.Run{h.ends(h.opened(), run.Completed, "")}
	for _, want := range []pull.Color{pull.Pending, pull.Red} {
		if got := h.View.Pulls.States(h.ctx, runs, nil)[0].Checks; got.Color != want {
			t.Errorf("got %+v, want %s", got, want)
		}
		h.site.Release()
	}
}

func TestTheServiceLearnsOfAMergeThatCameAfterTheEnd(t *testing.T) {
	h := newHosted(t, hosting{CI: passing})
	r := h.now(h.opened())
	h.watchEnded(0)
	if got := h.View.Pulls.LastState(r); got.Checks.Color != pull.Green {
		t.Errorf("before the merge, it knows %+v", got)
	}
	h.merge()
	h.watchEnded(h.cfg.Rules.Pull.Quiet)
	stored, err := h.Journal().Run(r.ID)
	must(t, err)
	if !stored.Merged() || !stored.End.At.Equal(r.End.At) {
		t.Errorf("the journal has %+v and %+v", stored.PullState(), stored.End)
	}
}
