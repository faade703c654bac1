package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/delivery"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/sleep"
)

// maxAskAgain is the longest pause before a gate is asked again.
const maxAskAgain = 4 * time.Hour

var errSettled = errors.New("the wait is over, or has another addressee")

var gateChoices = []repowire.Choice{
	{ID: string(run.Approve), Title: "Approve"},
	{ID: string(run.Changes), Title: "Request changes"},
	{ID: string(run.Stop), Title: "Stop"},
}

// askAtGates keeps one goroutine asking about each gate, question or review that a run waits
// for, and replaces it when the addressee changes. It returns when the peer stops.
func (p *peer) askAtGates() {
	asking := map[journal.Question]context.CancelCauseFunc{}
	for p.ctx.Err() == nil {
		changed := p.desk.Changed("")
		open := map[journal.Question]bool{}
		for _, r := range p.desk.Waiting() {
			// Unlike a resolved name, the configured one does not change as we join.
			to, onMesh := p.configuredAccess().Addressee(r)
			q := journal.Question{Run: r.ID, Seq: r.Wait.Seq, Gate: r.Wait.Gate, To: strings.ToLower(to.Name)}
			open[q] = true
			if onMesh && asking[q] == nil {
				ctx, stop := context.WithCancelCause(p.ctx)
				asking[q] = stop
				inquiry := &inquiry{p: p, run: r, to: to, question: q}
				p.goroutines.Go(func() { inquiry.askUntilAnswered(ctx) })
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

// An inquiry asks one addressee about what one run waits for, as often as it takes.
type inquiry struct {
	p   *peer
	run run.Run
	to  run.Principal
	// question has the id of our open ask, or "" while there is none.
	question journal.Question

	note       string // note tells the addressee why the question is asked again.
	wantsWords bool   // A person has chosen "Request changes", and has yet to say which.
	escalated  bool
}

// askUntilAnswered asks, and asks again after each reply that decides nothing, until ctx is done.
func (q *inquiry) askUntilAnswered(ctx context.Context) {
	q.adoptStoredAsk()
	pause := q.p.Pace.AskAgain
	for {
		var reply repowire.Reply
		err := delivery.Retry(ctx, func() (err error) {
			reply, err = q.awaitReply(ctx)
			return err
		})
		if err != nil {
			if errors.Is(context.Cause(ctx), errSettled) && q.question.Ask != "" {
				q.p.withdrawQuestion(q.question)
			}
			return
		}

		q.note = q.decide(ctx, reply)
		if q.note == "" || sleep.For(ctx, pause) != nil {
			return
		}
		q.question.Ask = ""
		q.wantsWords = q.wantsWords || reply.Choice == string(run.Changes)
		pause = min(5*pause, maxAskAgain)
	}
}

// adoptStoredAsk finds an ask that was sent before a restart, so that it is waited for and not repeated.
func (q *inquiry) adoptStoredAsk() {
	stored, err := q.p.Store.LastQuestion(q.run.ID)
	if err != nil || stored.Seq != q.question.Seq {
		return
	}
	if stored.To == q.question.To || stored.To == "" {
		q.question = stored
	} else { // It went to someone whose answer no longer counts.
		q.p.withdrawQuestion(stored)
	}
}

// awaitReply sends the ask unless it is open, and waits for its reply. After an error it is to be called again.
func (q *inquiry) awaitReply(ctx context.Context) (repowire.Reply, error) {
	if q.question.Ask == "" {
		id, err := q.send(ctx)
		if err != nil {
			q.escalateIfOverdue(err)
			return repowire.Reply{}, err
		}
		q.question.Ask = id
		q.p.warn(q.p.Store.AddQuestion(q.question), "cannot store a question", "run", q.run.ID)
	}

	waiting, cancel := context.WithTimeout(ctx, maxAskAgain)
	defer cancel()
	// A reply that is pushed to us could be forged by anyone. One that we wait for comes from the daemon.
	reply, err := q.p.client.Wait(waiting, q.question.Ask)
	switch {
	case errors.Is(err, repowire.ErrNotFound): // The daemon has restarted.
		q.question.Ask = ""
	case err != nil && ctx.Err() == nil && waiting.Err() != nil:
		// After so long a silence we close the ask. The next wait finds it closed, and it is asked again.
		err = cmp.Or(q.p.client.Ack(ctx, q.question.Ask, ""), errAbsent)
	}
	return reply, err
}

// withdrawQuestion closes an ask of ours whose answer is no longer wanted.
func (p *peer) withdrawQuestion(q journal.Question) {
	p.goroutines.Go(func() { _ = p.sendAck(p.ctx, q.Ask, "") }) // At worst it lingers as an open ask.
}

// escalateIfOverdue tells people, once, of a question that has long failed to reach its addressee,
// such as an agent without a socket. A person may answer any run's. cause is the latest failure.
func (q *inquiry) escalateIfOverdue(cause error) {
	p := q.p
	r := q.run
	overdue := time.Since(r.Wait.Since) > p.Pace.Inbox
	if q.escalated || !overdue || r.AwaitsReview() || errors.Is(cause, repowire.ErrAway) {
		return
	}
	q.escalated = true
	p.Log.Warn("its question cannot reach "+q.to.Name, "run", r.ID)

	text := fmt.Sprintf("%s %s cannot be reached. Read it with: status %s", p.view(r).Line(), clip.Head(q.to.Name, 64), r.ID)
	names := slices.Clone(p.Policy().ReportTo)
	if human, ok := p.client.Human(); ok {
		names = append(names, human.Name)
	}
	for _, name := range names {
		if p.copyTo(run.Principal{Name: name}, fmt.Sprintf("%s/%d", r.ID, r.Wait.Seq), text) != nil {
			q.escalated = false // The next failure tries again, and nobody gets the text twice.
		}
	}
}

// send sends the question, with the run's artifacts, and returns the ask's id.
func (q *inquiry) send(ctx context.Context) (string, error) {
	p := q.p
	who, err := p.locate(ctx, q.to)
	switch {
	case errors.Is(err, repowire.ErrNotFound) && repowire.Peer{Name: q.to.Name}.IsHuman():
		who = repowire.Peer{ID: q.to.Name, Name: q.to.Name} // An older daemon's dashboard is not a registered peer.
	case err != nil:
		return "", err
	case !who.Connected && !who.IsHuman():
		return "", errAbsent
	}

	v := p.view(q.run)
	if q.run.AwaitsReview() {
		return p.client.Ask(ctx, repowire.Question{To: who.ID, Text: strings.TrimSpace(v.ReviewQuestion() + "\n" + q.note)})
	}
	question := repowire.Question{To: who.ID, Text: v.Question()}
	// Only a person gets choices, since an agent may have no tool to pick one with.
	// The human peer, unlike a chat surface, refuses a typed reply to a question that has choices.
	choicesOnly := p.isHumanPeer(who)
	if who.IsHuman() && q.run.Wait.Gate != "" && (!choicesOnly || !q.wantsWords) {
		question.Choices = gateChoices
		if choicesOnly {
			question.Text = v.ChoiceQuestion()
		}
	}
	if q.note != "" {
		question.Text += "\n" + q.note
	}
	if who.Connected {
		question.Attachments = p.uploadArtifacts(ctx, q.run)
	}
	return p.client.Ask(ctx, question)
}

// uploadArtifacts gives the daemon the files that a gate shows. One that
// cannot be attached is left out, since the question names its path too.
func (p *peer) uploadArtifacts(ctx context.Context, r run.Run) []repowire.Attachment {
	var attachments []repowire.Attachment
	for _, name := range r.Wait.Artifacts {
		content, err := p.desk.Artifact(r, name)
		if err != nil {
			continue
		}
		if a, err := p.client.Upload(ctx, path.Base(name), []byte(content)); err == nil {
			attachments = append(attachments, a)
		}
	}
	return attachments
}

// decide acts on a reply. If that decides nothing, it returns what to say when asking again.
func (q *inquiry) decide(ctx context.Context, reply repowire.Reply) (note string) {
	p := q.p
	_ = p.desk.Refresh() // While the settings are broken, the last good ones stay in force.
	text := cmp.Or(reply.Choice, reply.Text)
	switch {
	case !p.configuredAccess().Addresses(q.run, q.to):
		return "The approver had changed, so your reply decided nothing."
	case reply.Choice == string(run.Changes):
		return fmt.Sprintf("Say what should change: changes %s <what>", q.run.ID)
	case reply.Reason == "reply_to": // The reply comes as an ask of its own, which gets its own answer.
		return "Your last reply left this open."
	case text == "" || reply.Reason == "declined":
		return "An ack without an answer decides nothing."
	}

	command := p.asAnswer(q.question, ask.Read(text, p.desk.Name)).Command
	if command.Run != q.run.ID || command.Verb.Reads() {
		return "Your reply was no clear answer, so nothing was decided."
	}
	caller, err := q.responder(ctx, reply)
	if err == nil {
		caller.Key = q.question.Ask
		_, err = p.desk.Do(ctx, caller, command)
	}
	if err != nil {
		p.warn(err, "cannot use an answer", "run", q.run.ID)
		return fmt.Sprintf("The answer of %s could not be used.", clip.Head(caller.Name, 64))
	}
	if command.Verb == desk.Steer && q.question.Gate != "" {
		return "Your words will reach the driver, but the gate is still open."
	}
	return ""
}

// responder returns who has answered. If the question was passed on, that is
// the last peer to have had it, who has no rights but its own.
func (q *inquiry) responder(ctx context.Context, reply repowire.Reply) (desk.Caller, error) {
	if reply.Responder == "" || q.p.sameName(reply.Responder, q.to.Name) {
		addressee := q.to
		addressee.Name = q.p.client.Resolve(addressee.Name)
		return desk.Caller{Principal: addressee, Role: desk.Peer}, nil
	}
	who, err := q.p.identify(ctx, repowire.Message{From: reply.Responder})
	return who.Caller, err
}
