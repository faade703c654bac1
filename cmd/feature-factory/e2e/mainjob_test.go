package e2e

import (
	"bufio"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

const completedAck = `^ff-[0-9a-f]{8} completed: https://\S+/pull/\d+\n` +
	`draft PR from feature/\S+; \d slices?; (validator GO; )?\w+, [\d.]+k tokens, \$\d+\.\d\d; full report: (/.+)$`

// awaitText returns the agent's first unread message that matches the pattern.
func awaitText(tb testing.TB, a *meshsim.Agent, pattern string) meshsim.Frame {
	tb.Helper()
	re := regexp.MustCompile(pattern)
	frame, err := a.Await(patient(tb), func(f meshsim.Frame) bool { return re.MatchString(f.Text) })
	if err != nil {
		tb.Fatalf("no message matches %q among %+v", pattern, a.Received())
	}
	return frame
}

// awaitAck returns the pushed answer to an ask, which must match the pattern.
func awaitAck(tb testing.TB, a *meshsim.Agent, id, pattern string) string {
	tb.Helper()
	_, reply, _ := strings.Cut(awaitText(tb, a, `^\[ack #`+id+` from @feature-factory\] `).Text, "] ")
	captured(tb, reply, pattern)
	return reply
}

// captured returns the last group of a pattern that text must match.
func captured(tb testing.TB, text, pattern string) string {
	tb.Helper()
	groups := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if groups == nil {
		tb.Fatalf("got:\n%s\nwant %q", text, pattern)
	}
	return groups[len(groups)-1]
}

// wantNoSockets checks that the service's own socket is the only one under the directories.
func (r *rig) wantNoSockets(dirs ...string) {
	r.tb.Helper()
	for _, dir := range dirs {
		must(r.tb, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err == nil && strings.Contains(d.Name(), ".sock") && path != r.paths.Control() {
				r.tb.Errorf("%s is left", path)
			}
			return err
		}))
	}
}

// wantOneTidyRun checks that one prompt did all the work and left nothing, and returns that prompt.
func (r *rig) wantOneTidyRun() string {
	r.tb.Helper()
	ledger, err := r.prime.Ledger()
	must(r.tb, err)
	var prompts []string
	for _, e := range ledger {
		if e.Waste != "" || e.Kind == primesim.SecondDriver {
			r.tb.Errorf("spent in vain: %+v", e)
		}
		if e.Kind == primesim.Prompt {
			prompts = append(prompts, e.Text)
		}
	}
	if r.wantNoProcesses(); len(prompts) != 1 {
		r.tb.Fatalf("prompts: %q", prompts)
	}
	r.wantNoSockets(r.paths.Sockets)
	return prompts[0]
}

func TestMainJobWithATicket(t *testing.T) {
	t.Parallel()
	daemon := meshtest.Start(t, meshtest.Options{})
	r := newRig(t, primesim.Script{Default: primesim.Play{Git: true, Mishaps: []primesim.Mishap{{At: "merge-api", Kind: primesim.Hold}}}}, daemon.Endpoint())
	r.serve()
	awaitPeer(t, daemon.Endpoint())
	agent := daemon.MCP(t, r.repo)
	socket := agent.Socket(t)

	id, err := agent.Ask(patient(t), "feature-factory", "--notify all SHOP-42")
	must(t, err)
	started := awaitText(t, socket, "").Text
	run := captured(t, started, `^(ff-[0-9a-f]{8}) started: "SHOP-42" in shop, from main, autonomous, up to 6h and \$100\.00$`)
	awaitText(t, socket, `^`+run+` working: build \d/3, api.* \(\w+, \$\d+\.\d\d\)$`)
	must(t, r.prime.Release("shop-42"))
	ack := awaitAck(t, socket, id, `^`+run+` `)
	_, err = os.Stat(captured(t, ack, completedAck))
	must(t, err)
	captured(t, r.wantOneTidyRun(), `^/skill:feature --autonomous --base main SHOP-42$`)

	// The answer to a later ask shows that nothing more was on its way.
	later, err := agent.Ask(patient(t), "feature-factory", "result SHOP-42")
	must(t, err)
	awaitAck(t, socket, later, `^`+run+` completed: `)
	frames := socket.Received()
	for _, f := range frames[1 : len(frames)-2] {
		captured(t, f.Text, `^`+run+` working: `)
	}
}

func TestMainJobWithALongIdeaAndNoSocket(t *testing.T) {
	t.Parallel()
	daemon := meshtest.New(t, meshtest.Options{})
	play := primesim.Play{Mishaps: []primesim.Mishap{{At: "pr", Kind: primesim.Review}}}
	r := newRig(t, primesim.Script{Dialect: primesim.V08, Default: play}, daemon.Endpoint())
	r.serve() // before there is a daemon
	daemon.Restart()
	awaitPeer(t, daemon.Endpoint())
	agent := daemon.MCP(t, filepath.Join(r.home, "notes"))

	idea := "注文をCSVで書き出す\n\n" + strings.Repeat("分析担当者は注文の一覧をダウンロードできる。文字コードは UTF-8 とし、SHA-256 を添える。\n", 150) + "以上。"
	for _, step := range [][2]string{{idea, `nothing started: .*"注文をCSVで書き出す"`}, {"run", completedAck}} {
		id, err := agent.Ask(patient(t), "feature-factory", step[0])
		must(t, err)
		reply, err := agent.Wait(patient(t), id)
		must(t, err)
		captured(t, reply.Text, step[1])
	}

	where := captured(t, r.wantOneTidyRun(), `^/skill:feature --autonomous --base main csv-\d+ 注文をCSVで書き出す\n\n(?s:.*): (?:file://)?(/.+)$`)
	got, err := os.ReadFile(strings.ReplaceAll(where, "%2D", "-"))
	must(t, err)
	if string(got) != idea {
		t.Errorf("the driver was given %d bytes for an idea of %d", len(got), len(idea))
	}
}

func TestMainJobWithATokenAndASecondServe(t *testing.T) {
	t.Parallel()
	daemon := meshtest.Start(t, meshtest.Options{Token: "mesh-token-0123456789"})
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	// Only repowire's own config says where the daemon is, and what it wants.
	must(t, os.Symlink(filepath.Join(daemon.Home, ".repowire"), filepath.Join(r.home, ".repowire")))
	r.env = slices.DeleteFunc(r.env, func(v string) bool { return strings.HasPrefix(v, "REPOWIRE_") })
	r.serve()
	awaitPeer(t, daemon.Endpoint())

	shop, err := primesim.NewRepo(t.TempDir())
	must(t, err)
	billing := filepath.Join(filepath.Dir(shop), "billing")
	must(t, os.Rename(shop, billing))
	second := r.command("serve")
	second.Dir = billing
	out, err := second.CombinedOutput()
	captured(t, string(out), `^feature-factory is already running .* It now serves: .*/billing`)
	must(t, err)

	agent := meshtest.Join(t, daemon.Endpoint(), meshsim.AgentConfig{Name: "accountant", Path: billing})
	id, err := agent.Ask(patient(t), "feature-factory", "#7")
	must(t, err)
	awaitText(t, agent, ` started: "#7" in billing`)
	awaitAck(t, agent, id, completedAck)
	r.wantOneTidyRun()
}

func TestDemo(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	r.env = []string{"HOME=" + r.home, "PATH=" + os.Getenv("PATH")}
	out := r.output("demo", "--pace", "10ms")
	scratch := captured(t, out, `The branch feature/\S+ in (.*/ff-demo-\d+)/\S+:\n  [0-9a-f]+ Revise CHANGELOG.md\n`)
	t.Cleanup(func() { os.RemoveAll(scratch) })
	captured(t, out, `(?s)Simulated: .* ack +refused: .* notify +ff-\w+ started: .* notify +ff-\w+ working: `+
		`.* notify +ff-\w+ following: its pull request is https://.* checks are red: changelog.* ack +ff-\w+ completed: https://\S+\s+was green on \w+ when it ended \(2 checks\); 1 of 3 rounds used`+
		`.*Revised in .*work left: 1\. Model calls after the end: 0\. Processes left: 0\.`)
	r.wantNoSockets(scratch)
}

func TestDemoOnTheUsersMesh(t *testing.T) {
	t.Parallel()
	daemon := meshtest.Start(t, meshtest.Options{})
	r := newRig(t, primesim.Script{}, daemon.Endpoint())
	demo := r.command("demo", "--mesh", "--pace", "10ms")
	stdout, err := demo.StdoutPipe()
	must(t, cmp.Or(err, demo.Start()))
	t.Cleanup(func() { _ = demo.Process.Signal(syscall.SIGINT) }) // it has exited, unless the test failed
	first, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	scratch := captured(t, first, ` (/\S+)/shop\n`)
	awaitPeer(t, daemon.Endpoint())

	agent := meshtest.Join(t, daemon.Endpoint(), meshsim.AgentConfig{Name: "curious"})
	complete := func() string {
		id, err := agent.Ask(patient(t), "feature-factory", "Export orders as CSV")
		must(t, err)
		return awaitAck(t, agent, id, completedAck)
	}
	captured(t, complete(), "/ff-demo-")
	must(t, demo.Process.Signal(syscall.SIGINT))
	_, err = io.Copy(io.Discard, stdout)
	must(t, cmp.Or(err, demo.Wait()))
	if _, err := os.Stat(scratch); err == nil {
		t.Errorf("the demo has left %s", scratch)
	}

	// What the daemon remembers of the demo must not keep the name from the real one.
	r.serve()
	awaitPeer(t, daemon.Endpoint())
	complete()
	r.wantOneTidyRun()
}
