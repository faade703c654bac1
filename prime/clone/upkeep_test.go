package clone

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"feature-factory/prime/refusal"
)

// A stack is a rig in which topic is built on the branch lower, whose pull request is number 1.
type stack struct {
	*rig
	upkeep Upkeep
	taken  string
}

// stackScript has what GitHub and people do to the pull request below.
const stackScript = `
publish() { git push -qf origin lower lower:refs/pull/1/head; }
land() { git push -q origin main :lower; }
squash() { git checkout -q main; git merge -q --squash lower; git commit -qm Squashed; land; }
`

// stacked builds lower, which adds lower.txt and spare.txt, and rebuilds topic on it with a script.
func stacked(r *rig, upper string) *stack {
	s := &stack{rig: r, upkeep: Upkeep{
		Mirror: Mirror{Dir: r.root + "/mirror.git", Checkout: r.Checkout, Env: r.Env}, Dir: r.root + "/upkeep.git", URL: r.URL,
	}}
	s.below(`git checkout -qb lower main; put lower.txt one; put spare.txt spare; publish
		git checkout -qB topic; put feature.txt feature; ` + upper + `
		git push -qf origin topic`)
	s.taken = s.person(`git rev-parse lower`)
	return s
}

// below runs a script with the branch below checked out, if there is one yet.
func (s *stack) below(script string, args ...string) string {
	s.Helper()
	return s.person(stackScript+"git checkout -q lower 2>/dev/null || true\n"+script, args...)
}

func (s *stack) origin(script string, args ...string) string {
	s.Helper()
	return s.sh(s.root+"/origin.git", script, args...)
}

func (s *stack) onto(base string) Move {
	return Move{Branch: "topic", Head: s.tip(), Base: base, Taken: s.taken, Below: 1, Message: "Take in " + base}
}

func (s *stack) move(m Move) Moved {
	s.Helper()
	moved, err := s.upkeep.Move(s.Context(), m)
	must(s.T, err)
	equal(s.T, moved.Head, s.tip())
	s.taken = moved.Taken
	return moved
}

// shown returns the files of topic's pull request into a base, each after its status.
func (s *stack) shown(base string) string {
	s.Helper()
	return s.origin(`git diff --name-status --no-renames "$1...topic" | xargs`, base)
}

func TestMoveAfterASquashShowsOnlyItsOwnWork(t *testing.T) {
	s := stacked(setupCore(t, ""), `git rm -q spare.txt; git commit -qm Drop; put lower.txt two`)
	s.below(`squash`)
	m := s.onto("main")
	moved := s.move(m)
	equal(t, s.shown("main"), "A feature.txt M lower.txt D spare.txt")
	equal(t, moved.Taken, s.origin(`git rev-parse main`))
	equal(t, s.origin(`git log -1 --format='%P|%s|%an|%ce' topic`),
		m.Head+" "+moved.Taken+"|Take in main|Person|person@example.invalid")
}

// upperWork has topic change one of lower's files and delete the other.
const upperWork = `put lower.txt 'one\ntwo'; git rm -q spare.txt; git commit -qm Drop`

const upperFiles = "A feature.txt M lower.txt D spare.txt"

func TestMoveLaysItsOwnWorkOverWhateverBecameOfTheBranchBelow(t *testing.T) {
	const revise = `put later.txt later; git rm -q brief.txt; git commit -qm Drop; publish; `
	const trunkMoves = `git checkout -q main; put news.txt news; `
	for name, c := range map[string]struct{ script, base string }{
		"revised":      {revise, "lower"},
		"force-pushed": {`git reset -q --hard HEAD~; git commit -q --amend -m Again; publish`, "lower"},
		"rewound":      {`git reset -q --hard HEAD~; publish`, "lower"},
		"merged":       {revise + trunkMoves + `git merge -q --no-edit lower; land`, "main"},
		"squashed":     {revise + trunkMoves + `squash`, "main"},
		"rebased":      {revise + trunkMoves + `git cherry-pick main..lower; land`, "main"},
		"fast-forward": {revise + `git checkout -q main; git merge -q lower; land`, "main"},
	} {
		t.Run(name, func(t *testing.T) {
			s := stacked(setup(t, ""), upperWork)
			s.below(`put brief.txt brief; publish`)
			s.move(s.onto("lower"))
			has(t, s.origin(`git ls-tree --name-only topic`), "brief.txt")

			s.below(c.script)
			m := s.onto(c.base)
			moved := s.move(m)
			equal(t, s.shown(c.base), upperFiles)
			equal(t, s.origin(`git ls-tree --name-only topic brief.txt spare.txt`), "")
			equal(t, s.origin(`git log -1 --format=%P topic`), m.Head+" "+s.origin(`git rev-parse "$1"`, c.base))

			// After a crash, the caller has the old Taken, with the old head or with the new one.
			for _, m.Head = range []string{m.Head, moved.Head} {
				again := s.move(m)
				equal(t, again.Head+again.Taken, moved.Head+moved.Taken)
			}
		})
	}
}

func TestAConflictPushesNothing(t *testing.T) {
	s := stacked(setup(t, ""), upperWork)
	taken := s.below(`put later.txt later; publish; git checkout -q topic; git merge -q --no-edit lower; git push -q origin topic
		git rev-parse lower`)
	s.below(`put lower.txt other; put spare.txt changed; publish; squash`)
	m := s.onto("main")
	m.Always = true
	moved := s.move(m)
	equal(t, moved.Head, m.Head)
	equal(t, moved.Taken, taken)
	equal(t, strings.Join(moved.Conflicts, " "), "lower.txt spare.txt")
}

func TestWhatAPersonMergedFromBelowIsNotTheBranchsOwnWork(t *testing.T) {
	for name, before := range map[string]string{
		"a revision": "true",
		"a rewrite":  "git commit -q --amend -m Again",
	} {
		t.Run(name, func(t *testing.T) {
			s := stacked(setup(t, ""), `put lower.txt two`)
			s.below(before + `; put brief.txt brief; publish
				git checkout -q topic; git merge -q --no-edit lower; git push -q origin topic`)
			s.below(`git rm -q brief.txt spare.txt; git commit -qm Drop; publish; squash`)
			s.move(s.onto("main"))
			equal(t, s.shown("main"), "A feature.txt M lower.txt")
		})
	}
}

func TestABranchThatAPersonRebasedIsMergedFromWhereItNowStands(t *testing.T) {
	s := stacked(setup(t, ""), upperWork)
	s.below(`git commit -q --amend -m Again; put brief.txt brief; publish
		git rebase -q --onto lower "$1" topic; git push -qf origin topic`, s.taken)
	s.below(`git rm -q brief.txt; git commit -qm Drop; publish; squash`)
	s.move(s.onto("main"))
	equal(t, s.shown("main"), upperFiles)
}

func TestThePullRequestBelowSaysWhatWasTakenIfThatIsNotKnown(t *testing.T) {
	s := stacked(setup(t, ""), `git rm -q spare.txt; git commit -qm Drop`)
	s.below(`squash`)
	s.taken = ""
	s.move(s.onto("main"))
	equal(t, s.shown("main"), "A feature.txt D spare.txt")
}

func TestAMoveThatIsNotNeededDownloadsNoBaseAndPushesOnlyIfAsked(t *testing.T) {
	s := stacked(setup(t, ""), "true")
	m := s.onto("lower")
	equal(t, s.move(m).Head, m.Head)

	news := s.below(`git push -q origin lower:main; put news.txt news; git push -q origin lower:main; git rev-parse lower`)
	m = s.onto("main")
	m.Has = m.Taken
	moved := s.move(m)
	equal(t, moved.Head+moved.Taken, m.Head+m.Taken)

	m.Always = true
	moved = s.move(m)
	equal(t, s.origin(`git log -1 --format=%P topic; git diff --stat topic~ topic`), m.Head)
	again := s.move(m)
	equal(t, again.Head+again.Taken, moved.Head+m.Taken)
	equal(t, s.sh(s.upkeep.Dir, `git cat-file -e "$1" || echo lacks`, news), "lacks")
}

func TestMoveOverwritesAndRevivesNothing(t *testing.T) {
	for name, script := range map[string]string{
		"added to": `git -C "$ROOT/person" push -q "$ROOT/origin.git" extra:topic`,
		"rewound":  `git -C "$ROOT/origin.git" update-ref refs/heads/topic topic~`,
		"deleted":  `git -C "$ROOT/origin.git" update-ref -d refs/heads/topic`,
	} {
		t.Run(name, func(t *testing.T) {
			s := stacked(setup(t, ""), upperWork)
			s.below(`squash; git checkout -qb extra topic; put extra.txt extra`)
			s.overSSH()
			s.upkeep.URL = s.URL
			s.upkeep.Mirror.Env = s.Env
			s.onPush(script + `; git -C "$ROOT/origin.git" for-each-ref > "$ROOT/refs"; sh -c "$command"`)
			m := s.onto("main")
			for range 2 { // It happens during the first move, and so before the second.
				_, err := s.upkeep.Move(t.Context(), m)
				equal(t, errors.Is(err, ErrMoved), true)
				s.origin(`git for-each-ref | cmp - "$ROOT/refs"`)
			}
		})
	}
}

func TestAMoveWhoseAnswerIsLostHasLanded(t *testing.T) {
	s := stacked(setup(t, ""), upperWork)
	s.below(`squash`)
	s.overSSH()
	s.upkeep.URL = s.URL
	s.upkeep.Mirror.Env = s.Env
	s.onPush(`sh -c "$command"; exit 255`)
	equal(t, s.move(s.onto("main")).Taken, s.origin(`git rev-parse main`))
}

func TestAMergeThatAPersonDroppedIsNotMadeAgain(t *testing.T) {
	s := stacked(setup(t, ""), upperWork)
	s.below(`squash`)
	m := s.onto("main")
	s.move(m)
	s.origin(`git update-ref refs/heads/topic "$1"`, m.Head)
	_, err := s.upkeep.Move(t.Context(), m)
	refused(t, err, "someone has dropped it")
	equal(t, s.tip(), m.Head)

	s.person(`git checkout -q topic; put more.txt more; git push -q origin topic`)
	s.move(s.onto("main")) // Its Taken is the tip, which the branch no longer has.
	equal(t, s.shown("main"), "A feature.txt M lower.txt A more.txt D spare.txt")
}

func TestMoveRefuses(t *testing.T) {
	s := stacked(setup(t, ""), upperWork)
	s.below(`put later.txt later; publish`)
	s.origin(`git config receive.maxInputSize 1`)
	for cause, change := range map[string]func(*Move){
		"cannot be the name":           func(m *Move) { m.Base = "a:b" },
		"not the full id":              func(m *Move) { m.Taken = "HEAD" },
		"no longer on the remote":      func(m *Move) { m.Base = "gone" },
		"main does not contain 111111": func(m *Move) { m.Base, m.Has = "main", strings.Repeat("1", 40) },
		"refused the push to topic":    func(*Move) {},
	} {
		m := s.onto("lower")
		change(&m)
		_, err := s.upkeep.Move(t.Context(), m)
		refused(t, err, cause)
		equal(t, s.tip(), m.Head)
	}
}

func TestAnOldGitIsRefusedMendably(t *testing.T) {
	dir := t.TempDir()
	// Before 2.38, the command takes three trees and no option.
	old := "#!/bin/sh\necho 'usage: git merge-tree <base-tree> <branch1> <branch2>' >&2; exit 129\n"
	must(t, os.WriteFile(dir+"/git", []byte(old), 0o700))
	t.Setenv("PATH", dir)
	_, err := offline(dir, nil, asBare).mergeTree(t.Context(), "ours", "theirs")
	refused(t, err, "Install git 2.38")
	equal(t, refusal.IsMendable(err), true)
}

func TestMoveGivesTheTokenOnlyToTheRemoteAndRunsNothing(t *testing.T) {
	s := stacked(setup(t, ""), `put .gitattributes '* merge=mine filter=mine'; put list.txt "$(seq 41)"`)
	s.below(`put list.txt "$(seq 0 40)"; publish; squash`)
	s.upkeep.URL = s.serve(needToken)
	s.sh(s.root, `mkdir hooks; printf '#!/bin/sh\ntouch "$ROOT/ran"\n' > hooks/pre-push; chmod +x hooks/pre-push
		cp hooks/pre-push hooks/reference-transaction; echo '* merge=mine' > attributes
		git config --global core.hooksPath "$ROOT/hooks"; git config --global core.attributesFile "$ROOT/attributes"
		git config --global merge.mine.driver "$ROOT/hooks/pre-push"; git config --global credential.helper store`)
	s.upkeep.Mirror.Env = append(withToken(s.Env), "GIT_TRACE="+s.root+"/commands")
	s.move(s.onto("main"))
	equal(t, s.origin(`git show topic:list.txt | sed -n '1p;$p' | xargs`), "0 41")
	has(t, s.sh(s.root, "cat commands"), "--force-with-lease=refs/heads/topic:")
	equal(t, s.sh(s.root, `grep -rl "$1" . || true; find . -name ran`, token), "")
}

func TestMoveSignsAsTheCheckoutDoes(t *testing.T) {
	need(t, "ssh-keygen")
	for passphrase, want := range map[string]string{"": "G", "a passphrase": "N"} {
		t.Run(want, func(t *testing.T) {
			s := stacked(setup(t, ""), upperWork)
			s.below(`squash`)
			s.person(sshKey, passphrase)
			s.move(s.onto("main"))
			equal(t, s.signatures("1"), want)
		})
	}
}

func TestMoveTakesInLargeFilesWithoutTheirContent(t *testing.T) {
	s := stacked(setupLFS(t, ""), `put own.bin own`)
	s.below(`put later.bin later; publish; squash`)
	s.move(s.onto("main"))
	equal(t, s.fetched("own.bin later.bin"), "own\nlater")
	equal(t, absent(s.upkeep.Dir+"/lfs"), true)
}

func TestUpkeepBorrowsFromTheMirrorAndOutlivesIt(t *testing.T) {
	s := stacked(setup(t, ""), upperWork)
	s.upkeep.Mirror = s.mirror()
	s.fetchBase("topic")
	s.move(s.onto("lower"))
	equal(t, s.sh(s.upkeep.Dir, `find objects -type f`), "")

	must(t, os.RemoveAll(s.upkeep.Mirror.Dir))
	s.below(`squash`)
	s.move(s.onto("main"))
	equal(t, s.shown("main"), upperFiles)
}

func TestHasAnswersManyCallersAtOnce(t *testing.T) {
	s := stacked(setup(t, ""), upperWork)
	var callers sync.WaitGroup
	for branch, want := range map[string]bool{"topic": true, "lower": true, "main": false, "gone": false} {
		callers.Go(func() {
			if got, err := s.upkeep.Has(t.Context(), branch, s.taken); err != nil || got != want {
				t.Errorf("%s: got %v, %v, want %v", branch, got, err, want)
			}
		})
	}
	callers.Wait()
}

func TestABridgeIsTheSameAtEachCall(t *testing.T) {
	s := stacked(setup(t, ""), "true")
	s.below(`squash`)
	g := offline(s.URL, s.Env, asBare).withoutUserConfig()
	first, err := g.bridge(t.Context(), "main", s.taken)
	must(t, err)
	second, err := g.withEnv("GIT_COMMITTER_DATE=2001-01-01T00:00:00", "GIT_AUTHOR_NAME=Other").bridge(t.Context(), "main", s.taken)
	must(t, err)
	equal(t, first, second)
}
