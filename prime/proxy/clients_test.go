package proxy

import (
	"context"
	"encoding/pem"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// clients runs real programs in a scratch home, with the environment that Env gives them.
type clients struct {
	t    *testing.T
	home string
	env  []string
}

func newClients(t *testing.T, address string) clients {
	home := t.TempDir()
	trusted := filepath.Join(home, "trusted.pem")
	must(t, os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), 0o600))
	return clients{t, home, Env([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1",
		"CURL_CA_BUNDLE=" + trusted, "GIT_SSL_CAINFO=" + trusted, "SSL_CERT_FILE=" + trusted,
	}, address)}
}

func (c clients) find(program string) string {
	c.t.Helper()
	path, err := exec.LookPath(program)
	if testing.Short() || err != nil && os.Getenv("CI") == "" {
		c.t.Skipf("it needs the real %s", program)
	}
	must(c.t, err)
	return path
}

func (c clients) try(program string, args ...string) (string, error) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.find(program), args...)
	cmd.Dir, cmd.Env = c.home, c.env
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (c clients) run(program string, args ...string) string {
	c.t.Helper()
	out, err := c.try(program, args...)
	if err != nil {
		c.t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return out
}

func TestRealClientsObeyEnv(t *testing.T) {
	t.Parallel()
	for program, args := range map[string][]string{
		"curl":    {"-fsS"},
		"python3": {"-c", "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			r := setup(t, Rules{Hosts: []string{"pkg.test"}})
			r.place("203.0.113.1:80", serveHTTP(t, says("plain")))
			r.place("203.0.113.1:443", serveHTTPS(t, says("secure")))
			c := newClients(t, forward(t, r.socket, 0))
			equal(t, c.run(program, append(args, "http://pkg.test/")...), "plain")
			equal(t, c.run(program, append(args, "https://pkg.test/")...), "secure")

			// The run's own server is reached without the proxy, which would refuse it.
			own := serveHTTP(t, says("own"))
			equal(t, c.run(program, append(args, "http://"+own.String())...), "own")

			if out, err := c.try(program, append(args, "https://other.test/")...); err == nil || !strings.Contains(out, "403") {
				t.Errorf("an unlisted host: %v\n%s", err, out)
			}
			equal(t, r.reported(), [][2]string{{"to reach other.test", "confine.hosts: [other.test]"}})
		})
	}
}

func TestGitPushesAndClones(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			r := setup(t, Rules{})
			c := newClients(t, forward(t, r.socket, 0))
			backend := &cgi.Handler{Path: c.find("git"), Args: []string{"http-backend"}, Env: []string{
				"GIT_PROJECT_ROOT=" + c.home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ann", "GIT_CONFIG_NOSYSTEM=1",
			}}
			r.place("203.0.113.1:80", serveHTTP(t, backend.ServeHTTP))
			r.place("203.0.113.1:443", serveHTTPS(t, backend.ServeHTTP))
			remote := scheme + "://pkg.test/lib.git"

			c.run("git", "init", "--bare", "-b", "main", "lib.git")
			c.run("git", "init", "-b", "main", "work")
			c.run("git", "-C", "work", "-c", "user.name=Ann", "-c", "user.email=ann@pkg.test", "commit", "--allow-empty", "-m", "Begin")
			c.run("git", "-C", "work", "push", remote, "main")
			c.run("git", "clone", remote, "copy")
			equal(t, c.run("git", "-C", "copy", "log", "--format=%s"), "Begin")
		})
	}
}
