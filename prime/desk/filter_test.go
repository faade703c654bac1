package desk

import (
	"testing"
	"time"

	"feature-factory/prime/run"
)

func TestParseTime(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 3, 1, 9, 30, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string]string{
		"8h":                     "03-01 01:30",
		"2d":                     "02-27 09:30",
		"90 min ago":             "03-01 08:00",
		"Today":                  "03-01 00:00",
		"yesterday":              "02-28 00:00",
		"18:00":                  "02-28 18:00",
		"9:30":                   "03-01 09:30",
		"2026-01-05":             "01-05 00:00",
		"2026-01-05 18:00":       "01-05 18:00",
		"2026-01-05t18:00:00.5z": "01-05 20:00",
		"":                       "",
		"8":                      "",
		"-8h":                    "",
		"25:00":                  "",
		"March":                  "",
		"2026-02-30":             "",
		"0001-01-01":             "",
	} {
		got, err := ParseTime(text, now)
		var shown string // It stays empty for what is not a time.
		if err == nil {
			shown = got.In(now.Location()).Format("01-02 15:04")
		}
		if shown != want || IsTime(text) != (err == nil) {
			t.Errorf("%q reads as %v, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"8h", "today", "18:00", "2026-03-01", "2026-03-01T18:00:00+02:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := ParseTime(text, time.Now()); (err == nil) != IsTime(text) || err == nil && at.IsZero() {
			t.Errorf("%q reads as %v, %v", text, at, err)
		}
	})
}

func TestListFilters(t *testing.T) {
	t.Parallel()
	live := stored("ff-00000001", "/shop", asker)
	live.RepoName = "shop"
	d := newDesk(t, Access{},
		live,
		ended(2, "/private", run.Principal{}, run.Blocked, 1),
		ended(3, "/shop", asker, run.Completed, 2),
		ended(4, "/shop", run.Principal{}, run.Blocked, 30),
	)
	peer := askingPeer
	for _, c := range []struct {
		caller Caller
		filter Filter
		want   string // the runs, or else part of the refusal
	}{
		{operator, Filter{Repo: "SHOP"}, "134"},
		{operator, Filter{Repo: "/shop"}, "134"},
		{operator, Filter{Repo: "private"}, "2"},
		{operator, Filter{Repo: "/private"}, "2"},
		{operator, Filter{State: run.Queued}, "1"},
		{operator, Filter{State: run.Ended}, "234"},
		{operator, Filter{State: run.Working}, ""},
		{operator, Filter{Outcome: "blocked", Since: "8h"}, "2"},
		{operator, Filter{Outcome: "cancelled,blocked", Since: "8h"}, "2"},
		{operator, Filter{Since: "8h"}, "123"},
		{operator, Filter{Before: "90m"}, "34"},
		{operator, Filter{Since: "1000-01-01", Before: "9999-01-01"}, "234"},
		{operator, Filter{Asker: "@Shop-Codex"}, "13"},
		{peer, Filter{Asker: "operator"}, "4"},
		{peer, Filter{Asker: "me"}, "13"},
		{peer, Filter{Outcome: "blocked"}, "4"},
		{peer, Filter{Repo: "private"}, "Give one of shop"},
		{peer, Filter{Repo: "/private"}, "Give one of shop"},
		{operator, Filter{State: run.Queued, Outcome: "failed"}, "no outcome yet"},
		{operator, Filter{Since: "soon"}, "not a time"},
	} {
		reply, err := d.Do(t.Context(), c.caller, Command{Verb: List, Filter: c.filter})
		asWanted := numbers(reply.Runs) == c.want
		if err != nil {
			wantsRefusal := len(c.want) >= 5 // There are only four runs, so a list of them is shorter.
			asWanted = wantsRefusal && isRefusal(err, c.want)
		}
		if !asWanted {
			t.Errorf("%+v lists %q, %v; want %q", c.filter, numbers(reply.Runs), err, c.want)
		}
	}

	var paged string
	page := Command{Verb: List, Filter: Filter{State: run.Ended}, Limit: 1}
	for {
		reply, err := d.Do(t.Context(), operator, page)
		must(t, err)
		paged += numbers(reply.Runs)
		if !reply.Older {
			break
		}
		page.Filter.Before = reply.Runs[0].Ended.Format(time.RFC3339Nano)
	}
	if paged != "234" {
		t.Errorf("the pages hold %q", paged)
	}
}
