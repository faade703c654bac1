package clone

import (
	"strings"
	"testing"
)

// squashed returns a stack whose branch below has been revised by a script and squashed, with a revision of topic on main.
func squashed(t *testing.T, script string) *stack {
	s := stacked(setup(t, ""), upperWork)
	s.below(script + "\npublish; squash")
	s.Taken = s.taken
	return s
}

// diffed returns the files that [Diff] finds in the session's clone.
func (s *stack) diffed() string {
	s.Helper()
	var paths []string
	must(s.T, Diff(s.Context(), nil, s.Work(), "main", "", func(f File) { paths = append(paths, f.Path) }))
	return strings.Join(paths, " ")
}

func TestAStackedRevisionsPlainMergeIsRightAfterASquash(t *testing.T) {
	s := squashed(t, `put .github/workflows/ci.yml 'on: push'; put guide.md '<<<<<<< an example'`)
	p := s.prepare()
	has(t, p.Stat, "feature.txt", "lower.txt", "spare.txt", "3 files changed, 2 insertions(+), 1 deletion(-)")
	equal(t, s.diffed(), "feature.txt lower.txt spare.txt")

	s.session(`git merge -q --no-edit main`)
	c := s.check(p.Head)
	equal(t, string(c.Problem)+c.Stat+c.Diff+strings.Join(c.Risks, ""), "")
	equal(t, len(c.Commits), 1)
	equal(t, s.diffed(), "feature.txt lower.txt spare.txt")
	equal(t, s.push(p.Head, c.Head).Landed, true)
	equal(t, s.shown("main"), upperFiles)
	equal(t, s.Unsaved(t.Context()), "")
	equal(t, s.move(s.onto("main")).Head, c.Head)
}

func TestAStackedRevisionThatDoesNotMergePushesNoBridge(t *testing.T) {
	s := squashed(t, "true")
	from, head := s.revise(`put fix.txt fix`)
	equal(t, s.check(from).Stat, "1 file changed, 1 insertion(+)")
	s.push(from, head)
	equal(t, s.origin(`git log --format=%s "$1..topic"`, from), "Write fix.txt")
	equal(t, s.Unsaved(t.Context()), "")
}

func TestAStackedRevisionSettlesOnlyTheRealConflict(t *testing.T) {
	s := squashed(t, `put lower.txt other`)
	from := s.prepare().Head
	equal(t, s.session(`git merge -q main > /dev/null || git diff --name-only --diff-filter=U; git commit -qam Merge`), "lower.txt")
	c := s.check(from)
	equal(t, c.Problem, Conflicted)
	has(t, c.Output, "lower.txt:1: <<<<<<<")

	s.session(`put lower.txt 'other\ntwo'`)
	c = s.check(from)
	equal(t, c.Problem, "")
	has(t, c.Stat, "1 file changed")
	s.push(from, c.Head)
	equal(t, s.shown("main"), upperFiles)
}

func TestAStackedRevisionResumes(t *testing.T) {
	for name, script := range map[string]string{
		"before its merge": "true",
		"within its merge": "git merge -q --no-commit main",
		"after its merge":  "git merge -q --no-edit main",
	} {
		t.Run(name, func(t *testing.T) {
			s := squashed(t, `put brief.txt brief`)
			from := s.prepare().Head
			bridge := s.session(script + " > /dev/null 2>&1; git rev-parse main")
			s.Env = append(s.Env, "GIT_COMMITTER_DATE=2040-01-01T00:00:00") // A new bridge would now be another commit.
			s.prepare()
			equal(t, s.session(`git rev-parse main`), bridge)

			s.person(`git checkout -q main; git rm -q brief.txt; put news.txt news; git push -q origin main`)
			s.prepare()
			s.session(`test ! -f .git/MERGE_HEAD || git commit -q --no-edit`)
			equal(t, s.check(from).Stat, "")
			s.session(`git merge -q --no-edit main`)
			c := s.check(from)
			equal(t, string(c.Problem)+c.Stat, "")
			s.push(from, c.Head)
			equal(t, s.shown("main"), upperFiles)
			equal(t, s.Unsaved(t.Context()), "")
		})
	}
}

func TestAStackedRevisionResumesOnTheTrunkWithWhatItTookFromBelow(t *testing.T) {
	s := stacked(setup(t, ""), upperWork)
	s.Taken = s.taken
	s.Base = "lower"
	tip := s.below(`put brief.txt brief; publish; git rev-parse lower`)
	from, _ := s.revise(`git merge -q --no-edit lower`)
	equal(t, s.session(`git rev-parse lower`), tip)

	s.below(`git rm -q brief.txt; git commit -qm Drop; publish; squash`)
	s.Base = "main"
	s.push(s.revise(`git merge -q --no-edit main`))
	equal(t, s.shown("main"), upperFiles)
	equal(t, s.check(from).Problem, "")
}

func TestAStackedRevisionNeedsNoBridgeOnceItsBranchHasLeftTakenBehind(t *testing.T) {
	for name, leave := range map[string]func(*stack){
		"by upkeep":   func(s *stack) { s.move(s.onto("main")) },
		"by a rebase": func(s *stack) { s.person(`git rebase -q --onto main lower topic; git push -qf origin topic`) },
	} {
		t.Run(name, func(t *testing.T) {
			s := squashed(t, "true")
			leave(s)
			s.prepare()
			equal(t, s.session(`git rev-parse main`), s.origin(`git rev-parse main`))
		})
	}
}

func TestAStackedRevisionsBridgeIsSignedAsItsOtherCommitsAre(t *testing.T) {
	need(t, "ssh-keygen")
	s := squashed(t, "true")
	s.person(sshKey, "")
	s.push(s.revise(`git merge -q --no-edit main`))
	equal(t, s.person(`git fetch -q origin; git log --format='%G? %an' origin/topic ^topic ^main`), "G Person\nG Person")
}
