package peer

import (
	"slices"
	"strings"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/util/clip"
)

// resolvedAccess returns the operator's access with the human peer's name in
// place of each surface's, since what is typed on one comes under that name.
func (p *peer) resolvedAccess() desk.Access {
	access := p.written()
	access.Approver, access.Peers = p.client.Resolve(access.Approver), slices.Clone(access.Peers)
	for i, name := range access.Peers {
		access.Peers[i] = p.client.Resolve(name)
	}
	access.Resolve = p.client.Resolve
	return access
}

// sameName reports whether two names are of one peer.
func (p *peer) sameName(a, b string) bool {
	return strings.EqualFold(p.client.Resolve(a), p.client.Resolve(b))
}

// isInbox reports whether who is the daemon's human peer.
func (p *peer) isInbox(who repowire.Peer) bool {
	human, ok := p.client.Human()
	return ok && human.ID == who.ID
}

// leaveInInbox gives the result of an absent asker to the daemon's human peer,
// if there is one that does not get it anyway.
func (p *peer) leaveInInbox(t *thread, text string) {
	human, ok := p.client.Human()
	if !ok {
		return
	}
	reportedTo := slices.ContainsFunc(p.Policy().ReportTo, func(name string) bool { return p.sameName(name, human.Name) })
	news := slices.ContainsFunc(t.Follows, func(f follow) bool {
		r, err := p.desk.Get(f.Run)
		return err != nil || !r.AskedBy(partyOf(human))
	})
	if news && !reportedTo {
		if _, err := p.client.Notify(p.sending, human.ID, text+"\n(for "+clip.Head(t.Asker.Name, 64)+", who is away)"); err != nil {
			return // the next try at the asker tries this again
		}
	}
	p.update(t, func() { t.Inboxed = true })
}
