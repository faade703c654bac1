package clone

import (
	"fmt"
	"strings"
	"testing"
)

func TestCheckFindsProblems(t *testing.T) {
	for name, c := range map[string]struct {
		session string
		problem Problem
		output  string
	}{
		"an edit":    {"echo x >> list.txt", Uncommitted, "M list.txt"},
		"a new file": {"put a b; git config status.showUntrackedFiles no; touch notes.txt", Uncommitted, "?? notes.txt"},
		"an unfinished merge": {
			"git checkout -qb side; put a b; git checkout -q topic; git merge -q --no-ff --no-commit -s ours side",
			Uncommitted, "merge is unfinished",
		},
		"an amended commit": {"git commit -q --amend -m Other", Rewritten, "no longer contains"},
		"a dropped commit":  {"git reset -q --hard main", Rewritten, "no longer contains"},
		"a disguised rewrite": {
			"old=$(git rev-parse HEAD); git commit -q --amend -m Other; git replace --graft HEAD $old",
			Rewritten, "no longer contains",
		},
		"another branch":   {"git checkout -qb other; put a b", Rewritten, "not checked out"},
		"a detached head":  {"git checkout -q --detach", Rewritten, "not checked out"},
		"a renamed branch": {"git branch -m other", Rewritten, "is gone"},
		"a failing verify": {
			"put verify.sh 'seq 100000; echo FAIL >&2; exit 2'",
			Unverified, "100000\nFAIL\n(verify exited with 2)",
		},
		"a verify that crashes": {"put verify.sh 'kill -9 0'", Unverified, "signal: killed"},
		"a verify it broke":     {"put verify.sh no-such-program", Unverified, "exited with 127"},
		"a verify of its own": {
			`put verify.sh false; put .factory.json '{"verify": "true"}'; git branch -f main`,
			Unverified, "exited with 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, `{"verify": "sh verify.sh"}`)
			from := r.prepare().Head
			r.session(c.session)
			got := r.check(from)
			equal(t, got.Problem, c.problem)
			has(t, got.Output, c.output)
			equal(t, got.Verified, false)
			equal(t, len(got.Output) <= shownLimit+100, true)
		})
	}
}

func TestAVerifyThatHangsIsStopped(t *testing.T) {
	r := setup(t, `{"verify": "sleep 600", "verify_timeout_ms": 50}`)
	from := r.prepare().Head
	r.session("put a b")
	got := r.check(from)
	equal(t, got.Problem, Unverified)
	equal(t, got.Verified, false)
	has(t, got.Output, "(verify timed out after 50ms)")
}

func TestAHugeTimeoutIsNoLimit(t *testing.T) {
	r := setup(t, `{"verify": "true", "verify_timeout_ms": 9999999999999}`)
	r.revise("put a b")
}

func TestCheckDescribesTheChange(t *testing.T) {
	r := setupCore(t, `{"verify": "echo ran >> $ROOT/runs"}`)
	r.person(`put 'a "b" ü_test.go' 'func TestA(t *testing.T) {}'; put old_test.go 'func TestB(t *testing.T) {}'
		put lost_test.go 'func TestC() {}'; git push -q origin topic`)
	from := r.prepare().Head
	equal(t, fmt.Sprint(r.check(from)), fmt.Sprint(Checked{Head: from}))
	equal(t, absent(r.root+"/runs"), true)

	head := r.session(`git rm -q a*; git mv old_test.go new_test.go; git mv lost_test.go 'lost ü.txt'; git commit -qm Tidy
		put .github/workflows/ci.yml 'on: push'; put .gitattributes '* -diff'
		git config --global diff.noprefix true; git config --global diff.external false; git rev-parse HEAD`)
	c := r.check(from)
	equal(t, c.Head, head)
	equal(t, c.Verified, true)
	equal(t, c.Stat, "5 files changed, 2 insertions(+), 1 deletion(-)")
	equal(t, strings.Join(c.Commits, "; "), "Tidy; Write .github/workflows/ci.yml; Write .gitattributes")
	equal(t, strings.Join(c.Risks, "; "), `it renames the test file lost_test.go to lost ü.txt; `+
		`it edits .github/workflows/ci.yml; it deletes the test file a "b" ü_test.go`)
	has(t, c.Diff, "+++ b/.github/workflows/ci.yml\n", "+on: push")
}

func TestAVerifyThatCannotBeStartedIsARefusal(t *testing.T) {
	r := setup(t, `{"verify": "no-such-program"}`)
	from := r.prepare().Head
	r.session("put a b")
	_, err := r.Check(t.Context(), from)
	refused(t, err, "verify could not run", "no-such-program")
}

func TestAVerifyThatIsUnavailableLeavesTheJudgingToCI(t *testing.T) {
	for code, want := range map[string]Checked{
		"0":   {Verified: true},
		"75":  {VerifyUnavailable: true},
		"127": {VerifyUnavailable: true},
		"1":   {Problem: Unverified},
	} {
		t.Run(code, func(t *testing.T) {
			unavailable := "75"
			if code == "127" {
				unavailable = code
			}
			r := setup(t, fmt.Sprintf(`{"verify": "exit %s", "verify_unavailable_exit": %s}`, code, unavailable))
			p := r.prepare()
			equal(t, fmt.Sprint(p.UnavailableExit), unavailable)
			r.session("put a b")
			c := r.check(p.Head)
			equal(t, fmt.Sprint(c.Problem, c.Verified, c.VerifyUnavailable), fmt.Sprint(want.Problem, want.Verified,
				want.VerifyUnavailable))
		})
	}
}

func TestBootstrapRunsBeforeEachVerify(t *testing.T) {
	r := setup(t, `{"bootstrap": "cat *.lock > installed || true", "verify": "cat *.lock | cmp - installed"}`)
	r.person("git checkout -q main; put base.lock 'left-pad 2'; git checkout -q topic; git push -q origin main")
	from, head := r.revise("git merge -q --no-edit main")
	equal(t, r.session("cat installed"), "left-pad 2")

	r.person("put theirs.lock 'right-pad 1'; git push -q origin topic")
	equal(t, r.check(r.push(from, head).From).Verified, true)
	equal(t, r.session("cat installed; git status -s"), "left-pad 2\nright-pad 1")
}

func TestABootstrapThatTheSessionBrokeGoesBackToIt(t *testing.T) {
	r := setup(t, `{"bootstrap": "test ! -e bad.lock || { echo no such package; exit 3; }", "verify": "touch $ROOT/verified"}`)
	from := r.prepare().Head
	r.session("put bad.lock x")
	c := r.check(from)
	equal(t, c.Problem, Unbuilt)
	equal(t, c.Output, "no such package\n(bootstrap exited with 3)")
	equal(t, absent(r.root+"/verified"), true)
}

func TestVerifysOutputHasAFailureThatManyPassesFollow(t *testing.T) {
	r := setupCore(t, `{"verify": "sh verify.sh"}`)
	from := r.prepare().Head
	r.session(`put verify.sh 'echo "--- FAIL: TestCart"; echo "  want 2"; seq 3000 | sed "s/^/--- PASS: Test/"; exit 1'`)
	equal(t, r.check(from).Output, "--- FAIL: TestCart\n  want 2\n(verify exited with 1)")
}

func TestLeftoversAreNotTheSessions(t *testing.T) {
	r := setupCore(t, `{"bootstrap": "mkdir -p deps; touch deps/a; echo lock >> list.txt",
		"verify": "touch 'c*  ' report.xml; rm feature.txt"}`)
	from, _ := r.revise("echo b > a; git add -A; git commit -qm One")
	equal(t, r.check(from).Problem, "")
	r.session("echo c > cover; git add -A; git commit -qm Two")
	equal(t, r.check(from).Stat, "2 files changed, 2 insertions(+)")
}

func TestLeftoversOfACrashAreNotTheSessions(t *testing.T) {
	r := setup(t, "")
	from, _ := r.revise("put a b")
	_, err := r.noteTree(t.Context())
	must(t, err)
	r.session("touch report.xml; echo edit >> a")
	equal(t, r.check(from).Output, " M a")
}

func TestWhatTheBaseBringsIsNotTheSessions(t *testing.T) {
	for name, c := range map[string]struct{ topic, session, stat, risks, diff string }{
		"a plain merge": {session: "git merge -q --no-edit main"},
		"a merge and a fix": {
			session: "git merge -q --no-edit main; put a b",
			stat:    "1 file changed, 1 insertion(+)",
			diff:    "+b",
		},
		"a dropped base": {
			session: "git merge -q --no-edit -s ours main",
			stat:    "3 files changed, 1 insertion(+), 3 deletions(-)",
			risks:   "it edits .github/workflows/ci.yml; it deletes the test file new_test.go",
			diff:    "-base",
		},
		"a settled conflict": {
			topic:   `put list.txt "topic\n$(seq 2 40)"`,
			session: `git merge -q main || put list.txt "both\n$(seq 2 40)"`,
			stat:    "1 file changed, 1 insertion(+), 5 deletions(-)",
			diff:    "+both",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			r.person(c.topic + `
				git checkout -q main; put .github/workflows/ci.yml 'on: push'; put new_test.go 'func TestA() {}'
				put list.txt "base\n$(seq 2 40)"
				git checkout -q topic; git push -q origin main topic`)
			from, head := r.revise(c.session)
			got := r.check(from)
			equal(t, got.Stat, c.stat)
			equal(t, strings.Join(got.Risks, "; "), c.risks)
			has(t, got.Diff, c.diff)
			equal(t, got.Verified, false)
			equal(t, len(got.Commits) > 0, true)
			equal(t, strings.Contains(fmt.Sprint(got.Commits), "new_test.go"), false)

			r.person("put theirs.txt x; git push -q origin topic")
			equal(t, r.check(r.push(from, head).From).Digest, got.Digest)
		})
	}
}

func TestTheDigestAndTheRisksSeePastTheCut(t *testing.T) {
	r := setup(t, "")
	from, _ := r.revise(`seq 200000 > a.txt; seq 30000 | tr -d '\n' > long.txt; git add .; put z_test.go '\tt.Skip()'`)
	c := r.check(from)
	equal(t, len(c.Diff) < 1_001_000, true)
	has(t, c.Diff[:200], "3 files changed, 200002 insertions(+)\nThe patch is cut",
		" a.txt | +200000 -0 (cut)\n", " z_test.go | +1 -0\n")
	has(t, c.Diff, "+\tt.Skip()\n")
	equal(t, fmt.Sprint(c.Risks), "[it skips tests in z_test.go]")

	seen := map[string]bool{c.Digest: true}
	for _, edit := range []string{
		"printf 0 >> long.txt", "chmod +x long.txt", `printf '\0a' > z.bin`, `printf '\0b' > z.bin`,
		"echo ' ' >> z_test.go", `printf 'x\n' > z.sh`, `printf 'x\r\n' > z.sh`,
	} {
		r.session(edit + "; git add .; git commit -qm Edit")
		digest := r.check(from).Digest
		if seen[digest] {
			t.Errorf("%s left the digest as it was", edit)
		}
		seen[digest] = true
	}
}
