// Package ghtest runs the real GitHub CLI, gh, for tests.
//
// Its setting http_unix_socket brings the requests for every host to one listener of the
// test's own, which records them. Nothing reaches GitHub, and no login of the user's is read.
package ghtest

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A GH is the real program, and the listener that represents all of its hosts.
type GH struct {
	Exe string
	Env []string // Add these variables to an environment to have gh use the listener.

	tb    testing.TB
	dir   string
	login string

	mu   sync.Mutex
	sent []string
}

// Start starts a listener at which every token belongs to login. It skips the test in short mode, and also where gh
// is not installed, unless CI is set.
func Start(tb testing.TB, login string) *GH {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it needs gh")
	}
	exe, err := exec.LookPath("gh")
	if err != nil && os.Getenv("CI") == "" {
		tb.Skip("gh is not installed")
	}
	must(tb, err)
	dir, err := os.MkdirTemp("/tmp", "gh") //nolint:usetesting // t.TempDir is too long for a socket
	must(tb, err)
	tb.Cleanup(func() { os.RemoveAll(dir) })
	g := &GH{Exe: exe, tb: tb, dir: dir, login: login}

	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	must(tb, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(g.serve)}}
	server.Start()
	tb.Cleanup(server.Close)
	must(tb, os.WriteFile(filepath.Join(dir, "config.yml"), []byte("version: 1\nhttp_unix_socket: "+socket+"\n"), 0o600))

	// A request that ignores the socket must not leave this machine either.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tb.Errorf("a request for %s did not use gh's socket", r.Host)
		w.WriteHeader(http.StatusBadGateway)
	}))
	tb.Cleanup(proxy.Close)
	g.Env = []string{
		"GH_CONFIG_DIR=" + dir, "XDG_STATE_HOME=" + dir, "XDG_CACHE_HOME=" + dir, "HTTPS_PROXY=" + proxy.URL,
		"GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=0", "DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(dir, "no-keyring"),
	}
	return g
}

// LogIn stores a token for one host, as `gh auth login` does.
func (g *GH) LogIn(host, token string) {
	g.tb.Helper()
	text := fmt.Sprintf("%s:\n  user: %s\n  oauth_token: %s\n", host, g.login, token)
	must(g.tb, os.WriteFile(filepath.Join(g.dir, "hosts.yml"), []byte(text), 0o600))
}

// Identify runs the command by which the feature skill learns its publishing identity, and returns all that it prints.
func (g *GH) Identify(env []string) (string, error) {
	cmd := exec.CommandContext(g.tb.Context(), g.Exe, "api", "--method", "GET", "/user", "--jq", ".login")
	cmd.Dir = g.dir
	cmd.Env = slices.Concat([]string{"HOME=" + g.dir}, env, g.Env)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Sent returns each host that gh has asked since the last call, with the token
// that it sent there, as "HOST TOKEN". They are sorted, and joined with commas.
func (g *GH) Sent() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	sent := slices.Compact(slices.Sorted(slices.Values(g.sent)))
	g.sent = nil
	return strings.Join(sent, ", ")
}

// serve answers /user and the query for an issue. It refuses all else, once it has recorded it.
func (g *GH) serve(w http.ResponseWriter, r *http.Request) {
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	g.mu.Lock()
	g.sent = append(g.sent, strings.TrimSpace(r.Host+" "+token))
	g.mu.Unlock()

	body, _ := io.ReadAll(r.Body) // A request that is cut short is refused below.
	w.Header().Set("Content-Type", "application/json")
	switch {
	case strings.HasSuffix(r.URL.Path, "/user"):
		fmt.Fprintf(w, `{"login":%q}`, g.login)
	case strings.Contains(string(body), "IssueByNumber"):
		const issue = `{"__typename":"Issue","number":42,"title":"Export"}`
		fmt.Fprintf(w, `{"data":{"repository":{"hasIssuesEnabled":true,"issue":%s}}}`, issue)
	default:
		http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
