package supervisor

import (
	"context"
	"testing"
	"time"

	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestAnEndedRunsPullRequestIsReadAfresh(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithout("fix.txt")})
	id := h.opened()
	r, _ := h.Get(id)
	r.Terms.Follow.Until, r.Follow.Pull = profiles.UntilGreen, pull.State{Status: pull.Open, Head: "an old one", Checks: pull.Checks{Color: pull.Green}}
	is := func(ctx context.Context, status pull.Status, color pull.Color, trouble string) {
		t.Helper()
		got := h.Pulls(ctx, operator, []run.Run{r})[0]
		if got.Status != status || got.Checks.Color != color || (got.Trouble == "") != (trouble == "") || color != "" && got.Head != h.tip() {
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
	h.site.Status(h.tip(), "jenkins", "failure", "") // which neither the pull request nor any feed shows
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

func TestPullRequestsThatHaveNotChangedAreSurveyedInOneRequest(t *testing.T) {
	h := newHosted(t, hosting{CI: passing})
	var runs []run.Run
	for _, issue := range []string{"1", "2", "3"} {
		runs = append(runs, h.ends(h.start(issue, run.Options{}), run.Completed, ""))
	}
	h.whileDown(func() { h.cfg.Rules.Pull.Quiet = time.Hour }) // so that only this test asks
	h.Pulls(h.ctx, operator, runs)
	before := len(h.hub.Requests())
	for _, state := range h.Pulls(h.ctx, operator, runs) {
		if state.Checks.Color != pull.Green {
			t.Errorf("got %+v", state)
		}
	}
	if asked := h.hub.Requests()[before:]; len(asked) != 1 {
		t.Errorf("GitHub got %+v", asked)
	}

	h.push("feature/2", "README.md", "# Ours\n")
	h.Pulls(h.ctx, operator, runs)
	h.push("main", "README.md", "# Theirs\n")
	before = len(h.requests("/repos/"))
	if states := h.Pulls(h.ctx, operator, runs); states[0].Conflict || !states[1].Conflict || len(h.requests("/repos/")) != before {
		t.Errorf("after the base has moved: %+v, by %+v", states, h.requests("/repos/")[before:])
	}
}

// unwatched has the service leave all surveys to the test.
func unwatched(c *Config) { c.Rules.Pull.Quiet = time.Hour }

func TestTheWatchSeesWhatARevisionHasPushedToARunThatDoesNotFollow(t *testing.T) {
	h := newHosted(t, hosting{CI: redWithBug, Play: revisers(breaks)}, unwatched)
	r := h.ends(h.opened(), run.Completed, "")
	h.watch(time.Time{})
	since := time.Now()
	h.ends(h.revise(r.ID, "Use cents"), run.Completed, "")
	h.watch(since)
	if got := h.LastPull(r); got.Head != h.tip() || got.Checks.Color != pull.Red {
		t.Errorf("got %+v", got)
	}
}

func TestTheWatchSparesAGitHubThatWillNotSayWhatHasChanged(t *testing.T) {
	h := newHosted(t, hosting{CI: passing}, func(c *Config) { c.Rules.Pull.Quiet = time.Second })
	h.opened()
	if pause := h.watch(time.Time{}); pause != time.Second {
		t.Errorf("it pauses for %v", pause)
	}
	h.hub.SetToken(token, hubsim.Token{Without: []string{"graphql"}})
	if pause := h.watch(time.Time{}); pause != lookShare {
		t.Errorf("without summaries, it pauses for %v", pause)
	}
}

func TestTheWatchDoesNotKeepAskingForWhatItMayNotRead(t *testing.T) {
	h := newHosted(t, hosting{CI: passing}, unwatched)
	h.opened()
	h.hub.SetToken(token, hubsim.Token{NoAccess: true})
	h.watch(time.Time{})
	before := len(h.hub.Requests())
	h.watch(time.Time{})
	if asked := h.hub.Requests()[before:]; len(asked) > 0 {
		t.Errorf("GitHub got %+v", asked)
	}
}

func TestASurveySeesTheEndOfARunThatHasNoJobs(t *testing.T) {
	h := newHosted(t, hosting{CI: func(hubsim.Build) []hubsim.Job {
		return []hubsim.Job{{Name: "test"}, {Workflow: "Other", Held: true, Conclusion: "startup_failure"}}
	}}, unwatched)
	runs := []run.Run{h.ends(h.opened(), run.Completed, "")}
	for _, want := range []pull.Color{pull.Pending, pull.Red} {
		if got := h.Pulls(h.ctx, operator, runs)[0].Checks; got.Color != want {
			t.Errorf("got %+v, want %s", got, want)
		}
		h.site.Release()
	}
}

func TestTheServiceLearnsOfAMergeThatCameAfterTheEnd(t *testing.T) {
	h := newHosted(t, hosting{CI: passing}, func(c *Config) { c.Rules.Pull.Quiet = 200 * time.Millisecond })
	r := h.ends(h.start("42", run.Options{}), run.Completed, "")
	must(t, h.hub.Wait(h.ctx, func() bool { return h.LastPull(r).Checks.Color == pull.Green }))
	h.merge()
	must(t, h.hub.Wait(h.ctx, func() bool {
		stored, _ := h.journal.Run(r.ID)
		return stored.Merged() && stored.End.At.Equal(r.End.At)
	}))
}
