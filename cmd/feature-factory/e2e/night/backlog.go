package night

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// These are the size of a night.
const (
	slots      = 8
	tickets    = 40
	nightLasts = 12 * time.Hour
	tallest    = 5 // A chain has at most this many links.
)

// These say how many tickets have each trait. The traits are drawn apart, so a ticket may have several.
const (
	chainedTickets     = tickets / 3
	redTickets         = tickets / 4
	flakyTickets       = 4
	gatedTickets       = 3
	faultedTickets     = 5 // The listed bot finds a real fault in these.
	overlappingTickets = 10
)

// A ticket is all that is true of one piece of work before the night begins.
type ticket struct {
	number  int
	below   *ticket // It is nil unless the ticket comes after another.
	chained bool
	places  []place // Its driver edits these, and so does each revision.

	build   time.Duration
	gate    time.Duration   // Its driver stops at a gate after this long. It is zero for an autonomous one.
	checks  time.Duration   // One attempt of its checks takes this long.
	flaky   bool            // The first attempt on each head fails.
	repairs []time.Duration // Its checks are red until each of these has been made.
	review  time.Duration   // The listed bot takes this long to review a head.
	fix     time.Duration   // The fault that the bot finds takes this long to fix. It is zero if there is none.
}

// needsPerson reports whether the ticket, or one that it comes after, stops at a gate.
func (t *ticket) needsPerson() bool { return t.gate > 0 || t.below != nil && t.below.needsPerson() }

// A backlog is a night's tickets, in the order in which they are asked for.
type backlog []*ticket

// dice draw a backlog.
type dice struct{ *rand.Rand }

func drawBacklog(seed uint64) backlog {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	var b backlog
	for _, length := range d.batches() {
		var below *ticket
		for range length {
			t := d.ticket(len(b)+1, below)
			t.chained = length > 1
			b = append(b, t)
			below = t
		}
	}
	for _, t := range d.some(b, redTickets) {
		t.repairs = append(t.repairs, d.minutes(10, 40))
		if d.IntN(5) == 0 {
			t.repairs = append(t.repairs, d.minutes(10, 40))
		}
	}
	for _, t := range d.some(b, flakyTickets) {
		t.flaky = true
	}
	for _, t := range d.some(b, gatedTickets) {
		t.gate = d.minutes(5, 15)
	}
	for _, t := range d.some(b, faultedTickets) {
		t.fix = d.minutes(5, 15)
	}
	for _, t := range d.some(b, overlappingTickets) {
		t.places = append(t.places, sharedPlaces[d.IntN(len(sharedPlaces))])
	}
	return b
}

// batches returns the length of each chain, and 1 for each other ticket, in no order.
func (d dice) batches() (lengths []int) {
	chained := 0
	for chained < chainedTickets {
		length := max(min(2+d.IntN(tallest-1), chainedTickets-chained), 2)
		lengths = append(lengths, length)
		chained += length
	}
	lengths = append(lengths, slices.Repeat([]int{1}, tickets-chained)...)
	d.Shuffle(len(lengths), func(i, j int) { lengths[i], lengths[j] = lengths[j], lengths[i] })
	return lengths
}

func (d dice) ticket(number int, below *ticket) *ticket {
	t := &ticket{number: number, below: below, build: d.minutes(20, 180), checks: d.minutes(5, 20), review: d.minutes(2, 10)}
	t.places = []place{{file: fmt.Sprintf("ticket%d.txt", number)}}
	if below != nil && d.IntN(3) == 0 {
		t.places = append(t.places, below.places[0])
	}
	return t
}

func (d dice) some(b backlog, n int) (chosen []*ticket) {
	for _, i := range d.Perm(len(b))[:n] {
		chosen = append(chosen, b[i])
	}
	return chosen
}

func (d dice) minutes(least, most int) time.Duration {
	return time.Duration(60*least+d.IntN(60*(most-least)+1)) * time.Second
}
