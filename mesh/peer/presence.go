package peer

import (
	"fmt"
	"strings"
	"time"

	"feature-factory/mesh"
	"feature-factory/mesh/desk"
	"feature-factory/prime/run"
)

const (
	// motto starts our description, and so tells one factory from an agent for another.
	motto = "Builds features; ask it: help."
	// describeEvery is well within the 15 minutes after which the daemon blanks a description.
	describeEvery = 5 * time.Minute
	describeGap   = 500 * time.Millisecond
	reportSetting = "mesh.reported"
)

func isFactory(who mesh.Peer) bool {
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
		text := fmt.Sprintf("%s %s. Repositories: %s", motto, desk.Describe(p.desk.Load()), strings.Join(names, ", "))
		if len(names) == 0 {
			text += "none"
		}
		if text != shown && p.client.Describe(p.ctx, text) == nil {
			shown = text
			sleep(p.ctx, describeGap)
		}
		select {
		case <-changed:
		case <-p.joined:
			shown = ""
		case now := <-refresh.C:
			shown = ""
			p.warn(p.journal.ForgetSubscribers(now), "cannot tidy the journal")
		case <-p.ctx.Done():
			return
		}
	}
}

// keepReporting copies the first lines of each result to the report_to peers.
func (p *peer) keepReporting() {
	var cursor int64
	p.warn(p.journal.Setting(reportSetting, &cursor), "cannot read the journal")
	for p.ctx.Err() == nil {
		changed := p.desk.Changed("")
		endings, err := p.journal.Endings(cursor)
		p.warn(err, "cannot read the journal")
		for _, ending := range endings {
			cursor = ending.Seq
			// A peer that has just been listed does not want the factory's whole past.
			if r, err := p.desk.Get(ending.Run); err == nil && r.State == run.Ended && time.Since(r.End.At) < 24*time.Hour {
				p.report(r, ending.Seq)
			}
		}
		if len(endings) > 0 {
			p.warn(p.journal.SetSetting(reportSetting, cursor), "cannot store what was reported")
		}
		select {
		case <-changed:
		case <-p.ctx.Done():
		}
	}
}

func (p *peer) report(r run.Run, seq int64) {
	v := p.desk.View(r)
	for _, name := range p.ReportTo {
		if !strings.EqualFold(name, r.Asker().Name) {
			_ = p.open(&thread{ // open has logged it
				ID: fmt.Sprintf("report/%d/%s", seq, name), Message: mesh.Message{Kind: mesh.Notify}, Asker: mesh.Peer{Name: name},
				Heard: true, Reply: v.Copy(),
			})
		}
	}
}
