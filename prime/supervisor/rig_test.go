package supervisor

import (
	"bytes"
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/guard"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestMain(m *testing.M) {
	sim.Main()
	guard.Main()
	// A simulator that is built with the race detector would otherwise linger a second on exit.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	// A guard outlives a supervisor that leaves runs working, and so does the goroutine that reaps it.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("feature-factory/prime/guard.Dir.start.func1"))
}

var (
	operator = Asker{Local: true, Controls: func(run.Run) bool { return true }}
	dialects = []sim.Dialect{sim.V010, sim.V08}
)

// A rig is a supervisor with a simulated Prime and one repository.
type rig struct {
	*Supervisor
	t     *testing.T
	ctx   context.Context
	cfg   Config
	prime *sim.Sim
	repo  string
	log   lockedBuffer
}

type lockedBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.Write(p)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mishaps(m ...sim.Mishap) sim.Script { return sim.Script{Default: sim.Play{Mishaps: m}} }

func newRig(t *testing.T, script sim.Script, adjust ...func(*Config)) *rig {
	t.Helper()
	t.Parallel()
	dir, err := os.MkdirTemp("/tmp", "ff-") //nolint:usetesting // t.TempDir is too long for a socket
	must(t, err)
	r := &rig{t: t}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(t.Context(), 2*time.Minute)
	r.repo, err = sim.NewRepo(dir)
	must(t, err)
	r.prime, err = sim.Install(filepath.Join(dir, "prime"), script)
	must(t, err)

	rules := run.DefaultRules()
	rules.Pull.Quiet = 24 * time.Hour // or it would watch the pull requests of a remote that is named github.com
	rules.NudgeAfter, rules.ProviderRetry = 100*time.Millisecond, 10*time.Millisecond
	rules.Recheck = 20 * time.Millisecond
	rules.FreeTry = time.Hour // a test says when a run is tried again
	r.cfg = Config{
		StateDir: filepath.Join(dir, "state"), SocketDir: filepath.Join(dir, "sockets"),
		Settings: Settings{Prime: r.prime.Exe, MaxRuns: 2, Repos: []Repo{{Path: r.repo}}, Profiles: profiles.Builtin()},
		Rules:    rules, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Environ: append(sim.Env(), "HOME="+dir, "PATH="+os.Getenv("PATH"), "GORACE="+os.Getenv("GORACE"), "TMPDIR="+dir),
		ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist },
	}
	for _, change := range adjust {
		change(&r.cfg)
	}
	must(t, os.Mkdir(r.cfg.StateDir, 0o700))
	r.open()
	t.Cleanup(func() {
		r.Close()
		r.prime.Close()
		if cancel(); t.Failed() {
			t.Log(r.log.String())
		}
		os.RemoveAll(dir)
	})
	return r
}

func inDialects(t *testing.T, script sim.Script, test func(*testing.T, *rig), adjust ...func(*Config)) {
	t.Helper()
	t.Parallel()
	for _, script.Dialect = range dialects {
		script := script
		t.Run(string(script.Dialect), func(t *testing.T) { test(t, newRig(t, script, adjust...)) })
	}
}

func (r *rig) open() {
	r.t.Helper()
	var err error
	r.Supervisor, err = Open(r.cfg)
	must(r.t, err)
}

// whileDown stops the supervisor, lets something happen, and starts another.
func (r *rig) whileDown(happen func()) {
	r.t.Helper()
	must(r.t, r.Close())
	happen()
	r.open()
}

func order(request string, o run.Options) Order {
	if ref, ok := factory.ParseReference(request); ok {
		return Order{Reference: ref, Options: o}
	}
	return Order{Text: request, Options: o}
}

func (r *rig) start(request string, o run.Options) string {
	r.t.Helper()
	started, _, err := r.Start(r.ctx, operator, order(request, o))
	must(r.t, err)
	return started.ID
}

func (r *rig) command(id string, in run.Input) {
	r.t.Helper()
	_, err := r.Command(operator, id, in)
	must(r.t, err)
}

func (r *rig) resume(id string) {
	r.t.Helper()
	_, _, err := r.Resume(r.ctx, operator, id, "")
	must(r.t, err)
}

// until returns the run as soon as it satisfies ok, or has ended.
func (r *rig) until(id string, ok func(run.Run) bool) run.Run {
	r.t.Helper()
	for {
		changed, anyChanged := r.Changed(id), r.Changed("")
		got, err := r.Get(id)
		must(r.t, err)
		if ok(got) || got.State == run.Ended {
			return got
		}
		select {
		case <-changed:
		case <-anyChanged:
		case <-r.ctx.Done():
			r.t.Fatalf("stuck: %+v", got)
		}
	}
}

func (r *rig) waiting(id string, seq int) run.Wait {
	r.t.Helper()
	got := r.until(id, func(got run.Run) bool { return got.State == run.Waiting && got.Wait.Seq == seq })
	if got.State != run.Waiting {
		r.t.Fatalf("ended before wait %d: %+v", seq, got.End)
	}
	return got.Wait
}

// ends waits for a run's end, and checks it and what every end must leave true.
func (r *rig) ends(id string, outcome run.Outcome, reason string) run.Run {
	r.t.Helper()
	got := r.until(id, func(run.Run) bool { return false })
	if got.End.Outcome != outcome || !strings.Contains(got.End.Reason, reason) {
		r.t.Fatalf("ended %s (%s), want %s (%s)", got.End.Outcome, got.End.Reason, outcome, reason)
	}
	for _, e := range r.ledger("") {
		if e.Waste != "" || e.Kind == sim.SecondDriver {
			r.t.Errorf("a promise was broken: %+v", e)
		}
	}
	for _, path := range []string{r.Socket(got), tempDir(got, r.cfg.Environ)} {
		if _, err := os.Stat(path); err == nil {
			r.t.Errorf("%s is left", path)
		}
	}
	return got
}

func (r *rig) noProcesses() {
	r.t.Helper()
	// The kernel may still be clearing one away, and gives no signal of that.
	for len(r.prime.Live()) > 0 {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-r.ctx.Done():
			r.t.Fatalf("processes are left: %v", r.prime.Live())
		}
	}
}

func (r *rig) await(kind sim.Event, factoryID string) sim.Entry {
	r.t.Helper()
	entry, err := r.prime.Await(r.ctx, sim.Is(kind, factoryID))
	must(r.t, err)
	return entry
}

// ledger returns what the simulator saw of one kind, or with "" of all.
func (r *rig) ledger(kind sim.Event) []sim.Entry {
	r.t.Helper()
	entries, err := r.prime.Ledger()
	must(r.t, err)
	return slices.DeleteFunc(entries, func(e sim.Entry) bool { return kind != "" && e.Kind != kind })
}

// prompted checks how each prompt that reached Prime begins.
func (r *rig) prompted(want ...string) {
	r.t.Helper()
	var got []string
	for _, e := range r.ledger(sim.Prompt) {
		got = append(got, e.Text)
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		r.t.Errorf("prompts %q, want %q", got, want)
	}
}

const (
	request = "/skill:feature --autonomous --base main 42"
	nudge   = "The feature run has work left."
)

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}
