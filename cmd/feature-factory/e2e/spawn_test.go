package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/cmd/feature-factory/setup"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

// A spawner is a machine that setup has been run on, with repowire and a tmux server of its own.
type spawner struct {
	*rig.Rig
	daemon *meshtest.Daemon
	socket string // of the tmux server
}

func newSpawner(t *testing.T, script primesim.Script) *spawner {
	t.Helper()
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") == "" {
		t.Skip("install tmux to test spawning")
	}
	short, err := os.MkdirTemp("/tmp", "ff-tmux-") //nolint:usetesting // On macOS, t.TempDir is too long for a socket.
	rig.Must(t, err)
	d := meshtest.New(t, meshtest.Options{
		Env:    []string{"SHELL=/bin/sh", "TMUX_TMPDIR=" + short},
		Config: map[string]any{"spawn": map[string]any{"commands": map[string]string{"pi": "pi --model 'my own' --help"}}},
	})
	socket := filepath.Join(short, fmt.Sprint("tmux-", os.Getuid()), "default")
	s := &spawner{Rig: rig.OnMesh(t, script, d.Endpoint()), daemon: d, socket: socket}
	s.SetHome(d.Home)
	t.Cleanup(func() {
		if t.Failed() {
			for pane := range strings.FieldsSeq(s.tmux("list-panes", "-a", "-F", "#{pane_id}")) {
				t.Logf("pane %s:\n%s", pane, s.screen(pane))
			}
		}
		s.KillService()
		s.tmux("kill-server")
		os.RemoveAll(short)
	})

	// A pane has only what the user's login shell gives it, and that does not find Prime.
	s.Program("pi", `printf 'the real pi got'; printf ' <%s>' "$@"; echo`)
	profile := fmt.Sprintf("export PATH='%s:%s'\n", s.Programs(), os.Getenv("PATH"))
	rig.Must(t, os.WriteFile(filepath.Join(d.Home, ".profile"), []byte(profile), 0o600))
	s.With("PATH="+filepath.Dir(s.Prime.Exe)+":"+gitOnly(s.Rig)).Output("setup", "--yes")
	s.WriteEnvFile(primesim.Env()...)
	d.Restart()
	return s
}

func (s *spawner) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-S", s.socket}, args...)...)
	cmd.Env = s.daemon.Env()
	out, _ := cmd.Output() // It fails until there is a server.
	return string(out)
}

func (s *spawner) screen(pane string) string {
	return strings.TrimSpace(s.tmux("capture-pane", "-p", "-J", "-S", "-", "-t", pane))
}

// awaitScreen waits for text in the first window of a circle's session.
func (s *spawner) awaitScreen(circle, text string) {
	s.TB.Helper()
	rig.Eventually(s.TB, fmt.Sprintf("%q in %s", text, circle), func() bool {
		return strings.Contains(s.screen(circle+":"), text)
	})
}

// awaitShell waits until that window is back at its shell.
func (s *spawner) awaitShell(circle string) {
	s.TB.Helper()
	rig.Eventually(s.TB, "the shell in "+circle, func() bool {
		return strings.HasSuffix(s.tmux("display-message", "-p", "-t", circle+":", "#{pane_current_command}"), "sh\n")
	})
}

func (s *spawner) peerNew(path, circle string, more ...string) {
	s.TB.Helper()
	args := append([]string{"peer", "new", path, "--backend", "pi", "--circle", circle}, more...)
	cmd := exec.Command(meshtest.Bin(s.TB), args...)
	cmd.Env = s.daemon.Env()
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "Spawned") {
		s.TB.Fatalf("peer new: %v\n%s", err, out)
	}
}

// wantJoined waits until the service is on the mesh, and checks its circle and its repositories.
func (s *spawner) wantJoined(circle string, repos ...string) {
	s.TB.Helper()
	rig.AwaitPeer(s.TB, s.Mesh)
	_, peers, err := repowire.Probe(rig.Context(s.TB), s.Mesh)
	rig.Must(s.TB, err)
	if !slices.ContainsFunc(peers, func(p repowire.Peer) bool { return p.Name == "feature-factory" && p.Circle == circle }) {
		s.TB.Errorf("the service is not in %s: %+v", circle, peers)
	}
	var served []string
	for _, repo := range s.Info().Repos {
		served = append(served, repo.Path)
	}
	if !slices.Equal(served, repos) {
		s.TB.Errorf("it serves %q, not %q", served, repos)
	}
}

// otherRepo makes a repository in which repowire allows a spawn, and that is not configured.
func (s *spawner) otherRepo() string {
	s.TB.Helper()
	return newBillingRepo(s.TB, s.Repo+"/nested")
}

func TestSpawnFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s := newSpawner(t, primesim.Script{Plays: map[string]primesim.Play{"43": rig.Meeting("build-api", primesim.Hold)}})
	billing := s.otherRepo()
	asker := meshtest.Join(t, s.daemon.Endpoint(), meshsim.AgentConfig{Name: "asker"})
	completes := func(id string) {
		t.Helper()
		if reply, err := asker.Wait(rig.Context(t), id); err != nil || !strings.Contains(reply.Text, " completed: https://") {
			t.Fatalf("got %+v, %v", reply, err)
		}
	}

	s.peerNew(s.Repo, "plain")
	s.awaitScreen("plain", "the real pi got <--model> <my own> <--help>")

	s.peerNew(s.Repo, "dev", "--profile", "feature-factory")
	s.wantJoined("dev", s.Repo)
	completes(s.Ask(asker, "42"))

	s.peerNew(billing, "second", "--profile", "feature-factory")
	s.awaitScreen("second", "is already running")
	s.awaitShell("second")
	s.wantJoined("dev", s.Repo, billing)

	// kill_peer stops the service, and the next one finishes its run.
	id := s.Ask(asker, "--repo shop 43")
	s.Await(primesim.Held, "43")
	peer := map[string]any{"peer_identifier": "feature-factory", "circle": "dev"}
	_, err := s.daemon.MCP(t, t.TempDir()).Call(rig.Context(t), "kill_peer", peer)
	rig.Must(t, err)
	s.awaitScreen("dev", "goes on with 1 unfinished")
	s.awaitShell("dev")
	s.Release("43")

	s.peerNew(setup.SpawnDir(s.Paths), "marked")
	s.wantJoined("marked", s.Repo)
	completes(id)
	if n := s.Count(primesim.Create); n != 2 {
		t.Errorf("two runs had %d sessions", n)
	}
}

func TestSpawnWithAnOpeningMessage(t *testing.T) {
	t.Parallel()
	s := newSpawner(t, primesim.Script{})
	billing := s.otherRepo()
	agent := s.daemon.MCP(t, t.TempDir())
	spawn := func(path, circle, message string) {
		t.Helper()
		_, err := agent.Call(rig.Context(t), "spawn_peer", map[string]any{
			"path": path, "backend": "pi", "profile": "feature-factory", "circle": circle, "message": message,
		})
		rig.Must(t, err)
	}

	idea := "Add CSV export to the orders page\n\n" +
		strings.Repeat("Keep the columns in order, née “Größe”. ", 200) + "\nDone when it downloads."
	spawn(s.Repo, "dev", idea)
	s.wantJoined("dev", s.Repo)

	// Each of these finds a service running. It must still read the whole message, or the pane's shell would run the rest.
	ran := filepath.Join(s.Home, "ran")
	spawn(billing, "second", "run: Add a receipts page\ntouch "+ran)
	replies := map[string]struct{ message, reply string }{
		"chatter":  {"Hi, thanks for joining! Standing by.", "nothing started"},
		"control":  {"cancel all", "cannot cancel a run"},
		"unserved": {"run: --repo " + s.Home + " Add a login page", "there is no repository"},
	}
	for circle, c := range replies {
		spawn(s.Repo, circle, c.message)
	}
	for circle, c := range replies {
		s.awaitScreen(circle, c.reply)
		s.awaitShell(circle)
	}
	s.awaitScreen("dev", "In reply to the opening message:\nff-")
	s.awaitScreen("second", "In reply to the opening message:\nff-")
	s.awaitShell("second")

	for repo, want := range map[string]string{s.Repo: idea, billing: "Add a receipts page\ntouch " + ran} {
		isPrompt := func(e primesim.Entry) bool {
			return e.Kind == primesim.Prompt && s.Status(rig.RunOf(e)).RepoPath == repo
		}
		prompt, err := s.Prime.Await(rig.Context(t), isPrompt)
		rig.Must(t, err)
		if report := s.Output("result", rig.RunOf(prompt)); !containsLines(report, want) {
			t.Errorf("the request was not read whole:\n%s", report)
		}
	}

	s.Configure("allow: {peers: [orchestrator]}")
	spawn(s.Repo, "stranger", "Add a wish list")
	s.awaitScreen("stranger", "only some peers may ask")
	s.Configure("# Everyone may ask again.")

	id, err := agent.Ask(rig.Context(t), "feature-factory", "--repo shop 42")
	rig.Must(t, err)
	if reply, err := agent.Wait(rig.Context(t), id); err != nil || !strings.Contains(reply.Text, " completed: https://") {
		t.Errorf("got %+v, %v", reply, err)
	}
	if _, err := os.Stat(ran); err == nil || s.Count(primesim.Create) != 3 {
		t.Errorf("a shell ran the message, or three runs had %d sessions", s.Count(primesim.Create))
	}
}

func containsLines(text, lines string) bool {
	for line := range strings.Lines(lines) {
		if !strings.Contains(text, strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}
