package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/run"
)

func setup(t *testing.T) (*Journal, string) {
	t.Helper()
	t.Parallel()
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	j, err := Open(path)
	must(t, err)
	t.Cleanup(func() { j.Close() })
	return j, path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(id string) run.Run {
	request := run.Request{
		Text: "'); DROP TABLE runs; -- 日本語", Work: "work", Repo: "/shop", Askers: []run.Principal{{Name: "asker"}},
	}
	return run.New(id, request, run.Profile{}, "42", 3, time.Unix(1e9, 0).UTC())
}

func TestARunIsFoundEveryWayAfterReopening(t *testing.T) {
	j, path := setup(t)
	old, r := sample("ff-00000001"), sample("ff-00000002")
	must(t, errors.Join(j.Add(old, ""), j.Add(r, "")))
	old.State = run.Ended
	must(t, j.Save(old, []run.Event{{Type: run.EventEnded}}, ""))
	must(t, j.Save(r, []run.Event{{Text: "one"}, {Text: "two"}}, "ask-1"))
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: mode %v, %v", file, info.Mode(), err)
		}
	}
	must(t, j.Close())
	j, err := Open(path)
	must(t, err)
	defer j.Close()

	one := func(r run.Run, err error) []run.Run { must(t, err); return []run.Run{r} }
	all := func(runs []run.Run, err error) []run.Run { must(t, err); return runs }
	for way, got := range map[string][]run.Run{
		"id": one(j.Run(r.ID)), "request": one(j.ByCommand("ask-1")), "work": one(j.ByWork("work")),
		"factory id": all(j.ByFactoryID("42")), "live": all(j.Live()),
	} {
		for i := range got {
			got[i], err = j.WithText(got[i])
			must(t, err)
		}
		if diff := cmp.Diff([]run.Run{r}, got); diff != "" {
			t.Errorf("by %s:\n%s", way, diff)
		}
	}
	if _, err := j.Run("ff-00000003"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unknown run: %v", err)
	}
	if events, err := j.Events(r.ID, 2); err != nil || len(events) != 1 || events[0].Text != "two" || events[0].Seq != 3 {
		t.Errorf("events after 2: %v, %v", events, err)
	}
	endings, err := j.EventsOfType(0, run.EventCapped, run.EventEnded)
	if err != nil || len(endings) != 1 || endings[0].Seq != 1 || endings[0].Run != old.ID || endings[0].Type != run.EventEnded {
		t.Errorf("endings: %v, %v", endings, err)
	}
	if endings, err := j.EventsOfType(1, run.EventEnded); err != nil || len(endings) != 0 {
		t.Errorf("endings after 1: %v, %v", endings, err)
	}
}

func TestAnInboundMessageIsNewOnce(t *testing.T) {
	j, _ := setup(t)
	added := func() bool {
		added, err := j.AddInbound("ask-1", "first")
		must(t, err)
		return added
	}
	if !added() || added() {
		t.Fatal("want the first added, and not the second")
	}
	must(t, j.SaveInbound("ask-1", "told"))
	if open, err := OpenInbound[string](j); err != nil || !slices.Equal(open, []string{"told"}) {
		t.Fatalf("open: %v, %v", open, err)
	}
	must(t, j.CloseInbound("ask-1"))
	must(t, j.Prune(time.Now()))
	if open, _ := OpenInbound[string](j); len(open) > 0 || added() {
		t.Fatal("a closed message is open, or forgotten")
	}
	must(t, j.Prune(time.Now().Add(2*remember)))
	if !added() {
		t.Fatal("an old message is kept for ever")
	}
}

func TestMigrationKeepsRunsAndANewerSchemaIsRefused(t *testing.T) {
	j, path := setup(t)
	must(t, j.Add(sample("ff-00000001"), ""))
	must(t, j.Close())

	next := migration{sql: `ALTER TABLE runs ADD COLUMN note TEXT;`}
	if _, err := open(path, append(slices.Clone(migrations), next, migration{sql: `nonsense;`}), migrateIfOlder); err == nil {
		t.Fatal("a broken migration passed")
	}
	// This fails if the broken migration has left its first step behind.
	newer, err := open(path, append(slices.Clone(migrations), next), migrateIfOlder)
	must(t, err)
	_, err = newer.Run("ff-00000001")
	must(t, errors.Join(err, newer.Close()))

	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "upgrade feature-factory") {
		t.Fatalf("opening a newer journal: %v", err)
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	j, _ := setup(t)
	r := sample("ff-00000001")
	must(t, j.Add(r, ""))
	_, err := j.db.Exec(`PRAGMA max_page_count = 1`) // SQLite keeps the pages it has, and adds none
	must(t, err)

	r.State = run.Working
	err = j.Save(r, []run.Event{{Text: strings.Repeat("x", 1<<20)}}, "ask-1")
	if err == nil || !strings.Contains(err.Error(), "disk is full") {
		t.Fatalf("saving: %v", err)
	}
	if got, err := j.Run(r.ID); err != nil || got.State != run.Queued {
		t.Fatalf("half of a failed write was kept: %s, %v", got.State, err)
	}
	_, err = j.db.Exec(fmt.Sprint(`PRAGMA max_page_count = `, 1<<20))
	must(t, errors.Join(err, j.Save(r, nil, "")))
}

func TestEndedRunsAreFilteredBeforeTheyAreCounted(t *testing.T) {
	j, _ := setup(t)
	peer := run.Principal{Name: "peer", ID: "p1"}
	for i, request := range []run.Request{
		{Repo: "/served", Askers: []run.Principal{{}}},
		{Repo: "/private", Askers: []run.Principal{peer}},
		{Repo: "/private", Askers: []run.Principal{{Name: "unregistered"}}},
		{Repo: "/private", Askers: []run.Principal{{}}},
	} {
		r := run.New(fmt.Sprint(i), request, run.Profile{}, "", 0, time.Now())
		r.State = run.Ended
		r.End.At = time.Unix(int64(i), 0)
		must(t, j.Add(r, ""))
	}
	for want, scope := range map[string]*Scope{
		"32": nil,
		"10": {Repos: []string{"/served"}, Asker: &run.Principal{Name: "renamed", ID: "p1"}},
		"2":  {Asker: &run.Principal{Name: "unregistered", ID: "p2", Circle: "default"}},
		"0":  {Repos: []string{"/served"}},
		"":   {},
	} {
		runs, err := j.Ended(&Filter{Scope: scope}, 2)
		got := ""
		for _, r := range runs {
			got += r.ID
		}
		if got != want || err != nil {
			t.Errorf("within %+v: %q, %v; want %q", scope, got, err, want)
		}
	}
}

func TestARequestsTextIsStoredOnce(t *testing.T) {
	j, _ := setup(t)
	r := sample("ff-00000001")
	r.Text = strings.Repeat("text ", 10_000)
	r.Argument = strings.Repeat("argument ", 5000)
	must(t, errors.Join(j.Add(r, ""), j.Save(r, nil, "")))
	var size int
	must(t, j.queryJSON(&size, `SELECT length(run) FROM runs`))
	bare, err := j.Run(r.ID)
	if err != nil || bare.Text != "" {
		t.Errorf("the run alone came with %d bytes of text: %v", len(bare.Text), err)
	}
	if got, err := j.WithText(bare); size > 2000 || got.Text != r.Text || got.Argument != r.Argument {
		t.Errorf("the row that changes has %d bytes, and %d of text came back: %v", size, len(got.Text), err)
	}
}

func TestTidySparesTheNewestSweeps(t *testing.T) {
	j, _ := setup(t)
	for i := range sweepsKept + 1 {
		must(t, j.AddSweep(fmt.Sprint(i), []string{"ff-00000001"}))
	}
	must(t, j.Prune(time.Now()))
	if _, err := j.Sweep("0"); !errors.Is(err, ErrNotFound) {
		t.Errorf("the oldest sweep: %v, want it gone", err)
	}
	if ids, err := j.Sweep("1"); err != nil || len(ids) != 1 {
		t.Errorf("the next sweep: %v, %v", ids, err)
	}
}
