package peer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/util/sleep"
)

const (
	// How long an absent asker is looked for. After that, `result` still has the answer.
	resultPatience = 7 * 24 * time.Hour
	replyPatience  = 15 * time.Minute
	// waiterHeadStart lets the repowire CLI, which is not registered, begin to
	// wait. An ack that comes before is thrown away.
	waiterHeadStart = 300 * time.Millisecond
)

// waiterPauses space the acks to an asker without a socket. It can read only
// once it has called wait_on_ack, and nothing shows when it has.
var waiterPauses = []time.Duration{time.Second / 2, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute}

var errAbsent = errors.New("the asker is away")

// A route is the way left for a message to reach its asker. Each turn is
// stored, so that a restart sends no second copy.
type route struct {
	By        way    `json:"by,omitempty"`
	QueuedFor string `json:"queued_for,omitempty"` // the id for which the daemon already holds the message
}

type way string

const (
	byAck     way = ""         // the ask is open, as far as we know
	accepted  way = "accepted" // the daemon took the ack, which does not mean that it passed it on
	byFrame   way = "frame"    // the ask has died, so a notify stands in for its ack
	byPointer way = "pointer"  // the ack is stored for a wait that may long have timed out
	byNotify  way = "notify"   // there is no ask, or it has had its answer
	arrived   way = "arrived"
)

// deliver gets text to a thread's asker, or gives it up as hopeless. It fails
// only if ctx is done first. A result is worth more trouble than a reply.
func (p *peer) deliver(ctx context.Context, t *thread, text string, result bool) error {
	patience := replyPatience
	if result {
		patience = resultPatience
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	for err := ctx.Err(); err == nil; {
		var next route
		switch t.Route.By {
		case byAck:
			next, err = p.ack(patient, t, text, result)
		case accepted:
			next, err = p.trace(patient, t)
		default:
			next, err = route{By: arrived}, p.notifyUntilSeen(patient, t, p.wrap(t, text), result && t.Route.By != byPointer)
		}
		// A job's sender is the daemon itself, which reads the job.
		if err == nil && (next.By == arrived || next.By == accepted && !result || t.Job.ID != "") {
			return nil
		} else if err == nil {
			p.update(t, func() { t.Route = next })
		}
	}
	if ctx.Err() == nil {
		p.warn(errAbsent, "gave up on an answer", "ask", t.ID, "to", t.Asker.Name)
	}
	return ctx.Err()
}

// holds reports whether a message waits here, and not in the daemon's queue,
// while its asker is away. That queue forgets what it has written to a socket,
// read or not, so an asker that died again as it came back would lose its result.
func (t *thread) holds(result bool) bool { return result && t.Asker.Connected && t.Job.ID == "" }

// connected reports whether a message reaches a peer now, waiting out a daemon that is away.
func (p *peer) connected(ctx context.Context, id string) bool {
	var who repowire.Peer
	err := whileAway(ctx, func() (err error) {
		who, err = p.client.Lookup(p.sending, id)
		return err
	})
	return err == nil && who.Connected
}

// ack closes a thread's ask with text.
func (p *peer) ack(ctx context.Context, t *thread, text string, result bool) (route, error) {
	taken := route{By: accepted}
	if t.holds(result) && !p.connected(ctx, t.Asker.ID) {
		text, taken = "", route{By: byFrame}
	}
	if ctx.Err() != nil {
		return route{}, ctx.Err()
	}
	if t.Asker.ID == "" && !t.Message.Blocking && t.Job.ID == "" {
		_ = sleep.For(ctx, waiterHeadStart-time.Since(t.Message.Sent))
	}
	answer := p.ackOnce(ctx, t.ID, text)
	for _, pause := range waiterPauses {
		if !errors.Is(answer, repowire.ErrQueued) || t.Asker.Connected {
			break
		}
		if sleep.For(ctx, pause) != nil {
			return route{}, ctx.Err()
		}
		answer = p.ackOnce(ctx, t.ID, text)
	}

	switch {
	case answer == nil:
		return taken, nil
	case errors.Is(answer, repowire.ErrMoved):
		return route{By: arrived}, nil // the answer is another peer's to give
	case errors.Is(answer, repowire.ErrNotFound), errors.Is(answer, repowire.ErrClosed):
		return route{By: byFrame}, nil
	case errors.Is(answer, repowire.ErrQueued): // another try would queue another copy
		p.warn(p.client.Ack(p.sending, t.ID, ""), "cannot close an ask", "ask", t.ID)
		return route{By: byFrame, QueuedFor: t.Asker.ID}, nil
	default:
		return route{}, answer
	}
}

// ackOnce repeats an ack only while the daemon gives no answer to it.
func (p *peer) ackOnce(ctx context.Context, id, text string) error {
	answers := []error{repowire.ErrQueued, repowire.ErrNotFound, repowire.ErrClosed, repowire.ErrMoved}
	return persist(ctx, func() error {
		err := p.client.Ack(p.sending, id, text)
		if slices.ContainsFunc(answers, func(answer error) bool { return errors.Is(err, answer) }) {
			return backoff.Permanent(err)
		}
		return err
	})
}

// trace finds what the daemon did with an ack that it accepted.
func (p *peer) trace(ctx context.Context, t *thread) (route, error) {
	if err := p.awaitMesh(ctx); err != nil {
		return route{}, err
	}
	switch p.client.AckFate(p.sending, t.ID) {
	case repowire.Discarded:
		return route{By: byFrame}, nil
	case repowire.Queued: // that is the asker's copy, unless it is reaped and its queue goes with it
		return route{By: byFrame, QueuedFor: t.Asker.ID}, nil
	case repowire.Pushed:
		// A socket that has just been lost may have taken the reply with it.
		if who, err := p.client.Lookup(p.sending, t.Asker.ID); err == nil && !who.Connected && t.Asker.Connected {
			return route{By: byFrame}, nil
		}
		return route{By: arrived}, nil
	default:
		return route{By: byPointer}, nil
	}
}
