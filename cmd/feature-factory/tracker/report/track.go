package report

import (
	"context"
	"errors"
	"slices"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// track brings the entries up to date with the runs and the settings.
// It reports whether any live run is in a repository that has a label.
func (r *reporter) track(ctx context.Context) (hasLive bool, err error) {
	r.labels.update(r.Desk.Repos())
	// The live runs come before the endings, so that a run which ends just now is among one or the other.
	for _, live := range r.Desk.Live() {
		labelled := r.labels.checkoutFor(ctx, live)
		hasLive = hasLive || labelled != ""
		if e := r.entries[live.ID]; e != nil || isReported(live, labelled) {
			r.entryFor(live).run = live
		}
	}
	err = r.noteEndings(ctx)
	if err == nil {
		r.ledger.setLabelled(r.labels.checkouts())
	}

	for id := range r.ledger.Owed {
		if r.entries[id] == nil {
			err = errors.Join(err, r.load(id))
		}
	}
	for id, e := range r.entries {
		if e.run.State != run.Ended { // It may have ended since it was read.
			err = errors.Join(err, r.load(id))
		}
		e.labelled = r.labels.checkoutFor(ctx, e.run)
	}
	return hasLive, err
}

// noteEndings notes in the ledger what the runs that have ended since the last call are owed.
func (r *reporter) noteEndings(ctx context.Context) error {
	for {
		endings, err := r.Desk.EventsOfType(r.ledger.Cursor, run.EventEnded)
		if err != nil {
			return err
		}
		for _, ending := range endings {
			ended, err := r.Desk.Get(ending.Run)
			if err != nil {
				return err
			}
			r.noteEnding(ctx, &ended, ending.Seq)
			r.ledger.advance(ending.Seq)
		}
		if len(endings) < journal.EventsPerPage {
			return nil
		}
	}
}

// noteEnding notes what is owed because a run has ended with the event numbered seq.
func (r *reporter) noteEnding(ctx context.Context, ended *run.Run, seq int64) {
	labelled := r.labels.checkoutFor(ctx, ended)
	hadLabel := slices.Contains(r.ledger.Labelled, labelled) // A label that is new since the last look does not count.
	switch {
	case hadLabel && isReported(ended, labelled):
		r.ledger.owe(ended.ID, everything)
	case closesIssue(ended) && ended.PullRef().URL != "":
		r.ledger.owe(ended.ID, footerOnly)
	}
	if e := r.entries[ended.ID]; e != nil {
		e.run = ended
	}
	if ended.IsRevision() && hadLabel {
		r.ledger.owe(ended.Parent(), footerOnly)
		if parent := r.entries[ended.Parent()]; parent != nil {
			parent.lastRevised = seq
		}
	}
}

// load gives the run with that id an entry, with its present state.
func (r *reporter) load(id string) error {
	found, err := r.Desk.Get(id)
	switch {
	case errors.Is(err, journal.ErrNotFound): // A journal that was restored may lack it.
		r.ledger.settle(id)
		delete(r.entries, id)
		return nil
	case err != nil:
		return err
	}
	r.entryFor(&found).run = &found
	return nil
}

// entryFor returns a run's entry, which it makes if there is none.
func (r *reporter) entryFor(tracked *run.Run) *entry {
	e := r.entries[tracked.ID]
	if e == nil {
		e = &entry{run: tracked}
		if tracked.Asked.Before(r.started) { // An earlier service may have made an edit in its last moment.
			e.edited = r.started
		}
		r.entries[tracked.ID] = e
	}
	return e
}
