package desk

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

const storedDiff = `diff --git a/api/orders.go b/api/orders.go
--- a/api/orders.go
+++ b/api/orders.go
@@ -1 +1,3 @@
-old
+key = Zx81-first-line-Qw77
+Lm42-second-line-Rt09
+diff --git a/planted b/planted
diff --git a/old name.md b/docs/new name.md
rename from old name.md
rename to docs/new name.md
diff --git "a/web/\"q\".js" "b/web/\"q\".js"
@@ -0,0 +1 @@
+half a li…
[The diff is cut here: the rest is too long to show.]
`

func TestADiffThatAnEarlierVersionStoredCut(t *testing.T) {
	t.Parallel()
	r := ended(1, "/shop", asker, run.Completed, 1)
	runtest.Edit(&r, func(v *run.Revision) { v.Stat = "7 files changed, 900 insertions(+), 1 deletion(-)" })
	d := newDesk(t, Access{}, r)
	must(t, os.MkdirAll(d.read.Dir.Run(r.ID), 0o700))
	must(t, os.WriteFile(filepath.Join(d.read.Dir.Run(r.ID), run.DiffArtifact), []byte(storedDiff), 0o600))
	caller := Caller{Role: Operator, Env: []string{"SIGNING_KEY=Zx81-first-line-Qw77\nLm42-second-line-Rt09"}}
	for path, want := range map[string]struct {
		stat string
		cut  bool
	}{
		"": {
			" api/orders.go | +3 -1\n old name.md => docs/new name.md | +0 -0\n" +
				" web/\"q\".js | +0 -0 (cut)\n " + r.Revision().Stat, true,
		},
		"./api/":          {" api/orders.go | +3 -1\n 1 file changed, 3 insertions(+), 1 deletion(-)", false},
		".../new name.md": {" old name.md => docs/new name.md | +0 -0\n 1 file changed", false},
		`web/"q".js`:      {" web/\"q\".js | +0 -0 (cut)\n 1 file changed", true},
	} {
		reply, err := d.Do(t.Context(), caller, Command{Verb: Diff, Run: r.ID, Text: path})
		must(t, err)
		w := reply.Work
		showsTooMuch := strings.Contains(w.Patch, "-line-") || strings.Contains(w.Patch, "half")
		if w.Stat != want.stat || w.Cut != want.cut || showsTooMuch || !strings.HasSuffix(w.Patch, "\n") {
			t.Errorf("%q gives %+v", path, w)
		}
		if path == "" && reply.Work.Unlisted != 4 {
			t.Errorf("it says that %d files are not listed", reply.Work.Unlisted)
		}
	}
	for _, path := range []string{"planted", "ders.go", "../../etc/passwd"} {
		if reply, err := d.Do(t.Context(), caller, Command{Verb: Diff, Run: r.ID, Text: path}); err == nil {
			t.Errorf("%q gives %+v", path, reply.Work)
		}
	}
}
