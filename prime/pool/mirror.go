package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/journal"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/run"
)

// A mirror keeps copies of other machines' runs. The front has all of them, and a member those that its own depend on.
type mirror struct {
	*machine
	db *connection

	wanted   []string         // runs to copy at the next pull, whatever else is
	versions map[string]int64 // of a member's copies, as far as they have been made on this connection
}

// pull brings the copies up to date.
func (m *mirror) pull(ctx context.Context) error {
	if m.cfg.Front {
		return m.pullUnread(ctx)
	}
	for {
		copied, err := m.pullRelated(ctx)
		if !copied || err != nil { // Otherwise the new copies may depend on more.
			return err
		}
	}
}

func (m *mirror) pullUnread(ctx context.Context) error {
	unread, err := m.db.Unread(ctx, batchSize)
	if err != nil {
		return err
	}
	ids := m.wanted
	for _, v := range unread {
		ids = append(ids, v.ID)
	}
	if _, err := m.copy(ctx, ids); err != nil {
		return err
	}
	m.wanted = nil
	if len(unread) == 0 {
		return nil
	}
	if len(unread) == batchSize {
		m.passes.ask()
	}
	return m.db.MarkRead(ctx, unread)
}

// pullRelated copies those of the related runs that have changed, and reports whether there were any.
func (m *mirror) pullRelated(ctx context.Context) (bool, error) {
	related := m.related()
	if len(related) == 0 {
		clear(m.versions)
		return false, nil
	}
	current, err := m.db.Versions(ctx, related)
	if err != nil {
		return false, err
	}
	var ids []string
	for _, v := range current {
		if v.Version != m.versions[v.ID] {
			ids = append(ids, v.ID)
		}
	}
	copied, err := m.copy(ctx, ids)
	if err != nil {
		return false, err
	}
	m.wanted = nil
	for _, v := range current {
		m.versions[v.ID] = v.Version
	}
	return copied, nil
}

// related returns the ids of the runs that a member needs, and that another machine may have:
// those that it has offered, and all that its runs come after or stand on.
func (m *mirror) related() []string {
	related := slices.Clone(m.wanted)
	next := slices.Concat(m.wanted, m.Stacks.List.IDs())
	for _, r := range m.Runs.Live() {
		next = append(next, r.ID)
	}
	seen := map[string]bool{"": true}
	for ; len(next) > 0; next = next[1:] {
		id := next[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		r, err := m.Runs.Get(id)
		if err != nil || r.Site.MayBeElsewhere() {
			related = append(related, id)
		}
		next = append(append(next, r.Prerequisites.Unmerged()...), r.Stack.On, r.Successor())
	}
	return related
}

// copy copies those of the runs that other machines hold, and reports whether there were any.
func (m *mirror) copy(ctx context.Context, ids []string) (bool, error) {
	rows, err := m.fetch(ctx, ids, false)
	if err != nil {
		return false, err
	}
	var copies []journal.Copy
	hasReadRoster := false
	for _, row := range rows {
		if row.Holder == m.seat.ID {
			continue
		}
		// It may have joined since the last beat, and its runs' text may name its private folders. Or it may be back.
		holder, _ := m.roster.find(withID(row.Holder))
		if (len(holder.Report) == 0 || holder.silent) && !hasReadRoster {
			if _, err := m.roster.read(ctx, m.db); err != nil {
				return false, err
			}
			hasReadRoster = true
		}
		c, _, err := m.localize(row)
		if err != nil {
			return false, err
		}
		if e := m.Runs.Entry(row.ID); e != nil && !e.Run().Site.Away && e.Run().HoldsSlot() {
			m.settleDispute(c.Run, row.Machine)
			continue
		}
		copies = append(copies, c)
	}
	return len(copies) > 0, m.save(copies)
}

// settleDispute deals with a run that works here, although the database has it as theirs, from another machine.
func (m *mirror) settleDispute(theirs run.Run, holder string) {
	if !strings.EqualFold(theirs.Site.LostWith, m.seat.Name) {
		m.Log.Error("the pool has given a run that works here to "+holder+"; cancel it on one of the two", "run", theirs.ID)
		return
	}
	// This machine was forgotten while an emptied database did not list it. The run's retry may be at work by now.
	m.cancelAsForgotten(func(r run.Run) bool { return r.ID == theirs.ID })
}

// fetch reads runs from the database, with the events that the journal lacks. It reads the request of a new one, or of each.
func (m *mirror) fetch(ctx context.Context, ids []string, eachRequest bool) ([]store.Row, error) {
	var wants []store.Want
	for _, id := range ids {
		if slices.ContainsFunc(wants, func(w store.Want) bool { return w.ID == id }) {
			continue
		}
		_, err := m.Runs.Get(id)
		want := store.Want{ID: id, Request: eachRequest || err != nil}
		if want.Skipped, err = m.Journal.CountEvents(id, localEvent); err != nil {
			return nil, err
		}
		wants = append(wants, want)
	}
	if len(wants) == 0 {
		return nil, nil
	}
	return m.db.Fetch(ctx, wants)
}

func (m *mirror) save(copies []journal.Copy) error {
	if len(copies) == 0 {
		return nil
	}
	tx := m.Table.Begin()
	defer tx.End()
	return tx.SaveCopies(copies)
}

// localize returns a row as a copy for this machine's journal, and its request if the row has that.
func (m *mirror) localize(row store.Row) (c journal.Copy, packed packedRequest, err error) {
	r := &c.Run
	err = json.Unmarshal(row.Run, r)
	if err == nil && row.Request != nil {
		err = json.Unmarshal(row.Request, &packed)
	}
	for _, data := range row.Events {
		var e run.Event
		err = cmp.Or(err, json.Unmarshal(data, &e))
		c.Events = append(c.Events, e)
	}
	if err != nil {
		return c, packed, fmt.Errorf("read %s as %s has published it: %w", row.ID, row.Machine, err)
	}

	r.Text = packed.Text
	r.Argument = packed.Argument
	r.Site = run.Site{
		Machine:  cmp.Or(r.Site.LostWith, row.Machine),
		Away:     true,
		Offered:  r.Site.Offered && row.Status != store.Claimed,
		Claimed:  r.Site.Claimed || row.Status == store.Claimed,
		LostWith: r.Site.LostWith,

		ExpectedBack: r.Site.ExpectedBack,
	}
	if row.Status == store.Claimed && !row.Pinned { // The run is still as it was offered.
		r.Prerequisites.PreflightFailure = ""
	}

	known, err := m.Runs.Get(row.ID)
	c.New = errors.Is(err, journal.ErrNotFound)
	if err != nil && !c.New {
		return c, packed, err
	}
	// A write can arrive late, so only a sign of life ends a silence.
	r.Site.Unreachable = known.Site.Unreachable && r.State != run.Ended && !r.Site.Offered
	if c.New {
		known.Request = m.placeOf(row, r)
		for i := range c.Events {
			c.Events[i].Past = c.Events[i].Past || m.memory.isPast(r)
		}
	}
	// A token of this machine's goes only where this machine's own checkout says.
	r.Repo = known.Repo
	r.RepoName = known.RepoName
	r.Repository = known.Repository
	r.Origin = known.Origin
	r.Upstream = known.Upstream
	return c, packed, nil
}

// placeOf returns a request that says where this machine has the repository of a run which is new to it.
func (m *mirror) placeOf(row store.Row, r *run.Run) run.Request {
	if relative, err := m.Runs.Get(cmp.Or(r.Parent(), r.Build().RetryOf)); err == nil {
		return relative.Request
	}
	if repo, served := m.survey.find(row.Repo); served {
		return run.Request{
			Repo:       repo.Path,
			RepoName:   repo.Name,
			Repository: repo.repository,
			Origin:     repo.origin,
			Upstream:   repo.upstream,
		}
	}
	elsewhere := row.Machine + ":" + r.Repo // This is no path, so it cannot be mistaken for a checkout here.
	return run.Request{Repo: elsewhere, RepoName: r.RepoName, Repository: elsewhere}
}
