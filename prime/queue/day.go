package queue

import (
	"cmp"
	"math"
	"slices"
	"time"

	"feature-factory/prime/run"
)

// Window is how long money that was spent counts against the daily cap.
const Window = 24 * time.Hour

const (
	// resumeAt is the share of a cap to which the day's spend must fall before runs resume.
	resumeAt = 0.9
	// slack allows for the rounding errors in a sum of floats.
	slack = 1e-9
)

// A Spend is what counts against the daily caps.
type Spend struct {
	Cost     float64 `json:"cost"`
	Unpriced int     `json:"unpriced,omitempty"` // Unpriced counts the tokens for which Prime reports no price.
}

// SpendOf returns the part of a run's usage that counts against the daily caps.
func SpendOf(u run.Usage) Spend { return Spend{Cost: u.Cost, Unpriced: u.Unpriced} }

// Plus returns the sum of two spends.
func (s Spend) Plus(other Spend) Spend {
	return Spend{Cost: s.Cost + other.Cost, Unpriced: s.Unpriced + other.Unpriced}
}

// Beyond returns by how much each part of s exceeds that of other, or zero where it does not.
func (s Spend) Beyond(other Spend) Spend {
	return Spend{Cost: max(s.Cost-other.Cost, 0), Unpriced: max(s.Unpriced-other.Unpriced, 0)}
}

// A Minute is what all runs together have spent in one minute.
type Minute struct {
	At int64 `json:"at"` // At counts minutes since the Unix epoch.
	Spend
}

// MinuteOf returns the minute that holds t.
func MinuteOf(t time.Time) int64 { return t.Unix() / 60 }

// A Day compares what all runs together have spent with the daily caps. The service and the guard both decide by it.
// Its methods never change the Minutes of another copy.
type Day struct {
	Cap      float64  `json:"cap,omitempty"`       // Cap is in US dollars. Zero or less means no cap.
	TokenCap int      `json:"token_cap,omitempty"` // TokenCap limits unpriced tokens. Zero or less means no cap.
	Minutes  []Minute `json:"minutes,omitempty"`
	// Reached says that nothing may be spent. It is set at either cap, and stays so until
	// a tenth of each is free, or runs would be stopped and started every minute.
	Reached bool `json:"reached,omitempty"`
}

// Add returns the day with more spent at that time.
func (d Day) Add(at time.Time, more Spend) Day {
	minute := MinuteOf(at)
	i, found := slices.BinarySearchFunc(d.Minutes, minute, func(m Minute, at int64) int { return cmp.Compare(m.At, at) })
	d.Minutes = slices.Clone(d.Minutes)
	if !found {
		d.Minutes = slices.Insert(d.Minutes, i, Minute{At: minute})
	}
	d.Minutes[i].Spend = d.Minutes[i].Plus(more)
	return d
}

// At returns the day as it is at now: without the minutes that are older than [Window], and with Reached up to date.
func (d Day) At(now time.Time) Day {
	for len(d.Minutes) > 0 && d.Minutes[0].At < MinuteOf(now.Add(-Window)) {
		d.Minutes = d.Minutes[1:]
	}
	spent := d.Spent()
	atCap := d.Cap > 0 && spent.Cost >= d.Cap-slack || d.TokenCap > 0 && spent.Unpriced >= d.TokenCap
	d.Reached = atCap || d.Reached && (d.nearCap(spent) || d.nearTokenCap(spent))
	return d
}

func (d Day) nearCap(spent Spend) bool { return d.Cap > 0 && spent.Cost > resumeAt*d.Cap+slack }

func (d Day) nearTokenCap(spent Spend) bool {
	return d.TokenCap > 0 && float64(spent.Unpriced) > resumeAt*float64(d.TokenCap)
}

// Spent returns the sum of the day's minutes.
func (d Day) Spent() (spent Spend) {
	for _, m := range d.Minutes {
		spent = spent.Plus(m.Spend)
	}
	return spent
}

// Relief says what would let runs resume once a daily cap is reached: waiting until a time, or raising the caps.
type Relief struct {
	// At is when enough of the spend will be older than [Window], if no more is spent.
	At time.Time `json:"at"`
	// Cap and TokenCap are the lowest caps under which runs would resume now. Each is 0 if the present cap will do.
	// Cap is rounded up to whole cents.
	Cap      float64 `json:"cap_usd"`
	TokenCap int     `json:"token_cap,omitempty"`
}

// Setting names the settings that must be raised.
func (r Relief) Setting() string {
	switch {
	case r.TokenCap == 0:
		return "max_daily_cost"
	case r.Cap == 0:
		return "max_daily_tokens"
	default:
		return "max_daily_cost and max_daily_tokens"
	}
}

// Relief returns what would let runs resume. It is zero unless a cap is reached.
func (d Day) Relief() (r Relief) {
	if !d.Reached {
		return r
	}
	left := d.Spent()
	if d.nearCap(left) {
		r.Cap = math.Ceil(100*(left.Cost-slack)/resumeAt) / 100
	}
	if d.nearTokenCap(left) {
		r.TokenCap = int(float64(left.Unpriced)/resumeAt) + 1
	}
	for _, m := range d.Minutes {
		r.At = time.Unix(60*(m.At+1), 0).Add(Window)
		left = left.Beyond(m.Spend)
		if !d.nearCap(left) && !d.nearTokenCap(left) {
			break
		}
	}
	return r
}
