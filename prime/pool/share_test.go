package pool

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A simulated is a machine that spends a cent whenever its share allows.
type simulated struct {
	share        queue.Share
	spent        float64
	busy, cutOff bool
	row          store.Machine // as the database has it
}

const cent = 0.01

// beat takes the steps of [heartbeat.bookShare], and books as the database does. lost says that the booking's answer is lost.
func (m *simulated) beat(all []*simulated, caps queue.Spend, lost bool) {
	stopped := m.share.Capped != run.Capped{} || !m.share.Closed && !m.maySpend()
	m.row.Spent.Cost = m.spent
	m.row.Stopped = stopped
	var peers []peer
	var others float64
	for _, each := range all {
		peers = append(peers, peer{Machine: each.row, silent: each.cutOff})
		if each != m {
			others += each.row.Booked.Cost
		}
	}
	b, has := balanceOf(m.row.ID, m.row.Spent, stopped, caps, peers), m.share
	want := b.want(m.busy)
	m.share = lowered(has, want)
	booking := b.booking(has, want)
	amount := max(booking.Has.Cost, min(booking.Want.Cost, caps.Cost-others))
	m.row.Open = !booking.Closed
	m.row.Booked.Cost = max(amount, m.spent)
	if !lost {
		m.share = b.granted(has, want, queue.Spend{Cost: amount})
	}
}

func (m *simulated) maySpend() bool {
	return m.busy && !m.share.Closed && m.spent < m.share.Limit.Cost-1e-9
}

func TestSharesHoldTheCapAndLetItBeUsed(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 28))
		caps := queue.Spend{Cost: 3}
		all := make([]*simulated, 1+random.IntN(6))
		for i := range all {
			all[i] = &simulated{share: queue.Share{Closed: true}, row: store.Machine{ID: strconv.Itoa(i)}}
		}
		var total float64
		step := func(m *simulated, accidents bool) {
			switch n := random.IntN(100); {
			case n < 3 && accidents:
				m.cutOff = !m.cutOff
			case n < 8 && accidents:
				m.busy = !m.busy
			case n < 30 && !m.cutOff:
				m.beat(all, caps, accidents && random.IntN(5) == 0)
			case m.maySpend():
				m.spent += cent
				total += cent
			}
			if inFlight := cent * float64(len(all)); total > caps.Cost+inFlight {
				t.Fatalf("seed %d: %d machines have spent $%.2f", seed, len(all), total)
			}
		}
		for range random.IntN(3000) {
			step(all[random.IntN(len(all))], true)
		}

		// All but one go idle, and then fall silent.
		for i, m := range all {
			m.busy = i == 0
			m.beat(all, caps, false)
			m.cutOff = i > 0
		}
		for range 3000 {
			step(all[0], false)
		}
		if total < 0.9*caps.Cost {
			t.Errorf("seed %d: the busy machine was starved when $%.2f had been spent", seed, total)
		}
	}
}

func TestAPoolAtItsCapGoesOnWhenATenthIsFree(t *testing.T) {
	t.Parallel()
	caps := queue.Spend{Cost: 100, Unpriced: 1000}
	for name, c := range map[string]struct {
		spent   queue.Spend
		stopped bool
		want    run.Capped
	}{
		"near the cap":          {spent: queue.Spend{Cost: 95}},
		"stopped near the cap":  {queue.Spend{Cost: 95}, true, run.Capped{Cost: 100}},
		"a tenth is free":       {spent: queue.Spend{Cost: 89}, stopped: true},
		"at the cap on tokens":  {spent: queue.Spend{Unpriced: 1000}, want: run.Capped{Tokens: 1000}},
		"stopped near the same": {queue.Spend{Unpriced: 950}, true, run.Capped{Tokens: 1000}},
	} {
		share := balance{caps: caps, others: c.spent, machines: 2, stopped: c.stopped}.want(true)
		if share.Capped != c.want || share.Closed != (c.want != run.Capped{}) {
			t.Errorf("%s: the share is %+v", name, share)
		}
	}
	if share := (balance{machines: 1, own: queue.Spend{Cost: 5}}).want(true); share != (queue.Share{}) {
		t.Errorf("without caps the share is %+v", share)
	}
}
