package factory

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	noDefault   = "git checkout -qb private; git remote set-head origin -d; "
	unreachable = "mv ../shop.git ../gone; "
	edit        = "echo more >> README.md; "
	commit      = "git commit -q --allow-empty -m Ours; "
	theirCommit = "git -C ../shop.git update-ref refs/heads/main " +
		"$(git -C ../shop.git commit-tree -p main -m Theirs main^{tree}); "
	fetch = "git fetch -q; "
)

// traced returns an environment in which git logs the commands that it is given, and a reader of that log.
func traced(t *testing.T) (env []string, log func() string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "trace")
	return append(os.Environ(), "GIT_TRACE="+file), func() string {
		data, _ := os.ReadFile(file) // It is absent if git never ran.
		return string(data)
	}
}

func TestBase(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, want, base, refusal string }{
		"recorded":       {script: "git checkout -qb private; " + unreachable, base: "main"},
		"told by origin": {script: noDefault, base: "main"},
		"recorded and now gone": {
			script: "git checkout -qb private; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/master",
			base:   "main",
		},
		"named":                 {script: noDefault + unreachable, want: "private", base: "private"},
		"origin is unreachable": {script: noDefault + unreachable, refusal: "origin did not tell it"},
		"origin has no default": {
			script:  noDefault + "git -C ../shop.git symbolic-ref HEAD refs/heads/unborn",
			refusal: "origin did not tell it",
		},
		"no origin":             {script: "git remote remove origin", refusal: "no origin to push to"},
		"default is not local":  {script: noDefault + "git branch -D main", base: "main"},
		"an option":             {want: "--autonomous", refusal: "cannot be the name of a branch"},
		"a name with an option": {want: "main --autonomous", refusal: "cannot be the name of a branch"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base, err := checkout(t, c.script).Base(t.Context(), os.Environ(), c.want)
			wantRefusal(t, err, c.refusal)
			if err == nil && base != c.base {
				t.Errorf("the base is %q", base)
			}
		})
	}
}

func TestCheckRemoteBase(t *testing.T) {
	t.Parallel()
	const theirTopic = "git -C ../shop.git branch topic main; "
	for name, c := range map[string]struct {
		script, base, refusal string
		asks                  bool
	}{
		"level":                   {base: "main"},
		"behind, edited":          {script: theirCommit + edit, base: "main"},
		"diverged":                {script: theirCommit + fetch + commit, base: "main"},
		"fetched, not local":      {script: theirTopic + fetch, base: "topic"},
		"never fetched":           {script: theirTopic, base: "topic", asks: true},
		"only local, unreachable": {script: "git branch topic; " + unreachable, base: "topic", asks: true},
		"only local":              {script: "git branch topic", base: "topic", asks: true, refusal: "Push it"},
		"nowhere":                 {base: "topic", asks: true, refusal: `no branch "topic" was found`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := checkout(t, c.script)
			env, log := traced(t)
			for range 2 { // A batch checks the base for each ticket.
				wantRefusal(t, repo.CheckRemoteBase(t.Context(), env, c.base), c.refusal)
			}
			if asked := strings.Count(log(), "git ls-remote"); asked > 1 || (asked == 1) != c.asks {
				t.Errorf("origin was asked %d times", asked)
			}
		})
	}
}

func TestCheckLocalBase(t *testing.T) {
	t.Parallel()
	repo := checkout(t, "git branch ours; git -C ../shop.git branch theirs main; "+fetch)
	must(t, repo.CheckLocalBase("ours"))
	wantRefusal(t, repo.CheckLocalBase("theirs"), `no local branch "theirs"`)
}

func TestTheUsualPreflightStartsGitThreeTimes(t *testing.T) {
	root := checkout(t, theirCommit+fetch+"git checkout -qb topic; "+commit+edit).Root
	env, log := traced(t)
	t.Setenv("GIT_TRACE", Getenv(env, "GIT_TRACE"))
	c, err := Inspect(t.Context(), root)
	must(t, err)
	base, err := c.Base(t.Context(), env, "")
	must(t, err)
	must(t, c.CheckRemoteBase(t.Context(), env, base))
	if n := strings.Count(log(), "built-in: git"); n != 3 {
		t.Errorf("git ran %d times:\n%s", n, log())
	}
}

func script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "script")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

func TestOriginIsAskedWithoutAPrompt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="shop"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	askpass := script(t, `touch "$0.asked"`)
	c := checkout(t, noDefault+"git remote set-url origin "+server.URL+"/shop.git; git config core.askPass "+askpass)
	_, err := c.Base(t.Context(), []string{"PATH=" + os.Getenv("PATH"), "GIT_ASKPASS=" + askpass, "SSH_ASKPASS=" + askpass}, "")
	wantRefusal(t, err, "origin did not tell it")
	if _, err := os.Stat(askpass + ".asked"); err == nil {
		t.Error("a person was asked for a password")
	}
}

func TestAnOriginThatHangsIsGivenUpWithItsProcesses(t *testing.T) {
	ssh := script(t, `exec sleep 600 3>"$0.alive"`)
	must(t, syscall.Mkfifo(ssh+".alive", 0o600))
	c := checkout(t, "git branch topic; git remote set-url origin stand-in.invalid:acme/shop")
	ctx, cancel := context.WithCancel(t.Context())
	checked := make(chan error)
	go func() {
		checked <- c.CheckRemoteBase(ctx, append(os.Environ(), "GIT_SSH_COMMAND="+ssh, "GIT_SSH_VARIANT=simple"), "topic")
	}()
	alive, err := os.Open(ssh + ".alive") // This returns when the stand-in has started.
	cancel()
	must(t, err)
	defer alive.Close()
	must(t, <-checked)
	_, err = io.ReadAll(alive) // This returns when it has ended.
	must(t, err)
}

func TestCheckBranchFree(t *testing.T) {
	t.Parallel()
	for taken, want := range map[string]string{
		"feature/42": "already has", "feature/42/old": "already has", "feature": "already has", "feature/421": "",
	} {
		wantRefusal(t, CheckBranchFree("42", []string{taken}), want)
	}
}

func TestAsFetchedExcusesOnlyWhatOriginHasRight(t *testing.T) {
	t.Parallel()
	const push = "; git commit -qam Spoil; git push -q"
	for script, want := range map[string]string{
		"echo { > .factory.json; echo > .gitignore": "",
		"git switch -q --orphan old":                "",
		"echo { > .factory.json" + push:             "is invalid",
		"echo > .gitignore" + push:                  "does not ignore",
	} {
		c := checkout(t, script).AsFetched(t.Context(), "main")
		wantRefusal(t, c.Check(), want)
		if (c.Resolver != "") == (want == "is invalid") {
			t.Errorf("after %q, its resolver is %q", script, c.Resolver)
		}
	}
}
