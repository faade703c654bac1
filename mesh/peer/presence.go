package peer

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/mesh/wording"
	"feature-factory/prime/util/sleep"
)

const (
	// tagline starts our description. It is also how we recognise another copy of this program.
	tagline = "Builds features; ask it: help."
	// describeEvery is well within the 15 minutes after which the daemon blanks a description.
	describeEvery = 5 * time.Minute
	// describeGap is the least time between two descriptions.
	describeGap = 500 * time.Millisecond
)

// isFactory reports whether a peer is a copy of this program.
func isFactory(who repowire.Peer) bool {
	return strings.HasPrefix(who.Description, tagline) || who.Role == "service" && strings.HasPrefix(who.Name, "feature-factory")
}

// maintainDescription shows our load beside our name, and tidies the store now and then,
// until the peer stops. Our status stays idle, because some daemons hide asks from a busy peer.
func (p *peer) maintainDescription() {
	refresh := time.NewTicker(describeEvery)
	defer refresh.Stop()
	var shown string
	for {
		changed := p.desk.Changed("")
		if text := p.description(); text != shown && p.client.Describe(p.ctx, text) == nil {
			shown = text
			_ = sleep.For(p.ctx, describeGap) // The select below sees a stop.
		}
		select {
		case <-changed:
		case <-p.joined:
			shown = ""
		case now := <-refresh.C:
			shown = ""
			p.warn(p.Store.Prune(now), "cannot tidy the journal")
		case <-p.ctx.Done():
			return
		}
	}
}

func (p *peer) description() string {
	repos := cmp.Or(strings.Join(p.desk.RepoNames(), ", "), "none")
	return fmt.Sprintf("%s To start one: run: <request>. %s. Repositories: %s", tagline, wording.Load(p.desk.Load()), repos)
}
