package peer

import (
	"cmp"
	"context"
	"slices"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// hearOut carries out a thread's command, and records what is owed for it. It
// reports false if it was stopped first. Doing it again after a crash is safe,
// since the supervisor knows the command by the thread's id.
func (p *peer) hearOut(ctx context.Context, t *thread, command ask.Command) bool {
	asker, err := p.identify(ctx, t.Message, reads(command.Verb))
	if err != nil {
		return false
	}
	caller := p.caller(asker, t.Message)
	caller.Key = t.ID

	var reply desk.Reply
	req, err := p.interpret(t, caller, command)
	if err = cmp.Or(p.permit(asker, caller, req.Verb), err); err == nil {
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

	record := func() {
		t.Heard, t.Asker, t.Reply, t.Notify, t.Job = true, asker, reply.Text, req.Options.Notify, command.Job
		t.Message.Text, t.Prepared = "", nil
		if t.Message.Blocking && asker.ID == "" {
			return // once it has its reply, nothing can reach it
		}
		for _, ticket := range reply.Tickets {
			t.Follows = append(t.Follows, follow{Ticket: ticket, Greeted: reply.Text != "", Done: ticket.Run == ""})
		}
	}
	if reads(req.Verb) { // a crash would only have it read again
		t.mu.Lock()
		defer t.mu.Unlock()
		record()
	} else {
		p.update(t, record)
	}
	return true
}

func reads(verb ask.Verb) bool {
	return verb == ask.Status || verb == ask.List || verb == ask.Result || verb == ask.Help
}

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
			return p.replyTo(q, m.Text, req), nil
		}
		if r, err := p.desk.Find(caller, m.ReplyTo); err == nil {
			req.Command = ask.ReadAbout(m.Text, p.desk.Name, r.ID)
			return req, nil
		}
	}
	if reads(plain.Verb) || plain.Run != "" && plain.Verb != ask.Nothing {
		return req, nil
	}

	open := slices.DeleteFunc(p.desk.Waiting(), func(r run.Run) bool { return !p.addresses(r, caller) })
	answer := ask.ReadBareAnswer(m.Text, p.desk.Name)
	switch {
	case len(open) == 0:
	case answer.Decision != "" && len(open) > 1:
		return req, factory.Refuse("%d runs are waiting for you", len(open)).Then("Name one: %s %s", answer.Decision, open[0].ID)
	case answer.Decision != "":
		req.Command = ask.Command{Verb: ask.Verb(answer.Decision), Run: open[0].ID, Text: answer.Text}
	case plain.Verb == ask.Start && (caller.Human || open[0].Wait.Gate == ""):
		// A chat surface cannot mark a reply, and an answer to a question reads much like an idea.
		if ask.ReadAbout(m.Text, p.desk.Name, open[0].ID).Verb != ask.Start {
			req.Command = ask.Command{Verb: ask.Nothing, Run: open[0].ID, Why: "this may be meant for the run that is waiting for you"}
		}
	}
	return req, nil
}

// replyTo reads text as the reply to one of our questions. Whatever it decides
// is bound to that question, however late it comes.
func (p *peer) replyTo(q question, text string, req desk.Request) desk.Request {
	req.Seq = q.Seq
	if q.Gate != "" {
		if answer := ask.ReadAnswer(text, p.desk.Name, q.Run, q.Gate); answer.Decision != "" {
			req.Command = ask.Command{Verb: ask.Verb(answer.Decision), Run: q.Run, Text: answer.Text}
			return req
		}
	}
	switch req.Command = ask.ReadAbout(text, p.desk.Name, q.Run); {
	case req.Run != q.Run || req.Verb == ask.Stop && q.Gate == "" || req.Verb == ask.Steer && q.Gate != "":
		req.Seq = 0 // a command of its own
	case req.Verb == ask.Approve && q.Gate != "":
		req.Command = ask.Command{Verb: ask.Nothing, Run: q.Run, Why: "that is no clear answer to the gate"}
	}
	if decides := req.Verb == ask.Nothing || req.Verb == ask.Approve || req.Verb == ask.Changes; decides && q.Gate == "" {
		req.Command, req.Seq = ask.Command{Verb: ask.Steer, Run: q.Run, Text: text}, q.Seq
	}
	return req
}
