package peer

import (
	"context"
	"errors"
	"slices"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/delivery"
	"feature-factory/prime/util/sleep"
)

const (
	// These say how long an absent asker is looked for. After that, `result` still has the answer.
	resultPatience = 7 * 24 * time.Hour
	replyPatience  = 15 * time.Minute
	// waiterHeadStart lets the repowire CLI, which is not registered, begin to
	// wait. The daemon throws away an ack that comes before it has.
	waiterHeadStart = 300 * time.Millisecond
)

// waiterPauses space the acks to an asker without a socket. It can read only
// once it has called wait_on_ack, and nothing shows when it has.
var waiterPauses = []time.Duration{
	time.Second / 2, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute,
}

var errAbsent = errors.New("the asker is away")

// A route is the way that is left for an answer to reach its asker. Each step
// is stored, so that a restart sends no second copy.
type route struct {
	By step `json:"by,omitempty"`
	// QueuedFor is the peer id for which the daemon has already queued the answer.
	QueuedFor string `json:"queued_for,omitempty"`
}

type step string

const (
	byAck     step = ""         // The ask is open, as far as we know.
	accepted  step = "accepted" // The daemon took the ack, which does not mean that it passed it on.
	byFrame   step = "frame"    // The ask is gone, so a notify that is worded as its ack takes its place.
	byPointer step = "pointer"  // The daemon stored the ack for a wait that may have timed out, so a notify points to it.
	byNotify  step = "notify"   // There is no ask, or it has had its answer.
	arrived   step = "arrived"
)

// An outgoing is a reply or a result on its way to an asker.
type outgoing struct {
	p    *peer
	in   *inbound
	text string
	// isResult says that the text is worth more trouble than a reply is.
	isResult bool
	// firstNotify is when it was first tried as a notify.
	firstNotify time.Time
}

func (p *peer) newReply(in *inbound) *outgoing { return &outgoing{p: p, in: in, text: in.Reply} }

func (p *peer) newResult(in *inbound, text string) *outgoing {
	return &outgoing{p: p, in: in, text: text, isResult: true}
}

// deliver gets an answer to its asker, or gives it up as hopeless. It fails only if ctx is done first.
func (p *peer) deliver(ctx context.Context, o *outgoing) error {
	patience := replyPatience
	if o.isResult {
		patience = resultPatience
	}
	return p.settle(o.in, delivery.Send(ctx, patience, o.try))
}

// settle returns a delivery's error if the next start should try again. One that was given up is only logged.
func (p *peer) settle(in *inbound, err error) error {
	if errors.Is(err, delivery.ErrGaveUp) {
		p.warn(err, "gave up on an answer", "ask", in.ID, "to", in.Asker.Name)
		return nil
	}
	return err
}

// try takes the answer as far along its route as it will go now, and returns nil if it has arrived.
func (o *outgoing) try(ctx context.Context) error {
	for ctx.Err() == nil {
		var next route
		var err error
		switch o.in.Route.By {
		case byAck:
			next, err = o.ack(ctx)
		case accepted:
			next, err = o.traceAck(ctx)
		default:
			return o.notify(ctx)
		}
		if err != nil {
			return err
		}
		// A job's sender is the daemon itself, which reads the answer from the job.
		if next.By == arrived || next.By == accepted && !o.isResult || o.in.isJob() {
			return nil
		}
		o.p.update(o.in, func() { o.in.Route = next })
	}
	return ctx.Err()
}

// waitsForSocket reports whether the answer waits here, and not in the daemon's queue, while
// its asker is away. That queue forgets what it has written to a socket, read or not, so an
// asker that died again as it came back would lose its result.
func (o *outgoing) waitsForSocket() bool { return o.isResult && o.in.Asker.hadSocket && !o.in.isJob() }

// connected reports whether a message would reach a peer now. It waits for a daemon that is away.
func (p *peer) connected(ctx context.Context, id string) bool {
	var who repowire.Peer
	err := whileAway(ctx, func() (err error) {
		who, err = p.client.Lookup(p.sending, id)
		return err
	})
	return err == nil && who.Connected
}

// ack closes the ask with the answer, and returns the route from there on.
func (o *outgoing) ack(ctx context.Context) (route, error) {
	p := o.p
	in := o.in
	text := o.text
	onSuccess := route{By: accepted}
	if o.waitsForSocket() && !p.connected(ctx, in.Asker.ID) { // The ask is closed empty, and the answer follows as a notify.
		text = ""
		onSuccess = route{By: byFrame}
	}
	if ctx.Err() != nil {
		return route{}, ctx.Err()
	}
	if !in.Asker.isRegistered() && !in.Message.Blocking && !in.isJob() {
		_ = sleep.For(ctx, waiterHeadStart-time.Since(in.Message.Sent)) // If ctx is done, an early ack is better than none.
	}

	response := p.sendAck(ctx, in.ID, text)
	for _, pause := range waiterPauses {
		if !errors.Is(response, repowire.ErrQueued) || in.Asker.hadSocket {
			break
		}
		if err := sleep.For(ctx, pause); err != nil {
			return route{}, err
		}
		response = p.sendAck(ctx, in.ID, text)
	}

	switch {
	case response == nil:
		return onSuccess, nil
	case errors.Is(response, repowire.ErrMoved): // The answer is now another peer's to give.
		return route{By: arrived}, nil
	case errors.Is(response, repowire.ErrNotFound), errors.Is(response, repowire.ErrClosed):
		return route{By: byFrame}, nil
	case errors.Is(response, repowire.ErrQueued): // Another try would queue another copy.
		p.warn(p.client.Ack(p.sending, in.ID, ""), "cannot close an ask", "ask", in.ID)
		return route{By: byFrame, QueuedFor: in.Asker.ID}, nil
	default:
		return route{}, response
	}
}

// sendAck repeats an ack until the daemon takes it, or says what has become of the ask.
func (p *peer) sendAck(ctx context.Context, id, text string) error {
	final := []error{repowire.ErrQueued, repowire.ErrNotFound, repowire.ErrClosed, repowire.ErrMoved}
	return delivery.Retry(ctx, func() error {
		err := p.client.Ack(p.sending, id, text)
		if slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) }) {
			return delivery.Permanent(err)
		}
		return err
	})
}

// traceAck finds what the daemon did with an ack that it accepted, and returns the route from there on.
func (o *outgoing) traceAck(ctx context.Context) (route, error) {
	p := o.p
	asker := o.in.Asker
	if err := p.awaitMesh(ctx); err != nil {
		return route{}, err
	}
	switch p.client.AckStatus(p.sending, o.in.ID) {
	case repowire.Discarded:
		return route{By: byFrame}, nil
	case repowire.Queued: // That is the asker's copy, unless the daemon removes the asker and its queue.
		return route{By: byFrame, QueuedFor: asker.ID}, nil
	case repowire.Pushed:
		// A socket that has just been lost may have taken the answer with it.
		now, err := p.client.Lookup(p.sending, asker.ID)
		if err == nil && !now.Connected && asker.hadSocket {
			return route{By: byFrame}, nil
		}
		return route{By: arrived}, nil
	default:
		return route{By: byPointer}, nil
	}
}
