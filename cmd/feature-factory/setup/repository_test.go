package setup

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// suggested runs one command of the printed .factory.json in the repository, with a gh that shows its first arguments.
func (m *machine) suggested(file, command string, env ...string) (string, error) {
	m.script(m.root+"/bin/gh", `echo "$1 $2 $3 $4 $5"`)
	var commands map[string]string
	m.must(json.Unmarshal([]byte(file), &commands))
	cmd := exec.Command("sh", "-c", commands[command])
	cmd.Dir, cmd.Env = m.repo, append([]string{"PATH=" + m.root + "/bin:" + os.Getenv("PATH")}, env...)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func TestSuggestedResolver(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const fetched = "issue view 42 --repo example/shop"
	for request, want := range map[string]string{
		"42": fetched, "#42": fetched, "https://github.com/Example/shop/issues/42#issuecomment-7": fetched,
		"http://www.github.com/example/shop/issues/42/": fetched,
		"https://git.example/acme/shop/issues/42":       "issue view 42 --repo git.example/acme/shop",
		"": "", "042": "", "SHOP-42": "", "42 ways to export": "", "export orders\n42": "", "--web": "", "$(echo 42)": "",
		"https://github.com/example/other/issues/42": "",
		"https://git.example/example/shop/issues/42": "",
	} {
		out, err := m.suggested(factoryJSON("github.com/example/shop", "git.example/acme/shop"), "resolve", "FACTORY_INPUT="+request)
		if err != nil || out != want {
			t.Errorf("%q: got %q, %v; want %q", request, out, err, want)
		}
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
		{`{"pr_draft":false}`, "true", true}, // the file was edited after the run began
		{`{}`, "", true},
		{`{"pr_draft":true}`, "", true},
		{`{"pr_draft":false}`, "", false},
	} {
		t.Run(c.file+c.passed, func(t *testing.T) {
			if _, err := exec.LookPath("node"); err != nil && c.passed == "" {
				t.Skip("node is not installed")
			}
			m := newMachine(t)
			m.must(os.WriteFile(m.repo+"/.factory.json", []byte(c.file), 0o600))
			out, err := m.suggested(factoryJSON("", ""), "publish", "PR_DRAFT="+c.passed, "PR_BASE=main", "FORCE_COLOR=1")
			if err != nil || !strings.HasPrefix(out, "pr create --") || strings.Contains(out, "--draft") != c.draft {
				t.Errorf("got %q, %v", out, err)
			}
		})
	}
}
