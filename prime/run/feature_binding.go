package run

import (
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/clip"
)

// A Binding ties a feature to the feature skill's own run, which is a directory that anyone may have written.
//
// Invariant: what that directory held before a launch is never taken for the launch's result.
type Binding struct {
	Bound bool `json:"bound,omitempty"` // the skill's run is known to be this one's

	// These three start afresh with each attempt.
	Prior     time.Time `json:"prior,omitzero"`       // when run.json had last been written at the launch
	Locked    bool      `json:"locked,omitempty"`     // our session has been seen to hold the skill's lock
	WasParked bool      `json:"was_parked,omitempty"` // the skill's run was parked at the launch, and has not run since
}

func (b *Binding) relaunch() { *b = Binding{Bound: b.Bound} }

// fresh reports whether the skill has written since this attempt's launch.
func (b *Binding) fresh(skill factory.State) bool {
	return skill.Status != "" && !skill.Updated.Equal(b.Prior)
}

// over reports whether the skill has ended this attempt's work. A driver writes
// to a parked run before it unparks it, and holds the lock while it does.
func (b *Binding) over(o SandboxSnapshot) bool {
	return b.fresh(o.Skill) && o.Skill.Over() && (!b.WasParked || !o.Ours)
}

// abandoned reports whether the driver took the lock and gave it back with the
// run still running, as it does when the repository cannot be verified.
func (b *Binding) abandoned(skill factory.State) bool {
	hadLock := b.Locked || b.fresh(skill) && !skill.Updated.Equal(skill.Created)
	return hadLock && skill.Status == factory.Running && skill.Owner == ""
}

// absorbSkill records what the skill's files say, as far as it is this attempt's.
func (s *featureStep) absorbSkill(o SandboxSnapshot) {
	b, skill := &s.Binding, o.Skill
	if s.Outbox.launching() && s.Outbox.Messages[0].Status == Unsent {
		s.absorbPrior(o)
		return
	}
	if skill.Status == "" || s.Launched.IsZero() {
		return
	}
	if b.fresh(skill) && s.State != Finishing && !skill.Over() && skill.Detail != s.Skill.Detail {
		change := EventProgress
		if skill.Phase != s.Skill.Phase {
			change = EventPhase
		}
		s.emit(Event{Type: change, Text: skill.Detail})
	}
	s.absorbApprovals(o)
	s.Skill = skill
	s.FactoryID = skill.ID
	b.Bound = b.Bound || o.Ours || b.fresh(skill) && skill.Over()
	b.Locked = b.Locked || o.Ours && b.fresh(skill)
	b.WasParked = b.WasParked && skill.Status == factory.NeedsHuman
}

// absorbPrior records what the skill's files say before the launch.
func (s *featureStep) absorbPrior(o SandboxSnapshot) {
	s.Binding.Prior = o.Skill.Updated
	s.Binding.WasParked = o.Skill.Status == factory.NeedsHuman
	// If no driver has run in this attempt, any approval is a person's, or has been accepted by the resume.
	if s.Session.Opened.Before(s.Spend.AttemptStart) {
		s.acceptApprovals(o)
	}
	if s.Binding.Bound {
		s.Skill = o.Skill
	}
}

// parkedOnCredentials reports whether the skill has parked the run because it could not publish.
func (s *featureStep) parkedOnCredentials(o SandboxSnapshot) bool {
	return s.State != Starting && s.Binding.over(o) && o.Skill.ParkedOnCredentials() && s.ungated(o.Skill) == ""
}

// relaunchLater holds a run that is parked on its credentials. Only the request itself unparks it.
func (s *featureStep) relaunchLater(skill factory.State) {
	why := clip.HeadWords(strings.TrimSuffix(skill.Reason, "."), 300)
	s.failLaunch(why+". Correct the GitHub token or its login in the env file.", paidTries)
	s.Binding.relaunch()
	s.Outbox.launch()
}
