package peer

import (
	"cmp"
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

// echoWindow is how long after answering one run's gate a bare answer is not taken for another's.
const echoWindow = time.Minute

// interpret completes plain, which is what package ask made of the text alone.
func (p *peer) interpret(t *thread, caller desk.Caller, plain desk.Command) desk.Command {
	c := plain
	if t.Prepared == nil { // a prepared command is final, and its thread may have no text left to read
		c = p.inContext(t.Message, caller, plain)
		// An everyday verb and a ticket may be a request, as "URGENT SHOP-42" is.
		if row, _ := c.Verb.Row(); row.Everyday && c.Run != "" && !desk.IsID(c.Run) && (!c.Verb.Reads() || c.Text != "") {
			c = p.keepIfNoRun(t.Message, c)
		}
	}
	c.Given = t.Message.Sent
	for _, a := range t.Message.Attachments {
		c.Attachments = append(c.Attachments, cmp.Or(a.Path, a.Filename))
	}
	return c
}

func garbled(format string, args ...any) desk.Command {
	return desk.Command{Verb: desk.Garbled, Why: fmt.Sprintf(format, args...)}
}

// inContext reads a message in the light of what it replies to, and of what its
// sender has been asked. c is its reading without either.
func (p *peer) inContext(m repowire.Message, caller desk.Caller, c desk.Command) desk.Command {
	if m.ReplyTo != "" {
		if q, err := p.journal.Question(m.ReplyTo); err == nil {
			return p.replyTo(q, m.Text)
		}
		if r, err := p.desk.Find(caller, m.ReplyTo); err == nil {
			return ask.ReadAbout(m.Text, p.desk.Name, r.ID)
		}
		if p.desk.IsBatch(m.ReplyTo) { // the desk cancels a batch, or asks which of its runs is meant
			return ask.ReadAbout(m.Text, p.desk.Name, m.ReplyTo)
		}
	}
	if c.Verb.Reads() {
		return c
	}
	if c.Run != "" && c.Verb != desk.Talk {
		if _, err := strconv.Atoi(c.Run); err == nil && c.Text != "" { // as in "Resume 404 uploads"
			return p.keepIfNoRun(m, c)
		}
		return c
	}

	open := p.waitingFor(caller)
	gates := slices.DeleteFunc(slices.Clone(open), func(r run.Run) bool { return r.Wait.Gate == "" })
	switch answer := ask.ReadBareAnswer(m.Text, p.desk.Name); {
	case answer.Decision != "" && len(gates) > 1:
		return garbled("%d runs are waiting for you. Name one, as `status` lists them: %s RUN", len(gates), answer.Decision)
	case answer.Decision != "" && len(gates) == 1:
		// Someone who presses a button may also type the word.
		if slices.ContainsFunc(p.desk.Visible(caller), func(r *run.Run) bool {
			return r.ID != gates[0].ID && p.desk.CurrentAccess().Addresses(*r, caller.Party) && m.Sent.Sub(r.Wait.Answered) < echoWindow
		}) {
			return garbled("that may repeat the answer just given for another run. If not, name this one: %s %s", answer.Decision, gates[0].ID)
		}
		if answer.Decision == run.Approve && gates[0].NeedsCommit(caller.Party) { // it replies to no showing
			return decision(answer, gates[0].ID, 0)
		}
		return decision(answer, gates[0].ID, gates[0].Wait.Seq)
	case len(open) > 0 && (caller.Role == desk.Person || len(gates) < len(open)) && p.isGuess(m, c):
		// A chat surface cannot mark a reply, and an answer to a question reads much like an idea.
		c = ask.Doubt(c.Text, desk.Finding{Kind: desk.Unsure})
	}
	// What opens as a command does is often a request, so no run is guessed for it to end or approve.
	if c.Verb == desk.Talk && c.Run == "" && c.Finding.Kind != desk.Inexact {
		c.Run = p.likelyRun(caller, c.Finding, open)
		c.Finding.Guessed = c.Run != ""
	}
	return c
}

// waitingFor returns the runs whose gates and questions are the caller's to answer.
func (p *peer) waitingFor(caller desk.Caller) []run.Run {
	return slices.DeleteFunc(p.desk.Waiting(), func(r run.Run) bool { return !p.desk.CurrentAccess().Addresses(r, caller.Party) })
}

// isGuess reports whether c, the plain reading of m, starts work on the strength of its prose alone.
func (p *peer) isGuess(m repowire.Message, c desk.Command) bool {
	return c.Verb == desk.Start && c.References == nil && ask.ReadAbout(m.Text, p.desk.Name, "any").Verb != desk.Start
}

// keepIfNoRun returns c if the run that it names exists. Otherwise m may well be a
// request that only opens as a command does, so it is kept for the word "run".
func (p *peer) keepIfNoRun(m repowire.Message, c desk.Command) desk.Command {
	if found, err := p.desk.Named(c.Run); err != nil || len(found) > 0 {
		return c
	}
	kept := ask.Doubt(ask.Unwrap(m.Text, p.desk.Name).Body, desk.Finding{Kind: desk.NoSuchRun})
	kept.Run = c.Run
	return kept
}

// likelyRun returns the run that talk which names none may be meant for, so that
// the reply can say how to pass the words on. It is "" unless there is just one.
func (p *peer) likelyRun(caller desk.Caller, found desk.Finding, waiting []run.Run) string {
	if len(waiting) == 1 {
		return waiting[0].ID
	}
	own := slices.DeleteFunc(p.desk.Visible(caller), func(r *run.Run) bool { return !r.AskedBy(caller.Party) })
	if len(own) == 1 && found.Kind == desk.Unsure {
		return own[0].ID
	}
	return ""
}

func decision(a ask.Answer, runID string, seq int) desk.Command {
	return desk.Command{Verb: desk.Verb(a.Decision), Run: runID, Text: a.Text, Seq: seq}
}

// replyTo reads text as the reply to one of our questions. An answer comes with
// the question's number, which binds it to that one however late it is; any
// other command comes with 0.
func (p *peer) replyTo(q journal.Question, text string) desk.Command {
	command := ask.ReadAbout(text, p.desk.Name, q.Run)
	called := q.Run // or its ticket, if that is what the reply calls it
	if r, err := p.desk.Find(desk.Caller{Role: desk.Operator}, command.Run); err == nil && r.ID == q.Run {
		called, command.Run = command.Run, q.Run
	}
	if q.Gate == "" {
		if ask.SaysRun(text, p.desk.Name) || !answersDriver(command, q) {
			return command
		}
		if command.Verb == desk.Steer {
			text = command.Text
		}
		return desk.Command{Verb: desk.Steer, Run: q.Run, Text: text, Seq: q.Seq}
	}
	switch answer := ask.ReadAnswer(text, p.desk.Name, called, q.Gate); {
	case answer.Decision != "":
		return decision(answer, q.Run, q.Seq)
	case command.Run != q.Run || command.Verb == desk.Steer:
		return command
	case command.Verb == desk.Approve:
		return desk.Command{Verb: desk.Talk, Run: q.Run, Gate: q.Gate, Finding: desk.Finding{Kind: desk.Inexact, Meant: desk.Approve}}
	default:
		command.Seq = q.Seq
		return command
	}
}

// answersDriver reports whether a reply to a driver's question is the answer.
// Anything may be, even a ticket, an option or "approve", short of a plain command.
func answersDriver(reply desk.Command, q journal.Question) bool {
	switch reply.Verb {
	case desk.Talk, desk.Garbled, desk.Start:
		return true
	case desk.Steer, desk.Resume, desk.Approve, desk.Changes:
		return reply.Run == q.Run
	default:
		return false
	}
}
