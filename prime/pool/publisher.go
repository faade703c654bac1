package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// A publisher writes this machine's runs to the database.
type publisher struct {
	*machine
	db *connection

	offers   map[string]store.Offer // as of the last push
	sent     map[string]sent        // for each live run that has been published on this connection
	travels  map[string]bool        // for each run that waits to be claimed; see [publisher.canTravel]
	progress time.Time              // when all live runs were last compared with what was sent
}

// sent is what the database has of a run.
type sent struct {
	run    *run.Run // The table replaces this pointer at each change.
	offer  *store.Offer
	events int
	spent  bool // see [isSpent]
	stale  bool // The row has been changed otherwise since.

	expectedBack bool // see [run.Site]
}

// resend has those runs published again.
func (p *publisher) resend(ids []string) {
	for _, id := range ids {
		if last, known := p.sent[id]; known {
			last.stale = true
			p.sent[id] = last
		}
	}
}

// push publishes the runs that have changed, and returns those that have turned out to be another machine's.
func (p *publisher) push(ctx context.Context, offers map[string]store.Offer) (refused []string, err error) {
	p.offers = offers
	maps.DeleteFunc(p.travels, func(id string, _ bool) bool { _, isOffered := offers[id]; return !isOffered })
	stored, cursor, err := p.Journal.Changed(p.memory.get().Cursor, batchSize)
	if err != nil {
		return nil, err
	}
	if len(stored) == batchSize {
		p.passes.ask()
	}
	for batch := range slices.Chunk(p.outdated(p.withChangedHolds(stored)), batchSize) {
		lost, err := p.pushBatch(ctx, batch)
		refused = append(refused, lost...)
		if err != nil {
			return refused, err
		}
	}
	p.memory.change(func(r *remembered) { r.Cursor = cursor })
	return refused, nil
}

// withChangedHolds adds the ended runs that have come to be expected back, or no longer are. Neither is stored with a run.
func (p *publisher) withChangedHolds(ids []string) []string {
	published := p.memory.get().ExpectedBack
	candidates := slices.Clone(published)
	for _, failure := range p.Failures.List().Holding() {
		candidates = append(candidates, failure.Run)
	}
	for _, r := range p.Runs.GetAll(candidates...) {
		hasChanged := p.Failures.ExpectsBack(r) != slices.Contains(published, r.ID)
		if hasChanged && !slices.Contains(ids, r.ID) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// outdated returns the runs to publish: those that have been stored, those with another
// offer, and now and then those that have changed only in memory, as spend does. Offers are in their order.
func (p *publisher) outdated(stored []string) (ids []string) {
	progressDue := time.Since(p.progress) >= p.cfg.Pace.Progress
	if progressDue {
		p.progress = time.Now()
	}
	isStored := map[string]bool{}
	for _, id := range stored {
		isStored[id] = true
	}
	isLive := map[string]bool{}
	for _, r := range p.Runs.Own() {
		last := p.sent[r.ID]
		hasChanged := isStored[r.ID] || progressDue && r != last.run
		if hasChanged || last.stale || !sameOffer(p.offerOf(r), last.offer) {
			ids = append(ids, r.ID)
		}
		isLive[r.ID] = true
	}
	// A machine that is woken by the first batch must not claim a later run than one of the second.
	slices.SortStableFunc(ids, func(a, b string) int {
		return cmp.Or(p.offers[a].Rank-p.offers[b].Rank, cmp.Compare(p.offers[a].Since, p.offers[b].Since))
	})
	maps.DeleteFunc(p.sent, func(id string, _ sent) bool { return !isLive[id] && !isStored[id] })
	return append(slices.DeleteFunc(stored, func(id string) bool { return isLive[id] }), ids...)
}

// offerOf returns the offer with which to publish a run as it is now, or nil.
func (p *publisher) offerOf(r *run.Run) *store.Offer {
	offer, found := p.offers[r.ID]
	wasWithdrawn := !offer.Pinned && !r.Site.Offered
	if !found || !r.NeedsClaim() || wasWithdrawn {
		return nil
	}
	return &offer
}

func sameOffer(a, b *store.Offer) bool {
	if a == nil || b == nil {
		return a == b
	}
	samePlace := a.Rank == b.Rank && a.Since == b.Since
	return samePlace && a.Pinned == b.Pinned && slices.Equal(a.Needs, b.Needs) && slices.Equal(a.Risks, b.Risks)
}

func (p *publisher) pushBatch(ctx context.Context, ids []string) (refused []string, err error) {
	var all []store.Publication
	var states []sent
	for _, id := range ids {
		publication, state, err := p.prepare(ctx, id)
		if errors.Is(err, runs.ErrAway) {
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, publication)
		states = append(states, state)
	}
	if len(all) == 0 {
		return nil, nil
	}
	written, err := p.db.Publish(ctx, all)
	if err != nil {
		return nil, err
	}
	for i, publication := range all {
		p.memory.noteExpectedBack(publication.ID, states[i].expectedBack)
		if written[i] && publication.Live {
			p.sent[publication.ID] = states[i]
			continue
		}
		delete(p.sent, publication.ID)
		if !written[i] {
			refused = append(refused, publication.ID)
		}
	}
	return refused, nil
}

// prepare returns a run's publication, and what the database will then have. It returns [runs.ErrAway] for a copy.
func (p *publisher) prepare(ctx context.Context, id string) (store.Publication, sent, error) {
	// A withdrawal holds the run's lock, for which History waits. So with the serial
	// taken first, either this reads the run as withdrawn, or the withdrawal overtakes it.
	out := store.Publication{ID: id, Serial: p.seat.NextSerial()}
	var state sent
	if e := p.Runs.Entry(id); e != nil {
		state.run = e.Run()
	}
	r, events, err := p.Runs.History(id, 0)
	if err != nil {
		return out, state, err
	}
	if r.Site.Away {
		return out, state, runs.ErrAway
	}

	out.Offer = p.offerOf(&r)
	out.Live = r.State != run.Ended
	out.Begun = r.Site.Claimed || r.HasBegun()
	out.Attempt = r.Spend.AttemptStart.UnixNano()
	out.Repo = keyOf(ctx, r.Origin)
	out.Work = workOf(out.Repo, &r)
	out.Drives = out.Live && r.HasDriver() && !r.IsRevision() && !r.NeedsClaim()
	if len(r.Driver().Outbox.Messages) > 0 && !r.Launched.IsZero() { // No other driver will read them.
		r = r.Rewritten(p.Secrets.Known(r).Hide)
	}
	if build := r.Build(); build.Advice != "" { // Only its report shows that.
		build.Advice = p.Secrets.Known(r).Hide(build.Advice)
		r = r.WithBuild(build)
	}
	state.expectedBack = p.Failures.ExpectsBack(r)
	r.Site.ExpectedBack = state.expectedBack
	if out.Run, err = json.Marshal(r); err != nil {
		return out, state, err
	}

	last, known := p.sent[id]
	events = slices.DeleteFunc(events, func(e run.Event) bool { return e.Type == localEvent })
	out.Skipped = min(last.events, len(events))
	for _, e := range p.Secrets.Events(r, events[out.Skipped:]) {
		e.Seq = 0 // Each journal gives its own.
		e.Past = e.Past || p.memory.isPast(&r)
		data, err := json.Marshal(e)
		if err != nil {
			return out, state, err
		}
		out.Events = append(out.Events, data)
	}
	state.spent = isSpent(&r)
	if !known || !out.Live || state.spent != last.spent {
		out.Request, err = p.pack(r)
	}
	state.offer = out.Offer
	state.events = len(events)
	return out, state, err
}

// localEvent is the one type of event that a machine adds to a copy. It is left out wherever events are counted.
const localEvent = run.EventUnreachable

// workOf names what only one run at a time may drive: a branch of a repository.
func workOf(repo string, r *run.Run) string {
	id := r.Build().FactoryID
	if id == "" || repo == "" {
		return r.ID
	}
	return repo + " " + strings.ToValidUTF8(factory.IDsOfTicket(id)[0], "?")
}
