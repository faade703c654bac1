package clone

import (
	"strings"
	"testing"
)

// sandbox makes a clone of the person's checkout as the factory does, with a slice in a worktree.
func (r *rig) sandbox() string {
	r.sh(r.root, `git clone -q person sand:box; cd sand:box; git config user.name Driver; git config user.email driver@example.invalid
		mkdir -p .git/info; echo .factory/ >> .git/info/exclude
		git checkout -qb feature/shop-1 origin/main; git worktree add -qb factory/shop-1/a .factory/worktrees/shop-1/a`)
	return r.root + "/sand:box"
}

// fingerprint changes with any file under the current folder.
const fingerprint = "find . -type f -exec cksum {} + | sort"

func TestDiff(t *testing.T) {
	r := setup(t, "")
	dir := r.sandbox()
	r.person("git checkout -q main; put news.txt news")
	first := r.sh(dir, `git fetch -q; put .gitattributes '* diff=planted'; git rev-parse HEAD; put done.txt committed`)
	r.sh(dir, `cd .factory/worktrees/shop-1/a; put slice.txt sliced; echo unfinished > more.txt`)
	r.sh(dir, `echo edited >> done.txt; echo untracked > new.txt; touch -t 200001010000 list.txt; git init -q nested
		for key in diff.external diff.planted.textconv core.fsmonitor; do git config $key 'touch ran; :'; done; git config color.ui always`)
	before := r.sh(dir, fingerprint)
	added := func(dir, base, ref string) string {
		t.Helper()
		changes, err := Diff(t.Context(), dir, base, ref, 10_000)
		must(t, err)
		equal(t, changes.Cut || strings.Contains(changes.Stat, "list.txt") || strings.Contains(changes.Stat, "news.txt"), false)
		var lines []string
		for line := range strings.Lines(changes.Patch) {
			if text, ok := strings.CutPrefix(line, "+"); ok && text[0] != '+' {
				lines = append(lines, strings.TrimSpace(text))
			}
		}
		return strings.Join(lines, ", ")
	}
	equal(t, added(dir, "main", ""), "* diff=planted, committed, edited, untracked")
	equal(t, added(dir, "", "feature/shop-1"), "* diff=planted, committed")
	equal(t, added(dir, first, "feature/shop-1"), "committed")
	equal(t, added(dir+"/.factory/worktrees/shop-1/a", "main", ""), "unfinished, sliced")
	equal(t, added(dir, "topic", "topic"), "")

	for _, limit := range []int{-1, 0, 2, 100} {
		changes, err := Diff(t.Context(), dir, "main", "", limit)
		must(t, err)
		equal(t, changes.Cut && len(changes.Patch) <= max(limit, 0), true)
		has(t, changes.Stat, "done.txt", "3 files changed")
	}
	for want, c := range map[string][3]string{
		"no base --output=x":   {dir, "--output=x", ""},
		"no refs/heads/gone":   {dir, "main", "gone"},
		"cannot be the name":   {dir, "main", "topic..main"},
		"is gone":              {dir + "/gone", "main", ""},
		"not a git repository": {dir + "/.factory", "main", ""},
	} {
		_, err := Diff(t.Context(), c[0], c[1], c[2], 100)
		refused(t, err, want)
	}
	equal(t, r.sh(dir, fingerprint), before)
}
