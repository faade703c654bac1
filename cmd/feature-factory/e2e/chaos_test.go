package e2e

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

	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

var (
	chaosRuns   = flag.Int("chaos.runs", 24, "how many runs TestChaos asks for")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of TestChaos; 0 draws one")
	chaosOutage = flag.Duration("chaos.outage", time.Second, "how long TestChaos keeps the service from its work; only over 15s does that test the caps")
)

// TestChaos asks for runs over the real mesh while everything is killed in turn,
// and the service is suspended, left down or given a full disk. Some pull requests are
// revised or followed, while people push to them and GitHub falters. Then it holds the
// askers' inboxes against the simulator's ledger and the branches. A seed fixes the work
// and the plan of blows, though not what each process is doing when it is hit.
func TestChaos(t *testing.T) {
	seed := cmp.Or(*chaosSeed, rand.Uint64N(1e9)+1)
	t.Logf("seed %d; again with: make chaos SEED=%[1]d RUNS=%d OUTAGE=%v", seed, *chaosRuns, *chaosOutage)
	dialects := []primesim.Dialect{primesim.V010, primesim.V08}
	for i, dialect := range dialects {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			s := newStorm(t, dialect, *chaosRuns/len(dialects), rand.New(rand.NewPCG(seed, uint64(i))))
			s.rage()
			s.settle()
			s.judge()
		})
	}
}

// A storm is one machine under attack, and what has been seen of it.
type storm struct {
	*rig
	hosting
	ctx     context.Context
	random  *rand.Rand // of the test's own goroutine
	daemon  *meshtest.Daemon
	service *service
	askers  []*asker
	works   []*work // those that are spread over the plan, and then the blows' baits
	spread  int     // how many are of the first kind
	blows   []blow
	mends   []func() // what puts the last blow right
	duties  sync.WaitGroup

	kills  map[string]int // by victim
	caught map[string]int // runs by the state in which a kill of the service found them

	mu       sync.Mutex
	ledger   []primesim.Entry // so far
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
	sequel       sequel
	note         string // that a revision adds; "" for an issue
	asker        *asker

	// Under storm.mu:
	asks      int    // that may have reached the factory
	confirmed string // the id of the one that has its receipt
	revisions []*work
}

func newStorm(t *testing.T, dialect primesim.Dialect, runs int, random *rand.Rand) *storm {
	t.Helper()
	s := &storm{
		random: random, daemon: meshtest.Start(t, meshtest.Options{}),
		kills: map[string]int{}, caught: map[string]int{},
		results: map[string][]result{}, approved: map[approval]bool{}, leftover: map[int]bool{}, pushed: map[string][]string{},
	}
	script := primesim.Script{Dialect: dialect, Call: centCall, Plays: map[string]primesim.Play{}}
	for i := range runs {
		w := &work{issue: strconv.Itoa(i + 1), gated: i%4 == 1, parks: i%5 == 2, background: i%3 == 0}
		switch {
		case i%8 == 6:
			w.endless = pick(random, endlessWays)
		case i%4 == 3 && !w.parks:
			w.sequel = followed
		case i%4 == 0 && !w.parks:
			w.sequel = revised
		}
		s.works = append(s.works, w)
	}
	s.spread = runs
	s.plan(runs * 5 / 4)
	for _, w := range s.works {
		script.Plays[w.issue], script.Plays[w.branch()] = w.play(random), w.revisersPlay()
	}
	s.rig = newRig(t, script, s.daemon.Endpoint())
	// Each of dozens of restarts reads every pull request with a cold cache, which no hour's usual limit would bear.
	s.hosting = s.host(githubsim.Options{CI: redUntilFixed, Limit: 100_000})
	s.mountDisk()

	ctx, stop := context.WithCancel(t.Context())
	s.ctx = ctx
	t.Cleanup(func() {
		stop()
		s.duties.Wait()
		if t.Failed() {
			s.keepEvidence()
		}
	})
	s.duties.Go(func() {
		_, _ = s.prime.Await(ctx, func(e primesim.Entry) bool { // ends with the test
			s.mu.Lock()
			defer s.mu.Unlock()
			s.ledger = append(s.ledger, e)
			return false
		})
	})
	s.duties.Go(s.pushMeanwhile)
	for i := range 3 {
		s.askers = append(s.askers, s.newAsker(fmt.Sprint("asker", i)))
	}
	for _, w := range s.works {
		w.asker = pick(random, s.askers)
	}
	s.startService()
	awaitPeer(t, s.daemon.Endpoint())
	return s
}

var endlessWays = []primesim.Trouble{primesim.ToolLoop, primesim.Spenders}

// endlessCalls is how many model calls the cap of an endless work allows.
const endlessCalls = 50

// request returns the text of an ask for w.
func (w *work) request() string {
	switch {
	case w.note != "":
		return fmt.Sprintf("revise #%s Add the %s note", w.issue, w.note)
	case w.sequel == followed:
		return "--until green #" + w.issue
	case w.gated:
		return "--gated #" + w.issue
	case w.endless == primesim.ToolLoop:
		return fmt.Sprintf("--max-turns %d #%s", endlessCalls, w.issue)
	case w.endless == primesim.Spenders:
		return fmt.Sprintf("--max-cost %.2f #%s", endlessCalls*centCall.Cost, w.issue)
	}
	return "#" + w.issue
}

// play makes a run last from a third of a second to a few, so that several overlap.
func (w *work) play(random *rand.Rand) primesim.Play {
	play := primesim.Play{Pace: time.Duration(10+random.IntN(100)) * time.Millisecond, Publish: w.sequel != noSequel}
	if w.background {
		play.Mishaps = append(play.Mishaps, primesim.Mishap{At: "spec", Kind: primesim.Background})
	}
	if w.endless != "" {
		play.Pace = callPace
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

func (s *storm) startService() { s.service = s.serve("--max-runs", "4") }

// settle waits until all is answered and ended, or until nothing has moved for
// longer than any of the service's own waits. What is then missing is for judge to say.
func (s *storm) settle() {
	moved, last := time.Now(), -1
	for time.Since(moved) < 90*time.Second {
		s.mu.Lock()
		progress, owed := len(s.ledger)+len(s.results), 0
		for _, w := range s.works {
			for _, asked := range append([]*work{w}, w.revisions...) {
				if len(s.results[asked.confirmed]) == 0 {
					owed++
				}
			}
		}
		s.mu.Unlock()
		if progress != last {
			moved, last = time.Now(), progress
		}
		info, err := s.client().Info(s.ctx)
		must(s.tb, err)
		if owed+info.Load.Unfinished() == 0 {
			return
		}
		s.pause(50 * time.Millisecond)
	}
	s.tb.Error("the factory never came to rest")
}

// pause reports whether the test still runs after d.
func (s *storm) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-s.ctx.Done():
	}
	return s.ctx.Err() == nil
}

// keepEvidence copies what explains a failure out of the folders that go with the test.
func (s *storm) keepEvidence() {
	dir, err := os.MkdirTemp("", "ff-chaos-") // it must outlast the test
	must(s.tb, err)
	s.copyJournal(dir)
	for _, path := range []string{s.logFile(), filepath.Join(s.home, "prime", "ledger.jsonl"), filepath.Join(s.daemon.Home, "daemon.log")} {
		s.copyFile(path, dir)
	}
	s.tb.Logf("the journal, the ledger and the logs are in %s", dir)
}

func (s *storm) copyJournal(dir string) (path string) {
	s.copyFile(filepath.Join(s.paths.State, "journal.db"), dir)
	s.copyFile(filepath.Join(s.paths.State, "journal.db-wal"), dir)
	return filepath.Join(dir, "journal.db")
}

func (s *storm) copyFile(path, dir string) {
	if data, err := os.ReadFile(path); err == nil {
		must(s.tb, os.WriteFile(filepath.Join(dir, filepath.Base(path)), data, 0o600))
	}
}

// note writes into the service's log, so that one file tells what happened in which order.
func (s *storm) note(format string, args ...any) {
	if log, err := os.OpenFile(s.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer log.Close()
		fmt.Fprintf(log, "time=%s CHAOS %s\n", time.Now().Format("2006-01-02T15:04:05.000Z07:00"), fmt.Sprintf(format, args...))
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
