package e2e

import (
	"os"
	"slices"
	"syscall"
	"time"

	"feature-factory/prime/journal"
	primesim "feature-factory/prime/sim"
)

// A victim is something to kill. kill reports false if there was none to hit.
type victim struct {
	name  string
	cards int // its share of the kills
	kill  func(s *storm, which int) bool
}

var victims = []victim{
	{"service", 5, func(s *storm, _ int) bool { return s.killService() }},
	{"worker", 3, func(s *storm, which int) bool { return s.killPrime(primesim.WorkerStart, which) }},
	{"Prime daemon", 2, func(s *storm, which int) bool { return s.killPrime(primesim.Listening, which) }},
	{"asker", 4, func(s *storm, which int) bool { return s.askers[which%len(s.askers)].kill() }},
	{"mesh daemon", 1, func(s *storm, _ int) bool { s.daemon.Kill(); return true }},
	{"everything", 1, func(s *storm, _ int) bool { return s.killEverything() }},
}

// cues are the instants between an intent and its record, which a kill timed by
// the clock alone would seldom hit.
var cues = []func(primesim.Entry) bool{
	primesim.Is(primesim.DaemonStart, ""),
	primesim.Is(primesim.Create, ""),
	primesim.Is(primesim.Prompt, ""),
	primesim.Is(primesim.Idle, ""),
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
}

// plan deals whole decks, so that even a short storm has every kind of victim.
func (s *storm) plan(atLeast int) (blows []blow) {
	upTo := func(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }
	for len(blows) < atLeast {
		var deck []blow
		for _, v := range victims {
			for range v.cards {
				deck = append(deck, blow{
					victim: v, which: s.random.IntN(1000), cue: pick(s.random, cues),
					wait: upTo(1500 * time.Millisecond), delay: upTo(time.Millisecond << s.random.IntN(6)), down: upTo(500 * time.Millisecond),
				})
			}
		}
		s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		blows = append(blows, deck...)
	}
	return blows
}

// rage carries the plan out, and spreads the asks over it. They come in threes, so that a queue forms.
func (s *storm) rage() {
	blows, asked := s.plan(len(s.works)*5/4), 0
	for i, b := range blows {
		for ; asked < len(s.works) && asked/3*3*len(blows) <= i*len(s.works); asked++ {
			w := s.works[asked]
			s.duties.Go(func() { w.asker.ask(w) })
		}
		s.awaitCue(b)
		if b.kill(s, b.which) {
			s.kills[b.name]++
			s.note("killed: %s", b.name)
		}
		s.pause(b.down)
		s.revive(b)
	}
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

// revive does what a service manager would. Askers come back by themselves, and Prime is the service's to mind.
func (s *storm) revive(b blow) {
	if b.name == "service" || b.name == "everything" {
		s.countCaught()
		s.startService()
	}
	if b.name == "mesh daemon" || b.name == "everything" {
		s.daemon.Restart()
	}
}

func (s *storm) killService() bool {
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
func (s *storm) killEverything() bool {
	s.killService()
	for pids := s.prime.Live(); len(pids) > 0; pids = s.prime.Live() { // they restart each other
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have exited
		}
	}
	s.daemon.Kill()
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
