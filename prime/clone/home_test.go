package clone

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
)

// home makes this program's checkout of the rig's remote.
func (r *rig) home() Home {
	r.Helper()
	h := Home{Dir: r.root + "/repos/shop", URL: r.URL, Env: r.Env}
	must(r.T, h.Make(r.Context()))
	return h
}

func TestHomeIsMadeOnceByManyCallers(t *testing.T) {
	r := setup(t, "")
	h := Home{Dir: r.root + "/repos/shop", URL: r.serve(needToken), Env: withToken(r.Env)}
	r.sh(r.root, `mkdir -p repos/.shop.part-1/.git repos/.other.part-1
		git config --global clone.defaultRemoteName up; git config --global credential.helper store`)
	var callers sync.WaitGroup
	for _, base := range []string{"", "main", "topic", "", "topic"} {
		callers.Go(func() { equal(t, errors.Join(h.Make(t.Context()), h.Update(t.Context(), base)), nil) })
	}
	callers.Wait()
	equal(t, r.sh(h.Dir, "ls -A ..; git symbolic-ref refs/remotes/origin/HEAD; git branch; git status -s"),
		".other.part-1\n.shop.lock\nshop\nrefs/remotes/origin/main\n* main\n  topic")
	equal(t, r.sh(r.root, `grep -rl "$1" . || true`, token), "")
}

func TestAFailedCloneLeavesNothing(t *testing.T) {
	r := setup(t, "")
	r.sh(r.root, "git init -q --bare empty.git")
	down := r.serve(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	h := Home{Dir: r.root + "/repos/shop", Env: r.Env}
	for url, want := range map[string]string{
		down:                  "502",
		r.root + "/none.git":  "cannot be read",
		r.root + "/empty.git": "no default branch",
		"--upload-pack=x":     "cannot be read",
	} {
		h.URL = url
		refused(t, h.Make(t.Context()), url, want)
		equal(t, r.sh(r.root, "ls -A repos"), ".shop.lock")
	}

	ctx, wait := r.cancelAtSignal()
	h.URL = "example.invalid:shop.git"
	h.Env = append(h.Env, "GIT_SSH_VARIANT=simple", `GIT_SSH_COMMAND=echo > "$ROOT/signal"; sleep 600; :`)
	equal(t, h.Make(ctx), context.Canceled)
	wait()
	equal(t, r.sh(r.root, "ls -A repos"), ".shop.lock")
}

func TestHomeFollowsItsRepositoryToANewURL(t *testing.T) {
	r := setup(t, "")
	h := r.home()
	r.person(`mv ../origin.git ../moved.git; git init -q --bare -b main ../other.git
		git checkout -q --orphan new; put a b; git push -q ../other.git new:main`)
	must(t, h.Make(t.Context())) // A clone that exists needs no remote.

	h.URL = r.root + "/other.git"
	refused(t, h.Make(t.Context()), "is not a clone of")
	equal(t, r.sh(h.Dir, "git remote get-url origin"), r.URL)
	h.URL = r.root + "/moved.git"
	must(t, h.Make(t.Context()))
	must(t, h.Update(t.Context(), "topic"))

	h.Dir = r.root + "/repos/shop/notes"
	r.sh(r.root, "mkdir repos/shop/notes")
	refused(t, h.Make(t.Context()), "is not a clone of")
}

func TestUpdateFollowsOrigin(t *testing.T) {
	r := setup(t, "")
	h := r.home()
	feature := r.sh(h.Dir, `mkdir .factory .factory-sandboxes; touch .factory/run .factory-sandboxes/box
		git branch feature/shop-1; git rev-parse HEAD`)
	const state = "git branch --show-current; git rev-parse HEAD; ls; git status -s -uno"
	for _, c := range []struct{ base, change string }{
		{"", "put news.txt news"},
		{"main", "git reset -q --hard HEAD~; put other.txt rewritten"},
	} {
		r.person("git checkout -q main; " + c.change + "; git push -qf origin main")
		must(t, h.Update(t.Context(), c.base))
		equal(t, r.sh(h.Dir, state), r.person(state))
	}
	r.person("git checkout -q topic; put a b; git push -q origin topic")
	must(t, h.Update(t.Context(), "topic"))
	equal(t, r.sh(h.Dir, "git branch --show-current; git rev-parse topic"), "main\n"+r.tip())

	r.sh(r.root, "git -C origin.git symbolic-ref HEAD refs/heads/topic; git -C origin.git branch -qD main")
	must(t, h.Update(t.Context(), ""))
	equal(t, r.sh(h.Dir, state), r.person(state))
	refused(t, h.Update(t.Context(), "main"), "has no branch main")
	refused(t, h.Update(t.Context(), "topic~1"), "cannot be the name")
	refused(t, h.Update(t.Context(), "HEAD"), "has no branch HEAD")
	equal(t, r.sh(h.Dir, "ls .factory/run .factory-sandboxes/box | wc -l; git rev-parse feature/shop-1"), "2\n"+feature)
}

func TestUpdateLosesNothing(t *testing.T) {
	r := setupCore(t, "")
	h := r.home()
	r.person("git push -q origin main:refs/heads/feature/shop-1")
	own := r.sh(h.Dir, `git config user.name A; git config user.email a@example.invalid
		put own.txt committed; git branch feature/shop-1; echo edited > list.txt; git rev-parse HEAD`)
	must(t, h.Update(t.Context(), "main"))
	equal(t, r.sh(h.Dir, "git status -s; git rev-parse HEAD"), r.person("git rev-parse main"))
	has(t, r.sh(h.Dir, "git log -p -m --glob=refs/kept"), "+committed", "+edited")
	refused(t, h.Update(t.Context(), "feature/shop-1"), "origin lacks")

	r.sh(h.Dir, "mkdir .factory; touch .factory/run")
	r.person("git checkout -q main; put .factory x; git push -q origin main")
	refused(t, h.Update(t.Context(), "main"), "would replace the feature skill's folder")
	equal(t, r.sh(h.Dir, "ls .factory; git rev-parse feature/shop-1"), "run\n"+own)
}

func TestAFreshLockIsWaitedForAndAnAbandonedOneCleared(t *testing.T) {
	r := setup(t, "")
	h := r.home()
	r.person("git checkout -q main; put a b; git push -q origin main")
	r.sh(h.Dir, "touch .git/index.lock")
	transient(t, h.Update(t.Context(), ""))
	r.sh(h.Dir, "touch -t 200001010000 .git/index.lock")
	if err := h.Update(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	equal(t, r.sh(h.Dir, "cat a"), "b")
}
