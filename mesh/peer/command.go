package peer

import (
	"cmp"
	"context"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// carryOut takes a message to the desk, and records what is to be sent back. It reports false
// if it was stopped first. To do it again after a crash is safe, since the desk carries out
// only one command under each key, and the key is the message's id.
func (p *peer) carryOut(ctx context.Context, in *inbound, message ask.Message) bool {
	asker, err := p.identifyFor(ctx, in.Message, message.Command.Verb)
	if err != nil {
		return false
	}
	caller := asker.Caller
	caller.Key = in.ID

	reading := message.Reading
	if in.Prepared == nil {
		reading = p.interpret(in.Message, caller, message)
	}
	// Other commands are quick, and one that was cut short would look like a refusal.
	if verb := reading.Command.Verb; !verb.Reads() && verb != desk.Clean {
		ctx = context.WithoutCancel(ctx)
	}
	reading, reply, err := p.submit(ctx, in, caller, reading)
	if ctx.Err() != nil {
		return false
	}

	var text string
	switch {
	case err != nil:
		text = wording.Unanswered(reading, err)
		p.Log.Info(text, "ask", in.ID, "from", asker.Name)
	case reading.Command.Verb.Awaited() && !in.Message.Blocking:
		// The ask stays open for the result. A blocking one cannot wait that long.
	default:
		text = p.replyText(reading, reply)
	}
	var subscriptions []subscription
	for _, a := range reply.Admissions {
		s := subscribe(a)
		s.Greeted = text != ""
		subscriptions = append(subscriptions, s)
		if s.How == joined {
			p.skipCopy(asker.Name, a.Run)
		}
	}
	if in.Message.Blocking && !asker.isRegistered() {
		subscriptions = nil // Once it has its reply, nothing can reach it.
	}

	record := func() {
		in.CarriedOut = true
		in.Asker = asker
		in.Job = cmp.Or(in.Job, message.Job)
		in.Reply = text
		in.NothingDone = err != nil || !reading.IsCommand()
		in.Notes = wording.Notes(reply.Admissions)
		in.Subscriptions = subscriptions
		in.Notify = reading.Command.Options.Notify
		in.Message.Text = ""
		in.Prepared = nil
	}
	if reading.Command.Verb.Reads() { // After a crash it would only be read again, so nothing is stored.
		in.mu.Lock()
		defer in.mu.Unlock()
		record()
	} else {
		p.update(in, record)
	}
	return true
}

// submit gets the desk's reply for a reading, and returns the reading that the reply is to.
// The two readings differ when the word "run" has become the start of a pending message.
func (p *peer) submit(ctx context.Context, in *inbound, caller desk.Caller, r ask.Reading) (ask.Reading, desk.Reply, error) {
	if r.Remark.Kind == ask.RunWord && p.desk.CurrentAccess().Allows(caller.Principal) {
		return p.startPending(ctx, in, caller, r.Remark)
	}
	reply, err := p.do(ctx, in.Message, caller, r)
	if err == nil && r.Remark.Pending() { // By now the desk has refused a sender who may not ask.
		r.Remark.Displaces = p.displaces(in, caller.Principal)
		err = p.addPending(in, caller.Principal, r.Remark.Text)
	}
	return r, reply, err
}

// do gives the desk a reading of m, with the time at which m was sent and its attachments.
func (p *peer) do(ctx context.Context, m repowire.Message, caller desk.Caller, r ask.Reading) (desk.Reply, error) {
	return r.Submit(func(c desk.Command) (desk.Reply, error) {
		c.Given = m.Sent
		c.Attachments = append(c.Attachments, attachmentPaths(m)...)
		return p.desk.Do(ctx, caller, c)
	})
}

func attachmentPaths(m repowire.Message) []string {
	var paths []string
	for _, a := range m.Attachments {
		paths = append(paths, cmp.Or(a.Path, a.Filename))
	}
	return paths
}

func (p *peer) view(r run.Run) wording.View { return wording.Mesh.View(p.desk.View(r)) }

// replyText words a reply. A long digest, and the reply to `result`, also point to a file with all of it.
func (p *peer) replyText(reading ask.Reading, reply desk.Reply) string {
	if reply.Summary != nil {
		return wording.Mesh.ShortDigest(*reply.Summary, func() string {
			path, err := p.desk.FileDigest(wording.Mesh.Digest(*reply.Summary))
			if err != nil { // The short digest must still go out.
				p.warn(err, "cannot store a digest")
				return "feature-factory digest " + reading.Command.Text
			}
			return path
		})
	}
	if reading.Command.Verb == desk.Result && !reply.Listing && reply.Runs[0].State == run.Ended {
		if r, err := p.desk.Get(reply.Runs[0].ID); err == nil && r.State == run.Ended {
			return p.resultText(r)
		}
	}
	return wording.Mesh.Answer(reading, reply)
}

// resultText words how a run ended, and files the full report that it points to.
func (p *peer) resultText(r run.Run) string {
	var path string
	report, err := p.desk.Report(r)
	if err == nil {
		path, err = p.desk.FileReport(r.ID, wording.Mesh.Report(report))
	}
	if err != nil { // The result itself must still go out.
		path = "feature-factory result " + r.ID
	}
	return wording.Mesh.View(report.View).Result(path)
}
