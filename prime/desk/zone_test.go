package desk

import (
	"testing"
	"time"
	_ "time/tzdata" // A machine that runs the tests may have no zones of its own.

	"feature-factory/prime/run"
)

func TestATimeIsReadInTheCallersZone(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 7, 1, 12, 30, 0, 0, time.UTC)
	for _, c := range []struct {
		zone       Zone
		text, want string
	}{
		{Zone{}, "21:13", "2026-06-30T21:13:00Z"},
		{Zone{"Asia/Tokyo", 9 * 3600}, "21:13", "2026-07-01T12:13:00Z"},
		{Zone{"Asia/Tokyo", 9 * 3600}, "today", "2026-06-30T15:00:00Z"},
		{Zone{"Asia/Tokyo", 9 * 3600}, "2026-03-01T18:00:00Z", "2026-03-01T18:00:00Z"},
		{Zone{"Europe/Berlin", 2 * 3600}, "2026-01-15", "2026-01-14T23:00:00Z"}, // That was before summer time.
		{Zone{"/home/user/zone", -3600}, "today", "2026-07-01T01:00:00Z"},
		{Zone{"Local", 1234 * 30}, "today", "2026-06-30T13:43:00Z"},
	} {
		got, err := ParseTime(c.text, c.zone.apply(now))
		if err != nil || got.UTC().Format(time.RFC3339) != c.want {
			t.Errorf("%s in %v is %v, want %s: %v", c.text, c.zone, got.UTC(), c.want, err)
		}
	}
}

func TestEachVerbThatTakesATimeUsesTheCallersZone(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{}, ended(1, "/shop", asker, run.Failed, 0.5), ended(2, "/shop", asker, run.Failed, 1.5))
	there := time.Now().In(time.FixedZone("", 7*3600+17*60))
	caller := Caller{Role: Operator, Zone: ZoneOf(there)}
	anHourAgo := there.Add(-time.Hour).Format("15:04")

	reply, err := d.Do(t.Context(), caller, Command{Verb: Digest, Text: anHourAgo})
	must(t, err)
	if reply.Summary.Runs != 1 || reply.Summary.Since.Format("15:04") != anHourAgo {
		t.Errorf("the digest is of %+v", reply.Summary.Totals)
	}
	for want, filter := range map[string]Filter{"1": {Since: anHourAgo}, "2": {Before: anHourAgo}} {
		reply, err := d.Do(t.Context(), caller, Command{Verb: List, Filter: filter})
		if got := numbers(reply.Runs); err != nil || got != want {
			t.Errorf("%+v lists %q: %v", filter, got, err)
		}
	}
}
