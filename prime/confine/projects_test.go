package confine_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"feature-factory/prime/confine"
	"feature-factory/prime/confine/confinetest"
)

// newRealMachine has the home and the toolchains of whoever runs the tests. All that it writes is in a scratch folder.
func newRealMachine(tb testing.TB) *machine {
	tb.Helper()
	m := newMachine(tb)
	home, err := os.UserHomeDir()
	must(tb, err)
	m.env = os.Environ()
	m.policy.RealHome = home
	m.policy.Read = confine.Toolchains(m.env)
	m.policy.Limits = confine.DefaultLimits()
	return m
}

func TestOrdinaryProjectsPassTheirTests(t *testing.T) {
	t.Parallel()
	for _, project := range []struct{ name, needs, script, want string }{
		{"go", "go version", "go test -count=1 -v .", "--- PASS: TestServe"},
		{"npm", "npm --version", "npm install --no-audit --no-update-notifier; npm test --no-update-notifier", "pass 1"},
		{"pip", "python3 -m ensurepip --version",
			"python3 -m venv env; env/bin/pip install --no-index .; cd tests; ../env/bin/python -m unittest", "Ran 1 test"},
		{"cargo", "cargo --version && cc --version", "cargo test --offline", "1 passed"},
	} {
		t.Run(project.name, func(t *testing.T) {
			t.Parallel()
			confinetest.Need(t)
			if err := exec.Command("/bin/sh", "-c", project.needs).Run(); err != nil {
				lack(t, "`"+project.needs+"` to work")
			}
			m := newRealMachine(t)
			unpack(t, "testdata/projects/"+project.name+".txtar", m.work)
			if project.name == "go" { // With an empty cache, Go would first compile much of its standard library.
				cache := succeed(t, exec.Command("go", "env", "GOCACHE"))
				m.policy.Write = append(m.policy.Write, cache)
				m.env = append(m.env, "GOCACHE="+cache)
			}
			if output := m.allows(project.script); !strings.Contains(output, project.want) {
				t.Errorf("the output lacks %q:\n%s", project.want, output)
			}
		})
	}
}

func unpack(t *testing.T, file, dir string) {
	t.Helper()
	archive, err := txtar.ParseFile(file)
	must(t, err)
	must(t, txtar.Write(archive, dir))
}
