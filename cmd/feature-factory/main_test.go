package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"github.com/rogpeppe/go-internal/testscript"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/agent"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/guard"
	"feature-factory/prime/util/sleep"
	"feature-factory/prime/warden"
)

func TestMain(m *testing.M) {
	sim.Main()
	guard.Main()
	warden.Main()
	testscript.Main(m, map[string]func(){"feature-factory": main})
}

// shortScripts are the scripts that run under -short. They cover usage, whole runs and gates.
var shortScripts = []string{"testdata/script/usage.txtar", "testdata/script/run.txtar", "testdata/script/gates.txtar"}

// TestScripts runs each script in a repository named shop, with a home of its
// own, no mesh, and a simulated Prime that plays the script's prime.json.
func TestScripts(t *testing.T) {
	t.Parallel()
	type scriptCommand = func(*testscript.TestScript, bool, []string)
	on := func(do func(*machine, *testscript.TestScript, []string)) scriptCommand {
		return func(ts *testscript.TestScript, _ bool, args []string) {
			do(ts.Value(machineKey{}).(*machine), ts, args)
		}
	}
	scripts, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	if testing.Short() {
		scripts = shortScripts
	}
	testscript.Run(t, testscript.Params{
		Files: scripts, Setup: newMachine, RequireExplicitExec: true,
		Cmds: map[string]scriptCommand{
			"ff": on((*machine).run), "start": on((*machine).start), "finish": on((*machine).finish),
			"until": on((*machine).until), "prime": on((*machine).simulator), "service": on((*machine).service),
			"sandbox": on((*machine).sandbox),
		},
	})
}

type machineKey struct{}

// A machine is what one script runs on.
type machine struct {
	ctx     context.Context // Its deadline turns a hang into a failure.
	env     []string
	paths   config.Paths
	prime   *sim.Sim
	started map[string]*exec.Cmd
}

func newMachine(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, "home")
	var script sim.Script
	if data, err := os.ReadFile(filepath.Join(env.WorkDir, "prime.json")); err == nil {
		if err := json.Unmarshal(data, &script); err != nil {
			return err
		}
	}
	m := &machine{started: map[string]*exec.Cmd{}}
	var err error
	if env.Cd, err = sim.NewRepo(env.WorkDir); err != nil {
		return err
	}
	if m.prime, err = sim.Install(filepath.Join(env.WorkDir, "prime"), script); err != nil {
		return err
	}
	noMesh := httptest.NewServer(http.NotFoundHandler())
	env.Defer(noMesh.Close)
	// Every process of the script inherits this mark, by which it is found and ended afterwards. A longer
	// mark would look like a secret, and be kept from the services that commands start.
	mark := uuid.NewString()[:13]
	env.Vars = slices.Concat(env.Vars, sim.Env(), []string{
		"HOME=" + home, "PATH=" + filepath.Dir(m.prime.Exe) + ":" + env.Getenv("PATH"),
		"REPOWIRE_DAEMON_URL=" + noMesh.URL, "GORACE=atexit_sleep_ms=0", agent.Mark(mark),
	})
	if m.paths, err = config.Locate(env.Getenv); err != nil {
		return err
	}
	env.Setenv("SOCKETS", m.paths.Sockets)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	m.ctx = ctx
	m.env = env.Vars
	env.Values[machineKey{}] = m
	env.Defer(func() {
		cancel()
		if err := agent.EndMarked(context.Background(), mark); err != nil {
			env.T().Fatal(err)
		}
		m.prime.Close()
		os.RemoveAll(m.paths.Sockets)
	})
	// The scripts must pass without bubblewrap.
	return errors.Join(
		os.MkdirAll(filepath.Dir(m.paths.Config), 0o700),
		os.WriteFile(m.paths.Config, []byte("confine: off\n"), 0o600))
}

func checkExit(ts *testscript.TestScript, err error, want string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit code %d, want %s", got, want)
	}
}

// ff CODE ARG... runs the program, which must exit with that code.
func (m *machine) run(ts *testscript.TestScript, args []string) {
	checkExit(ts, ts.Exec("feature-factory", args[1:]...), args[0])
}

// start NAME ARG... starts the program, which writes all it says to $WORK/NAME.
func (m *machine) start(ts *testscript.TestScript, args []string) {
	out, err := os.Create(filepath.Join(ts.Getenv("WORK"), args[0]))
	ts.Check(err)
	defer out.Close()
	cmd := exec.CommandContext(m.ctx, "feature-factory", args[1:]...)
	cmd.Dir = ts.MkAbs(".")
	cmd.Env = m.env
	cmd.Stdout = out
	cmd.Stderr = out
	ts.Check(cmd.Start())
	m.started[args[0]] = cmd
}

// finish NAME CODE waits for a started program to exit with that code. For 130 it sends Ctrl-C first.
func (m *machine) finish(ts *testscript.TestScript, args []string) {
	cmd := m.started[args[0]]
	if args[1] == strconv.Itoa(exitInterrupted) {
		ts.Check(cmd.Process.Signal(os.Interrupt))
	}
	err := cmd.Wait()
	ts.Logf("%s", ts.ReadFile(filepath.Join(ts.Getenv("WORK"), args[0])))
	checkExit(ts, err, args[1])
}

// until NAME PATTERN waits for a started program to say something.
func (m *machine) until(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[1])
	path := filepath.Join(ts.Getenv("WORK"), args[0])
	for !pattern.MatchString(ts.ReadFile(path)) {
		if sleep.For(m.ctx, 10*time.Millisecond) != nil {
			ts.Fatalf("no match in:\n%s", ts.ReadFile(path))
		}
	}
}

// prime await KIND [ID] waits for an entry of the simulator's ledger, and prime
// release ID ends a hold. prime ledger prints the ledger, and prime live the
// number of its processes.
func (m *machine) simulator(ts *testscript.TestScript, args []string) {
	var lines []string
	args = append(args, "") // The ID is optional.
	switch args[0] {
	case "await":
		_, err := m.prime.Await(m.ctx, sim.Is(sim.Event(args[1]), args[2]))
		ts.Check(err)
	case "release":
		ts.Check(m.prime.Release(args[1]))
	case "live":
		lines = []string{strconv.Itoa(len(m.prime.Live()))}
	case "ledger":
		entries, err := m.prime.Ledger()
		ts.Check(err)
		for _, e := range entries {
			lines = append(lines, strings.Join(append([]string{string(e.Kind), e.Text, string(e.Config)}, e.Env...), " "))
		}
	default:
		ts.Fatalf("unknown: prime %s", args[0])
	}
	_, err := ts.Stdout().Write([]byte(strings.Join(lines, "\n") + "\n"))
	ts.Check(err)
}

// service up waits for the service, service stop ends it, and service down checks that none runs.
func (m *machine) service(ts *testscript.TestScript, args []string) {
	client := &control.Client{Socket: m.paths.Control()}
	info, err := client.Info(m.ctx)
	switch args[0] {
	case "up":
		for errors.Is(err, control.ErrNoService) {
			ts.Check(sleep.For(m.ctx, 10*time.Millisecond))
			_, err = client.Info(m.ctx)
		}
		ts.Check(err)
	case "down":
		if !errors.Is(err, control.ErrNoService) {
			ts.Fatalf("a service runs: pid %d, error %v", info.PID, err)
		}
	case "stop":
		ts.Check(err)
		ts.Check(syscall.Kill(info.PID, syscall.SIGTERM))
		lock := flock.New(filepath.Join(m.paths.State, "service.lock"))
		_, err := lock.TryLockContext(m.ctx, 10*time.Millisecond)
		ts.Check(errors.Join(err, lock.Close()))
	default:
		ts.Fatalf("unknown: service %s", args[0])
	}
}

// sandbox sets $SANDBOX to the sandbox with a factory id: sandbox ID.
func (m *machine) sandbox(ts *testscript.TestScript, args []string) {
	found, err := filepath.Glob(filepath.Join(m.paths.State, "runs", "*", "checkout", ".factory-sandboxes", args[0]))
	ts.Check(err)
	if len(found) != 1 {
		ts.Fatalf("%s has the sandboxes %q", args[0], found)
	}
	ts.Setenv("SANDBOX", found[0])
}
