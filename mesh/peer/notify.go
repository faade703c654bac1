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

// wrap words text for a notify.
func (p *peer) wrap(t *thread, text string) string {
	switch t.Route.By {
	case byFrame:
		return fmt.Sprintf("[ack #%s from @%s] %s", t.ID, p.desk.Name, text)
	case byPointer:
		first, _, _ := strings.Cut(text, "\n")
		return fmt.Sprintf("%s (in full: the ack of %s, or ask: result %[2]s)", clip.Head(first, 300), t.ID)
	default:
		return text
	}
}

// notifyUntilSeen looks for the asker until text has reached it, and leaves a
// result that is long in arriving with the daemon's "human" too.
func (p *peer) notifyUntilSeen(ctx context.Context, t *thread, text string, result bool) error {
	began, send := time.Now(), p.sendOrQueue
	if t.holds(result) {
		send = p.sendToSocket
	}
	return persist(ctx, func() error {
		err := send(ctx, t, text)
		switch {
		case err == nil, errors.Is(err, repowire.ErrNotFound) && t.Asker.ID == "" && !result: // it never was on the mesh
			return nil
		case result && !t.Inboxed && time.Since(began) > p.Pace.Inbox && !errors.Is(err, repowire.ErrAway):
			_, _ = p.client.Notify(p.sending, "human", text+"\n(for "+clip.Head(t.Asker.Name, 64)+", who is away)") // older daemons have no such inbox
			p.update(t, func() { t.Inboxed = true })
		}
		return err
	})
}

// sendToSocket succeeds only if the asker has a socket both before and after the sending.
func (p *peer) sendToSocket(ctx context.Context, t *thread, text string) error {
	who, err := p.locate(ctx, partyOf(t.Asker))
	if err != nil || !who.Connected {
		return cmp.Or(err, errAbsent)
	}
	if _, err := p.client.Notify(p.sending, who.ID, text); err != nil || !p.connected(ctx, who.ID) {
		return cmp.Or(err, errAbsent)
	}
	return nil
}

// sendOrQueue sends text once for each id under which the asker turns up. What
// is queued has arrived when that id has a socket, or at once if it never had one.
func (p *peer) sendOrQueue(ctx context.Context, t *thread, text string) error {
	who, err := p.locate(ctx, partyOf(t.Asker))
	if err == nil && who.ID != t.Route.QueuedFor {
		var queued bool
		if queued, err = p.client.Notify(p.sending, who.ID, text); err == nil && !queued {
			return nil
		} else if err == nil {
			p.update(t, func() { t.Route.QueuedFor = who.ID })
		}
	}
	if t.Route.QueuedFor != "" && (!t.Asker.Connected || err == nil && who.Connected) {
		return nil
	}
	return cmp.Or(err, errAbsent)
}

// tell sends one line of status, unless it would only pile up: while the asker
// is away, or still in the turn that holds back the line before.
func (p *peer) tell(ctx context.Context, t *thread, text string) {
	who, err := p.locate(ctx, partyOf(t.Asker))
	if err != nil || !who.Connected || who.Status == "busy" && t.backlog.Load() {
		return
	}
	queued, _ := p.client.Notify(p.sending, who.ID, text) // the next line, or the result, makes up for it
	t.backlog.Store(queued)
}
