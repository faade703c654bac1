package journal

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"modernc.org/sqlite"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// releasedJournal returns the path of a journal as a released version left it, after the further statements.
func releasedJournal(t *testing.T, version int, more string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal.db")
	dump, err := os.ReadFile(fmt.Sprintf("testdata/v%d.sql", version))
	must(t, err)
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec(string(dump) + more)
	must(t, errors.Join(err, db.Close()))
	return path
}

// everyField is a run of version 1 in which no field is left out.
const everyField = `
INSERT INTO runs VALUES ('ff-0000000f', '/shop', 'work', 'shop-42', NULL, '{
	"id": "ff-0000000f", "title": "Title", "text": "Text ''日本語''", "work": "work", "repo": "/shop", "repo_name": "shop",
	"base": "main", "request": "Argument", "profile": {"mode": "gated", "budget": {"turns": 9, "cost": 2.5}},
	"askers": [{}, {"name": "a", "id": "1", "circle": "c"}], "host": {"exe": "prime", "lent": true},
	"state": "queued", "asked": "2001-01-01T02:00:01+02:00", "rank": -3633378816427387904,
	"launched": "2001-01-01T00:00:03Z", "observed": "2001-01-01T00:00:04Z", "end": {"reason": "why"},
	"factory_id": "shop-42", "bound": true, "factory": {"status": "running"}, "approved": ["story"], "cleared": "brief",
	"session": {"link": "closing", "count": 2, "id": "s", "carried": {"cost": 0.25}}, "transcript": {"offset": 7},
	"outbox": [{"kind": "verdict", "decision": "approve"}, {"kind": "request", "fate": "unsure"},
		{"kind": "words", "text": "hi"}],
	"wait": {"seq": 3, "gate": "brief"}, "used": {"turns": 8, "all_tokens": 90},
	"grant": {"at": "2001-01-01T00:00:05Z", "by": {"name": "a"}, "before": {"turns": 1}, "prior": "2001-01-01T00:00:06Z",
		"held": true, "asked_at": 4, "crashes": 2, "parked": true, "retry": true},
	"vitals": {"stale": 5, "refusals": 1, "parked": true}}');
INSERT INTO events (run, event) VALUES
	('ff-0000000f', '{"at": "2001-01-01T00:00:07Z", "kind": "waiting", "text": "question"}'),
	('ff-0000000f', '{"at": "2001-01-01T00:00:07Z", "kind": "waiting", "text": "brief"}'),
	('ff-0000000f', '{"at": "2001-01-01T00:00:07Z", "kind": "alert", "text": "paused"}'),
	('ff-0000000f', '{"at": "2001-01-01T00:00:07Z", "kind": "ended", "text": "failed"}');
INSERT INTO subscribers VALUES ('report/ff-0000000f/1/lead', 1, 'null'),
	('ask-f', NULL,
		'{"id": "ask-f", "prepared": {"Verb": "refused", "Job": {"ID": "job", "Attempt": "2"}, "Addressed": true}}');`

func TestVersion1KeepsEveryField(t *testing.T) {
	t.Parallel()
	j, err := Open(releasedJournal(t, 1, everyField))
	must(t, err)
	defer j.Close()
	at := func(second int) time.Time { return time.Date(2001, 1, 1, 0, 0, second, 0, time.UTC) }

	got, err := j.Run("ff-0000000f")
	must(t, err)
	got, err = j.WithText(got)
	must(t, err)
	var want run.Run
	want.Common = run.Common{
		ID: "ff-0000000f", State: run.Queued, Launched: at(3),
		Request: run.Request{
			Title: "Title", Text: "Text '日本語'", Argument: "Argument", Work: "work",
			Repo: "/shop", RepoName: "shop", Repository: "/shop", Base: "main", Asked: at(1),
			Askers: []run.Principal{{}, {Name: "a", ID: "1", Circle: "c"}}, Host: run.Host{Exe: "prime", CallerEnv: true},
		},
		Profile: run.Profile{Profile: profiles.Profile{Mode: profiles.Gated, Budget: profiles.Budget{Turns: 9, Cost: 2.5}}},
		Spend: run.Spend{
			AttemptStart: at(5),
			AttemptBy:    run.Principal{Name: "a"},
			Used:         run.Usage{Budget: profiles.Budget{Turns: 8}, AllTokens: 90, Unpriced: 90},
			Before:       run.Usage{Budget: profiles.Budget{Turns: 1}},
			Carried:      run.Usage{Budget: profiles.Budget{Cost: 0.25}},
		},
		Queueing: run.Queueing{Since: at(2), Returning: true},
		Wait:     run.Wait{Seq: 3, Presentation: factory.Presentation{Gate: "brief"}},
		End:      run.End{Reason: "why"},
	}
	want.Kind = run.Feature{
		Build: run.Build{FactoryID: "shop-42", Skill: factory.State{Status: factory.Running}},
		Driver: run.Driver{
			Link: run.Closing,
			Session: run.Session{
				Count: 2, Crashes: 2, Opened: at(5), ID: "s", Transcript: agent.Transcript{Offset: 7}, Observed: at(4),
			},
			Outbox: run.Outbox{Refusals: 1, LaunchTurn: 4, Messages: []run.Message{
				{Kind: run.Decided, Decision: run.Approve}, {Kind: run.Launch, Status: run.Unsure}, {Kind: run.Words, Text: "hi"},
			}},
			Vitals: run.Vitals{Stale: 5, QuotaParked: true},
		},
		Binding: run.Binding{Bound: true, Prior: at(6), Locked: true, WasParked: true},
		Gates:   run.Gates{Approved: []string{"story"}, Cleared: "brief"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the run (-want +got):\n%s", diff)
	}

	events, err := j.Events(got.ID, 0)
	must(t, err)
	for i := range events {
		events[i].Seq = 0
	}
	if diff := cmp.Diff([]run.Event{
		{At: at(7), Type: run.EventWaiting}, {At: at(7), Type: run.EventWaiting, Gate: "brief"},
		{At: at(7), Type: run.EventAlert, Text: "paused"}, {At: at(7), Type: run.EventEnded, Outcome: run.Failed},
	}, events); diff != "" {
		t.Errorf("the events (-want +got):\n%s", diff)
	}

	if told, err := j.Told("report/ff-0000000f/1/lead"); !told {
		t.Errorf("the mark is lost: %v", err)
	}
	var job string
	err = j.queryJSON(&job, `SELECT state -> '$.job.ID' FROM threads WHERE id = 'ask-f'`)
	if job != "job" {
		t.Errorf("the inbound message's job is %q: %v", job, err)
	}
}

func checkoutOf(t *testing.T, address string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	steps := [][]string{{"init"}, {"remote", "add", "origin", address}, {"remote", "add", "upstream", address + "2"}}
	for _, args := range steps {
		must(t, exec.Command("git", append([]string{"-C", root}, args...)...).Run())
	}
	return root
}

func TestVersion1RunsGetTheirCheckoutsRemotes(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"https://github.com/example/shop.git",
		"https://github.example/example/shop",
		"/srv/git/example/shop.git",
	} {
		root := checkoutOf(t, address)
		j, err := Open(releasedJournal(t, 1, fmt.Sprintf(`UPDATE runs SET repo = '%s';`, root)))
		must(t, err)
		r, err := j.Run("ff-563a69f2")
		must(t, errors.Join(err, j.Close()))
		if r.Repository != root || r.Origin.Repo != "example/shop" || r.Origin.Host != "" && r.Upstream.URL != address+"2" {
			t.Errorf("with %s, the run is of %s, with origin %+v and upstream %+v", address, r.Repository, r.Origin, r.Upstream)
		}
	}
}

func TestARetryOfAVersion1RunKeepsTheRemoteThatItRecorded(t *testing.T) {
	t.Parallel()
	root := checkoutOf(t, "https://github.com/edited/other")
	const recorded = "https://github.com/example/shop"
	edit := fmt.Sprintf(`UPDATE runs SET repo = '%s', run = json_set(
		json_remove(run, '$.request.repository', '$.request.upstream'), '$.request.origin', json_object('url', '%s'));`,
		root, recorded)
	j, err := Open(releasedJournal(t, 3, edit))
	must(t, err)
	defer j.Close()
	all, err := j.runs("")
	must(t, err)
	if r := all[0]; r.Repository != root || r.Origin.URL != recorded || r.Upstream.URL != "" {
		t.Errorf("the run is of %s, with origin %+v and upstream %+v", r.Repository, r.Origin, r.Upstream)
	}
}

const victimVariable = "JOURNAL_TO_MIGRATE"

func TestAMigrationThatIsKilledLosesNothing(t *testing.T) {
	if path := os.Getenv(victimVariable); path != "" {
		sqlite.MustRegisterScalarFunction("die", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
			return nil, syscall.Kill(os.Getpid(), syscall.SIGKILL)
		})
		_, err := open(path, []migration{{sql: version1}, {sql: version2 + "SELECT die();"}}, migrateIfOlder)
		t.Fatalf("it survived: %v", err)
	}
	if testing.Short() {
		t.Skip("it migrates 600 runs three times")
	}
	t.Parallel()
	// So many runs overflow SQLite's cache, so that half of the migration is on disk at the kill.
	const many = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
		INSERT INTO runs SELECT printf('ff-%08x', i), repo, work, factory_id, ended, run FROM n, runs WHERE id = 'ff-563a69f2';`
	killed, spared := releasedJournal(t, 1, many), releasedJournal(t, 1, many)

	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimVariable+"="+killed)
	if out, err := victim.CombinedOutput(); err == nil || victim.ProcessState.Exited() {
		t.Fatalf("it was not killed: %v\n%s", err, out)
	}
	if log, err := os.Stat(killed + "-wal"); err != nil || log.Size() == 0 {
		t.Fatalf("nothing had been written: %v", err)
	}
	if _, err := OpenAsItIs(killed); !errors.Is(err, ErrOutdated) {
		t.Fatalf("it is no longer version 1: %v", err)
	}

	live := func(path string) []run.Run {
		j, err := Open(path)
		must(t, err)
		defer j.Close()
		runs, err := j.Live()
		must(t, err)
		return runs
	}
	if want, got := live(spared), live(killed); len(got) != 603 || !reflect.DeepEqual(want, got) {
		t.Errorf("%d live runs came through, and they differ from the %d of an undisturbed migration", len(got), len(want))
	}
}
