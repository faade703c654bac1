package wording

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"feature-factory/prime/clone"
	"feature-factory/prime/desk"
)

func fileOf(path string, lines int) clone.File {
	header := fmt.Sprintf("diff --git a/%s b/%[1]s\n@@ -0,0 +1,%d @@\n", path, lines)
	return clone.File{Path: path, Added: lines, Patch: header + strings.Repeat("+in "+path+"\n", lines)}
}

// lockFileAnd returns a work in which a huge file comes before n small ones.
func lockFileAnd(n int) desk.Work {
	files := clone.Files{fileOf("a.lock", 30_000)}
	for i := range n {
		files = append(files, fileOf(fmt.Sprintf("src/file%d.go", i), 2))
	}
	return desk.Work{Totals: files.Totals()}.With(files)
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is not where it should be in:\n%.4000s", part, text)
		}
	}
}

func TestAHugeFileLeavesRoomForTheOthers(t *testing.T) {
	t.Parallel()
	for _, door := range []Door{Mesh, MCP} {
		got, shown := door.View(desk.View{ID: sampleRun}).Diff(lockFileAnd(5))
		wantInOrder(t, got, "6 files changed, 30010 insertions(+)\n",
			"The patch is cut: it lacks some or all of 1 file (a.lock).",
			"> a.lock | +30000 -0 (cut)\n", "> src/file4.go | +2 -0\n", "Patch:\n", "> +in a.lock\n", "> +in src/file4.go")
		if len(got) > door.room() || len(got) < door.room()-200 || !shown.Cut {
			t.Errorf("it has %d bytes of %d", len(got), door.room())
		}
	}
}

func TestOnlyTheMeshLeavesFilesOutOfTheList(t *testing.T) {
	t.Parallel()
	w := lockFileAnd(3000)
	got, _ := Mesh.View(desk.View{ID: sampleRun}).Diff(w)
	omitted := fmt.Sprintf("This list leaves out %d of the 3001 files.", 3001-strings.Count(got, " | +"))
	wantInOrder(t, got, "3001 files changed, 36000 insertions(+)\n", "The patch is cut",
		omitted, "feature-factory diff "+sampleRun+"\n", "Patch:")

	got, shown := MCP.View(desk.View{ID: sampleRun}).Diff(w)
	if strings.Count(got, " | +") != 3001 || strings.Count(shown.Stat, " | +") != 3001 ||
		!strings.Contains(shown.Patch, "+in src/file0.go") {
		t.Errorf("through MCP:\n%.2000s", got)
	}
}

func TestAFilesNameIsListedAsItIs(t *testing.T) {
	t.Parallel()
	files := clone.Files{fileOf("app/[message]/page.tsx", 1)}
	got, _ := MCP.View(desk.View{ID: sampleRun}).Diff(desk.Work{Totals: files.Totals()}.With(files))
	wantInOrder(t, got, "> app/‹U+005B›message]/page.tsx | +1 -0\n")
}

func TestAnyDiffFitsAMessageAndAccountsForEveryFile(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	samples := 300
	if testing.Short() {
		samples = 40
	}
	for range samples {
		var files clone.Files
		for i := range 1 + random.IntN(1<<random.IntN(8)) {
			f := fileOf(fmt.Sprint(strings.Repeat("d/", random.IntN(1<<random.IntN(8))), i), 1+random.IntN(1<<random.IntN(8)))
			f.Uncommitted = i > 0 && random.IntN(9) == 0
			f.Redacted = random.IntN(9) == 0
			files = append(files, f)
		}
		got, shown := Mesh.View(desk.View{ID: sampleRun}).Diff(desk.Work{Totals: files.Totals()}.With(files))
		omitted := len(files) - strings.Count(got, " | +")
		saysOmitted := strings.Contains(got, fmt.Sprintf("leaves out %d of the %d files", omitted, len(files)))
		saysCut := strings.Contains(got, "The patch is cut")
		if len(got) > maxMessage || saysOmitted != (omitted > 0) || saysCut != (shown.Patch != files.Patch()) {
			t.Fatalf("%d files, in %d bytes:\n%s", len(files), len(got), got)
		}
		wantInOrder(t, got, files.Totals().String())
	}
}
