package run

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
)

func (in Cancel) apply(s *step) error {
	reason := Attribute(in.By, in.Reason)
	if s.Kind == KindFeature {
		s.Follow.Declined = reason
	}
	switch s.State {
	case Ended:
		return s.alreadyEnded()
	case Finishing:
		s.End.Linger = s.End.Linger && s.End.Outcome == Completed // its archive is worth the wait
	default:
		s.conclude(End{Outcome: Cancelled, Reason: reason})
	}
	return nil
}

func (in Steer) apply(s *step) error {
	asked := s.State == Waiting && s.Wait.Gate == ""
	switch err := cmp.Or(CheckText(in.Text, true), s.pastSteering()); {
	case err != nil:
		return err
	case s.State == Ended || s.State == Finishing:
		return s.alreadyEnded()
	case in.Seq != 0 && (!asked || in.Seq != s.Wait.Seq):
		return refusal.New("that question of %s is no longer open", s.ID).Then("To pass the words on anyway: steer %s <text>", s.ID)
	case s.Outbox.full():
		return refusal.New("%s has %d messages waiting for its driver", s.ID, len(s.Outbox.Messages)).Then("Try again when it has read them.")
	}
	s.Outbox.add(s.wordsFrom(in.By, in.Text))
	s.emit(Event{Type: EventSteered, By: in.By})
	if asked {
		s.goOn()
	}
	return nil
}

func (in Resume) apply(s *step) error {
	switch err := CheckText(in.Text, false); {
	case err != nil:
		return err
	case s.Followed() && strings.TrimSpace(in.Text) != "":
		return refusal.New("%s has no driver any more, so nobody would read that", s.ID).
			Then("To change its pull request: revise %s <text>. To follow it again: resume %[1]s", s.ID)
	case s.State == Following:
		return refusal.New("%s is following its pull request, so there is nothing to resume", s.ID).Then("See: status %s", s.ID)
	case s.State != Ended:
		return refusal.New("%s is %s, so there is nothing to resume", s.ID, s.State).Then("To tell its driver something: steer %s <text>", s.ID)
	case !s.Resumable():
		return s.alreadyEnded()
	}
	if in.Terms != nil {
		s.meetReviewer(in.Terms.Follow.Reviewer)
		s.Terms = *in.Terms
	}
	if in.Host != nil {
		s.askAgain(in.By, *in.Host)
	}
	if s.End.Ungated { // a resume accepts that, and so the branch as it is
		s.Gates.Commit, s.Gates.Moved = "", ""
	}
	s.Revision.Attended = s.Kind == KindRevision
	if s.Followed() {
		s.followAgain(in.By)
	} else {
		s.enqueue(in.Text, in.By, s.now)
	}
	s.emit(Event{Type: EventResumed, By: in.By})
	return in.Order.apply(s)
}

func (in Answer) apply(s *step) error {
	open := s.State == Waiting && s.Wait.Gate != "" || s.AwaitsReview() && in.Decision != Stop
	switch err := CheckText(in.Text, in.Decision == Changes); {
	case err != nil:
		return err
	case !slices.Contains([]Decision{Approve, Changes, Stop}, in.Decision):
		return refusal.New("%q is not a decision", in.Decision).Then("Say approve, changes or stop.")
	case in.Decision == Approve && strings.TrimSpace(in.Text) != "":
		return refusal.New("an approval carries no text, so nothing was decided").
			Then("Approve without it, or send it as changes. To approve and pass it on as well, steer the run first.")
	case in.Decision == Stop && !open && in.Seq == 0:
		return Cancel{By: in.By, Reason: in.Text}.apply(s)
	case s.State == Ended:
		return s.alreadyEnded()
	case !open && s.State == Following:
		return refusal.New("%s has no open gate; it follows its pull request", s.ID).Then("Nothing was decided. To change it: revise %s <text>", s.ID)
	case !open:
		return refusal.New("%s has no open gate; it is %s", s.ID, s.State).Then("Nothing was decided. To tell its driver something: steer %s <text>", s.ID)
	case in.Gate != "" && in.Gate != s.Wait.Gate, in.Seq != 0 && in.Seq != s.Wait.Seq,
		in.Decision != Stop && !in.Given.IsZero() && in.Given.Before(s.Wait.Since):
		return refusal.New("that answer was not for what %s now shows at its %s gate", s.ID, s.Wait.Gate).
			Then("Nothing was decided. Read it with `status %s`, and answer again.", s.ID)
	case in.Decision == Approve && in.Seq == 0 && s.NeedsCommit(in.By):
		return BranchMoved(s.ID, s.Wait.Commit)
	}

	if s.State == Following {
		s.reviewed(in)
		return nil
	}
	s.Wait.Answered = s.now
	s.noteAnswer(in)
	s.emit(Event{Type: EventAnswered, By: in.By, Gate: s.Wait.Gate, Decision: in.Decision})
	if s.Kind == KindRevision {
		s.decidePush(in)
		return nil
	}
	message := decision(in, s.Wait)
	if in.Decision == Stop {
		message.Reason = asReason(in.Text)
	}
	s.Outbox.putFirst(message)
	if in.Decision != Approve {
		s.Gates.Cleared = "" // this takes back an approval that the driver has not recorded
	}
	s.goOn()
	return nil
}

// maxReason is how many bytes of a reason are recorded. A longer one is cut, since
// nothing may keep a run from being cancelled.
const maxReason = 500

// asReason returns a reason as it is recorded: one line, without credentials.
func asReason(reason string) string {
	return clip.HeadWords(strings.Join(strings.Fields(redact.Secrets(nil).Hide(redact.URLs(reason))), " "), maxReason)
}

// Attribute says who has done something, and why if they said.
func Attribute(by Party, reason string) string { return "by " + by.String() + because(reason) }

// because returns what follows the words for a cancel or a stop that has that reason.
func because(reason string) string {
	if reason = asReason(reason); reason == "" {
		return ""
	}
	return ": " + reason
}

func (s *step) alreadyEnded() error {
	refusal := refusal.New("%s has already ended: %s", s.ID, s.End.Outcome)
	if s.Resumable() {
		return refusal.Then("To go on with it: resume %s [<text>]", s.ID)
	}
	if s.CheckRetry() == nil {
		return refusal.Then("See: result %s. To start it afresh: retry %[1]s [<text>]", s.ID)
	}
	if s.Remains.Successor != "" {
		return refusal.Then("It has been retried. See: result %s", s.Remains.Successor)
	}
	return refusal.Then("See: result %s", s.ID)
}

// CheckText refuses words for a driver that are too long, or are required and missing.
func CheckText(text string, required bool) error {
	switch {
	case len(text) > MaxText:
		return refusal.New("the text has %d bytes, over the limit of %d", len(text), MaxText).Then("Put the detail in a file, and name it.")
	case required && strings.TrimSpace(text) == "":
		return refusal.New("the text is missing").Then("Say what the driver should do.")
	}
	return nil
}
