package run

import (
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

func (in Alert) apply(s *step) error {
	s.emit(EventAlert, "%s", in.Text)
	return nil
}

func (in Cancel) apply(s *step) error {
	switch s.State {
	case Ended:
		return s.alreadyEnded()
	case Finishing:
		s.End.Linger = s.End.Linger && s.End.Outcome == Completed // its archive is worth the wait
	default:
		s.conclude(End{Outcome: Cancelled, Reason: "by " + in.By.String()})
	}
	return nil
}

func (in Steer) apply(s *step) error {
	asked := s.State == Waiting && s.Wait.Gate == ""
	switch err := checkText(in.Text, true); {
	case err != nil:
		return err
	case s.State == Ended || s.State == Finishing:
		return s.alreadyEnded()
	case in.Seq != 0 && (!asked || in.Seq != s.Wait.Seq):
		return refusal.New("that question of %s is no longer open", s.ID).Then("To pass the words on anyway: steer %s <text>", s.ID)
	case len(s.Outbox) >= maxOutbox:
		return refusal.New("%s has %d messages waiting for its driver", s.ID, len(s.Outbox)).Then("Try again when it has read them.")
	}
	s.Outbox = append(s.Outbox, wordsFrom(in.By, in.Text))
	s.emit(EventNote, "steered by %s", in.By)
	if asked {
		s.goOn()
	}
	return nil
}

func (in Resume) apply(s *step) error {
	switch err := checkText(in.Text, false); {
	case err != nil:
		return err
	case s.State != Ended:
		return refusal.New("%s is %s, so there is nothing to resume", s.ID, s.State).Then("To tell its driver something: steer %s <text>", s.ID)
	case !s.Resumable():
		return s.alreadyEnded()
	}
	if in.Profile != (profiles.Profile{}) {
		s.Profile, s.Terms = in.Profile, in.Terms
	}
	if in.Spec != nil {
		s.Host = in.Spec.Host
		s.Askers = append(slices.DeleteFunc(slices.Clone(s.Askers), in.By.Is), in.By)
	}
	s.enqueue(in.Text, in.By, s.now)
	s.emit(EventNote, "resumed by %s", in.By)
	return nil
}

func (in Answer) apply(s *step) error {
	open := s.State == Waiting && s.Wait.Gate != ""
	switch err := checkText(in.Text, in.Decision == Changes); {
	case err != nil:
		return err
	case !slices.Contains([]Decision{Approve, Changes, Stop}, in.Decision):
		return refusal.New("%q is not a decision", in.Decision).Then("Say approve, changes or stop.")
	case in.Decision == Stop && !open && in.Seq == 0:
		return Cancel{By: in.By}.apply(s)
	case s.State == Ended:
		return s.alreadyEnded()
	case !open:
		return refusal.New("%s has no open gate; it is %s", s.ID, s.State).Then("Nothing was decided. To tell its driver something: steer %s <text>", s.ID)
	case in.Gate != "" && in.Gate != s.Wait.Gate, in.Seq != 0 && in.Seq != s.Wait.Seq,
		in.Decision != Stop && !in.Given.IsZero() && in.Given.Before(s.Wait.Since):
		return refusal.New("that answer was not for what %s now shows at its %s gate", s.ID, s.Wait.Gate).
			Then("Nothing was decided. Read it with `status %s`, and answer again.", s.ID)
	}

	text := string(in.Decision)
	if in.Decision == Changes {
		text += ": " + redact.URLs(in.Text)
	}
	text += fmt.Sprintf("\n\nThat is the decision of %s on the %s gate, and on no other.", in.By, s.Wait.Gate)
	verdict := Message{Kind: Verdict, Text: text, Decision: in.Decision, Gate: s.Wait.Gate, Digest: s.Wait.Digest}
	s.Outbox = slices.Insert(s.Outbox, 0, verdict)
	s.Wait.Answered = s.now
	if in.Decision != Approve {
		s.Cleared = "" // this takes back an approval that the driver has not recorded
	}
	s.emit(EventNote, "%s at the %s gate, by %s", in.Decision, s.Wait.Gate, in.By)
	s.goOn()
	return nil
}

func (s *step) alreadyEnded() error {
	refusal := refusal.New("%s has already ended: %s", s.ID, s.End.Outcome)
	if s.Resumable() {
		return refusal.Then("To go on with it: resume %s [<text>]", s.ID)
	}
	return refusal.Then("See: result %s", s.ID)
}

func checkText(text string, required bool) error {
	switch {
	case len(text) > MaxText:
		return refusal.New("the text has %d bytes, over the limit of %d", len(text), MaxText).Then("Put the detail in a file, and name it.")
	case required && strings.TrimSpace(text) == "":
		return refusal.New("the text is missing").Then("Say what the driver should do.")
	}
	return nil
}
