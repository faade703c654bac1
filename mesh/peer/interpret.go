package peer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// echoWindow is how long after answering one run's gate a bare answer is not taken for another's.
const echoWindow = time.Minute

// interpret completes the plain reading of a message.
func (p *peer) interpret(t *thread, caller desk.Caller, plain desk.Command) desk.Command {
	c := p.inContext(t, caller, plain)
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
// sender has been asked. plain is its reading without either.
func (p *peer) inContext(t *thread, caller desk.Caller, plain desk.Command) desk.Command {
	m, c := t.Message, plain
	if t.Prepared != nil {
		return c
	}

	if m.ReplyTo != "" {
		if q, err := p.journal.Question(m.ReplyTo); err == nil {
			return p.replyTo(q, m.Text)
		}
		if r, err := p.desk.Find(caller, m.ReplyTo); err == nil {
			return ask.ReadAbout(m.Text, p.desk.Name, r.ID)
		}
	}
	if plain.Verb.Reads() || plain.Run != "" && plain.Verb != desk.Talk {
		return c
	}

	open := slices.DeleteFunc(p.desk.Waiting(), func(r run.Run) bool { return !p.desk.CurrentAccess().Addresses(r, caller.Party) })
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
		c = decision(answer, gates[0].ID, gates[0].Wait.Seq)
	case plain.Verb == desk.Start && len(open) > 0 && (caller.Role == desk.Person || len(gates) < len(open)):
		// A chat surface cannot mark a reply, and an answer to a question reads much like an idea.
		if ask.ReadAbout(m.Text, p.desk.Name, open[0].ID).Verb != desk.Start {
			c = desk.Command{Verb: desk.Talk, Why: "this may be meant for a run that is waiting for you"}
			if len(open) == 1 {
				c.Run = open[0].ID
			}
		}
	}
	if plain.Verb == desk.Start && ask.IsFollowUp(m.Text, p.desk.Name) {
		if remark, ok := p.followUp(t, caller, plain.Text); ok {
			c = remark
		}
	}
	return c
}

// followUp returns the reply to a remark that may be meant for a live run of its
// sender's, and false if there is no such run.
func (p *peer) followUp(t *thread, caller desk.Caller, remark string) (desk.Command, bool) {
	own := slices.DeleteFunc(p.desk.Visible(caller), func(r *run.Run) bool {
		return r.State == run.Finishing || !r.AskedBy(caller.Party)
	})
	// A remark that has a run of its own is being asked again, or heard again after a crash.
	if _, err := p.desk.Find(caller, t.ID); err == nil || len(own) == 0 || slices.ContainsFunc(own, func(r *run.Run) bool { return r.Text == remark }) {
		return desk.Command{}, false
	}
	c, verb := desk.Command{Verb: desk.Talk}, desk.Steer
	if len(own) == 1 {
		if c.Run = own[0].ID; own[0].State == run.Waiting && own[0].Wait.Gate != "" {
			verb = desk.Changes
		}
	}
	c.Why = fmt.Sprintf("this reads as a follow-up to a run of yours. To pass it on, send `%s %s <text>`", verb, cmp.Or(c.Run, "RUN"))
	return c, true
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
		if !answersDriver(command, q) {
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
		return desk.Command{Verb: desk.Talk, Run: q.Run, Why: "that is no clear answer to the " + q.Gate + " gate"}
	default:
		command.Seq = q.Seq
		return command
	}
}

// answersDriver reports whether a reply to a driver's question is the answer.
// Anything may be, even a ticket or "approve", short of a plain command.
func answersDriver(reply desk.Command, q journal.Question) bool {
	switch reply.Verb {
	case desk.Talk, desk.Garbled:
		return true
	case desk.Start:
		return len(reply.References) > 0
	case desk.Steer, desk.Resume, desk.Approve, desk.Changes:
		return reply.Run == q.Run
	default:
		return false
	}
}
