package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/sleep"
)

// maxAskAgain is the longest pause before a gate is asked again.
const maxAskAgain = 4 * time.Hour

var errSettled = errors.New("the wait is over, or has another addressee")

// keepGates keeps one goroutine asking about each wait of each run, and replaces
// it when the wait gets another addressee.
func (p *peer) keepGates() {
	asking := map[journal.Question]context.CancelCauseFunc{}
	for p.ctx.Err() == nil {
		changed := p.desk.Changed("")
		open := map[journal.Question]bool{}
		for _, r := range p.desk.Waiting() {
			to, ok := p.written().Addressee(r) // unlike a resolved name, this does not change as we join
			q := journal.Question{Run: r.ID, Seq: r.Wait.Seq, Gate: r.Wait.Gate, To: strings.ToLower(to.Name)}
			if open[q] = true; ok && asking[q] == nil {
				ctx, stop := context.WithCancelCause(p.ctx)
				asking[q] = stop
				p.duties.Go(func() { p.askUntilAnswered(ctx, r, q, to) })
			}
		}
		for q, stop := range asking {
			if !open[q] {
				stop(errSettled)
				delete(asking, q)
			}
		}
		select {
		case <-changed:
		case <-p.ctx.Done():
		}
	}
}

// askUntilAnswered puts q to its addressee, and again after each reply that settles
// nothing, until ctx is done. A question that was put before a restart is waited for, not repeated.
func (p *peer) askUntilAnswered(ctx context.Context, r run.Run, q journal.Question, to run.Party) {
	switch stored, err := p.journal.LastQuestion(r.ID); {
	case err != nil || stored.Seq != q.Seq:
	case stored.To == q.To || stored.To == "":
		q = stored
	default: // it was put to someone whose answer no longer counts
		p.withdrawQuestion(stored)
	}
	note, pause := "", p.Pace.AskAgain
	typed := false // a person has chosen "Request changes", and has yet to say which
	escalate := sync.OnceFunc(func() { p.escalate(r, to) })
	for {
		var reply repowire.Reply
		err := persist(ctx, func() (err error) {
			if q.Ask == "" {
				if q.Ask, err = p.put(ctx, r, to, note, typed); err != nil {
					if time.Since(r.Wait.Since) > p.Pace.Inbox && !r.AwaitsReview() && !errors.Is(err, repowire.ErrAway) {
						escalate()
					}
					return err
				}
				p.warn(p.journal.AddQuestion(q), "cannot store a question", "run", q.Run)
			}
			waiting, cancel := context.WithTimeout(ctx, maxAskAgain)
			defer cancel()
			// The reply that is pushed to us could be anyone's; the wait is the daemon's word.
			if reply, err = p.client.Wait(waiting, q.Ask); errors.Is(err, repowire.ErrNotFound) {
				q.Ask = "" // the daemon restarted
			} else if err != nil && ctx.Err() == nil && waiting.Err() != nil {
				err = p.client.Ack(ctx, q.Ask, "") // silence; the next wait finds it closed, and it is asked again
				return cmp.Or(err, errAbsent)
			}
			return err
		})
		if err != nil {
			if errors.Is(context.Cause(ctx), errSettled) && q.Ask != "" {
				p.withdrawQuestion(q)
			}
			return
		}
		note = "The approver had changed, so your reply decided nothing."
		if _ = p.desk.Refresh(); p.written().Addresses(r, to) { // under broken settings the last good ones hold
			note = p.decide(ctx, q, to, reply)
		}
		if note == "" || sleep.For(ctx, pause) != nil {
			return
		}
		q.Ask, pause = "", min(5*pause, maxAskAgain)
		typed = typed || reply.Choice == string(run.Changes)
	}
}

// withdrawQuestion closes an ask of ours whose answer is no longer wanted. If the
// daemon refuses, it lingers as an open ask, and no worse.
func (p *peer) withdrawQuestion(q journal.Question) {
	p.duties.Go(func() { _ = p.ackOnce(p.ctx, q.Ask, "") })
}

// escalate tells people of a question that cannot be put to its addressee, such
// as an agent without a socket. A person may answer any run's.
func (p *peer) escalate(r run.Run, to run.Party) {
	p.Log.Warn("its question cannot reach "+to.Name, "run", r.ID)
	text := fmt.Sprintf("%s %s cannot be reached. Read it with: status %s", p.view(r).Line(), clip.Head(to.Name, 64), r.ID)
	names := slices.Clone(p.Policy().ReportTo)
	if human, ok := p.client.Human(); ok {
		names = append(names, human.Name)
	}
	for _, name := range names {
		p.copyTo(run.Party{Name: name}, fmt.Sprintf("%s/%d", r.ID, r.Wait.Seq), text)
	}
}

// put sends a run's question, with its artifacts, and returns the ask's id.
// typed says that the answer must be words.
func (p *peer) put(ctx context.Context, r run.Run, to run.Party, note string, typed bool) (string, error) {
	who, err := p.locate(ctx, to)
	switch {
	case errors.Is(err, repowire.ErrNotFound) && repowire.Peer{Name: to.Name}.IsHuman():
		who = repowire.Peer{ID: to.Name, Name: to.Name} // an older daemon's dashboard is no registered peer
	case err != nil:
		return "", err
	case !who.Connected && !who.IsHuman():
		return "", errAbsent
	}
	if r.AwaitsReview() {
		return p.client.Ask(ctx, repowire.Question{To: who.ID, Text: strings.TrimSpace(p.view(r).ReviewQuestion() + "\n" + note)})
	}
	q := repowire.Question{To: who.ID, Text: p.view(r).Question()}
	// An agent may have no tool to pick an option with, and the inbox refuses a
	// typed reply to a question that has options.
	if inbox := p.isInbox(who); who.IsHuman() && r.Wait.Gate != "" && (!inbox || !typed) {
		if inbox {
			q.Text = p.view(r).ChoiceQuestion()
		}
		q.Choices = []repowire.Choice{{ID: string(run.Approve), Title: "Approve"}, {ID: string(run.Changes), Title: "Request changes"}, {ID: string(run.Stop), Title: "Stop"}}
	}
	if note != "" {
		q.Text += "\n" + note
	}
	if who.Connected {
		for _, name := range r.Wait.Artifacts {
			// The question names each file's path too, so one that cannot be attached is not lost.
			if content, err := p.desk.Artifact(r, name); err == nil {
				if a, err := p.client.Upload(ctx, path.Base(name), []byte(content)); err == nil {
					q.Attachments = append(q.Attachments, a)
				}
			}
		}
	}
	return p.client.Ask(ctx, q)
}

// decide acts on the reply to a question. If that settles nothing, it returns
// what to say when asking again.
func (p *peer) decide(ctx context.Context, q journal.Question, asked run.Party, reply repowire.Reply) (note string) {
	text := cmp.Or(reply.Choice, reply.Text)
	switch {
	case reply.Choice == string(run.Changes):
		return fmt.Sprintf("Say what should change: changes %s <what>", q.Run)
	case reply.Reason == "reply_to": // it comes as an ask of its own, which has its own reply
		return "Your last reply left this open."
	case text == "" || reply.Reason == "declined":
		return "An ack without an answer decides nothing."
	}
	req := p.replyTo(q, text)
	if req.Run != q.Run || req.Verb.Reads() || req.Verb == desk.Talk || req.Verb == desk.Garbled {
		return "Your reply was no clear answer, so nothing was decided."
	}
	caller, err := p.responder(ctx, asked, reply)
	if err == nil {
		caller.Key = q.Ask
		_, err = p.desk.Do(ctx, caller, req)
	}
	if err != nil {
		p.warn(err, "cannot use an answer", "run", q.Run)
		return fmt.Sprintf("The answer of %s could not be used.", clip.Head(caller.Name, 64))
	}
	if req.Verb == desk.Steer && q.Gate != "" {
		return "Your words will reach the driver, but the gate is still open."
	}
	return ""
}

// responder returns who has answered a question. If it was handed on, that is
// its last holder, who has no rights but its own.
func (p *peer) responder(ctx context.Context, asked run.Party, reply repowire.Reply) (desk.Caller, error) {
	if reply.Responder == "" || p.sameName(reply.Responder, asked.Name) {
		asked.Name = p.client.Resolve(asked.Name)
		return desk.Caller{Party: asked, Role: desk.Peer}, nil
	}
	who, err := p.identify(ctx, repowire.Message{From: reply.Responder}, false)
	return callerOf(who, false), err
}
