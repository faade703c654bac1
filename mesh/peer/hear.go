package peer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// hearOut carries out a thread's command, and records what is owed for it. It
// reports false if it was stopped first. Doing it again after a crash is safe,
// since the supervisor knows the command by the thread's id.
func (p *peer) hearOut(ctx context.Context, t *thread, command ask.Command) bool {
	asker, err := p.identify(ctx, t.Message, command.Verb.Reads())
	if err != nil {
		return false
	}
	policy := p.latestPolicy()
	caller := policy.caller(asker, t.Message)
	caller.Key = t.ID

	var reply desk.Reply
	req, err := p.interpret(t, caller, command)
	if err = cmp.Or(policy.permit(asker, caller, req.Verb), err); err == nil {
		// Admission is quick, and cut short it would look like a refusal.
		reply, err = p.desk.Do(context.WithoutCancel(ctx), caller, req)
	}
	if err != nil {
		reply.Text = ask.Refusal(err)
		p.Log.Info(reply.Text, "ask", t.ID, "from", asker.Name)
	}
	if req.Verb == ask.Start && err == nil && !t.Message.Blocking {
		reply.Text = "" // the ask stays open for the result; a blocking one cannot wait that long
	}
	for _, ticket := range reply.Tickets {
		if ticket.Admission == supervisor.Joined {
			p.spareCopy(asker.Name, ticket.Run)
		}
	}

	record := func() {
		t.Heard, t.Asker, t.Reply, t.Notify, t.Job = true, asker, reply.Text, req.Options.Notify, command.Job
		t.Message.Text, t.Prepared, t.Unmet = "", nil, err != nil || req.Verb == ask.Nothing
		if t.Message.Blocking && asker.ID == "" {
			return // once it has its reply, nothing can reach it
		}
		for _, ticket := range reply.Tickets {
			t.Follows = append(t.Follows, follow{Ticket: ticket, Greeted: reply.Text != "", Done: ticket.Run == ""})
		}
	}
	if req.Verb.Reads() { // a crash would only have it read again
		t.mu.Lock()
		defer t.mu.Unlock()
		record()
	} else {
		p.update(t, record)
	}
	return true
}

// echoWindow is how long after answering one run's gate a bare answer is not taken for another's.
const echoWindow = time.Minute

// interpret reads a message in the light of what it replies to, and of what
// its sender has been asked. plain is its reading without either.
func (p *peer) interpret(t *thread, caller supervisor.Caller, plain ask.Command) (desk.Request, error) {
	m := t.Message
	req := desk.Request{Command: plain, Given: m.Sent}
	for _, a := range m.Attachments {
		req.Attachments = append(req.Attachments, cmp.Or(a.Path, a.Filename))
	}
	if t.Prepared != nil {
		return req, nil
	}

	if m.ReplyTo != "" {
		if q, ok := p.question(m.ReplyTo); ok {
			req.Command, req.Seq = p.replyTo(q, m.Text)
			return req, nil
		}
		if r, err := p.desk.Find(caller, m.ReplyTo); err == nil {
			req.Command = ask.ReadAbout(m.Text, p.desk.Name, r.ID)
			return req, nil
		}
	}
	if plain.Verb.Reads() || plain.Run != "" && plain.Verb != ask.Nothing {
		return req, nil
	}

	open := slices.DeleteFunc(p.desk.Waiting(), func(r run.Run) bool { return !p.Policy().addresses(r, caller.Party) })
	gates := slices.DeleteFunc(slices.Clone(open), func(r run.Run) bool { return r.Wait.Gate == "" })
	switch answer := ask.ReadBareAnswer(m.Text, p.desk.Name); {
	case answer.Decision != "" && len(gates) > 1:
		return req, refusal.New("%d runs are waiting for you", len(gates)).Then("Name one, as `status` lists them: %s RUN", answer.Decision)
	case answer.Decision != "" && len(gates) == 1:
		// Someone who presses a button may also type the word.
		if slices.ContainsFunc(p.desk.Live(caller), func(r *run.Run) bool {
			return r.ID != gates[0].ID && p.Policy().addresses(*r, caller.Party) && m.Sent.Sub(r.Wait.Answered) < echoWindow
		}) {
			return req, refusal.New("that may repeat the answer just given for another run").Then("If not, name this one: %s %s", answer.Decision, gates[0].ID)
		}
		req.Command, req.Seq = decision(answer, gates[0].ID), gates[0].Wait.Seq
	case plain.Verb == ask.Start && len(open) > 0 && (caller.Human || len(gates) < len(open)):
		// A chat surface cannot mark a reply, and an answer to a question reads much like an idea.
		if ask.ReadAbout(m.Text, p.desk.Name, open[0].ID).Verb != ask.Start {
			req.Command = ask.Command{Verb: ask.Nothing, Why: "this may be meant for a run that is waiting for you"}
			if len(open) == 1 {
				req.Run = open[0].ID
			}
		}
	}
	if plain.Verb == ask.Start && ask.IsFollowUp(m.Text, p.desk.Name) {
		if c, ok := p.followUp(t, caller, plain.Text); ok {
			req.Command = c
		}
	}
	return req, nil
}

// followUp returns the reply to a remark that may be meant for a live run of its
// sender's, and false if there is no such run.
func (p *peer) followUp(t *thread, caller supervisor.Caller, remark string) (ask.Command, bool) {
	own := slices.DeleteFunc(p.desk.Live(caller), func(r *run.Run) bool {
		return r.State == run.Finishing || !slices.ContainsFunc(r.Askers, caller.Is)
	})
	// A remark that has a run of its own is being asked again, or heard again after a crash.
	if _, err := p.desk.Find(caller, t.ID); err == nil || len(own) == 0 || slices.ContainsFunc(own, func(r *run.Run) bool { return r.Text == remark }) {
		return ask.Command{}, false
	}
	c, verb := ask.Command{Verb: ask.Nothing}, ask.Steer
	if len(own) == 1 {
		if c.Run = own[0].ID; own[0].State == run.Waiting && own[0].Wait.Gate != "" {
			verb = ask.Changes
		}
	}
	c.Why = fmt.Sprintf("this reads as a follow-up to a run of yours. To pass it on, send `%s %s <text>`", verb, cmp.Or(c.Run, "RUN"))
	return c, true
}

func decision(a ask.Answer, runID string) ask.Command {
	return ask.Command{Verb: ask.Verb(a.Decision), Run: runID, Text: a.Text}
}

// replyTo reads text as the reply to one of our questions. An answer comes with
// the question's number, which binds it to that one however late it is; any
// other command comes with 0.
func (p *peer) replyTo(q question, text string) (command ask.Command, seq int) {
	command = ask.ReadAbout(text, p.desk.Name, q.Run)
	called := q.Run // or its ticket, if that is what the reply calls it
	if r, err := p.desk.Find(supervisor.Caller{Local: true}, command.Run); err == nil && r.ID == q.Run {
		called, command.Run = command.Run, q.Run
	}
	if q.Gate == "" {
		if !answersDriver(command, q) {
			return command, 0
		}
		if command.Verb == ask.Steer {
			text = command.Text
		}
		return ask.Command{Verb: ask.Steer, Run: q.Run, Text: text}, q.Seq
	}
	switch answer := ask.ReadAnswer(text, p.desk.Name, called, q.Gate); {
	case answer.Decision != "":
		return decision(answer, q.Run), q.Seq
	case command.Run != q.Run || command.Verb == ask.Steer:
		return command, 0
	case command.Verb == ask.Approve:
		return ask.Command{Verb: ask.Nothing, Run: q.Run, Why: "that is no clear answer to the " + q.Gate + " gate"}, 0
	default:
		return command, q.Seq
	}
}

// answersDriver reports whether a reply to a driver's question is the answer.
// Anything may be, even a ticket or "approve", short of a plain command.
func answersDriver(reply ask.Command, q question) bool {
	switch reply.Verb {
	case ask.Nothing, ask.Refused:
		return true
	case ask.Start:
		return len(reply.References) > 0
	case ask.Steer, ask.Resume, ask.Approve, ask.Changes:
		return reply.Run == q.Run
	default:
		return false
	}
}
