package run

import (
	"cmp"
	"strings"

	"feature-factory/prime/factory"
)

// MayGoOn reports whether a live run could still do more than end. A feature that is finishing
// may yet follow its pull request. And if the feature skill has parked it, its driver may
// still unpark it before its turn is over.
func (r *Run) MayGoOn() bool {
	if r.State != Finishing {
		return true
	}
	_, isFeature := r.Kind.(Feature)
	willFollow := r.Profile.Follow.Wanted() && r.CancelReason == ""
	return isFeature && (willFollow || r.End.mayBeUnparked())
}

// mayBeUnparked reports whether the feature skill has parked the run, and its driver is still allowed its turn.
func (e End) mayBeUnparked() bool { return e.Outcome == NeedsHuman && e.Linger }

// forcedEnd returns the end that a snapshot forces, whatever the driver is doing.
func (s *featureStep) forcedEnd(o Snapshot) (End, bool) {
	if s.State != Starting && !s.parkedOnCredentials(o.Sandbox) { // Until it works, what is on disk predates the launch.
		if end, ok := s.endOnDisk(o.Sandbox); ok {
			return end, true
		}
	}
	if reached := s.Meter().Reached(); reached != "" {
		return outOfBudget(reached), true
	}
	return s.stoppedByHand(o)
}

// endOnDisk returns the end that the skill's files call for, if any.
func (s *featureStep) endOnDisk(o SandboxSnapshot) (End, bool) {
	skill := o.Skill
	bypass := s.ungated(skill)
	mayBeInitialising := skill.Dir == "" && s.Link != Unlinked // There is no run.json yet.
	switch {
	case s.Binding.over(o) && (s.settled() || !s.Binding.WasParked):
		return s.skillEnd(skill), true
	case bypass != "":
		return End{Outcome: Failed, Reason: bypass, Ungated: true}, true
	case skill.Status == factory.Running && skill.Owner != "" && !o.Ours:
		return End{Outcome: Failed, Reason: "another session has taken the run: " + skill.Owner}, true
	case s.settled() && skill.Problem != "" && !mayBeInitialising:
		return End{Outcome: Failed, Reason: s.withLastWords(skill.Problem), Broken: true}, true
	case s.settled() && skill.Status == "" && s.Skill.Status != "":
		return End{Outcome: Failed, Reason: s.withLastWords("run.json has vanished from " + s.Skill.Dir)}, true
	}
	return End{}, false
}

// skillEnd returns the end of a feature that the skill has no more work for.
func (s *featureStep) skillEnd(skill factory.State) End {
	end := End{Outcome: Outcome(skill.Status), Reason: cmp.Or(skill.Reason, "the feature skill gave no reason"), Linger: true}
	switch {
	case skill.Status == factory.Completed && skill.PRURL == "":
		end.Outcome = Failed
		end.Reason = "the feature skill marked the run completed, but recorded no pull request"
	case skill.Status == factory.Completed:
		end.Reason = cleanupNote(skill)
	case skill.Status == factory.Running && s.End.Outcome == Cancelled: // Our own reason also says why it was stopped.
		end.Outcome = Cancelled
		end.Reason = s.End.Reason
	case skill.Status == factory.Running:
		end.Outcome = Cancelled
		end.Reason = "stopped at the " + skill.Stopped + " gate"
	}
	if how := s.ungated(skill); how != "" {
		end.Outcome = Failed
		end.Reason = strings.TrimSuffix(how+"; "+end.Reason, "; ")
		end.Ungated = true
	}
	return end
}

// cleanupNote returns the reason of a completed run if it says that the skill could not clean up, and otherwise "".
func cleanupNote(skill factory.State) string {
	if strings.HasPrefix(skill.Reason, "cleanup ") {
		return skill.Reason
	}
	return ""
}

// finish takes a finishing feature to its end, or on to following.
func (s *featureStep) finish(o Snapshot) {
	s.reviseEnd(o.Sandbox)
	switch {
	case s.Link == Unlinked && o.NeedsCleanup: // The next poll finds it tidied up.
	case s.Link == Unlinked && s.End.Outcome == Completed && s.Profile.Follow.Wanted():
		s.publish()
	case s.Link == Unlinked:
		s.endWithDriver()
	case s.End.mayBeUnparked() && o.Sandbox.Skill.Status == factory.Running: // The driver has unparked the run.
		s.End = End{}
		s.enter(Working)
	case !s.mayLinger(o):
		s.close()
	}
}

// reviseEnd brings a finishing feature's End up to date with the skill's files.
func (s *featureStep) reviseEnd(o SandboxSnapshot) {
	if s.End.Refused {
		return
	}
	if s.Binding.over(o) && s.Skill.Status != "" {
		// The skill's last word stands, even over a cancel that came too late.
		end := s.skillEnd(o.Skill)
		end.Linger = s.End.Linger
		s.End = end
	}
	if how := s.ungated(o.Skill); how != "" && !s.End.Ungated {
		// Under any other outcome, a resume would accept the gate without a word.
		s.End = End{Outcome: Failed, Reason: how, Ungated: true}
	}
}

// mayLinger reports whether the driver of a finishing feature is still to be left to its turn.
func (s *featureStep) mayLinger(o Snapshot) bool {
	stopped := s.Vitals.idle() || o.Presence == Absent || o.Presence == Stopped
	return s.End.Linger && !stopped && s.Meter().Reached() == "" && s.InState < s.rules.Linger
}

// publish makes a follower of a feature whose session has ended with a pull request.
func (s *featureStep) publish() {
	s.published = true
	if s.CancelReason != "" {
		s.End = End{Outcome: Cancelled, Reason: s.CancelReason}
		s.end()
		return
	}
	s.End = End{}
	s.enter(Following)
	s.emit(Event{Type: EventPublished, Text: s.Skill.PRURL})
}
