package queue

import "feature-factory/prime/run"

// A Share is the part of a pool's daily caps that is booked for one machine. The machine holds
// its runs to that by itself, so the caps hold even while it is cut off. The zero Share limits nothing.
type Share struct {
	// Limit is what its runs may spend in any 24 hours. A part that is zero has no limit.
	Limit Spend `json:"limit"`
	// Closed says that they may spend nothing, because the machine is idle or the pool is at a cap.
	Closed bool `json:"closed,omitempty"`
	// Capped is the cap that the whole pool has reached. It is zero if there is none.
	Capped run.Capped `json:"capped,omitzero"`
}

// Within returns the lower of each pair of caps. One that is zero or less is no cap.
func (s Spend) Within(other Spend) Spend {
	return Spend{Cost: lowerCap(s.Cost, other.Cost), Unpriced: lowerCap(s.Unpriced, other.Unpriced)}
}

func lowerCap[T int | float64](a, b T) T {
	if a > 0 && b > 0 {
		return min(a, b)
	}
	return max(a, b, 0)
}

// Capped returns the daily cap that has been reached, or zero. In a pool, a machine may use up its share without that.
func (l Limits) Capped() run.Capped {
	switch {
	case l.Share != nil:
		return l.Share.Capped
	case !l.Day.Reached:
		return run.Capped{}
	case l.Day.Relief().Cap == 0:
		return run.Capped{Tokens: l.Day.TokenCap}
	default:
		return run.Capped{Cost: l.Day.Cap}
	}
}
