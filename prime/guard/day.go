package guard

import (
	"encoding/json"
	"os"
	"sync"
	"time"

	"feature-factory/prime/queue"
)

const dayFile = "day"

// A Day is what the service last knew of the daily caps and the day's spend. The guard adds what each session has spent
// since, which is its spend beyond its entry in Counted.
type Day struct {
	queue.Day
	// Counted says, for each run that has a session, how much of its cost the day already includes.
	Counted map[string]float64 `json:"counted,omitempty"`
	// CountedTokens is Counted for the tokens that have no price.
	CountedTokens map[string]int `json:"counted_tokens,omitempty"`
}

// CountedOf returns how much of a run's spend the day already includes.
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

// WriteDay replaces the day atomically.
func (d Dir) WriteDay(day Day) error { return d.replace(dayFile, day) }

// A tally adds up the day's spend over all of a guard's sessions. It is safe for concurrent use.
type tally struct {
	mu  sync.Mutex
	day Day
	// spent has the highest spend that was observed of each run, and keeps it after the run's session has ended. It is
	// nil until a day has been read.
	spent map[string]queue.Spend
}

// refresh reads the service's latest day. If that fails, the previous day stays in force.
func (t *tally) refresh(dir Dir) {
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
	t.day = day
	t.spent = spent
}

// reached notes what a run has spent, and reports whether the day is at one of its caps.
func (t *tally) reached(id string, spent queue.Spend) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spent == nil {
		return false
	}
	t.spent[id] = t.spent[id].Plus(spent.Beyond(t.spent[id]))
	var uncounted queue.Spend
	for id := range t.day.Counted {
		uncounted = uncounted.Plus(t.spent[id].Beyond(t.day.CountedOf(id)))
	}
	now := time.Now()
	day := t.day.Day
	day.Reached = false
	return day.Add(now, uncounted).At(now).Reached
}

// A dailyCapWatch decides when one session is to be suspended at the daily cap.
type dailyCapWatch struct {
	capped     bool        // The cap was reached at the previous poll.
	spentAtCap queue.Spend // This is what the run had spent when the cap was reached.
}

// mustSuspend reports whether the session must stop. A sandbox whose bootstrap is interrupted can never be used, so a
// run that may still be creating its sandbox goes on for as long as it spends nothing more.
func (w *dailyCapWatch) mustSuspend(capped bool, g gauge) bool {
	spent := queue.SpendOf(g.Meter.Used)
	if !w.capped {
		w.spentAtCap = spent
	}
	w.capped = capped
	onlyBootstrapping := g.Early && spent == w.spentAtCap
	return capped && g.busy && !onlyBootstrapping
}
