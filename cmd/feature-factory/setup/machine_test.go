package setup

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	repowireFile = ".repowire/config.yaml"
	configFile   = ".config/feature-factory/config.yaml"
	envFile      = ".config/feature-factory/env"
)

// A machine is a scratch home, a repository, and a PATH with nothing on it.
type machine struct {
	*testing.T

	root, home, repo, binary string
	env                      map[string]string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	root := realPath(t.TempDir())
	m := &machine{T: t, root: root, home: root + "/home", binary: root + "/it's here/feature-factory"}
	m.env = map[string]string{"HOME": m.home, "PATH": root + "/bin"}
	m.must(os.Mkdir(m.home, 0o700))
	m.enter("shop")
	return m
}

func (m *machine) getenv(name string) string { return m.env[name] }

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

// enter makes a repository the working directory.
func (m *machine) enter(name string) {
	m.Helper()
	m.repo = filepath.Join(m.root, name)
	m.must(exec.Command("git", "init", "--quiet", "--template=", m.repo).Run())
}

func (m *machine) write(name, content string) {
	m.Helper()
	path := filepath.Join(m.home, name)
	m.must(os.MkdirAll(filepath.Dir(path), 0o700))
	m.must(os.WriteFile(path, []byte(content), 0o640))
}

func (m *machine) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.home, name))
	return string(data)
}

// script installs a program. A child process writes it, because a file that
// this one holds open while another test forks cannot be executed.
func (m *machine) script(path, body string) {
	m.Helper()
	m.must(os.MkdirAll(filepath.Dir(path), 0o700))
	m.must(exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, path, body).Run())
}

// agent installs an agent that logs its arguments and then runs body.
func (m *machine) agent(name, body string) {
	m.Helper()
	m.script(filepath.Join(m.env["PATH"], name), `echo "`+name+` $*" >>../calls; `+body)
}

// calls returns what the agents were asked since it was last called.
func (m *machine) calls() string {
	calls := m.read("../calls")
	_ = os.Remove(m.root + "/calls")
	return strings.ReplaceAll(calls, m.binary, "BINARY")
}

func (m *machine) try(o Options) (string, error) {
	var out strings.Builder
	o.Out = &out
	o.Getenv = m.getenv
	o.Binary = m.binary
	o.Dir = m.repo
	err := Run(m.Context(), o)
	return out.String(), err
}

func (m *machine) run(o Options) string {
	m.Helper()
	out, err := m.try(o)
	m.must(err)
	return out
}

func (m *machine) setup() string {
	m.Helper()
	return m.run(Options{Yes: true})
}

func (m *machine) undo() string {
	m.Helper()
	return m.run(Options{Yes: true, Undo: true})
}

// snapshot returns the mode and content of everything under dir.
func (m *machine) snapshot(dir string) map[string]string {
	m.Helper()
	files := map[string]string{}
	m.must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			data, _ := os.ReadFile(path)
			files[strings.TrimPrefix(path, dir+"/")] = info.Mode().String() + " " + string(data)
		}
		return err
	}))
	return files
}

func (m *machine) repowire() *document {
	m.Helper()
	d, err := readDocument(filepath.Join(m.home, repowireFile))
	m.must(err)
	return d
}

func (m *machine) contains(text string, wants ...string) {
	m.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			m.Errorf("no %q in:\n%s", want, text)
		}
	}
}
