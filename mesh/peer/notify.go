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

// wrap gives text the form that its route calls for, when it goes by notify.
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
// result that is long in arriving with the daemon's human peer too.
func (p *peer) notifyUntilSeen(ctx context.Context, t *thread, text string, result bool) error {
	began := time.Now()
	return persist(ctx, func() error {
		err := p.notifyOnce(ctx, t, text, t.holds(result))
		switch {
		case err == nil, errors.Is(err, repowire.ErrNotFound) && t.Asker.ID == "" && !result: // it never was on the mesh
			return nil
		case result && !t.Inboxed && time.Since(began) > p.Pace.Inbox && !errors.Is(err, repowire.ErrAway):
			p.leaveInInbox(t, text)
		}
		return err
	})
}

// notifyOnce sends text unless the daemon has already queued it for the id under
// which the asker turns up, and succeeds if it has arrived. A message that is
// held needs a socket both before and after the sending. One that is queued has
// arrived when that id has a socket, or at once if the asker never had one.
func (p *peer) notifyOnce(ctx context.Context, t *thread, text string, held bool) error {
	who, err := p.locate(ctx, partyOf(t.Asker))
	if err == nil && who.ID != t.Route.QueuedFor && (who.Connected || !held) {
		var queued bool
		if queued, err = p.client.Notify(p.sending, who.ID, text); queued {
			p.update(t, func() { t.Route.QueuedFor = who.ID })
		} else if err == nil && (!held || p.connected(ctx, who.ID)) {
			return nil
		}
	}
	if id := t.Route.QueuedFor; id != "" && (!t.Asker.Connected || who.ID == id && p.connected(ctx, id)) {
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
