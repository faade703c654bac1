package run

import "time"

// Vitals are the counts and clocks by which a driver is judged.
//
// Invariant: a clock advances only by observed time, so the machine's sleep runs
// none of them out, and it is zero whenever its condition does not hold.
type Vitals struct {
	IdlePolls int           `json:"idle_polls,omitempty"` // polls in a row that found the driver idle
	Idle      time.Duration `json:"idle,omitempty"`       // how long it has been idle
	Quiet     time.Duration `json:"quiet,omitempty"`      // how long it has given no sign of life
	Lost      time.Duration `json:"lost,omitempty"`       // how long Prime has not answered
	Outage    time.Duration `json:"outage,omitempty"`     // how long the provider has been failing

	Fruitless     int `json:"fruitless,omitempty"` // nudges since the driver's last tool call
	Stale         int `json:"stale,omitempty"`     // nudges since run.json last changed
	OutagePrompts int `json:"retries,omitempty"`   // prompts sent during the present outage

	Unanswered bool `json:"unanswered,omitempty"` // no model call has ended since the last message was sent
	Ignored    bool `json:"ignored,omitempty"`    // the session was reopened for that, and none has ended since

	HasUntriedPeer bool `json:"company,omitempty"`   // see [Snapshot]
	Warned         bool `json:"warned,omitempty"`    // the asker has been told of the present silence
	QuotaParked    bool `json:"parked,omitempty"`    // the driver waits for the provider's quota, and will wake itself
	Unguarded      bool `json:"unguarded,omitempty"` // the guard lacks the run's record, so nothing is sent
}

// idle reports whether the driver, its children and the commands that it waits for have
// stopped. One poll is not enough: Prime reports a session idle between taking a message
// and starting on it.
func (v Vitals) idle() bool { return v.IdlePolls >= 2 }

// forbidPrompts reports whether nothing may be sent to the driver just now.
func (v Vitals) forbidPrompts() bool { return v.QuotaParked || v.Unguarded }

// nudgesAreFutile reports whether the last few nudges have brought no tool call, or patience of them no progress.
func (v Vitals) nudgesAreFutile(patience int) bool {
	return v.Fruitless >= maxFruitless || v.Stale >= patience
}

// absorbVitals advances the clocks by one poll.
func (s *driverStep) absorbVitals(o Snapshot, p progress) {
	v := &s.Vitals
	file, was := o.Transcript, s.before.Session().Transcript
	parked := o.Presence == Live && o.Session.QuotaParked
	unguarded := o.Unguarded != ""
	if unguarded && !v.Unguarded && s.State != Starting {
		s.emit(Event{Type: EventUnguarded, Text: o.Unguarded})
	}
	if parked && !v.QuotaParked {
		s.emit(Event{Type: EventQuotaSpent})
	}
	v.QuotaParked = parked
	v.Unguarded = unguarded
	v.HasUntriedPeer = o.HasUntriedPeer

	idle := o.Presence == Live && !s.Background.atWork(s.State, o) && !parked
	spoke := file.Messages != was.Messages
	usedTokens := s.Spend.Used.AllTokens != s.before.Spend.Used.AllTokens
	alive := parked || spoke || usedTokens || p.advanced || s.State != Working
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
	s.InState += o.Elapsed
	v.Warned = v.Warned && !alive

	if file.Replies() != was.Replies() {
		v.Unanswered = false
		v.Ignored = false
	}
	if file.LastError == "" {
		v.OutagePrompts = 0
	}
	if p.advanced || file.ToolCalls > was.ToolCalls {
		v.Fruitless = 0
	}
	if p.advanced {
		v.Stale = 0
	}
}

// while advances a clock as long as its condition holds, and otherwise resets it.
func while(condition bool, clock, elapsed time.Duration) time.Duration {
	if condition {
		return clock + elapsed
	}
	return 0
}
