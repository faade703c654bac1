package clone

import "testing"

// kept returns every change that is saved under refs/kept.
const kept = "git log -p --glob=refs/kept"

func TestKeepSavesWhatASessionMayRemove(t *testing.T) {
	r := setupCore(t, "")
	r.prepare()
	r.session(`put own.txt committed; git checkout -q --detach; put loose.txt detached; echo staged > feature.txt; git add .
		echo edited > feature.txt; echo untracked > notes.txt; git init -q nested
		git update-index --skip-worktree list.txt; echo hidden >> list.txt`)
	const state = "git status -s; git ls-files -v; git branch; git rev-parse HEAD; cat *.txt"
	before := r.session(state)
	must(t, r.Keep(t.Context()))
	equal(t, r.session(state), before)

	r.session("git update-index --no-skip-worktree list.txt; git checkout -qf topic; git reset -q --hard HEAD~; git clean -qffd")
	has(t, r.session(kept), "+committed", "+detached", "+staged", "+edited", "+untracked", "+hidden")
	has(t, r.Unsaved(t.Context()), "saved under refs/kept/")
}

func TestKeepLeavesNothingUnsavedOnceTheCommitsArePushed(t *testing.T) {
	r := setup(t, "")
	from, head := r.revise("put a b")
	must(t, r.Keep(t.Context()))
	r.push(from, head)
	equal(t, r.Unsaved(t.Context()), "")
}

func TestWhatAPersonWritesDuringAScriptIsSaved(t *testing.T) {
	const writes = "echo edited >> list.txt; echo untracked > notes.txt"
	t.Run("verify", func(t *testing.T) {
		r := setup(t, `{"verify": "`+writes+`"}`)
		r.Attended = true
		r.push(r.revise("put a b"))
		has(t, r.session(kept), "+edited", "+untracked")
		has(t, r.Unsaved(t.Context()), "saved under refs/kept/")
	})
	t.Run("one that a crash cut off", func(t *testing.T) {
		r := setup(t, "")
		from, _ := r.revise("put a b")
		_, err := r.noteTree(t.Context())
		must(t, err)
		r.session(writes)
		r.Attended = true
		r.check(from)
		has(t, r.session(kept), "+untracked")
	})
}

func TestPushLeavesAPersonsUnfinishedWorkAlone(t *testing.T) {
	for name, script := range map[string]string{
		"a half-settled merge": `git checkout -qb side main; put a side; git checkout -q topic
			git merge -q side || echo settled > a`,
		"an edit": "echo settled > a",
	} {
		t.Run(name, func(t *testing.T) {
			r := setup(t, "")
			from, head := r.revise("put a b")
			theirs := r.person("put a theirs; git push -q origin topic; git rev-parse HEAD")
			const state = "git status; cat a"
			r.session(script)
			before := r.session(state)
			_, err := r.Push(t.Context(), from, head)
			refused(t, err, "has uncommitted work", r.Work())
			equal(t, r.session(state), before)
			equal(t, r.tip(), theirs)
		})
	}
}

func TestPushUndoesItsOwnMergeAfterACrash(t *testing.T) {
	r := setup(t, "")
	from, head := r.revise("put a b")
	r.person("put a theirs; git push -q origin topic")
	r.session(`git fetch -q ../../person topic; git merge -q -m "$1" FETCH_HEAD || echo settled > a`, mergeSubject)
	r.Attended = true
	_, err := r.Push(t.Context(), from, head)
	refused(t, err, "conflicts with this revision in a")
	equal(t, r.session("git status -s"), "")
	has(t, r.session(kept), "+settled")
}

func TestAPersonsLockIsLeftAlone(t *testing.T) {
	r := setup(t, "")
	from, head := r.revise("put a b")
	r.Attended = true
	r.session("touch .git/index.lock")
	r.check(from)
	r.push(from, head)
	equal(t, absent(r.Work()+"/.git/index.lock"), false)
}

func TestDescribeLeavesTheCloneAsItIs(t *testing.T) {
	r := setup(t, `{"verify": "touch $ROOT/verified"}`)
	from := r.prepare().Head
	head := r.session("put .github/workflows/ci.yml 'on: push'; git rev-parse HEAD; git checkout -q --detach; echo x >> list.txt")
	before := r.session(fingerprint)
	c, err := r.Describe(t.Context(), from)
	must(t, err)
	equal(t, c.Head+string(c.Problem), head)
	equal(t, c.Stat, "1 file changed, 1 insertion(+)")
	equal(t, len(c.Risks), 1)
	equal(t, c.Verified || !absent(r.root+"/verified"), false)
	equal(t, r.session(fingerprint), before)
}

func TestABaseThatIsSetAsideTwiceOverwritesNothing(t *testing.T) {
	r := setup(t, "")
	r.prepare()
	r.session("git checkout -q main")
	r.prepare()
	own := r.session("put a b; git rev-parse HEAD; git checkout -q main")
	r.prepare()
	has(t, r.session("git branch --contains "+own), "kept-")
}

func TestUpdateSavesWhatItsCheckoutOverwrites(t *testing.T) {
	r := setup(t, "")
	h := r.home()
	r.sh(h.Dir, `git config user.name A; git config user.email a@example.invalid; git checkout -q --detach; put own.txt detached
		echo untracked > news.txt; echo edited >> list.txt`)
	r.person("git checkout -q main; put news.txt news; put list.txt new; git push -q origin main")
	must(t, h.Update(t.Context(), ""))
	equal(t, r.sh(h.Dir, "cat news.txt list.txt"), "news\nnew")
	has(t, r.sh(h.Dir, kept), "+detached", "+untracked", "+edited")
}
