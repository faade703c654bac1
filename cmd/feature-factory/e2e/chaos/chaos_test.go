package chaos

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

var (
	chaosRuns   = flag.Int("chaos.runs", 24, "how many runs TestChaos asks for")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of TestChaos; 0 draws one")
	chaosOutage = flag.Duration("chaos.outage", time.Second, "how long each outage lasts; over 15s tests the caps")
	chaosEdits  = flag.Bool("chaos.edits", false, "wait for the last edits on GitHub, which can take two minutes, and audit them")
)

// TestChaos asks for runs over the real mesh while everything is killed in turn,
// and the service is suspended, left down or given a full disk. Some pull requests are
// revised or followed, while people push to them and GitHub falters. Then it compares the
// askers' inboxes with the simulator's ledger and the branches. A seed fixes the work
// and the plan of injections, though not what each process is doing when it is hit.
//
// On a third machine the work is asked for, answered and withdrawn on GitHub, by writers and by a stranger.
func TestChaos(t *testing.T) {
	seed := cmp.Or(*chaosSeed, rand.Uint64N(1e9)+1)
	t.Logf("seed %d; again with: make chaos SEED=%[1]d RUNS=%d OUTAGE=%v", seed, *chaosRuns, *chaosOutage)
	dialects := []primesim.Dialect{primesim.V010, primesim.V08}
	for i, dialect := range dialects {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			newTrial(t, dialect, *chaosRuns/len(dialects), rand.New(rand.NewPCG(seed, uint64(i)))).run()
		})
	}
	// It has fewer runs than the others, so that it is over no later although it waits for polls and edits.
	t.Run("GitHub", func(t *testing.T) {
		t.Parallel()
		random := rand.New(rand.NewPCG(seed, 3))
		newTeamTrial(t, pick(random, dialects), max(*chaosRuns/8, len(plots)), random).run()
	})
}

func (tr *trial) run() {
	tr.inject()
	tr.settle()
	if tr.isOnGitHub() {
		tr.awaitWrites()
	}
	tr.check()
}

func (tr *trial) isOnGitHub() bool { return len(tr.stories) > 0 }

// A trial is one machine on which failures are injected, and what has been observed of it.
type trial struct {
	*rig.Rig
	rig.Hosting
	ctx        context.Context
	random     *rand.Rand // Only the test's own goroutine uses it.
	daemon     *meshtest.Daemon
	askers     []*asker
	works      []*work  // those that are spread over the plan, and then the injections' spenders
	stories    []*story // the issues that people act on, if the repository has a label
	starts     []func() // These ask for the works and tell the stories, and are spread over the plan.
	targets    []target
	injections []injection
	mends      []func() // These put the last injection right.
	goroutines sync.WaitGroup

	kills  map[string]int // by target
	caught map[string]int // runs by the state in which a kill of the service found them

	mu       sync.Mutex
	ledger   []primesim.Entry // as far as it has been read
	results  map[string][]result
	approved map[approval]bool
	leftover map[int]bool
	pushed   map[string][]string // people's commits, by branch
}

// A work is one issue that an asker wants done, or one revision of its pull request.
type work struct {
	issue        string
	gated, parks bool
	background   bool
	endless      primesim.Trouble // how it spends for ever; "" if it comes to an end
	followUp     followUp
	note         string // the one that a revision adds; "" for an issue
	options      string // any others of its ask
	asker        *asker

	// trial.mu guards these.
	asks      int    // how many may have reached the service
	confirmed string // the id of the ask that has its receipt
	revisions []*work
}

// blankTrial returns a trial that has no work, no plan and no machine yet.
func blankTrial(t *testing.T, targets []target, random *rand.Rand) *trial {
	t.Helper()
	return &trial{
		targets: targets, random: random, daemon: meshtest.Start(t, meshtest.Options{}),
		kills: map[string]int{}, caught: map[string]int{},
		results: map[string][]result{}, approved: map[approval]bool{}, leftover: map[int]bool{}, pushed: map[string][]string{},
	}
}

// newTrial returns a trial whose work is asked for on the mesh.
func newTrial(t *testing.T, dialect primesim.Dialect, runs int, random *rand.Rand) *trial {
	t.Helper()
	tr := blankTrial(t, targets, random)
	for i := range runs {
		w := &work{issue: strconv.Itoa(i + 1), gated: i%4 == 1, parks: i%5 == 2, background: i%3 == 0}
		switch {
		case i%8 == 6:
			w.endless = pick(random, endlessWays)
		case i%4 == 3 && !w.parks:
			w.followUp = followed
		case i%4 == 0 && !w.parks:
			w.followUp = revised
		}
		tr.works = append(tr.works, w)
		tr.starts = append(tr.starts, func() { w.asker.ask(w) })
	}
	tr.plan(runs * 5 / 4)
	tr.open(t, tr.script(dialect))
	tr.start()
	return tr
}

// script returns what Prime does for the works.
func (tr *trial) script(dialect primesim.Dialect) primesim.Script {
	script := primesim.Script{Dialect: dialect, Call: rig.CentCall, Plays: map[string]primesim.Play{}}
	for _, w := range tr.works {
		script.Plays[w.issue] = w.play(tr.random)
		script.Plays[w.branch()] = w.revisersPlay()
	}
	return script
}

// open makes the machine, its GitHub and its askers.
func (tr *trial) open(t *testing.T, script primesim.Script) {
	t.Helper()
	tr.Rig = rig.OnMesh(t, script, tr.daemon.Endpoint())
	// Each of dozens of restarts reads every pull request with a cold cache, which would use up GitHub's usual limit.
	tr.Hosting = tr.Host(githubsim.Options{CI: rig.RedUntilFixed, Limit: 100_000})

	ctx, stop := context.WithCancel(t.Context())
	tr.ctx = ctx
	t.Cleanup(func() {
		stop()
		tr.goroutines.Wait()
		if t.Failed() {
			tr.keepEvidence()
		}
	})
	tr.goroutines.Go(func() {
		// Nothing matches, so this reads the ledger until the test ends.
		_, _ = tr.Prime.Await(ctx, func(e primesim.Entry) bool {
			tr.mu.Lock()
			defer tr.mu.Unlock()
			tr.ledger = append(tr.ledger, e)
			return false
		})
	})
	tr.goroutines.Go(tr.pushMeanwhile)
	for i := range 3 {
		tr.askers = append(tr.askers, tr.newAsker(fmt.Sprint("asker", i)))
	}
	for _, w := range tr.works {
		w.asker = pick(tr.random, tr.askers)
	}
}

func (tr *trial) start() {
	tr.startService()
	rig.AwaitPeer(tr.TB, tr.daemon.Endpoint())
}

var endlessWays = []primesim.Trouble{primesim.ToolLoop, primesim.Spenders}

// endlessCalls is how many model calls the cap of an endless work allows.
const endlessCalls = 50

// request returns the text of an ask for w.
func (w *work) request() string {
	switch {
	case w.options != "":
		return w.options + " #" + w.issue
	case w.note != "":
		return fmt.Sprintf("revise #%s Add the %s note", w.issue, w.note)
	case w.followUp == followed:
		return "--until green #" + w.issue
	case w.gated:
		return "--gated #" + w.issue
	case w.endless == primesim.ToolLoop:
		return fmt.Sprintf("--max-turns %d #%s", endlessCalls, w.issue)
	case w.endless == primesim.Spenders:
		return fmt.Sprintf("--max-cost %.2f #%s", endlessCalls*rig.CentCall.Cost, w.issue)
	}
	return "#" + w.issue
}

// play makes a run last from a third of a second to a few, so that several overlap.
func (w *work) play(random *rand.Rand) primesim.Play {
	play := primesim.Play{Pace: time.Duration(10+random.IntN(100)) * time.Millisecond, Publish: w.followUp != noFollowUp}
	if w.background {
		play.Mishaps = append(play.Mishaps, primesim.Mishap{At: "spec", Kind: primesim.Background})
	}
	if w.endless != "" {
		play.Pace = rig.CallPace
		play.Mishaps = append(play.Mishaps, primesim.Mishap{At: "seed", Kind: w.endless, Times: primesim.Forever})
	}
	if random.IntN(4) == 0 && !w.gated {
		play.Mishaps = append(play.Mishaps, primesim.Mishap{At: "seed", Kind: primesim.EndTurn})
	}
	if w.parks {
		play.Mishaps = append(play.Mishaps, primesim.Mishap{At: "merge-api", Kind: primesim.Park, Times: primesim.Forever})
	}
	return play
}

func (tr *trial) startService() { tr.Service = tr.Serve("--max-runs", "4") }

// settle waits until every ask is answered and every run has ended, or until nothing has moved for
// longer than any of the service's own waits. [trial.check] then reports what is missing.
func (tr *trial) settle() {
	lastMoved := time.Now()
	lastProgress := -1
	for time.Since(lastMoved) < rig.Patience {
		progress, unanswered := tr.progress()
		if progress != lastProgress {
			lastMoved = time.Now()
			lastProgress = progress
		}
		if unanswered == 0 && tr.Info().Load.Unfinished() == 0 {
			return
		}
		tr.sleep(50 * time.Millisecond)
	}
	tr.TB.Error("the service never came to rest")
}

// progress returns a count that grows whenever Prime acts or an ask is answered, and how many asks lack their answer.
func (tr *trial) progress() (count, unanswered int) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, w := range tr.works {
		for _, asked := range append([]*work{w}, w.revisions...) {
			if len(tr.results[asked.confirmed]) == 0 {
				unanswered++
			}
		}
	}
	for _, s := range tr.stories {
		if !s.isTold() {
			unanswered++
		}
	}
	return len(tr.ledger) + len(tr.results), unanswered
}

// sleep waits for d, and reports whether the test is still running.
func (tr *trial) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-tr.ctx.Done():
	}
	return tr.ctx.Err() == nil
}

// tryFor calls try at that interval, and reports whether it has succeeded within the limit.
func (tr *trial) tryFor(limit, interval time.Duration, try func() bool) bool {
	deadline := time.Now().Add(limit)
	for !try() {
		if time.Now().After(deadline) || !tr.sleep(interval) {
			return false
		}
	}
	return true
}

// keepEvidence copies what explains a failure out of the folders that go with the test.
func (tr *trial) keepEvidence() {
	dir, err := os.MkdirTemp("", "ff-chaos-") // It must outlast the test.
	rig.Must(tr.TB, err)
	tr.copyJournal(dir)
	tr.copyFile(tr.LogFile(), dir)
	tr.copyFile(filepath.Join(tr.Home, "prime", "ledger.jsonl"), dir)
	tr.copyFile(filepath.Join(tr.daemon.Home, "daemon.log"), dir)
	tr.TB.Logf("the journal, the ledger and the logs are in %s", dir)
}

func (tr *trial) copyJournal(dir string) (path string) {
	tr.copyFile(filepath.Join(tr.Paths.State, "journal.db"), dir)
	tr.copyFile(filepath.Join(tr.Paths.State, "journal.db-wal"), dir)
	return filepath.Join(dir, "journal.db")
}

func (tr *trial) copyFile(path, dir string) {
	if data, err := os.ReadFile(path); err == nil {
		rig.Must(tr.TB, os.WriteFile(filepath.Join(dir, filepath.Base(path)), data, 0o600))
	}
}

// note writes into the service's log, so that one file tells what happened in which order.
func (tr *trial) note(format string, args ...any) {
	if log, err := os.OpenFile(tr.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer log.Close()
		fmt.Fprintf(log, "time=%s CHAOS %s\n", time.Now().Format("2006-01-02T15:04:05.000Z07:00"), fmt.Sprintf(format, args...))
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
