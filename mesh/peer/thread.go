package peer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/util/stack"
)

// A thread is one ask or broadcast, and what is still owed for it. Its JSON
// form is its state in the journal.
type thread struct {
	ID       string           `json:"id"`
	Message  repowire.Message `json:"message"`
	Prepared *desk.Command    `json:"prepared,omitempty"` // in place of reading the message: a broadcast's, or a schedule's
	Asker    repowire.Peer    `json:"asker,omitzero"`     // as it was when it asked; only a Name if it is unregistered

	CarriedOut bool       `json:"carried_out,omitempty"` // the fields below are set once it is
	Reply      string     `json:"reply,omitempty"`       // owed at once
	Notes      string     `json:"notes,omitempty"`       // what the ask has done that its runs do not show; told with their greeting
	Unmet      bool       `json:"unmet,omitempty"`       // the reply says that nothing was done
	Follows    []follow   `json:"follows,omitempty"`
	Notify     run.Notify `json:"notify,omitempty"`
	Job        ask.Job    `json:"job,omitzero"`

	Route     route `json:"route,omitzero"`
	Inboxed   bool  `json:"inboxed,omitempty"`
	Withdrawn bool  `json:"withdrawn,omitempty"`

	mu      sync.Mutex // guards the fields that change while its runs are followed
	stop    context.CancelCauseFunc
	backlog atomic.Bool // the daemon is holding back the last line of status
}

func (t *thread) batch() bool { return len(t.Follows) > 1 }

var errWithdrawn = errors.New("the ask was withdrawn")

// open journals a new thread and takes it up. A duplicate is dropped.
func (p *peer) open(t *thread) error {
	if len(t.Message.Text) > run.MaxText { // its refusal is all that is worth storing
		t.Job = ask.Unwrap(t.Message.Text, p.desk.Name).Job
		t.Prepared, t.Message.Text = new(ask.Read(t.Message.Text, p.desk.Name)), ""
	}
	if t.Message.Kind != repowire.Ask {
		t.Route.By = byNotify
	} else if t.Prepared == nil {
		t.Prepared = p.scheduled(t.Message)
	}
	added, err := p.journal.AddThread(t.ID, t)
	if p.warn(err, "cannot store an ask", "ask", t.ID); err != nil && t.Prepared == nil && !t.CarriedOut {
		// These must work on a full disk, and are answered at once, so there is little for a crash to lose.
		if verb := ask.Read(t.Message.Text, p.desk.Name).Verb; verb == desk.Cancel || verb.Reads() {
			added, err = true, nil
		}
	}
	if added {
		p.take(t)
	}
	return err
}

// take starts the goroutine that sees a thread through.
func (p *peer) take(t *thread) {
	var command desk.Command
	if t.Prepared != nil {
		command = *t.Prepared
	} else if !t.CarriedOut {
		command = ask.Read(t.Message.Text, p.desk.Name)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return // the next start finds it in the journal
	}
	ctx, stop := context.WithCancelCause(p.ctx)
	if t.stop = stop; t.Withdrawn {
		stop(errWithdrawn)
	}
	p.threads[t.ID] = t
	wait, leave := p.takeTurn(command)
	p.duties.Go(func() {
		defer stop(nil)
		wait()
		done := t.CarriedOut
		stack.Fresh(func() { done = done || p.carryOut(ctx, t, command) })
		command = desk.Command{} // its text can be long, and the thread may wait all night
		leave()
		answered := done && p.answer(ctx, t) == nil
		if errors.Is(context.Cause(ctx), errWithdrawn) {
			p.cancelRuns(t, run.Party{Name: "the mesh's operator"})
		} else if !answered {
			return // the service is stopping, and the next one takes it up
		}
		p.mu.Lock()
		delete(p.threads, t.ID)
		p.mu.Unlock()
		p.warn(p.journal.CloseThread(t.ID), "cannot close an ask", "ask", t.ID)
	})
}

// takeTurn puts a command at the end of its lane, in which commands are carried out in
// order of arrival. Starts, kept messages, the word "run" and the commands for all runs share
// one lane, and each run that a command names has its own. The caller holds p.mu.
func (p *peer) takeTurn(command desk.Command) (wait, leave func()) {
	const starts = ""
	lane := command.Run
	if command.Keeps() || command.Finding.Kind == desk.RunWord {
		lane = starts
	} else if lane == starts && command.Verb != desk.Start && (!command.All || command.Verb == desk.Clean) { // a clean can be slow, and touches no live run
		return func() {}, func() {}
	}
	before, lastStart, turn := p.lanes[lane], p.lanes[starts], make(chan struct{})
	p.lanes[lane] = turn
	ofAnAsk := command.Verb == desk.Cancel && strings.HasPrefix(lane, "ask-")
	wait = func() {
		if before != nil {
			<-before
		}
		if lane != starts && lastStart != nil {
			// The run may be one that was asked for a moment ago, and an ask may have yet to admit the rest of its runs.
			if _, err := p.desk.Find(desk.Caller{Role: desk.Operator}, lane); err != nil || ofAnAsk {
				<-lastStart
			}
		}
	}
	return wait, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if close(turn); p.lanes[lane] == turn {
			delete(p.lanes, lane)
		}
	}
}

// answer sends all that a thread is owed. It fails only if ctx is done first.
func (p *peer) answer(ctx context.Context, t *thread) error {
	if len(t.Follows) == 0 {
		if err := p.endJob(ctx, t, jobState(nil, t.Unmet), t.Reply); err != nil {
			return err
		}
		return p.deliver(ctx, t, t.Reply, t.Message.Kind == repowire.Notify) // our own copy of a result
	}
	if t.Reply != "" {
		if err := p.deliver(ctx, t, t.Reply, false); err != nil {
			return err
		}
		p.update(t, func() { t.Reply, t.Route = "", route{By: byNotify} })
	}
	return p.followAll(ctx, t)
}

// update changes a thread and stores it. If storing fails, the worst that a
// crash can then do is repeat a message.
func (p *peer) update(t *thread, change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	p.warn(p.journal.SaveThread(t.ID, t), "cannot store the state of an ask", "ask", t.ID)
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
			_, err := p.desk.Do(p.ctx, desk.Caller{Party: by, Role: desk.Operator}, desk.Command{Verb: desk.Cancel, Run: f.Run})
			p.warn(err, "cannot cancel", "run", f.Run)
		}
	}
}
