package stats

import (
	"slices"

	"feature-factory/prime/pull"
)

// Figures describe some tickets. A nil figure is not known.
type Figures struct {
	Counts

	// PerMerge is all that the tickets have cost, divided by the merged pull requests.
	PerMerge *Money `json:"cost_per_merged_usd"`
	// OwnPerMerge is the same without the tickets that have no merged pull request.
	OwnPerMerge *Money `json:"own_cost_per_merged_usd"`

	ToGreen Times `json:"ask_to_green"`
}

// Counts are those figures that add up.
type Counts struct {
	Tickets    int `json:"tickets"`
	AtWork     int `json:"tickets_at_work"`
	Runs       int `json:"run_count"`
	Revisions  int `json:"revision_count"`
	FailedRuns int `json:"failed_run_count"`

	// Opened is the sum of the other four.
	Opened int `json:"opened"`
	Merged int `json:"merged"`
	Closed int `json:"closed"`
	Open   int `json:"open"`
	Unread int `json:"state_unknown"`

	GreenAtFirst Share `json:"green_at_first"` // of the opened pull requests
	Unaided      Share `json:"merged_unaided"` // of the merged ones

	Spend
	Parts       Parts `json:"cost_parts_usd"`
	MergedSpend Spend `json:"merged_tickets"`
}

// Spend is what some runs have cost.
type Spend struct {
	Cost     Money `json:"cost_usd"`
	Unpriced int64 `json:"unpriced_tokens"` // which Cost leaves out
}

// Parts divide a cost by the kind of run that it went to.
type Parts struct {
	Opening   Money `json:"opening"`
	Revisions Money `json:"revisions"`
	Failed    Money `json:"failed_attempts"`
	AtWork    Money `json:"at_work"`
}

// A Share counts the answers to one question.
type Share struct {
	Yes     int `json:"yes"`
	No      int `json:"no"`
	Unknown int `json:"unknown"`
}

// Fraction returns which part of the known answers is yes, and false if none is known.
func (s Share) Fraction() (fraction float64, known bool) {
	if s.Yes+s.No == 0 {
		return 0, false
	}
	return float64(s.Yes) / float64(s.Yes+s.No), true
}

// Times sum up how long some tickets took. Each time is one that a ticket really took.
type Times struct {
	Count  int    `json:"count"`
	Median *int64 `json:"median_seconds"`
	P90    *int64 `json:"p90_seconds"`
}

func (s *Spend) add(other Spend) {
	s.Cost += other.Cost
	s.Unpriced += other.Unpriced
}

// each returns the cost for each of n, or nil if that is not known.
func (s Spend) each(n int) *Money {
	if n == 0 || s.Unpriced > 0 {
		return nil
	}
	return new(s.Cost / Money(n))
}

func (s *Share) count(answer pull.Answer) {
	switch answer {
	case pull.Yes:
		s.Yes++
	case pull.No:
		s.No++
	default:
		s.Unknown++
	}
}

func (s *Share) add(other Share) {
	s.Yes += other.Yes
	s.No += other.No
	s.Unknown += other.Unknown
}

func (c *Counts) addRun(r *entry) {
	c.Runs++
	c.Spend.add(r.spend)
	if r.failed() {
		c.FailedRuns++
	}
	switch {
	case r.revision:
		c.Revisions++
		c.Parts.Revisions += r.spend.Cost
	case r.opened:
		c.Parts.Opening += r.spend.Cost
		c.addPull(r.standing)
	case r.live:
		c.Parts.AtWork += r.spend.Cost
	default:
		c.Parts.Failed += r.spend.Cost
	}
}

func (c *Counts) addPull(p *standing) {
	c.Opened++
	c.GreenAtFirst.count(p.greenAtFirst)
	switch p.status {
	case pull.Merged:
		c.Merged++
		c.Unaided.count(p.unaided)
	case pull.Closed:
		c.Closed++
	case pull.Open:
		c.Open++
	default:
		c.Unread++
	}
}

func (c *Counts) add(other *Counts) {
	c.Tickets += other.Tickets
	c.AtWork += other.AtWork
	c.Runs += other.Runs
	c.Revisions += other.Revisions
	c.FailedRuns += other.FailedRuns
	c.Opened += other.Opened
	c.Merged += other.Merged
	c.Closed += other.Closed
	c.Open += other.Open
	c.Unread += other.Unread
	c.GreenAtFirst.add(other.GreenAtFirst)
	c.Unaided.add(other.Unaided)
	c.Spend.add(other.Spend)
	c.Parts.Opening += other.Parts.Opening
	c.Parts.Revisions += other.Parts.Revisions
	c.Parts.Failed += other.Parts.Failed
	c.Parts.AtWork += other.Parts.AtWork
	c.MergedSpend.add(other.MergedSpend)
}

// A tally collects the tickets of one group.
type tally struct {
	counts  Counts
	toGreen []int64 // in seconds
}

func (t *tally) figures() Figures {
	c := t.counts
	f := Figures{Counts: c, PerMerge: c.each(c.Merged), OwnPerMerge: c.MergedSpend.each(c.Merged)}
	if n := len(t.toGreen); n > 0 {
		slices.Sort(t.toGreen)
		rank := func(percent int) *int64 { return new(t.toGreen[(n*percent+99)/100-1]) }
		f.ToGreen = Times{Count: n, Median: rank(50), P90: rank(90)}
	}
	return f
}
