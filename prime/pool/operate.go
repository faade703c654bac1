package pool

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/machines"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// These methods implement [machines.Pool], for the operator.

// Name returns this machine's name.
func (p *Pool) Name() string { return p.m.seat.Name }

// IsFront reports whether this machine is the front.
func (p *Pool) IsFront() bool { return p.voice.Err() == nil }

// PrivatePlaces returns the folders of the pool's machines that no public page may name.
func (p *Pool) PrivatePlaces() []string {
	p.m.memory.notePrivate(p.m.roster.all())
	return p.m.memory.get().Private
}

// RepoAt returns the pool's name for the repository in which a folder lies.
func (p *Pool) RepoAt(ctx context.Context, dir string) string {
	root, err := factory.Root(dir)
	if err != nil || !filepath.IsAbs(dir) {
		return ""
	}
	for _, repo := range p.m.survey.all() { // This spares most commands a start of git.
		if repo.Path == root {
			return repo.key
		}
	}
	return cmp.Or(keyOf(ctx, factory.ReadOrigin(ctx, root)), p.Name()+":"+root)
}

// CheckoutOf returns the checkout in which this machine serves a repository.
func (p *Pool) CheckoutOf(key string) (root string, ok bool) {
	repo, ok := p.m.survey.find(key)
	return repo.Path, ok
}

// use calls do with the connection, for a caller that waits.
func (m *machine) use(ctx context.Context, do func(context.Context, *connection) error) error {
	c, err := m.link.await(ctx)
	if err != nil {
		return err
	}
	return m.useNow(ctx, c, do)
}

// useAnyway is [machine.use], but also serves a machine that has been refused its seat.
// The remedy for that may be to forget another, and no other machine may be left to do so.
func (m *machine) useAnyway(ctx context.Context, do func(context.Context, *connection) error) error {
	if _, err := m.link.await(ctx); err == nil || !m.link.isRefused() {
		return m.use(ctx, do)
	}
	db, err := store.Open(ctx, m.cfg.URL, m.seat)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := m.useNow(ctx, &connection{Store: db, drop: func(error) {}}, do); !machines.IsSilence(err) {
		return err
	}
	return refusal.New("%s", m.link.down())
}

func (m *machine) useNow(ctx context.Context, c *connection, do func(context.Context, *connection) error) error {
	// A caller that leaves must not cost the connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.cfg.Pace.Patience)
	defer cancel()
	err := do(ctx, c)
	if !isDatabase(err) {
		return err
	}
	m.link.fail(c, err)
	return silence(machines.ErrUnconfirmed, "the pool's database has stopped answering", "Try again when it is back.")
}

// Machines returns the machines as they are now.
func (p *Pool) Machines(ctx context.Context) ([]machines.Machine, error) {
	err := p.m.useAnyway(ctx, func(ctx context.Context, c *connection) error {
		_, err := p.m.roster.read(ctx, c)
		return err
	})
	return p.LastKnown(), err
}

// LastKnown returns the machines as they were at the last beat.
func (p *Pool) LastKnown() (all []machines.Machine) {
	m := p.m
	current := m.Settings.Current()
	front, _ := m.roster.find(isFront)
	for _, each := range m.roster.all() {
		if each.Forgotten {
			continue
		}
		shown := machines.Machine{
			Name:    each.Name,
			Front:   each.Front,
			State:   each.state(cmp.Or(front.Version, m.cfg.Version)),
			Version: each.Version,
			Tags:    append([]string{}, each.report.Tags...),
			Repos:   append([]string{}, each.report.Repos...),
			Slots:   each.report.Slots,
			Busy:    each.report.Busy,
			Live:    each.report.Live,
			Spent:   each.Spent,
			Seen:    each.seen,
			Faults:  slices.Compact(slices.Sorted(maps.Values(each.report.Faults))),
		}
		if current.MaxDailyCost > 0 {
			shown.Share.Cost = each.Booked.Cost
		}
		if current.MaxDailyTokens > 0 {
			shown.Share.Unpriced = each.Booked.Unpriced
		}
		all = append(all, shown)
	}
	return all
}

// Change drains, resumes or forgets a machine.
func (p *Pool) Change(ctx context.Context, action machines.Action, name string) error {
	m := p.m
	err := m.useAnyway(ctx, func(ctx context.Context, c *connection) error {
		if _, err := m.roster.read(ctx, c); err != nil {
			return err
		}
		target, found := m.roster.find(named(name))
		if !found {
			return m.changeUnlisted(c, action, strings.TrimSpace(name))
		}
		if err := m.change(ctx, c, action, target); err != nil {
			return err
		}
		_, err := m.roster.read(ctx, c)
		return err
	})
	if err == nil {
		m.catchUp(ctx) // The next command then finds a forgotten machine's runs ended.
	}
	return err
}

// changeUnlisted forgets a machine that has not come back since the database was emptied. Only the front has its runs then.
func (m *machine) changeUnlisted(c *connection, action machines.Action, name string) error {
	var ids []string
	var err error
	if action == machines.Forget && m.cfg.Front && !slices.ContainsFunc(m.roster.all(), named(name)) {
		ids, err = m.Journal.CopiesFrom(name)
	}
	if len(ids) == 0 {
		return cmp.Or(err, refusal.New("the pool has no machine %q", clip.Head(name, 100)).Then("`machines` lists them."))
	}
	if time.Since(c.opened) < m.cfg.Pace.Silent {
		return refusal.New("the database has only just come back, and %s may be about to join it", name).Then("Try again in a moment.")
	}
	tx := m.Table.Begin()
	defer tx.End()
	for _, id := range ids {
		err = cmp.Or(err, tx.TakeOver(id, run.Inherit{From: name}))
	}
	return err
}

func (m *machine) change(ctx context.Context, c *connection, action machines.Action, target peer) error {
	if action != machines.Forget {
		return c.SetDraining(ctx, target.ID, action == machines.Drain)
	}
	forgotten, err := c.Forget(ctx, target.ID, m.cfg.Pace.Silent)
	if err == nil && !forgotten {
		return refusal.New("%s has given a sign of life in the last %v, so it is not gone", target.Name, m.cfg.Pace.Silent).
			Then("If you have just stopped it, try again in a moment. "+
				"Otherwise: `machine drain %s`, wait until it is drained, stop its service, and then forget it.", target.Name)
	}
	if err == nil && m.cfg.Front && m.link.now() == c {
		err = c.Inherit(ctx)
	}
	return err
}

// CancelAll leaves a cancel for every live run of the pool.
func (p *Pool) CancelAll(ctx context.Context, cancel run.Cancel) error {
	return p.m.use(ctx, func(ctx context.Context, c *connection) error {
		return postCancel(ctx, c.Store, run.StopRecord{By: cancel.By, Reason: cancel.Reason})
	})
}

// Load returns this machine's load with the slots, the spend and the caps of the whole pool.
func (p *Pool) Load(load queue.Load) queue.Load {
	m := p.m
	current := m.Settings.Current()
	load.DayCap = max(current.MaxDailyCost, 0)
	load.DayTokenCap = max(current.MaxDailyTokens, 0)
	load.Capped = m.Queue.Limits().Capped() != run.Capped{}
	load.Relief = queue.Relief{}
	if relief := m.roster.relief.Load(); load.Capped && relief != nil {
		load.Relief = *relief
	}
	for _, other := range m.roster.all() {
		if other.ID != m.seat.ID && other.Silence < queue.Window {
			load.DayCost += other.report.Spent.Cost
			load.DayUnpriced += other.report.Spent.Unpriced
		}
	}

	load.PoolDown = m.link.down()
	if !m.cfg.Front {
		if front, found := m.roster.find(isFront); !found || front.silent {
			load.PoolDown = cmp.Or(load.PoolDown, queue.FrontSilent)
		}
		return load
	}
	busy := map[string]int{}
	for _, r := range m.Runs.Live() {
		if r.Site.Away && r.HoldsSlot() {
			busy[r.Site.Machine]++
			load.Busy++
		}
	}
	for _, other := range m.roster.all() {
		switch {
		case other.ID == m.seat.ID || other.Forgotten:
		case other.state(m.cfg.Version) == machines.Ready:
			load.Slots += other.report.Slots
		default: // Its free slots are of no use.
			load.Slots += busy[other.Name]
		}
	}
	return load
}
