package guard

import (
	"encoding/json"
	"os"
	"sync"
	"time"

	"feature-factory/prime/queue"
)

const dayFile = "day"

// A Day is the service's last word on the daily cap. What a session spends beyond its
// entry in Counted, the guard adds by itself.
type Day struct {
	queue.Day
	Counted map[string]float64 `json:"counted,omitempty"` // for each run with a session, how much of its cost the day has
}

// WriteDay replaces the day in one step.
func (d Dir) WriteDay(day Day) error { return d.replace(dayFile, day) }

// A tally holds the daily cap for all of a guard's sessions. It is safe for concurrent use.
type tally struct {
	mu      sync.Mutex
	written os.FileInfo // of the day that was read last
	day     Day
	costs   map[string]float64 // the most that each run has been seen to have cost, also after its session has gone
}

// refresh takes up a new day from the service. If there is none, the last one stands.
func (t *tally) refresh(dir Dir) {
	info, err := os.Stat(dir.path(dayFile))
	if err != nil || t.written != nil && os.SameFile(info, t.written) && info.ModTime().Equal(t.written.ModTime()) {
		return
	}
	var day Day
	if data, err := os.ReadFile(dir.path(dayFile)); err != nil || json.Unmarshal(data, &day) != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	costs := map[string]float64{}
	for id := range day.Counted {
		costs[id] = t.costs[id]
	}
	t.written, t.day, t.costs = info, day, costs
}

// reached notes what a run has cost, and reports whether the day is at its cap.
func (t *tally) reached(id string, cost float64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.day.Cap <= 0 {
		return false
	}
	t.costs[id] = max(t.costs[id], cost)
	var unseen float64
	for id, counted := range t.day.Counted {
		unseen += max(t.costs[id]-counted, 0)
	}
	day := t.day.Day
	day.Cap, day.Reached = max(day.Cap-unseen, 1e-12), false
	return day.At(time.Now()).Reached
}

// A dayWatch decides when one session is to be paused at the daily cap.
type dayWatch struct {
	capped bool    // at the last look
	cost   float64 // of the run, when the cap was first seen to be reached
}

// due reports whether the session must stop. A sandbox whose bootstrap is cut short can
// never be used, so a run that may be making its own goes on for as long as that costs nothing.
func (w *dayWatch) due(capped bool, g gauge) bool {
	if !w.capped {
		w.cost = g.Meter.Used.Cost
	}
	w.capped = capped
	return capped && g.busy && (!g.Early || g.Meter.Used.Cost > w.cost)
}
