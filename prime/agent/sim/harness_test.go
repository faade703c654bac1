package sim_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
)

func TestMain(m *testing.M) {
	sim.Main()
	os.Exit(m.Run())
}

type object = map[string]any

// A rig is one simulator, one repository and one session. It speaks raw JSON,
// because the traps lie where a careful client never goes.
type rig struct {
	*testing.T
	*sim.Sim
	ctx                context.Context
	repo, socket, file string
	session            string
	env                []string // Sessions get these variables besides sim.Env.
	daemon             int      // It is the daemon's pid.
	passed             int      // The method next has passed this many entries of the ledger.
}

var commandID atomic.Int64

func bothDialects(t *testing.T, test func(t *testing.T, d sim.Dialect)) {
	t.Helper()
	for _, d := range []sim.Dialect{sim.V010, sim.V08} {
		t.Run(string(d), func(t *testing.T) {
			t.Parallel()
			test(t, d)
		})
	}
}

// skipIfShort is for the tests that start a simulator for each row of a long table.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it starts many simulators")
	}
}

func mishaps(m ...sim.Mishap) sim.Play { return sim.Play{Mishaps: m} }

func install(t *testing.T, script sim.Script) *rig {
	t.Helper()
	dir, err := os.MkdirTemp("", "sim") //nolint:usetesting // a socket's path must be short
	r := &rig{T: t, socket: filepath.Join(dir, "d.sock"), file: filepath.Join(dir, "session.jsonl")}
	r.check(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	r.Sim, err = sim.Install(filepath.Join(dir, "prime"), script)
	r.check(err)
	t.Cleanup(r.Close)
	r.repo, err = sim.NewRepo(dir)
	r.check(err)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute) // The limit only turns a hang into a failure.
	t.Cleanup(cancel)
	r.ctx = ctx
	return r
}

// setup leaves a session ready for its first prompt.
func setup(t *testing.T, script sim.Script) *rig {
	t.Helper()
	r := install(t, script)
	r.boot()
	r.create(object{})
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Fatalf("got %.300v, want %v", fmt.Sprint(got), want)
	}
}

func (r *rig) contains(got, want string) {
	r.Helper()
	if !strings.Contains(got, want) {
		r.Fatalf("got %.600q, want it to contain %q", got, want)
	}
}

func (r *rig) boot() {
	r.Helper()
	cmd := exec.Command(r.Exe, "--mode", "daemon", "--daemon-socket", r.socket)
	cmd.Stderr = os.Stderr
	r.check(cmd.Start())
	go func() { _ = cmd.Wait() }()
	r.daemon = r.next(sim.Listening).PID
}

type response struct {
	ID, Type, Error string
	Data, ErrorInfo object
}

// send returns a response with the error "EOF" if the connection closes first.
func (r *rig) send(id string, command object) response {
	r.Helper()
	conn, err := net.Dial("unix", r.socket)
	r.check(err)
	defer conn.Close()
	deadline, _ := r.ctx.Deadline()
	r.check(conn.SetDeadline(deadline))
	command["activeSessionId"] = r.session
	r.check(json.NewEncoder(conn).Encode(object{
		"type": "command", "id": id, "clientId": "test", "command": command,
		"protocol": object{"name": "prime-agent.daemon", "version": 7},
	}))
	for lines := bufio.NewReader(conn); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return response{Error: err.Error()}
		}
		if resp := (response{}); json.Unmarshal(line, &resp) == nil && resp.ID == id {
			return resp
		}
	}
}

func (r *rig) do(command object) response {
	r.Helper()
	return r.send(fmt.Sprint(commandID.Add(1)), command)
}

func (r *rig) call(kind string) response { return r.do(object{"type": kind}) }

func (r *rig) create(config object) response {
	r.Helper()
	env := map[string]string{}
	for _, v := range append(sim.Env(), r.env...) {
		name, value, _ := strings.Cut(v, "=")
		env[name] = value
	}
	config["cwd"] = r.repo
	resp := r.do(object{"type": "create", "sessionPath": r.file, "config": config, "launchEnv": env})
	if resp.Error == "" {
		r.session = resp.Data["activeSessionId"].(string)
	}
	return resp
}

func (r *rig) prompt(text string) response { return r.do(object{"type": "prompt", "message": text}) }

// say prompts, and returns the driver's words once it is idle.
func (r *rig) say(text string) string {
	r.Helper()
	r.equal(r.do(object{"type": "prompt", "message": text, "streamingBehavior": "steer"}).Error, "")
	return r.next(sim.Idle).Text
}

// next returns the first entry of a kind after the one it last returned.
func (r *rig) next(kind sim.Event) sim.Entry {
	r.Helper()
	read := 0
	e, err := r.Await(r.ctx, func(e sim.Entry) bool {
		read++
		return read > r.passed && e.Kind == kind
	})
	if err != nil {
		r.Fatalf("await %s: %v", kind, err)
	}
	r.passed = read
	return e
}

func (r *rig) count(match func(sim.Entry) bool) (n int) {
	r.Helper()
	entries, err := r.Ledger()
	r.check(err)
	for _, e := range entries {
		if match(e) {
			n++
		}
	}
	return n
}

func wasted(e sim.Entry) bool { return e.Waste != "" || e.Kind == sim.SecondDriver }

// until polls for what leaves no mark in the ledger.
func (r *rig) until(done func() bool) {
	r.Helper()
	for !done() {
		r.check(r.ctx.Err())
		time.Sleep(5 * time.Millisecond)
	}
}

func (r *rig) read(elem ...string) string {
	r.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	r.check(err)
	return string(data)
}

func (r *rig) git(dir string, args ...string) string {
	r.Helper()
	out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput()
	if err != nil {
		r.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

const (
	request   = "/skill:feature --autonomous 42"
	completed = "Run 42 is completed: https://github.com/example/shop/pull/"
	live      = ".factory-sandboxes/42/.factory/42"
)
