package stats

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/pull"
)

var (
	now   = time.Date(2026, 3, 31, 12, 0, 0, 0, time.FixedZone("", -5*3600))
	since = now.AddDate(0, 0, -30)
)

// A world is a random history, with the tickets that it was made from.
type world struct {
	*rand.Rand
	records []*Record
	tickets [][]*Record // those that began at since or later
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func newWorld(seed uint64, tickets int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0))}
	unpriced := pick(w, 0, 0, 0.05)
	for range tickets {
		runs := w.newTicket(unpriced)
		w.records = append(w.records, runs...)
		if runs[0].Asked >= since.UnixMilli() {
			w.tickets = append(w.tickets, runs)
		}
	}
	return w
}

// newTicket returns some failed attempts, perhaps one more that is at work or has a pull request, and its revisions.
func (w *world) newTicket(unpriced float64) (runs []*Record) {
	asked := now.Add(-time.Duration(w.Int64N(int64(35 * 24 * time.Hour)))).UnixMilli()
	add := func(previous string, r *Record) {
		r.ID = fmt.Sprintf("ff-%08x", len(w.records)+len(runs))
		r.Previous = previous
		r.Asked = asked
		r.Names = Names{pick(w, "shop", "depot"), pick(w, "ann", "bo", "cy"), pick(w, "quick", "careful", ""), pick(w, "a/b", "")}
		r.Launched = r.Pull.Opened || w.IntN(5) > 0
		r.Cost = Money(w.Int64N(50 * perDollar))
		if w.Float64() < unpriced {
			r.Unpriced = 1 + w.Int64N(1e6)
		}
		runs = append(runs, r)
		asked += 1 + w.Int64N((24 * time.Hour).Milliseconds())
	}
	stop := func() Stop { return Stop{pick(w, "build", "validate"), pick(w, "blocked", "out of turns")} }
	answer := func() pull.Answer { return pick(w, pull.Yes, pull.No, pull.NotKnown) }
	last := ""
	for range pick(w, 0, 0, 1, 3) {
		add(last, &Record{Stop: stop()})
		last = runs[len(runs)-1].ID
	}
	switch ending := w.IntN(6); {
	case ending == 0 && last != "":
	case ending == 1:
		add(last, &Record{Live: true})
	default:
		status := pick(w, pull.Merged, pull.Merged, pull.Closed, pull.Open, "")
		add(last, &Record{Pull: Pull{true, status, answer(), answer(), pick(w, 0, asked+w.Int64N(1e7))}})
		parent := runs[len(runs)-1].ID
		for range w.IntN(4) {
			add(parent, &Record{Revision: true, Stop: pick(w, Stop{}, stop())})
		}
	}
	return runs
}

// stored returns the records as the journal would give them back.
func stored(records []*Record) *Records {
	var all Records
	for _, r := range records {
		if err := all.Add(r.Line(), r.Previous); err != nil {
			panic(err)
		}
	}
	return &all
}

func (w *world) sum() Report { return stored(w.records).Sum(since, now, len(w.records)) }

func inEachWorld(t *testing.T, check func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	for seed := range uint64(200) {
		check(t, newWorld(seed, int(seed%50)))
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// numbersOf returns every number in the JSON of some counts, so that a sum that forgets a field is noticed.
func numbersOf(t *testing.T, c Counts) map[string]Money {
	t.Helper()
	text, err := json.Marshal(c)
	var tree map[string]any
	if err != nil || json.Unmarshal(text, &tree) != nil {
		t.Fatalf("%s: %v", text, err)
	}
	numbers := map[string]Money{}
	for name, value := range tree {
		if inner, ok := value.(map[string]any); ok {
			for field, value := range inner {
				numbers[name+"."+field] = moneyOf(value.(float64))
			}
		} else {
			numbers[name] = moneyOf(value.(float64))
		}
	}
	return numbers
}

func costOf(runs []*Record) (cost Money) {
	for _, r := range runs {
		cost += r.Cost
	}
	return cost
}

func isMerged(r *Record) bool { return r.Pull.Status == pull.Merged }

func TestEachSplitSumsToTheTotal(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		r := w.sum()
		for _, split := range r.Splits() {
			sum, timed := numbersOf(t, Counts{}), 0
			for _, g := range split.Groups {
				for name, n := range numbersOf(t, g.Counts) {
					sum[name] += n
				}
				timed += g.ToGreen.Count
			}
			equal(t, "the sum by "+split.By, sum, numbersOf(t, r.Total.Counts))
			equal(t, "the times by "+split.By, timed, r.Total.ToGreen.Count)
		}
	})
}

func TestTheTotalIsTheSumOfItsTickets(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		sum := numbersOf(t, Counts{})
		for _, runs := range w.tickets {
			for name, n := range numbersOf(t, ticket(stored(runs).entries).counts()) {
				sum[name] += n
			}
		}
		equal(t, "the total", numbersOf(t, w.sum().Total.Counts), sum)
	})
}

func TestThePartsOfEachFigureAddUp(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		c := w.sum().Total
		equal(t, "the tickets", c.Tickets, len(w.tickets))
		equal(t, "the states", c.Merged+c.Closed+c.Open+c.Unread, c.Opened)
		equal(t, "green at first", c.GreenAtFirst.Yes+c.GreenAtFirst.No+c.GreenAtFirst.Unknown, c.Opened)
		equal(t, "unaided", c.Unaided.Yes+c.Unaided.No+c.Unaided.Unknown, c.Merged)
		equal(t, "the cost", c.Parts.Opening+c.Parts.Revisions+c.Parts.Failed+c.Parts.AtWork, c.Cost)
	})
}

func TestEachRunIsPaidForOnce(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		recent := slices.DeleteFunc(slices.Clone(w.records), func(r *Record) bool { return r.Asked < since.UnixMilli() })
		r := w.sum()
		equal(t, "the cost", r.Total.Cost+r.Earlier.Cost, costOf(recent))
		equal(t, "the runs", r.Total.Runs+r.Earlier.Runs, len(recent))
		equal(t, "the report without the older runs", stored(recent).Sum(since, now, len(w.records)), r)
	})
}

func TestRevisionsAndFailedAttemptsArePaidForByTheirPullRequest(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		costs := map[string]Money{}
		var sum Money
		for _, runs := range w.tickets {
			if i := slices.IndexFunc(runs, isMerged); i >= 0 {
				costs[runs[i].ID] = costOf(runs)
				sum += costOf(runs)
			}
		}
		r := w.sum()
		equal(t, "the cost of the merged tickets", r.Total.MergedSpend.Cost, sum)
		equal(t, "how many are listed", len(r.Costliest), min(len(costs), listedMerges))
		for _, m := range r.Costliest {
			equal(t, "the cost of "+m.Run, m.Cost, costs[m.Run])
			delete(costs, m.Run)
			for id, cost := range costs {
				if cost > m.Cost {
					t.Errorf("%s has cost more than %s, and is not listed before it", id, m.Run)
				}
			}
		}
	})
}

func TestTheCostForEachMergeIsKnownOnlyIfEveryTokenHasAPrice(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		for _, g := range w.sum().ByAsker {
			equal(t, "whether it is known", g.PerMerge != nil, g.Merged > 0 && g.Unpriced == 0)
			if g.PerMerge != nil {
				equal(t, "the cost for each merge", *g.PerMerge, g.Cost/Money(g.Merged))
				equal(t, "their own cost", *g.OwnPerMerge, g.MergedSpend.Cost/Money(g.Merged))
			}
		}
	})
}

func TestEachFailedRunIsListedOnce(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		want, got := map[string]Stop{}, map[string]Stop{}
		for _, r := range slices.Concat(w.tickets...) {
			if r.Stop != (Stop{}) {
				want[r.ID] = r.Stop
			}
		}
		r, count := w.sum(), 0
		for _, g := range r.Stops {
			count += g.Count
			for _, id := range g.Runs {
				got[id] = g.Stop
			}
		}
		equal(t, "the failed runs", got, want)
		equal(t, "their counts", []int{count, r.Total.FailedRuns}, []int{len(want), len(want)})
	})
}

func TestTheOrderOfStoringChangesNothing(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		want := w.sum()
		w.Shuffle(len(w.records), func(i, j int) { w.records[i], w.records[j] = w.records[j], w.records[i] })
		equal(t, "the report", w.sum(), want)
	})
}

func (e *entry) record() Record {
	return Record{
		ID: e.id, Previous: e.previous, Asked: e.asked, Names: *e.names, Revision: e.revision, Launched: e.launched, Live: e.live,
		Cost: e.spend.Cost, Unpriced: e.spend.Unpriced, Pull: Pull{e.opened, e.status, e.greenAtFirst, e.unaided, e.green},
		Stop: e.stop,
	}
}

func TestRecordsAndReportsSurviveTheirStoredForms(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		for i, e := range stored(w.records).entries {
			equal(t, "whether the record is the same", e.record() == *w.records[i], true)
		}
		var got Report
		text, err := json.Marshal(w.sum())
		if err != nil || json.Unmarshal(text, &got) != nil {
			t.Fatalf("%s: %v", text, err)
		}
		equal(t, "the report", got, w.sum())
	})
}

func BenchmarkSum(b *testing.B) {
	records := stored(newWorld(1, 35_000).records) // That is about 100,000 runs.
	for b.Loop() {
		records.Sum(since, now, 5)
	}
}
