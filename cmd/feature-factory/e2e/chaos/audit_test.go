package chaos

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

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// A result is an ask's answer, as an asker received it.
type result struct {
	to                   *asker
	at                   time.Time
	run, outcome, detail string
	text                 string // all of it
}

type approval struct{ run, gate string }

// receive records a result, and checks at once what its run has left running. The end of the
// test would be too late for that, since a reboot kills everything.
func (tr *trial) receive(ask string, r result) {
	left := tr.alive(func(e primesim.Entry) bool { return rig.RunOf(e) == r.run })
	ledger := tr.ledgerSoFar()
	issue := ""
	if i := slices.IndexFunc(ledger, func(e primesim.Entry) bool { return rig.RunOf(e) == r.run && e.FactoryID != "" }); i >= 0 {
		issue = ledger[i].FactoryID
		left = append(left, tr.alive(primesim.Is(primesim.BackgroundStart, issue))...)
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.results[ask] = append(tr.results[ask], r)
	if i := slices.IndexFunc(tr.works, func(w *work) bool { return w.issue == issue }); i >= 0 {
		tr.askForRevisions(tr.works[i], r)
	}
	if r.run != "" && !slices.ContainsFunc(tr.works, func(w *work) bool { return w.issue == issue && w.revivable(r) }) {
		for _, pid := range left {
			tr.leftover[pid] = true
			tr.note("%s has left process %d", r.run, pid)
		}
	}
}

// revivable reports whether a second ask may rightly have set the work going again after r.
func (w *work) revivable(r result) bool { return w.asks > 1 && r.outcome != "completed" }

// An audit counts what became of the work.
type audit struct {
	faults    map[string]int
	outcomes  map[string]int
	revisions map[string]int // by cause and outcome
	theirs    int            // commits that people pushed meanwhile
	repeats   int
	overrun   time.Duration // the most spending past a cap

	plots                        map[string]int // by name and outcome
	commands, heckles, deletions int            // what writers and the stranger did on GitHub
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

var faultKinds = []string{
	lost, twoAnswers, secondDriver, lateSpend, leftover, falseOutcome, lostCommit, badComment, unasked, overspent,
}

func (tr *trial) fault(v *audit, kind, format string, args ...any) {
	v.faults[kind]++
	tr.TB.Errorf("%s: %s", kind, fmt.Sprintf(format, args...))
}

// check reports each broken promise, and logs what has happened.
func (tr *trial) check() {
	ledger := tr.Ledger()
	runs := tr.List()
	tr.mu.Lock()
	defer tr.mu.Unlock()

	v := &audit{faults: map[string]int{}, outcomes: map[string]int{}, revisions: map[string]int{}, plots: map[string]int{}}
	for _, w := range tr.works {
		tr.checkResults(v, w, ledger)
		tr.checkSpending(v, w, ledger)
		tr.checkPull(v, w, runs, ledger)
		tr.checkDriving(v, w, ledger)
	}
	if tr.isOnGitHub() {
		tr.checkTeam(v, runs, ledger)
	}
	for _, pid := range tr.Prime.Live() {
		tr.leftover[pid] = true
	}
	for pid := range tr.leftover {
		tr.fault(v, leftover, "process %d", pid)
	}
	sockets, err := os.ReadDir(tr.Paths.Sockets)
	rig.Must(tr.TB, err)
	for _, socket := range sockets {
		if rig.RunID.MatchString(socket.Name()) && filepath.Ext(socket.Name()) == ".sock" {
			tr.fault(v, leftover, "socket %s", socket.Name())
		}
	}

	events := map[primesim.Event]int{}
	for _, e := range ledger {
		events[e.Kind]++
	}
	tr.report(v, events)
	tr.checkEnough(v, events)
}

func (tr *trial) report(v *audit, events map[primesim.Event]int) {
	var report strings.Builder
	fmt.Fprintf(&report, "%d runs\ninjected: %s\n", len(tr.works)+len(tr.stories), tally(tr.kills))
	fmt.Fprintf(&report, "runs caught by a kill of the service: %s\n", tally(tr.caught))
	kinds := faultKinds
	if tr.isOnGitHub() {
		kinds = slices.Concat(faultKinds, teamFaultKinds)
		fmt.Fprintf(&report, "issues: %s\n", tally(v.plots))
		fmt.Fprintf(&report, "%d commands of writers, %d of a stranger, %d status comments deleted\n",
			v.commands, v.heckles, v.deletions)
	} else {
		fmt.Fprintf(&report, "%d workers, %d gates approved, %d background processes\n",
			events[primesim.WorkerStart], len(tr.approved), events[primesim.BackgroundStart])
		fmt.Fprintf(&report, "revisions: %s; %d commits pushed by people meanwhile\n", tally(v.revisions), v.theirs)
	}
	fmt.Fprintf(&report, "outcomes: %s\n%d results repeated\n", tally(v.outcomes), v.repeats)
	fmt.Fprintf(&report, "at most %v of spending past a cap", v.overrun)
	for _, kind := range kinds {
		fmt.Fprintf(&report, "\n%d %s", v.faults[kind], kind)
	}
	tr.TB.Log(report.String())
}

// checkEnough fails a trial that hit nothing, or let nothing through, since that proves nothing.
func (tr *trial) checkEnough(v *audit, events map[primesim.Event]int) {
	happened := map[string]int{
		"completed run":             v.outcomes["completed"],
		"run out of budget":         v.outcomes["out-of-budget"],
		"approved gate":             len(tr.approved),
		"background process":        events[primesim.BackgroundStart],
		"run caught by a kill":      len(tr.caught),
		"requested revision":        v.revisions["request completed"],
		"repair of checks":          v.revisions["checks completed"],
		"commit that a person made": v.theirs,
	}
	if tr.isOnGitHub() {
		happened = tr.happenedOnGitHub(v)
	}
	for what, count := range happened {
		if count == 0 {
			tr.TB.Errorf("too little happened to tell: there was no %s", what)
		}
	}
	const liveStates = 6
	sparedATarget := rig.CanFillDisk && len(tr.kills) < len(targets)
	if len(tr.starts) >= 100 && (sparedATarget || len(tr.caught) < liveStates) {
		tr.TB.Error("the kills have spared a kind of process, or a state")
	}
}

// fullDisk matches the reason of a revision that has met a full disk in one of its stages, and so needs a person.
var fullDisk = regexp.MustCompile(`(?i)no space left|file too large`)

// checkResults compares what the asker was told with what the simulator did.
func (tr *trial) checkResults(v *audit, w *work, ledger []primesim.Entry) {
	results := tr.results[w.confirmed]
	if len(results) == 0 {
		tr.fault(v, lost, "#%s, asked by %s in %q", w.issue, w.asker.name, w.confirmed)
		return
	}
	v.outcomes[results[0].outcome]++
	v.repeats += len(results) - 1
	m := tr.manifest(w)
	for _, r := range results {
		if r.run != results[0].run {
			tr.fault(v, twoAnswers, "#%s was answered by %s and by %s", w.issue, results[0].run, r.run)
		}
		if r.to != w.asker {
			tr.fault(v, lost, "the result of #%s went to %s", w.issue, r.to.name)
		} else if !tr.isTrue(r, w, m, ledger) {
			tr.fault(v, falseOutcome, "#%s is %q, but was reported as %s %s: %s", w.issue, m.Status, r.run, r.outcome, r.detail)
		}
	}
}

// isTrue reports whether a result's outcome is what became of the work.
func (tr *trial) isTrue(r result, w *work, m manifest, ledger []primesim.Entry) bool {
	isRevision := w.note != ""
	isFollowed := w.followUp == followed
	switch r.outcome {
	case "completed":
		published := m.Status == "completed" && m.PRURL != "" && r.detail == m.PRURL
		return published && (!isFollowed || tr.isGreen(w, r)) && (!isRevision || tr.Origin.Has(w.branch(), w.note+".md"))
	case "needs-human":
		parked := m.Status == "needs-human" || (w.parks && w.revivable(r))
		metFullDisk := (isFollowed || isRevision) && fullDisk.MatchString(r.detail)
		lostItsRepair := isFollowed && strings.Contains(r.detail, " ended failed") &&
			killedTooOften(ledger, rig.RunID.FindString(r.detail))
		return parked || metFullDisk || lostItsRepair
	case "out-of-budget":
		return w.endless != "" && rig.ModelCalls(ledger, w.issue) >= endlessCalls
	case "failed":
		// The one way to fail here is to be killed once too often.
		mayBeUnfinished := m.Status == "" || m.Status == "running" || isRevision || w.revivable(r)
		return mayBeUnfinished && killedTooOften(ledger, r.run)
	}
	return false
}

func killedTooOften(ledger []primesim.Entry, id string) bool {
	starts := 0
	for _, e := range ledger {
		if e.Kind == primesim.DaemonStart && rig.RunOf(e) == id {
			starts++
		}
	}
	return starts > 3
}

// checkSpending checks that an endless work has kept to its cap. Each ask may have begun an attempt with a whole budget.
func (tr *trial) checkSpending(v *audit, w *work, ledger []primesim.Entry) {
	if w.endless == "" {
		return
	}
	calls := rig.ModelCalls(ledger, w.issue)
	overrun := time.Duration(calls/max(w.asks, 1)-endlessCalls) * rig.CallPace
	v.overrun = max(v.overrun, overrun)
	if overrun > rig.Grace {
		tr.fault(v, overspent, "#%s made %d model calls for %d asks with a cap of %d", w.issue, calls, w.asks, endlessCalls)
	}
}

// A manifest is what the test reads of a driver's run.json.
type manifest struct {
	Status string `json:"status"`
	PRURL  string `json:"pr_url"`
}

// manifest reads the driver's own run.json, in its sandbox or its archive. The
// ledger will not do, since a kill can fall between a write and its entry.
func (tr *trial) manifest(w *work) manifest {
	var m manifest
	checkout := tr.Checkout("*")
	for _, root := range []string{filepath.Join(checkout, ".factory-sandboxes", w.issue), checkout} {
		found, err := filepath.Glob(filepath.Join(root, ".factory", w.issue, "run.json"))
		rig.Must(tr.TB, err)
		for _, path := range found {
			if data, err := os.ReadFile(path); err == nil {
				rig.Must(tr.TB, json.Unmarshal(data, &m))
				return m
			}
		}
	}
	return m
}

// checkDriving checks that one driver did the work, and that nothing prompted it after its end or at a gate.
func (tr *trial) checkDriving(v *audit, w *work, ledger []primesim.Entry) {
	var told result
	if results := tr.results[w.confirmed]; len(results) > 0 {
		told = results[0]
	}
	var driver string
	var parked bool
	for _, e := range ledger {
		if e.FactoryID != w.issue {
			continue
		}
		gate, decides := strings.CutSuffix(e.Step, "-gate")
		afterResult := !told.at.IsZero() && e.Time.After(told.at)
		over := (parked || afterResult) && !w.revivable(told)
		switch {
		case e.Kind == primesim.SecondDriver:
			tr.fault(v, secondDriver, "#%s: worker %d", w.issue, e.PID)
		case e.Kind == primesim.Prompt && driver != "" && rig.RunOf(e) != driver:
			tr.fault(v, secondDriver, "#%s: %s after %s", w.issue, rig.RunOf(e), driver)
		case e.Waste == "ended" || e.Kind == primesim.Prompt && over:
			tr.fault(v, lateSpend, "#%s: %s at %s: %.80q", w.issue, e.Kind, e.Time.Format(time.StampMilli), e.Text)
		case e.Waste != "":
			tr.fault(v, unasked, "#%s: %s at %s: %.80q", w.issue, e.Kind, e.Time.Format(time.StampMilli), e.Text)
		case e.Kind == primesim.RunWrite && decides && w.gated && !tr.approved[approval{rig.RunOf(e), gate}]:
			tr.fault(v, unasked, "#%s: nobody approved its %s", w.issue, gate)
		}
		if e.Kind == primesim.Prompt {
			driver = rig.RunOf(e)
		}
		if e.Kind == primesim.RunWrite && e.Text == "needs-human" {
			parked = true
		}
	}
}

func tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(parts, ", ")
}
