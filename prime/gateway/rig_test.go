package gateway

import (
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

	"feature-factory/prime/github/sim"
	"feature-factory/prime/util/unattended"
)

const (
	token  = "the-operators-token-0123456789"
	branch = "feature/42"
)

// A kind is a way in which the operator's git reaches a remote.
type kind string

const (
	overHTTP kind = "http"
	overSSH  kind = "ssh"
	inFolder kind = "folder"
)

// eachKind runs a test for each kind of remote.
func eachKind(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	for _, k := range []kind{overHTTP, overSSH, inFolder} {
		t.Run(string(k), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, k))
		})
	}
}

// A rig is a run with the repository acme/shop, on a simulated GitHub.
type rig struct {
	*testing.T
	kind kind
	dir  string
	hub  *sim.Server
	shop *sim.Repo

	grant   Grant
	plain   []string // It is an environment with no credentials.
	outside []string // It is the operator's.
	inside  []string // It is the run's, once the gateway has started.
	site    string   // The gateway is at this address.
	work    string   // It is the run's checkout.
	stop    func()

	mu      sync.Mutex
	permit  Permit
	refused []string
}

func newRig(t *testing.T, k kind) *rig {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{T: t, kind: k, dir: dir, work: filepath.Join(dir, "work"), permit: Permit{Branch: branch}, stop: func() {}}
	r.hub, err = sim.Start(sim.Options{CI: func(sim.Build) []sim.Job { return []sim.Job{{Name: "test", Log: "all is well"}} }})
	must(t, err)
	t.Cleanup(r.hub.Close)
	// Nothing may leave this machine.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		t.Errorf("a request for %s went past the gateway", req.Host)
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)
	r.write("home/.gitconfig", "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n")
	r.plain = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(dir, "home"), "GIT_CONFIG_NOSYSTEM=1", "HTTPS_PROXY=" + proxy.URL,
		"GIT_SSH_COMMAND=false", "DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(dir, "no-keyring"),
	}
	r.outside = unattended.With(r.plain, "GITHUB_API_URL="+r.hub.URL, "GH_TOKEN="+token)
	switch k {
	case overHTTP:
		host := strings.TrimPrefix(r.hub.URL, "http://")
		r.outside = unattended.With(r.outside, "GH_HOST="+host, "GH_TOKEN=", "GH_ENTERPRISE_TOKEN="+token)
	case overSSH:
		// This stands in for ssh. Like GitHub, it tells Git LFS where its server is, and with which credentials.
		r.write("ssh", `for last; do :; done; cd "`+filepath.Join(dir, "hosted")+`"
case $last in
git-lfs-authenticate*) set -- $last
	echo '{"href":"`+r.hub.URL+`/'$2'/info/lfs","header":{"Authorization":"Bearer from-ssh"}}' ;;
git-*-pack*) eval "$last" ;;
*) exit 1 ;;
esac`)
		r.outside = unattended.With(r.outside, "GIT_SSH_COMMAND=sh "+filepath.Join(dir, "ssh"), "GIT_SSH_VARIANT=ssh")
	}
	r.shop = r.host("acme/shop", "echo Shop >README.md")
	origin := r.address("acme/shop")
	r.grant = Grant{
		Dir: filepath.Join(dir, "gateway"), Checkout: r.work, FetchURL: origin, PushURL: origin, Remotes: []string{origin},
		Base: "main",
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need skips the test in short mode, and also where a program is not installed, unless CI is set.
func need(t *testing.T, program string) {
	t.Helper()
	_, err := exec.LookPath(program)
	if testing.Short() || err != nil && os.Getenv("CI") == "" {
		t.Skip("it needs " + program)
	}
	must(t, err)
}

func (r *rig) write(name, text string) {
	r.Helper()
	path := filepath.Join(r.dir, name)
	must(r.T, os.MkdirAll(filepath.Dir(path), 0o700))
	must(r.T, os.WriteFile(path, []byte(text), 0o700))
}

// bare returns the folder in which the host keeps a repository.
func (r *rig) bare(name string) string { return filepath.Join(r.dir, "hosted", name+".git") }

func (r *rig) address(name string) string {
	switch r.kind {
	case overHTTP:
		return r.hub.URL + "/" + name + ".git"
	case overSSH:
		return "git@github.com:" + name + ".git"
	}
	return r.bare(name)
}

// host makes a repository, whose first commit has what a script writes.
func (r *rig) host(name, script string) *sim.Repo {
	r.Helper()
	r.person(name, `git init -q --template= --bare `+r.bare(name)+`; git init -q --template=; git remote add origin `+r.bare(name)+
		"\n"+script+"\ngit add .; git commit -qm Start; git push -q origin main")
	return r.hub.AddRepo(name, r.bare(name))
}

// person runs a script in a person's own clone of a repository.
func (r *rig) person(name, script string) string {
	r.Helper()
	dir := filepath.Join(r.dir, "person", name)
	must(r.T, os.MkdirAll(dir, 0o700))
	out, err := r.sh(dir, r.plain, script)
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (r *rig) sh(dir string, env []string, script string) (string, error) {
	cmd := exec.CommandContext(r.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = env
	out, err := unattended.CombinedOutput(cmd)
	return strings.TrimSpace(out), err
}

// tip returns the commit of a ref on the host, or "".
func (r *rig) tip(name, ref string) string {
	r.Helper()
	return r.person(name, "git -C "+r.bare(name)+" rev-parse -q --verify "+ref+" || true")
}

// serve starts the gateway at a new address, in place of any that runs.
func (r *rig) serve() {
	r.Helper()
	r.stop()
	g := &Gateway{Grant: r.grant, Env: r.outside}
	g.Permit = func() Permit {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.permit
	}
	g.Refused = func(what, setting string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.refused = append(r.refused, strings.TrimSuffix(what+"; "+setting, "; "))
	}
	handler, err := g.Open(r.Context())
	must(r.T, err)
	sockets, err := os.MkdirTemp("/tmp", "gateway") // t.TempDir is too long for a socket
	must(r.T, err)
	socket := filepath.Join(sockets, "socket")
	listener, err := net.Listen("unix", socket)
	must(r.T, err)
	forGH := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	forGH.Start()
	forGit := httptest.NewServer(handler)
	r.site = forGit.URL
	r.stop = func() {
		forGH.Close()
		forGit.Close()
		os.RemoveAll(sockets)
	}
	r.Cleanup(r.stop)
	r.inside, err = g.Client(r.outside, socket, forGit.Listener.Addr().String(), filepath.Join(r.dir, "gh"))
	must(r.T, err)
	if !r.grant.Trusted {
		r.inside = unattended.With(r.inside, "GIT_SSH_COMMAND=false")
	}
}

// start starts the gateway, and clones through it. The run's branch then has one commit of its own.
func (r *rig) start() {
	r.Helper()
	r.serve()
	must(r.T, os.MkdirAll(r.work, 0o700))
	r.run("git clone -q " + r.grant.Remotes[0] + " .; git checkout -qb " + branch + "; " + commit("export.go"))
}

// commit is a script that commits a new file.
func commit(name string) string {
	return "echo " + name + " >" + name + "; git add .; git commit -qm " + name
}

func (r *rig) allow(p Permit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.permit = p
}

func (r *rig) try(script string) (string, error) {
	r.Helper()
	out, err := r.sh(r.work, r.inside, script)
	if strings.Contains(out, token) {
		r.Errorf("%s has shown the token:\n%s", script, out)
	}
	return out, err
}

// run runs a script as the run would, and returns what it prints. That must contain each of wanted.
func (r *rig) run(script string, wanted ...string) string {
	r.Helper()
	out, err := r.try(script)
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	r.contains(script, out, wanted)
	return out
}

// fails is like run, for a script that must fail.
func (r *rig) fails(script string, wanted ...string) {
	r.Helper()
	out, err := r.try(script)
	if err == nil {
		r.Errorf("%s has succeeded:\n%s", script, out)
	}
	r.contains(script, out, wanted)
}

func (r *rig) contains(script, out string, wanted []string) {
	r.Helper()
	for _, text := range wanted {
		if !strings.Contains(out, text) {
			r.Errorf("%s does not say %q:\n%s", script, text, out)
		}
	}
}

// wantRefused checks all that the operator has been told.
func (r *rig) wantRefused(want ...string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.refused, want) {
		r.Errorf("the operator was told of\n%q, want\n%q", r.refused, want)
	}
}

// wantPushed checks that the run's branch on the host is where the run has it.
func (r *rig) wantPushed(name string) {
	r.Helper()
	if got, want := r.tip(name, branch), r.run("git rev-parse "+branch); got != want {
		r.Errorf("%s has the branch at %q, want %s", name, got, want)
	}
}
