package run

import (
	"fmt"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/profiles"
)

// AllTokensFactor is how many times its cap on the driver's tokens a run may use
// together with its specialists. It is the only cap on them where the provider
// reports no price.
const AllTokensFactor = 10

// Usage is what a run has spent.
type Usage struct {
	profiles.Budget
	AllTokens int `json:"all_tokens,omitempty"` // Tokens and the specialists' together
	Unpriced  int `json:"unpriced,omitempty"`   // those of AllTokens for which Prime reports no price
}

// AtLeast returns the higher of each pair of counts.
func (u Usage) AtLeast(other Usage) Usage {
	u.Turns = max(u.Turns, other.Turns)
	u.Tokens = max(u.Tokens, other.Tokens)
	u.Time = max(u.Time, other.Time)
	u.Cost = max(u.Cost, other.Cost)
	u.AllTokens = max(u.AllTokens, other.AllTokens, u.Tokens)
	u.Unpriced = max(u.Unpriced, other.Unpriced)
	return u
}

// Plus returns the sum of each pair of counts.
func (u Usage) Plus(other Usage) Usage {
	u.Turns += other.Turns
	u.Continuations += other.Continuations
	u.Tokens += other.Tokens
	u.Time += other.Time
	u.Cost += other.Cost
	u.AllTokens += other.AllTokens
	u.Unpriced += other.Unpriced
	return u
}

// A Meter sets a run's spend against its caps. The service and the guard both
// judge a run by it, so they cannot disagree. No count in it ever falls.
type Meter struct {
	Caps    profiles.Budget `json:"caps"`
	Used    Usage           `json:"used"`    // over the run's whole life
	Before  Usage           `json:"before"`  // under earlier budgets, so not counted against Caps
	Carried Usage           `json:"carried"` // what Prime forgot when it reopened the session
}

// Read takes in the totals of the session file and of Prime, either of which may
// be behind or zero, and the time worked since the last reading.
func (m Meter) Read(file agent.Transcript, live agent.Usage, worked time.Duration) Meter {
	m.Used.Time += worked
	m.Used = m.Used.AtLeast(Usage{
		Budget: profiles.Budget{
			Turns:  file.Turns,
			Tokens: max(file.Tokens, m.Carried.Tokens+live.Tokens),
			Cost:   max(file.Cost+file.ChildCost, m.Carried.Cost+live.Cost),
		},
		AllTokens: max(file.Tokens+file.ChildTokens, m.Carried.AllTokens+live.TotalTokens),
		Unpriced:  max(file.Unpriced, m.Carried.Unpriced+live.Unpriced),
	})
	return m
}

// Spent returns what counts against the caps.
func (m Meter) Spent() Usage {
	return Usage{
		Budget: profiles.Budget{
			Turns:         m.Used.Turns - m.Before.Turns,
			Continuations: m.Used.Continuations - m.Before.Continuations,
			Tokens:        m.Used.Tokens - m.Before.Tokens,
			Time:          m.Used.Time - m.Before.Time,
			Cost:          m.Used.Cost - m.Before.Cost,
		},
		AllTokens: m.Used.AllTokens - m.Before.AllTokens,
		Unpriced:  m.Used.Unpriced - m.Before.Unpriced,
	}
}

// Remainder returns the caps less what has been spent, for a meter that has reached none.
func (m Meter) Remainder() profiles.Budget {
	left, spent := m.Caps, m.Spent()
	left.Turns -= spent.Turns
	left.Time -= spent.Time
	left.Continuations = max(left.Continuations-spent.Continuations, 1) // Zero would be no cap at all.
	left.Tokens -= max(spent.Tokens, spent.AllTokens/AllTokensFactor)
	if left.Cost > 0 {
		left.Cost -= spent.Cost
	}
	return left
}

// Reached names a cap that the run has reached, or returns "". Prime checks its
// own caps only when the model stops, so a tool loop would outrun them.
func (m Meter) Reached() string {
	spent := m.Spent()
	switch {
	case spent.Turns >= m.Caps.Turns:
		return fmt.Sprintf("%d turns", m.Caps.Turns)
	case spent.Tokens >= m.Caps.Tokens:
		return fmt.Sprintf("%d tokens", m.Caps.Tokens)
	case spent.AllTokens/AllTokensFactor >= m.Caps.Tokens:
		return fmt.Sprintf("%d tokens, specialists included", AllTokensFactor*m.Caps.Tokens)
	case spent.Time >= m.Caps.Time:
		return fmt.Sprintf("time of %v", m.Caps.Time)
	case spent.Cost >= m.Caps.Cost && m.Caps.Cost > 0:
		return fmt.Sprintf("$%.2f", m.Caps.Cost)
	}
	return ""
}

// Spend is what a run has used, and in which attempt. An attempt lasts from a launch
// or a resume to the next, and comes with a whole budget.
//
// Invariant: no count in Used ever falls, whatever Prime forgets.
type Spend struct {
	AttemptStart time.Time `json:"granted"`
	AttemptBy    Principal `json:"granted_by,omitzero"`
	Wanted       time.Time `json:"wanted,omitzero"`  // see [Common.WantedSince]; zero if that is AttemptStart
	Used         Usage     `json:"used,omitzero"`    // over the run's whole life
	Rose         time.Time `json:"rose,omitzero"`    // when the last of Used.Cost or Used.Unpriced was spent
	Before       Usage     `json:"before,omitzero"`  // in earlier attempts
	Carried      Usage     `json:"carried,omitzero"` // what Prime forgot when it last reopened the session
}

// reopen takes in the totals of a reopened session, which may be lower than what was spent.
func (s *Spend) reopen(live agent.Usage) {
	s.Carried.Tokens = max(s.Used.Tokens-live.Tokens, 0)
	s.Carried.AllTokens = max(s.Used.AllTokens-live.TotalTokens, 0)
	s.Carried.Cost = max(s.Used.Cost-live.Cost, 0)
	s.Carried.Unpriced = max(s.Used.Unpriced-live.Unpriced, 0)
}

// Meter returns the run's spend against its caps.
func (c *Common) Meter() Meter {
	return Meter{Caps: c.Profile.Budget, Used: c.Spend.Used, Before: c.Spend.Before, Carried: c.Spend.Carried}
}

// Spent returns what counts against the current budget.
func (c *Common) Spent() profiles.Budget { return c.Meter().Spent().Budget }

// spentAt returns when the cost was spent by which an input has raised a run's. What
// was spent while nobody watched must not count against the day on which it is found.
func spentAt(r Run, in Input, now time.Time) time.Time {
	session := r.Session()
	active := session.Transcript.Active
	if snapshot, ok := in.(Snapshot); ok {
		active = snapshot.Transcript.Active
	}
	at := now
	if now.Sub(session.Observed) > time.Hour && active.After(session.Observed) {
		at = active
	}
	switch in := in.(type) {
	case StopRecord:
		at = in.At
	case OfflineSnapshot:
		if !in.Active.IsZero() {
			at = in.Active
		}
	}
	if at.After(now) {
		return now
	}
	return at
}
