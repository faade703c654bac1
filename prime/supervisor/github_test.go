package supervisor_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/ghtest"
	"feature-factory/prime/processes"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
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
		Path: git,
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=run"},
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
	r.whileDown(func() { r.cfg.Settings.Environ = processes.Overlay(r.cfg.Settings.Environ, variables) })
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
	good := h.cfg.Settings.Environ
	h.whileDown(func() {
		h.cfg.Settings.Environ = append(without(good, "GH_ENTERPRISE_TOKEN"), "GH_TOKEN="+serverToken)
	})
	h.following(id, func(s pull.State) bool { return strings.Contains(s.Trouble, "in GH_ENTERPRISE_TOKEN") })
	h.merge()
	h.whileDown(func() { h.cfg.Settings.Environ = good })
	h.ends(id, run.Completed, "")
}

func TestAServersRepositoryByURLIsClonedOnlyWithItsOwnToken(t *testing.T) {
	h := newHosted(t, hosting{})
	server := h.serveOrigin()
	server.private.Store(true)
	repo := settings.Repo{URL: server.url, Name: "shop", Path: h.View.Dir.Checkout("shop")}
	refused(t, h.View.Planner.Checkouts.Find(h.ctx, repo), "put GH_HOST=127.0.0.1")
	h.restartWith("GH_HOST=127.0.0.1")
	refused(t, h.View.Planner.Checkouts.Find(h.ctx, repo), "no GH_ENTERPRISE_TOKEN")
	h.restartWith("GH_ENTERPRISE_TOKEN=" + serverToken)
	must(t, h.View.Planner.Checkouts.Find(h.ctx, repo))
}

func TestTheIdentityCheckOfARunOnAServerGoesToThatServer(t *testing.T) {
	gh := ghtest.Start(t, "simulated-bot")
	r := newRig(t, mishaps(sim.ShowEnvironment("story")), environ("GIT_ALLOW_PROTOCOL=file"))
	r.nameOrigin("https://git.example/example/shop.git")
	caller := operator
	caller.Env = []string{"GH_HOST=git.example", "GH_ENTERPRISE_TOKEN=" + serverToken}
	started := r.admitted(r.Admitter.Start(r.ctx, caller, submission("42", run.Options{Mode: profiles.Gated})))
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
	check(sim.Environment(r.ledger(sim.Ran)[0]))

	// A new service learns the caller's environment from the run's processes, for the run's next daemon.
	r.restart()
	e := r.runs.Entry(id)
	r.command(id, run.Answer{Decision: run.Approve, Seq: 1})
	r.waiting(id, 2)
	env, err := r.Admitter.Preflight.Environment(e)
	must(t, err)
	check(processes.SessionEnv(*e.Run(), env))

	unrecorded := *e.Run()
	unrecorded.Origin = factory.Remote{}
	check(processes.SessionEnv(unrecorded, env))
}
