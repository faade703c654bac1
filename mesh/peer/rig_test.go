package peer_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"feature-factory/mesh/ask"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/peer"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/desk/desktest"
	"feature-factory/prime/journal"
	"feature-factory/prime/machines"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

func TestMain(m *testing.M) { desktest.Main(m) }

var operator = desk.Caller{Role: desk.Operator}

type object = map[string]any

// A world is one scenario's view of a mesh.
type world struct {
	*testing.T
	ctx  context.Context
	mesh repowire.Endpoint
	// core says that the scenario runs under -short too.
	core bool
}

type scenarios map[string]func(world)

// play runs scenarios all at once. They mostly wait, so the limit on parallel
// tests, which counts cores, would only slow them.
func play(t *testing.T, ep repowire.Endpoint, all scenarios) {
	t.Helper()
	var running sync.WaitGroup
	for name, scenario := range all {
		running.Go(func() { t.Run(name, func(t *testing.T) { scenario(newWorld(t, ep)) }) })
	}
	running.Wait()
}

// core marks one of the few scenarios that run under -short, which between them cover the
// package's main behaviour. Each scenario starts several processes, so the others are skipped.
func core(scenario func(world)) func(world) {
	return func(w world) {
		w.core = true
		scenario(w)
	}
}

// onRepowire plays scenarios on one real daemon, or under -short on the simulator.
func onRepowire(t *testing.T, all scenarios) {
	t.Helper()
	if testing.Short() {
		play(t, simulated(t, sim.Options{}).Endpoint(), all)
		return
	}
	play(t, meshtest.Start(t, meshtest.Options{}).Endpoint(), all)
}

func newWorld(t *testing.T, ep repowire.Endpoint) world {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	return world{T: t, ctx: ctx, mesh: ep}
}

func simulated(t *testing.T, opts sim.Options) *sim.Daemon {
	t.Helper()
	d, err := sim.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Stop)
	return d
}

func (w world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// has requires text to hold each of parts, and returns it.
func (w world) has(text string, parts ...string) string {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Fatalf("want %q in:\n%s", part, text)
		}
	}
	return text
}

func equal[T comparable](w world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}

func (w world) call(method, path string, in, out any) {
	w.Helper()
	w.check(sim.Call(w.ctx, w.mesh, method, path, in, out))
}

func (w world) lookup(name string) (p repowire.Peer) {
	_ = sim.Call(w.ctx, w.mesh, http.MethodGet, "/peers/"+name, nil, &p) // The peer is zero while there is none.
	return p
}

func (w world) until(what string, ok func() bool) {
	w.Helper()
	for !ok() {
		select {
		case <-time.After(25 * time.Millisecond):
		case <-w.ctx.Done():
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

func unique(stem string) string { return stem + "-x" + uuid.NewString()[:6] }

func runID(text string) string { return regexp.MustCompile(`ff-[0-9a-f]{8}`).FindString(text) }

func mishap(at string, kind primesim.Trouble) primesim.Play {
	return primesim.Play{Mishaps: []primesim.Mishap{{At: at, Kind: kind}}}
}

// held keeps each run at work until it is released.
var held = mishap("build-api", primesim.Hold)

// A service is a real supervisor and peer, over a simulated Prime.
type service struct {
	world
	name, repo string
	prime      *primesim.Sim
	supervisor supervisor.Config
	peer       peer.Config
	policy     peer.Policy // It takes effect at the next start.
	access     desk.Access // It takes effect at the next start.
	desk       desk.Desk
	pool       machines.Pool // It takes effect at the next start.
	journal    *journal.Journal
	stop       func()

	store func(*journal.Journal) peer.Store
}

// prepare makes a service whose runs all go as play says, for start to start.
func (w world) prepare(play primesim.Play) *service {
	w.Helper()
	if testing.Short() && !w.core {
		w.Skip("it is not a core scenario")
	}
	dir, err := os.MkdirTemp("/tmp", "ff-peer-") // A socket's path must be short.
	w.check(err)
	s := &service{world: w, name: unique("factory"), stop: func() {}, store: peer.StoreIn}
	s.repo, err = primesim.NewRepo(dir)
	w.check(err)
	s.prime, err = primesim.Install(filepath.Join(dir, "prime"), primesim.Script{Default: play})
	w.check(err)
	w.Cleanup(func() {
		s.stop()
		s.prime.Close()
		for _, e := range s.ledger(func(e primesim.Entry) bool { return e.Waste != "" || e.Kind == primesim.SecondDriver }) {
			w.Errorf("spent for nothing: %+v", e)
		}
		_ = os.RemoveAll(dir)
	})

	log := slog.New(slog.NewTextHandler(w.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	rules := run.DefaultRules()
	rules.SlowTracker = time.Minute // A busy machine must not change the order of runs, or add a notify.
	rules.NudgeAfter = 300 * time.Millisecond
	s.supervisor = supervisor.Config{
		Settings: settings.Snapshot{
			Machine: settings.Machine{
				Dir: statedir.Dir{Path: dir, Sockets: dir},
				Environ: append(primesim.Env(), "HOME="+dir, "PATH="+os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
					"GIT_ALLOW_PROTOCOL=file:http"), // Git reaches no host that an origin is named after.
				ReadEnv: func(path string) ([]string, error) {
					data, err := os.ReadFile(path)
					return strings.Fields(string(data)), err
				},
			},
			Settings: settings.Settings{
				Prime: s.prime.Exe, MaxRuns: 2, Repos: []settings.Repo{{Path: s.repo}}, Profiles: profiles.Builtin(),
				Confine: settings.Confine{Off: true},
			},
		},
		Rules: rules,
		Log:   log,
	}
	s.peer = peer.Config{
		Find: func() (repowire.Endpoint, error) { return w.mesh, nil }, Path: dir, Pace: peer.DefaultPace(), Log: log,
	}
	s.peer.Pace.JobPoll = 200 * time.Millisecond
	return s
}

// serve starts a service, and returns it with an agent to ask it.
func (w world) serve(play primesim.Play) (*service, agent) {
	w.Helper()
	s := w.prepare(play).start()
	return s, s.agent(sim.AgentConfig{})
}

// launch starts the service, after stopping it if it runs.
func (s *service) launch() {
	s.Helper()
	s.stop()
	sup, err := supervisor.Open(s.supervisor)
	s.check(err)
	access := s.access
	s.desk = desk.New(sup)
	s.desk.Name = s.name
	s.desk.Pool = s.pool
	s.desk.Access = func() desk.Access { return access }
	s.journal = sup.Journal()
	s.peer.Store = s.store(s.journal)
	policy := s.policy
	s.peer.Policy = func() peer.Policy { return policy }
	ctx, cancel := context.WithCancel(s.ctx)
	done := make(chan error, 1)
	go func(d desk.Desk, cfg peer.Config) { done <- peer.Run(ctx, d, cfg) }(s.desk, s.peer)
	s.stop = sync.OnceFunc(func() {
		cancel()
		s.check(<-done)
		s.check(sup.Close())
	})
}

// start is launch, and waits until the service can be asked.
func (s *service) start() *service {
	s.Helper()
	s.stop()
	s.until("the service to leave", func() bool { return !s.lookup(s.name).Connected })
	s.launch()
	s.awaitJoin()
	return s
}

func (s *service) awaitJoin() {
	s.Helper()
	s.until("the service to join", func() bool {
		p := s.lookup(s.name)
		return p.Connected && p.Description != ""
	})
}

func (s *service) ledger(match func(primesim.Entry) bool) []primesim.Entry {
	s.Helper()
	all, err := s.prime.Ledger()
	s.check(err)
	return slices.DeleteFunc(all, func(e primesim.Entry) bool { return !match(e) })
}

// prompts counts the prompts to any driver that hold text.
func (s *service) prompts(text string) int {
	return len(s.ledger(func(e primesim.Entry) bool { return e.Kind == primesim.Prompt && strings.Contains(e.Text, text) }))
}

func (s *service) launches() int { return s.prompts("/skill:feature") }

func (s *service) await(kind primesim.Event, factoryID string) primesim.Entry {
	s.Helper()
	e, err := s.prime.Await(s.ctx, primesim.Is(kind, factoryID))
	s.check(err)
	return e
}

// awaitHeld waits until a run's driver is held, and the service knows that the run is at work.
// The simulator can get that far before the service has stored that Prime took the request.
func (s *service) awaitHeld(factoryID string) {
	s.Helper()
	s.await(primesim.Held, factoryID)
	s.awaitState(factoryID, run.Working)
}

func (s *service) release(factoryID string) {
	s.Helper()
	s.check(s.prime.Release(factoryID))
}

func (s *service) run(name string) run.Run {
	r, _ := s.desk.Find(operator, name) // The run is zero while there is none.
	return r
}

func (s *service) awaitState(name string, state run.State) run.Run {
	s.Helper()
	s.until(name+" to be "+string(state), func() bool { return s.run(name).State == state })
	return s.run(name)
}

// unanswered returns the stored state of each message in the inbox.
func (s *service) unanswered() (states []string) {
	s.Helper()
	all, err := journal.OpenInbound[json.RawMessage](s.journal)
	s.check(err)
	for _, state := range all {
		states = append(states, string(state))
	}
	return states
}

func (s *service) awaitInboxState(part string) {
	s.Helper()
	s.until("an ask with "+part, func() bool { return strings.Contains(strings.Join(s.unanswered(), ""), part) })
}

func (s *service) awaitQuestion(askID string) {
	s.Helper()
	s.until("the question to be stored", func() bool {
		_, err := s.journal.Question(askID)
		return err == nil
	})
}

// awaitSettled waits until the service has answered everything.
func (s *service) awaitSettled() {
	s.Helper()
	s.until("all to be delivered", func() bool { return len(s.unanswered()) == 0 })
}

// intercept calls before ahead of each request of the service's to a route, such
// as "POST /ack". It takes effect at the next start.
func (s *service) intercept(route string, before func()) {
	s.Helper()
	daemon, err := url.Parse(s.mesh.URL)
	s.check(err)
	forward := httputil.NewSingleHostReverseProxy(daemon)
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method+" "+r.URL.Path == route {
			before()
		}
		forward.ServeHTTP(w, r)
	}))
	s.Cleanup(func() {
		s.stop()
		proxy.Close()
	})
	s.peer.Find = func() (repowire.Endpoint, error) { return repowire.Endpoint{URL: proxy.URL}, nil }
}

// An agent talks to one service.
type agent struct {
	*sim.Agent
	s *service
}

// agent joins an asker. Whatever the service tells it must fit a message, and
// start nothing if it is passed on to a factory.
func (s *service) agent(cfg sim.AgentConfig) agent {
	s.Helper()
	if cfg.Name == "" {
		cfg.Name = unique("alice")
	}
	a := agent{meshtest.Join(s, s.mesh, cfg), s}
	s.Cleanup(func() {
		for _, f := range a.Received() {
			if f.From != s.name {
				continue
			}
			_, text, framed := strings.Cut(f.Text, " from @"+s.name+"] ")
			if !framed {
				text = f.Text
			}
			if m := ask.Read(text, "another"); !m.IsRemark() || len(f.Text) >= 4000 {
				s.Errorf("a message of %d bytes reads as %+v:\n%s", len(f.Text), m.Reading, f.Text)
			}
			if s.Failed() {
				s.Logf("%s got the %s: %s", cfg.Name, f.Type, f.Text)
			}
		}
	})
	return a
}

func (a agent) ask(text string, opts ...sim.AskOption) string {
	a.s.Helper()
	id, err := a.Ask(a.s.ctx, a.s.name, text, opts...)
	a.s.check(err)
	return id
}

func (a agent) next(kind string, match func(text string) bool) sim.Frame {
	a.s.Helper()
	f, err := a.Await(a.s.ctx, func(f sim.Frame) bool { return f.Type == kind && match(f.Text) })
	a.s.check(err)
	return f
}

// reply waits for the ack of an ask, and requires it to hold parts.
func (a agent) reply(id string, parts ...string) string {
	a.s.Helper()
	f := a.next("notify", func(text string) bool { return strings.HasPrefix(text, "[ack #"+id+" ") })
	_, text, _ := strings.Cut(f.Text, "] ")
	return a.s.has(text, parts...)
}

// says asks, and requires the reply to hold parts.
func (a agent) says(text string, parts ...string) string {
	a.s.Helper()
	return a.reply(a.ask(text), parts...)
}

// schedule has the daemon send text as the agent's ask now, and returns the ack.
func (a agent) schedule(text string) string {
	a.s.Helper()
	a.s.call(http.MethodPost, "/schedules", object{
		"from_peer": a.Name(), "to_peer": a.s.name, "text": text, "kind": "ask", "fire_at": time.Now().UTC().Format(time.RFC3339),
	}, nil)
	return a.next("notify", func(text string) bool { return strings.HasPrefix(text, "[ack #") }).Text
}

// hears waits for a notify that holds part and is no ack.
func (a agent) hears(part string) string {
	a.s.Helper()
	return a.next("notify", func(text string) bool {
		return strings.Contains(text, part) && !strings.HasPrefix(text, "[ack #")
	}).Text
}

// asked waits for the next question, and requires it to hold parts. It also waits until
// the service has stored it, since a restart or a reply before that would not find it.
func (a agent) asked(parts ...string) sim.Frame {
	a.s.Helper()
	f := a.next("ask", func(string) bool { return true })
	a.s.has(f.Text, parts...)
	a.s.awaitQuestion(f.ID)
	return f
}

func (a agent) ack(f sim.Frame, text string) {
	a.s.Helper()
	a.s.check(a.Ack(a.s.ctx, f.ID, text))
}

// count waits until the service has answered everything, and counts its messages that hold part.
func (a agent) count(part string) (n int) {
	a.s.Helper()
	a.s.awaitSettled()
	a.says("help") // Whatever was on its way arrives before this reply.
	for _, f := range a.Received() {
		if f.Type != "broadcast" && strings.Contains(f.Text, part) && !strings.Contains(f.Text, "builds a feature unattended") {
			n++
		}
	}
	return n
}
