package peer

import (
	"fmt"
	"strings"
	"time"

	"feature-factory/mesh/repowire"
	"feature-factory/mesh/wording"
	"feature-factory/prime/util/sleep"
)

const (
	// motto starts our description. It is also how we recognise another factory.
	motto = "Builds features; ask it: help."
	// describeEvery is well within the 15 minutes after which the daemon blanks a description.
	describeEvery = 5 * time.Minute
	// describeGap is the least time between two descriptions.
	describeGap = 500 * time.Millisecond
)

func isFactory(who repowire.Peer) bool {
	return strings.HasPrefix(who.Description, motto) || who.Role == "service" && strings.HasPrefix(who.Name, "feature-factory")
}

// keepDescription shows our load beside our name. The status stays idle, because
// some daemons hide asks from a busy peer.
func (p *peer) keepDescription() {
	refresh := time.NewTicker(describeEvery)
	defer refresh.Stop()
	for shown := ""; ; {
		changed := p.desk.Changed("")
		var names []string
		for _, repo := range p.desk.Repos() {
			names = append(names, repo.Name)
		}
		text := fmt.Sprintf("%s To start one: run: <request>. %s. Repositories: %s", motto, wording.Load(p.desk.Load()), strings.Join(names, ", "))
		if len(names) == 0 {
			text += "none"
		}
		if text != shown && p.client.Describe(p.ctx, text) == nil {
			shown = text
			_ = sleep.For(p.ctx, describeGap)
		}
		select {
		case <-changed:
		case <-p.joined:
			shown = ""
		case now := <-refresh.C:
			shown = ""
			p.warn(p.journal.Tidy(now), "cannot tidy the journal")
		case <-p.ctx.Done():
			return
		}
	}
}
