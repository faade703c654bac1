package peer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// An inbound is an ask or a broadcast, and how far its answer has come. A copy of a result
// is stored as one too, with nothing but its reply. Its JSON form is its state in the store.
type inbound struct {
	ID      string           `json:"id"`
	Message repowire.Message `json:"message"`
	// Prepared is the reading of a message whose text alone would not give it again: a
	// broadcast, an ask from a schedule, or one too long to store. It is final.
	Prepared *prepared `json:"prepared,omitempty"`
	Job      ask.Job   `json:"job,omitzero"`

	// CarriedOut says that the desk has had the message, and that the fields below are set.
	CarriedOut bool   `json:"carried_out,omitempty"`
	Asker      sender `json:"asker,omitzero"`
	// Reply is to be sent at once.
	Reply string `json:"reply,omitempty"`
	// NothingDone says that the message was refused, or was not a command.
	NothingDone bool `json:"unmet,omitempty"`
	// Notes say what the ask has done that the status of its runs does not show.
	Notes         string         `json:"notes,omitempty"`
	Subscriptions []subscription `json:"follows,omitempty"`
	Notify        run.Notify     `json:"notify,omitempty"`

	Route route `json:"route,omitzero"`
	// LeftWithHuman says that the daemon's human peer has been given the result of an absent asker.
	LeftWithHuman bool `json:"inboxed,omitempty"`
	Withdrawn     bool `json:"withdrawn,omitempty"`

	mu   sync.Mutex // mu guards the fields that change while the runs are at work.
	stop context.CancelCauseFunc
	// statusQueued says that the daemon has queued the last line of status, and not delivered it.
	statusQueued atomic.Bool
}

func (in *inbound) isBatch() bool { return len(in.Subscriptions) > 1 }

func (in *inbound) isJob() bool { return in.Job.ID != "" }

// read returns the message of an inbound that has been loaded from the store.
func (in *inbound) read(name string) ask.Message {
	switch {
	case in.CarriedOut:
		return ask.Message{}
	case in.Prepared != nil:
		return ask.Message{Reading: in.Prepared.Reading}
	default:
		return ask.Read(in.Message.Text, name)
	}
}

var errWithdrawn = errors.New("the ask was withdrawn")

// receiveAsk reads an ask, stores it and begins to serve it.
func (p *peer) receiveAsk(m repowire.Message) error {
	message := ask.Read(m.Text, p.desk.Name)
	in := &inbound{ID: m.ID, Message: m, Job: message.Job}
	switch {
	case message.TooLong(): // Its refusal is all that is worth storing.
		in.Prepared = &prepared{message.Reading}
		in.Message.Text = ""
	case p.isScheduledProse(message):
		message.Reading = message.Unattended()
		in.Prepared = &prepared{message.Reading}
	}

	err := p.add(in, message)
	if verb := message.Command.Verb; err != nil && (verb == desk.Cancel || verb.Reads()) {
		// These must work on a full disk. They are answered at once, so a crash has little to lose.
		p.serve(newTask(in, message))
		return nil
	}
	return err
}

// add stores a new message in the inbox and begins to serve it. A duplicate is dropped.
// It logs a failure too, since most messages have no receipt that could report one.
func (p *peer) add(in *inbound, message ask.Message) error {
	if in.Message.Kind != repowire.Ask {
		in.Route.By = byNotify
	}
	added, err := p.Store.AddInbound(in.ID, in)
	p.warn(err, "cannot store an ask", "ask", in.ID)
	if added {
		p.serve(newStoredTask(in, message))
	}
	return err
}

// serve starts the goroutine that carries a message out and answers it.
func (p *peer) serve(t task) {
	in := t.in
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return // The next start finds the message in the store.
	}
	ctx, stop := context.WithCancelCause(p.ctx)
	in.stop = stop
	if in.Withdrawn {
		stop(errWithdrawn)
	}
	p.inbox[in.ID] = in
	turn := p.sequencer.enqueue(t.place)

	p.goroutines.Go(func() {
		defer stop(nil)
		answered := p.takeTurn(ctx, &t, turn) && p.answer(ctx, in) == nil
		if errors.Is(context.Cause(ctx), errWithdrawn) {
			p.cancelRuns(in, run.Principal{Name: "the mesh's operator"})
		} else if !answered {
			return // The service is stopping, and the next one resumes the message.
		}
		p.remove(in)
	})
}

// takeTurn waits for a task's turn, and has its message carried out. It reports false if it was stopped first.
func (p *peer) takeTurn(ctx context.Context, t *task, turn turn) bool {
	turn.wait(p.exists)
	defer turn.finish()
	return t.in.CarriedOut || p.carryOut(ctx, t.in, p.takeMessage(t))
}

// exists reports whether name is that of one run.
func (p *peer) exists(name string) bool {
	_, err := p.desk.Find(desk.Caller{Role: desk.Operator}, name)
	return err == nil
}

// answer sends a message's reply and the result of its runs. It fails only if ctx is done first.
func (p *peer) answer(ctx context.Context, in *inbound) error {
	if in.Message.Kind == repowire.Notify { // It is our own copy of a result.
		return p.deliver(ctx, p.newResult(in, in.Reply))
	}
	if len(in.Subscriptions) == 0 {
		if err := p.endJob(ctx, in, jobState(nil, in.NothingDone), in.Reply); err != nil {
			return err
		}
		return p.deliver(ctx, p.newReply(in))
	}
	if in.Reply != "" {
		if err := p.deliver(ctx, p.newReply(in)); err != nil {
			return err
		}
		p.update(in, func() {
			in.Reply = ""
			in.Route = route{By: byNotify}
		})
	}
	return p.reportRuns(ctx, in)
}

// update changes a message's state and stores it. If storing fails, the worst
// that a crash can then do is to repeat something that was sent.
func (p *peer) update(in *inbound, change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	p.warn(p.Store.SaveInbound(in.ID, in), "cannot store the state of an ask", "ask", in.ID)
}

// remove takes a message that needs nothing more out of the inbox.
func (p *peer) remove(in *inbound) {
	p.mu.Lock()
	delete(p.inbox, in.ID)
	p.mu.Unlock()
	p.warn(p.Store.CloseInbound(in.ID), "cannot close an ask", "ask", in.ID)
}

// withdraw gives up an ask that the mesh's operator has cancelled or moved to another peer.
func (p *peer) withdraw(id string) {
	p.mu.Lock()
	in := p.inbox[id]
	p.mu.Unlock()
	if in != nil {
		p.update(in, func() { in.Withdrawn = true })
		in.stop(errWithdrawn)
	}
}

// cancelRuns cancels the runs that a message started. Those that it only joined are someone else's.
func (p *peer) cancelRuns(in *inbound, by run.Principal) {
	in.mu.Lock()
	subscriptions := slices.Clone(in.Subscriptions)
	in.mu.Unlock()
	// The queued runs are last, and must go before the others free their slots.
	for _, s := range slices.Backward(subscriptions) {
		r, err := p.desk.Get(s.Run)
		if err != nil || !s.startedRun() || r.State == run.Ended {
			continue
		}
		_, err = p.desk.Do(p.ctx, desk.Caller{Principal: by, Role: desk.Operator}, desk.Command{Verb: desk.Cancel, Run: s.Run})
		p.warn(err, "cannot cancel", "run", s.Run)
	}
}
