package journal

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func TestSpendIsEnteredOnceHoweverOftenARunIsStored(t *testing.T) {
	t.Parallel()
	j, err := Open(filepath.Join(t.TempDir(), "journal.db"))
	must(t, err)
	defer j.Close()
	for _, id := range []string{"a", "b"} {
		r := run.New(id, run.Request{Askers: []run.Principal{{}}}, run.Profile{}, "", 0, time.Now())
		must(t, j.Add(r, ""))
		for minute, cost := range []float64{0, 1.5, 1.5, 4} {
			r.Spend.Used.Cost = cost
			r.Spend.Rose = time.Unix(60*int64(minute), 0)
			r.Spend.Used.Unpriced = 100 * (minute / 2)
			must(t, j.Save(r, nil, ""))
		}
		must(t, j.Replace(r, run.New(id+" again", r.Request, run.Profile{}, "", 0, time.Now()), ""))
	}
	got, err := j.Spend(time.Unix(119, 0))
	want := []queue.Minute{
		{At: 1, Spend: queue.Spend{Cost: 3}},
		{At: 2, Spend: queue.Spend{Unpriced: 200}},
		{At: 3, Spend: queue.Spend{Cost: 5}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestTheSpendOfAVersion1JournalIsMigrated(t *testing.T) {
	t.Parallel()
	j, err := Open(releasedJournal(t, 1, `UPDATE runs SET run = json_set(run, '$.used.cost', 2.5);
		UPDATE runs SET run = json_set(run, '$.transcript.modified', '2090-01-01T02:00:30.123456789+02:00')
			WHERE id = 'ff-563a69f2';`))
	must(t, err)
	defer j.Close()
	runs, err := j.Live()
	must(t, err)
	ended, err := j.Ended(nil, 100)
	must(t, err)
	runs = append(runs, ended...)
	for _, r := range runs {
		must(t, j.Save(r, nil, ""))
	}

	all, err := j.Spend(time.Time{})
	must(t, err)
	want := queue.Minute{At: queue.MinuteOf(time.Date(2090, 1, 1, 0, 0, 0, 0, time.UTC)), Spend: queue.Spend{Cost: 2.5}}
	total := queue.Day{Minutes: all}.Spent().Cost
	if total != 2.5*float64(len(runs)) || all[len(all)-1] != want || all[0].At <= 0 {
		t.Errorf("%d runs have left %v, want $2.50 of each at its last message, such as %v", len(runs), all, want)
	}
}
