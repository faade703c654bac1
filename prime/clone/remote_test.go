package clone

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const token = "token-of-the-run"

// withToken returns env with the token of an Enterprise Server, which is where [rig.serve] listens.
func withToken(env []string) []string {
	return slices.Concat(env, []string{"GH_HOST=127.0.0.1", "GH_ENTERPRISE_TOKEN=" + token, "GH_TOKEN=token-of-github-com"})
}

// overSSH has the remote reached by an alias in the user's settings, and an ssh that needs the agent.
func (r *rig) overSSH() {
	must(r.T, os.WriteFile(r.root+"/ssh", []byte(prelude+`for command; do :; done
		test "$SSH_AUTH_SOCK" = "$ROOT/agent" || { echo 'Permission denied (publickey).' >&2; exit 255; }
		case $command in git-receive-pack*) if test -f "$ROOT/on-push"; then . "$ROOT/on-push"; exit; fi; esac
		exec sh -c "$command"`), 0o600))
	r.sh(r.root, `git config --global "url.git@example.invalid:$ROOT/.insteadOf" shop:`)
	r.URL = "shop:origin.git"
	r.Env = append(r.Env, "GIT_SSH_COMMAND=sh "+r.root+"/ssh", "GIT_SSH_VARIANT=simple", "SSH_AUTH_SOCK="+r.root+"/agent")
}

// onPush has ssh run a script in place of the $command that takes a push.
func (r *rig) onPush(script string) {
	must(r.T, os.WriteFile(r.root+"/on-push", []byte(script), 0o600))
}

// serve returns the remote's URL on a new web host, which calls front with each request until it answers one.
func (r *rig) serve(front func(http.ResponseWriter, *http.Request) (answered bool)) string {
	git, err := exec.LookPath("git")
	must(r.T, err)
	backend := &cgi.Handler{
		Path: git,
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + r.root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=run"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !front(w, req) {
			backend.ServeHTTP(w, req)
		}
	}))
	r.Cleanup(server.Close)
	return server.URL + "/origin.git"
}

func needToken(w http.ResponseWriter, req *http.Request) bool {
	if user, password, _ := req.BasicAuth(); user == "x-access-token" && password == token {
		return false
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
	w.WriteHeader(http.StatusUnauthorized)
	return true
}

func TestOnlyTheRemoteGetsTheToken(t *testing.T) {
	r := setupCore(t, `{"bootstrap": "env > $ROOT/bootstrap.env", "verify": "env > $ROOT/verify.env"}`)
	r.URL = r.serve(needToken)
	r.sh(r.root, `mkdir hooks bin; printf '#!/bin/sh\nenv >> "$ROOT/hook.env"\n' > hooks/pre-push; chmod +x hooks/*
		for name in reference-transaction post-merge post-checkout post-index-change; do cp hooks/pre-push hooks/$name; done
		printf '#!/bin/sh\nenv >> "$ROOT/filter.env"; cat\n' > bin/filter; chmod +x bin/filter
		git config --global credential.helper store; git config --global "credential.$1.helper" store
		git config --global core.hooksPath "$ROOT/hooks"`, r.URL)
	trusted := r.Revision
	trusted.Env = append(withToken(trusted.Env), "COPY="+token, "GIT_TRACE="+r.root+"/commands",
		"GIT_CONFIG_PARAMETERS='credential.helper=store'")

	p, err := trusted.Prepare(t.Context())
	must(t, err)
	r.session(`put .gitattributes '* filter=planted'
		git config filter.planted.smudge "$ROOT/bin/filter"; git config filter.planted.clean "$ROOT/bin/filter"
		git config core.fsmonitor "$ROOT/hooks/pre-push"; git config "url.$ROOT/astray.insteadOf" "$1"`, r.URL)
	r.person(`put theirs.txt x; git push -q origin topic; rm -f "$ROOT/hook.env" "$ROOT/filter.env"`)
	for pushed := (Pushed{From: p.Head}); !pushed.Landed; {
		c, err := trusted.Check(t.Context(), pushed.From)
		must(t, err)
		pushed, err = trusted.Push(t.Context(), pushed.From, c.Head)
		must(t, err)
	}
	equal(t, r.sh(r.root, "ls *.env"), "bootstrap.env\nfilter.env\nverify.env")
	has(t, r.sh(r.root, "cat commands"), "--force-with-lease=refs/heads/topic:")
	equal(t, r.sh(r.root, `grep -rl "$1" . || true`, token), "")
	equal(t, r.tip(), r.session("git rev-parse HEAD"))
}

func TestAnotherHostGetsNoToken(t *testing.T) {
	for _, by := range []string{"base", "redirect", "insteadOf"} {
		t.Run(by, func(t *testing.T) {
			r := setup(t, "")
			var asked atomic.Bool
			other := r.serve(func(w http.ResponseWriter, req *http.Request) bool {
				asked.Store(true)
				equal(t, req.Header.Get("Authorization"), "")
				return needToken(w, req)
			})
			r.URL = r.serve(func(w http.ResponseWriter, req *http.Request) bool {
				http.Redirect(w, req, other+"/info/refs?"+req.URL.RawQuery, http.StatusFound)
				return true
			})
			switch by {
			case "base":
				r.BaseURL = other
			case "insteadOf":
				r.sh(r.root, `git config --global "url.$1.insteadOf" "$2"`, other, r.URL)
			}
			r.Env = withToken(r.Env)
			_, err := r.Prepare(t.Context())
			refused(t, err, "could not read Username")
			equal(t, asked.Load(), true)
		})
	}
}

func TestAHostWithNoTokenOfItsOwnGetsNoOthers(t *testing.T) {
	for name, settings := range map[string]string{
		"GH_TOKEN":                "GH_TOKEN=" + token,
		"GITHUB_TOKEN":            "GITHUB_TOKEN=" + token,
		"GH_TOKEN beside GH_HOST": "GH_HOST=127.0.0.1 GH_TOKEN=" + token,
		"no Server is named":      "GH_ENTERPRISE_TOKEN=" + token,
		"another Server":          "GH_HOST=git.example GITHUB_ENTERPRISE_TOKEN=" + token,
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			var passwords atomic.Int32
			r.URL = r.serve(func(w http.ResponseWriter, req *http.Request) bool {
				if _, password, ok := req.BasicAuth(); ok {
					passwords.Add(1)
					equal(t, password, "own")
				}
				return needToken(w, req)
			})
			// This helper gives any host what it finds.
			r.sh(r.root, `git config --global credential.helper "$1"`,
				`!echo username=me; echo password=own$GH_TOKEN$GITHUB_TOKEN$GH_ENTERPRISE_TOKEN$GITHUB_ENTERPRISE_TOKEN; :`)
			r.Env = append(r.Env, strings.Fields(settings)...)

			_, err := r.Prepare(t.Context())
			refused(t, err, "Authentication failed")
			refused(t, Home{Dir: r.root + "/repos/shop", URL: r.URL, Env: r.Env}.Make(t.Context()), "Authentication failed")
			equal(t, passwords.Load(), 2)
		})
	}
}

func TestWithoutATokenTheUsersHelperIsAsked(t *testing.T) {
	r := setup(t, "")
	r.URL = r.serve(needToken)
	r.sh(r.root, `git config --global credential.helper "!echo username=x-access-token; echo password=$1; :"`, token)
	equal(t, r.prepare().Head, r.tip())
}

func TestOnlyNetworkTroubleIsWorthAnotherTry(t *testing.T) {
	r := setup(t, "")
	var status atomic.Int32
	r.URL = r.serve(func(w http.ResponseWriter, _ *http.Request) bool {
		if status.Load() == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(int(status.Load()))
		return true
	})
	r.Env = withToken(r.Env)
	transientByStatus := map[int32]bool{0: true, 429: true, 500: true, 503: true, 401: false, 403: false, 404: false}
	for code, wantTransient := range transientByStatus {
		status.Store(code)
		_, err := r.Prepare(t.Context())
		if wantTransient {
			transient(t, err)
		} else {
			refused(t, err)
		}
	}
	for complaint, want := range map[string]bool{
		"ssh: Could not resolve hostname example.invalid: Name or service not known":            true,
		"ssh: connect to host example.invalid port 22: Connection refused":                      true,
		"Failed to connect to example.invalid port 443 after 3 ms":                              true,
		"git@example.invalid: Permission denied (publickey).\nConnection closed":                false,
		"RPC failed; HTTP 413 curl 22\nfatal: the remote end hung up unexpectedly":              false,
		"! [remote rejected] topic (refusing to allow a token to update workflow `ci.yml`)":     false,
		"SSL certificate problem: self-signed certificate":                                      false,
		"fatal: write error: No space left on device\nfatal: fetch-pack: unexpected disconnect": false,
	} {
		if isTransient(complaint) != want {
			t.Errorf("%q: want %v", complaint, want)
		}
	}
}
