package supervisor_test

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
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/guard"
	"feature-factory/prime/offline"
	"feature-factory/prime/processes"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/clock/clocktest"
	"feature-factory/prime/warden"
	"feature-factory/profiles"
)

func TestMain(m *testing.M) {
	sim.Main()
	guard.Main()
	warden.Main()
	// A simulator that is built with the race detector would otherwise linger a second on exit.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	// A guard outlives a supervisor that leaves runs working, and so does the goroutine that reaps it.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("feature-factory/prime/guard.Dir.start.func1"))
}

var (
	operator = runs.Asker{Local: true, Controls: func(run.Run) bool { return true }}
	dialects = []sim.Dialect{sim.V010, sim.V08}
)

// mainScenarios are the only tests on a rig that run under -short.
var mainScenarios = []string{
	"TestARunGoesStraightThrough",
	"TestARestartReattaches",
	"TestTheUsersCheckoutIsNeverWritten",
	"TestGatesAndQuestions",
	"TestANightAtTheDailyCapPassesAndTheQueueGoesOn",
	"TestARedCheckIsRerunOnceAndThenRepairedUntilGreen",
	"TestCleaningANamedRun",
	"TestACancelWithoutTheServiceEndsTheSessionAndStartsNothing",
}

// patience is how long a test may take before it counts as stuck. No test that passes waits for it.
const patience = 10 * time.Minute

// A rig is a supervisor with a simulated Prime and one repository.
type rig struct {
	*supervisor.Supervisor
	runs  *runs.Index // of the supervisor that is open now
	t     *testing.T
	ctx   context.Context
	cfg   supervisor.Config
	clock testClock
	prime *sim.Sim
	repo  string
	log   lockedBuffer
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// A testClock is a clock that can be skipped, and that shows who waits on it.
type testClock struct {
	clocktest.Clock
	// noLongWaits keeps any wait of more than a second from ending, however slow the machine is.
	noLongWaits atomic.Bool

	mu    sync.Mutex
	waits map[time.Duration]int
}

func (c *testClock) After(d time.Duration) <-chan time.Time {
	if d > time.Second && c.noLongWaits.Load() {
		return nil
	}
	due := c.Clock.After(d)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waits == nil {
		c.waits = map[time.Duration]int{}
	}
	c.waits[d]++
	return due
}

// waitsOf returns how many waits of exactly that length have begun.
func (c *testClock) waitsOf(d time.Duration) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.waits[d]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mishaps(m ...sim.Mishap) sim.Script { return sim.Script{Default: sim.Play{Mishaps: m}} }

func newRig(t *testing.T, script sim.Script, adjust ...func(*supervisor.Config)) *rig {
	t.Helper()
	if test, _, _ := strings.Cut(t.Name(), "/"); testing.Short() && !slices.Contains(mainScenarios, test) {
		t.Skip("only the main scenarios run under -short")
	}
	t.Parallel()
	dir, err := os.MkdirTemp("/tmp", "ff-") //nolint:usetesting // t.TempDir is too long for a socket
	must(t, err)
	r := &rig{t: t}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(t.Context(), patience)
	r.repo, err = sim.NewRepo(dir)
	must(t, err)
	r.prime, err = sim.Install(filepath.Join(dir, "prime"), script)
	must(t, err)

	rules := run.DefaultRules()
	rules.SlowTracker = time.Minute // A busy machine must not change the order of runs.
	// Otherwise the service would watch the pull requests of a remote that is named github.com.
	rules.Pull.Quiet = 24 * time.Hour
	rules.NudgeAfter = 100 * time.Millisecond
	rules.ProviderRetry = 10 * time.Millisecond
	rules.Recheck = 20 * time.Millisecond
	rules.FreeTry = time.Hour // A test says when a run is tried again.
	// A slow machine must not have a prompt taken for lost.
	rules.Delivery = patience
	r.cfg = supervisor.Config{Rules: rules, Clock: &r.clock, Log: slog.New(slog.NewTextHandler(&r.log, nil))}
	r.cfg.Settings.Machine = settings.Machine{
		Dir:     statedir.Dir{Path: filepath.Join(dir, "state"), Sockets: filepath.Join(dir, "sockets")},
		Environ: append(sim.Env(), "HOME="+dir, "PATH="+os.Getenv("PATH"), "GORACE="+os.Getenv("GORACE"), "TMPDIR="+dir),
		ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist },
	}
	// Git may reach folders and the test's own servers, but no host that an origin is named after.
	r.cfg.Settings.Environ = append(r.cfg.Settings.Environ, "GIT_ALLOW_PROTOCOL=file:http")
	r.cfg.Settings.Settings = settings.Settings{
		Prime:    r.prime.Exe,
		Confine:  settings.Confine{Off: true},
		MaxRuns:  2,
		Repos:    []settings.Repo{{Path: r.repo}},
		Profiles: profiles.Builtin(),
	}
	for _, change := range adjust {
		change(&r.cfg)
	}
	must(t, os.Mkdir(r.cfg.Settings.Dir.Path, 0o700))
	r.open()
	t.Cleanup(func() {
		r.Close()
		r.prime.Close()
		cancel()
		if t.Failed() {
			t.Log(r.log.String())
		}
		os.RemoveAll(dir)
	})
	return r
}

func inDialects(t *testing.T, script sim.Script, test func(*testing.T, *rig), adjust ...func(*supervisor.Config)) {
	t.Helper()
	t.Parallel()
	for _, dialect := range dialects {
		spoken := script
		spoken.Dialect = dialect
		t.Run(string(dialect), func(t *testing.T) { test(t, newRig(t, spoken, adjust...)) })
	}
}

func (r *rig) open() {
	r.t.Helper()
	var err error
	r.Supervisor, err = supervisor.Open(r.cfg)
	must(r.t, err)
	r.runs = r.View.Runs
}

func (r *rig) restart() {
	r.t.Helper()
	r.whileDown(func() {})
}

// offline returns the runs as a command finds them while the service is down. The caller must close the result.
func (r *rig) offline() *offline.State {
	r.t.Helper()
	f, err := offline.Open(r.ctx, r.cfg)
	must(r.t, err)
	must(r.t, f.Unread)
	return f
}

func (r *rig) pause() {
	r.t.Helper()
	must(r.t, r.Commands.Pause(run.Principal{}, ""))
}

// unpause ends a pause. Unlike `resume all`, it ends no hold.
func (r *rig) unpause() {
	r.t.Helper()
	must(r.t, r.Admitter.Scheduler.Unpause())
}

// admitted returns the run of an ask that must not have been refused.
func (r *rig) admitted(result admission.Result, err error) run.Run {
	r.t.Helper()
	must(r.t, err)
	return result.Run
}

// now returns a run as it is now.
func (r *rig) now(id string) run.Run {
	r.t.Helper()
	got, err := r.runs.Get(id)
	must(r.t, err)
	return got
}

// eventually waits for something that gives no signal.
func (r *rig) eventually(done func() bool) {
	r.t.Helper()
	for !done() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-r.ctx.Done():
			r.t.Fatal("what the test waits for has not happened")
		}
	}
}

// skipUntil lets time pass quickly for a run that has a session, until done accepts the run or it has ended.
// It skips a little before each poll, since a long gap between two polls is taken for a machine that has slept.
func (r *rig) skipUntil(id string, done func(run.Run) bool) {
	r.t.Helper()
	for {
		if got := r.now(id); done(got) || got.State == run.Ended {
			return
		}
		r.clock.Skip(15 * time.Second)
		skipped := r.clock.Now()
		r.eventually(func() bool {
			got := r.now(id)
			return !got.HoldsSlot() || got.Session().Observed.After(skipped)
		})
	}
}

// whileDown stops the supervisor, lets something happen, and starts another.
func (r *rig) whileDown(happen func()) {
	r.t.Helper()
	must(r.t, r.Close())
	happen()
	r.open()
}

func submission(request string, o run.Options) admission.Submission {
	if ref, ok := factory.ParseReference(request); ok {
		return admission.Submission{Reference: ref, Options: o}
	}
	return admission.Submission{Text: request, Options: o}
}

func (r *rig) start(request string, o run.Options) string {
	r.t.Helper()
	return r.admitted(r.Admitter.Start(r.ctx, operator, submission(request, o))).ID
}

func (r *rig) command(id string, in run.Input) {
	r.t.Helper()
	_, err := r.Commands.Apply(operator, id, in)
	must(r.t, err)
}

func (r *rig) resume(id string) {
	r.t.Helper()
	_, err := r.Admitter.Resume(r.ctx, operator, id, "")
	must(r.t, err)
}

// until returns the run as soon as it satisfies ok, or has ended.
func (r *rig) until(id string, ok func(run.Run) bool) run.Run {
	r.t.Helper()
	for {
		changed, anyChanged := r.runs.Changed(id), r.runs.Changed("")
		got, err := r.runs.Get(id)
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
	for _, path := range []string{r.View.Dir.Socket(got), processes.TempDir(id, r.cfg.Settings.Environ)} {
		if _, err := os.Stat(path); err == nil {
			r.t.Errorf("%s is left", path)
		}
	}
	return got
}

func (r *rig) noProcesses() {
	r.t.Helper()
	r.eventually(func() bool { return len(r.prime.Live()) == 0 }) // The kernel may still be clearing one away.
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
