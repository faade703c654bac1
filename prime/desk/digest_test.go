package desk

import (
	"database/sql"
	"maps"
	"path/filepath"
	"testing"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/profiles"
)

func TestDigest(t *testing.T) {
	t.Parallel()
	runs := []run.Run{
		stored("ff-00000000", "/shop", asker),
		ended(1, "/shop", asker, run.Blocked, 1),
		ended(2, "/private", run.Principal{}, run.Failed, 2),
		ended(3, "/shop", asker, run.Failed, 3),
		ended(4, "/shop", asker, run.Partial, 4),
		ended(5, "/shop", asker, run.Cancelled, 5),
		ended(6, "/shop", asker, run.Completed, 6),
		ended(7, "/shop", asker, run.Completed, 7),
		ended(8, "/shop", asker, run.Completed, 30),
		ended(9, "/shop", asker, run.NeedsHuman, 8),
		ended(10, "/shop", asker, run.Failed, 9),
		ended(11, "/shop", asker, run.Failed, 40),
	}
	runtest.Edit(&runs[3], func(f *run.Feature) { f.Successor = runs[0].ID })
	runs[4].Cleaned = true
	for _, i := range []int{6, 7} { // These are revisions of a run that is too old to be counted.
		runs[i].Kind = run.Revision{Parent: runs[8].ID, Pull: run.PullRef{URL: "https://example.invalid/pull/1"}}
	}
	runtest.EditBuild(&runs[8], func(b *run.Build) { b.Skill.PRURL = runs[6].PullRef().URL })
	runtest.Follow(&runs[9], func(f *run.Follower) {
		f.Skill.PRURL = "https://example.invalid/pull/2"
		f.Since = time.Now()
		f.Cost = 100
		f.Pull.Status = pull.Merged
	})
	runs[1].Work = "asked again"
	runs[10].Work = "asked again"
	for i := range runs {
		runs[i].Spend.Used.Cost = 1.25
	}
	d := newDesk(t, Access{}, runs...)

	for _, c := range []struct {
		caller Caller
		needs  string
		failed int
	}{
		{operator, "12", 3},
		{askingPeer, "1", 2},
	} {
		reply, err := d.Do(t.Context(), c.caller, Command{Verb: Digest})
		must(t, err)
		list, err := d.Do(t.Context(), c.caller, Command{Verb: List, Filter: Filter{Since: defaultSince}})
		must(t, err)
		s, needs, cost := reply.Summary, "", 0.0
		for _, v := range list.Runs {
			cost += v.Total.Cost
		}
		for _, need := range s.Needs {
			needs += numbers([]View{need.View})
		}
		outcomes := map[run.Outcome]int{
			run.Completed:  2,
			run.Blocked:    1,
			run.Partial:    1,
			run.Cancelled:  1,
			run.NeedsHuman: 1,
			run.Failed:     c.failed,
		}
		matchesList := s.Runs == len(list.Runs) && s.Cost == cost
		if needs != c.needs || !matchesList || s.Revisions != 2 || !maps.Equal(s.Outcomes, outcomes) {
			t.Errorf("%s need a person, and the list has %d runs for %v: %+v", needs, len(list.Runs), cost, s.Totals)
		}
		if !maps.Equal(s.RevisionOutcomes, map[run.Outcome]int{run.Completed: 2}) || len(s.RevisionsLive) > 0 {
			t.Errorf("the revisions have ended %v, and are %v", s.RevisionOutcomes, s.RevisionsLive)
		}
		p := s.Pulls
		if len(p) != 2 {
			t.Fatalf("the pull requests are %+v", p)
		}
		firstIsUnreadable := p[0].Run == runs[8].ID && p[0].Pull.State == "" && p[0].Pull.Trouble != ""
		if !firstIsUnreadable || p[1].Pull.State != pull.Merged {
			t.Errorf("the pull requests are %+v", p)
		}
	}
}

func TestAHugeDigestIsRefusedUnread(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{})
	db, err := sql.Open("sqlite", filepath.Join(d.read.Dir.Digests(), "..", "journal.db")+"?_pragma=busy_timeout(5000)")
	must(t, err)
	defer db.Close()
	_, err = db.Exec(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO runs (id, repo, work, factory_id, ended, run) SELECT i, '', '', '', ?, 'unreadable' FROM n`,
		maxDigest, time.Now().UnixNano())
	must(t, err)
	if _, err := d.Do(t.Context(), operator, Command{Verb: Digest}); !refusal.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestARunThatWasToBeGreenNeedsNobodyOnceItIs(t *testing.T) {
	t.Parallel()
	var n Need
	n.State = run.Ended
	n.Until = profiles.UntilGreen
	n.Pull = &Pull{Checks: pull.Stuck}
	green := Pull{State: pull.Open, Checks: pull.Green}
	red := Pull{State: pull.Open, Checks: pull.Red}
	inConflict := Pull{Checks: pull.Green, Conflict: true}
	if !isMet(n, green) || isMet(n, red) || isMet(n, inConflict) {
		t.Error("only a green without a conflict meets it")
	}
	n.Reviewer = "critic"
	if isMet(n, green) {
		t.Error("its review is forgotten")
	}
}
