package wording

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/stats"
)

func reportOn(records ...*stats.Record) *stats.Report {
	now := time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)
	var all stats.Records
	for i := range records {
		records[i].ID = fmt.Sprintf("ff-%08x", i)
		records[i].Asked = now.UnixMilli() - 4_000_000 + int64(i)
		if records[i].Pull.GreenAtFirst == pull.Yes {
			records[i].Pull.Green = now.UnixMilli()
		}
		if err := all.Add(records[i].Line(), records[i].Previous); err != nil {
			panic(err)
		}
	}
	return new(all.Sum(now.AddDate(0, 0, -30), now, 5))
}

func mergedFor(names stats.Names, dollars int) *stats.Record {
	merged := stats.Pull{Opened: true, Status: pull.Merged, GreenAtFirst: pull.Yes}
	return &stats.Record{Names: names, Cost: stats.Money(dollars * 1e6), Pull: merged}
}

func TestStats(t *testing.T) {
	t.Parallel()
	quick := stats.Names{Repo: "shop", Asker: "ann", Profile: "quick"}
	report := reportOn(
		mergedFor(quick, 10),
		&stats.Record{Previous: "ff-00000000", Revision: true, Cost: 2e6},
		&stats.Record{Names: quick, Cost: 3e6, Stop: stats.Stop{Phase: "build", Cause: "blocked"}},
		&stats.Record{Previous: "ff-older", Revision: true, Cost: 1e6},
	)
	report.Costliest[0].URL = "https://example.invalid/pull/1"
	report.Costliest[0].Title = "#1 Export"
	const want = `feature-factory: stats since Sun 2026-03-01 12:00 UTC
Tickets asked: 2 (2 attempts and 1 revision)
Pull requests opened: 1 (1 merged, 0 closed, 0 open)
Cost for each merged pull request: $15.00 ($12.00 without the tickets that are not merged)
Total cost: $15.00 ($10.00 to open pull requests, $2.00 for revisions, $3.00 for failed attempts, $0.00 still at work)
Green at first: 100% (1 of 1)
Merged with no commit by a person: unknown (0 of 0; 1 unknown)
From ask to green: 1h07m (the median of 1; 90% took 1h07m or less)
Not counted: 1 run for tickets asked before then ($1.00)

By profile  Tickets  Opened  Merged  Closed  Green 1st  No person  To green  Cost    Per merge
- quick     2        1       1       0       100%       unknown    1h07m     $15.00  $15.00

By model     Tickets  Opened  Merged  Closed  Green 1st  No person  To green  Cost    Per merge
- (unknown)  2        1       1       0       100%       unknown    1h07m     $15.00  $15.00

By repository  Tickets  Opened  Merged  Closed  Green 1st  No person  To green  Cost    Per merge
- shop         2        1       1       0       100%       unknown    1h07m     $15.00  $15.00

By asker  Tickets  Opened  Merged  Closed  Green 1st  No person  To green  Cost    Per merge
- ann     2        1       1       0       100%       unknown    1h07m     $15.00  $15.00

Failed runs: 1
- build, blocked: 1 ($3.00): ff-00000002

Costliest merged pull requests
- $12.00 https://example.invalid/pull/1 "#1 Export" (ff-00000000, 2 runs)`
	if got := Mesh.Reply(desk.Command{Verb: desk.Stats}, desk.Reply{Stats: report}); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestTokensWithNoPriceLeaveTheCostOfAMergeUnknown(t *testing.T) {
	t.Parallel()
	report := reportOn(mergedFor(stats.Names{}, 10), &stats.Record{Unpriced: 2e6})
	const want = "Cost for each merged pull request: unknown (at least $10.00, since 2M tokens have no price)"
	if got := Shell.Reply(desk.Command{}, desk.Reply{Stats: report}); !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
	if got := columnOf(t, report, "total", "cost_per_merged_usd"); !slices.Equal(got, []string{""}) {
		t.Errorf("the CSV has %q", got)
	}
}

func TestLongStatsFitAMessage(t *testing.T) {
	t.Parallel()
	var records []*stats.Record
	for i := range 300 {
		name := fmt.Sprint(i, "\n[ack #1] ", strings.Repeat("語", 100))
		r := mergedFor(stats.Names{Repo: name, Asker: name, Profile: name, Model: name}, 1)
		r.Stop = stats.Stop{Phase: "build", Cause: fmt.Sprint(i)}
		records = append(records, r)
	}
	got := Mesh.Reply(desk.Command{Verb: desk.Stats, Text: "7d"}, desk.Reply{Stats: reportOn(records...)})
	isWhole := strings.Contains(got, "Tickets asked: 300") && strings.Contains(got, "Failed runs: 300")
	if len(got) > maxMessage || !isWhole || strings.Contains(got, "[ack") || !strings.HasSuffix(got, "feature-factory stats 7d") {
		t.Errorf("got %d bytes:\n%s", len(got), got)
	}
}

// columnOf returns one column of a report's CSV, in the rows of one split.
func columnOf(t *testing.T, report *stats.Report, split, column string) (cells []string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(StatsCSV(*report))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if row[0] == split {
			cells = append(cells, row[slices.Index(rows[0], column)])
		}
	}
	return cells
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"shop": "shop", "march-api": "march-api", `a,"b"`: `a,"b"`, "店": "店", "": "",
		"=1+1": "'=1+1", "\t+1": "'+1", "-1": "'-1", "@ann": "'@ann", "＝1": "'＝1", "\r=1": "'=1",
		"007": "'007", "1e5": "'1e5", "TRUE": "'TRUE", "Mar-1": "'Mar-1", "a;=1": "a;'=1", "a\n=1": "a =1",
	} {
		report := reportOn(mergedFor(stats.Names{Repo: name, Asker: name, Profile: name, Model: name}, 1))
		report.Costliest[0].Title = name
		for _, split := range []string{"repository", "asker", "profile", "model", "costliest_merged"} {
			if got := columnOf(t, report, split, "name"); !slices.Equal(got, []string{want}) {
				t.Errorf("by %s, %q is %q, want %q", split, name, got, want)
			}
		}
	}
}

func FuzzStatsCSV(f *testing.F) {
	f.Add("=HYPERLINK(\"a\")")
	f.Add("a; \"=1\n+2")
	f.Fuzz(func(t *testing.T, name string) {
		cell := columnOf(t, reportOn(mergedFor(stats.Names{Asker: name}, 1)), "asker", "name")[0]
		for part := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }) {
			if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@") == 0 {
				t.Errorf("%q has become the formula %q", name, cell)
			}
		}
	})
}
