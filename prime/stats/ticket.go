package stats

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/pull"
)

// A ticket is a first run, with its later attempts and their revisions, oldest first.
type ticket []*Record

// byAge orders runs by when they were asked for.
func byAge(a, b *Record) int {
	if a.Asked != b.Asked {
		return cmp.Compare(a.Asked, b.Asked)
	}
	return strings.Compare(a.ID, b.ID)
}

// join groups the runs into the tickets that began at since or later, in Unix milliseconds.
// earlier has the runs that were asked for since then, but belong to none of those tickets.
func join(records []*Record, since int64) (tickets []ticket, earlier []*Record) {
	byID := make(map[string]*Record, len(records))
	for _, r := range records {
		byID[r.ID] = r
	}
	later := map[*Record][]*Record{}
	firsts := make([]*Record, 0, len(records))
	for _, r := range records {
		switch first := firstOf(r, byID); {
		case r.Asked < since:
		case first == nil || first.Asked < since:
			earlier = append(earlier, r)
		case first == r:
			firsts = append(firsts, r)
		default:
			later[first] = append(later[first], r)
		}
	}
	tickets = make([]ticket, len(firsts))
	for i, first := range firsts {
		tickets[i] = append(firsts[i:i+1:i+1], later[first]...)
		slices.SortFunc(tickets[i][1:], byAge)
	}
	return tickets, earlier
}

// firstOf returns the run with which r's ticket began, or nil if that is not among the runs.
func firstOf(r *Record, byID map[string]*Record) *Record {
	for range len(byID) { // Runs that name each other in a circle have no first.
		if r == nil || r.Previous == "" {
			return r
		}
		r = byID[r.Previous]
	}
	return nil
}

// names returns under which names the ticket counts. A run that was never launched has used no profile and no model.
func (t ticket) names() Names {
	names := t[0].Names
	if i := slices.IndexFunc(t, func(r *Record) bool { return r.Launched }); i > 0 {
		names.Profile = t[i].Names.Profile
		names.Model = t[i].Names.Model
	}
	return names
}

// merged returns the run whose pull request has been merged, or nil.
func (t ticket) merged() *Record {
	for _, r := range t {
		if r.Pull.Status == pull.Merged {
			return r
		}
	}
	return nil
}

// secondsToGreen returns the time from the first ask until a pull request was first green, and false if none has been.
func (t ticket) secondsToGreen() (seconds int64, known bool) {
	for _, r := range t {
		if r.Pull.Green != 0 {
			return max(r.Pull.Green-t[0].Asked, 0) / 1000, true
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
	if slices.ContainsFunc(t, func(r *Record) bool { return r.Live }) {
		c.AtWork = 1
	}
	if c.Merged > 0 {
		c.MergedSpend = c.Spend
	}
	return c
}
