package e2e

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/mesh/meshtest"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

// wantOneTidyRun checks that one prompt did all the work and left nothing, and returns that prompt.
func wantOneTidyRun(r *rig.Rig) string {
	r.TB.Helper()
	r.WantTidy()
	var prompts []string
	for _, e := range r.Ledger() {
		if e.Kind == primesim.Prompt {
			prompts = append(prompts, e.Text)
		}
	}
	if len(prompts) != 1 {
		r.TB.Fatalf("prompts: %q", prompts)
	}
	r.WantNoSockets(r.Paths.Sockets)
	return prompts[0]
}

func TestMainJobWithATicket(t *testing.T) {
	t.Parallel()
	daemon := meshtest.Start(t, meshtest.Options{})
	play := primesim.Play{Git: true, Mishaps: []primesim.Mishap{{At: "merge-api", Kind: primesim.Hold}}}
	r := rig.OnMesh(t, primesim.Script{Default: play}, daemon.Endpoint())
	r.Start()
	agent := daemon.MCP(t, r.Repo)
	socket := agent.Socket(t)

	id, err := agent.Ask(rig.Context(t), "feature-factory", "--notify all SHOP-42")
	rig.Must(t, err)
	started := rig.AwaitText(t, socket, "").Text
	run := rig.Match(t, started, `^(ff-[0-9a-f]{8}) started: "SHOP-42" in shop, from main, autonomous, up to 6h and \$100\.00$`)
	rig.AwaitText(t, socket, `^`+run+` working: build \d/3, api.* \(\w+, \$\d+\.\d\d\)$`)
	r.Release("shop-42")
	ack := rig.AwaitAck(t, socket, id, `^`+run+` `)
	_, err = os.Stat(rig.Match(t, ack, rig.CompletedAck))
	rig.Must(t, err)
	rig.Match(t, wantOneTidyRun(r), `^/skill:feature --autonomous --base main SHOP-42$`)

	// The answer to a later ask shows that nothing more was on its way.
	later, err := agent.Ask(rig.Context(t), "feature-factory", "result SHOP-42")
	rig.Must(t, err)
	rig.AwaitAck(t, socket, later, `^`+run+` completed: `)
	frames := socket.Received()
	for _, f := range frames[1 : len(frames)-2] {
		rig.Match(t, f.Text, `^`+run+` working: `)
	}
}

func TestMainJobWithALongIdeaAndNoSocket(t *testing.T) {
	t.Parallel()
	daemon := meshtest.New(t, meshtest.Options{})
	play := rig.Meeting("pr", primesim.Review)
	r := rig.OnMesh(t, primesim.Script{Dialect: primesim.V08, Default: play}, daemon.Endpoint())
	r.Serve() // The service is up before there is a daemon.
	daemon.Restart()
	rig.AwaitPeer(t, daemon.Endpoint())
	agent := daemon.MCP(t, filepath.Join(r.Home, "notes"))

	idea := "注文をCSVで書き出す\n\n" + strings.Repeat("分析担当者は注文の一覧をダウンロードできる。文字コードは UTF-8 とし、SHA-256 を添える。\n", 150) + "以上。"
	for _, step := range []struct{ ask, answer string }{
		{idea, `nothing started: .*"注文をCSVで書き出す"`},
		{"run", rig.CompletedAck},
	} {
		id, err := agent.Ask(rig.Context(t), "feature-factory", step.ask)
		rig.Must(t, err)
		reply, err := agent.Wait(rig.Context(t), id)
		rig.Must(t, err)
		rig.Match(t, reply.Text, step.answer)
	}

	prompt := wantOneTidyRun(r)
	where := rig.Match(t, prompt, `^/skill:feature --autonomous --base main csv-\d+ 注文をCSVで書き出す\n\n(?s:.*): (?:file://)?(/.+)$`)
	got, err := os.ReadFile(strings.ReplaceAll(where, "%2D", "-"))
	rig.Must(t, err)
	if string(got) != idea {
		t.Errorf("the driver was given %d bytes for an idea of %d", len(got), len(idea))
	}
}

func TestMainJobWithATokenAndASecondServe(t *testing.T) {
	t.Parallel()
	daemon := meshtest.Start(t, meshtest.Options{Token: "mesh-token-0123456789"})
	r := rig.New(t, primesim.Script{})
	// Only repowire's own config says where the daemon is, and what it wants.
	rig.Must(t, os.Symlink(filepath.Join(daemon.Home, ".repowire"), filepath.Join(r.Home, ".repowire")))
	r.Env = slices.DeleteFunc(r.Env, func(v string) bool { return strings.HasPrefix(v, "REPOWIRE_") })
	r.Serve()
	rig.AwaitPeer(t, daemon.Endpoint())

	billing := newBillingRepo(t, t.TempDir())
	second := r.Command("serve")
	second.Dir = billing
	out, err := second.CombinedOutput()
	rig.Match(t, string(out), `^feature-factory is already running .* It now serves: .*/billing`)
	rig.Must(t, err)

	agent := meshtest.Join(t, daemon.Endpoint(), meshsim.AgentConfig{Name: "accountant", Path: billing})
	id := r.Ask(agent, "#7")
	rig.AwaitText(t, agent, ` started: "#7 Issue 7" in billing`)
	rig.AwaitAck(t, agent, id, rig.CompletedAck)
	wantOneTidyRun(r)
}

// newBillingRepo makes a second repository, named billing, under dir.
func newBillingRepo(tb testing.TB, dir string) string {
	tb.Helper()
	made, err := primesim.NewRepo(dir)
	rig.Must(tb, err)
	billing := filepath.Join(filepath.Dir(made), "billing")
	rig.Must(tb, os.Rename(made, billing))
	return billing
}

func TestDemo(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	r.Env = []string{"HOME=" + r.Home, "PATH=" + os.Getenv("PATH")}
	out := r.Output("demo", "--pace", "10ms")
	scratch := rig.Match(t, out, `The branch feature/\S+ in (.*/ff-demo-\d+)/\S+:\n  [0-9a-f]+ Revise CHANGELOG.md\n`)
	t.Cleanup(func() { os.RemoveAll(scratch) })
	rig.Match(t, out, `(?s)Simulated: .* ack +refused: .* notify +ff-\w+ started: .* notify +ff-\w+ working: `+
		`.* notify +ff-\w+ following: its pull request is https://.* checks are red: changelog`+
		`.* ack +ff-\w+ completed: https://\S+\s+was green on \w+ when it ended \(2 checks\); 1 of 3 rounds used`+
		`.*Revised in .*work left: 1\. Model calls after the end: 0\. Processes left: 0\.`)
	r.WantNoSockets(scratch)
}

func TestDemoOnTheUsersMesh(t *testing.T) {
	t.Parallel()
	daemon := meshtest.Start(t, meshtest.Options{})
	r := rig.OnMesh(t, primesim.Script{}, daemon.Endpoint())
	demo := r.Command("demo", "--mesh", "--pace", "10ms")
	stdout, err := demo.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, demo.Start())
	t.Cleanup(func() { _ = demo.Process.Signal(syscall.SIGINT) }) // It has exited, unless the test has failed.
	first, err := bufio.NewReader(stdout).ReadString('\n')
	rig.Must(t, err)
	scratch := rig.Match(t, first, ` (/\S+)/shop\n`)
	rig.AwaitPeer(t, daemon.Endpoint())

	agent := meshtest.Join(t, daemon.Endpoint(), meshsim.AgentConfig{Name: "curious"})
	rig.Match(t, r.Exchange(agent, "Export orders as CSV", rig.CompletedAck), "/ff-demo-")
	rig.Must(t, demo.Process.Signal(syscall.SIGINT))
	_, err = io.Copy(io.Discard, stdout)
	rig.Must(t, err)
	rig.Must(t, demo.Wait())
	if _, err := os.Stat(scratch); err == nil {
		t.Errorf("the demo has left %s", scratch)
	}

	// What the daemon remembers of the demo must not keep the name from the real one.
	r.Start()
	r.Exchange(agent, "Export orders as CSV", rig.CompletedAck)
	wantOneTidyRun(r)
}
