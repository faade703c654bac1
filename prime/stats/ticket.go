package stats

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/pull"
)

// A ticket is a first run, with its later attempts and their revisions, oldest first.
type ticket []*entry

// byAge orders runs by when they were asked for.
func byAge(a, b *entry) int {
	if a.asked != b.asked {
		return cmp.Compare(a.asked, b.asked)
	}
	return strings.Compare(a.id, b.id)
}

// join groups the runs into the tickets that began at since or later, in Unix milliseconds.
// earlier has the runs that were asked for since then, but belong to none of those tickets.
func join(runs []*entry, since int64) (tickets []ticket, earlier []*entry) {
	firsts := firstRuns(runs)
	sizes := make([]int32, len(runs)) // of the ticket that each run begins
	count := 0
	for i, first := range firsts {
		switch {
		case runs[i].asked < since:
			firsts[i] = none
		case first == none || runs[first].asked < since:
			firsts[i] = none
			earlier = append(earlier, runs[i])
		case int(first) == i:
			count++
			sizes[first]++
		default:
			sizes[first]++
		}
	}

	// All tickets are cut from one array, which saves tens of thousands of allocations.
	room := make([]*entry, len(runs))
	places := make([]int32, len(runs))
	tickets = make([]ticket, 0, count)
	for i, size := range sizes {
		if size > 0 {
			places[i] = int32(len(tickets))
			tickets = append(tickets, append(room[:0:size], runs[i]))
			room = room[size:]
		}
	}
	for i, first := range firsts {
		if first != none && int(first) != i {
			tickets[places[first]] = append(tickets[places[first]], runs[i])
		}
	}
	for _, t := range tickets {
		slices.SortFunc(t[1:], byAge)
	}
	return tickets, earlier
}

// none stands for the index of a run that is missing.
const none = -1

// firstRuns returns, for each run, the index of the run with which its ticket began.
func firstRuns(runs []*entry) []int32 {
	indexes := make(map[string]int32, len(runs))
	for i, r := range runs {
		if !r.revision { // No run continues a revision.
			indexes[r.id] = int32(i)
		}
	}
	firstOf := func(i int32) int32 {
		for range runs { // Runs that name each other in a circle have no first.
			if runs[i].previous == "" {
				return i
			}
			previous, found := indexes[runs[i].previous]
			if !found {
				break
			}
			i = previous
		}
		return none
	}
	firsts := make([]int32, len(runs))
	for i := range runs {
		firsts[i] = firstOf(int32(i))
	}
	return firsts
}

// names returns under which names the ticket counts. A run that was never launched has used no profile and no model.
func (t ticket) names() Names {
	names := *t[0].names
	if i := slices.IndexFunc(t, func(r *entry) bool { return r.launched }); i > 0 {
		names.Profile = t[i].names.Profile
		names.Model = t[i].names.Model
	}
	return names
}

// merged returns the run whose pull request has been merged, or nil.
func (t ticket) merged() *entry {
	for _, r := range t {
		if r.status == pull.Merged {
			return r
		}
	}
	return nil
}

// secondsToGreen returns the time from the first ask until a pull request was first green, and false if none has been.
func (t ticket) secondsToGreen() (seconds int64, known bool) {
	for _, r := range t {
		if r.green != 0 {
			return max(r.green-t[0].asked, 0) / 1000, true
		}
	}
	return 0, false
}

// counts returns the ticket's part of every sum.
func (t ticket) counts() Counts {
	c := Counts{Tickets: 1}
	for _, r := range t {
		c.addRun(r)
	}
	if slices.ContainsFunc(t, func(r *entry) bool { return r.live }) {
		c.AtWork = 1
	}
	if c.Merged > 0 {
		c.MergedSpend = c.Spend
	}
	return c
}
