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

const maxRisks = 20

// A fileChange is what a diff does to one file.
type fileChange struct {
	before, after  string   // These are its paths. Each is "" on the side where the file does not exist.
	tests          int      // tests counts the tests that are added, less those that are removed.
	skips          bool     // An added line turns tests off.
	keys           []string // keys are those on the changed lines of a package.json.
	selects        bool     // The change alters how tests are chosen.
	submodule      bool     // The file is a submodule's commit.
	excusesMarkers bool     // An added line lets a file have conflict markers.
}

const (
	ciFile lazy.Regexp = `^(\.github/(workflows|actions|scripts)|\.circleci|\.buildkite|\.gitlab/ci` +
		`|\.(gitea|forgejo)/workflows|\.woodpecker|\.semaphore|\.teamcity|\.tekton|\.azure-pipelines|\.?ci)/` +
		`|(^|/)(Jenkinsfile[^/]*|(\.gitlab-ci|\.travis|\.drone|\.cirrus|\.woodpecker|\.?appveyor|\.?codecov` +
		`|\.pre-commit-config|action|azure-pipelines[^/]*|bitbucket-pipelines|bitrise|buildspec|cloudbuild|codemagic)\.ya?ml)$`
	factoryFile lazy.Regexp = `^\.(factory\.json|factory|prime)(/|$)`
	testName    lazy.Regexp = `(^|/)(test[_-][^/]*|[^/]*[._-](tests?|spec|unittest|cy)|[^/]*[a-z0-9](Tests?|Spec|IT)` +
		`|Test[A-Z][^/]*|tests?|conftest)\.\w+$|\.(bats|feature)$`
	testFolder lazy.Regexp = `(?i)(^|/)(tests?|__tests__|specs?|e2e|[^/]+\.tests?)/`
	// unseenByGo matches a test that `go test ./...` passes over, at least on the usual machines of CI.
	unseenByGo lazy.Regexp = `(^|/)(testdata/.*|vendor/.*|[_.].*|[^/]*_(windows|darwin|plan9|js|wasm|wasip1|ios|android` +
		`|\w+bsd|386|arm|s390x))_test\.go$`
	submoduleLine lazy.Regexp = `^Subproject commit [0-9a-f]{40,}$`
	jsonKey       lazy.Regexp = `"([^"]+)"\s*:`
)

// A language says how tests are defined in it, and how they are turned off.
type language struct {
	extensions string
	inline     bool        // Its tests may be in any file.
	test       lazy.Regexp // test matches a line that defines a test.
	skip       lazy.Regexp // skip matches a line that turns tests off.
}

var languages = []language{
	{
		extensions: ".go",
		test:       `^func (\([^)]*\) )?(Test|Fuzz|Example)\w*\(|^\s*(t\.Run|It)\(`,
		skip:       `\b(t|b|f|tb|s|T\(\))\.Skip(f|Now)?\(|^//\s*(go:build|\+build) |^\s*(Skip|[FPX](It|Describe|Context))\(`,
	},
	{
		extensions: ".py",
		test:       `^\s*(async\s+)?def test`,
		skip: `\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail|importorskip)\(|@(unittest\.)?(skip|expectedFailure)` +
			`|\b[sS]kipTest\b|\bcollect_ignore|__test__\s*=\s*False`,
	},
	{
		extensions: ".js .jsx .mjs .cjs .ts .tsx .mts .cts",
		test:       "^\\s*(await\\s+)?(Deno\\.|t\\.)?[xf]?(it|test)(\\.(only|skip|each|concurrent|serial|failing))*\\s*[(`]",
		skip: `\b(it|test|describe|suite|context|this|t|ctx)(\.\w+)*\.(skip|skipIf|only|todo|fixme|failing|fails)\b` +
			`|^\s*(x(it|test|describe|context)|f(it|describe))\s*[(.]|[{,]\s*(skip|only|todo|ignore):\s*true`,
	},
	{
		extensions: ".rs",
		inline:     true,
		test:       `^\s*#\[(\w+::)?(test|rstest|test_case)\b|^\s*(pub )?mod tests?;`,
		skip:       `#\[(cfg_attr\(.*,\s*)?ignore\b|#!?\[cfg\((any\(\)|false|FALSE)\)\]`,
	},
	{
		extensions: ".java .kt .scala .groovy",
		test:       `^\s*(@(Test|ParameterizedTest|RepeatedTest)\b|(test|it)\()`,
		skip:       `@(\w+\.)*(Disabled\w*|Ignore)\b|\bassume(True|False|That)\(|\benabled\s*=\s*false|^\s*ignore\(`,
	},
	{
		extensions: ".cs .fs",
		test:       `^\s*\[<?(Fact|Theory|Test|TestCase|TestMethod)\b`,
		skip:       `[\[,<]\s*(Ignore|Explicit)\b|[(,]\s*Skip\s*=|\bAssert\.(Ignore|Inconclusive|Skip)\(`,
	},
	{
		extensions: ".rb",
		test:       `^\s*(def test_|[xf]?(it|specify|scenario|test)\s*['"({]|[xf]?it do\b)`,
		skip: `^\s*(skip|pending|x(it|describe|context|specify|scenario)|f(it|describe|context))\b` +
			`|,\s*(:(skip|focus)\b|(skip|focus):)`,
	},
	{
		extensions: ".php",
		test:       `^\s*((public\s+)?function test|#\[Test\]|(it|test)\()`,
		skip:       `\bmarkTest(Skipped|Incomplete)\(|->(skip|only|todo)\(`,
	},
	{extensions: ".swift", test: `^\s*(func test|@Test\b)`, skip: `\bXCT(Skip|ExpectFailure)|\.disabled\(`},
	{
		extensions: ".c .cc .cpp .cxx",
		test:       `^\s*(TEST(_F|_P|_CASE)?|TYPED_TEST|SCENARIO|BOOST_AUTO_TEST_CASE)\s*\(`,
		skip:       `\bDISABLED_|\b(GTEST_)?SKIP\(`,
	},
	{extensions: ".ex .exs", test: `^\s*test\s+"`, skip: `@(module|describe)?tag\s+(:skip|skip:)`},
	{extensions: ".dart", test: `^\s*test(Widgets)?\(`, skip: `\bskip:|@Skip\b`},
	{extensions: ".sh .bash .bats", test: `^\s*(@test\s|(function\s+)?test\w*\s*\(\))`, skip: `^\s*skip\b`},
	{extensions: ".feature", test: `^\s*Scenario`, skip: `@(skip|ignore|wip|only)\b`},
}

func languageOf(file string) (language, bool) {
	for _, lang := range languages {
		if slices.Contains(strings.Fields(lang.extensions), path.Ext(file)) {
			return lang, true
		}
	}
	return language{}, false
}

// A rank says how surely a file's path marks it as a test.
type rank int

const (
	notATest     rank = iota
	inTestFolder      // It is a source file in a folder of tests.
	namedAsTest       // It is a source file with a test's name.
)

func testRank(file string) rank {
	_, isSource := languageOf(file)
	switch {
	case isSource && testName.Matches(file):
		return namedAsTest
	case isSource && testFolder.Matches(file):
		return inTestFolder
	}
	return notATest
}

// read takes in one line of a hunk.
func (f *fileChange) read(line string) {
	added := strings.HasPrefix(line, "+")
	file := cmp.Or(f.after, f.before)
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
	if f.after != "" && s.mention(f.after) {
		return true
	}
	editsScript := slices.ContainsFunc(f.keys, func(key string) bool { return slices.Contains(s, key) })
	return f.before != "" && (s.mention(f.before) || editsScript)
}

// A riskReport has what a person should know of a change before it is pushed.
type riskReport struct {
	clauses   []string // There is one for each risk, up to maxRisks.
	deselects bool     // A test that is still there may no longer run, or no longer count.
}

func risks(files []fileChange, s scripts) riskReport {
	var deselections, others []string
	for _, f := range files {
		deselections = append(deselections, f.deselections()...)
		if !f.selects && !f.leavesTheTests() { // One clause about a file is enough to have a person read it.
			others = append(others, f.risks(s)...)
		}
	}
	clauses := slices.Concat(deselections, others)
	if len(clauses) > maxRisks {
		clauses = append(clauses[:maxRisks-1], fmt.Sprintf("it makes %d more such changes", len(clauses)-maxRisks+1))
	}
	return riskReport{clauses: clauses, deselects: len(deselections) > 0}
}

// deselections returns the ways in which the change may keep a test from running, without deleting it.
func (f fileChange) deselections() []string {
	file := cmp.Or(f.after, f.before)
	switch {
	case f.leavesTheTests():
		return []string{fmt.Sprintf("it renames the test file %s to %s", displayPath(f.before), displayPath(f.after))}
	case f.selects:
		return []string{"it changes how tests are chosen, in " + displayPath(file)}
	case f.skips && f.mayHoldTests():
		return []string{"it skips tests in " + displayPath(file)}
	}
	return nil
}

// leavesTheTests reports whether a test file gets a name under which it may no longer be found.
func (f fileChange) leavesTheTests() bool {
	if testRank(f.before) == notATest || f.after == "" {
		return false
	}
	leavesFolder := testFolder.Matches(f.before) && !testFolder.Matches(f.after)
	hidesFromGo := unseenByGo.Matches(f.after) && !unseenByGo.Matches(f.before)
	return testRank(f.after) < testRank(f.before) || leavesFolder || hidesFromGo
}

func (f fileChange) mayHoldTests() bool {
	file := cmp.Or(f.after, f.before)
	lang, _ := languageOf(file)
	return lang.inline || testRank(file) != notATest
}

// risks returns the change's other risks.
func (f fileChange) risks(s scripts) []string {
	file := cmp.Or(f.after, f.before)
	for _, side := range []string{f.before, f.after} {
		if ciFile.Matches(side) || factoryFile.Matches(side) || side == ".gitmodules" || side == ".lfsconfig" {
			return []string{"it edits " + displayPath(side)}
		}
	}
	switch {
	case testRank(f.before) != notATest && f.after == "":
		return []string{"it deletes the test file " + displayPath(f.before)}
	case f.submodule: // The diff does not show what the submodule's new commit brings.
		return []string{"it changes the submodule " + displayPath(file)}
	case f.excusesMarkers:
		return []string{"it lets files hold conflict markers, in " + displayPath(file)}
	}
	var found []string
	if s.edited(f) {
		found = append(found, fmt.Sprintf("it edits %s, which bootstrap or verify runs", displayPath(cmp.Or(f.before, f.after))))
	}
	switch {
	case !f.mayHoldTests():
	case f.tests == -1:
		found = append(found, "it removes a test from "+displayPath(file))
	case f.tests < 0:
		found = append(found, fmt.Sprintf("it removes %d tests from %s", -f.tests, displayPath(file)))
	}
	return found
}

// displayPath keeps a path on one short line.
func displayPath(file string) string {
	if strings.ContainsFunc(file, unicode.IsControl) {
		file = strconv.Quote(file)
	}
	return clip.HeadWords(file, 500)
}
