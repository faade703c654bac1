package peer

import (
	"context"
	"errors"
	"strings"
	"time"

	"feature-factory/mesh"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
)

const (
	// How long an absent asker is looked for. After that, `result` still has the answer.
	resultPatience = 7 * 24 * time.Hour
	replyPatience  = 15 * time.Minute
	// inboxAfter is when a result that cannot be delivered is also left with the daemon's "human".
	inboxAfter = 10 * time.Minute
	// waiterHeadStart lets the repowire CLI, which is not registered, begin to
	// wait. An ack that comes before is thrown away.
	waiterHeadStart = 300 * time.Millisecond
)

// waiterPauses space the acks to an asker without a socket. It can read only
// once it has called wait_on_ack, and nothing shows when it has.
var waiterPauses = []time.Duration{time.Second / 2, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute}

var errAbsent = errors.New("the asker is away")

// deliver gets text to a thread's asker: by ack if that works, else by notify.
// It returns when it has, when it is hopeless, or when ctx is done.
func (p *peer) deliver(ctx context.Context, t *thread, text string, result bool) {
	patience := replyPatience
	if result {
		patience = resultPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	arrived := !t.Closed && p.ack(ctx, t, text, result)
	if !arrived && t.Job.ID == "" { // a job's sender is the daemon itself, which reads the job
		p.notifyUntilSeen(ctx, t, t.frame(p.desk.Name, text), result)
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.Answered, t.Closed, t.QueuedFor = true, true, ""
	}
}

// ack closes a thread's ask with text, and reports whether that was enough.
func (p *peer) ack(ctx context.Context, t *thread, text string, result bool) bool {
	if t.Asker.ID == "" && !t.Message.Blocking && t.Job.ID == "" {
		sleep(ctx, waiterHeadStart-time.Since(t.Message.Sent))
	}
	err := p.ackOnce(ctx, t.ID, text)
	for _, pause := range waiterPauses {
		if !errors.Is(err, mesh.ErrQueued) || t.Asker.Connected || !sleep(ctx, pause) {
			break
		}
		err = p.ackOnce(ctx, t.ID, text)
	}

	switch {
	case ctx.Err() != nil && err != nil:
		return true // left for the next start
	case errors.Is(err, mesh.ErrMoved):
		return true
	case errors.Is(err, mesh.ErrQueued): // another try would queue another copy
		p.update(t, func() { t.Closed, t.QueuedFor = true, t.Asker.ID })
		p.warn(p.ackOnce(ctx, t.ID, ""), "cannot close an ask", "ask", t.ID)
		return false
	case err != nil:
		p.update(t, func() { t.Closed = true })
		return false
	case !result:
		return true
	}

	switch p.client.AckFate(ctx, t.ID) {
	case mesh.Discarded:
		p.update(t, func() { t.Closed = true })
		return false
	case mesh.Pushed:
		// To an asker without a socket that means queued, and a queue goes when its peer is reaped.
		if who, err := p.client.Lookup(ctx, t.Asker.ID); err == nil && !who.Connected {
			p.update(t, func() { t.Closed, t.QueuedFor = true, who.ID })
			return false
		}
	default: // stored for a wait that may long have timed out
		first, _, _ := strings.Cut(text, "\n")
		p.tell(ctx, t, redact.Clip(first, 300)+" (in full: the ack of "+t.ID+", or ask: result "+t.ID+")")
	}
	return true
}

// ackOnce repeats an ack only while the daemon gives no verdict on it.
func (p *peer) ackOnce(ctx context.Context, id, text string) (verdict error) {
	err := persist(ctx, func() error {
		verdict = p.client.Ack(ctx, id, text)
		for _, known := range []error{nil, mesh.ErrQueued, mesh.ErrNotFound, mesh.ErrClosed, mesh.ErrMoved} {
			if errors.Is(verdict, known) {
				return nil
			}
		}
		return verdict
	})
	if err != nil {
		return err
	}
	return verdict
}

// notifyUntilSeen sends text once for each id under which the asker turns up,
// until one of them has a socket to receive it on.
func (p *peer) notifyUntilSeen(ctx context.Context, t *thread, text string, result bool) {
	began, inboxed := time.Now(), !result
	err := persist(ctx, func() error {
		who, err := p.locate(ctx, t.party())
		if err == nil && who.ID != t.QueuedFor {
			var queued bool
			if queued, err = p.client.Notify(ctx, who.ID, text); err == nil && !queued {
				return nil
			} else if err == nil {
				p.update(t, func() { t.QueuedFor = who.ID })
			}
		}
		if t.QueuedFor != "" && (!t.Asker.Connected || err == nil && who.Connected) {
			return nil // the daemon has replayed its queue, or there never was a socket to wait for
		}
		if errors.Is(err, mesh.ErrNotFound) && t.Asker.ID == "" && t.Message.Kind == mesh.Ask && !result {
			return nil // it never was on the mesh
		}
		if !inboxed && time.Since(began) > inboxAfter && !errors.Is(err, mesh.ErrAway) {
			inboxed = true
			_, _ = p.client.Notify(ctx, "human", "for "+t.Asker.Name+", who is away: "+text) // older daemons have no such inbox
		}
		return errAbsent
	})
	if errors.Is(err, context.DeadlineExceeded) {
		p.warn(errAbsent, "gave up on an answer", "ask", t.ID, "to", t.Asker.Name)
	}
}

// tell sends one line of status, if the asker is there to read it.
func (p *peer) tell(ctx context.Context, t *thread, text string) {
	t.mu.Lock()
	away := t.away
	t.mu.Unlock()
	to := t.Asker.ID
	if away || to == "" {
		who, err := p.locate(ctx, t.party())
		if err != nil || !who.Connected {
			return
		}
		to = who.ID
	}
	queued, err := p.client.Notify(ctx, to, text)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.away = queued || err != nil || to != t.Asker.ID
}

func (t *thread) party() run.Party {
	return run.Party{Name: t.Asker.Name, ID: t.Asker.ID, Circle: t.Asker.Circle}
}
