package repowire_test

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	"feature-factory/mesh/repowire/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = map[string]any

// A daemon is the simulator or the real thing.
type daemon struct {
	repowire.Endpoint
	sim                 *sim.Daemon // It is nil for the real one.
	stop, kill, restart func()
}

func simulated(t *testing.T, opts sim.Options) daemon {
	t.Helper()
	d, err := sim.Start(opts)
	check(t, err)
	t.Cleanup(d.Stop)
	return daemon{d.Endpoint(), d, d.Stop, d.Stop, func() { check(t, d.Restart()) }}
}

func installed(t *testing.T, opts meshtest.Options) daemon {
	t.Helper()
	d := meshtest.Start(t, opts)
	return daemon{d.Endpoint(), nil, d.Stop, d.Kill, d.Restart}
}

// A world is one scenario's view of a daemon.
type world struct {
	*testing.T
	daemon
	ctx context.Context
}

type scenarios map[string]func(world)

// play runs scenarios all at once. They mostly wait, so the limit on parallel
// tests, which counts cores, would only slow them.
func play(t *testing.T, start func(*testing.T) daemon, all scenarios) {
	t.Helper()
	var running sync.WaitGroup
	for name, scenario := range all {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
				defer cancel()
				scenario(world{t, start(t), ctx})
			})
		})
	}
	running.Wait()
}

// onBoth plays scenarios on one simulator and on one real daemon, with a token.
func onBoth(t *testing.T, all scenarios) {
	t.Helper()
	var running sync.WaitGroup
	for name, start := range map[string]func(*testing.T) daemon{
		"simulated": func(t *testing.T) daemon { t.Helper(); return simulated(t, sim.Options{Token: "s3cret"}) },
		"real":      func(t *testing.T) daemon { t.Helper(); return installed(t, meshtest.Options{Token: "s3cret"}) },
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				d := start(t)
				play(t, func(*testing.T) daemon { return d }, all)
			})
		})
	}
	running.Wait()
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}

func (w world) skipIfShort(why string) {
	w.Helper()
	if testing.Short() {
		w.Skip(why)
	}
}

func (w world) fails(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got error %v, want %v", err, want)
	}
}

func take[T any](w world, what string, c <-chan T) T {
	w.Helper()
	select {
	case v := <-c:
		return v
	case <-w.ctx.Done():
		w.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

func unique(stem string) string { return stem + "-" + uuid.NewString()[:8] }

func (w world) post(path string, in, out any) {
	w.Helper()
	check(w, sim.Call(w.ctx, w.Endpoint, http.MethodPost, path, in, out))
}

func (w world) agent(cfg sim.AgentConfig) *sim.Agent {
	w.Helper()
	cfg.Name = cmp.Or(cfg.Name, unique("agent"))
	cfg.Circle = cmp.Or(cfg.Circle, "dev")
	return meshtest.Join(w, w.Endpoint, cfg)
}

// frame returns the next ask or notify to a: broadcasts cross scenarios.
func (w world) frame(a *sim.Agent) sim.Frame {
	w.Helper()
	f, err := a.Await(w.ctx, func(f sim.Frame) bool { return f.Type != "broadcast" })
	check(w, err)
	return f
}

// A service is a running Client and what it has told its handler and its log.
type service struct {
	*repowire.Client
	w          world
	cfg        repowire.Config
	joins      chan repowire.Peer
	messages   chan repowire.Message
	broadcasts chan repowire.Message
	ended      chan error
	stop       func()

	mu  sync.Mutex
	log strings.Builder
}

func (w world) start(cfg repowire.Config) *service {
	s := &service{
		w: w, joins: make(chan repowire.Peer, 99), messages: make(chan repowire.Message, 99),
		broadcasts: make(chan repowire.Message, 99), ended: make(chan error, 1),
	}
	if cfg.Find == nil {
		cfg.Find = func() (repowire.Endpoint, error) { return w.Endpoint, nil }
	}
	cfg.Name = cmp.Or(cfg.Name, unique("factory"))
	cfg.Path = cmp.Or(cfg.Path, w.folder(cfg.Name))
	cfg.Log = slog.New(slog.NewTextHandler(s, nil))
	s.cfg = cfg
	s.Client = repowire.New(cfg)
	ctx, cancel := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	running.Go(func() { s.ended <- s.Run(ctx, s) })
	s.stop = func() {
		cancel()
		running.Wait()
	}
	w.Cleanup(s.stop)
	return s
}

// join starts a service and waits until it is on the mesh.
func (w world) join() (*service, repowire.Peer) {
	w.Helper()
	s := w.start(repowire.Config{})
	return s, s.named()
}

func (s *service) Write(line []byte) (int, error) {
	s.w.Logf("%s", line[:len(line)-1])
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *service) logged(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Count(s.log.String(), text)
}

func (s *service) Joined(self repowire.Peer) { s.joins <- self }

func (s *service) Receive(m repowire.Message) error {
	switch {
	case m.Text == "reject":
		return errors.New("the journal is full")
	case m.Kind == repowire.Broadcast:
		s.broadcasts <- m
		return nil
	}
	s.messages <- m
	return nil
}

// named waits for a join under the exact name.
func (s *service) named() repowire.Peer {
	s.w.Helper()
	for {
		if self := take(s.w, "a join", s.joins); self.Name == s.cfg.Name {
			return self
		}
	}
}

func (s *service) next() repowire.Message {
	s.w.Helper()
	return take(s.w, "a message", s.messages)
}

// asked has the agent ask the service by its name, and returns the ask as s received it.
func (s *service) asked(a *sim.Agent, text string, opts ...sim.AskOption) repowire.Message {
	s.w.Helper()
	id, err := a.Ask(s.w.ctx, s.cfg.Name, text, opts...)
	check(s.w, err)
	for {
		if m := s.next(); m.ID == id {
			return m
		}
	}
}

func (w world) folder(name string) string {
	dir := filepath.Join(w.TempDir(), name)
	check(w, os.Mkdir(dir, 0o700))
	return dir
}
