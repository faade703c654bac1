package journal

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"feature-factory/prime/run"
)

func keeping(t *testing.T, all ...Kept) *Journal {
	t.Helper()
	j, err := InMemory()
	for _, k := range all {
		err = errors.Join(err, j.Keep(k))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return j
}

func TestAKeptMessageIsItsSendersAlone(t *testing.T) {
	t.Parallel()
	ann, now := run.Party{Name: "ann", Circle: "dev", ID: "1"}, time.Now()
	j := keeping(t,
		Kept{Ask: "first", From: ann, Sent: now.Add(-time.Hour)},
		Kept{Ask: "last", From: ann, Sent: now},
		Kept{Ask: "first", From: ann, Sent: now}, // heard again after a crash
		Kept{Ask: "later", From: ann, Sent: now.Add(time.Second)},
		Kept{Ask: "unregistered", From: run.Party{Name: "cli"}, Sent: now},
	)
	for who, want := range map[run.Party]string{
		ann:                                     "last",
		{Name: "ann", Circle: "dev", ID: "2"}:   "last",
		{Name: "ann-2", Circle: "dev", ID: "1"}: "last",
		{Name: "ann", Circle: "ops", ID: "3"}:   "",
		{Name: "cli"}:                           "unregistered",
		{Name: "other"}:                         "",
	} {
		last, _ := j.LastKept(who, now)
		_, err := j.KeptAs(who, "first")
		if last.Ask != want || (err == nil) != (want == "last") {
			t.Errorf("%+v has %q, want %q; by its ask: %v", who, last.Ask, want, err)
		}
	}
}

func TestTidySparesTheNewestKeptMessages(t *testing.T) {
	t.Parallel()
	var all []Kept
	for i := range keptAtLeast + 1 {
		all = append(all, Kept{Ask: fmt.Sprint(i), Sent: time.Unix(int64(i), 0)})
	}
	j := keeping(t, all...)
	if err := j.Tidy(time.Now()); err != nil {
		t.Fatal(err)
	}
	_, oldest := j.KeptAs(run.Party{}, "0")
	if _, next := j.KeptAs(run.Party{}, "1"); !errors.Is(oldest, ErrNotFound) || next != nil {
		t.Errorf("the oldest: %v; the next: %v", oldest, next)
	}
}
