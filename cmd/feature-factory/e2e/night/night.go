package night

import (
	"cmp"
	"time"

	"feature-factory/prime/run"
)

// patience is how long a night goes on at most, for the tickets that are not green by morning.
const patience = 3 * nightLasts

var evening = time.Date(2026, time.January, 1, 20, 0, 0, 0, time.UTC)

// A Yield is what a night came to.
type Yield struct {
	// Took is the time until all that needs no person was green. It is zero if that was not so after three nights' time.
	Took  time.Duration
	Bound time.Duration // No scheduler could have taken less.
	// Idle is the share of the slots' time, until then, in which they did no work while work was ready.
	Idle float64

	Green   int // This many tickets were green in the morning.
	Chained int // This many of those were in chains.
	// Unstacked is what Chained comes to in the same night if each link waits for the merge of the last.
	Unstacked int

	Sessions int // Drivers were set to work this often.
	Wasted   int // This many of those had nothing to do.
}

// Play plays the night of a seed, with stacks and without. It also returns what the one with stacks has left by morning.
// It fails only if the rules and the simulated world do not fit together.
func Play(seed uint64) (Yield, Morning, error) {
	b := drawBacklog(seed)
	y := Yield{Bound: b.lowerBound()}

	unstacked := begin(b, false)
	unstacked.playUntil(evening.Add(nightLasts))
	_, y.Unstacked = unstacked.countGreen()

	n := begin(b, true)
	n.playUntil(evening.Add(nightLasts))
	y.Green, y.Chained = n.countGreen()
	morning := n.morning()
	for n.green.IsZero() && n.now.Sub(evening) < patience {
		n.playUntil(n.now.Add(time.Hour))
	}
	if !n.green.IsZero() {
		y.Took = n.green.Sub(evening)
	}
	y.Idle = float64(n.idle) / float64(slots*cmp.Or(y.Took, patience))
	y.Sessions = n.sessions
	y.Wasted = n.wasted
	return y, morning, cmp.Or(n.err, unstacked.err)
}

// A night is a service under a meter.
type night struct{ meter }

// begin asks for a backlog, one ticket after the other.
func begin(b backlog, stack bool) *night {
	s := &service{rules: run.DefaultRules(), history: newHistory(), now: evening, upkeepDue: evening}
	for _, t := range b {
		s.ask(t, stack)
	}
	return &night{meter{service: s}}
}

func (n *night) playUntil(end time.Time) {
	for {
		l, due := n.next()
		if due.After(end) {
			n.advanceTo(end)
			return
		}
		n.advanceTo(due)
		if l == nil {
			n.keepStacks()
			n.scheduleIfDue()
		} else {
			n.turn(l)
		}
	}
}

func (n *night) advanceTo(next time.Time) {
	if next.After(n.now) {
		n.watchUntil(next)
		n.now = next
	}
}
