package control_test

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/ask"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/guard"
	"feature-factory/prime/offline"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/warden"
	"feature-factory/profiles"
)

const version = "1.0"

func TestMain(m *testing.M) {
	sim.Main()
	guard.Main()
	warden.Main()
	m.Run()
}

// A host runs services on one state directory. Its runs never get past their first steps.
type host struct {
	t      *testing.T
	cfg    supervisor.Config
	socket string
	repo   string
	starts atomic.Int32 // of services that took the lock
}

func newHost(t *testing.T) *host {
	t.Helper()
	sockets, err := os.MkdirTemp("/tmp", "control") //nolint:usetesting // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(sockets) })
	h := &host{t: t, socket: filepath.Join(sockets, "control.sock")}
	h.repo, err = sim.NewRepo(t.TempDir())
	must(t, err)
	state := t.TempDir()
	prime, err := sim.Install(t.TempDir(), sim.Script{Default: sim.Play{Mishaps: []sim.Mishap{{At: "story", Kind: sim.Hold}}}})
	must(t, err)
	t.Cleanup(prime.Close)
	h.cfg = supervisor.Config{
		Settings: settings.Snapshot{
			Machine: settings.Machine{
				Dir:     statedir.Dir{Path: state, Sockets: sockets},
				Environ: append(sim.Env(), "HOME="+state, "PATH="+os.Getenv("PATH")),
				ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist },
			},
			Settings: settings.Settings{
				Prime: prime.Exe, MaxRuns: 1, Profiles: profiles.Builtin(), Confine: settings.Confine{Off: true},
			},
		},
		Rules: run.DefaultRules(),
		Log:   slog.New(slog.DiscardHandler),
	}
	return h
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a service unless one runs, as `feature-factory serve` does. If
// lost is not nil, the service is instead stopped as it first answers, and lost is closed.
func (h *host) serve(lost chan struct{}) error {
	sup, err := supervisor.Open(h.cfg)
	if errors.Is(err, statedir.ErrRunning) {
		return nil
	} else if err != nil {
		return err
	}
	h.starts.Add(1)
	l, err := control.Listen(h.socket)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(h.t.Context())
	if lost != nil {
		l = dyingListener{l, cancel}
	} else {
		lost = make(chan struct{})
	}
	go func() {
		defer close(lost)
		d := desk.New(sup)
		d.Name = "factory"
		served := control.Serve(ctx, l, func() desk.Desk { return d }, version)
		if err := errors.Join(served, sup.Close()); err != nil {
			h.t.Error(err)
		}
	}()
	h.t.Cleanup(func() { cancel(); <-lost })
	return nil
}

type dyingListener struct {
	net.Listener
	die func()
}

func (l dyingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return dyingConn{conn, l.die}, err
}

type dyingConn struct {
	net.Conn
	die func()
}

func (c dyingConn) Write([]byte) (int, error) {
	c.die()
	return 0, net.ErrClosed
}

func (h *host) client() *control.Client {
	return &control.Client{Socket: h.socket, Version: version, Role: desk.Operator, Dir: h.repo}
}

var (
	afresh = ask.ReadRequest("Export the orders", run.Options{Again: true}).Command // a new run each time
	list   = desk.Command{Verb: desk.List}
)

func TestACallCutOffByARestartTakesEffectOnce(t *testing.T) {
	t.Parallel()
	h, lost := newHost(t), make(chan struct{})
	must(t, h.serve(lost))
	c := h.client()
	c.Start = func() error {
		<-lost
		return h.serve(nil)
	}
	started, err := c.Do(t.Context(), afresh)
	must(t, err)
	all, err := c.Do(t.Context(), list)
	must(t, err)
	if h.starts.Load() != 2 || len(all.Runs) != 1 || all.Runs[0].ID != started.Runs[0].ID {
		t.Errorf("after %d services, the reply is %+v and the runs are %+v", h.starts.Load(), started, all.Runs)
	}
}

func TestTwoClientsAtOnceStartOneService(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	var clients, starting sync.WaitGroup
	starting.Add(2)
	for range 2 {
		c := h.client()
		c.StartsToRead = func() bool { return true }
		c.Start = func() error {
			starting.Done()
			starting.Wait() // so that both have found no service
			return h.serve(nil)
		}
		clients.Go(func() {
			if _, err := c.Do(t.Context(), list); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	if h.starts.Load() != 1 {
		t.Errorf("%d services started", h.starts.Load())
	}
}

func TestAnotherVersionCanOnlyFindTheService(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	must(t, h.serve(nil))
	c := h.client()
	c.Version = "2.0"
	_, err := c.Do(t.Context(), afresh)
	for _, want := range []string{"feature-factory 1.0", "client is 2.0", "service stop"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
	info, err := c.Info(t.Context())
	must(t, err)
	if info.PID != os.Getpid() || info.Load.Active+info.Load.Queued > 0 {
		t.Errorf("info is %+v", info)
	}
}

func TestTheSocketIsPrivateAndReplacesADeadOne(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	must(t, os.WriteFile(h.socket, nil, 0o666))
	must(t, h.serve(nil))
	info, err := os.Stat(h.socket)
	must(t, err)
	if info.Mode() != fs.ModeSocket|0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
}

func TestARefusalStaysOne(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	must(t, h.serve(nil))
	_, err := h.client().Report(t.Context(), "42")
	if _, ok := errors.AsType[*refusal.Error](err); !ok || !strings.Contains(err.Error(), `no run "42"`) {
		t.Errorf("got %#v", err)
	}
}

func TestAFaultIsNoRefusal(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	must(t, h.serve(nil))
	must(t, os.WriteFile(filepath.Join(h.cfg.Settings.Dir.Path, "requests"), nil, 0o600)) // where a folder must be made
	_, err := h.client().Do(t.Context(), ask.ReadRequest("Support UTF-8", run.Options{}).Command)
	if err == nil || refusal.Is(err) || !strings.Contains(err.Error(), "store the request") {
		t.Errorf("got %#v", err)
	}
}

func TestWithoutAServiceTheJournalAnswersAtOnce(t *testing.T) {
	t.Parallel()
	h, lost := newHost(t), make(chan struct{})
	must(t, h.serve(lost))
	c := h.client()
	if _, err := c.Do(t.Context(), afresh); !errors.Is(err, control.ErrNoService) {
		t.Fatalf("a client that may start no service got %v", err)
	}
	<-lost
	c.Offline = func(ctx context.Context, _ control.Need) (*offline.State, string, error) {
		f, err := offline.Open(ctx, h.cfg)
		return f, "factory", err
	}
	all, err := c.Do(t.Context(), list)
	must(t, err)
	if len(all.Runs) != 1 {
		t.Fatalf("the runs are %+v", all.Runs)
	}
	update, err := c.Wait(t.Context(), all.Runs[0].ID, -1, 24*time.Hour)
	must(t, err)
	if update.Run.ID != all.Runs[0].ID {
		t.Errorf("got %+v", update)
	}
}

func TestAFailedStartCountsOnlyIfNoServiceAnswers(t *testing.T) {
	t.Parallel()
	h, failure := newHost(t), errors.New("the journal is spoilt")
	c := h.client()
	c.Start = func() error { return failure }
	c.StartsToRead = func() bool { return true }
	if _, err := c.Do(t.Context(), list); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	c.Start = func() error { return errors.Join(h.serve(nil), failure) } // as if another client's had come up
	_, err := c.Do(t.Context(), list)
	must(t, err)
}
