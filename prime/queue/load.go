package queue

import "feature-factory/prime/run"

// Load says how busy the service is.
type Load struct {
	Active    int `json:"active"` // These runs are starting, working or finishing.
	Waiting   int `json:"waiting"`
	Following int `json:"following,omitempty"`
	Queued    int `json:"queued"`
	Ready     int `json:"ready,omitempty"` // These queued runs only wait for their turn.
	Busy      int `json:"busy"`            // These slots are in use. A run that begins to wait keeps its slot for a while.
	Slots     int `json:"slots"`           // It is 0 if the settings could not be read.

	Stuck  int    `json:"stuck,omitempty"`  // These queued runs are held, or have a preflight failure.
	Held   string `json:"held,omitempty"`   // It says why some runs are held.
	Paused string `json:"paused,omitempty"` // It says who has paused the queue, and why.
	// Down says why no service looks after the runs. It is "" while one does.
	Down string `json:"service_down,omitempty"`
	// Unread says why the journal cannot be read. Only the runs that have a session are known then.
	Unread string `json:"journal_unread,omitempty"`

	// PoolDown says why this machine is cut off from its pool. What is shown of the other machines' runs may then be old.
	PoolDown string `json:"pool_down,omitempty"`

	// DayCost is what all runs have cost in the last 24 hours. DayCap is its cap, or 0 if there is none.
	DayCost float64 `json:"day_cost_usd"`
	DayCap  float64 `json:"day_cap_usd,omitempty"`

	// DayUnpriced and DayTokenCap are the same for the tokens that have no price, and so are not in DayCost.
	DayUnpriced int `json:"day_unpriced_tokens,omitempty"`
	DayTokenCap int `json:"day_token_cap,omitempty"`

	Capped bool   `json:"capped,omitempty"` // One of the two daily caps is reached.
	Relief Relief `json:"cap_relief,omitzero"`
}

// Count returns the load of the live runs.
func Count(live []*run.Run, limits Limits) Load {
	day := limits.Day
	holds := HoldsOf(live)
	spent := day.Spent()
	load := Load{
		Slots: limits.Slots, Held: holds.String(), Paused: limits.Paused,
		DayCost: spent.Cost, DayCap: max(day.Cap, 0), DayUnpriced: spent.Unpriced, DayTokenCap: max(day.TokenCap, 0),
		Capped: day.Reached, Relief: day.Relief(),
	}
	for _, r := range live {
		if r.HoldsSlot() && !r.Site.Away {
			load.Busy++
		}
		switch r.State {
		case run.Queued:
			load.Queued++
			switch limits.blocker(r, holds) {
			case "":
				load.Ready++
			case Held, Setup, Base:
				load.Stuck++
			}
		case run.Following:
			load.Following++
		case run.Waiting:
			load.Waiting++
		case run.Starting, run.Working, run.Finishing:
			load.Active++
		}
	}
	return load
}

// FrontSilent is the [Load.PoolDown] of a member that has the database, and so still takes the runs that are offered.
const FrontSilent = "the front does not answer"

// Due reports whether [Next] may have a run to start, without the cost of ordering the queue.
func (l Load) Due() bool { return l.Ready > 0 && l.Busy < l.Slots }

// Unfinished returns how many runs have not ended.
func (l Load) Unfinished() int { return l.Active + l.Waiting + l.Queued + l.Following }

// Stoppages returns the reasons for which no queued run at all can start.
func (l Load) Stoppages() (reasons []Reason) {
	if l.Down != "" && l.Unfinished() > 0 {
		reasons = append(reasons, NoService)
	}
	if l.PoolDown != "" {
		reasons = append(reasons, CutOff)
	}
	if l.Paused != "" {
		reasons = append(reasons, Paused)
	}
	if l.Capped {
		reasons = append(reasons, DailyCap)
	}
	return reasons
}
