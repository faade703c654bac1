package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/util/clip"
)

// notifyText returns the answer in the form that its route calls for, when it goes as a notify.
func (o *outgoing) notifyText() string {
	switch o.in.Route.By {
	case byFrame:
		return fmt.Sprintf("[ack #%s from @%s] %s", o.in.ID, o.p.desk.Name, o.text)
	case byPointer:
		first, _, _ := strings.Cut(o.text, "\n")
		return fmt.Sprintf("%s (in full: the ack of %s, or ask: result %[2]s)", clip.Head(first, 300), o.in.ID)
	default:
		return o.text
	}
}

// notify tries once to get the answer to its asker as a notify, and returns nil if nothing is left
// to do. A result that has been undeliverable for long is left with the daemon's human peer too.
func (o *outgoing) notify(ctx context.Context) error {
	if o.in.Route.By == byPointer {
		o.isResult = false // The daemon has the result itself, so the pointer to it is worth no more than a reply.
	}
	if o.firstNotify.IsZero() {
		o.firstNotify = time.Now()
	}
	err := o.sendNotify(ctx)
	neverOnMesh := errors.Is(err, repowire.ErrNotFound) && !o.in.Asker.isRegistered()
	if err == nil || neverOnMesh && !o.isResult {
		return nil
	}
	overdue := o.isResult && time.Since(o.firstNotify) > o.p.Pace.Inbox
	if overdue && !o.in.LeftWithHuman && !errors.Is(err, repowire.ErrAway) {
		o.p.leaveWithHuman(o.in, o.notifyText())
	}
	return err
}

// sendNotify sends the answer, unless the daemon has already queued it for the id that the asker
// now has. It returns nil if the answer has arrived.
//
// One that waits for a socket needs a socket both before and after the sending. One that
// is queued has arrived when that id has a socket, or at once if the asker is known to need none.
func (o *outgoing) sendNotify(ctx context.Context) error {
	p := o.p
	in := o.in
	who, err := p.locate(ctx, in.Asker.Principal)
	if err == nil && who.ID != in.Route.QueuedFor && (who.Connected || !o.waitsForSocket()) {
		var queued bool
		queued, err = p.client.Notify(p.sending, who.ID, o.notifyText())
		if queued {
			p.update(in, func() { in.Route.QueuedFor = who.ID })
		} else if err == nil && (!o.waitsForSocket() || p.connected(ctx, who.ID)) {
			return nil
		}
	}
	// A daemon that had just restarted may not have known an agent that asked. It can lose that one's queue again.
	mayNeedSocket := in.Asker.hadSocket || o.isResult && !in.Asker.isRegistered() && !who.IsHuman()
	if id := in.Route.QueuedFor; id != "" && (!mayNeedSocket || who.ID == id && p.connected(ctx, id)) {
		return nil
	}
	return cmp.Or(err, errAbsent)
}

// sendStatus sends one line of status, unless it would only pile up: while the asker
// is away, or is still busy with the turn behind which the line before is queued.
func (p *peer) sendStatus(ctx context.Context, in *inbound, text string) {
	who, err := p.locate(ctx, in.Asker.Principal)
	if err != nil || !who.Connected || who.Status == "busy" && in.statusQueued.Load() {
		return
	}
	queued, _ := p.client.Notify(p.sending, who.ID, text) // The next line, or the result, makes up for one that is lost.
	in.statusQueued.Store(queued)
}
