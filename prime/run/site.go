package run

import (
	"cmp"
	"slices"
)

// A Site says where in a pool of machines a run is. It is zero without a pool.
//
//	                    Away   Offered  Claimed
//	not yet ready        no      no       no
//	on offer             no      yes      no
//	claimed here         no      no       yes
//	another machine's    yes     as that machine has them
//
// Invariant: one machine at a time may change a run. Any other that knows of it has a copy.
type Site struct {
	// Machine names the machine that has the run. It may be "" for this one.
	Machine string `json:"machine,omitempty"`
	// Away says that this is a copy of another machine's run. Its paths, but for those of its request, are that machine's.
	Away bool `json:"away,omitempty"`
	// Offered says that any machine may claim the run, so it must be withdrawn before it is changed.
	Offered bool `json:"offered,omitempty"`
	// Claimed says that the pool has given the present attempt to the machine that has the run.
	Claimed bool `json:"claimed,omitempty"`

	// Unreachable says of a copy that its askers have been told that its machine is silent.
	Unreachable bool `json:"unreachable,omitempty"`
	// ExpectedBack says of an ended copy that its failure holds other runs on its machine, so that `resume all` would resume it.
	ExpectedBack bool `json:"expected_back,omitempty"`
	// LostWith names the machine that had the run's files, if the operator has said that it is gone.
	LostWith string `json:"lost_with,omitempty"`
}

// MayBeElsewhere reports whether another machine has the run, or may have claimed it.
func (s Site) MayBeElsewhere() bool { return s.Away || s.Offered }

// NeedsClaim reports whether, in a pool, the run may not start until it has been claimed.
// A revision needs no claim, since only the machine that has its parent can make one.
func (r *Run) NeedsClaim() bool {
	return r.State == Queued && !r.IsRevision() && !r.Site.Claimed && !r.Queueing.Returning
}

// Offer notes that a run is about to be offered to every machine.
type Offer struct{}

func (s *step) offer() {
	if !s.before.NeedsClaim() { // It has been cancelled meanwhile.
		return
	}
	s.Site = Site{Offered: true}
	s.forgetLocalFaults()
}

// Claimed says that the pool has given a run's present attempt to this machine.
type Claimed struct{ Machine string }

func (s *step) claim(in Claimed) {
	if !s.before.NeedsClaim() { // It has been cancelled meanwhile.
		return
	}
	if s.Site.Offered {
		s.forgetLocalFaults()
		s.Queueing.Told = ""
		s.emit(Event{Type: EventClaimed, Text: in.Machine})
	}
	s.Site = Site{Machine: in.Machine, Claimed: true}
	s.adoptClock()
}

// adoptClock moves the start of a run to the present, if the machine that admitted it has a clock which is ahead.
// Otherwise this attempt's sessions, files and revisions would be taken for those of an earlier one.
func (s *step) adoptClock() {
	if s.Spend.AttemptStart.After(s.now) {
		s.Spend.Wanted = s.WantedSince() // The front compares this with times of its own.
		s.Spend.AttemptStart = s.now
	}
	if s.Asked.After(s.now) {
		s.Asked = s.now
	}
}

// forgetLocalFaults drops what one machine has found wrong with itself, which says nothing of the next.
func (s *step) forgetLocalFaults() {
	s.Prerequisites.PreflightFailure = ""
	s.Prerequisites.Setup = false
	s.LaunchFailure = LaunchFailure{}
}

// Inherit gives this machine a run of one that the operator has said is gone.
// A run that has begun there cannot go on without its files, and so ends.
type Inherit struct {
	From     string
	Restored bool // From is this machine, whose journal has lost the run.
}

func (in Inherit) reason() string {
	if in.Restored {
		return "the journal of its machine, " + in.From + ", has lost it"
	}
	return "its machine, " + in.From + ", was forgotten, with all that it had not pushed"
}

func (s *step) inherit(in Inherit) {
	s.Site = Site{}
	s.forgetLocalFaults()
	s.Host = Host{}
	s.Identity = Identity{}
	if s.before.HasBegun() {
		lostWith := cmp.Or(s.before.Site.LostWith, in.From)
		s.Site = Site{Machine: lostWith, LostWith: lostWith}
	}
}

func (s *driverStep) inherit(in Inherit) {
	s.step.inherit(in)
	if s.Site.LostWith == "" || s.State == Ended {
		return
	}
	s.Link = Unlinked
	if s.State != Finishing {
		s.End = End{Outcome: Failed, Reason: in.reason()}
	}
	s.endWithDriver()
}

// Rewritten returns the run with its request, and all that its driver is yet to read, passed through rewrite.
func (r Run) Rewritten(rewrite func(text string) string) Run {
	if f, ok := r.Kind.(Feature); ok {
		messages := slices.Clone(f.Driver.Outbox.Messages)
		for i := range messages {
			m := &messages[i]
			m.Text = rewrite(m.Text)
			m.Tail = len(rewrite(r.Text[max(len(r.Text)-m.Tail, 0):]))
		}
		f.Driver.Outbox.Messages = messages
		r.Kind = f
	}
	r.Text = rewrite(r.Text)
	r.Argument = rewrite(r.Argument)
	return r
}

// HasBegun reports whether the run has had a session or a clone, and so has files on its machine.
func (r *Run) HasBegun() bool {
	return r.Session().Count > 0 || !r.Launched.IsZero() || r.Revision().Cloned != ""
}

// hasFiles reports whether nothing has taken the run's sandbox or clone away.
func (c *Common) hasFiles() bool { return !c.Cleaned && c.Site.LostWith == "" }
