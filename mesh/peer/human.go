package peer

import (
	"slices"
	"strings"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/desk"
	"feature-factory/prime/util/clip"
)

// resolvedAccess returns the operator's access with the human peer's name in place of
// each chat surface's, since what is typed on a surface arrives under that name.
func (p *peer) resolvedAccess() desk.Access {
	access := p.configuredAccess()
	access.Approver = p.client.Resolve(access.Approver)
	access.Peers = slices.Clone(access.Peers)
	for i, name := range access.Peers {
		access.Peers[i] = p.client.Resolve(name)
	}
	access.Resolve = p.client.Resolve
	return access
}

// sameName reports whether two names are those of one peer.
func (p *peer) sameName(a, b string) bool {
	return strings.EqualFold(p.client.Resolve(a), p.client.Resolve(b))
}

// isHumanPeer reports whether who is the daemon's own peer for the person, and not a chat surface.
func (p *peer) isHumanPeer(who repowire.Peer) bool {
	human, ok := p.client.Human()
	return ok && human.ID == who.ID
}

// leaveWithHuman gives the result of an absent asker to the daemon's human peer,
// if there is one and it does not get the result anyway.
func (p *peer) leaveWithHuman(in *inbound, text string) {
	human, ok := p.client.Human()
	if !ok {
		return
	}
	getsCopies := slices.ContainsFunc(p.Policy().ReportTo, func(name string) bool { return p.sameName(name, human.Name) })
	isNews := slices.ContainsFunc(in.Subscriptions, func(s subscription) bool {
		r, err := p.desk.Get(s.Run)
		return err != nil || !r.AskedBy(senderOf(human).Principal)
	})
	if isNews && !getsCopies {
		text += "\n(for " + clip.Head(in.Asker.Name, 64) + ", who is away)"
		if _, err := p.client.Notify(p.sending, human.ID, text); err != nil {
			return // The next try to reach the asker tries this again.
		}
	}
	p.update(in, func() { in.LeftWithHuman = true })
}
