package home

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestResourcesAreShared(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{
		settingsFile:                       `{"skills":["~/team","!old","~","..","missing"],"prompts":["../../notes/a.md"]}`,
		agentFolder + "/skills/a/SKILL.md": "",
		agentFolder + "/extensions/a.ts":   "",
		agentFolder + "/AGENTS.md":         "",
		".agents/skills/b/SKILL.md":        "",
		"src/c/SKILL.md":                   "",
		"team/d/SKILL.md":                  "",
		"notes/a.md":                       "",
		".ssh/key":                         "",
	})
	putLink(t, filepath.Join(h.Real, ".agents/skills/c"), "../../src/c")
	putLink(t, filepath.Join(h.Real, ".agents/skills/home"), "../..")
	putLink(t, filepath.Join(h.Real, ".agents/skills/b/keys"), "../../../.ssh")
	needs := prepare(t, h, "")
	equal(t, inHome(t, h, needs.Read), []string{
		".agents/skills", ".agents/skills/c", agentFolder + "/extensions", agentFolder + "/skills",
		"notes/a.md", "team",
	})
	equal(t, slices.Contains(needs.Read, h.Real), false)
	equal(t, len(needs.Notes), 3)
}

func TestARunGetsOurInstructionsAfterTheOperatorsAndNotOurServer(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{
		settingsFile:               `{"mcpServers":{"feature-factory":{"command":"feature-factory"},"docs":{"command":"docs"}}}`,
		agentFolder + "/CLAUDE.md": "Use tabs.",
	})
	h.Instructions = "You are confined."
	prepare(t, h, "")
	prepare(t, h, "")
	equal(t, read(t, h.Dir, agentFolder+"/AGENTS.md"), "Use tabs.\n\nYou are confined.")
	hasJSON(t, h.Dir, settingsFile, `{"mcpServers":{"docs":{"command":"docs"}}}`)
}

func TestPackagesAreNamedByTheirPaths(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{
		settingsFile: `{"packages":["npm:a@1.0.0",{"source":"npm:@team/b","skills":["x"]},"npm:missing","../../src/packages/c"]}`,
		".npmrc":     "prefix=${HOME}/npm\n",

		"npm/lib/node_modules/a/package.json":                `{"dependencies":{"d":"1"}}`,
		"npm/lib/node_modules/a/node_modules/d/package.json": `{}`,
		"npm/lib/node_modules/@team/b/package.json":          `{}`,
		"src/packages/c/package.json":                        `{"dependencies":{"cli":"1"}}`,
		"src/packages/cli/package.json":                      `{"dependencies":{"e":"1"}}`,
		"src/node_modules/e/package.json":                    `{"dependencies":{"cli":"1"}}`,
	})
	putLink(t, filepath.Join(h.Real, "src/node_modules/cli"), "../packages/cli")
	equal(t, inHome(t, h, prepare(t, h, "").Read), []string{
		"npm/lib/node_modules/@team/b", "npm/lib/node_modules/a", "src/node_modules/cli", "src/node_modules/e", "src/packages/c",
	})
	hasJSON(t, h.Dir, settingsFile, fmt.Sprintf(`{"packages":["%s/npm/lib/node_modules/a",
		{"source":"%[1]s/npm/lib/node_modules/@team/b","skills":["x"]},"npm:missing","%[1]s/src/packages/c"]}`, h.Real))
}

func TestAMovedAgentFolderIsFoundAtTheUsualPlace(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{
		"moved/settings.json": `{"extensions":["mine.ts"]}`, "moved/mine.ts": "", "moved/skills/a/SKILL.md": "skill",
		settingsFile: `{"theme":"unused"}`,
	})
	h.Env = append(h.Env, "PRIME_AGENT_CODING_AGENT_DIR=~/moved", "PRIME_AGENT_SESSION_DIR=/sessions")
	needs := prepare(t, h, "")
	hasJSON(t, h.Dir, settingsFile, fmt.Sprintf(`{"extensions":["%s/moved/mine.ts"]}`, h.Real))
	equal(t, read(t, h.Dir, agentFolder+"/skills/a/SKILL.md"), "skill")
	equal(t, inHome(t, h, needs.Read), []string{"moved/mine.ts", "moved/skills"})
	inside := Home{Env: needs.Env}
	equal(t, inside.getenv("PRIME_AGENT_CODING_AGENT_DIR")+inside.getenv("PRIME_AGENT_SESSION_DIR"), "")
}

func TestANamedPythonIsSharedWithItsBase(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{
		"venv/pyvenv.cfg": "", "venv/lib/a": "", ".local/bin/python3": "", ".local/lib/a": "", ".local/share/secret": "",
	})
	putLink(t, filepath.Join(h.Real, "venv/bin/python"), "../../.local/bin/python3")
	h.Env = append(h.Env, "PRIME_AGENT_KERNEL_PYTHON=~/venv/bin/python")
	needs := prepare(t, h, "")
	equal(t, inHome(t, h, needs.Read),
		[]string{".local/bin", ".local/lib", "venv/bin", "venv/bin/python", "venv/lib", "venv/pyvenv.cfg"})
	equal(t, needs.Env, h.Env)
}

func TestWithoutAKernelPrimeMayBuildOne(t *testing.T) {
	t.Parallel()
	h := setup(t, map[string]string{".local/bin/uv": "", agentFolder + "/kernel-venv/pyvenv.cfg": "half built"})
	put(t, filepath.Join(h.Dir, privateVenv+".bootstrap.lock/pid"), "2")
	needs := prepare(t, h, "")
	equal(t, inHome(t, h, needs.Read), []string{".local/bin/uv"})
	equal(t, Home{Env: needs.Env}.getenv(venvVariable), h.inside(privateVenv))
	equal(t, filesWith(t, h.Dir, ""), []string{authFile})
}

func TestARunsKernelImportsFromTheOperators(t *testing.T) {
	t.Parallel()
	python, err := exec.LookPath("python3")
	if testing.Short() || (err != nil && os.Getenv("CI") == "") {
		t.Skip("This test runs python3.")
	}
	run := func(program string, args ...string) string {
		t.Helper()
		out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	const whereToInstall = "import sysconfig; print(sysconfig.get_path('purelib'))"
	h := setup(t, map[string]string{"skill/editable.py": ""})
	venv := filepath.Join(h.Real, agentFolder, "kernel-venv")
	run(python, "-m", "venv", "--without-pip", venv)
	packages := run(venv+"/bin/python", "-c", whereToInstall)
	put(t, packages+"/installed.py", "")
	put(t, packages+"/skill.pth", filepath.Join(h.Real, "skill"))
	put(t, filepath.Join(venv, venvVersion), "version 1")

	equal(t, slices.Contains(prepare(t, h, "").Read, venv+"/lib"), true)
	own := run(filepath.Join(h.Dir, privateVenv, "bin/python"), "-c", "import installed, editable;"+whereToInstall)
	equal(t, strings.Contains(own, privateVenv), true)
	equal(t, read(t, h.Dir, privateVenv+"/"+venvVersion), "version 1")

	put(t, filepath.Join(h.Dir, privateVenv, venvVersion), "rebuilt")
	prepare(t, h, "")
	equal(t, read(t, h.Dir, privateVenv+"/"+venvVersion), "rebuilt")
}
