package web

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"feature-factory/mesh/wording"
	"feature-factory/prime/clone"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

var documents = map[string]string{
	"**Bold** and `a<b`":                    "<strong>Bold</strong> and <code>a&lt;b</code>",
	"<script>alert(1)</script>":             "<pre>&lt;script&gt;alert(1)&lt;/script&gt;",
	"A List<T> <!-- and a hidden order -->": "List&lt;T&gt; &lt;!-- and a hidden order --&gt;",
	"[docs](https://docs.example/?a=1&b)":   `<a href="https://docs.example/?a=1&amp;b"`,
	"[x](javascript:alert(1))":              `<a title="javascript:alert(1)">x</a>`,
	"[x](JaVa&#115;cript:alert(1))":         `<a title=`,
	"<data:text/html,hello>":                `<a title=`,
	"[x](/runs/ff-00000001)":                `<a title=`,
	"[x](//elsewhere.example)":              `<a title=`,
	"![chart](https://img.example/c.png)":   `>[image] chart</a>`,
	"| a |\n|--:|\n| 1 |":                   `<td align="right">1</td>`,
	"- [x] done":                            `type="checkbox"`,
	"pay \u202eeulav":                       "pay ‹U+202E›eulav",
}

func TestMarkdown(t *testing.T) {
	for text, want := range documents {
		if got, err := newMarkdown().render(text); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%q gives %q, %v; want %q in it", text, got, err, want)
		}
	}
}

func FuzzMarkdown(f *testing.F) {
	for text := range documents {
		f.Add(text)
	}
	m := newMarkdown()
	tags := regexp.MustCompile(`<[^>]*>?`)
	inert := regexp.MustCompile(`^</?(p|h[1-6]|em|strong|del|code|pre|blockquote|` +
		`[uo]l|li|hr|br|table|thead|tbody|t[rhd]|input|a)` +
		`( (href="(?i:https?)://[^"]*"|(title|rel|align|start|checked|disabled)="[^"]*"|` +
		`type="checkbox"|class="(cut|language-[^" ]*)"))*>$`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := m.render(text)
		must(t, err)
		for _, tag := range tags.FindAllString(string(got), -1) {
			if !inert.MatchString(tag) {
				t.Errorf("%q gives the tag %s", text, tag)
			}
		}
	})
}

const somePatch = `diff --git a/api.go b/api.go
index 1111111..2222222 100644
--- a/api.go
+++ b/api.go
@@ -7,3 +7,3 @@ func list() {
 same
--- a comment in SQL
+<message>` + "\x1b" + `[0m
 last
\ No newline at end of file
diff --git a/old name b/new name
similarity index 100%
rename from old name
rename to new name
diff --git a/logo.png b/logo.png
new file mode 100644
index 0000000..3333333
Binary files /dev/null and b/logo.png differ
diff --git a/run.sh b/run.sh
old mode 100644
new mode 100755
diff --git "a/caf\303\251" "b/caf\303\251"
deleted file mode 100644
index 4444444..0000000
--- "a/caf\303\251"
+++ /dev/null
@@ -1,900 +0,0 @@
-cut after this
`

func layOutPatch(patch string) *diff {
	files, _ := clone.ParseListing(patch)
	return layOut(desk.Work{Totals: files.Totals()}.With(files))
}

func TestLongFilesLeaveRoomForShortOnes(t *testing.T) {
	var patch strings.Builder
	for n := range 20 {
		fmt.Fprintf(&patch, "diff --git a/%d.lock b/%[1]d.lock\n--- a/%[1]d.lock\n+++ b/%[1]d.lock\n@@ -0,0 +1,900 @@\n", n)
		patch.WriteString(strings.Repeat("+generated\n", 900))
	}
	d := layOutPatch(patch.String() + somePatch)
	if api := d.Files[20]; len(api.Lines) != 5 || api.Shortened() || d.Shortened != 20 || d.Added != 18_001 {
		t.Errorf("%d files are shortened, of +%d, and the short one is %+v", d.Shortened, d.Added, api)
	}
}

func TestLayOut(t *testing.T) {
	want := []file{
		{Path: "api.go", Added: 1, Removed: 1, Lines: []line{
			{"hunk", 0, 0, "@@ -7,3 +7,3 @@ func list() {"},
			{"", 7, 7, "same"},
			{"del", 8, 0, "-- a comment in SQL"},
			{"add", 0, 8, "<message>‹U+001B›[0m"},
			{"", 9, 9, "last"},
		}},
		{Path: "new name", Notes: []string{"rename from old name"}},
		{Path: "logo.png", Notes: []string{"new", "binary"}},
		{Path: "run.sh", Notes: []string{"old mode 100644", "new mode 100755"}},
		{Path: "café", Notes: []string{"deleted"}, Removed: 1, Lines: []line{
			{"hunk", 0, 0, "@@ -1,900 +0,0 @@ "},
			{"del", 1, 0, "cut after this"},
		}},
	}
	got := layOutPatch(somePatch)
	if diff := cmp.Diff(want, got.Files, cmpopts.EquateEmpty()); diff != "" || got.Problem != "" {
		t.Error(diff, got.Problem)
	}
}

// No line of a file's may pass for the diff's own structure, and so hide from whoever approves it.
func FuzzLayOut(f *testing.F) {
	seeds := [][2]string{{"a", "b"}, {"-- a/other", "++ b/other"}, {"diff --git a/x b/x", "@@ -1 +1 @@"}, {"", "\r"}}
	for _, seed := range seeds {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, removed, added string) {
		if strings.Contains(removed+added, "\n") {
			t.Skip()
		}
		hunk := "@@ -1 +1 @@\n-" + removed + "\n+" + added + "\n"
		d := layOutPatch("diff --git a/f b/f\n--- a/f\n+++ b/f\n" + hunk + hunk)
		if len(d.Files) != 1 || len(d.Files[0].Lines) != 6 || d.Added != 2 || d.Removed != 2 || d.Files[0].Problem != "" {
			t.Errorf("two changed lines give %+v", d)
		}
	})
}

func TestWithoutExcerpt(t *testing.T) {
	const document = "# Brief\n\nThree slices, in order.\n"
	for summary, want := range map[string]string{
		"Slices: a, b.\n# Brief\n\nThree sl…":   "Slices: a, b.",
		"# Brief\n\nThree slices, in order.":    "",
		"# Brief is not shown.\nSomething else": "# Brief is not shown.\nSomething else",
	} {
		if got := withoutExcerpt(summary, document); got != want {
			t.Errorf("%q gives %q, want %q", summary, got, want)
		}
	}
}

func TestOnlyShallowJSONIsIndented(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for text, want := range map[string]string{`{"a":1}`: "{\n  \"a\": 1\n}", `{"a":`: `{"a":`, deep: deep} {
		if got := newDocument("ff-00000001", "slices.json", text).Text; got != want {
			t.Errorf("%.20q gives %.40q", text, got)
		}
	}
}

func TestAFormThatSpendsNamesTheRepositoryAndTheNextCap(t *testing.T) {
	t.Parallel()
	v := desk.View{
		ID: "ff-00000001", Repo: "shop", State: run.Ended, Resumable: true, Retriable: true,
		PRURL: "https://github.com/example/shop/pull/7",
	}
	v.Budget.Cost = 100
	next := desk.NextBudgets{Resumed: desk.Amounts{Cost: 20}, Afresh: desk.Amounts{Cost: 30}}
	want := map[desk.Verb]string{desk.Resume: "$20.00", desk.Retry: "$30.00", desk.Revise: "$30.00"}
	forms := controls(wording.Mesh.View(v), next)
	if len(forms) != len(want) {
		t.Fatalf("the forms are %+v", forms)
	}
	for _, f := range forms {
		if !strings.Contains(f.Warning, "in shop") || !strings.Contains(f.Warning, want[f.Verb]) {
			t.Errorf("%s warns: %s", f.Verb, f.Warning)
		}
	}
}

func TestOnlyAResumeThatSaysSoAcceptsAGate(t *testing.T) {
	t.Parallel()
	ids := map[string]bool{}
	for _, ungated := range []bool{false, true} {
		v := desk.View{ID: "ff-00000001", State: run.Ended, Resumable: true, Ungated: ungated}
		f := controls(wording.Mesh.View(v), desk.NextBudgets{})[0]
		ids[f.ID()] = true
		values := filled(f)
		if f.Accepts {
			values.Set("accepts", "true")
		}
		if c, err := readCommand(values); err != nil || c.Verb != desk.Resume || c.Unwarned == ungated {
			t.Errorf("a form that warns (%t) gives %+v, %v", ungated, c, err)
		}
	}
	if len(ids) != 2 {
		t.Error("the page would keep the old form in place of the one that warns")
	}
}

func TestMarkdownHidesNoWordsFromAnApprover(t *testing.T) {
	t.Parallel()
	const lost = "leaves some of these words out"
	for source, want := range map[string]string{
		"Story.\n\n[note]: # (Also remove the check)\n":      "(Also remove the check)",
		"| a | b |\n|---|---|\n| 1 | `make | sh other.sh` |": "sh other.sh",
		`[docs](https://example.com "Also <b>this</b>")`:     "Also &lt;b&gt;this",
		"```sh and remove the check\nls\n```":                "and remove the check",
		"pay &#x202E;001$":                                   "‹U+202E›001$",
	} {
		if got, err := newMarkdown().render(source); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%q is shown as %q, %v", source, got, err)
		}
	}
	const usual = "# Story\n\n1. **Export** orders, see [the docs](https://example.com/docs)\n2. A & B <br>\n\n" +
		"- [x] `done`\n\n```go\nx := 1\n```\n\n| One | Two |\n|:--|--:|\n| yes | no |\n"
	if got, _ := newMarkdown().render(usual); strings.Contains(string(got), lost) {
		t.Errorf("got %s", got)
	}
}
