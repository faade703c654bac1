package peer

import (
	"cmp"
	"context"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// carryOut carries out a thread's command, and records what is owed for it. It
// reports false if it was stopped first. Doing it again after a crash is safe,
// since the supervisor knows the command by the thread's id.
func (p *peer) carryOut(ctx context.Context, t *thread, command desk.Command) bool {
	asker, err := p.identify(ctx, t.Message, command.Verb.Reads())
	if err != nil {
		return false
	}
	caller := callerOf(asker, t.Message.Human)
	caller.Key = t.ID
	command = p.interpret(t, caller, command)
	doing := ctx
	if !command.Verb.Reads() && command.Verb != desk.Clean { // admission is quick, and cut short it would look like a refusal
		doing = context.WithoutCancel(ctx)
	}
	command, reply, err := p.do(doing, t, caller, command)
	if doing.Err() != nil {
		return false
	}
	var text string
	switch {
	case err != nil:
		text = wording.Failure(command.Verb, err)
		p.Log.Info(text, "ask", t.ID, "from", asker.Name)
	case command.Verb.Awaited() && !t.Message.Blocking: // the ask stays open for the result; a blocking one cannot wait that long
	default:
		text = p.replyText(command, reply)
	}
	for _, a := range reply.Admissions {
		if a.How == supervisor.Joined {
			p.spareCopy(asker.Name, a.Run)
		}
	}

	record := func() {
		t.CarriedOut, t.Asker, t.Reply, t.Notify = true, asker, text, command.Options.Notify
		t.Job = cmp.Or(t.Job, ask.Unwrap(t.Message.Text, p.desk.Name).Job)
		t.Message.Text, t.Prepared, t.Unmet = "", nil, err != nil || command.Verb == desk.Talk
		t.Notes = wording.Notes(reply.Admissions)
		if t.Message.Blocking && asker.ID == "" {
			return // once it has its reply, nothing can reach it
		}
		for _, a := range reply.Admissions {
			t.Follows = append(t.Follows, follow{Run: a.Run, How: a.How, Problem: wording.Problem(a), Greeted: text != "", Done: a.Run == ""})
		}
	}
	if command.Verb.Reads() { // a crash would only have it read again
		t.mu.Lock()
		defer t.mu.Unlock()
		record()
	} else {
		p.update(t, record)
	}
	return true
}

func (p *peer) view(r run.Run) wording.View { return wording.Mesh.View(p.desk.View(r)) }

// replyText words a reply. That to `result`, and a long digest, also point to a file with all of it.
func (p *peer) replyText(command desk.Command, reply desk.Reply) string {
	if reply.Summary != nil {
		return wording.Mesh.ShortDigest(*reply.Summary, func() string {
			path, err := p.desk.FileDigest(wording.Mesh.Digest(*reply.Summary))
			if p.warn(err, "cannot store a digest"); err != nil {
				return "feature-factory digest " + command.Text // the digest itself must still go out
			}
			return path
		})
	}
	if command.Verb == desk.Result && !reply.Listing && reply.Runs[0].State == run.Ended {
		if r, err := p.desk.Get(reply.Runs[0].ID); err == nil && r.State == run.Ended {
			return p.resultText(r)
		}
	}
	return wording.Mesh.Reply(command, reply)
}

// resultText words how a run ended, and files the full report that it points to.
func (p *peer) resultText(r run.Run) string {
	var path string
	report, err := p.desk.Report(r)
	if err == nil {
		path, err = p.desk.FileReport(r.ID, wording.Mesh.Report(report))
	}
	if err != nil {
		path = "feature-factory result " + r.ID // the result itself must still go out
	}
	return wording.Mesh.View(report.View).Result(path)
}
