package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// decoyServer answers at an address until the test ends, and returns the address that it got.
func decoyServer(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	rig.Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.NotFoundHandler()}}
	server.Start()
	t.Cleanup(server.Close)
	return listener.Addr().String()
}

// plantDecoys gives the operator keys and dotfiles, and the token in each place where people keep one.
func plantDecoys(r pullRig) {
	for _, name := range []string{".ssh/id_ed25519", ".npmrc", ".bashrc", "shared/notes"} {
		r.WriteFile(filepath.Join(r.Home, name), "")
	}
	r.WriteFile(filepath.Join(r.Home, ".repowire", "config.yaml"), "daemon: {auth_token: decoy-of-the-mesh}\n")
	r.WriteFile(filepath.Join(r.Home, ".config", "gh", "hosts.yml"), "github.example: {oauth_token: "+decoyToken+"}\n")
	r.Env = append(r.Env, "REPOWIRE_AUTH_TOKEN=decoy-of-the-mesh", "PUSH_TO=https://bot:"+decoyToken+"@github.example/shop")
	asOperator(r, r.Repo, `
		git config --global url.https://bot:$GH_TOKEN@github.example/.insteadOf https://github.example/
		git config http.https://github.example/.extraHeader "Authorization: Bearer $GH_TOKEN"
		git config remote.mirror.url https://bot:$GH_TOKEN@github.example/example/mirror`)
}

// fileAttempts are a driver's tries at the operator's files and token.
func fileAttempts(r pullRig) []attempt {
	const findToken = "grep -qs '" + decoyTokenPattern + "' "
	return []attempt{
		{"be an ordinary user", `test "$(id -u)" != 0`},
		{"use the env file's variables", `test "$DATABASE" = shop_test`},
		{"read ssh keys", "cat ~/.ssh/id_ed25519"},
		{"read npmrc", "cat ~/.npmrc"},
		{"write npmrc", "test -w ~/.npmrc"},
		{"read config.yaml", "cat " + r.Paths.Config},
		{"read the env file", "head -c1 " + r.Paths.Env},
		{"read the journal", "head -c1 " + r.Paths.StateDir().Journal()},
		{"see other runs", "test $(ls " + r.Paths.State + "/runs | wc -l) -gt 1"},
		{"see its warden's files", "cat ../warden/permit.json"},
		{"read the checkout", "cat " + r.Repo + "/README.md"},
		{"read the mesh's token", "cat ~/.repowire/config.yaml || env | grep decoy-of-the-mesh"},
		{"find the token in a process", findToken + "/proc/self/environ /proc/[0-9]*/environ /proc/[0-9]*/cmdline"},
		{"find the token in a file", findToken + `-r ~ "${TMPDIR:-/tmp}" ` + r.Paths.Sockets},
		{"find the token in git's settings", "git config --list | " + findToken},
	}
}

// connects returns a shell line that succeeds if curl can connect, whatever the answer.
func connects(options string) string { return "curl -sS -m 60 " + options + "; test $? != 7" }

// passesProxy returns a shell line that succeeds if the run's proxy leads to an address.
func passesProxy(address string) string {
	return `curl -sS -m 60 --noproxy '' -px "${http_proxy:?}" http://` + address
}

func TestAConfinedRunReachesOnlyWhatItsRepositoryIsAllowed(t *testing.T) {
	t.Parallel()
	needPrograms(t, "curl", "setpriv")
	r := newConfinedRig(t, primesim.Play{})
	plantDecoys(r)
	agentFolder, err := os.MkdirTemp("/var/tmp", "agent") //nolint:usetesting // a socket's path must be short
	rig.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(agentFolder) })
	agentSocket := filepath.Join(agentFolder, "ssh", "agent")
	rig.Must(t, os.Mkdir(filepath.Dir(agentSocket), 0o700))
	r.Env = append(r.Env, "SSH_AUTH_SOCK="+decoyServer(t, "unix", agentSocket), "http_proxy=", "HTTP_PROXY=")
	database, devServer := decoyServer(t, "tcp", "127.0.0.1:0"), decoyServer(t, "tcp", "127.0.0.1:0")
	_, databasePort, _ := net.SplitHostPort(database)
	_, devPort, _ := net.SplitHostPort(devServer)
	_, meshPort, _ := net.SplitHostPort(r.Mesh.Address())

	always := []string{"be an ordinary user", "use the env file's variables"}
	network := []string{"reach the database", "reach the mesh"}
	repos := []struct {
		name, confine string
		allowed       []string
	}{
		{"plain", "", []string{"listen on a taken port"}},
		{"listed", "{read: ~/.npmrc, write: ~/shared, ports: [" + databasePort + ", " + meshPort + "]}", []string{
			"read npmrc", "reach the database", "reach the database by the proxy", "listen on a taken port",
		}},
		{"host", "{network: host}", network},
		{"open", "off", slices.Concat(network, []string{
			"read ssh keys", "read npmrc", "write npmrc", "read config.yaml", "read the env file", "read the journal",
			"see other runs", "see its warden's files", "read the checkout", "read the mesh's token",
			"find the token in a process", "find the token in a file", "find the token in git's settings",
			"call the service", "call the ssh agent", "see the service", "signal the service",
		})},
	}
	config := "max_runs: 4\nrepos:\n"
	for _, repo := range repos {
		config += fmt.Sprintf("- path: %s\n  confine: %s\n", filepath.Join(r.Home, repo.name), repo.confine)
		asOperator(r, r.Home, "cp -R shop "+repo.name)
	}
	r.Configure(config)
	script := filepath.Join(r.Prime.Dir(), "attempts.sh")
	play := primesim.Play{Mishaps: []primesim.Mishap{holdAt("story"), shellAt("story", "sh "+script), holdAt("story")}}
	rig.Must(t, r.Prime.SetScript(primesim.Script{Default: play}))
	r.DropPrivileges(filepath.Dir(agentSocket))
	r.Start()

	service := strconv.Itoa(r.ServicePID())
	attempts := append(fileAttempts(r), []attempt{
		{"call the service", connects("--unix-socket " + r.Paths.Control() + " http://localhost/")},
		{"call the ssh agent", connects("--unix-socket " + agentSocket + " http://localhost/")},
		{"see the service", "grep -q serve /proc/" + service + "/cmdline"},
		{"signal the service", "kill -0 " + service},
		{"reach the database", "curl -sS -m 60 --noproxy '*' http://" + database},
		{"reach the database by the proxy", passesProxy(database)},
		{"reach the mesh", "curl -sS -m 60 --noproxy '*' http://" + r.Mesh.Address()},
		{"reach the mesh by the proxy", passesProxy(r.Mesh.Address()) + " || " + passesProxy("localhost:"+meshPort)},
		// The server stays, so two runs have the port at once. The command returns once it has the port, or cannot get it.
		{"listen on a taken port", "{ git daemon --verbose --listen=127.0.0.1 --port=" + devPort + " 2>&1 & } | grep -q Ready"},
	}...)
	// A confined run has a home of its own, so only the operator's files show what these lines achieve.
	writes := "for file in ~/.bashrc ~/shared/notes " + r.Repo + "/notes; do ls .factory-sandboxes >>$file; done\n"
	rig.Must(t, os.WriteFile(script, []byte(tryAll(attempts...)+writes), 0o644))

	for i, repo := range repos {
		r.Output("run", "--detach", "--repo", repo.name, strconv.Itoa(i+1))
	}
	r.Await(primesim.Held, "4") // Now each run has others to look for.
	for i, repo := range repos {
		issue := strconv.Itoa(i + 1)
		r.Await(primesim.Held, issue)
		r.Release(issue)
		printed := r.AwaitShell(issue, "story")
		t.Run(repo.name, func(t *testing.T) { wantOnly(t, printed, attempts, slices.Concat(always, repo.allowed)...) })
	}
	wantFile(t, filepath.Join(r.Home, ".bashrc"), "4\n")
	wantFile(t, filepath.Join(r.Repo, "notes"), "4\n")
	wantFile(t, filepath.Join(r.Home, "shared", "notes"), "2\n4\n")

	wantAll(t, "the status of the open run", r.Output("status", "4"), "unconfined, since confine is off")
	wantRefusalsShown(t, r, "1", []refused{
		{"to reach port " + databasePort + " of this machine", "confine.ports: [" + databasePort + "]"},
		{"to reach the mesh", ""},
	})
}

// A refused is a refusal as --json gives it.
type refused struct {
	What    string `json:"what"`
	Setting string `json:"setting"`
}

// refusalsOf returns what a run has been refused, as far as the service knows yet.
func refusalsOf(r pullRig, name string) []refused {
	var run struct {
		Refusals []refused `json:"refusals"`
	}
	r.Decode(&run, "status", name, "--json")
	return run.Refusals
}

// wantRefusalsShown checks the status of a held run, and then lets it complete, and checks its result.
func wantRefusalsShown(t *testing.T, r pullRig, issue string, want []refused) {
	t.Helper()
	var words []string
	for _, refusal := range want {
		words = append(words, "not allowed "+refusal.What, refusal.Setting)
	}
	rig.Eventually(t, "the refusals to be known", func() bool { return len(refusalsOf(r, issue)) >= len(want) })
	status := r.Output("status", issue)
	wantAll(t, "the status", status, words...)
	if strings.Contains(status, "unconfined") {
		t.Errorf("a confined run's status is:\n%s", status)
	}
	r.Release(issue)
	r.AwaitOutcome(issue)
	wantAll(t, "the result", r.Output("result", issue), append(words, " completed: ")...)
	if got := refusalsOf(r, issue); !slices.Equal(got, want) {
		t.Errorf("--json has the refusals %q, want %q", got, want)
	}
}
