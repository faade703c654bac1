package setup

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/prime/github/ghtest"
	"feature-factory/prime/github/hosts"
)

// suggested runs one command of the printed .factory.json in the repository, with a gh that shows its first arguments.
func (m *machine) suggested(file, command string, env ...string) (string, error) {
	m.script(m.root+"/bin/gh", `echo "$1 $2 $3 $4 $5"`)
	var commands map[string]string
	m.must(json.Unmarshal([]byte(file), &commands))
	cmd := exec.Command("sh", "-c", commands[command])
	cmd.Dir = m.repo
	cmd.Env = append([]string{"PATH=" + m.root + "/bin:" + os.Getenv("PATH")}, env...)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func TestSuggestedResolver(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const fetched = "issue view 42 --repo github.com/example/shop"
	for request, want := range map[string]string{
		"42": fetched, "#42": fetched, "https://github.com/Example/shop/issues/42#issuecomment-7": fetched,
		"http://www.github.com/example/shop/issues/42/": fetched,
		"https://git.example/acme/shop/issues/42":       "issue view 42 --repo git.example/acme/shop",
		"": "", "042": "", "SHOP-42": "", "42 ways to export": "", "export orders\n42": "", "--web": "", "$(echo 42)": "",
		"https://github.com/example/other/issues/42": "",
		"https://git.example/example/shop/issues/42": "",
	} {
		file := factoryJSON(factory.CLI{}, "github.com/example/shop", "git.example/acme/shop")
		out, err := m.suggested(file, "resolve", "FACTORY_INPUT="+request)
		if err != nil || out != want {
			t.Errorf("%q: got %q, %v; want %q", request, out, err, want)
		}
	}
}

func TestTheSuggestedResolverIsKnownToReadOriginsIssues(t *testing.T) {
	t.Parallel()
	var commands map[string]string
	file := factoryJSON(factory.CLI{}, "github.com/example/shop", "github.com/acme/shop")
	if err := json.Unmarshal([]byte(file), &commands); err != nil {
		t.Fatal(err)
	}
	fork := factory.Checkout{Resolver: commands["resolve"], Upstream: factory.Remote{Repo: "acme/shop"}}
	if !fork.ResolvesIssuesOf("example/shop") || fork.ResolvesIssuesOf("example/depot") {
		t.Errorf("it is not taken for a resolver of example/shop alone: %s", fork.Resolver)
	}
}

func TestSuggestedCommandsSendATokenOnlyToItsOwnHost(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it needs gh")
	}
	env := []string{"GH_TOKEN=public", "GH_HOST=git.example", "GH_ENTERPRISE_TOKEN=server"}
	for _, c := range []struct{ origin, upstream, own, upstreams string }{
		{"git.example", "git.example", "git.example server", "git.example server"},
		{"git.example", "github.com", "git.example server", "api.github.com stored"},
		{"git.example", "other.example", "git.example server", "other.example stored"},
		{"github.com", "github.com", "api.github.com public", "api.github.com public"},
		{"github.com", "git.example", "api.github.com public", "git.example stored"},
	} {
		t.Run(c.origin+" from "+c.upstream, func(t *testing.T) {
			gh := ghtest.Start(t, "bot")
			m := newMachine(t)
			gh.LogIn(c.upstream, "stored")
			origin, upstream := c.origin+"/me/shop", c.upstream+"/acme/shop"
			m.addRemote("origin", "https://"+origin)
			m.addRemote("upstream", "https://"+upstream)
			m.must(os.WriteFile(m.repo+"/body", []byte("Adds an export."), 0o600))
			var commands map[string]string
			m.must(json.Unmarshal([]byte(factoryJSON(factory.CLI{}, origin, upstream)), &commands))
			run := func(command string, inputs ...string) string {
				cmd := exec.Command("sh", "-c", commands[command])
				cmd.Dir = m.repo
				cmd.Env = slices.Concat(hosts.ForRun(hosts.Remote{Site: c.origin}, env), gh.Env, inputs,
					[]string{"HOME=" + m.home, "PATH=" + os.Getenv("PATH"), "GIT_ALLOW_PROTOCOL=file"})
				out, _ := cmd.CombinedOutput() // Publishing fails, since the listener opens no pull request.
				return string(out)
			}

			for request, want := range map[string]string{"42": c.own, "https://" + upstream + "/issues/42": c.upstreams} {
				out := run("resolve", "FACTORY_INPUT="+request)
				if sent := gh.Sent(); sent != want || !strings.Contains(out, `"run_id":"42"`) {
					t.Errorf("for %s gh sent %q, want %q; it printed %s", request, sent, want, out)
				}
			}
			out := run("publish",
				"PR_DRAFT=true", "PR_BASE=main", "FEATURE_BRANCH=feature/42", "PR_TITLE=Export", "PR_BODY_FILE=body")
			if sent := gh.Sent(); sent != c.own {
				t.Errorf("to publish gh sent %q, want %q; it printed %s", sent, c.own, out)
			}
		})
	}
}

func (m *machine) addRemote(name, address string) {
	m.Helper()
	m.must(exec.Command("git", "-C", m.repo, "remote", "add", name, address).Run())
}

func TestSetupNamesTheTokenOfOriginsHost(t *testing.T) {
	t.Parallel()
	for site, want := range map[string]string{
		"github.com":   "put GH_TOKEN and",
		"acme.ghe.com": "put GH_TOKEN and",
		"git.example":  "put GH_HOST=git.example, GH_ENTERPRISE_TOKEN",
	} {
		m := newMachine(t)
		m.addRemote("origin", "https://"+site+"/acme/shop")
		m.contains(m.setup(), want)
		m.contains(m.read(envFile), "# GH_HOST=\n# GH_ENTERPRISE_TOKEN=\n")
	}
}

func TestSuggestedPublishHonoursPRDraft(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, passed string
		draft        bool
	}{
		{`{}`, "true", true},
		{`{}`, "false", false},
		{`{"pr_draft":false}`, "true", true}, // The file was edited after the run began.
		{`{}`, "", true},
		{`{"pr_draft":true}`, "", true},
		{`{"pr_draft":false}`, "", false},
	} {
		t.Run(c.file+c.passed, func(t *testing.T) {
			if _, err := exec.LookPath("node"); c.passed == "" && (err != nil || testing.Short()) {
				t.Skip("it needs node")
			}
			m := newMachine(t)
			m.must(os.WriteFile(m.repo+"/.factory.json", []byte(c.file), 0o600))
			out, err := m.suggested(factoryJSON(factory.CLI{}, "", ""), "publish", "PR_DRAFT="+c.passed, "PR_BASE=main", "FORCE_COLOR=1")
			if err != nil || !strings.HasPrefix(out, "pr create --") || strings.Contains(out, "--draft") != c.draft {
				t.Errorf("got %q, %v", out, err)
			}
		})
	}
}

func TestSetupSuitsTheConfigToTheInstalledSkill(t *testing.T) {
	t.Parallel()
	const skill = ".agents/skills/feature/"
	for version, isEarly := range map[string]bool{"0.7.2": true, "0.14.3": false} {
		m := newMachine(t)
		m.write(skill+"SKILL.md", "---\nname: feature\ndescription: Builds.\n---\n")
		m.write(skill+"node_modules/feature-factory/bin/factory.js", "")
		m.write(skill+"node_modules/feature-factory/package.json", `{"version": "`+version+`"}`)
		if out := m.setup(); strings.Contains(out, `"publishing_identity"`) != isEarly {
			t.Errorf("for %s it prints: %s", version, out)
		}

		m.must(os.WriteFile(m.repo+"/.factory.json", []byte(factoryJSON(factory.CLI{}, "", "")), 0o600))
		if out := m.setup(); strings.Contains(out, `needs the entry "publishing_identity"`) != isEarly {
			t.Errorf("of the current form, for %s it says: %s", version, out)
		}
	}
}
