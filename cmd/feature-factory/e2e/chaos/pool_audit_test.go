package chaos

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
)

// These are the faults of a pool, besides those of one machine. None may occur.
const (
	unheard    = "cancels unheard"
	moved      = "runs with sessions on two machines"
	badEvents  = "runs whose events on the front are lost or doubled"
	outOfOrder = "runs that did not wait for another, or build on it"
	overCap    = "daily caps passed by more than the calls in flight"
)

// checkErrands reports each broken promise, and logs what has happened.
func (pt *poolTrial) checkErrands(errands []*errand) {
	v := &audit{faults: map[string]int{}, plots: map[string]int{}}
	builders := pt.checkMachines(v)
	runs, ledger := pt.List(), pt.wholeLedger()
	repeats := int64(0)
	for _, e := range errands {
		if e.checkDone(v) {
			v.plots[e.name]++
			e.checkRuns(v, runs, ledger)
			e.checkOrder(v, runs, ledger)
		}
		repeats += e.repeats.Load()
		if e.told != "" {
			pt.checkTold(v, e.first, e.told, runs)
		}
	}
	pt.TB.Logf("%d runs: %s\nerrands: %s\n%d commands were repeated, since they were refused or had no answer\n%s",
		len(runs), tally(builders), tally(v.plots), repeats, pt.summary(v,
			secondDriver, moved, lost, twoAnswers, unheard, badEvents, badStart, badCommand, outOfOrder,
			falseOutcome, lateSpend, unasked, leftover))
	if len(builders) < 2 {
		pt.TB.Error("too little happened to tell: one machine has done all the work")
	}
}

// checkDone reports whether an errand has come to its end. If it has not, that is a fault.
func (e *errand) checkDone(v *audit) bool {
	if e.done.Load() {
		return true
	}
	e.mu.Lock()
	kind := lost
	if e.cancelled != "" {
		kind = unheard
	}
	e.mu.Unlock()
	e.fault(v, kind, "#%s, %s, has come to no end:\n%s%s", e.first.issue, e.name,
		e.Says("status", e.first.issue), e.Says("status", e.second.issue))
	return false
}

// checkRuns checks that an errand has had just the runs that it asked for, and what their drivers were told.
func (e *errand) checkRuns(v *audit, runs []rig.Run, ledger []primesim.Entry) {
	for _, r := range runs {
		if r.FactoryID != e.first.issue && r.FactoryID != e.second.issue {
			continue
		}
		i := slices.Index(e.runs, r.ID)
		if i < 0 {
			e.fault(v, badStart, "#%s has %s besides %q", r.FactoryID, r.ID, e.runs)
			continue
		}
		isPublished := r.PRURL != "" && e.Pull(e.TB, r.PRURL) != nil
		if r.Outcome != e.outcomes[i] || isPublished != (r.Outcome == "completed") {
			e.fault(v, falseOutcome, "#%s was %s, and the front shows %+v", r.FactoryID, e.name, r)
		}
		own := slices.DeleteFunc(slices.Clone(ledger), func(entry primesim.Entry) bool { return rig.RunOf(entry) != r.ID })
		e.mu.Lock()
		e.checkDriving(v, &work{issue: r.FactoryID, gated: e.gated}, own)
		e.mu.Unlock()
		if n := e.timesTold(own, steering); e.name == "steered" && n != 1 {
			e.fault(v, badCommand, "the driver of #%s has its steer %d times", r.FactoryID, n)
		}
	}
}

// checkOrder checks that a second work has waited for the merge of the first, or else stands on its branch.
func (e *errand) checkOrder(v *audit, runs []rig.Run, ledger []primesim.Entry) {
	if e.second.options == "" {
		return
	}
	if began := ledger[slices.IndexFunc(ledger, primesim.Is(primesim.ModelCall, e.second.issue))].Time; began.Before(e.merged) {
		e.fault(v, outOfOrder, "#%s began %v before the merge of #%s", e.second.issue, e.merged.Sub(began), e.first.issue)
	}
	if !e.Origin.Has(e.second.branch(), "src/"+e.first.issue+"/api.md") {
		e.fault(v, outOfOrder, "%s lacks the work of #%s", e.second.branch(), e.first.issue)
	}
	second := runs[slices.IndexFunc(runs, func(r rig.Run) bool { return r.ID == e.runs[1] })]
	if base := e.Pull(e.TB, second.PRURL).Base(); e.merged.IsZero() && base != e.first.branch() {
		e.fault(v, outOfOrder, "#%s is stacked on #%s, and goes into %s", e.second.issue, e.first.issue, base)
	}
}

// checkTold checks that an ask on the mesh has been answered with that outcome, by the run of its work.
func (pt *poolTrial) checkTold(v *audit, w *work, outcome string, runs []rig.Run) {
	results := pt.resultsOf(w)
	if len(results) == 0 {
		pt.fault(v, lost, "#%s, asked by %s", w.issue, w.asker.name)
	}
	for _, got := range results {
		i := slices.IndexFunc(runs, func(r rig.Run) bool { return r.ID == got.run && r.FactoryID == w.issue })
		switch {
		case got.to != w.asker:
			pt.fault(v, lost, "the result of #%s went to %s", w.issue, got.to.name)
		case i < 0 || got.run != results[0].run:
			pt.fault(v, twoAnswers, "#%s was answered with: %s", w.issue, got.text)
		case got.outcome != outcome || outcome == "completed" && got.detail != runs[i].PRURL:
			pt.fault(v, falseOutcome, "#%s is %s, but was reported as: %s", w.issue, outcome, got.text)
		}
	}
}

// A span is the time from the first entry of one run on one machine to its last.
type span struct {
	machine, run string
	issue        string // "" if its session never had a request
	from, to     time.Time
}

func (s span) String() string {
	return fmt.Sprintf("%s on %s from %s to %s", s.run, s.machine, s.from.Format(time.StampMilli), s.to.Format(time.StampMilli))
}

func spansOf(m *rig.Machine) (spans []span) {
	for _, e := range m.Ledger() {
		id := rig.RunOf(e)
		if id == "" {
			continue
		}
		i := slices.IndexFunc(spans, func(s span) bool { return s.run == id })
		if i < 0 {
			i = len(spans)
			spans = append(spans, span{machine: m.Name, run: id, from: e.Time})
		}
		spans[i].to = e.Time
		if e.FactoryID != "" {
			spans[i].issue = e.FactoryID
		}
	}
	return spans
}

// checkMachines compares the machines with each other, once every run has ended. No Prime can see another's drivers, so
// their ledgers are laid side by side. It returns how many runs have had a session on each machine.
func (pt *poolTrial) checkMachines(v *audit) (builders map[string]int) {
	builders = map[string]int{}
	var spans []span
	for _, m := range pt.machines {
		spans = append(spans, spansOf(m)...)
		for _, pid := range m.Prime.Live() {
			pt.fault(v, leftover, "process %d on %s", pid, m.Name)
		}
	}
	for i, a := range spans {
		builders[a.machine]++
		for _, b := range spans[:i] {
			if a.run == b.run {
				pt.fault(v, moved, "%v, and %v", a, b)
			}
			if a.issue != "" && a.issue == b.issue && a.from.Before(b.to) && b.from.Before(a.to) {
				pt.fault(v, secondDriver, "#%s: %v, and %v", a.issue, a, b)
			}
		}
	}

	var wrong []string
	pt.tryFor(time.Minute, time.Second, func() bool { // The last events may still be on their way.
		wrong = pt.compareEvents()
		return len(wrong) == 0
	})
	for _, what := range wrong {
		pt.fault(v, badEvents, "%s", what)
	}
	return builders
}

// compareEvents describes each run of which the front does not have each event of its machine's journal once, and in order.
func (pt *poolTrial) compareEvents() (wrong []string) {
	events := map[string]map[string][]string{}
	for _, m := range pt.machines {
		events[m.Name] = pt.eventsOf(m)
	}
	for _, r := range pt.List() {
		copied := events[pt.front().Name][r.ID]
		own, isOnAMachine := events[r.Machine][r.ID]
		isDoubled := len(slices.Compact(slices.Sorted(slices.Values(copied)))) < len(copied)
		if len(copied) == 0 || isDoubled || isOnAMachine && !slices.Equal(copied, own) {
			wrong = append(wrong, fmt.Sprintf("%s has on the front\n%s\nand on %q\n%s", r.ID, copied, r.Machine, own))
		}
	}
	return wrong
}

// eventsOf returns the events in a machine's journal, by run. It leaves out the one that the front adds to a copy.
func (pt *poolTrial) eventsOf(m *rig.Machine) map[string][]string {
	db, err := sql.Open("sqlite", "file:"+journalOf(m)+"?mode=ro&_pragma=busy_timeout(10000)")
	rig.Must(pt.TB, err)
	defer db.Close()
	rows, err := db.Query(`SELECT run, event FROM events ORDER BY seq`)
	rig.Must(pt.TB, err)
	defer rows.Close()
	events := map[string][]string{}
	for rows.Next() {
		var id string
		var data []byte
		var e run.Event
		rig.Must(pt.TB, rows.Scan(&id, &data))
		rig.Must(pt.TB, json.Unmarshal(data, &e))
		if e.Type != run.EventUnreachable {
			events[id] = append(events[id], fmt.Sprintf("%d %s %s %q", e.At.UnixNano(), e.Type, e.Gate, e.Text))
		}
	}
	rig.Must(pt.TB, rows.Err())
	return events
}
