package queue

import (
	"cmp"
	"slices"
	"time"
)

// Window is how long money that was spent counts against the daily cap.
const Window = 24 * time.Hour

// A Minute is what all runs together have cost in one minute.
type Minute struct {
	At   int64   `json:"at"` // minutes since the Unix epoch
	Cost float64 `json:"cost"`
}

// MinuteOf returns the minute that holds t.
func MinuteOf(t time.Time) int64 { return t.Unix() / 60 }

// A Day sets what all runs together have cost against the daily cap. The service and
// the guard both judge by it. Its methods never change the Minutes of another copy.
type Day struct {
	Cap     float64  `json:"cap,omitempty"` // US dollars; zero or less is none
	Minutes []Minute `json:"minutes,omitempty"`
	// Reached says that nothing may be spent. It is set at the cap, and stays so until
	// a tenth of the cap is free, or runs would be stopped and started every minute.
	Reached bool `json:"reached,omitempty"`
}

// Add returns the day with cost spent at that time.
func (d Day) Add(at time.Time, cost float64) Day {
	minute := MinuteOf(at)
	i, found := slices.BinarySearchFunc(d.Minutes, minute, func(m Minute, at int64) int { return cmp.Compare(m.At, at) })
	if d.Minutes = slices.Clone(d.Minutes); !found {
		d.Minutes = slices.Insert(d.Minutes, i, Minute{At: minute})
	}
	d.Minutes[i].Cost += cost
	return d
}

// At returns the day as it stands at now: without what has aged, and judged against its cap.
func (d Day) At(now time.Time) Day {
	for len(d.Minutes) > 0 && d.Minutes[0].At < MinuteOf(now.Add(-Window)) {
		d.Minutes = d.Minutes[1:]
	}
	const slack = 1e-9 // sums of cents are not exact
	spent := d.Spent()
	d.Reached = d.Cap > 0 && (spent >= d.Cap-slack || d.Reached && spent > 0.9*d.Cap+slack)
	return d
}

// Spent returns the sum of the day's minutes.
func (d Day) Spent() (cost float64) {
	for _, m := range d.Minutes {
		cost += m.Cost
	}
	return cost
}
