// Package agenttest runs the real Prime Agent for tests, with a scripted model
// on loopback in place of a provider. It needs no keys and spends nothing.
//
// The program is the one that PRIME_AGENT_BIN names. It gets a scratch home and
// a clean environment, so the user's own sessions and daemons are out of its reach.
package agenttest

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// These are the scripted models. A call of either uses 1,000 input and 50 output tokens.
const (
	UnpricedModel = "scripted/m1" // This is the default. It has no cost in models.json.
	PricedModel   = "scripted/org/m2"
)

const (
	// KeyVariable holds the provider's key. Where it is not set, Prime sends its name for one.
	KeyVariable = "SCRIPTED_API_KEY"
	// ExpiredKey is the only key that the provider rejects. Such a call never reaches the [Model].
	ExpiredKey = "expired-key-0123456789"
)

// A Prime is the real program, set up in a scratch home.
type Prime struct {
	Exe   string
	Env   []string // It is a whole environment.
	Temp  string   // It is Prime's TMPDIR, and is short enough for sockets.
	Skill string   // It is the path of a stand-in for the feature skill, which is not installed.

	home string
}

type object = map[string]any

// Install sets Prime up in home. It starts nothing but the model.
func Install(tb testing.TB, home string, model Model) Prime {
	tb.Helper()
	name := os.Getenv("PRIME_AGENT_BIN")
	if name == "" {
		tb.Fatal("PRIME_AGENT_BIN is not set. Name the Prime Agent to test: make test-prime PRIME_AGENT_BIN=prime-agent")
	}
	exe, err := exec.LookPath(name)
	must(tb, err)
	temp, err := os.MkdirTemp("/tmp", "p") //nolint:usetesting // t.TempDir is too long for a socket
	must(tb, err)
	tb.Cleanup(func() { os.RemoveAll(temp) })

	p := Prime{home: home, Exe: exe, Temp: temp, Skill: filepath.Join(home, "feature", "SKILL.md"), Env: []string{
		"HOME=" + home, "TMPDIR=" + temp, "PATH=" + os.Getenv("PATH"),
		"PI_SKIP_VERSION_CHECK=1", "DO_NOT_TRACK=1", "PRIME_AGENT_TELEMETRY=0",
	}}
	// Without a Python of its own, Prime makes one in the scratch home, which takes the network.
	if python := os.Getenv("PRIME_AGENT_KERNEL_PYTHON"); python != "" {
		p.Env = append(p.Env, "PRIME_AGENT_KERNEL_PYTHON="+python, "PI_OFFLINE=1", "PRIME_AGENT_INSTALL_UV=0")
	}
	write(tb, p.Skill, []byte("---\nname: feature\ndescription: A stand-in.\n---\nStand-in body.\n"))
	write(tb, p.file("settings.json"), []byte(encode(object{"defaultProvider": "scripted", "defaultModel": "m1"})))
	p.Serve(tb, "127.0.0.1", model)
	return p
}

// file returns the path of one of Prime's own files.
func (p Prime) file(name string) string { return filepath.Join(p.home, ".prime", "agent", name) }

// Serve serves a model at an address of loopback, and makes it the scripted provider's for sessions that start later.
func (p Prime) Serve(tb testing.TB, host string, model Model) {
	tb.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	must(tb, err)
	provider := &httptest.Server{Listener: listener, Config: &http.Server{Handler: model}}
	provider.Start()
	tb.Cleanup(func() {
		provider.CloseClientConnections()
		provider.Close()
	})
	price := object{"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}
	write(tb, p.file("models.json"), []byte(encode(object{"providers": object{"scripted": object{
		"baseUrl": provider.URL + "/v1", "api": "openai-completions", "apiKey": KeyVariable,
		"models": []object{{"id": "m1"}, {"id": "org/m2", "cost": price}},
	}}})))
}

// Set changes one of the user's settings for Prime.
func (p Prime) Set(tb testing.TB, name string, value any) {
	tb.Helper()
	path := p.file("settings.json")
	data, err := os.ReadFile(path)
	must(tb, err)
	var settings object
	must(tb, json.Unmarshal(data, &settings))
	settings[name] = value
	write(tb, path, []byte(encode(settings)))
}

// InstallSkill installs the real feature skill as a Prime package, in a global folder of npm's in the scratch home. It
// copies the package from beside that of cli, which is the skill's factory.js. It returns the copy of that file.
func (p Prime) InstallSkill(tb testing.TB, cli string) string {
	tb.Helper()
	const skill = "prime-agent-feature-factory"
	prefix := filepath.Join(p.home, ".npm-global")
	modules := filepath.Join(prefix, "lib", "node_modules")
	for _, name := range []string{skill, "feature-factory"} {
		must(tb, os.CopyFS(filepath.Join(modules, name), os.DirFS(filepath.Join(cli, "../../..", name))))
	}
	write(tb, filepath.Join(p.home, ".npmrc"), []byte("prefix="+prefix+"\n"))
	p.Set(tb, "packages", []string{"npm:" + skill})
	return filepath.Join(modules, "feature-factory", "bin", "factory.js")
}

func write(tb testing.TB, path string, data []byte) {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	must(tb, os.WriteFile(path, data, 0o600))
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
