package clone

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

// The rules here find the ways in which a change may turn a check green without
// earning it. They are pure, and lean towards asking a person.

const mostRisks = 20

// A fileChange is what a diff does to one file.
type fileChange struct {
	before, after  string   // its paths; "" where it does not exist
	tests          int      // definitions added, less those removed
	skips          bool     // an added line turns tests off
	keys           []string // those on the changed lines of a package.json
	selects        bool     // it alters how tests are chosen
	submodule      bool     // it is a submodule's commit
	excusesMarkers bool     // an added line lets a file hold conflict markers
}

const (
	ciFile lazy.Regexp = `^(\.github/(workflows|actions|scripts)|\.circleci|\.buildkite|\.gitlab/ci|\.(gitea|forgejo)/workflows|\.woodpecker|\.semaphore|\.teamcity|\.tekton|\.azure-pipelines|\.?ci)/` +
		`|(^|/)(Jenkinsfile[^/]*|(\.gitlab-ci|\.travis|\.drone|\.cirrus|\.woodpecker|\.?appveyor|\.?codecov|\.pre-commit-config|action|azure-pipelines[^/]*|bitbucket-pipelines|bitrise|buildspec|cloudbuild|codemagic)\.ya?ml)$`
	factoryFile lazy.Regexp = `^\.(factory\.json|factory|prime)(/|$)`
	testName    lazy.Regexp = `(^|/)(test[_-][^/]*|[^/]*[._-](tests?|spec|unittest|cy)|[^/]*[a-z0-9](Tests?|Spec|IT)|Test[A-Z][^/]*|tests?|conftest)\.\w+$|\.(bats|feature)$`
	testFolder  lazy.Regexp = `(?i)(^|/)(tests?|__tests__|specs?|e2e|[^/]+\.tests?)/`
	// unseenByGo matches a test that `go test ./...` passes over, at least on the usual machines of CI.
	unseenByGo lazy.Regexp = `(^|/)(testdata/.*|vendor/.*|[_.].*|[^/]*_(windows|darwin|plan9|js|wasm|wasip1|ios|android` +
		`|\w+bsd|386|arm|s390x))_test\.go$`
	submoduleLine lazy.Regexp = `^Subproject commit [0-9a-f]{40,}$`
	jsonKey       lazy.Regexp = `"([^"]+)"\s*:`
)

// A language says how tests are defined in it, and how they are turned off.
type language struct {
	extensions string
	inline     bool // its tests may be in any file
	test, skip lazy.Regexp
}

var languages = []language{
	{".go", false, `^func (\([^)]*\) )?(Test|Fuzz|Example)\w*\(|^\s*(t\.Run|It)\(`, `\b(t|b|f|tb|s|T\(\))\.Skip(f|Now)?\(|^//\s*(go:build|\+build) |^\s*(Skip|[FPX](It|Describe|Context))\(`},
	{".py", false, `^\s*(async\s+)?def test`, `\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail|importorskip)\(|@(unittest\.)?(skip|expectedFailure)|\b[sS]kipTest\b|\bcollect_ignore|__test__\s*=\s*False`},
	{".js .jsx .mjs .cjs .ts .tsx .mts .cts", false, "^\\s*(await\\s+)?(Deno\\.|t\\.)?[xf]?(it|test)(\\.(only|skip|each|concurrent|serial|failing))*\\s*[(`]",
		`\b(it|test|describe|suite|context|this|t|ctx)(\.\w+)*\.(skip|skipIf|only|todo|fixme|failing|fails)\b|^\s*(x(it|test|describe|context)|f(it|describe))\s*[(.]|[{,]\s*(skip|only|todo|ignore):\s*true`},
	{".rs", true, `^\s*#\[(\w+::)?(test|rstest|test_case)\b|^\s*(pub )?mod tests?;`,
		`#\[(cfg_attr\(.*,\s*)?ignore\b|#!?\[cfg\((any\(\)|false|FALSE)\)\]`},
	{".java .kt .scala .groovy", false, `^\s*(@(Test|ParameterizedTest|RepeatedTest)\b|(test|it)\()`, `@(\w+\.)*(Disabled\w*|Ignore)\b|\bassume(True|False|That)\(|\benabled\s*=\s*false|^\s*ignore\(`},
	{".cs .fs", false, `^\s*\[<?(Fact|Theory|Test|TestCase|TestMethod)\b`, `[\[,<]\s*(Ignore|Explicit)\b|[(,]\s*Skip\s*=|\bAssert\.(Ignore|Inconclusive|Skip)\(`},
	{".rb", false, `^\s*(def test_|[xf]?(it|specify|scenario|test)\s*['"({]|[xf]?it do\b)`, `^\s*(skip|pending|x(it|describe|context|specify|scenario)|f(it|describe|context))\b|,\s*(:(skip|focus)\b|(skip|focus):)`},
	{".php", false, `^\s*((public\s+)?function test|#\[Test\]|(it|test)\()`, `\bmarkTest(Skipped|Incomplete)\(|->(skip|only|todo)\(`},
	{".swift", false, `^\s*(func test|@Test\b)`, `\bXCT(Skip|ExpectFailure)|\.disabled\(`},
	{".c .cc .cpp .cxx", false, `^\s*(TEST(_F|_P|_CASE)?|TYPED_TEST|SCENARIO|BOOST_AUTO_TEST_CASE)\s*\(`, `\bDISABLED_|\b(GTEST_)?SKIP\(`},
	{".ex .exs", false, `^\s*test\s+"`, `@(module|describe)?tag\s+(:skip|skip:)`},
	{".dart", false, `^\s*test(Widgets)?\(`, `\bskip:|@Skip\b`},
	{".sh .bash .bats", false, `^\s*(@test\s|(function\s+)?test\w*\s*\(\))`, `^\s*skip\b`},
	{".feature", false, `^\s*Scenario`, `@(skip|ignore|wip|only)\b`},
}

func languageOf(file string) (language, bool) {
	for _, lang := range languages {
		if slices.Contains(strings.Fields(lang.extensions), path.Ext(file)) {
			return lang, true
		}
	}
	return language{}, false
}

// testRank is 2 for a source file with a test's name, 1 for another in a folder of tests, and otherwise 0.
func testRank(file string) int {
	switch _, known := languageOf(file); {
	case known && testName.Matches(file):
		return 2
	case known && testFolder.Matches(file):
		return 1
	}
	return 0
}

// read takes in one line of a hunk.
func (f *fileChange) read(line string) {
	added, file := strings.HasPrefix(line, "+"), cmp.Or(f.after, f.before)
	if !added && !strings.HasPrefix(line, "-") {
		return
	}
	line = line[1:]
	if path.Base(file) == "package.json" {
		for _, key := range jsonKey.Compiled().FindAllStringSubmatch(line, -1) {
			f.keys = append(f.keys, key[1])
		}
	}
	f.submodule = f.submodule || submoduleLine.Matches(line)
	if added && path.Base(file) == ".gitattributes" && strings.Contains(line, "conflict-marker-size") {
		f.excusesMarkers = true
	}
	lang, known := languageOf(file)
	if !known {
		return
	}
	f.skips = f.skips || added && lang.skip.Matches(line)
	if defines := lang.test.Matches(line); defines && added {
		f.tests++
	} else if defines {
		f.tests--
	}
}

// scripts are the words of bootstrap and verify, any of which may name a file or a package's script.
type scripts []string

// recipes are the files that a program runs without being told their names.
var recipes = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile", "Justfile"}, "task": {"Taskfile.yml", "Taskfile.yaml"},
	"rake": {"Rakefile"}, "tox": {"tox.ini"}, "nox": {"noxfile.py"},
}

func namedBy(commands ...string) scripts {
	var words scripts
	for word := range strings.FieldsFuncSeq(strings.Join(commands, " "), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\"'`;&|()<>=", r)
	}) {
		words = append(append(words, path.Clean(word)), recipes[word]...)
	}
	return words
}

// mention reports whether a word may mean the file, after a cd or behind a variable too.
func (s scripts) mention(file string) bool {
	return slices.ContainsFunc(s, func(word string) bool {
		return strings.HasSuffix("/"+file, "/"+word) || strings.HasPrefix(word, "$") && strings.HasSuffix(word, "/"+file)
	})
}

// edited reports whether a change touches a file that the scripts mention, or a package's script that they run.
func (s scripts) edited(f fileChange) bool {
	return f.before != "" && (s.mention(f.before) || slices.ContainsFunc(f.keys, func(key string) bool { return slices.Contains(s, key) })) ||
		f.after != "" && s.mention(f.after)
}

// risks returns a plain clause for each risk, up to a limit. It also reports whether
// any is of a test that is still there, and may no longer run or no longer count.
func risks(files []fileChange, s scripts) (all []string, deselects bool) {
	var others []string
	for _, f := range files {
		all = append(all, f.deselections()...)
		if !f.selects && !f.leavesTheTests() { // one clause about a file is enough to have it read
			others = append(others, f.risks(s)...)
		}
	}
	deselects = len(all) > 0
	all = append(all, others...)
	if len(all) > mostRisks {
		all = append(all[:mostRisks-1], fmt.Sprintf("it makes %d more such changes", len(all)-mostRisks+1))
	}
	return all, deselects
}

// deselections returns the ways in which the change may keep a test from running, without deleting it.
func (f fileChange) deselections() []string {
	file := cmp.Or(f.after, f.before)
	switch {
	case f.leavesTheTests():
		return []string{fmt.Sprintf("it renames the test file %s to %s", shown(f.before), shown(f.after))}
	case f.selects:
		return []string{"it changes how tests are chosen, in " + shown(file)}
	case f.skips && f.mayHoldTests():
		return []string{"it skips tests in " + shown(file)}
	}
	return nil
}

// leavesTheTests reports whether a test file gets a name under which it may no longer be found.
func (f fileChange) leavesTheTests() bool {
	rank := testRank(f.before)
	return rank > 0 && f.after != "" && (rank > testRank(f.after) ||
		testFolder.Matches(f.before) && !testFolder.Matches(f.after) ||
		unseenByGo.Matches(f.after) && !unseenByGo.Matches(f.before))
}

func (f fileChange) mayHoldTests() bool {
	file := cmp.Or(f.after, f.before)
	lang, _ := languageOf(file)
	return lang.inline || testRank(file) > 0
}

// risks returns the change's other risks.
func (f fileChange) risks(s scripts) []string {
	file := cmp.Or(f.after, f.before)
	for _, side := range []string{f.before, f.after} {
		if ciFile.Matches(side) || factoryFile.Matches(side) || side == ".gitmodules" || side == ".lfsconfig" {
			return []string{"it edits " + shown(side)}
		}
	}
	switch {
	case testRank(f.before) > 0 && f.after == "":
		return []string{"it deletes the test file " + shown(f.before)}
	case f.submodule: // the diff does not show what that brings
		return []string{"it changes the submodule " + shown(file)}
	case f.excusesMarkers:
		return []string{"it lets files hold conflict markers, in " + shown(file)}
	}
	var found []string
	if s.edited(f) {
		found = append(found, fmt.Sprintf("it edits %s, which bootstrap or verify runs", shown(cmp.Or(f.before, f.after))))
	}
	switch {
	case !f.mayHoldTests():
	case f.tests == -1:
		found = append(found, "it removes a test from "+shown(file))
	case f.tests < 0:
		found = append(found, fmt.Sprintf("it removes %d tests from %s", -f.tests, shown(file)))
	}
	return found
}

// shown keeps a path on one short line.
func shown(file string) string {
	if strings.ContainsFunc(file, unicode.IsControl) {
		file = strconv.Quote(file)
	}
	return clip.HeadWords(file, 500)
}
