package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/ask"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/run"
)

// A purpose is what a person wants of a pool, and what must come of it.
type purpose struct {
	name string
	play func(*errand)
	// outcomes has the outcome with which each of its runs must be left, in the order in which they are asked for.
	outcomes []string
	told     string           // the outcome that its ask on the mesh must get; "" if it makes none
	trouble  primesim.Trouble // what its first driver meets at [heldAt]
	gated    bool
}

var (
	completes    = []string{"completed"}
	bothComplete = []string{"completed", "completed"}
)

var purposes = []purpose{
	{name: "after", play: (*errand).askAfter, outcomes: bothComplete, told: "completed"},
	{name: "stacked", play: (*errand).askStacked, outcomes: bothComplete, told: "completed"},
	{name: "gated", play: (*errand).askAndWait, outcomes: completes, told: "completed", gated: true},
	{name: "resumed", play: (*errand).cancelAndResume, outcomes: completes, told: "cancelled", trouble: primesim.Hold},
	{name: "retried", play: (*errand).retry, outcomes: []string{"blocked", "completed"}, trouble: primesim.EndBlocked},
	{name: "steered", play: (*errand).steer, outcomes: completes, told: "completed", trouble: primesim.Hold},
	{name: "cancelled at once", play: (*errand).cancelAtOnce, outcomes: []string{"cancelled"}, trouble: primesim.Hold},
	{name: "asked everywhere", play: (*errand).askEverywhere, outcomes: completes, told: "completed"},
	{name: "urgent", play: (*errand).urge, outcomes: completes},
}

// An errand is one person with one purpose, who gives each command in any machine's shell until one has taken it.
type errand struct {
	*poolTrial
	purpose
	first, second *work // Only some purposes need the second.
	shells        *rand.Rand
	done          atomic.Bool // The rest may be read once this is set.

	runs      []string
	cancelled string    // the run for which a cancel was taken, until that has ended cancelled
	merged    time.Time // when the first pull request began to be merged
	repeats   atomic.Int64
}

// runErrands spreads errands over a plan of injections, and audits what has come of them.
func runErrands(t *testing.T, random *rand.Rand) {
	t.Helper()
	pt := blankPoolTrial(t, random)
	script := primesim.Script{Call: rig.CentCall, Plays: map[string]primesim.Play{}}
	var errands []*errand
	for i := range max(*chaosRuns/3, len(purposes)) {
		e := &errand{poolTrial: pt, purpose: purposes[i%len(purposes)], shells: rand.New(rand.NewPCG(random.Uint64(), 0))}
		e.first = &work{issue: strconv.Itoa(2*i + 1), gated: e.gated}
		e.second = &work{issue: strconv.Itoa(2*i + 2)}
		script.Plays[e.first.issue] = publishingPlay(random, e.trouble)
		script.Plays[e.second.issue] = publishingPlay(random, "")
		pt.works = append(pt.works, e.first, e.second)
		pt.starts = append(pt.starts, func() {
			e.play(e)
			e.done.Store(true)
		})
		errands = append(errands, e)
	}
	pt.plan(len(errands))
	pt.openPool(t, script)
	pt.front().Configure("max_runs: 1") // With few slots a queue forms, and machines compete for its offers.
	pt.startPool()
	pt.inject()
	pt.awaitErrands(errands)
	pt.checkErrands(errands)
}

func publishingPlay(random *rand.Rand, trouble primesim.Trouble) primesim.Play {
	play := primesim.Play{Pace: time.Duration(20+random.IntN(150)) * time.Millisecond, Publish: true}
	if trouble != "" {
		play.Mishaps = []primesim.Mishap{{At: heldAt, Kind: trouble}}
	}
	return play
}

// awaitErrands waits until all are done and answered, or until Prime has long done nothing. The audit reports what is missing.
func (pt *poolTrial) awaitErrands(errands []*errand) {
	isOpen := func(e *errand) bool { return !e.done.Load() || e.told != "" && len(pt.resultsOf(e.first)) == 0 }
	for slices.ContainsFunc(errands, isOpen) {
		before := len(pt.ledgerSoFar())
		hasMoved := func() bool { return len(pt.ledgerSoFar()) > before || !slices.ContainsFunc(errands, isOpen) }
		if !pt.tryFor(rig.Patience, 50*time.Millisecond, hasMoved) {
			return
		}
	}
}

func (pt *poolTrial) resultsOf(w *work) []result {
	pt.mu.Lock()
	defer pt.mu.Unlock()
	return pt.results[w.confirmed]
}

// persist calls try until it succeeds or the test ends.
func (e *errand) persist(try func() bool) {
	for e.ctx.Err() == nil && !try() {
		e.sleep(200 * time.Millisecond)
	}
}

// give gives a command once, in that machine's shell. All that have one key take effect once.
func (e *errand) give(m *rig.Machine, key string, c desk.Command) (desk.Reply, error) {
	ctx, cancel := context.WithTimeout(e.ctx, 15*time.Second) // The service may be suspended.
	defer cancel()
	client := m.Client()
	client.Key = key
	reply, err := client.Do(ctx, c)
	if !c.Reads() {
		e.note("%s of #%s on %s: %v", c.Verb, e.first.issue, m.Name, err)
	}
	return reply, err
}

// insist gives a command in those shells until one has taken it, and returns the run that it is about.
func (e *errand) insist(c desk.Command, shell func() *rig.Machine) (id string) {
	key := uuid.NewString()
	e.persist(func() bool {
		reply, err := e.give(shell(), key, c)
		if err != nil {
			e.repeats.Add(1)
			return false
		}
		id = reply.Runs[0].ID
		return true
	})
	return id
}

func (e *errand) anyShell() *rig.Machine { return pick(e.shells, e.machines) }

// await waits until some shell shows the named run in a way that is ok, and returns it.
func (e *errand) await(name string, ok func(desk.View) bool) (view desk.View) {
	e.persist(func() bool {
		reply, err := e.give(e.anyShell(), "", desk.Command{Verb: desk.Status, Run: name})
		if err != nil {
			return false
		}
		view = reply.Runs[0]
		return ok(view)
	})
	return view
}

func (e *errand) awaitOutcome(id string, outcome run.Outcome) desk.View {
	return e.await(id, func(v desk.View) bool { return v.Outcome == outcome })
}

// awaitDriver waits for an entry of the first driver that holds a text.
func (e *errand) awaitDriver(kind primesim.Event, text string) {
	matches := func(entry primesim.Entry) bool {
		return primesim.Is(kind, e.first.issue)(entry) && strings.Contains(entry.Text, text)
	}
	e.persist(func() bool { return slices.ContainsFunc(e.ledgerSoFar(), matches) })
}

func startOf(w *work) desk.Command { return ask.ReadRequest(w.request(), run.Options{}).Command }

func (e *errand) askInShell(w *work) (id string) {
	id = e.insist(startOf(w), e.anyShell)
	e.runs = append(e.runs, id)
	return id
}

func (e *errand) askOnMesh() (id string) {
	e.first.asker.ask(e.first)
	id = e.await(e.first.issue, func(desk.View) bool { return true }).ID
	e.runs = append(e.runs, id)
	return id
}

// cancel uses the program itself, which works without its service too. A cancel that it has taken is never repeated.
func (e *errand) cancel(id string) {
	e.persist(func() bool {
		m := e.anyShell()
		out, err := m.Command("cancel", id).CombinedOutput()
		e.note("cancel of #%s on %s: %v: %q", e.first.issue, m.Name, err, out)
		// An earlier try may have been carried out, and have lost its answer with the service.
		return err == nil || strings.Contains(string(out), "has already ended: cancelled")
	})
	e.mu.Lock()
	e.cancelled = id
	e.mu.Unlock()
	e.awaitOutcome(id, run.Cancelled)
	e.mu.Lock()
	e.cancelled = ""
	e.mu.Unlock()
}

func (e *errand) askAndWait() { e.awaitOutcome(e.askOnMesh(), run.Completed) }

// askEverywhere asks for one piece of work on the mesh and in every shell, all at once.
func (e *errand) askEverywhere() {
	var asking sync.WaitGroup
	for _, m := range e.machines {
		asking.Go(func() { e.insist(startOf(e.first), func() *rig.Machine { return m }) })
	}
	e.askAndWait()
	asking.Wait()
}

func (e *errand) urge() {
	id := e.askInShell(e.first)
	e.await(id, func(v desk.View) bool {
		if v.State != run.Queued {
			return true
		}
		_, err := e.give(e.anyShell(), "", desk.Command{Verb: desk.Urgent, Run: id})
		return err == nil
	})
	e.awaitOutcome(id, run.Completed)
}

func (e *errand) steer() {
	id := e.askOnMesh()
	e.awaitDriver(primesim.Held, "")
	e.insist(desk.Command{Verb: desk.Steer, Run: id, Text: steering}, e.anyShell)
	e.awaitDriver(primesim.Prompt, steering)
	e.releaseEverywhere(e.first.issue)
	e.awaitOutcome(id, run.Completed)
}

// cancelAtOnce has a cancel race with the claim. Its driver would be held for ever.
func (e *errand) cancelAtOnce() { e.cancel(e.askInShell(e.first)) }

func (e *errand) cancelAndResume() {
	id := e.askOnMesh()
	e.awaitDriver(primesim.Held, "")
	e.cancel(id)
	e.persist(func() bool { return len(e.resultsOf(e.first)) > 0 }) // Otherwise the asker may rightly get the later result.
	e.releaseEverywhere(e.first.issue)
	e.insist(desk.Command{Verb: desk.Resume, Run: id}, e.anyShell)
	e.awaitOutcome(id, run.Completed)
}

func (e *errand) retry() {
	id := e.askInShell(e.first)
	e.awaitOutcome(id, run.Blocked)
	again := e.insist(desk.Command{Verb: desk.Retry, Run: id}, e.anyShell)
	e.runs = append(e.runs, again)
	e.awaitOutcome(again, run.Completed)
}

func (e *errand) askAfter() {
	first := e.askOnMesh()
	e.second.options = "--after " + first
	second := e.askInShell(e.second)
	link := e.awaitOutcome(first, run.Completed).PRURL
	if e.ctx.Err() != nil {
		return
	}
	e.merged = time.Now()
	e.persist(func() bool { // Another merge may come between.
		_, err := e.Pull(e.TB, link).Merge(githubsim.Squash)
		return err == nil
	})
	e.awaitOutcome(second, run.Completed)
}

func (e *errand) askStacked() {
	e.second.options = fmt.Sprint("--stack --after ", e.askOnMesh())
	e.awaitOutcome(e.askInShell(e.second), run.Completed)
}
