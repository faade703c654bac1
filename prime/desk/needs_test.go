package desk

import (
	"slices"
	"testing"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

const link = "https://example.invalid/pull/1"

// green returns a run that completed two hours ago with its pull request green.
func green(n int) run.Run {
	r := ended(n, "/shop", asker, run.Completed, 2)
	r.Title = "41"
	runtest.Follow(&r, func(f *run.Follower) {
		f.Skill.PRURL = link
		f.Since = r.End.At
		f.Pull = pull.State{Status: pull.Open, Head: "old", Polled: r.End.At, Checks: pull.Checks{Color: pull.Green, Passed: 1}}
	})
	return r
}

func after(r, first run.Run) run.Run {
	r.Prerequisites.After = []run.Dependency{{Run: first.ID}}
	return r
}

func TestARevisionEndsAGreen(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change            func(*run.Run)
		checks            pull.Color
		head              string
		revising, movedBy bool
	}{
		"pushed since": {
			change:  func(*run.Run) {},
			head:    "new",
			movedBy: true,
		},
		"pushed before": {
			change: func(r *run.Run) { r.End.At = r.End.At.Add(-5 * time.Hour) },
			checks: pull.Green,
			head:   "old",
		},
		"pushed nothing": {
			change: func(r *run.Run) { runtest.Edit(r, func(v *run.Revision) { v.Pushed = false }) },
			checks: pull.Green,
			head:   "old",
		},
		"live": {
			change: func(r *run.Run) {
				r.State = run.Queued
				r.End = run.End{}
				runtest.Edit(r, func(v *run.Revision) { v.Pushed = false })
			},
			head:     "old",
			revising: true,
		},
	} {
		parent, revision := green(1), ended(2, "/shop", asker, run.Completed, 1)
		revision.Kind = run.Revision{Parent: parent.ID, Pushed: true, Candidate: run.Candidate{Head: "new"}}
		c.change(&revision)
		p := newDesk(t, Access{}, parent, revision).View(parent).Pull
		if p.Checks != c.checks || p.Head != c.head || (p.Revising != "") != c.revising || (p.MovedBy != "") != c.movedBy {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestThePageAndTheDigestNeedTheSame(t *testing.T) {
	t.Parallel()
	dead, retry := ended(1, "/shop", asker, run.Blocked, 3), green(2)
	runtest.Edit(&dead, func(f *run.Feature) { f.Successor = retry.ID })
	waiter := after(stored("ff-00000003", "/shop", asker), dead)
	waiter.Prerequisites.Trouble = "there is no token" // Its first poll would find the same.
	d := newDesk(t, Access{}, dead, retry, waiter,
		green(4),
		ended(5, "/shop", asker, run.Failed, 1),
		ended(6, "/shop", asker, run.NeedsHuman, 50),
		ended(7, "/shop", asker, run.Failed, 50),
	)
	reply, err := d.Do(t.Context(), operator, Command{Verb: Digest})
	must(t, err)
	page, err := d.Overview(operator, OverviewRequest{})
	must(t, err)
	for _, needs := range [][]Need{reply.Summary.Needs, page.Needs} {
		var views []View
		for _, need := range needs {
			views = append(views, need.View)
		}
		if numbers(views) != "2356" || !needs[0].Merge || !slices.Equal(needs[0].AwaitedBy, []string{waiter.ID}) {
			t.Errorf("%s need a person: %+v", numbers(views), needs)
		}
	}
}

func TestWorkThatALaterRunCompletedNeedsNobody(t *testing.T) {
	t.Parallel()
	failed, again := ended(1, "/shop", asker, run.Failed, 3), green(2)
	failed.Work = "41"
	again.Work = "41"
	d := newDesk(t, Access{}, failed, again, ended(3, "/shop", asker, run.Failed, 1))
	page, err := d.Overview(operator, OverviewRequest{})
	must(t, err)
	if len(page.Needs) != 1 || page.Needs[0].ID != "ff-00000003" {
		t.Errorf("these need a person: %+v", page.Needs)
	}
}

func TestAWaitNamesTheRunThatNowDoesTheWork(t *testing.T) {
	t.Parallel()
	dead, retry, private := ended(1, "/shop", asker, run.Blocked, 3), green(2), green(3)
	runtest.Edit(&dead, func(f *run.Feature) { f.Successor = retry.ID })
	private.Repo = "/private"
	private.RepoName = "private"
	failed, blocked := ended(4, "/shop", asker, run.Failed, 1), ended(5, "/shop", asker, run.Blocked, 1)
	blocked.End.Closed = retry.ID
	cancelled := ended(6, "/shop", asker, run.Cancelled, 1)
	d := newDesk(t, Access{}, dead, retry, private, failed)
	for _, c := range []struct {
		waiter run.Run
		want   Awaited
	}{
		{after(cancelled, dead), Awaited{ID: retry.ID, Title: "41", PRURL: link}},
		{after(blocked, retry), Awaited{ID: retry.ID, Title: "41", PRURL: link, Closed: true}},
		{after(blocked, failed), Awaited{ID: failed.ID, Stopped: true}},
		{after(cancelled, private), Awaited{ID: private.ID}},
		{
			after(ended(7, "/private", asker, run.Cancelled, 1), retry),
			Awaited{ID: retry.ID, Title: "41", Repo: "shop", PRURL: link},
		},
	} {
		if got := d.View(c.waiter).Awaits; !slices.Equal(got, []Awaited{c.want}) {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
}

func TestARetrysReportHasItsWords(t *testing.T) {
	t.Parallel()
	blocked := ended(1, "/shop", asker, run.Blocked, 1)
	fresh, old := run.Retry("ff-00000002", blocked, asker, run.Host{}, " Use cents ", run.Profile{}, time.Now())
	report, err := newDesk(t, Access{}, old, fresh).Report(fresh)
	must(t, err)
	if report.Advice != "Use cents" || report.View.RetryOf != old.ID {
		t.Errorf("got %+v", report)
	}
}

func TestRunsThatCannotStartForOneCauseAreOneNeed(t *testing.T) {
	t.Parallel()
	stuck := func(repo, preflightFailure string) Need {
		return Need{View: View{State: run.Queued, RepoPath: repo, PreflightFailure: preflightFailure}}
	}
	groups := ByCause([]Need{
		stuck("/shop", "low disk"),
		stuck("/depot", "low disk"),
		stuck("/shop", "low disk"),
		stuck("/shop", "no token"),
	})
	if len(groups) != 3 || len(groups[0]) != 2 {
		t.Errorf("got %+v", groups)
	}
}
