package peer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/delivery"
	"feature-factory/prime/desk"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

const (
	copiesCursorSetting = "mesh.reported"
	// copyPatience is how long a result's copies are tried if they cannot be stored, as on a full disk.
	copyPatience = time.Hour
)

// loadCopiesCursor returns the number of the last event whose result has been copied.
// A peer's first start begins from now, since nobody wants the results of all past runs.
func (p *peer) loadCopiesCursor() (int64, error) {
	cursor, err := p.desk.LastEvent()
	if err != nil {
		return 0, err
	}
	if err := p.Store.Setting(copiesCursorSetting, &cursor); err != nil {
		return 0, err
	}
	return cursor, p.Store.SetSetting(copiesCursorSetting, cursor)
}

// copyResults sends copies of each result to those who have no ask open for it, until the peer stops.
func (p *peer) copyResults(cursor int64) {
	if p.awaitMesh(p.ctx) != nil { // Only the daemon can tell which names are those of one person.
		return
	}
	feed := delivery.Feed{
		Source:     p.desk,
		Types:      []run.EventType{run.EventEnded},
		To:         p.copyResult,
		Idempotent: true,
		Position:   delivery.Position{Cursor: cursor},
		Patience:   copyPatience,
		Save: func(position delivery.Position) {
			p.warn(p.Store.SetSetting(copiesCursorSetting, position.Settled()), "cannot store which results have been copied")
		},
		GaveUp: func(e journal.RunEvent, err error) { p.warn(err, "gave up on the copies of a result", "run", e.Run) },
	}
	feed.Deliver(p.ctx)
}

// copyResult puts a run's result in the inbox for its earlier askers, and for those whom the policy names.
func (p *peer) copyResult(_ context.Context, ending journal.RunEvent) error {
	r, isNews, err := delivery.Recheck(p.desk, ending)
	if !isNews {
		return err
	}
	var errs []error
	// If someone else resumed the run, its first askers have heard only of its earlier end.
	for _, asker := range r.Askers {
		if asker.ID != "" && !asker.Is(r.Spend.AttemptBy) {
			errs = append(errs, p.copyTo(asker, resultKey(r), p.resultText(r)))
		}
	}
	for _, name := range p.latestPolicy().ReportTo {
		if !p.sameName(name, r.Spend.AttemptBy.Name) {
			errs = append(errs, p.copyTo(run.Principal{Name: name}, resultKey(r), p.view(r).Copy()))
		}
	}
	return errors.Join(errs...)
}

// resultKey tells the result of a run's present attempt from those of its earlier ones.
func resultKey(r run.Run) string { return fmt.Sprintf("%s/%d", r.ID, r.Spend.AttemptStart.UnixNano()) }

func copyID(key, name string) string { return "report/" + key + "/" + strings.ToLower(name) }

// skipCopy records that a peer has joined a run, and so gets its result as an ack and needs no copy.
func (p *peer) skipCopy(name, runID string) {
	if r, err := p.desk.Get(runID); err == nil {
		p.warn(p.Store.MarkTold(copyID(resultKey(r), name)), "cannot store a join", "run", runID)
	}
}

// copyTo puts text in the inbox, to be delivered as a notify once for each key and peer.
func (p *peer) copyTo(to run.Principal, key, text string) error {
	to.Name = p.client.Resolve(to.Name)
	id := copyID(key, to.Name)
	if told, _ := p.Store.Told(id); told { // In doubt, a second copy is better than none.
		return nil
	}
	return p.add(&inbound{
		ID:         id,
		Message:    repowire.Message{Kind: repowire.Notify},
		CarriedOut: true,
		Asker:      sender{Caller: desk.Caller{Principal: to}},
		Reply:      text,
	}, ask.Message{})
}
