package supervisor

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"feature-factory/prime/agent"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/ghtest"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

const serverToken = "token-of-the-server-0123456789"

// A gitServer serves a rig's origin over the web, as an Enterprise Server would.
type gitServer struct {
	url     string
	private atomic.Bool // it demands serverToken; the simulated driver pushes with none
}

// serveOrigin starts a gitServer, at which any token but serverToken fails the test.
func (h *hosted) serveOrigin() *gitServer {
	h.t.Helper()
	git, err := exec.LookPath("git")
	must(h.t, err)
	root := filepath.Dir(filepath.Dir(h.origin))
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=run"},
	}
	s := &gitServer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, given := r.BasicAuth()
		if given && password != serverToken {
			h.t.Errorf("the Server was sent %q", password)
		}
		if s.private.Load() && password != serverToken {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	h.t.Cleanup(server.Close)
	s.url = server.URL + "/example/shop.git"
	return s
}

// restartWith gives the service more variables.
func (r *rig) restartWith(variables ...string) {
	r.t.Helper()
	r.whileDown(func() { r.cfg.Environ = overlay(r.cfg.Environ, variables) })
}

func TestAServersPullRequestIsFollowedAndRevisedWithItsOwnToken(t *testing.T) {
	h := newHosted(t, hosting{CI: passing}, environ("GH_HOST=127.0.0.1", "GH_ENTERPRISE_TOKEN="+serverToken))
	server := h.serveOrigin()
	h.git(h.repo, "remote", "set-url", "origin", server.url)
	id := h.follows(profiles.UntilMerged, awaitsMerge)

	server.private.Store(true)
	before := h.tip()
	h.site.Pull(1).Comment("maintainer", "Use cents")
	h.following(id, afterRound(1))
	h.said("Revised")
	if h.tip() == before {
		t.Error("the revision pushed nothing")
	}
	for _, request := range h.hub.Requests() {
		byDriver := request.Method == http.MethodPost && strings.HasSuffix(request.Path, "/pulls")
		if request.Token == token || !byDriver && request.Token != serverToken {
			t.Errorf("the Server was sent %+v", request)
		}
	}
	h.nowhere(serverToken)

	// With the Server's token in GH_TOKEN alone, the run waits for the operator and sends nothing.
	good := h.cfg.Environ
	h.whileDown(func() {
		h.cfg.Environ = append(slices.Clone(good), "GH_TOKEN="+serverToken)
		h.cfg.Environ = slices.DeleteFunc(h.cfg.Environ, func(v string) bool { return strings.HasPrefix(v, "GH_ENTERPRISE_TOKEN=") })
	})
	h.following(id, func(s pull.State) bool { return strings.Contains(s.Trouble, "in GH_ENTERPRISE_TOKEN") })
	h.merge()
	h.whileDown(func() { h.cfg.Environ = good })
	h.ends(id, run.Completed, "")
}

func TestAServersRepositoryByURLIsClonedOnlyWithItsOwnToken(t *testing.T) {
	h := newHosted(t, hosting{})
	server := h.serveOrigin()
	server.private.Store(true)
	repo := Repo{URL: server.url, Name: "shop", Path: HomeDir(h.cfg.StateDir, "shop")}
	refused(t, h.updateHome(h.ctx, repo, ""), "put GH_HOST=127.0.0.1")
	h.restartWith("GH_HOST=127.0.0.1")
	refused(t, h.updateHome(h.ctx, repo, ""), "no GH_ENTERPRISE_TOKEN")
	h.restartWith("GH_ENTERPRISE_TOKEN=" + serverToken)
	must(t, h.updateHome(h.ctx, repo, ""))
}

func TestTheIdentityCheckOfARunOnAServerGoesToThatServer(t *testing.T) {
	gh := ghtest.Start(t, "simulated-bot")
	r := newRig(t, sim.Script{}, environ("GIT_ALLOW_PROTOCOL=file"))
	r.shell("git remote set-url origin https://git.example/example/shop.git")
	lender := operator
	lender.Env = []string{"GH_HOST=git.example", "GH_ENTERPRISE_TOKEN=" + serverToken}
	started, _, err := r.Start(r.ctx, lender, order("42", run.Options{Mode: profiles.Gated}))
	must(t, err)
	id := started.ID
	r.waiting(id, 1)
	check := func(env []string) {
		t.Helper()
		out, err := gh.Identify(env)
		if sent := gh.Sent(); err != nil || out != "simulated-bot\n" || sent != "git.example "+serverToken {
			t.Errorf("gh sent %q and printed %q: %v", sent, out, err)
		}
		if got := factory.Getenv(env, "GH_TOKEN"); got == "" || got == token || got == serverToken {
			t.Errorf("GH_TOKEN is %q", got)
		}
	}
	env, _ := agent.Marked(id)
	check(env)

	// A new service learns what was lent from the run's processes, for the run's next daemon.
	r.whileDown(func() {})
	e := r.entry(id)
	r.command(id, run.Answer{Decision: run.Approve, Seq: 1})
	r.waiting(id, 2)
	env, err = r.environment(e)
	must(t, err)
	check(sessionEnvironment(*e.run(), env))

	unrecorded := *e.run()
	unrecorded.Origin = factory.Remote{}
	check(sessionEnvironment(unrecorded, env))
}

func TestAnUpstreamOnAnotherHostIsNotLookedForOnOrigins(t *testing.T) {
	r := newRig(t, sim.Script{})
	origin := factory.ParseRemote("", "https://git.example/me/shop")
	for upstream, want := range map[string]string{"https://git.example/acme/shop": "acme/shop", "https://github.com/acme/shop": ""} {
		var fork run.Run
		fork.Origin, fork.Upstream = origin, factory.ParseRemote("", upstream)
		if got, err := r.withRemotes(r.ctx, fork); err != nil || got.Upstream.Repo != want {
			t.Errorf("with %s the upstream is %+v, %v", upstream, got.Upstream, err)
		}
	}
}

func TestARepositoryOnAnotherServerDoesNotInheritTheSharedToken(t *testing.T) {
	t.Parallel()
	files := map[string][]string{
		"shared": {"GH_HOST=git.example", "GH_ENTERPRISE_TOKEN=shared", "FACTORY_PUBLISHING_IDENTITY=bot"},
		"own":    {"GH_HOST=other.example"},
	}
	cfg := Config{EnvFile: "shared", ReadEnv: func(path string) ([]string, error) { return files[path], nil }}
	repo, origin := Repo{EnvFile: "own"}, factory.ParseRemote("", "https://other.example/acme/shop")
	env, err := cfg.Environment(repo, nil)
	must(t, err)
	refused(t, cfg.CheckCredentials(repo, origin, env), "no GH_ENTERPRISE_TOKEN for the Enterprise Server other.example")
}
