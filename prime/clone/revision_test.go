package clone

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

func TestPrepareMakesACloneThatStandsAlone(t *testing.T) {
	r := setupCore(t, `{"bootstrap": "echo ready > deps.txt", "verify": "true"}`)
	r.person(`git tag v1 main; put .factory.json '{"bootstrap": "exit 1", "verify": "exit 1"}'; git push -q origin topic v1
		git config user.name '-Another Name'`)
	p := r.prepare()
	has(t, p.Stat, "feature.txt", "2 files changed")
	equal(t, p, Prepared{Head: r.tip(), Base: "main", Stat: p.Stat, Bootstrap: "echo ready > deps.txt", Verify: "true"})
	equal(t, r.sh(r.cleanDir(), "git rev-parse "+seedRef), r.person("git rev-parse main"))
	equal(t, r.session("git branch --format='%(HEAD)%(refname)'; git tag; cat deps.txt"),
		"refs/heads/main\n*refs/heads/topic\nv1\nready")
	equal(t, r.session(`git remote; git status -s; grep -rl "$ROOT/origin" .git || true
		find .git -name alternates -o -type f -links +1`), "")

	r.session(`rm -rf "$ROOT/person" ../clean.git; git fsck --no-dangling; put a b`)
	equal(t, r.session("git log -1 --format='%an %ae'"), "-Another Name person@example.invalid")
}

func TestPrepareNeedsNoWholeCheckout(t *testing.T) {
	for name, spoil := range map[string]string{
		"gone": "rm -rf person",
		"shallow": `(cd person; git checkout -q main; put a b; git push -q origin main)
			rm -rf person; git clone -q --depth 1 "file://$ROOT/origin.git" person`,
		"partial": `git -C origin.git config uploadpack.allowFilter true
			rm -rf person; git clone -q -n --filter=blob:none "file://$ROOT/origin.git" person`,
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			const files = "find person -type f 2>&1 | sort"
			before := r.sh(r.root, spoil+"; "+files)
			equal(t, r.prepare().Head, r.tip())
			equal(t, r.session("git fsck --no-dangling; git rev-parse --is-shallow-repository"), "false")
			equal(t, r.session("put a c; git log -1 --format=%an"), "Person")
			equal(t, r.sh(r.root, files), before)
		})
	}
}

func TestPrepareAgain(t *testing.T) {
	r := setup(t, `{"bootstrap": "echo run >> $ROOT/runs"}`)
	r.sh(r.root, `mkdir -p revision/work revision/work.part/.git revision/clean.git
		touch revision/clean.git/config.lock revision/work.part/junk`)
	first := r.prepare()
	own := r.session("put fix.txt fixed; echo more >> list.txt; echo note > notes.txt; git rev-parse HEAD")
	base := r.person(`put theirs.txt x; git checkout -q main; put news.txt news
		git push -q origin main topic; git rev-parse main`)
	equal(t, r.prepare(), first)
	equal(t, r.session("git rev-parse HEAD main; git status -s; cat $ROOT/runs"),
		own+"\n"+base+"\n M list.txt\n?? notes.txt\nrun\nrun")

	astray := r.session("git checkout -q main; put astray.txt x; git rev-parse HEAD")
	r.prepare()
	equal(t, r.session("git rev-parse HEAD main; git status -s"), astray+"\n"+base+"\n M list.txt\n?? notes.txt")
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{"--upload-pack=x", "$(touch${IFS}$ROOT/ran);'\"", "+plus", "list.txt", "änderung/日本"} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			r.Branch = name
			r.Base = name + "-base"
			r.person(`git push -q origin "topic:refs/heads/$1" "main:refs/heads/$1-base"`, name)
			r.prepare()
			from, head := r.revise("put a b")
			r.push(from, head)
			equal(t, r.tip(), head)
			equal(t, absent(r.root+"/ran"), true)
		})
	}
}

func TestAForksBranchMayHaveTheBasesName(t *testing.T) {
	r := setup(t, "")
	base := r.person("git init -q --bare ../fork.git; git push -q ../fork.git topic:main; git rev-parse main")
	r.BaseURL = r.URL
	r.URL = r.root + "/fork.git"
	r.Branch = "main"
	equal(t, r.prepare().Base, "base-main")
	from, head := r.revise("put a b")
	r.push(from, head)
	equal(t, r.sh(r.root, "git -C fork.git rev-parse main; git -C revision/work rev-parse base-main"), head+"\n"+base)
	equal(t, r.tip(), base)
}

func TestPrepareRefuses(t *testing.T) {
	for want, c := range map[string]struct{ config, branch, base, url string }{
		"exited with 3: 99":           {config: `{"bootstrap": "seq 100000; exit 3"}`},
		"99999\n100000\nno such tool": {config: `{"bootstrap": "seq 100000; echo no such tool >&2; false"}`},
		"timed out after 50ms":        {config: `{"bootstrap": "sleep 60", "bootstrap_timeout_ms": 50}`},
		"is invalid on main":          {config: `{`},
		"branch gone was deleted":     {branch: "gone"},
		"base gone is no longer":      {base: "gone"},
		`"a:b" cannot be`:             {branch: "a:b"},
		`"*" cannot be`:               {base: "*"},
		"not appear to be a git":      {url: "/nowhere.git"},
	} {
		t.Run(want, func(t *testing.T) {
			r := setup(t, c.config)
			r.Branch = cmp.Or(c.branch, r.Branch)
			r.Base = cmp.Or(c.base, r.Base)
			r.URL += c.url
			_, err := r.Prepare(t.Context())
			refused(t, err, want)
			equal(t, len(err.Error()) < 2*quoteLimit, true)
		})
	}
}

func TestScriptsFindTheRemotesBranchesByTheirUsualNames(t *testing.T) {
	r := setup(t, `{"verify": "git diff --name-only origin/main...HEAD > $ROOT/changed; `+
		`git rev-parse origin/HEAD origin/topic > $ROOT/tips"}`)
	from, head := r.revise("put a b")
	equal(t, r.sh(r.root, "cat changed tips"), "a\nfeature.txt\n"+r.person("git rev-parse main topic"))

	r.person("put theirs.txt x; git checkout -q main; put news.txt x; git tag v2; git push -q origin main topic v2")
	r.prepare()
	r.check(r.push(from, head).From)
	equal(t, r.sh(r.root, "cat tips"), r.person("git rev-parse main topic"))
	equal(t, r.session("git describe --tags main; git remote"), "v2")
}

// cancelAtSignal returns a context that ends when a program writes a byte to $ROOT/signal,
// and a function that waits until no process has that file open.
func (r *rig) cancelAtSignal() (ctx context.Context, wait func()) {
	r.sh(r.root, "mkfifo signal")
	ctx, cancel := context.WithCancel(r.Context())
	closed := make(chan error, 1)
	go func() {
		pipe, err := os.Open(r.root + "/signal")
		if err == nil {
			defer pipe.Close()
			_, err = pipe.Read(make([]byte, 1))
		}
		cancel()
		if err == nil {
			_, err = io.Copy(io.Discard, pipe)
		}
		closed <- err
	}()
	return ctx, func() { must(r.T, <-closed) }
}

func TestAScriptAndItsChildrenEndWithTheContext(t *testing.T) {
	r := setup(t, `{"bootstrap": "touch half; (trap '' TERM; echo; sleep 600) > $ROOT/signal & wait"}`)
	ctx, wait := r.cancelAtSignal()
	_, err := r.Prepare(ctx)
	transient(t, err)
	equal(t, errors.Is(err, context.Canceled), true)
	wait()
	equal(t, r.session("git status -s"), "")
}

func TestOutputIsBoundedAndItsTailIsCutBetweenWords(t *testing.T) {
	t.Parallel()
	start, end := &headBuffer{limit: 30}, &tailBuffer{limit: 30}
	for range 100 {
		_, err := io.WriteString(io.MultiWriter(start, end), "whole-secret ")
		must(t, err)
	}
	equal(t, string(start.kept), "whole-secret whole-secret whol")
	equal(t, strings.Fields(end.String())[1], "whole-secret")
	equal(t, len(end.kept), 31)
}
