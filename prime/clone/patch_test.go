package clone

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
)

// adding returns the diff that makes a file with this content, less its last line break.
func adding(file, content string) string {
	a, b := "a/"+file, "b/"+file
	if quoted := strconv.Quote(a); quoted != `"`+a+`"` {
		a = quoted
		b = strconv.Quote(b)
	}
	return fmt.Sprintf("diff --git %s %s\nnew file mode 100644\nindex 0..1\n--- /dev/null\n+++ %[2]s\n@@ -0,0 +1 @@\n+%s\n",
		a, b, strings.ReplaceAll(content, "\n", "\n+"))
}

// No name and no content may pass for another, since a person approves a push by the digest.
func FuzzPatchTellsChangesApart(f *testing.F) {
	long := strings.Repeat("x", 70_000)
	f.Add("run.sh", "exit 1", "exit 1\r")
	f.Add(`a "b" ü b/c`, "diff --git a/x b/x\nrename to y", "@@ -1 +1 @@\nindex 1..2")
	f.Add("long\n.txt", long+"a", long+"b")
	f.Fuzz(func(t *testing.T, file, one, other string) {
		if len(file) > 4096 {
			t.Skip("no file system has such a path")
		}
		digest := func(content string) string {
			files, digest, err := readPatch(strings.NewReader(adding(file, content)))
			if err != nil || len(files) != 1 || files[0].before != "" || files[0].after != file {
				t.Fatalf("got %+v, %v", files, err)
			}
			return digest
		}
		equal(t, digest(one) == digest(other), one == other)
	})
}

func FuzzPatchIsReadTheSameInAnyPieces(f *testing.F) {
	f.Add(adding("a_test.go", "\tt.Skip()") +
		"diff --git a/a b/b\nsimilarity index 90%\nrename from a\nrename to \"b\nBinary files differ")
	f.Add("@@ \n-x\ndiff --git \n")
	f.Fuzz(func(t *testing.T, patch string) {
		files, digest, err := readPatch(strings.NewReader(patch))
		must(t, err)
		equal(t, fmt.Sprint(readPatch(iotest.OneByteReader(strings.NewReader(patch)))), fmt.Sprint(files, digest, nil))
		equal(t, len(files), strings.Count("\n"+patch, "\ndiff --git "))
		for _, risk := range risks(files, namedBy("make")).clauses {
			equal(t, strings.ContainsAny(risk, "\r\n"), false)
		}
	})
}
