package e2e

import (
	"context"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/journal"
)

// A victim is something to hit. kill reports false if there was none.
type victim struct {
	name  string
	cards int // its share of the blows
	kill  func(s *storm, which int) bool
	// outage is set if the blow keeps the service from its work for -chaos.outage.
	outage bool
}

var victims = []victim{
	{name: "service", cards: 5, kill: (*storm).killService},
	{name: "worker", cards: 3, kill: func(s *storm, which int) bool { return s.killPrime(primesim.WorkerStart, which) }},
	{name: "Prime daemon", cards: 2, kill: func(s *storm, which int) bool { return s.killPrime(primesim.Listening, which) }},
	{name: "asker", cards: 4, kill: func(s *storm, which int) bool { return s.askers[which%len(s.askers)].kill() }},
	{name: "mesh daemon", cards: 1, kill: (*storm).killMesh},
	{name: "guard", cards: 2, kill: func(s *storm, _ int) bool { return s.killGuard() != 0 }},
	{name: "GitHub", cards: 1, kill: (*storm).takeGitHubDown},
	{name: "GitHub's next reply", cards: 1, kill: (*storm).loseGitHubsReply},
	{name: "everything", cards: 1, kill: (*storm).killEverything},
	{name: "service left down", cards: 1, kill: (*storm).killService, outage: true},
	{name: "service suspended", cards: 1, kill: (*storm).suspendService, outage: true},
	{name: "disk filled", cards: 1, kill: (*storm).fillServicesDisk, outage: true},
}

// cues are the instants between an intent and its record, which a kill timed by
// the clock alone would seldom hit.
var cues = []func(primesim.Entry) bool{
	primesim.Is(primesim.DaemonStart, ""),
	primesim.Is(primesim.Create, ""),
	primesim.Is(primesim.Prompt, ""),
	primesim.Is(primesim.Idle, ""),
	primesim.Is(primesim.Ran, ""),
	primesim.Is(primesim.Kill, ""),
	primesim.Is(primesim.Shutdown, ""),
	func(e primesim.Entry) bool { return e.Kind == primesim.RunWrite && e.Text != "running" },
	func(primesim.Entry) bool { return false },
}

// A blow is one planned kill.
type blow struct {
	victim
	which       int
	cue         func(primesim.Entry) bool
	wait, delay time.Duration // for the cue at most, and after it
	down        time.Duration
	bait        *work // for an outage, an endless work that is spending when it begins
}

// plan deals whole decks, so that even a short storm has every kind of victim.
func (s *storm) plan(atLeast int) {
	upTo := func(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }
	for len(s.blows) < atLeast {
		var deck []blow
		for _, v := range victims {
			for range v.cards {
				b := blow{
					victim: v, which: s.random.IntN(1000), cue: pick(s.random, cues),
					wait: upTo(1500 * time.Millisecond), delay: upTo(time.Millisecond << s.random.IntN(6)), down: upTo(500 * time.Millisecond),
				}
				if v.outage {
					b.down += *chaosOutage
					b.bait = &work{issue: strconv.Itoa(len(s.works) + 1), endless: pick(s.random, endlessWays)}
					s.works = append(s.works, b.bait)
				}
				deck = append(deck, b)
			}
		}
		s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		s.blows = append(s.blows, deck...)
	}
}

// rage carries the plan out, and spreads the asks over it. They come in threes, so that a queue forms.
func (s *storm) rage() {
	asked := 0
	for i, b := range s.blows {
		for ; asked < s.spread && asked/3*3*len(s.blows) <= i*s.spread; asked++ {
			w := s.works[asked]
			s.duties.Go(func() { w.asker.ask(w) })
		}
		if b.bait != nil {
			s.lay(b.bait)
		}
		s.awaitCue(b)
		if b.kill(s, b.which) {
			s.kills[b.name]++
			s.note("hit: %s", b.name)
		}
		s.pause(b.down)
		s.revive()
	}
}

// lay asks for a bait, and waits a while for it to begin to spend.
func (s *storm) lay(bait *work) {
	s.duties.Go(func() { bait.asker.ask(bait) })
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	_, _ = s.prime.Await(ctx, primesim.Is(primesim.ModelCall, bait.issue)) // if it never does, the audit says so
}

func (s *storm) awaitCue(b blow) {
	for from, end := len(s.seen()), time.Now().Add(b.wait); time.Now().Before(end) && s.pause(time.Millisecond); {
		if slices.ContainsFunc(s.seen()[from:], b.cue) {
			break
		}
	}
	s.pause(b.delay)
}

// seen returns the ledger so far.
func (s *storm) seen() []primesim.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledger
}

// revive does what a service manager or an operator would. Askers come back by
// themselves, and Prime and the guard are the service's to mind.
func (s *storm) revive() {
	for _, mend := range s.mends {
		mend()
	}
	s.mends = nil
}

func (s *storm) suspendService(int) bool {
	s.service.suspend(s.tb, syscall.SIGSTOP)
	s.mends = append(s.mends, s.service.wake)
	return true
}

func (s *storm) fillServicesDisk(int) bool {
	if canFillDisk {
		s.mends = append(s.mends, s.fillDisk(s.service))
	}
	return canFillDisk
}

func (s *storm) killMesh(int) bool {
	s.daemon.Kill()
	s.mends = append(s.mends, s.daemon.Restart)
	return true
}

func (s *storm) killService(int) bool {
	s.mends = append(s.mends, s.countCaught, s.startService)
	s.service.signal(syscall.SIGKILL)
	if status := s.service.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		s.tb.Errorf("the service had ended by itself: %v", s.service.ProcessState)
	}
	return true
}

// killPrime kills one of the live processes that have written an entry of that
// kind, and waits a while for there to be one.
func (s *storm) killPrime(kind primesim.Event, which int) bool {
	for end := time.Now().Add(5 * time.Second); time.Now().Before(end); s.pause(10 * time.Millisecond) {
		pids := s.alive(func(e primesim.Entry) bool { return e.Kind == kind })
		if len(pids) > 0 && syscall.Kill(pids[which%len(pids)], syscall.SIGKILL) == nil {
			return true
		}
	}
	return false
}

// alive returns the simulator's live processes that have written a matching entry.
func (s *storm) alive(match func(primesim.Entry) bool) []int {
	ledger := s.seen()
	return slices.DeleteFunc(s.prime.Live(), func(pid int) bool {
		return !slices.ContainsFunc(ledger, func(e primesim.Entry) bool { return e.PID == pid && match(e) })
	})
}

// killEverything is a reboot.
func (s *storm) killEverything(which int) bool {
	s.killService(which)
	s.killGuard()
	for pids := s.prime.Live(); len(pids) > 0; pids = s.prime.Live() { // they restart each other
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have exited
		}
	}
	s.killMesh(which)
	for _, a := range s.askers {
		a.kill()
	}
	return true
}

// countCaught reads a copy of the dead service's journal, and so leaves its recovery to the next one.
func (s *storm) countCaught() {
	dir := s.tb.TempDir()
	defer os.RemoveAll(dir)
	j, err := journal.Open(s.copyJournal(dir))
	must(s.tb, err)
	defer j.Close()
	runs, err := j.Live()
	must(s.tb, err)
	for _, r := range runs {
		s.caught[string(r.State)]++
	}
}
