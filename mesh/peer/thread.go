package peer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"feature-factory/mesh"
	"feature-factory/mesh/ask"
	"feature-factory/mesh/desk"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// A thread is one ask or broadcast, and what is still owed for it. Its JSON
// form is its state in the journal.
type thread struct {
	ID       string       `json:"id"`
	Message  mesh.Message `json:"message"`
	Prepared *ask.Command `json:"prepared,omitempty"` // by a trigger, in place of reading the message
	Asker    mesh.Peer    `json:"asker,omitzero"`     // as it was when it asked; only a Name if it is unregistered

	Heard   bool       `json:"heard,omitempty"` // its command has been carried out, and the fields below are set
	Reply   string     `json:"reply,omitempty"` // owed at once
	Follows []follow   `json:"follows,omitempty"`
	Notify  run.Notify `json:"notify,omitempty"`
	Job     ask.Job    `json:"job,omitzero"`

	Answered  bool   `json:"answered,omitempty"`   // the ask has had its one answer, so the rest are plain notifies
	Closed    bool   `json:"closed,omitempty"`     // an ack would not arrive
	QueuedFor string `json:"queued_for,omitempty"` // the id for which the daemon holds the message being delivered
	Withdrawn bool   `json:"withdrawn,omitempty"`

	mu   sync.Mutex // guards the fields that change while its runs are followed
	stop context.CancelCauseFunc
	away bool // status would only pile up
}

// A follow is a run whose result a thread awaits.
type follow struct {
	desk.Ticket
	Cursor  int64 `json:"cursor,omitempty"` // the last event dealt with
	Greeted bool  `json:"greeted,omitempty"`
	Done    bool  `json:"done,omitempty"`
}

var errWithdrawn = errors.New("the ask was withdrawn")

// open journals a new thread and takes it up. A duplicate is dropped.
func (p *peer) open(t *thread) error {
	// Enough to be refused for its size, without storing megabytes.
	t.Message.Text = redact.Clip(t.Message.Text, run.MaxText+100)
	t.Closed = t.Message.Kind != mesh.Ask
	t.Answered = t.Closed
	added, err := p.journal.Subscribe(t.ID, t)
	if p.warn(err, "cannot take an ask", "ask", t.ID); added {
		p.take(t)
	}
	return err
}

// take starts the goroutine that sees a thread through.
func (p *peer) take(t *thread) {
	ctx, stop := context.WithCancelCause(p.ctx)
	if t.stop = stop; t.Withdrawn {
		stop(errWithdrawn)
	}
	var command ask.Command
	if t.Prepared != nil {
		command = *t.Prepared
	} else if !t.Heard {
		command = ask.Read(t.Message.Text, p.desk.Name)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.threads[t.ID] = t
	var before chan struct{}
	turn := make(chan struct{})
	if command.Verb == ask.Start {
		before, p.lastTurn = p.lastTurn, turn
	}
	p.duties.Go(func() {
		defer stop(nil)
		if before != nil {
			<-before
		}
		heard := t.Heard || p.hearOut(ctx, t, command)
		close(turn)
		if heard {
			p.answer(ctx, t)
		}
		p.finish(t, context.Cause(ctx))
	})
}

// answer sends all that a thread is owed.
func (p *peer) answer(ctx context.Context, t *thread) {
	if t.Reply != "" {
		if p.deliver(ctx, t, t.Reply, t.Message.Kind == mesh.Notify); ctx.Err() != nil || len(t.Follows) == 0 {
			p.endJob(ctx, t, t.Reply, nil)
			return
		}
		p.update(t, func() { t.Reply = "" })
	}
	if len(t.Follows) > 0 {
		p.followAll(ctx, t)
	}
}

// finish closes a thread, unless the service is stopping and the next one must take it up.
func (p *peer) finish(t *thread, cause error) {
	if errors.Is(cause, errWithdrawn) {
		p.cancelRuns(t, run.Party{Name: "the mesh's operator"})
	} else if cause != nil {
		return
	}
	p.mu.Lock()
	delete(p.threads, t.ID)
	p.mu.Unlock()
	p.warn(p.journal.Unsubscribe(t.ID, nil), "cannot close an ask", "ask", t.ID)
}

// update changes a thread and stores it. If storing fails, the worst that a
// crash can then do is repeat a message.
func (p *peer) update(t *thread, change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	p.warn(p.journal.UpdateSubscriber(t.ID, t), "cannot store the state of an ask", "ask", t.ID)
}

// withdraw gives up an ask that an operator has cancelled or moved to another peer.
func (p *peer) withdraw(id string) {
	p.mu.Lock()
	t := p.threads[id]
	p.mu.Unlock()
	if t != nil {
		p.update(t, func() { t.Withdrawn = true })
		t.stop(errWithdrawn)
	}
}

// cancelRuns cancels the runs that a thread started. Those that it only joined are someone else's.
func (p *peer) cancelRuns(t *thread, by run.Party) {
	t.mu.Lock()
	follows := slices.Clone(t.Follows)
	t.mu.Unlock()
	// The queued ones are last, and must go before the others free their slots.
	for _, f := range slices.Backward(follows) {
		if r, err := p.desk.Get(f.Run); err == nil && f.started() && r.State != run.Ended {
			_, err := p.desk.Command(supervisor.Caller{Party: by, Local: true}, f.Run, run.Cancel{By: by})
			p.warn(err, "cannot cancel", "run", f.Run)
		}
	}
}

func (f follow) started() bool {
	return f.Admission == supervisor.Created || f.Admission == supervisor.Revived
}

// frame words text as the daemon words an ack, for when it has to go by notify.
func (t *thread) frame(name, text string) string {
	if t.Answered {
		return text
	}
	return fmt.Sprintf("[ack #%s from @%s] %s", t.ID, name, text)
}
