package queue

import "feature-factory/prime/run"

// Load is how busy the factory is.
type Load struct {
	Active    int `json:"active"` // starting, working or finishing
	Waiting   int `json:"waiting"`
	Following int `json:"following,omitempty"`
	Queued    int `json:"queued"`
	Ready     int `json:"ready,omitempty"` // those of the queued that only wait their turn
	Busy      int `json:"busy"`            // slots in use, which a run that has just begun to wait still is
	Slots     int `json:"slots"`           // 0 if the settings could not be read

	Stuck  int    `json:"stuck,omitempty"`  // those of the queued that are held, or have an obstacle
	Held   string `json:"held,omitempty"`   // why some are held
	Paused string `json:"paused,omitempty"` // who has paused the queue, and why
	// Down says why no service looks after the runs. It is "" while one does.
	Down string `json:"service_down,omitempty"`
	// Unread says why the journal cannot be read. Only the runs that have a session are known then.
	Unread string `json:"journal_unread,omitempty"`

	DayCost float64 `json:"day_cost_usd"`          // of all runs in the last 24 hours
	DayCap  float64 `json:"day_cap_usd,omitempty"` // 0 is none

	DayUnpriced int `json:"day_unpriced_tokens,omitempty"` // of the same time; they are not in DayCost
	DayTokenCap int `json:"day_token_cap,omitempty"`       // on those; 0 is none

	Capped bool   `json:"capped,omitempty"` // one of the two caps is reached
	Relief Relief `json:"cap_relief,omitzero"`
}

// Count returns the load of the live runs.
func Count(live []*run.Run, limits Limits) Load {
	day, holds := limits.Day, HoldsOf(live)
	spent := day.Spent()
	load := Load{
		Slots: limits.Slots, Held: holds.String(), Paused: limits.Paused,
		DayCost: spent.Cost, DayCap: max(day.Cap, 0), DayUnpriced: spent.Unpriced, DayTokenCap: max(day.TokenCap, 0),
		Capped: day.Reached, Relief: day.Relief(),
	}
	for _, r := range live {
		if r.HoldsSlot() {
			load.Busy++
		}
		switch r.State {
		case run.Queued:
			load.Queued++
			switch limits.bar(r, holds) {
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

// Due reports whether [Next] may have a run to start, without the cost of ordering the queue.
func (l Load) Due() bool { return l.Ready > 0 && l.Busy < l.Slots }

// Unfinished returns how many runs have not ended.
func (l Load) Unfinished() int { return l.Active + l.Waiting + l.Queued + l.Following }

// Stoppages returns what keeps the whole queue standing.
func (l Load) Stoppages() (reasons []Reason) {
	if l.Down != "" && l.Unfinished() > 0 {
		reasons = append(reasons, NoService)
	}
	if l.Paused != "" {
		reasons = append(reasons, Paused)
	}
	if l.Capped {
		reasons = append(reasons, DailyCap)
	}
	return reasons
}
