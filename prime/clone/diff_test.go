package clone

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

// sandbox makes a clone of the person's checkout as the feature skill does, with a slice in a worktree.
func (r *rig) sandbox() string {
	r.sh(r.root, `git clone -q person sand:box; cd sand:box
		git config user.name Driver; git config user.email driver@example.invalid
		mkdir -p .git/info; echo .factory/ >> .git/info/exclude
		git checkout -qb feature/shop-1 origin/main; git worktree add -qb factory/shop-1/a .factory/worktrees/shop-1/a`)
	return r.root + "/sand:box"
}

// fingerprint changes with any file under the current folder.
const fingerprint = "find . -type f -exec cksum {} + | sort"

func (r *rig) diff(dir, base, ref string) Files {
	r.Helper()
	collector := Collector{Limit: 1 << 20}
	must(r.T, Diff(r.Context(), nil, dir, base, ref, collector.Add))
	return collector.Files()
}

func TestDiff(t *testing.T) {
	r := setupCore(t, "")
	dir := r.sandbox()
	r.person("git checkout -q main; put news.txt news")
	first := r.sh(dir, `git fetch -q; put .gitattributes '* diff=planted'; git rev-parse HEAD; put done.txt committed`)
	r.sh(dir, `cd .factory/worktrees/shop-1/a; put slice.txt sliced; echo unfinished > more.txt`)
	r.sh(dir, `echo edited >> done.txt; echo untracked > new.txt; touch -t 200001010000 list.txt; git init -q nested
		for key in diff.external diff.planted.textconv core.fsmonitor; do git config $key 'touch ran; :'; done
		git config color.ui always`)
	before := r.sh(dir, fingerprint)
	added := func(dir, base, ref string) string {
		t.Helper()
		files := r.diff(dir, base, ref)
		list := strings.Join(files.Rows(), "\n")
		equal(t, len(files.Cut()) > 0 || strings.Contains(list, "list.txt") || strings.Contains(list, "news.txt"), false)
		var lines []string
		for line := range strings.Lines(files.Patch()) {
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
		files := r.diff(dir, "main", "").Fit(limit, 0)
		equal(t, len(files.Cut()) > 0 && len(files.Patch()) <= max(limit, 0), true)
		equal(t, files.Totals(), Totals{Files: 3, Added: 4})
	}
	for want, c := range map[string][3]string{
		"no base --output=x":   {dir, "--output=x", ""},
		"no refs/heads/gone":   {dir, "main", "gone"},
		"cannot be the name":   {dir, "main", "topic..main"},
		"is gone":              {dir + "/gone", "main", ""},
		"not a git repository": {dir + "/.factory", "main", ""},
	} {
		refused(t, Diff(t.Context(), nil, c[0], c[1], c[2], func(File) {}), want)
	}
	equal(t, r.sh(dir, fingerprint), before)
}

func TestHugeFilesCrowdNothingOut(t *testing.T) {
	r := setup(t, "")
	dir := r.sandbox()
	// Together the lock files are more than a collector holds at a time.
	r.sh(dir, `for n in $(seq 12); do seq -f "package %g of lock $n, at some version or other" 30000 > a$n.lock; done
		mkdir src; for n in $(seq 350); do seq -f "line %g of $n" 50 > src/$n.go; done
		seq 30 > list.txt; git add .; git commit -qm Build`)
	files := r.diff(dir, "main", "feature/shop-1")
	equal(t, files.Totals().String(), r.sh(dir, "git diff --shortstat origin/main"))
	equal(t, files.Totals(), Totals{Files: 363, Added: 12*30000 + 350*50, Removed: 10})
	equal(t, len(files.Patch()) <= 1<<20, true)
	for _, f := range files {
		equal(t, f.Cut, strings.HasSuffix(f.Path, ".lock"))
		if !f.Cut {
			equal(t, strings.Count(f.Patch, "\n+line "), f.Added)
		}
	}
}

func TestEveryKindOfChangeIsListedAndReadBack(t *testing.T) {
	r := setup(t, "")
	r.person("git checkout -q main; put link.txt plain; put gone.txt gone; put run.sh run; git push -q origin main")
	dir := r.sandbox()
	r.sh(dir, `git mv list.txt 'a => b | +1 -1 (cut)'; rm gone.txt link.txt; ln -s run.sh link.txt; chmod +x run.sh; : > empty
		printf '\0' > logo.png; echo 'diff --git a/planted b/planted' > "$(printf 'two\nlines')"; echo x > '"ü" '
		seq 300000 | tr -d '\n' > one-line.js; git add .; git commit -qm All`)
	files := r.diff(dir, "main", "feature/shop-1")
	want := []string{
		` "\"ü\" " | +1 -0`, ` list.txt => "a => b | +1 -1 (cut)" | +0 -0`, " empty | +0 -0",
		" gone.txt | +0 -1", " link.txt | +1 -1",
		" logo.png | +0 -0 (binary)", " one-line.js | +1 -0 (cut)", " run.sh | +0 -0", ` "two\nlines" | +1 -0`,
	}
	if diff := cmp.Diff(want, files.Rows()); diff != "" {
		t.Error(diff)
	}
	equal(t, files.Totals().String(), r.sh(dir, "git diff --shortstat origin/main"))
	equal(t, ParseTotals(files.Totals().String()), files.Totals())
	has(t, files[4].Patch, "-plain\n", "+run.sh\n")

	read, complete := ParseListing(files.Listing())
	if diff := cmp.Diff(files, read); diff != "" || !complete {
		t.Error(complete, diff)
	}
	whole := r.diff(dir, "main", "feature/shop-1")[:5]
	r.sh(dir, `git checkout -q origin/main; printf %s "$1" | git apply; test -L link.txt`, whole.Listing())
}

func TestAPatchThatTakesTooLongStillListsEveryFile(t *testing.T) {
	listed := Files{{Path: "a", Added: 1}, {Path: "b", Added: 900}, {Path: "c", Added: 2}}
	patch := io.MultiReader(strings.NewReader(adding("a", "x")+adding("b", "y")), iotest.ErrReader(context.DeadlineExceeded))
	var files Files
	must(t, attachPatches(listed, bufio.NewReader(patch), func(f File) { files = append(files, f) }))
	equal(t, fmt.Sprint(files.Totals(), files.Cut()), "3 files changed, 903 insertions(+) [b c]")
}
