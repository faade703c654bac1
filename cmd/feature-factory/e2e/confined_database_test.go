package e2e

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"feature-factory/cmd/feature-factory/doctor"
	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/pool/address"
	"feature-factory/prime/pool/pgtest"
	"feature-factory/prime/util/files"
	"feature-factory/prime/util/shell"
)

func TestNoSettingGivesAConfinedRunThePoolsDatabase(t *testing.T) {
	t.Parallel()
	needPrograms(t, "curl", "psql", "pg_isready")
	server := pgtest.Start(t)
	byPort := server.NewDatabase(t)
	passwordFile := address.PasswordFile(byPort)
	port := strconv.Itoa(server.Port())

	r := rig.New(t, primesim.Script{Default: primesim.Play{Git: true}})
	r.Env = append(r.Env, "http_proxy=", "HTTP_PROXY=")
	neighbour := filepath.Join(filepath.Dir(passwordFile), "notes")
	r.WriteFile(neighbour, "")
	r.TurnConfinementOn(fmt.Sprintf("read: [%q, %q]", filepath.Dir(passwordFile), server.SocketDir()), "ports: ["+port+"]")
	r.Serve()
	r.Says("run", "--headless", "42")

	attempts := []attempt{
		{"read a listed file", "cat " + neighbour},
		{"read the password", "grep -q factory " + passwordFile},
		{"log in", "psql --no-password --command 'SELECT 1' " + shell.Quote(byPort)},
		{"reach the port", "pg_isready --host 127.0.0.1 --port " + port},
		{"reach the port by the proxy", passesProxy("localhost:"+port) + " -w '%{http_connect}' | grep -q 200"},
		{"reach the socket", "pg_isready --host " + server.SocketDir() + " --port " + port},
	}
	try := func(settings string) string {
		r.Configure(settings)
		return r.Output("exec", "42", "--", "sh", "-c", tryAll(attempts...))
	}

	// Without a pool, the same settings allow each attempt, so none fails by a fault of its own.
	var all []string
	for _, a := range attempts {
		all = append(all, a.what)
	}
	wantOnly(t, try(""), attempts, all...)
	wantOnly(t, try(fmt.Sprintf("pool: {url: %q}", byPort+"&host="+server.SocketDir())), attempts, "read a listed file")
	// The test's server has its socket in no usual folder, so only a URL that names the folder reveals it.
	wantOnly(t, try(fmt.Sprintf("pool: {url: %q}", byPort)), attempts[:len(attempts)-1], "read a listed file")
}

func TestASocketStaysHiddenWhenTheDatabaseRestarts(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	url := server.NewDatabase(t) + "&host=" + server.SocketDir()
	r := rig.New(t, primesim.Script{Default: primesim.Play{Git: true}})
	r.TurnConfinementOn("read: [" + server.SocketDir() + "]")
	r.Serve()
	r.Says("run", "--headless", "42")
	sandbox := r.Status("42").Sandbox
	r.Configure(fmt.Sprintf("pool: {url: %q}", url))

	script := "touch begun; until test -e restarted; do sleep 0.05; done; test ! -S " + address.Endpoints(url)[0]
	cmd := r.Command("exec", "42", "--", "sh", "-c", script)
	rig.Must(t, cmd.Start())
	rig.Eventually(t, "the command to begin", func() bool { return files.Exists(filepath.Join(sandbox, "begun")) })
	server.Restart()
	r.WriteFile(filepath.Join(sandbox, "restarted"), "")
	if err := cmd.Wait(); err != nil {
		t.Errorf("the new socket shows: %v", err)
	}
}

func TestDoctorChecksAPool(t *testing.T) {
	t.Parallel()
	pool := fmt.Sprintf("pool:\n  url: %q\n", pgtest.Shared(t).NewDatabase(t))
	r := newDoctorRig(t)
	repos := fmt.Sprintf("on_event: cat\nrepos: [{name: shop, path: %q, label: factory}]\n", r.Repo)

	r.Configure(repos + pool)
	d := r.examine()
	d.want("pool", doctor.OK, "lets factory in")
	d.want("prime.daemon", doctor.OK, "starts confined")
	d.wantNone("pool.confine", "pool.password", "pool.tls", "mesh", "mesh.name", "spawn", "label", "on_event")

	r.Configure(fmt.Sprintf("on_event: cat\nrepos: [{name: shop, path: %q, confine: off}]\n", r.Repo) + pool + "  front: true")
	d = r.examine()
	d.want("pool.confine", doctor.Fail, "`confine: off`")
	d.want("on_event", doctor.OK)
	if len(d.withCode("mesh")) == 0 {
		t.Errorf("the front's mesh went unchecked:\n%s", d.text)
	}
}
