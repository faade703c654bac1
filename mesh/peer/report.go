package peer

import (
	"fmt"
	"strings"

	"feature-factory/mesh/repowire"
	"feature-factory/prime/run"
)

const reportSetting = "mesh.reported"

// reported returns the last event whose result has been copied. A peer's first
// start begins from now, since nobody wants the factory's whole past.
func (p *peer) reported() (cursor int64, err error) {
	if cursor, err = p.journal.LastEvent(); err == nil {
		err = p.journal.Setting(reportSetting, &cursor)
	}
	if err == nil {
		err = p.journal.SetSetting(reportSetting, cursor)
	}
	return cursor, err
}

// keepReporting copies results to those who have no ask open for them.
func (p *peer) keepReporting(cursor int64) {
	_ = p.awaitMesh(p.ctx) // only the daemon can tell which names are of one person
	for p.ctx.Err() == nil {
		changed := p.desk.Changed("")
		endings, err := p.journal.Endings(cursor)
		p.warn(err, "cannot read the journal")
		for _, ending := range endings {
			cursor = ending.Seq
			if r, err := p.desk.Get(ending.Run); err == nil && r.State == run.Ended {
				p.copyResult(r)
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

// copyResult sends the result of r to its earlier askers, and to those whom the policy names.
func (p *peer) copyResult(r run.Run) {
	if r.Revision.Automatic() && r.Spend.Granted.Equal(r.Asked) {
		return // its parent's result covers it
	}
	// If someone else resumed the run, its first askers have heard only of its earlier end.
	for _, asker := range r.Askers {
		if asker.ID != "" && !asker.Is(r.Spend.GrantedBy) {
			p.copyTo(asker, resultKey(r), p.resultText(r))
		}
	}
	for _, name := range p.latestPolicy().ReportTo {
		if !p.sameName(name, r.Spend.GrantedBy.Name) {
			p.copyTo(run.Party{Name: name}, resultKey(r), p.view(r).Copy())
		}
	}
}

// resultKey tells a run's next result from those of its earlier lives.
func resultKey(r run.Run) string { return fmt.Sprintf("%s/%d", r.ID, r.Spend.Granted.UnixNano()) }

func copyID(key, name string) string { return "report/" + key + "/" + strings.ToLower(name) }

// spareCopy notes that a peer has joined a run, and so gets its result by ack.
func (p *peer) spareCopy(name, runID string) {
	if r, err := p.desk.Get(runID); err == nil {
		p.warn(p.journal.MarkTold(copyID(resultKey(r), name)), "cannot store a join", "run", runID)
	}
}

// copyTo delivers text by notify, once for each key and peer.
func (p *peer) copyTo(to run.Party, key, text string) {
	to.Name = p.client.Resolve(to.Name)
	if told, _ := p.journal.Told(copyID(key, to.Name)); told { // in doubt, a second copy is better than none
		return
	}
	_ = p.open(&thread{ // open has logged it
		ID: copyID(key, to.Name), Message: repowire.Message{Kind: repowire.Notify},
		Asker: repowire.Peer{Name: to.Name, ID: to.ID, Circle: to.Circle}, CarriedOut: true, Reply: text,
	})
}
