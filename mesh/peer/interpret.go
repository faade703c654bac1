package peer

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// repeatWindow is how long after the answer to one run's gate a bare answer is not taken for another's.
const repeatWindow = time.Minute

// interpret returns what a message means, given what it replies to, what its sender
// has been asked, and which runs exist. frame is the message as the daemon sent it.
func (p *peer) interpret(frame repowire.Message, caller desk.Caller, m ask.Message) ask.Reading {
	reading, isReply := p.asReply(frame.ReplyTo, caller, m)
	if !isReply {
		reading = p.asFresh(frame.Sent, caller, m)
	}
	// An everyday verb with a ticket may be a request, as "URGENT SHOP-42" is.
	c := reading.Command
	row, _ := c.Verb.Row()
	namesTicket := c.Run != "" && !desk.IsID(c.Run)
	if row.Everyday && namesTicket && (!c.Verb.Reads() || c.Text != "") {
		return p.pendingIfNoRun(m, reading)
	}
	return reading
}

// asReply reads m as a reply to the ask with that id. It reports false if that ask is about no run.
func (p *peer) asReply(askID string, caller desk.Caller, m ask.Message) (ask.Reading, bool) {
	if askID == "" {
		return ask.Reading{}, false
	}
	if q, err := p.Store.Question(askID); err == nil {
		return p.asAnswer(q, m), true
	}
	if r, err := p.desk.Find(caller, askID); err == nil {
		return m.About(r.ID), true
	}
	if p.desk.IsBatch(askID) { // The desk cancels a batch, or asks which of its runs is meant.
		return m.About(askID), true
	}
	return ask.Reading{}, false
}

// asFresh reads a message that replies to nothing. It may still answer a gate that waits for its sender.
func (p *peer) asFresh(sent time.Time, caller desk.Caller, m ask.Message) ask.Reading {
	reading := m.Reading
	if reading.Command.Verb.Reads() {
		return reading
	}
	if c := reading.Command; c.Run != "" {
		if _, err := strconv.Atoi(c.Run); err == nil && c.Text != "" { // It may be prose, as "Resume 404 uploads" is.
			return p.pendingIfNoRun(m, reading)
		}
		return reading
	}

	waiting := p.waitingFor(caller)
	atGates := slices.DeleteFunc(slices.Clone(waiting), func(r run.Run) bool { return r.Wait.Gate == "" })
	if len(atGates) > 0 {
		if answer := m.BareAnswer(); answer.Decision != "" {
			return p.bareAnswer(sent, caller, answer, atGates)
		}
	}

	// A chat surface cannot mark a reply, and the answer to a driver's question reads much like an idea.
	personIsAsked := caller.Role == desk.Person && len(waiting) > 0
	driverAsks := len(atGates) < len(waiting)
	if (personIsAsked || driverAsks) && m.StartsFromProse() {
		reading = m.AsPending(ask.Unsure)
	}
	// What opens as a command does is often a request, so no run is guessed for it to end or approve.
	if reading.IsRemark() && reading.Remark.Run == "" && reading.Remark.Kind != ask.Inexact {
		reading.Remark.Run = p.likelyRun(caller, reading.Remark.Kind, waiting)
		reading.Remark.Guessed = reading.Remark.Run != ""
	}
	return reading
}

// bareAnswer applies an answer that names no run to the one run that waits at a gate for its sender.
func (p *peer) bareAnswer(sent time.Time, caller desk.Caller, answer ask.Answer, atGates []run.Run) ask.Reading {
	if len(atGates) > 1 {
		return refusef("%d runs are waiting for you. Name one, as `status` lists them: %s RUN", len(atGates), answer.Decision)
	}
	r := atGates[0]

	// Someone who presses a button may also type the word.
	access := p.desk.CurrentAccess()
	justAnswered := func(other *run.Run) bool {
		return other.ID != r.ID && access.Addresses(*other, caller.Principal) && sent.Sub(other.Wait.Answered) < repeatWindow
	}
	if slices.ContainsFunc(p.desk.Visible(caller), justAnswered) {
		return refusef("that may repeat the answer just given for another run. If not, name this one: %s %s",
			answer.Decision, r.ID)
	}
	if answer.Decision == run.Approve && r.NeedsCommit(caller.Principal) {
		// The answer is not tied to what was shown, so the desk will require it to name the commit.
		return decision(answer, r.ID, 0)
	}
	return decision(answer, r.ID, r.Wait.Seq)
}

// waitingFor returns the runs whose gates and questions are the caller's to answer.
func (p *peer) waitingFor(caller desk.Caller) []run.Run {
	access := p.desk.CurrentAccess()
	return slices.DeleteFunc(p.desk.Waiting(), func(r run.Run) bool { return !access.Addresses(r, caller.Principal) })
}

// pendingIfNoRun returns the command if the run that it names exists. Otherwise m may well
// be a request that only opens as a command does, so it is left pending for the word "run".
func (p *peer) pendingIfNoRun(m ask.Message, command ask.Reading) ask.Reading {
	if exists, err := p.desk.HasRun(command.Run()); exists || err != nil {
		return command
	}
	return m.AsPending(ask.NoSuchRun).WithRun(command.Run())
}

// likelyRun returns the run that a remark which names none may be meant for, so that
// the reply can say how to pass the words on. It is "" unless there is just one.
func (p *peer) likelyRun(caller desk.Caller, kind ask.RemarkKind, waiting []run.Run) string {
	if len(waiting) == 1 {
		return waiting[0].ID
	}
	own := slices.DeleteFunc(p.desk.Visible(caller), func(r *run.Run) bool { return !r.AskedBy(caller.Principal) })
	if len(own) == 1 && kind == ask.Unsure {
		return own[0].ID
	}
	return ""
}

// asAnswer reads m as the reply to one of our questions. An answer gets the question's number,
// which ties it to that question however late it is. Any other command gets none.
func (p *peer) asAnswer(q journal.Question, m ask.Message) ask.Reading {
	reading := m.About(q.Run)
	calledAs := q.Run // The reply may call the run by its ticket instead.
	if r, err := p.desk.Find(desk.Caller{Role: desk.Operator}, reading.Run()); err == nil && r.ID == q.Run {
		calledAs = reading.Run()
		reading = reading.WithRun(q.Run)
	}
	c := reading.Command

	if q.Gate == "" {
		if m.SaysRun() || !answersDriver(reading, q) {
			return reading
		}
		text := m.Raw
		if c.Verb == desk.Steer {
			text = c.Text
		}
		return ask.Reading{Command: desk.Command{Verb: desk.Steer, Run: q.Run, Text: text, Seq: q.Seq}}
	}

	answer := m.Answer(calledAs, q.Gate)
	switch {
	case answer.Decision != "":
		return decision(answer, q.Run, q.Seq)
	case c.Run != q.Run || c.Verb == desk.Steer:
		return reading
	case c.Verb == desk.Approve: // It approves another gate of this run.
		return ask.Reading{Remark: ask.Remark{Kind: ask.Inexact, Meant: desk.Approve, Run: q.Run, Gate: q.Gate}}
	default:
		reading.Command.Seq = q.Seq
		return reading
	}
}

// answersDriver reports whether a reply to a driver's question is the answer.
// Anything may be, even a ticket, an option or "approve", short of a plain command.
func answersDriver(reply ask.Reading, q journal.Question) bool {
	switch reply.Command.Verb {
	case desk.Steer, desk.Resume, desk.Approve, desk.Changes:
		return reply.Command.Run == q.Run
	case desk.Machines: // It is a plain noun, and says nothing of the run.
		return true
	default:
		return !reply.IsCommand() || reply.Command.Verb == desk.Start
	}
}

func decision(a ask.Answer, runID string, seq int) ask.Reading {
	return ask.Reading{Command: desk.Command{Verb: desk.Verb(a.Decision), Run: runID, Text: a.Text, Seq: seq}}
}

func refusef(format string, args ...any) ask.Reading {
	return ask.Reading{Refusal: fmt.Sprintf(format, args...)}
}
