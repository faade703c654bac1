package journal

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

func TestARunContinuesATicketThatHasNoPullRequestYet(t *testing.T) {
	t.Parallel()
	j, err := InMemory()
	must(t, err)
	defer j.Close()
	now := time.Now()
	add := func(id, repo, ticket, link string) run.Run {
		r := run.New(id, run.Request{RepoName: repo, Askers: []run.Principal{{}}}, run.Profile{}, ticket, 0, now)
		must(t, j.Add(r, ""))
		r.State = run.Ended
		r.End.At = now
		runtest.EditBuild(&r, func(b *run.Build) { b.Skill.PRURL = link })
		must(t, j.Save(r, nil, ""))
		return r
	}
	add("failed", "shop", "42", "")
	add("elsewhere", "depot", "42", "")
	opened := add("opened", "shop", factory.SnapshotID("42"), "https://example.invalid/pull/1")
	must(t, j.Add(run.NewRevision("revision", opened, run.Principal{}, "more", run.Profile{}, now), ""))
	afresh := add("afresh", "shop", "42", "")
	retry, replaced := run.Retry("retry", afresh, run.Principal{}, run.Host{}, "", run.Profile{}, now)
	must(t, j.Replace(replaced, retry, ""))

	var got map[string]string
	must(t, j.queryJSON(&got, `SELECT json_group_object(id, previous) FROM runs`))
	want := map[string]string{
		"failed": "", "elsewhere": "", "opened": "failed", "revision": "opened", "afresh": "", "retry": "afresh",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the previous runs (-want +got):\n%s", diff)
	}

	for _, c := range []struct {
		history pull.History
		want    []Unsettled
	}{
		{pull.History{Status: pull.Open}, []Unsettled{{Run: "opened"}}},
		{pull.History{Status: pull.Closed}, nil},
		{pull.History{Status: pull.Merged}, []Unsettled{{Run: "opened", Merged: true}}},
		{pull.History{Status: pull.Merged, CommitsRead: true}, nil},
	} {
		opened.History = c.history
		must(t, j.Save(opened, nil, ""))
		if got, err := j.Unsettled(now); err != nil || !cmp.Equal(got, c.want) {
			t.Errorf("with %+v, these are unsettled: %v, %v", c.history, got, err)
		}
	}
}

func TestAnAttemptDoesNotContinueALaterOneThatWasStoredFirst(t *testing.T) {
	t.Parallel()
	j, err := InMemory()
	must(t, err)
	defer j.Close()
	now := time.Now()
	attempt := func(id string, asked time.Time) run.Run {
		return run.New(id, run.Request{RepoName: "shop", Askers: []run.Principal{{}}}, run.Profile{}, "42", 0, asked)
	}
	first := attempt("first", now)
	retry, _ := run.Retry("retry", first, run.Principal{}, run.Host{}, "", run.Profile{}, now)
	for _, r := range []run.Run{attempt("later", now.Add(time.Hour)), retry, first} {
		must(t, j.Add(r, ""))
		r.State = run.Ended
		r.End.At = now
		must(t, j.Save(r, nil, ""))
	}

	var got map[string]string
	must(t, j.queryJSON(&got, `SELECT json_group_object(id, previous) FROM runs`))
	if got["first"] != "" || got["retry"] != "first" {
		t.Errorf("the previous runs are %v", got)
	}
}

func TestReleasedRunsAreCountedAndNothingIsGuessedOfThem(t *testing.T) {
	t.Parallel()
	for _, version := range []int{1, 3} {
		j, err := Open(releasedJournal(t, version, ""))
		must(t, err)
		defer j.Close()
		all, err := j.runs("")
		must(t, err)
		must(t, j.Prune(time.Now().AddDate(10, 0, 0)))
		records, err := j.Records(nil, time.Time{})
		must(t, err)

		report := records.Sum(time.Time{}, time.Now(), 1)
		total := report.Total
		if total.Runs != len(all) || total.Opened == 0 || total.Cost == 0 && total.Unpriced == 0 {
			t.Errorf("version %d has %d runs, and its total is %+v", version, len(all), total)
		}
		if total.GreenAtFirst.Unknown != total.Opened || total.Unaided.Unknown != total.Merged || total.ToGreen.Count > 0 {
			t.Errorf("of version %d, too much is known: %+v", version, total)
		}
		if version == 1 && (len(report.ByProfile) != 1 || report.ByProfile[0].Name != "") {
			t.Errorf("version 1 has the profiles %+v", report.ByProfile)
		}
	}
}
