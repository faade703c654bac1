package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/setup"
	"feature-factory/mesh/meshtest"
	"feature-factory/mesh/repowire"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
)

// A spawner is a machine that setup has been run on, with repowire and a tmux server of its own.
type spawner struct {
	*rig
	daemon *meshtest.Daemon
	socket string // tmux's
}

func newSpawner(t *testing.T, script primesim.Script) *spawner {
	t.Helper()
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("CI") == "" {
		t.Skip("install tmux to test spawning")
	}
	short, err := os.MkdirTemp("/tmp", "ff-tmux-") //nolint:usetesting // on macOS that is too long for a socket
	must(t, err)
	d := meshtest.New(t, meshtest.Options{
		Env:    []string{"SHELL=/bin/sh", "TMUX_TMPDIR=" + short},
		Config: map[string]any{"spawn": map[string]any{"commands": map[string]string{"pi": "pi --model 'my own' --help"}}},
	})
	s := &spawner{newRig(t, script, d.Endpoint()), d, filepath.Join(short, fmt.Sprint("tmux-", os.Getuid()), "default")}
	s.moveHome(d.Home)
	t.Cleanup(func() {
		if t.Failed() {
			for pane := range strings.FieldsSeq(s.tmux("list-panes", "-a", "-F", "#{pane_id}")) {
				t.Logf("pane %s:\n%s", pane, s.screen(pane))
			}
		}
		s.stopService()
		s.tmux("kill-server")
		os.RemoveAll(short)
	})

	// A pane has only what the user's login shell gives it, and that does not find Prime.
	s.program("pi", `printf 'the real pi got'; printf ' <%s>' "$@"; echo`)
	profile := fmt.Sprintf("export PATH='%s:%s'\n", s.programs(), os.Getenv("PATH"))
	must(t, os.WriteFile(filepath.Join(d.Home, ".profile"), []byte(profile), 0o600))
	s.with("PATH="+filepath.Dir(s.prime.Exe)+":"+s.gitOnly()).output("setup", "--yes")
	must(t, os.WriteFile(s.paths.Env, []byte(strings.Join(primesim.Env(), "\n")), 0o600))
	d.Restart()
	return s
}

// moveHome gives the program another home directory.
func (r *rig) moveHome(home string) {
	r.tb.Helper()
	var err error
	r.env = append(r.env, "HOME="+home)
	r.paths, err = config.Locate(func(name string) string { return map[string]string{"HOME": home}[name] })
	must(r.tb, err)
}

func (s *spawner) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-S", s.socket}, args...)...)
	cmd.Env = s.daemon.Env()
	out, _ := cmd.Output() // nothing, until there is a server
	return string(out)
}

func (s *spawner) screen(pane string) string {
	return strings.TrimSpace(s.tmux("capture-pane", "-p", "-J", "-S", "-", "-t", pane))
}

// awaitScreen waits for text in the first window of a circle's session.
func (s *spawner) awaitScreen(circle, text string) {
	s.tb.Helper()
	meshtest.Eventually(s.tb, fmt.Sprintf("%q in %s", text, circle), func() bool { return strings.Contains(s.screen(circle+":"), text) })
}

// awaitShell waits until that window is back at its shell.
func (s *spawner) awaitShell(circle string) {
	s.tb.Helper()
	meshtest.Eventually(s.tb, "the shell in "+circle, func() bool {
		return strings.HasSuffix(s.tmux("display-message", "-p", "-t", circle+":", "#{pane_current_command}"), "sh\n")
	})
}

func (s *spawner) peerNew(path, circle string, more ...string) {
	s.tb.Helper()
	cmd := exec.Command(meshtest.Bin(s.tb), append([]string{"peer", "new", path, "--backend", "pi", "--circle", circle}, more...)...)
	cmd.Env = s.daemon.Env()
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "Spawned") {
		s.tb.Fatalf("peer new: %v\n%s", err, out)
	}
}

// joined waits for the factory, and checks its circle and its repositories.
func (s *spawner) joined(ctx context.Context, circle string, repos ...string) {
	s.tb.Helper()
	awaitPeer(s.tb, s.daemon.Endpoint())
	_, peers, err := repowire.Probe(ctx, s.daemon.Endpoint())
	must(s.tb, err)
	if !slices.ContainsFunc(peers, func(p repowire.Peer) bool { return p.Name == "feature-factory" && p.Circle == circle }) {
		s.tb.Errorf("the factory is not in %s: %+v", circle, peers)
	}
	info, err := s.client().Info(ctx)
	must(s.tb, err)
	var served []string
	for _, repo := range info.Repos {
		served = append(served, repo.Path)
	}
	if !slices.Equal(served, repos) {
		s.tb.Errorf("it serves %q, not %q", served, repos)
	}
}

// otherRepo makes a repository in which repowire allows a spawn, and that is not configured.
func (s *spawner) otherRepo() string {
	s.tb.Helper()
	made, err := primesim.NewRepo(s.repo + "/nested")
	must(s.tb, err)
	path := filepath.Join(filepath.Dir(made), "billing")
	must(s.tb, os.Rename(made, path))
	return path
}

func TestSpawnFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s := newSpawner(t, primesim.Script{Plays: map[string]primesim.Play{"43": {Mishaps: []primesim.Mishap{{At: "build-api", Kind: primesim.Hold}}}}})
	ctx, billing := patient(t), s.otherRepo()
	asker := meshtest.Join(t, s.daemon.Endpoint(), meshsim.AgentConfig{Name: "asker"})
	completes := func(id string) {
		t.Helper()
		if reply, err := asker.Wait(ctx, id); err != nil || !strings.Contains(reply.Text, " completed: https://") {
			t.Fatalf("got %+v, %v", reply, err)
		}
	}

	s.peerNew(s.repo, "plain")
	s.awaitScreen("plain", "the real pi got <--model> <my own> <--help>")

	s.peerNew(s.repo, "dev", "--profile", "feature-factory")
	s.joined(ctx, "dev", s.repo)
	id, err := asker.Ask(ctx, "feature-factory", "42")
	must(t, err)
	completes(id)

	s.peerNew(billing, "second", "--profile", "feature-factory")
	s.awaitScreen("second", "is already running")
	s.awaitShell("second")
	s.joined(ctx, "dev", s.repo, billing)

	// kill_peer stops the service, and the next one finishes its run.
	id, err = asker.Ask(ctx, "feature-factory", "--repo shop 43")
	must(t, err)
	_, err = s.prime.Await(ctx, primesim.Is(primesim.Held, "43"))
	must(t, err)
	_, err = s.daemon.MCP(t, t.TempDir()).Call(ctx, "kill_peer", map[string]any{"peer_identifier": "feature-factory", "circle": "dev"})
	must(t, err)
	s.awaitScreen("dev", "takes up 1 unfinished")
	s.awaitShell("dev")
	must(t, s.prime.Release("43"))

	s.peerNew(setup.SpawnDir(s.paths), "marked")
	s.joined(ctx, "marked", s.repo)
	completes(id)
	if n := s.counted(primesim.Create); n != 2 {
		t.Errorf("two runs had %d sessions", n)
	}
}

func (r *rig) counted(kind primesim.Event) int {
	r.tb.Helper()
	ledger, err := r.prime.Ledger()
	must(r.tb, err)
	return len(slices.DeleteFunc(ledger, func(e primesim.Entry) bool { return e.Kind != kind }))
}

func TestSpawnWithAnOpeningMessage(t *testing.T) {
	t.Parallel()
	s := newSpawner(t, primesim.Script{})
	ctx, billing, agent := patient(t), s.otherRepo(), s.daemon.MCP(t, t.TempDir())
	spawn := func(path, circle, message string) {
		t.Helper()
		_, err := agent.Call(ctx, "spawn_peer", map[string]any{"path": path, "backend": "pi", "profile": "feature-factory", "circle": circle, "message": message})
		must(t, err)
	}

	idea := "Add CSV export to the orders page\n\n" + strings.Repeat("Keep the columns in order, née “Größe”. ", 200) + "\nDone when it downloads."
	spawn(s.repo, "dev", idea)
	s.joined(ctx, "dev", s.repo)

	// These hand over at once, and must stay for messages that a shell would run.
	ran := filepath.Join(s.home, "ran")
	spawn(billing, "second", "run: Add a receipts page\ntouch "+ran)
	replies := map[string][2]string{
		"chatter":  {"Hi, thanks for joining! Standing by.", "nothing started"},
		"control":  {"cancel all", "cannot cancel a run"},
		"unserved": {"run: --repo " + s.home + " Add a login page", "there is no repository"},
	}
	for circle, c := range replies {
		spawn(s.repo, circle, c[0])
	}
	for circle, c := range replies {
		s.awaitScreen(circle, c[1])
		s.awaitShell(circle)
	}
	s.awaitScreen("dev", "In reply to the opening message:\nff-")
	s.awaitScreen("second", "In reply to the opening message:\nff-")
	s.awaitShell("second")

	for repo, want := range map[string]string{s.repo: idea, billing: "Add a receipts page\ntouch " + ran} {
		prompt, err := s.prime.Await(ctx, func(e primesim.Entry) bool { return e.Kind == primesim.Prompt && e.Repo == repo })
		must(t, err)
		if report, err := s.client().Report(ctx, strings.TrimSuffix(filepath.Base(prompt.SessionFile), ".jsonl")); err != nil || !containsLines(report.Request, want) {
			t.Errorf("the request was not read whole: %v\n%s", err, report.Request)
		}
	}

	s.configure("allow: {peers: [orchestrator]}")
	spawn(s.repo, "stranger", "Add a wish list")
	s.awaitScreen("stranger", "only some peers may ask")
	s.configure("# Everyone may ask again.")

	id, err := agent.Ask(ctx, "feature-factory", "--repo shop 42")
	must(t, err)
	if reply, err := agent.Wait(ctx, id); err != nil || !strings.Contains(reply.Text, " completed: https://") {
		t.Errorf("got %+v, %v", reply, err)
	}
	if _, err := os.Stat(ran); err == nil || s.counted(primesim.Create) != 3 {
		t.Errorf("a shell ran the message, or three runs had %d sessions", s.counted(primesim.Create))
	}
}

func containsLines(text, lines string) bool {
	return !slices.ContainsFunc(strings.Split(lines, "\n"), func(line string) bool { return !strings.Contains(text, strings.TrimSpace(line)) })
}
