package pool

import (
	"time"

	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// leastCost stands in for a limit of nothing, since zero would be no limit.
const leastCost = 1e-6

// readyParts is for how many machines a part is kept even while they are idle, so that they need not wait for
// the others to book again. With one for each in a large pool, a single model call could use up a part.
const readyParts = 8

// A balance is what one machine knows of the pool's spending.
type balance struct {
	caps queue.Spend // A part that is zero is no cap.
	own  queue.Spend // what it has spent in the last 24 hours
	// others is what the rest have spent. For a silent machine that is all of its share, since it may be spending it.
	others   queue.Spend
	machines int  // how many are heard, this one included
	busy     int  // how many of those want a share, this one included
	stopped  bool // one of those has used up its share, or knows that the pool is at a cap
}

// balanceOf returns the balance of the machine with that id, whose own figures are fresher than the database's.
func balanceOf(id string, own queue.Spend, stopped bool, caps queue.Spend, peers []peer) balance {
	b := balance{caps: caps, own: own, machines: 1, busy: 1, stopped: stopped}
	for _, p := range peers {
		switch {
		case p.ID == id:
		case p.silent:
			b.others = b.others.Plus(p.Booked)
		default:
			b.others = b.others.Plus(p.Spent)
			b.machines++
			if p.Open {
				b.busy++
			}
			b.stopped = b.stopped || p.Stopped
		}
	}
	return b
}

// reached returns the cap at which the pool stands, or zero. As on one machine, runs
// that have been stopped go on only when a tenth is free, since each new session costs a model call.
func (b balance) reached() run.Capped {
	total := b.own.Plus(b.others)
	day := queue.Day{Cap: b.caps.Cost, TokenCap: b.caps.Unpriced, Reached: b.stopped}
	now := time.Now()
	return queue.Limits{Day: day.Add(now, total).At(now)}.Capped()
}

// want returns the share that the machine should have.
//
// A busy machine wants what it has spent and an equal part of what is left, with one part kept free. Each asks again
// every few seconds, so a part that one does not use soon goes to the others. An idle machine wants nothing.
func (b balance) want(busy bool) queue.Share {
	capped := b.reached()
	switch {
	case !busy:
		return queue.Share{Closed: true, Capped: capped}
	case capped != run.Capped{}:
		return queue.Share{Limit: b.asLimit(b.own), Closed: true, Capped: capped}
	}
	left, parts := b.caps.Beyond(b.own.Plus(b.others)), max(b.busy, min(b.machines, readyParts))+1
	part := queue.Spend{Cost: left.Cost / float64(parts), Unpriced: (left.Unpriced + parts - 1) / parts}
	return queue.Share{Limit: b.asLimit(b.own.Plus(part))}
}

// asLimit returns an amount as the limit of a share, which has none where the pool has no cap.
func (b balance) asLimit(amount queue.Spend) (limit queue.Spend) {
	if b.caps.Cost > 0 {
		limit.Cost = max(amount.Cost, leastCost)
	}
	if b.caps.Unpriced > 0 {
		limit.Unpriced = max(amount.Unpriced, 1)
	}
	return limit
}

// lowered returns the share that allows only what both do.
func lowered(has, want queue.Share) queue.Share {
	switch {
	case want.Closed:
		return want
	case has.Closed:
		return has
	default:
		return queue.Share{Limit: has.Limit.Within(want.Limit)}
	}
}

// booking returns what to ask of the database, for a machine that had one share and wants another.
func (b balance) booking(has, want queue.Share) store.Booking {
	booking := store.Booking{Closed: want.Closed, Spent: b.own}
	if !want.Closed {
		booking.Want = want.Limit
	}
	if !want.Closed && !has.Closed {
		// Where it has had no limit so far, nothing was booked for it.
		booking.Has = queue.Spend{Cost: min(has.Limit.Cost, want.Limit.Cost), Unpriced: min(has.Limit.Unpriced, want.Limit.Unpriced)}
	}
	return booking
}

// granted returns the share that results from the database's answer to a booking.
func (b balance) granted(has, want queue.Share, amount queue.Spend) queue.Share {
	if want.Closed {
		return want
	}
	// A run that began on a sliver would be stopped at its first call. The others will soon have left more.
	got, wanted := amount.Beyond(b.own), want.Limit.Beyond(b.own)
	isSliver := got.Cost < wanted.Cost/2 || got.Unpriced < (wanted.Unpriced+1)/2
	return queue.Share{Limit: b.asLimit(amount), Closed: has.Closed && isSliver}
}
