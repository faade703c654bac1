package run

import "time"

// Vitals are the counts and clocks by which a driver is judged.
//
// Invariant: a clock advances only by observed time, so the machine's sleep runs
// none of them out, and it is zero whenever its condition does not hold.
type Vitals struct {
	IdlePolls int           `json:"idle_polls,omitempty"` // looks in a row that found the driver idle
	Idle      time.Duration `json:"idle,omitempty"`       // how long it has been idle
	Quiet     time.Duration `json:"quiet,omitempty"`      // how long it has given no sign of life
	Lost      time.Duration `json:"lost,omitempty"`       // how long Prime has not answered
	Outage    time.Duration `json:"outage,omitempty"`     // how long the provider has been failing
	InState   time.Duration `json:"in_state,omitempty"`   // how long the run has been in its State

	Fruitless int `json:"fruitless,omitempty"` // nudges since the driver's last tool call
	Stale     int `json:"stale,omitempty"`     // nudges since run.json last changed
	Retries   int `json:"retries,omitempty"`   // prompts sent during the present outage

	Unanswered bool `json:"unanswered,omitempty"` // no model call has ended since the last message was sent
	Ignored    bool `json:"ignored,omitempty"`    // the session was reopened for that, and none has ended since

	Company     bool `json:"company,omitempty"`   // see [Seen]
	Warned      bool `json:"warned,omitempty"`    // the asker has been told of the present silence
	QuotaParked bool `json:"parked,omitempty"`    // the driver waits for the provider's quota, and will wake itself
	Unguarded   bool `json:"unguarded,omitempty"` // the guard lacks the run's record, so nothing is sent
}

// idle reports whether the driver, its children and the commands that it waits for have
// stopped. One look is not enough: Prime reports a session idle between taking a message
// and starting on it.
func (v Vitals) idle() bool { return v.IdlePolls >= 2 }

// absorbVitals advances the clocks by one look. before is the run as it was before that look.
func (s *step) absorbVitals(before Run, o Seen) {
	v, file, was := &s.Vitals, o.Transcript, before.Session.Transcript
	parked, unguarded := o.Presence == Live && o.Session.QuotaParked, o.Unguarded != ""
	if unguarded && !v.Unguarded && s.State != Starting {
		s.emit(Event{Type: EventUnguarded, Text: o.Unguarded})
	}
	if parked && !v.QuotaParked {
		s.emit(Event{Type: EventQuotaSpent})
	}
	v.QuotaParked, v.Unguarded, v.Company = parked, unguarded, o.Company

	idle := o.Presence == Live && !s.AtWork(o) && !parked
	spoke, advanced := file.Messages != was.Messages, s.advanced(before)
	alive := parked || spoke || advanced || s.State != Working || s.Spend.Used.AllTokens != before.Spend.Used.AllTokens
	if !idle || spoke {
		v.IdlePolls = 0
	}
	v.Idle = while(v.IdlePolls > 0, v.Idle, o.Elapsed)
	if idle {
		v.IdlePolls++
	}
	v.Quiet = while(!alive, v.Quiet, o.Elapsed)
	v.Lost = while(o.Presence == Unreachable, v.Lost, o.Elapsed)
	v.Outage = while(file.LastError != "" && s.State == Working, v.Outage, o.Elapsed)
	v.InState += o.Elapsed
	v.Warned = v.Warned && !alive

	if file.Replies() != was.Replies() {
		v.Unanswered, v.Ignored = false, false
	}
	if file.LastError == "" {
		v.Retries = 0
	}
	if advanced || file.ToolCalls > was.ToolCalls {
		v.Fruitless = 0
	}
	if advanced {
		v.Stale = 0
	}
}

// advanced reports whether run.json has been written since before.
func (r *Run) advanced(before Run) bool { return !r.Factory.Updated.Equal(before.Factory.Updated) }

// while advances a clock as long as its condition holds, and otherwise resets it.
func while(condition bool, clock, elapsed time.Duration) time.Duration {
	if condition {
		return clock + elapsed
	}
	return 0
}
