package setup

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

const commented = `# my mesh
daemon:
  port: 8377 # the usual
  spawn:
    # who may start
    commands:
      claude-code: claude
      pi: "KEY=s3cret pi --fast" # tuned
    allowed_paths:
      - ~/work
      # - ~/old

# off for now
relay:
  enabled: no

logging:
  level: info
# the end
`

func TestEnablingSpawnKeepsTheUsersFile(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]string{
		"commented":     commented,
		"windows":       "\ufeff" + strings.ReplaceAll(commented, "\n", "\r\n"),
		"empty":         "",
		"only comments": "# nothing yet",
		"bare document": "# start\n---\n",
		"null spawn":    "daemon:\n  spawn: # later\n",
		"as dumped": "daemon:\n  auth_token: null\n  spawn:\n" +
			"    allowed_paths: [] # none\n    commands: {}\n    profiles: {}\n",
		"flow": "{daemon: {spawn: {commands: {pi: 'cd /x && pi'}, profiles: {pi: {fast: {args: [-f]}}}}}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.write(repowireFile, before)
			original := m.snapshot(m.home)
			own := m.repowire().scalar(piCommand)
			comments := regexp.MustCompile(`#[^\r\n]*`).FindAllString(before, -1)

			if out := m.setup(); strings.Contains(out, "s3cret") {
				t.Errorf("showed a secret:\n%s", out)
			}
			m.must(CheckSpawn(m.getenv, m.binary))
			m.contains(m.snapshot(m.home)[repowireFile], append(comments, original[repowireFile][:10])...)
			if m.read(repowireFile+".bak") != before {
				t.Error("the backup differs")
			}
			m.undo()
			if diff := cmp.Diff(original, m.snapshot(m.home)); diff != "" {
				t.Errorf("after undo: %s", diff)
			}

			m.setup()
			m.write(repowireFile, m.read(repowireFile)+"# edited\n")
			m.undo()
			after := m.read(repowireFile)
			m.contains(after, append(comments, "# edited")...)
			if m.repowire().scalar(piCommand) != own || strings.Contains(after, program) || strings.Contains(after, m.repo) {
				t.Errorf("after an edit and undo:\n%s", after)
			}
		})
	}
}

func TestSpawnSettingsAsWritten(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.binary = "/opt/my tools/feature-factory"
	m.enter("home/work/shop") // repowire's file allows this path already.
	m.write(repowireFile, commented)
	m.setup()
	const want = `# my mesh
daemon:
  port: 8377 # the usual
  spawn:
    # who may start
    commands:
      claude-code: claude
      pi: "'/opt/my tools/feature-factory' dispatch -- KEY=s3cret pi --fast" # tuned
    allowed_paths:
      - ~/work
      # - ~/old

      - HOME/.local/state/feature-factory/spawn/feature-factory
    profiles:
      pi:
        feature-factory:
          args:
            - --feature-factory

# off for now
relay:
  enabled: no

logging:
  level: info
# the end
`
	if diff := cmp.Diff(want, strings.ReplaceAll(m.read(repowireFile), m.home, "HOME")); diff != "" {
		t.Error(diff)
	}
}

func TestEnablingSpawnFollowsAMovedBinaryAndALinkedFile(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write("dotfiles/repowire.yaml", commented)
	m.env["REPOWIRE_CONFIG"] = m.home + "/link.yaml"
	m.must(os.Symlink("dotfiles/repowire.yaml", m.env["REPOWIRE_CONFIG"]))
	m.setup()
	m.binary = "/moved/feature-factory"
	if err := CheckSpawn(m.getenv, m.binary); err == nil || !strings.Contains(err.Error(), "not /moved/") {
		t.Errorf("before setup: %v", err)
	}
	m.setup()
	m.contains(m.read("dotfiles/repowire.yaml"), `pi: "/moved/feature-factory dispatch -- KEY=s3cret pi --fast"`)
	m.undo()
	if got := m.read("link.yaml"); got != commented {
		t.Errorf("after undo:\n%s", got)
	}
}

func TestEnablingSpawnCarriesOverLegacyCommands(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(repowireFile, "daemon:\n  spawn:\n    allowed_commands: [claude --a, claude --b, pi -x, vim]\n")
	m.setup()
	var got map[string]string
	m.must(m.repowire().find(commands).Decode(&got))
	if diff := cmp.Diff(map[string]string{"claude-code": "claude --a", "pi": wrap(m.binary, "pi -x")}, got); diff != "" {
		t.Error(diff)
	}
}

func TestUnusableFileChangesNothing(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"daemon:\n\tport: 1\n":                 ":2: found character",
		"daemon:\n  spawn: yes\n":              ":2: cannot set daemon.spawn.commands.pi: this value has the wrong form",
		"a: &a {port: 1}\ndaemon:\n  <<: *a\n": ":3: cannot set daemon.spawn.commands.pi: an anchor",
		"a: 1\n---\nb: 2\n":                    "second document",
	} {
		m := newMachine(t)
		m.write(repowireFile, content)
		before := m.snapshot(m.home)
		_, err := m.try(Options{Yes: true})
		if err == nil || !cmp.Equal(before, m.snapshot(m.home)) {
			t.Fatalf("%q: changed files, or gave no error: %v", content, err)
		}
		m.contains(err.Error(), filepath.Join(m.home, repowireFile), want)
	}
}

func TestCheckSpawnNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	spawn := map[string]any{}
	ourProfile := map[string]any{program: map[string]any{"args": []string{profileFlag}}}
	for _, step := range []struct {
		want, key string
		value     any
	}{
		{"does not start", "commands", map[string]string{"pi": wrap(m.binary, "pi")}},
		{"no spawn profile", "profiles", map[string]any{"pi": ourProfile}},
		{"turns spawning off", "allowed_paths", []string{"/src"}},
	} {
		if err := CheckSpawn(m.getenv, m.binary); err == nil || !strings.Contains(err.Error(), step.want) {
			t.Errorf("got %v, want %s", err, step.want)
		}
		spawn[step.key] = step.value
		data, err := yaml.Marshal(map[string]any{"daemon": map[string]any{"spawn": spawn}})
		m.must(err)
		m.write(repowireFile, string(data))
	}
	m.must(CheckSpawn(m.getenv, m.binary))
	m.setup()
	m.write(repowireFile, m.read(repowireFile)+"# edited\n")
	m.undo()
	if d := m.repowire(); !slices.Equal(d.list(allowedPaths), []string{"/src"}) || len(d.list(profileArgs)) != 1 {
		t.Errorf("undo removed what setup did not add:\n%s", d.text)
	}
}
