package pool

import (
	"context"
	"errors"
	"sync"
	"time"

	"feature-factory/prime/machines"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/sleep"
)

// Config says how a machine joins its pool.
type Config struct {
	URL     string
	Front   bool
	Name    string // "" is the name that the machine had before, or else its host's
	Version string // of this program
	Pace    Pace
}

// Pace says how long the pool waits for what.
type Pace struct {
	Beat        time.Duration // between signs of life, and between looks for news that no notification has announced
	Progress    time.Duration // between publications of a run that has no event
	Patience    time.Duration // for the database to answer, and for a machine to take a letter
	Silent      time.Duration // without a sign of life, before a machine is called silent
	Unreachable time.Duration // likewise, before the askers of its runs are told
}

// DefaultPace returns the pace that the manual describes.
func DefaultPace() Pace {
	return Pace{
		Beat:        2 * time.Second,
		Progress:    4 * time.Second,
		Patience:    3 * time.Second,
		Silent:      8 * time.Second,
		Unreachable: 2 * time.Minute,
	}
}

// A machine is what all parts of the package know of this one.
type machine struct {
	supervisor.Duties
	cfg    Config
	seat   *store.Seat
	memory *memory
	link   *link
	roster *roster
	survey *survey

	passes *turns // of the syncer
	beats  *turns // of the heartbeat
}

// A Pool is this machine's part in one. It implements [machines.Pool].
type Pool struct {
	*mailbox
	m        *machine
	requests *requests

	// voice ends when the machine may no longer speak for the pool.
	voice context.Context
	hush  context.CancelFunc
}

// New returns a pool that has yet to be joined.
func New(cfg Config) *Pool {
	m := &machine{cfg: cfg, link: newLink(), roster: &roster{pace: cfg.Pace}, passes: newTurns(), beats: newTurns()}
	p := &Pool{mailbox: newMailbox(m), m: m, requests: &requests{}}
	p.voice, p.hush = context.WithCancel(context.Background())
	if !cfg.Front {
		p.hush()
	}
	return p
}

// Join connects the pool to a service that is starting. It is that service's [supervisor.Config.Join].
// It does not wait for the database: until that answers, the machine works by what it was last told.
func (p *Pool) Join(duties supervisor.Duties) (duty func(context.Context), err error) {
	m := p.m
	m.Duties = duties
	if m.memory, err = loadMemory(duties.Journal, m.cfg.Name); err != nil {
		return nil, err
	}
	known := m.memory.get()
	m.seat = &store.Seat{ID: known.ID, Name: known.Name, Front: m.cfg.Front, Version: m.cfg.Version}
	m.survey = &survey{Duties: duties, id: known.ID}
	m.survey.repos.Store(new([]repository))

	m.Queue.Ledger.SetShare(known.Share)
	if !m.cfg.Front && known.Terms != nil {
		if err := m.Settings.Impose(*known.Terms); err != nil {
			return nil, err
		}
	}
	m.Merges.OnDemand = !m.cfg.Front
	m.Table.UseOffers(p)
	m.Admitter.Post = p
	m.Stacks.AskOwner = p.askToTakeIn
	if known.Forgotten {
		p.stepDown()
	}
	return p.run, nil
}

// run keeps the machine in the pool until ctx is done.
func (p *Pool) run(ctx context.Context) {
	m := p.m
	var logged string
	defer p.answering.Wait()
	for ctx.Err() == nil {
		began := time.Now()
		err := p.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		m.link.lose(err)
		why := m.link.down() // The error itself may differ at each try, since it names a port.
		if why != logged || time.Since(began) > m.cfg.Pace.Silent {
			m.Log.Warn("cut off from the pool; runs work on within this machine's share", "cause", err)
			logged = why
		}
		if errors.Is(err, store.ErrForgotten) {
			p.stepDown()
			m.cancelAsForgotten(func(r run.Run) bool { return !r.Site.MayBeElsewhere() })
		}
		_ = sleep.For(ctx, m.cfg.Pace.Beat/2-time.Since(began)) // The loop's condition sees to the end of ctx.
	}
}

// connect joins the pool, and stays in it until something fails.
func (p *Pool) connect(service context.Context) error {
	m := p.m
	if m.memory.get().Forgotten { // A database that has been emptied since would let it in.
		return store.ErrForgotten
	}
	db, err := store.Open(service, m.cfg.URL, m.seat)
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, drop := context.WithCancelCause(service)
	defer drop(nil)
	c := &connection{Store: db, opened: time.Now(), afterOutage: m.link.down() != "", done: ctx.Done(), drop: drop}

	m.survey.refresh(ctx)
	if err := m.takeSeat(ctx, c); err != nil {
		return err
	}
	heartbeat := &heartbeat{machine: m, db: c}
	if err := heartbeat.beat(ctx); isDatabase(err) {
		return err
	}
	m.link.gain(c)
	m.Log.Info("in the pool as "+m.seat.Name, "front", m.cfg.Front)

	syncer := newSyncer(m, c, p.requests)
	var duties sync.WaitGroup
	for _, duty := range []func(context.Context) error{
		heartbeat.run,
		syncer.run,
		func(ctx context.Context) error { return c.Listen(ctx, p.hear) },
		func(ctx context.Context) error { return p.takeLetters(ctx, service, c) },
	} {
		duties.Go(func() { drop(duty(ctx)) })
	}
	<-ctx.Done()
	if service.Err() == nil {
		m.link.fail(c, context.Cause(ctx))
	}
	duties.Wait()
	if service.Err() != nil {
		syncer.leave(service)
	}
	return context.Cause(ctx)
}

// stepDown stops all that a forgotten machine would do beside the front that has taken its place.
func (p *Pool) stepDown() {
	p.hush()
	p.m.Stacks.Stop()
	p.m.memory.change(func(r *remembered) { r.Forgotten = true })
	_ = p.m.memory.store() // The next try to join comes here again.
}

// WhileFront returns a context that is done once ctx is, or this machine is not the front. A pool speaks with one voice.
func (p *Pool) WhileFront(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(p.voice, cancel)
	return ctx, cancel
}

// cancelAsForgotten ends the matching runs of a machine that has been forgotten, since others may be building their work by now.
func (m *machine) cancelAsForgotten(match func(run.Run) bool) {
	pool := runs.Asker{Principal: run.Principal{Name: "the pool"}, Controls: match}
	_, _ = m.Commands.CancelAll(pool, "its machine has been forgotten") // The next try to join, or to publish, comes here again.
}

// Withdraw implements [runs.Offers].
func (p *Pool) Withdraw(id string) bool {
	c := p.m.link.now()
	if c == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), p.m.cfg.Pace.Patience)
	defer cancel()
	isOurs, err := c.Withdraw(ctx, id)
	p.m.link.fail(c, err)
	p.requests.noteWithdrawn(id)
	p.m.passes.ask()
	return isOurs
}

// Fetch implements [machines.Pool].
func (p *Pool) Fetch(ctx context.Context, id string) {
	p.requests.want(id)
	p.m.catchUp(ctx)
}

// catchUp waits a moment for a pass that publishes what this machine has done, and copies what the others have.
func (m *machine) catchUp(ctx context.Context) {
	c := m.link.now()
	if c == nil {
		return
	}
	select {
	case <-m.passes.ask():
	case <-time.After(m.cfg.Pace.Patience):
	case <-c.done:
	case <-ctx.Done():
	}
}

// takeInCall has the machine that has a run merge its trunk into its branch. See [stacks.Keeper.TakeIn].
const takeInCall machines.Call[takeIn, struct{}] = "take-in"

type takeIn struct{ Run, Commit string }

func (p *Pool) askToTakeIn(ctx context.Context, id, commit string) error {
	_, err := takeInCall.Read(ctx, p, machines.Address{Run: id}, takeIn{id, commit})
	if machines.IsSilence(err) { // The next poll asks again, and the silence is reported by itself.
		return nil
	}
	return err
}

// Serve has the machine answer letters from now on, with those handlers and the pool's own.
func (p *Pool) Serve(handlers machines.Handlers) {
	m := p.m
	m.Admitter.Handle(handlers)
	takeInCall.Handle(handlers, func(ctx context.Context, in takeIn) (none struct{}, err error) {
		r, err := m.Runs.Get(in.Run)
		if err == nil && !r.Site.Away {
			err = m.Stacks.TakeIn(ctx, r, in.Commit)
		}
		return none, err
	})
	p.open(handlers)
}
