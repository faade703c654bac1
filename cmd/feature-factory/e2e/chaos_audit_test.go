package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// A result is an ask's answer, as an asker received it.
type result struct {
	to                   *asker
	at                   time.Time
	run, outcome, detail string
	text                 string // all of it
}

type approval struct{ run, gate string }

// receive records a result, and looks for what its run has left running. At the
// end would be too late, since a reboot sweeps everything away.
func (s *storm) receive(ask string, r result) {
	left := s.alive(func(e primesim.Entry) bool { return runOf(e) == r.run })
	ledger := s.seen()
	issue := ""
	if i := slices.IndexFunc(ledger, func(e primesim.Entry) bool { return runOf(e) == r.run && e.FactoryID != "" }); i >= 0 {
		issue = ledger[i].FactoryID
		left = append(left, s.alive(primesim.Is(primesim.BackgroundStart, issue))...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results[ask] = append(s.results[ask], r)
	if i := slices.IndexFunc(s.works, func(w *work) bool { return w.issue == issue }); i >= 0 {
		s.askForRevisions(s.works[i], r)
	}
	if r.run != "" && !slices.ContainsFunc(s.works, func(w *work) bool { return w.issue == issue && w.revivable(r) }) {
		for _, pid := range left {
			s.leftover[pid] = true
			s.note("%s has left process %d", r.run, pid)
		}
	}
}

// revivable reports whether a second ask may rightly have set the work going again after r.
func (w *work) revivable(r result) bool { return w.asks > 1 && r.outcome != string(run.Completed) }

var runID = regexp.MustCompile(`ff-[0-9a-f]{8}`)

// runOf returns the id of the run whose daemon or worker wrote e. Each of its sockets is named after it.
func runOf(e primesim.Entry) string { return runID.FindString(filepath.Base(e.Socket)) }

// An audit counts what became of the work.
type audit struct {
	faults    map[string]int
	outcomes  map[string]int
	revisions map[string]int // by cause and outcome
	theirs    int            // commits that people pushed meanwhile
	repeats   int
	overrun   time.Duration // the most spending past a cap
}

// The faults, none of which may occur.
const (
	lost         = "results lost"
	secondDriver = "second drivers"
	lateSpend    = "prompts after an end"
	leftover     = "leftover processes"
	falseOutcome = "false outcomes"
	twoAnswers   = "asks answered by two runs"
	lostCommit   = "commits lost"
	badComment   = "comments doubled or missing"
	unasked      = "gates passed or prodded without an answer"
	overspent    = "caps passed by more than 15 s of spending"
)

func (s *storm) fault(v *audit, kind, format string, args ...any) {
	v.faults[kind]++
	s.tb.Errorf("%s: %s", kind, fmt.Sprintf(format, args...))
}

func (s *storm) judge() {
	ledger, err := s.prime.Ledger()
	must(s.tb, err)
	var runs []desk.View
	must(s.tb, json.Unmarshal([]byte(s.output("list", "--json", "--limit", "10000")), &runs))
	s.mu.Lock()
	defer s.mu.Unlock()

	v := &audit{faults: map[string]int{}, outcomes: map[string]int{}, revisions: map[string]int{}}
	for _, w := range s.works {
		s.judgeResults(v, w, ledger)
		s.judgeSpending(v, w, ledger)
		s.judgePull(v, w, runs, ledger)
		s.judgeDriving(v, w, slices.DeleteFunc(slices.Clone(ledger), func(e primesim.Entry) bool { return e.FactoryID != w.issue }))
	}
	for _, pid := range s.prime.Live() {
		s.leftover[pid] = true
	}
	for pid := range s.leftover {
		s.fault(v, leftover, "process %d", pid)
	}
	sockets, err := os.ReadDir(s.paths.Sockets)
	must(s.tb, err)
	for _, socket := range sockets {
		if runID.MatchString(socket.Name()) && filepath.Ext(socket.Name()) == ".sock" {
			s.fault(v, leftover, "socket %s", socket.Name())
		}
	}

	events := map[primesim.Event]int{}
	for _, e := range ledger {
		events[e.Kind]++
	}
	var report strings.Builder
	fmt.Fprintf(&report, "%d runs\nblows: %s\nruns caught by a kill of the service: %s\n", len(s.works), tally(s.kills), tally(s.caught))
	fmt.Fprintf(&report, "%d workers, %d gates approved, %d background processes\n", events[primesim.WorkerStart], len(s.approved), events[primesim.BackgroundStart])
	fmt.Fprintf(&report, "revisions: %s; %d commits pushed by people meanwhile\n", tally(v.revisions), v.theirs)
	fmt.Fprintf(&report, "outcomes: %s\n%d results repeated\nat most %v of spending past a cap", tally(v.outcomes), v.repeats, v.overrun)
	for _, kind := range []string{lost, twoAnswers, secondDriver, lateSpend, leftover, falseOutcome, lostCommit, badComment, unasked, overspent} {
		fmt.Fprintf(&report, "\n%d %s", v.faults[kind], kind)
	}
	s.tb.Log(report.String())

	// A storm that hit nothing, or let nothing through, proves nothing.
	if v.outcomes[string(run.Completed)] == 0 || v.outcomes[string(run.OutOfBudget)] == 0 || len(s.approved) == 0 || events[primesim.BackgroundStart] == 0 || len(s.caught) == 0 ||
		v.revisions["request completed"] == 0 || v.revisions["checks completed"] == 0 || v.theirs == 0 {
		s.tb.Error("too little happened to tell")
	}
	if states := 6; s.spread >= 100 && (canFillDisk && len(s.kills) < len(victims) || len(s.caught) < states) {
		s.tb.Error("the kills have spared a kind of process, or a state")
	}
}

// fullDisk matches the reason of a revision whose own job has met a full disk, and so needs a person.
var fullDisk = regexp.MustCompile(`(?i)no space left|file too large`)

// judgeResults holds what the asker was told against what the simulator did.
func (s *storm) judgeResults(v *audit, w *work, ledger []primesim.Entry) {
	results := s.results[w.confirmed]
	if len(results) == 0 {
		s.fault(v, lost, "#%s, asked by %s in %q", w.issue, w.asker.name, w.confirmed)
		return
	}
	v.outcomes[results[0].outcome]++
	v.repeats += len(results) - 1
	status, pr := s.manifest(w)
	for _, r := range results {
		var truthful bool
		switch run.Outcome(r.outcome) {
		case run.Completed:
			truthful = status == r.outcome && pr != "" && r.detail == pr &&
				(w.sequel != followed || s.isGreen(w, r)) && (w.note == "" || s.origin.has(w.branch(), w.note+".md"))
		case run.NeedsHuman:
			truthful = status == r.outcome || w.parks && w.revivable(r) ||
				(w.sequel == followed || w.note != "") && fullDisk.MatchString(r.detail) ||
				w.sequel == followed && strings.Contains(r.detail, " ended failed") && killedTooOften(ledger, runID.FindString(r.detail))
		case run.OutOfBudget:
			truthful = w.endless != "" && modelCalls(ledger, w.issue) >= endlessCalls
		case run.Failed: // the one way to fail here is to be killed once too often
			truthful = (status == "" || status == "running" || w.note != "" || w.revivable(r)) && killedTooOften(ledger, r.run)
		}
		if r.run != results[0].run {
			s.fault(v, twoAnswers, "#%s was answered by %s and by %s", w.issue, results[0].run, r.run)
		}
		if r.to != w.asker {
			s.fault(v, lost, "the result of #%s went to %s", w.issue, r.to.name)
		} else if !truthful {
			s.fault(v, falseOutcome, "#%s is %q, but was reported as %s %s: %s", w.issue, status, r.run, r.outcome, r.detail)
		}
	}
}

func killedTooOften(ledger []primesim.Entry, id string) bool {
	return len(slices.DeleteFunc(slices.Clone(ledger), func(e primesim.Entry) bool { return e.Kind != primesim.DaemonStart || runOf(e) != id })) > 3
}

// judgeSpending holds an endless work to its cap, which each ask may have granted anew.
func (s *storm) judgeSpending(v *audit, w *work, ledger []primesim.Entry) {
	if w.endless == "" {
		return
	}
	calls := modelCalls(ledger, w.issue)
	overrun := time.Duration(calls/max(w.asks, 1)-endlessCalls) * callPace
	if v.overrun = max(v.overrun, overrun); overrun > grace {
		s.fault(v, overspent, "#%s made %d model calls for %d asks with a cap of %d", w.issue, calls, w.asks, endlessCalls)
	}
}

// manifest reads the driver's own run.json, in its sandbox or its archive. The
// ledger will not do, since a kill can fall between a write and its entry.
func (s *storm) manifest(w *work) (status, pr string) {
	var m struct {
		Status string `json:"status"`
		PR     string `json:"pr_url"`
	}
	for _, root := range []string{filepath.Join(s.repo, ".factory-sandboxes", w.issue), s.repo} {
		if data, err := os.ReadFile(filepath.Join(root, ".factory", w.issue, "run.json")); err == nil {
			must(s.tb, json.Unmarshal(data, &m))
			break
		}
	}
	return m.Status, m.PR
}

// judgeDriving reads the entries of one work.
func (s *storm) judgeDriving(v *audit, w *work, entries []primesim.Entry) {
	var told result
	if results := s.results[w.confirmed]; len(results) > 0 {
		told = results[0]
	}
	driver, parked := "", false
	for _, e := range entries {
		gate, decides := strings.CutSuffix(e.Step, "-gate")
		over := (parked || !told.at.IsZero() && e.Time.After(told.at)) && !w.revivable(told)
		switch {
		case e.Kind == primesim.SecondDriver:
			s.fault(v, secondDriver, "#%s: worker %d", w.issue, e.PID)
		case e.Kind == primesim.Prompt && driver != "" && runOf(e) != driver:
			s.fault(v, secondDriver, "#%s: %s after %s", w.issue, runOf(e), driver)
		case e.Waste == "ended" || e.Kind == primesim.Prompt && over:
			s.fault(v, lateSpend, "#%s: %s at %s: %.80q", w.issue, e.Kind, e.Time.Format(time.StampMilli), e.Text)
		case e.Waste != "":
			s.fault(v, unasked, "#%s: %s at %s: %.80q", w.issue, e.Kind, e.Time.Format(time.StampMilli), e.Text)
		case e.Kind == primesim.RunWrite && decides && w.gated && !s.approved[approval{runOf(e), gate}]:
			s.fault(v, unasked, "#%s: nobody approved its %s", w.issue, gate)
		}
		if e.Kind == primesim.Prompt {
			driver = runOf(e)
		}
		parked = parked || e.Kind == primesim.RunWrite && e.Text == string(run.NeedsHuman)
	}
}

func tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(parts, ", ")
}
