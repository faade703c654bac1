package web

import (
	"context"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/mesh/ask"
	"feature-factory/mesh/wording"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/guard"
	"feature-factory/prime/offline"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/warden"
	"feature-factory/profiles"
)

func TestMain(m *testing.M) {
	primesim.Main()
	guard.Main()
	warden.Main()
	// The page sorts spend by calendar day. In a zone where it is now noon, no test can straddle midnight.
	hour, minute, _ := time.Now().UTC().Clock()
	time.Local = time.FixedZone("noon", ((12-hour)*60-minute)*60)
	os.Exit(m.Run())
}

// hangLimit turns a hang into a failure that says what was awaited. No test relies on it.
const hangLimit = 5 * time.Minute

// skipIfShort skips a test that takes a run through its phases with real git.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow")
	}
}

// newLoneServer returns a server that has no service, and serves nothing.
func newLoneServer(t *testing.T) *Server {
	t.Helper()
	s, err := Listen(Config{})
	must(t, err)
	t.Cleanup(func() { s.listener.Close() })
	return s
}

// holding keeps every run at work.
var holding = primesim.Play{Mishaps: []primesim.Mishap{{At: "merge-api", Kind: primesim.Hold}}}

// A rig is the page before a real supervisor and its socket, with a simulated Prime.
type rig struct {
	t          *testing.T
	supervisor *supervisor.Supervisor
	desk       desk.Desk
	server     *Server
	origin     string // It has the form http://127.0.0.1:1234.
	socket     string
	leave      func() // It takes the service's socket away.

	broken atomic.Pointer[error] // If set, the settings have that mistake, and so cannot be read without the service.
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, play primesim.Play) *rig {
	dir, err := os.MkdirTemp("/tmp", "ff-web-") //nolint:usetesting // A socket's path must be short.
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	repo, err := primesim.NewRepo(dir)
	must(t, err)
	prime, err := primesim.Install(filepath.Join(dir, "prime"), primesim.Script{Default: play})
	must(t, err)
	t.Cleanup(prime.Close)
	cfg := supervisor.Config{
		Settings: settings.Snapshot{
			Machine: settings.Machine{
				Dir:     statedir.Dir{Path: dir, Sockets: dir},
				Environ: append(primesim.Env(), "HOME="+dir, "PATH="+os.Getenv("PATH")),
				ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist },
			},
			Settings: settings.Settings{
				Prime: prime.Exe, MaxRuns: 2, MaxDailyCost: 50, Confine: settings.Confine{Off: true},
				Repos: []settings.Repo{{Path: repo}}, Profiles: profiles.Builtin(),
			},
		},
		Rules: run.DefaultRules(),
		Log:   slog.New(slog.DiscardHandler),
		Word:  wording.Event,
	}
	sup, err := supervisor.Open(cfg)
	must(t, err)
	t.Cleanup(func() { sup.Close() })

	r := &rig{t: t, supervisor: sup, desk: desk.New(sup), socket: filepath.Join(dir, "control.sock")}
	r.desk.Name = "feature-factory"
	r.comeBack()
	openOffline := func(ctx context.Context, _ control.Need) (*offline.State, string, error) {
		if mistake := r.broken.Load(); mistake != nil {
			return nil, "", *mistake
		}
		f, err := offline.Open(ctx, cfg)
		return f, r.desk.Name, err
	}
	r.server, err = Listen(Config{Client: func(desk.Verb) (*control.Client, error) {
		return &control.Client{Socket: r.socket, Dir: repo, Role: desk.Operator, Offline: openOffline}, nil
	}})
	must(t, err)
	r.origin = "http://" + r.server.listener.Addr().String()
	r.keep(r.server.Serve)
	return r
}

// keep runs serve until the test ends, or until what it returns is called.
func (r *rig) keep(serve func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var served sync.WaitGroup
	served.Go(func() {
		if err := serve(ctx); err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(served.Wait)
	return func() {
		cancel()
		served.Wait()
	}
}

func (r *rig) comeBack() {
	l, err := control.Listen(r.socket)
	must(r.t, err)
	r.leave = r.keep(func(ctx context.Context) error { return control.Serve(ctx, l, func() desk.Desk { return r.desk }, "") })
}

// do gives a command through another door.
func (r *rig) do(c desk.Command) desk.Reply {
	r.t.Helper()
	reply, err := r.desk.Do(r.t.Context(), desk.Caller{Role: desk.Operator}, c)
	must(r.t, err)
	return reply
}

func (r *rig) start(request string) (id string) {
	r.t.Helper()
	return r.do(ask.ReadRequest(request, run.Options{}).Command).Runs[0].ID
}

func (r *rig) await(id string, is func(desk.View) bool) desk.View {
	r.t.Helper()
	limit := time.After(hangLimit)
	for {
		changed := r.desk.Changed(id)
		v := r.do(desk.Command{Verb: desk.Status, Run: id}).Runs[0]
		if is(v) {
			return v
		}
		if ended(v) {
			r.t.Fatalf("%s has ended %s: %s", id, v.Outcome, v.Reason)
		}
		select {
		case <-changed:
		case <-limit:
			r.t.Fatalf("%s has stayed so: %+v", id, v)
		}
	}
}

func showing(seq int) func(desk.View) bool {
	return func(v desk.View) bool { return v.Wait != nil && v.Wait.Seq == seq }
}

func held(v desk.View) bool  { return strings.Contains(v.Detail, "api") }
func ended(v desk.View) bool { return v.State == run.Ended }

// atLastGate returns a run that waits at pre_pr.
func (r *rig) atLastGate(idea string) desk.View {
	id := r.start("--gated " + idea)
	for seq := 1; seq < 3; seq++ {
		r.await(id, showing(seq))
		r.do(desk.Command{Verb: desk.Approve, Run: id})
	}
	return r.await(id, showing(3))
}

// wantEvents checks how many events of a type a run has had.
func (r *rig) wantEvents(id string, kind run.EventType, want int) {
	r.t.Helper()
	events, err := r.supervisor.View.Runs.Events(id, 0)
	must(r.t, err)
	got := 0
	for _, e := range events {
		if e.Type == kind {
			got++
		}
	}
	if got != want {
		r.t.Errorf("%s has %d events of type %s, want %d", id, got, kind, want)
	}
}

// An answer is a response that has been read.
type answer struct {
	status int
	header http.Header
	body   string
}

// request makes the request of a browser that has the cookie and no scripts: a POST if there is a form.
func (r *rig) request(path string, form url.Values, edits ...func(*http.Request)) answer {
	r.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.origin+path, strings.NewReader(form.Encode()))
	must(r.t, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.AddCookie(&http.Cookie{Name: "feature-factory-" + req.URL.Port(), Value: r.server.token})
	for _, edit := range edits {
		edit(req)
	}
	resp, err := http.DefaultClient.Do(req)
	must(r.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(r.t, err)
	return answer{resp.StatusCode, resp.Header, string(body)}
}

func (r *rig) want(a answer, status int, parts ...string) {
	r.t.Helper()
	for _, part := range append(parts, "") {
		if a.status != status || !strings.Contains(a.body, part) {
			r.t.Fatalf("want %d with %q, got %d:\n%.6000s", status, part, a.status, a.body)
		}
	}
}

// filled returns a form as a page would send it, with more fields in pairs.
func filled(f form, more ...string) url.Values {
	values := url.Values{"form": {f.ID()}, "key": {f.Key()}, "verb": {string(f.Verb)}, "run": {f.Run}}
	for i := 0; i < len(more); i += 2 {
		values.Set(more[i], more[i+1])
	}
	return values
}
