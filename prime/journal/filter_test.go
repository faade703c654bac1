package journal

import (
	"cmp"
	"database/sql"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/run"
)

// filters has a rare and a common value of each filter, for the runs of [pile].
func filters() map[string]Filter {
	return map[string]Filter{
		"none":                    {},
		"rare name":               {RepoName: "DOCS"},
		"common name":             {RepoName: "shop"},
		"rare path":               {Checkouts: []string{"/docs", "/other"}},
		"common path":             {Checkouts: []string{"/other", "/shop"}},
		"rare asker":              {Asker: "Bob"},
		"common asker":            {Asker: "alice"},
		"rare outcome":            {Outcomes: []run.Outcome{run.Blocked}},
		"common outcome":          {Outcomes: []run.Outcome{run.Completed}},
		"rare name_asker":         {RepoName: "docs", Asker: "bob"},
		"rare name_outcome":       {RepoName: "docs", Outcomes: []run.Outcome{run.Blocked}},
		"rare asker_outcome":      {Asker: "bob", Outcomes: []run.Outcome{run.Blocked}},
		"rare name_asker_outcome": {RepoName: "docs", Asker: "bob", Outcomes: []run.Outcome{run.Blocked}},
		"since":                   {Since: time.Unix(0, 1)},
		"rare before":             {Before: time.Unix(0, 26)},
		"common before":           {Before: time.Now()},
	}
}

// pile stores n ended runs, of which only the 25 oldest have the rare values.
func pile(tb testing.TB, n int) *Journal {
	tb.Helper()
	j, err := Open(tb.TempDir() + "/journal.db")
	if err == nil {
		tb.Cleanup(func() { j.Close() })
		_, err = j.db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
			INSERT INTO runs (id, repo, repo_name, asker, outcome, work, factory_id, ended, run)
			SELECT i, iif(i > 25, '/shop', '/docs'), iif(i > 25, 'shop', 'docs'), iif(i > 25, 'alice', 'bob'),
				iif(i > 25, 'completed', 'blocked'), i, i, i, ? FROM n`,
			n, asJSON{sample("ff-00000001")})
	}
	if err != nil {
		tb.Fatal(err)
	}
	return j
}

func TestEachFilterSearchesItsOwnIndex(t *testing.T) {
	j := pile(t, 100)
	others := map[string]string{"": "end", "before": "end", "path": "repo"}
	for name, filter := range filters() {
		for _, filter.Scope = range []*Scope{nil, {Repos: []string{"/shop", "/docs"}, Asker: &run.Principal{Name: "carol"}}} {
			_, fields, _ := strings.Cut(name, " ")
			want := "runs_by_" + cmp.Or(others[fields], fields)
			condition, args := filter.ended()
			plan, err := scanAll(j, func(rows *sql.Rows) (step string, err error) {
				err = rows.Scan(new(int), new(int), new(int), &step)
				return step, err
			}, `EXPLAIN QUERY PLAN SELECT run FROM runs WHERE `+condition+` ORDER BY ended DESC LIMIT 25`, args...)
			must(t, err)
			if !strings.HasPrefix(plan[0], "SEARCH runs USING INDEX "+want+" ") {
				t.Errorf("%s: %q", name, plan)
			}
			wantRuns := 30
			if strings.HasPrefix(name, "rare") {
				wantRuns = 25
			}
			if runs, err := j.Ended(&filter, 30); err != nil || len(runs) != wantRuns {
				t.Errorf("%s: %d runs, %v", name, len(runs), err)
			}
		}
	}
}

func TestOlderRunsCanBeFiltered(t *testing.T) {
	t.Parallel()
	j, err := Open(releasedJournal(t, 1, everyField+`
		UPDATE runs SET ended = 1, run = json_set(run, '$.end.outcome', 'failed') WHERE id = 'ff-0000000f';
		INSERT INTO runs SELECT 'ff-000000ff', repo, work, factory_id, 2, json_set(run, '$.askers', json('[{"name": "a"}, {}]'))
			FROM runs WHERE id = 'ff-0000000f';`))
	must(t, err)
	defer j.Close()
	for asker, want := range map[string]string{"A": "ff-0000000f", run.Principal{}.String(): "ff-000000ff"} {
		runs, err := j.Ended(&Filter{Asker: asker, RepoName: "shop", Before: time.Unix(1, 0)}, 9)
		if err != nil || len(runs) != 1 || runs[0].ID != want {
			t.Errorf("%s has %d runs: %v", asker, len(runs), err)
		}
	}
}

func BenchmarkFilters(b *testing.B) {
	for size, j := range map[string]*Journal{"100": pile(b, 100), "100000": pile(b, 100_000)} {
		for name, filter := range filters() {
			b.Run(name+"/"+size, func(b *testing.B) {
				for b.Loop() {
					if runs, err := j.Ended(&filter, 25); len(runs) != 25 {
						b.Fatal(len(runs), err)
					}
				}
			})
		}
	}
}
