package clone

import (
	"slices"
	"testing"
)

func TestPushLandsOnce(t *testing.T) {
	r := setup(t, `{"verify": "test -f fix.txt"}`)
	from, head := r.revise("put fix.txt fixed; git tag -am Private private")
	r.sh(r.root, "git config --global push.followTags true")
	for range 2 {
		equal(t, r.push(from, head), Pushed{Landed: true})
		equal(t, r.tip(), head)
	}
	equal(t, r.person("git ls-remote --tags origin"), "")

	r.person("git push -qf origin topic")
	equal(t, r.push(from, head), Pushed{Landed: true})
	equal(t, r.tip(), from) // the person dropped it, and it stays dropped
}

func TestPushMergesAPersonsCommit(t *testing.T) {
	r := setup(t, "")
	from, head := r.revise("sed -i.bak s/^30$/thirty/ list.txt; rm list.txt.bak; git commit -qam Spell")
	before := r.check(from)
	theirs := r.person(`put list.txt "zero\n$(seq 40)"; git push -q origin topic; git rev-parse HEAD; git config --global merge.ff only`)
	equal(t, r.push(from, head), Pushed{From: theirs})
	merged := r.session("git rev-parse HEAD")
	equal(t, r.push(from, head), Pushed{From: theirs})
	equal(t, r.tip(), theirs)

	after := r.check(theirs)
	equal(t, after.Head, merged)
	equal(t, after.Digest, before.Digest)
	equal(t, after.Stat, "1 file changed, 1 insertion(+), 1 deletion(-)")
	equal(t, slices.Equal(after.Commits, []string{"Spell"}), true)
	equal(t, r.push(theirs, merged), Pushed{Landed: true})
	has(t, r.person("git pull -q origin topic; cat list.txt"), "zero", "thirty")
}
