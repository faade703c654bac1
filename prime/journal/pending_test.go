package journal

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"feature-factory/prime/run"
)

func withPending(t *testing.T, all ...Pending) *Journal {
	t.Helper()
	j, err := InMemory()
	for _, k := range all {
		err = errors.Join(err, j.AddPending(k))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return j
}

func TestAPendingMessageIsItsSendersAlone(t *testing.T) {
	t.Parallel()
	ann := run.Principal{Name: "ann", Circle: "dev", ID: "1"}
	now := time.Now()
	j := withPending(t,
		Pending{Ask: "first", From: ann, Sent: now.Add(-time.Hour)},
		Pending{Ask: "last", From: ann, Sent: now},
		Pending{Ask: "first", From: ann, Sent: now}, // heard again after a crash
		Pending{Ask: "later", From: ann, Sent: now.Add(time.Second)},
		Pending{Ask: "unregistered", From: run.Principal{Name: "cli"}, Sent: now},
	)
	for who, want := range map[run.Principal]string{
		ann:                                     "last",
		{Name: "ann", Circle: "dev", ID: "2"}:   "last",
		{Name: "ann-2", Circle: "dev", ID: "1"}: "last",
		{Name: "ann", Circle: "ops", ID: "3"}:   "",
		{Name: "cli"}:                           "unregistered",
		{Name: "other"}:                         "",
	} {
		last, _ := j.LastPending(who, now)
		_, err := j.PendingByAsk(who, "first")
		if last.Ask != want || (err == nil) != (want == "last") {
			t.Errorf("%+v has %q, want %q; by its ask: %v", who, last.Ask, want, err)
		}
	}
}

func TestTidySparesTheNewestPendingMessages(t *testing.T) {
	t.Parallel()
	var all []Pending
	for i := range pendingSpared + 1 {
		all = append(all, Pending{Ask: fmt.Sprint(i), Sent: time.Unix(int64(i), 0)})
	}
	j := withPending(t, all...)
	if err := j.Prune(time.Now()); err != nil {
		t.Fatal(err)
	}
	_, oldest := j.PendingByAsk(run.Principal{}, "0")
	if _, next := j.PendingByAsk(run.Principal{}, "1"); !errors.Is(oldest, ErrNotFound) || next != nil {
		t.Errorf("the oldest: %v; the next: %v", oldest, next)
	}
}
