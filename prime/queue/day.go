package queue

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Window is how long money that was spent counts against the daily cap.
const Window = 24 * time.Hour

const (
	goOnAt = 0.9  // of a cap that was reached
	slack  = 1e-9 // sums of cents are not exact
)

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
	d.Minutes = slices.Clone(d.Minutes)
	if !found {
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
	spent := d.Spent()
	d.Reached = d.Cap > 0 && (spent >= d.Cap-slack || d.Reached && spent > goOnAt*d.Cap+slack)
	return d
}

// Spent returns the sum of the day's minutes.
func (d Day) Spent() (cost float64) {
	for _, m := range d.Minutes {
		cost += m.Cost
	}
	return cost
}

// Relief is what lets runs go on once the daily cap is reached. Either part will do.
type Relief struct {
	At  time.Time `json:"at"`      // when enough has aged, if no more is spent
	Cap float64   `json:"cap_usd"` // the least cap, in whole cents, under which they go on now
}

// Relief returns the day's, which is zero unless its cap is reached.
func (d Day) Relief() (r Relief) {
	if !d.Reached {
		return r
	}
	left := d.Spent()
	r.Cap = math.Ceil(100*(left-slack)/goOnAt) / 100
	for _, m := range d.Minutes {
		r.At = time.Unix(60*(m.At+1), 0).Add(Window)
		if left -= m.Cost; left <= goOnAt*d.Cap+slack {
			break
		}
	}
	return r
}
