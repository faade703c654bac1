package run

import (
	"slices"
	"strings"
	"time"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
)

// Cancel ends a run at once.
type Cancel struct {
	By     Principal
	Reason string // in its author's words; "" if none was given
}

func (s *step) cancel(in Cancel) error {
	s.CancelReason = Attribute(in.By, in.Reason)
	switch s.State {
	case Ended:
		return s.alreadyEnded()
	case Finishing:
		// Only the driver of a completed run may go on, since the archive that it is making is worth the wait.
		s.End.Linger = s.End.Linger && s.End.Outcome == Completed
	default:
		s.conclude(End{Outcome: Cancelled, Reason: s.CancelReason})
	}
	return nil
}

// Steer passes words to the driver, and answers a question that it has asked.
type Steer struct {
	By   Principal
	Text string
	Seq  int // the question it answers; zero for whatever is open
}

// steer puts a person's words in the outbox. wrap makes the driver's message of them.
func (s *driverStep) steer(in Steer, wrap func(by, text string) string) error {
	if err := CheckText(in.Text); err != nil {
		return err
	}
	switch {
	case s.State == Ended || s.State == Finishing:
		return s.alreadyEnded()
	case in.Seq != 0 && (!s.AsksQuestion() || in.Seq != s.Wait.Seq):
		return refusal.New("that question of %s is no longer open", s.ID).
			Then("To pass the words on anyway: steer %s <text>", s.ID)
	case len(s.Outbox.Messages) >= maxOutbox:
		return refusal.New("%s has %d messages waiting for its driver", s.ID, len(s.Outbox.Messages)).
			Then("Try again when it has read them.")
	}
	s.Outbox.add(Message{Kind: Words, Text: wrap(in.By.String(), in.Text)})
	if !s.AsksQuestion() {
		s.emit(Event{Type: EventSteered, By: in.By, Why: AsReason(in.Text)})
		return nil
	}
	s.emit(Event{Type: EventReplied, By: in.By, Why: AsReason(in.Text)})
	s.goOn()
	return nil
}

// refuseSteer refuses words for a run whose driver has finished its part.
func (s *step) refuseSteer(in Steer) error {
	if err := CheckText(in.Text); err != nil {
		return err
	}
	if s.State == Ended || s.State == Finishing {
		return s.alreadyEnded()
	}
	return refusal.New("%s has no driver any more, so nobody would read that", s.ID).
		Then("To change its pull request: revise %s <text>", s.before.Root())
}

// Resume sets an ended run going again, with a new budget.
type Resume struct {
	By      Principal
	Text    string
	Profile *Profile // nil keeps the one that it had
	Host    *Host    // set if the same work was asked for anew, which also makes By an asker
	Reorder Reorder  // where in the queue that ask wants it

	// TakenAlong says that nobody has asked for this. The run goes on because one that it comes after does.
	TakenAlong bool
}

// resume checks a resume, and has restart begin the new attempt.
func (s *step) resume(in Resume, restart func(Resume)) error {
	if err := CheckLength(in.Text); err != nil {
		return err
	}
	switch {
	case s.State == Following:
		return refusal.New("%s is following its pull request, so there is nothing to resume", s.ID).Then("See: status %s", s.ID)
	case s.State != Ended:
		return refusal.New("%s is %s, so there is nothing to resume", s.ID, s.State).
			Then("To tell its driver something: steer %s <text>", s.ID)
	case !s.before.Resumable():
		return s.alreadyEnded()
	}
	if in.Profile != nil {
		s.Profile = *in.Profile
	}
	if in.Host != nil {
		s.askAgain(in.By, *in.Host)
	}
	restart(in)
	s.emit(Event{Type: EventResumed, By: in.By, Why: AsReason(in.Text)})
	return s.reorder(in.Reorder)
}

// Answer decides the open gate. Gate, Seq and Given, where set, tie it to the
// presentation that its author saw.
type Answer struct {
	By       Principal
	Decision Decision
	Text     string // the changes, or the reason for a stop; an approval has none
	Gate     string
	Seq      int
	Given    time.Time
}

// check refuses an answer that would decide nothing at any gate.
func (in Answer) check() error {
	checkText := CheckLength
	if in.Decision == Changes {
		checkText = CheckText
	}
	if err := checkText(in.Text); err != nil {
		return err
	}
	switch {
	case !slices.Contains([]Decision{Approve, Changes, Stop}, in.Decision):
		return refusal.New("%q is not a decision", in.Decision).Then("Say approve, changes or stop.")
	case in.Decision == Approve && strings.TrimSpace(in.Text) != "":
		return refusal.New("an approval carries no text, so nothing was decided").
			Then("Approve without it, or send it as changes. To approve and pass it on as well, steer the run first.")
	}
	return nil
}

// isFor reports whether the answer's author can have seen that wait. A stop is as good for a later one.
func (in Answer) isFor(w Wait) bool {
	otherGate := in.Gate != "" && in.Gate != w.Gate
	otherShowing := in.Seq != 0 && in.Seq != w.Seq
	tooEarly := in.Decision != Stop && !in.Given.IsZero() && in.Given.Before(w.Since)
	return !otherGate && !otherShowing && !tooEarly
}

// answer passes an answer to decide if it is for the open gate. A stop at no gate is a cancel.
func (s *step) answer(in Answer, decide func(Answer)) error {
	if err := in.check(); err != nil {
		return err
	}
	atGate := s.State == Waiting && s.Wait.Gate != ""
	open := atGate || s.before.AwaitsReview() && in.Decision != Stop
	switch {
	case in.Decision == Stop && !open && in.Seq == 0:
		return s.cancel(Cancel{By: in.By, Reason: in.Text})
	case s.State == Ended:
		return s.alreadyEnded()
	case !open && s.State == Following:
		return refusal.New("%s has no open gate; it follows its pull request", s.ID).
			Then("Nothing was decided. To change it: revise %s <text>", s.ID)
	case !open:
		return refusal.New("%s has no open gate; it is %s", s.ID, s.State).
			Then("Nothing was decided. To tell its driver something: steer %s <text>", s.ID)
	case !in.isFor(s.Wait):
		return refusal.New("that answer was not for what %s now shows at its %s gate", s.ID, s.Wait.Gate).
			Then("Nothing was decided. Read it with `status %s`, and answer again.", s.ID)
	case in.Decision == Approve && in.Seq == 0 && s.NeedsCommit(in.By):
		return BranchMoved(s.ID, s.Wait.Commit)
	}
	decide(in)
	return nil
}

// Clean records that an ended run's sandbox or clone is about to be deleted.
type Clean struct{ By Principal }

func (s *step) clean(in Clean) error {
	if s.State != Ended {
		return refusal.New("%s is still %s", s.ID, s.State).Then("Only what an ended run holds can be freed.")
	}
	s.Cleaned = true
	s.emit(Event{Type: EventCleaned, By: in.By})
	return nil
}

// alreadyEnded refuses a command for a run that has ended, and says what can still be done with it.
func (s *step) alreadyEnded() error {
	ended := refusal.New("%s has already ended: %s", s.ID, s.End.Outcome)
	switch {
	case s.before.Resumable():
		return ended.Then("To go on with it: resume %s [<text>]", s.ID)
	case s.before.CheckRetry() == nil:
		return ended.Then("See: result %s. To start it afresh: retry %[1]s [<text>]", s.ID)
	case s.before.Successor() != "":
		return ended.Then("It has been retried. See: result %s", s.before.Successor())
	default:
		return ended.Then("See: result %s", s.ID)
	}
}

// maxReason is how many bytes of a reason are recorded. A longer one is cut, since
// nothing may keep a run from being cancelled.
const maxReason = 500

// AsReason returns a reason as it is recorded: one line, without credentials.
func AsReason(reason string) string {
	hidden := redact.Secrets(nil).Hide(redact.URLs(reason))
	return clip.HeadWords(strings.Join(strings.Fields(hidden), " "), maxReason)
}

// Attribute says who has done something, and why if they said.
func Attribute(by Principal, reason string) string { return "by " + by.String() + because(reason) }

// because returns what follows the words for a cancel or a stop that has that reason.
func because(reason string) string {
	if reason = AsReason(reason); reason == "" {
		return ""
	}
	return ": " + reason
}

// CheckText refuses words for a driver that are missing or too long.
func CheckText(text string) error {
	if err := CheckLength(text); err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		return refusal.New("the text is missing").Then("Say what the driver should do.")
	}
	return nil
}

// CheckLength refuses optional words for a driver that are too long.
func CheckLength(text string) error {
	if len(text) > MaxText {
		return refusal.New("the text has %d bytes, over the limit of %d", len(text), MaxText).
			Then("Put the detail in a file, and name it.")
	}
	return nil
}
