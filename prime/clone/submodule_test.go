package clone

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// setupSubmodules makes a rig whose branches have the submodule lib, which has the submodule deep.
// lib is at its first version on the branch, and at its second on the base. Its remote has a third.
func setupSubmodules(t *testing.T, config string) *rig {
	r := setup(t, config)
	r.sh(r.root, `git config --global protocol.file.allow always
		git config --global user.name Person; git config --global user.email person@example.invalid
		for name in deep lib; do
			git init -q --bare -b main $name.git; git clone -q $name.git 2>&1
			(cd $name; put $name.txt one; git push -q origin main)
		done
		cd lib; git submodule -q add ../deep.git; git commit -qm Nest; git tag v1
		put lib.txt two; git tag v2; put lib.txt three; git tag v3
		git checkout -q --detach; put lib.txt aside; git tag on-no-branch; git push -q --tags origin main
		cd ../person; git checkout -q main; git submodule -q add ../lib.git; git -C lib checkout -q v1; git commit -qam Nest
		git checkout -q topic; git merge -q --no-edit main
		git checkout -q main; git -C lib checkout -q v2; git commit -qam Bump
		git checkout -q topic; git submodule -q update; git push -q origin main topic`)
	return r
}

func TestSubmodulesAreCheckedOutAndFollowEachMerge(t *testing.T) {
	r := setupSubmodules(t, `{"bootstrap": "git submodule update --init --recursive", "verify": "cat lib/lib.txt `+
		`lib/deep/deep.txt >> $ROOT/verified"}`)
	r.URL = r.serve(needToken)
	run := r.trusted()
	p := run.prepare()
	equal(t, p.Submodules && p.Lacking == "", true)
	equal(t, r.session("cat lib/lib.txt lib/deep/deep.txt; git status -s; git -C lib describe --tags"), "one\none\nv1")

	r.session("git merge -q -m Mine main")
	c := run.check(p.Head)
	equal(t, string(c.Problem)+strings.Join(c.Risks, ""), "")

	r.person("git merge -q --no-edit main; git -C lib checkout -q v3; git commit -qam Bump; git push -q origin topic")
	from := run.push(p.Head, c.Head).From
	equal(t, run.push(p.Head, c.Head).From, from) // This repeats the push, as after a crash.
	equal(t, run.push(from, run.check(from).Head).Landed, true)
	equal(t, r.sh(r.root, "echo $(cat verified)"), "two one three one")
	equal(t, r.Unsaved(t.Context()), "")
	equal(t, r.sh(r.root, `grep -rl "$1" revision || true`, token), "")
}

func TestTheSessionCanUpdateSubmodulesWithNoNetwork(t *testing.T) {
	r := setupSubmodules(t, "")
	r.person("git checkout -q main; git submodule -q update; git submodule -q add ../deep.git extra; git commit -qm Extra; " +
		"git push -q origin main")
	from := r.prepare().Head
	got := r.session(`mv $ROOT/lib.git $ROOT/lib.gone; mv $ROOT/deep.git $ROOT/deep.gone
		git merge -q --no-edit main; git submodule -q update --init --recursive 2>&-; cat lib/lib.txt extra/deep.txt`)
	equal(t, got, "two\none")
	equal(t, r.check(from).Problem, "")
}

func TestCheckJudgesWhatASessionDoesToASubmodule(t *testing.T) {
	for name, c := range map[string]struct {
		session       string
		problem       Problem
		output, risks string
	}{
		"a commit that its remote has": {session: "git -C lib checkout -q v3; git commit -qam Bump",
			risks: "it changes the submodule lib"},
		"a commit named by its id": {
			session: "git update-index --cacheinfo 160000,$(git -C lib rev-parse v3),lib; git commit -qm Bump",
			risks:   "it changes the submodule lib",
		},
		"a commit that is on no branch there": {
			session: `(cd $ROOT/lib; put lib.txt four; git push -q origin HEAD:refs/pull/1/head)
				git update-index --cacheinfo 160000,$(git -C $ROOT/lib rev-parse HEAD),lib; git commit -qm Bump`,
			risks: "it changes the submodule lib",
		},
		"a commit that exists nowhere else": {
			session: "(cd lib; put lib.txt mine; git push origin HEAD:refs/heads/mine 2>&1 || true); git commit -qam Bump",
			problem: Dangling, output: "The submodule lib is at ", risks: "it changes the submodule lib",
		},
		"a repository added by mistake": {
			session: "git init -q stray; (cd stray; put a b); git add stray 2>&1; git commit -qm Add",
			problem: Dangling, output: "stray is committed as a submodule", risks: "it changes the submodule stray",
		},
		"a move that is not committed": {session: "git -C lib checkout -q v3", problem: Uncommitted, output: " M lib"},
		"an edit that a setting hides": {
			session: "git config submodule.lib.ignore all; echo x >> lib/deep/deep.txt", problem: Uncommitted, output: " M lib",
		},
		"an edit in the way of a merge": {
			session: "echo x >> lib/lib.txt; git merge -q --no-edit main", problem: Uncommitted, output: " M lib",
		},
		"a move that .gitmodules hides": {
			session: "git -C lib checkout -q v3; git add lib; git config -f .gitmodules submodule.lib.ignore all; " +
				"git commit -qam Bump",
			risks: "it edits .gitmodules; it changes the submodule lib",
		},
		"one that is put away": {session: "git submodule -q deinit lib; put a b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setupSubmodules(t, "")
			from := r.prepare().Head
			r.session(c.session)
			got := r.check(from)
			equal(t, got.Problem, c.problem)
			has(t, got.Output, c.output)
			equal(t, strings.Join(got.Risks, "; "), c.risks)
			if c.problem == "" {
				equal(t, r.session("git -C lib rev-parse HEAD; git status -s; ls lib/deep"),
					r.session("git rev-parse HEAD:lib")+"\ndeep.txt")
			} else {
				equal(t, r.Unsaved(t.Context()) != "" || name == "a move that is not committed", true)
			}
		})
	}
}

func TestWhatAScriptLeavesInASubmoduleIsNotTheSessions(t *testing.T) {
	r := setupSubmodules(t, `{"bootstrap": "touch lib/lib.o lib/deep/deep.o; `+
		`echo x >> lib/deep/deep.txt", "verify": "git -C lib checkout -q v3"}`)
	from, head := r.revise("put a b")
	equal(t, r.session("git status -s; cat lib/lib.txt lib/deep/deep.txt; ls lib/*.o"), "one\none\nlib/lib.o")
	r.push(from, head)
	equal(t, r.Unsaved(t.Context()), "")
}

func TestACommitInASubmoduleThatWasPutAwayIsKept(t *testing.T) {
	r := setupSubmodules(t, "")
	r.revise("(cd lib; put lib.txt mine); git submodule -q deinit -f lib")
	has(t, r.Unsaved(t.Context()), "modules/lib")
}

func TestAPersonsEditInASubmoduleIsKept(t *testing.T) {
	r := setupSubmodules(t, "")
	r.prepare()
	r.session("echo mine > lib/deep/deep.txt")
	must(t, r.Keep(t.Context()))
	got := r.session(`cd lib/deep; git reset -q --hard; ` +
		`git for-each-ref --format='%(refname):deep.txt' refs/kept | xargs git show`)
	has(t, got, "mine")
	has(t, r.Unsaved(t.Context()), "modules/deep")
}

func TestASubmoduleGetsOnlyTheCredentialsOfItsOwnHost(t *testing.T) {
	r := setupSubmodules(t, "")
	var asked atomic.Int32
	other := r.serve(func(w http.ResponseWriter, req *http.Request) bool {
		if _, password, ok := req.BasicAuth(); ok {
			asked.Add(1)
			equal(t, password, "own")
			return false
		}
		return needToken(w, req)
	})
	r.URL = r.serve(needToken)
	r.sh(r.root, `git config --global credential.helper '!echo username=me; echo password=own$GH_TOKEN$GH_ENTERPRISE_TOKEN; :'
		git config --global "url.$1.insteadOf" git@shop.invalid:`, strings.TrimSuffix(r.URL, "origin.git"))
	r.person(`git submodule -q add ../deep.git far; git config -f .gitmodules submodule.far.url "$1"
		git config -f .gitmodules submodule.lib.url git@shop.invalid:lib.git; git commit -qam Far; git push -q origin topic`,
		strings.NewReplacer("127.0.0.1", "localhost", "origin.git", "deep.git").Replace(other))

	equal(t, r.trusted().prepare().Lacking, "")
	equal(t, r.session("cat far/deep.txt lib/lib.txt"), "one\none")
	equal(t, asked.Load() > 0, true)
}

func TestASubmoduleThatTheSessionNamesGetsNoCredentials(t *testing.T) {
	r := setupSubmodules(t, "")
	r.URL = r.serve(needToken)
	run := r.trusted()
	from := run.prepare().Head
	r.session(`git clone -q --bare $ROOT/deep.git $ROOT/private.git; mkdir private
		git config -f .gitmodules submodule.private.path private
		git config -f .gitmodules submodule.private.url ../private.git; git add .
		git update-index --add --cacheinfo 160000,$(git -C $ROOT/private.git rev-parse HEAD),private; git commit -qm Add`)
	c := run.check(from)
	equal(t, c.Problem, Dangling)
	has(t, c.Output, "could not read Username")
	equal(t, r.session("ls private"), "")
}

func TestASubmoduleThatCannotBeFetched(t *testing.T) {
	t.Run("is left empty", func(t *testing.T) {
		r := setupSubmodules(t, "")
		r.sh(r.root, "rm -rf deep.git")
		has(t, r.prepare().Lacking, "The submodule deep could not be fetched", "deep.git")
		r.push(r.revise("test -e lib/lib.txt; put a b"))
	})
	t.Run("is named if bootstrap fails", func(t *testing.T) {
		r := setupSubmodules(t, `{"bootstrap": "cat lib/lib.txt"}`)
		r.sh(r.root, "git config --global --unset protocol.file.allow")
		_, err := r.Prepare(t.Context())
		refused(t, err, "bootstrap exited with 1", "The submodule lib could not be fetched", "transport 'file' not allowed")
	})
	t.Run("is waited for if its host is the repository's", func(t *testing.T) {
		r := setupSubmodules(t, "")
		var down atomic.Bool
		down.Store(true)
		r.URL = r.serve(func(w http.ResponseWriter, req *http.Request) bool {
			broken := down.Load() && strings.HasPrefix(req.URL.Path, "/lib.git")
			if broken {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return broken
		})
		_, err := r.Prepare(t.Context())
		transient(t, err)
		down.Store(false)
		r.prepare()
		equal(t, r.session("cat lib/lib.txt"), "one")
	})
	t.Run("is not tried if the checkout does without it", func(t *testing.T) {
		r := setupSubmodules(t, "")
		r.person("git config submodule.lib.update none; rm -rf ../lib.git")
		equal(t, r.prepare().Lacking+r.session("ls lib"), "")
	})
}

func TestASubmodulesLargeFilesHaveTheirContent(t *testing.T) {
	need(t, "git-lfs")
	r := setupSubmodules(t, "")
	r.sh(r.root+"/lib", "git checkout -q main; git lfs install --local; git lfs track '*.bin'; git add .; "+
		"put logo.bin logo; git push -q origin main")
	r.person("git -C lib pull -q origin main; git commit -qam Bump; git push -q origin topic")
	from, head := r.revise("put a b")
	equal(t, r.session("cat lib/logo.bin"), "logo")
	r.push(from, head)
	equal(t, r.Unsaved(t.Context()), "")
}

func TestASubmodulesAddressMayBeRelative(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ home, url, want, host string }{
		{"https://git.example/acme/shop.git", "../lib.git", "https://git.example/acme/lib.git", "git.example"},
		{"https://me@Git.example:8443/acme/shop/", "../../other/lib", "https://me@Git.example:8443/other/lib", "git.example"},
		{"git@git.example:acme/shop.git", "../../other/lib.git", "git@git.example:other/lib.git", "git.example"},
		{"/srv/shop.git", "./lib", "/srv/shop.git/lib", ""},
		{"/srv/shop.git", "ssh://git@far.example/lib", "ssh://git@far.example/lib", "far.example"},
	} {
		equal(t, resolveURL(c.home, c.url), c.want)
		equal(t, hostOf(c.want), c.host)
	}
}
