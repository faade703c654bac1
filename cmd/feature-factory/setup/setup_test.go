package setup

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/util/shell"
	"feature-factory/skills"
)

func TestSetupTwiceThenUndo(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.agent("claude", "")
	m.agent("codex", "")
	empty, repo := m.snapshot(m.home), m.snapshot(m.repo)

	m.contains(m.setup(), ".gitignore", `"resolve"`, "restart its daemon", "repowire peer new")
	once := m.snapshot(m.home)
	m.must(CheckSpawn(m.getenv, m.binary))
	m.contains(once[envFile], "-rw------- ", "GH_TOKEN")
	m.contains(once[".agents/skills/"+skills.Name+"/SKILL.md"], "name: "+skills.Name)
	m.contains(once[".claude/skills/"+skills.Name+"/SKILL.md"], "name: "+skills.Name)
	m.contains(m.calls(),
		"claude mcp add --scope user feature-factory -- BINARY mcp\ncodex mcp add feature-factory -- BINARY mcp\n")
	if c, err := config.Load(filepath.Join(m.home, configFile)); err != nil || len(c.Repos) != 1 || c.Repos[0].Path != m.repo {
		t.Errorf("repositories: %v, %v", c.Repos, err)
	}
	if env, err := config.ReadEnv(filepath.Join(m.home, envFile)); err != nil || len(env) > 0 {
		t.Errorf("the template sets %q, %v", env, err)
	}
	paths, err := config.Locate(m.getenv)
	m.must(err)
	if !InSpawnDir(SpawnDir(paths)) || InSpawnDir(m.repo) {
		t.Error("the spawn folder must be marked, and the repository must not")
	}

	m.contains(m.setup(), "Nothing to change.")
	if diff := cmp.Diff(once, m.snapshot(m.home)) + m.calls(); diff != "" {
		t.Errorf("a second setup: %s", diff)
	}

	m.undo()
	m.contains(m.calls(), "claude mcp remove --scope user feature-factory\ncodex mcp remove feature-factory\n")
	m.contains(m.undo(), "Nothing to change.")
	if diff := cmp.Diff(empty, m.snapshot(m.home)) + cmp.Diff(repo, m.snapshot(m.repo)); diff != "" {
		t.Errorf("after undo: %s", diff)
	}
}

func TestOnlyYesChangesAnything(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.agent("claude", "")
	m.contains(m.run(Options{DryRun: true, Yes: true}), "would", repowireFile)
	for _, answer := range []string{"\n", "n\n", "yes but\n"} {
		m.contains(m.run(Options{In: strings.NewReader(answer)}), "Nothing was changed.")
	}
	if _, err := m.try(Options{In: strings.NewReader("")}); err == nil || !strings.Contains(err.Error(), "--yes") {
		t.Errorf("without an answer: %v", err)
	}
	files := m.snapshot(m.home)
	if calls := m.calls(); len(files) != 1 || calls != "" {
		t.Errorf("made %v, and ran %q", files, calls)
	}
	m.run(Options{In: strings.NewReader(" Y\r\n")})
	m.must(CheckSpawn(m.getenv, m.binary))
}

// An answerAfter is a user who does something while the question is open, and then says yes.
type answerAfter func()

func (f answerAfter) Read(p []byte) (int, error) {
	f()
	return copy(p, "y\n"), io.EOF
}

func TestEditWhileAskingIsKept(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	_, err := m.try(Options{In: answerAfter(func() { m.write(envFile, "A=1\n") })})
	if err == nil || !strings.Contains(err.Error(), "changed meanwhile") || m.read(envFile) != "A=1\n" {
		t.Errorf("got %v, and %q", err, m.read(envFile))
	}
}

func TestEditedFilesOutliveSetupAndUndo(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.setup()
	skill := ".agents/skills/" + skills.Name + "/SKILL.md"
	for _, name := range []string{envFile, configFile, skill} {
		m.write(name, m.read(name)+"# mine\n")
	}
	m.enter("other/shop")
	m.setup()
	m.contains(m.undo(), envFile+" is kept", configFile+" is kept")
	for _, name := range []string{envFile, configFile, skill} {
		m.contains(m.read(name), "# mine")
	}
	c, err := config.Load(filepath.Join(m.home, configFile))
	if err != nil || len(c.Repos) != 2 || c.Repos[1] != (config.Repo{Path: m.repo, Name: "shop-2"}) {
		t.Errorf("repositories: %v, %v", c.Repos, err)
	}
}

func TestSetupExtendsAndRestoresOwnConfig(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const before = "max_runs:   3\n\nrepos: /src/api # first\n"
	m.write(configFile, before)
	m.setup()
	if got, want := m.read(configFile), "max_runs: 3\n\nrepos:\n  - /src/api # first\n  - "+m.repo+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	m.contains(m.read(repowireFile), "- /src/api")
	m.undo()
	if got := m.read(configFile); got != before {
		t.Errorf("after undo: %q", got)
	}
}

func TestSetupOutsideARepository(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.must(os.RemoveAll(m.repo + "/.git"))
	m.contains(m.setup(), "No repository was added")
	m.must(CheckSpawn(m.getenv, m.binary))
}

func TestSetupAsksForBubblewrapWhereItIsNeeded(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	if said := m.setup(); strings.Contains(said, "install bubblewrap") != (runtime.GOOS == "linux") {
		t.Errorf("without bubblewrap, setup says:\n%s", said)
	}
	m.agent("bwrap", "")
	if said := m.setup(); strings.Contains(said, "bubblewrap") {
		t.Errorf("with bubblewrap, setup says:\n%s", said)
	}
}

func TestAgents(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.env["XDG_STATE_HOME"] = m.home + "/state"
	m.agent("claude", "echo not logged in; exit 1")
	for _, name := range []string{"codex", "opencode", "prime-agent"} {
		m.agent(name, "")
	}
	m.write(".codex/config.toml", "[mcp_servers.feature-factory]\ncommand = 'mine'\n")
	add := " feature-factory -- env XDG_STATE_HOME=" + m.home + "/state BINARY mcp\n"
	expect := func(when, want string) {
		t.Helper()
		if got := m.calls(); got != want {
			t.Errorf("%s: ran\n%swant\n%s", when, got, want)
		}
	}

	m.contains(m.setup(), "codex already has", "Could not run claude mcp add", "not logged in",
		"by hand: in "+m.home+"/.claude.json", shell.Quote(m.binary)+" mcp\n")
	expect("first", "claude mcp add --scope user"+add+"opencode mcp add"+add+"prime-agent mcp add"+add)

	m.agent("claude", "")
	m.setup()
	expect("retry", "claude mcp add --scope user"+add)

	m.binary = "/moved/feature-factory"
	m.write(".claude.json", "{}")
	m.setup()
	expect("moved", "claude mcp add --scope user"+add+"opencode mcp add"+add+
		"prime-agent mcp remove feature-factory\nprime-agent mcp add"+add)

	m.agent("prime-agent", "echo unknown command; exit 2")
	m.contains(m.undo(), "opencode's settings by hand", "unknown command", "prime-agent's settings by hand")
	expect("undo", "prime-agent mcp remove feature-factory\n")
}

func TestARepositoryByURLIsNeitherAddedAgainNorOpenedToSpawns(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const settings = "repos: [{url: git@github.com:example/shop.git}]\n"
	m.write(configFile, settings)
	m.must(exec.Command("git", "-C", m.repo, "remote", "add", "origin", "https://github.com/Example/shop").Run())
	m.contains(m.setup(), "its origin is served as shop")
	paths, err := config.Locate(m.getenv)
	m.must(err)
	allowed := m.repowire().list(allowedPaths)
	if diff := cmp.Diff(settings, m.read(configFile)) + cmp.Diff([]string{SpawnDir(paths)}, allowed); diff != "" {
		t.Error(diff)
	}
	m.contains(m.setup(), "Nothing to change.")

	m.enter("other/shop")
	m.contains(m.setup(), "serve "+m.repo+" as shop-2")
	if c, err := config.Load(paths.Config); err != nil || len(c.Repos) != 2 {
		t.Errorf("repositories: %v, %v", c.Repos, err)
	}
}
