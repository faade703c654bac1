package pool_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/desk/desktest"
	"feature-factory/prime/machines"
	"feature-factory/prime/pool"
	"feature-factory/prime/pool/pgtest"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/clock"
	"feature-factory/profiles"
)

// These tests need waits that are shorter than the program's, or a clock of their own. The rest are in e2e/pool.

func TestMain(m *testing.M) {
	desktest.PlayRole()
	os.Exit(m.Run())
}

var (
	operator = desk.Caller{Role: desk.Operator}
	held     = primesim.Play{Mishaps: []primesim.Mishap{{At: "story", Kind: primesim.Hold}}}
	quick    = pool.Pace{
		Beat: 50 * time.Millisecond, Progress: 100 * time.Millisecond, Patience: 3 * time.Second,
		Silent: 500 * time.Millisecond, Unreachable: 3 * time.Second,
	}
)

// A pair is a front that takes no work, and a member with one slot.
type pair struct {
	t             *testing.T
	front, member *desktest.Service
	link          *pgtest.Link // the member's way to the database
}

// startPair starts a pair whose drivers act as play says. adjust may change the configuration of each.
func startPair(t *testing.T, play primesim.Play, adjust func(cfg *supervisor.Config, isFront bool)) pair {
	t.Helper()
	t.Parallel()
	url := pgtest.Shared(t).NewDatabase(t)
	p := pair{t: t, link: pgtest.NewLink(t, url)}
	front := pool.New(pool.Config{URL: url, Front: true, Name: "front", Pace: quick})
	p.front = desktest.Start(t, "", play, func(cfg *supervisor.Config) {
		cfg.Join = front.Join
		adjust(cfg, true)
	})
	serve(p.front, front)
	must(t, front.Change(t.Context(), machines.Drain, "front"))

	member := pool.New(pool.Config{URL: p.link.URL, Name: "mini", Pace: quick})
	p.member = desktest.Start(t, "", play, func(cfg *supervisor.Config) {
		const cloneAgain = `rm -rf "$1" && git clone --quiet "$(git -C "$0" remote get-url origin)" "$1"`
		must(t, exec.Command("sh", "-c", cloneAgain, p.front.Checkout, cfg.Settings.Repos[0].Path).Run())
		cfg.Settings.Environ = append(cfg.Settings.Environ, "GITHUB_API_URL="+p.front.Hub.URL)
		cfg.Join = member.Join
		adjust(cfg, false)
	})
	p.member.Edit(func(s *settings.Settings, _ *settings.Repo) { s.MaxRuns = 1 })
	serve(p.member, member)
	return p
}

func serve(s *desktest.Service, p *pool.Pool) {
	s.Desk.Pool = p
	handlers := machines.Handlers{}
	desk.HandlePool(handlers, func() desk.Desk { return s.Desk })
	p.Serve(handlers)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// do gives the front a command of the operator's.
func (p pair) do(command desk.Command) desk.Reply {
	p.t.Helper()
	reply, err := p.front.Desk.Do(p.t.Context(), operator, command)
	must(p.t, err)
	return reply
}

func (p pair) start(idea string, mode profiles.Mode) (id string) {
	p.t.Helper()
	return p.do(desk.Command{Verb: desk.Start, Text: idea, Options: run.Options{Mode: mode}}).Runs[0].ID
}

// await returns the front's copy of a run once that is as wanted.
func (p pair) await(id, what string, done func(*run.Run) bool) run.Run {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	p.front.Supervisor.View.Runs.Await(ctx, id, done)
	r, err := p.front.Desk.Get(id)
	if err != nil || ctx.Err() != nil {
		p.t.Fatalf("%s is not %s, but %s at %+v (%v)", id, what, r.State, r.Site, err)
	}
	return r
}

func (p pair) awaitState(id string, state run.State) run.Run {
	p.t.Helper()
	return p.await(id, string(state), func(r *run.Run) bool { return r.State == state })
}

func TestAskersAreToldOnceOfALongSilenceAndTheNeedEndsWithIt(t *testing.T) {
	p := startPair(t, held, func(*supervisor.Config, bool) {})
	id := p.start("Add gift cards", "")
	p.awaitState(id, run.Working)
	needs := func() []desk.Need { return p.do(desk.Command{Verb: desk.Digest}).Summary.Needs }

	p.link.Cut()
	p.await(id, "unreachable", func(r *run.Run) bool { return r.Site.Unreachable })
	// This ask has the front make more passes, each of which could tell them again.
	p.await(p.start("Add a feed", ""), "held up", func(r *run.Run) bool { return r.Prerequisites.PreflightFailure != "" })
	if !slices.ContainsFunc(needs(), func(n desk.Need) bool { return n.ID == id && n.AwaitsMachine() }) {
		t.Errorf("while its machine is silent, the needs are %+v", needs())
	}

	p.link.Heal()
	p.await(id, "heard", func(r *run.Run) bool { return !r.Site.Unreachable })
	if slices.ContainsFunc(needs(), func(n desk.Need) bool { return n.ID == id }) {
		t.Errorf("with its machine back, the needs are %+v", needs())
	}
	p.do(desk.Command{Verb: desk.Cancel, All: true})
	p.awaitState(id, run.Ended)

	// The front's own event must not take the place of one of the member's.
	told, err := p.front.Supervisor.View.Runs.Events(id, 0)
	must(t, err)
	own, err := p.member.Supervisor.View.Runs.Events(id, 0)
	must(t, err)
	rest := slices.DeleteFunc(typesOf(told), func(each run.EventType) bool { return each == run.EventUnreachable })
	if len(told) != len(rest)+1 || !slices.Equal(rest, typesOf(own)) {
		t.Errorf("the front has the events %q, and the member %q", typesOf(told), typesOf(own))
	}
}

func typesOf(events []run.Event) (types []run.EventType) {
	for _, e := range events {
		types = append(types, e.Type)
	}
	return types
}

func TestARunAtAGateGivesItsSlotToAnOfferAndComesBack(t *testing.T) {
	p := startPair(t, primesim.Play{}, func(cfg *supervisor.Config, _ bool) { cfg.Rules.Yield = time.Millisecond })
	gated := p.start("Add gift cards", profiles.Gated)
	first := p.awaitState(gated, run.Waiting)
	if r := p.awaitState(p.start("Add a feed", ""), run.Ended); r.End.Outcome != run.Completed {
		t.Fatalf("the offer has ended as %+v", r.End)
	}
	p.do(desk.Command{Verb: desk.Approve, Run: gated})
	next := p.await(gated, "at a new gate", func(r *run.Run) bool { return r.State == run.Waiting && r.Wait.Seq > first.Wait.Seq })
	if next.Site.Machine != "mini" || next.Session().Count != 2 {
		t.Errorf("it is on %q, and has had %d sessions", next.Site.Machine, next.Session().Count)
	}
	p.do(desk.Command{Verb: desk.Cancel, Run: gated})
	p.awaitState(gated, run.Ended)
}

// A fastClock is an hour ahead.
type fastClock struct{ clock.System }

func (fastClock) Now() time.Time { return time.Now().Add(time.Hour) }

func TestAMemberWhoseClockIsBehindCountsARunsSessionAsItsOwn(t *testing.T) {
	p := startPair(t, held, func(cfg *supervisor.Config, isFront bool) {
		if isFront {
			cfg.Clock = fastClock{}
		}
	})
	id := p.start("Add gift cards", "")
	r := p.awaitState(id, run.Working)
	if opened := r.Session().Opened; opened.Before(r.Spend.AttemptStart) || opened.Before(r.Asked) {
		t.Errorf("its session is from %v, its ask from %v, and its start from %v", opened, r.Asked, r.Spend.AttemptStart)
	}

	// A cancel that is kept for the member still finds the run.
	p.link.Cut()
	p.do(desk.Command{Verb: desk.Cancel, Run: id})
	p.link.Heal()
	if end := p.awaitState(id, run.Ended).End; end.Outcome != run.Cancelled {
		t.Errorf("it has ended as %+v", end)
	}
}
