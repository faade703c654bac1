package home

import (
	"context"
	"encoding/json"
	"os"
	"time"
)

// turnsFile lies beside the operator's logins, where every run's keeper finds it and no run does. It has the last turn
// that was booked for each provider, and is guarded by the lock on the logins.
const turnsFile = agentFolder + "/feature-factory-turns.json"

const (
	liveTurn = 10 * time.Second
	// startTurn is long enough for Prime to start and call its model.
	startTurn = 20 * time.Second
	// turnGap lets a refresh that began at the end of a turn finish. Prime 0.10 gives one eight seconds.
	turnGap = 9 * time.Second
	// maxQueue bounds the wait for a turn, if the clock was set back or a login can no longer be refreshed.
	maxQueue = 5 * time.Minute
)

// A turn is a time in which one run alone may refresh a login.
type turn struct {
	Home  string    `json:"home"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

func (t turn) covers(now time.Time) bool { return !now.Before(t.From) && now.Before(t.Until) }

// book returns the next free turn. A run that has the last turn already keeps it, and so never waits for itself.
func (h Home) book(ctx context.Context, provider string, length time.Duration) (turn, error) {
	var booked turn
	err := h.locked(ctx, func() error {
		path := h.original(turnsFile)
		var last map[string]turn
		data, _ := os.ReadFile(path) // A missing or broken file has no turns.
		if json.Unmarshal(data, &last) != nil || last == nil {
			last = map[string]turn{}
		}
		now := time.Now().Round(0) // Turns go by the wall clock, which unlike the monotonic one runs while the machine sleeps.
		previous := last[provider]
		from := previous.Until.Add(turnGap)
		if previous.Home == h.Dir {
			from = previous.From
		}
		if from.Before(now) || from.After(now.Add(maxQueue)) {
			from = now
		}
		booked = turn{Home: h.Dir, From: from, Until: from.Add(length)}
		last[provider] = booked
		data, err := json.Marshal(last)
		if err != nil {
			return err
		}
		return os.WriteFile(path, data, 0o600)
	})
	return booked, err
}
