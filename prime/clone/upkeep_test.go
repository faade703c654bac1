package clone

import "testing"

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
	s.taken = s.below(`git checkout -qb lower main; put lower.txt one; put spare.txt spare; publish
		git checkout -qB topic; put feature.txt feature; ` + upper + `
		git push -qf origin topic; git rev-parse lower`)
	return s
}

// below runs a script with the branch below checked out, if there is one yet.
func (s *stack) below(script string, args ...string) string {
	s.Helper()
	return s.person(stackScript+"git checkout -q lower 2>/dev/null || true\n"+script, args...)
}

func (s *stack) origin(script string, args ...string) string {
	s.Helper()
	return s.sh(s.URL, script, args...)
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
