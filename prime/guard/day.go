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
	// CountedTokens is Counted for the tokens that have no price.
	CountedTokens map[string]int `json:"counted_tokens,omitempty"`
}

// CountedOf returns how much of a run's spend the day has.
func (d Day) CountedOf(id string) queue.Spend {
	return queue.Spend{Cost: d.Counted[id], Unpriced: d.CountedTokens[id]}
}

// ReadDay returns the day that the service wrote last.
func (d Dir) ReadDay() (day Day, err error) {
	data, err := os.ReadFile(d.path(dayFile))
	if err == nil {
		err = json.Unmarshal(data, &day)
	}
	return day, err
}

// WriteDay replaces the day in one step.
func (d Dir) WriteDay(day Day) error { return d.replace(dayFile, day) }

// A tally holds the daily cap for all of a guard's sessions. It is safe for concurrent use.
type tally struct {
	mu      sync.Mutex
	written os.FileInfo // of the day that was read last
	day     Day
	spent   map[string]queue.Spend // the most that each run has been seen to have spent, also after its session has gone
}

// refresh takes up a new day from the service. If there is none, the last one stands.
func (t *tally) refresh(dir Dir) {
	info, err := os.Stat(dir.path(dayFile))
	if err != nil || t.written != nil && os.SameFile(info, t.written) && info.ModTime().Equal(t.written.ModTime()) {
		return
	}
	day, err := dir.ReadDay()
	if err != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	spent := map[string]queue.Spend{}
	for id := range day.Counted {
		spent[id] = t.spent[id]
	}
	t.written, t.day, t.spent = info, day, spent
}

// reached notes what a run has spent, and reports whether the day is at one of its caps.
func (t *tally) reached(id string, spent queue.Spend) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spent == nil { // no day has been read
		return false
	}
	t.spent[id] = t.spent[id].Plus(spent.Beyond(t.spent[id]))
	var unseen queue.Spend
	for id := range t.day.Counted {
		unseen = unseen.Plus(t.spent[id].Beyond(t.day.CountedOf(id)))
	}
	now, day := time.Now(), t.day.Day
	day.Reached = false
	return day.Add(now, unseen).At(now).Reached
}

// A dayWatch decides when one session is to be paused at the daily cap.
type dayWatch struct {
	capped bool        // at the last look
	spent  queue.Spend // by the run, when the cap was first seen to be reached
}

// due reports whether the session must stop. A sandbox whose bootstrap is cut short can
// never be used, so a run that may be making its own goes on for as long as that costs nothing.
func (w *dayWatch) due(capped bool, g gauge) bool {
	if !w.capped {
		w.spent = queue.SpendOf(g.Meter.Used)
	}
	w.capped = capped
	return capped && g.busy && (!g.Early || queue.SpendOf(g.Meter.Used) != w.spent)
}
