package clone

import (
	"slices"
	"strings"
	"testing"
)

func TestRisks(t *testing.T) {
	t.Parallel()
	const (
		skips   = "it skips tests in %"
		removes = "it removes a test from %"
		edits   = "it edits %"
		runs    = "it edits %, which bootstrap or verify runs"
	)
	named := namedBy(`cd web && ./setup.sh; "$PWD/tools/deps.py"`, "make check && npm run lint && sh scripts/verify.sh ./...")
	for _, c := range []struct{ file, lines, want string }{ // A file is a path, or "before>after".
		{".github/workflows/ci.yml", "+x", edits},
		{".github/actions/setup/run.js", "+x", edits},
		{".gitlab-ci.yml", "", edits},
		{".circleci/config.yml", "", edits},
		{"deploy/Jenkinsfile", "", edits},
		{"azure-pipelines.yml", "", edits},
		{".github/workflows/ci.yml>off.yml", "", "it edits .github/workflows/ci.yml"},
		{">.github/workflows/a\nb.yml", "", `it edits ".github/workflows/a\nb.yml"`},
		{".github/ISSUE_TEMPLATE/bug.md", "+x", ""},
		{".factory.json", "", edits},
		{".prime/agent/settings.json", "", edits},
		{".factoryrc", "", ""},

		{"scripts/verify.sh", "", runs},
		{"web/setup.sh", "", runs},
		{"tools/deps.py", "", runs},
		{"Makefile", "", runs},
		{"package.json", `-  "lint": "eslint ."`, runs},
		{"package.json", `+  "left-pad": "1.0.0"`, ""},
		{"scripts/unverify.sh", "", ""},

		{"a_test.go>", "", "it deletes the test file a_test.go"},
		{"src/test/java/Helper.java>", "", "it deletes the test file src/test/java/Helper.java"},
		{"latest.go>", "", ""},
		{"spec/notes.md>", "", ""},
		{"a_test.go>b/c_test.go", "", ""},
		{"a.test.js>a.spec.ts", "", ""},
		{"a_test.go>a_test.go.off", "", "it renames the test file a_test.go to a_test.go.off"},
		{"tests/test_a.py>tests/a.py", "", "it renames the test file tests/test_a.py to tests/a.py"},
		{"tests/test_a.py>old/test_a.py", "", "it renames the test file tests/test_a.py to old/test_a.py"},
		{"a_test.go>a_windows_test.go", "", "it renames the test file a_test.go to a_windows_test.go"},
		{"a_test.go>testdata/a_test.go", "", "it renames the test file a_test.go to testdata/a_test.go"},
		{"a_test.go>_a_test.go", "", "it renames the test file a_test.go to _a_test.go"},

		{".gitmodules", "+x", edits},
		{".lfsconfig", "+x", edits},
		{"lib", "+Subproject commit " + strings.Repeat("a", 40), "it changes the submodule lib"},
		{".gitattributes", "+* conflict-marker-size=32", "it lets files hold conflict markers, in %"},
		{".gitattributes", "+*.png binary", ""},
		{"src/lib.rs", "-mod tests;", removes},
		{"src/lib.rs", "+#[cfg(any())]", skips},

		{"a_test.go", "-func TestA(t *testing.T) {\n+func TestB(t *testing.T) {", ""},
		{"a_test.go", "-func TestA(t *testing.T) {\n+// func TestA(t *testing.T) {", removes},
		{"a_test.go", "-func TestA(t *testing.T) {\n-func (s *Suite) TestB() {", "it removes 2 tests from %"},
		{"test_a.py", "-    async def test_a(self):", removes},
		{"db.py", "-def test_connection():", ""},
		{"a.spec.ts", "-  it('adds', () => {", removes},
		{"src/lib.rs", "-    #[tokio::test]", removes},
		{"CartTest.java", "-  @Test", removes},
		{"CartTests.cs", "-  [Fact]", removes},
		{"cart_spec.rb", `-  it "adds" do`, removes},
		{"CartTest.php", "-  public function testAdds()", removes},
		{"CartTests.swift", "-  func testAdds() {", removes},
		{"cart_test.cc", "-TEST_F(Cart, Adds) {", removes},
		{"cart_test.exs", `-  test "adds" do`, removes},

		{"a_test.go", "+\tt.Skipf(\"flaky\")", skips},
		{"a_test.go", "+//go:build ignore", skips},
		{"a_test.go", "-\tt.Skip()\n \tt.Skip()", ""},
		{"a_test.go", "+\treader.Skip(2)", ""},
		{"test_a.py", "+@pytest.mark.xfail", skips},
		{"test_a.py", `+    @unittest.skipIf(True, "")`, skips},
		{"a.test.js", "-it('adds', f)\n+it.skip('adds', f)", skips},
		{"__tests__/a.tsx", "+describe.only('cart', f)", skips},
		{"a.test.js", "+  xit('adds', f)", skips},
		{"a.test.js", "+  query.skip(10); process.exit(1)", ""},
		{"src/lib.rs", "+    #[ignore]", skips},
		{"src/lib.rs", "+    items.iter().skip(1)", ""},
		{"CartTest.kt", "+  @Disabled", skips},
		{"CartTests.cs", "-[Fact]\n+[Fact(Skip = \"flaky\")]", skips},
		{"cart_spec.rb", "+    pending", skips},
		{"CartTest.php", "+  $this->markTestSkipped();", skips},
		{"cart_test.cc", "+TEST(Cart, DISABLED_Adds) {", skips},
		{"README.md", "+Call t.Skip() or it.skip()", ""},
	} {
		f := fileChange{before: c.file, after: c.file}
		if before, after, moved := strings.Cut(c.file, ">"); moved {
			f = fileChange{before: before, after: after}
		}
		for line := range strings.SplitSeq(c.lines, "\n") {
			f.read(line)
		}
		found := risks([]fileChange{f}, named)
		equal(t, found.deselects, c.want == skips || strings.HasPrefix(c.want, "it renames"))
		if got, want := strings.Join(found.clauses, "; "), strings.ReplaceAll(c.want, "%", c.file); got != want {
			t.Errorf("%s with %q: got %q, want %q", c.file, c.lines, got, want)
		}
	}
}

func TestRisksAreBounded(t *testing.T) {
	t.Parallel()
	all := risks(slices.Repeat([]fileChange{{before: "a_test.go"}}, 100), nil).clauses
	equal(t, len(all), maxRisks)
	equal(t, all[maxRisks-1], "it makes 81 more such changes")
}
