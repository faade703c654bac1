package clone

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
)

// The rules here find a change to which tests are run, or to whether their failure counts.
// They are pure. Many of these files hold dependencies and the like too, which may change freely.

// A selector is a kind of file that has a say in how tests are chosen.
type selector struct {
	files lazy.Regexp // files matches the path of such a file.
	// part returns what matters of such a file's text. If it is nil, any change matters.
	part func(text string) string
	// byPresence says that adding or deleting the file matters, whatever it holds.
	byPresence bool
}

// runner matches a command that runs tests.
const runner = `\b(pytest|unittest|tox|nox|jest|vitest|mocha|ava|karma|playwright|cypress)\b` +
	`|\b(rspec|phpunit|ctest|gotestsum|ginkgo|nextest|bats)\b|--test\b` +
	`|\b(go|cargo|npm|pnpm|yarn|bun|deno|dotnet|mix|swift|rails|rake|mvnw?|gradlew?|sbt|bazel|flutter|dart)\b.* test\b`

var selectors = []selector{
	// Python
	{files: `(^|/)(\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.noserc|nose2\.cfg|unittest\.cfg|sitecustomize\.py)$` +
		`|^pytest\.py$`},
	{files: `(^|/)(pyproject\.toml|setup\.cfg|hatch\.toml|pixi\.toml)$`,
		part: both(sections(`pytest|nosetests|\btox\b|testenv`),
			blocks(`^\s*(tool\.)?pytest\.\w|^\s*(test[\w-]*|cov)\s*=\s*["{].*(`+runner+`)`))},
	{files: `(^|/)conftest\.py$`, part: blocks(`^(async )?def pytest_|^(collect_ignore|pytest_plugins)`)},
	{files: `\.py$`, part: blocks(`^def load_tests\(|^TEST_RUNNER\b`)},

	// JavaScript
	{files: `(^|/)((jest|vitest|playwright|cypress|ava|wdio|karma|web-test-runner)([.-][\w-]+)*\.(config|conf|workspace` +
		`|projects)(\.[\w-]+)*\.([cm]?[jt]s|json)` +
		`|jest-[\w-]+\.json|\.mocharc(\.\w+)?|mocha\.opts|\.taprc|jasmine\.(json|m?js)|cypress\.json)$`},
	{files: `(^|/)(package|composer)\.json$`, part: packageTests},
	{files: `(^|/)(vite\.config\.[cm]?[jt]s|deno\.jsonc?|angular\.json|project\.json|nx\.json|turbo\.json)$`,
		part: blocks(`^\s*"?test"?\s*:`)},
	{files: `(^|/)bunfig\.toml$`, part: sections(`^test`)},
	{files: `(^|/)pnpm-workspace\.yaml$`, part: blocks(`^packages:|^- `)},

	// Go, in which a folder with a go.mod of its own is left out of ./...
	{files: `(^|/)go\.mod$`, part: blocks(`^ignore\b`), byPresence: true},
	{files: `(^|/)go\.work$`, part: blocks(`^use\b`), byPresence: true},
	{files: `_test\.go$`, part: blocks(`^func TestMain\(`)},

	// Rust
	{files: `(^|/)(nextest\.toml|Makefile\.toml)$`},
	{files: `(^|/)Cargo\.toml$`, part: both(sections(`^test$`),
		blocks(`^\s*(autotests|test|doctest|harness|required-features|default-members|members|exclude|default)\s*=`))},
	{files: `(^|/)\.cargo/config(\.toml)?$`, part: both(sections(`^alias$`), blocks(`^\s*(runner|RUST_TEST\w*)\s*=`))},

	// The JVM
	{files: `(^|/)(testng[^/]*\.xml|junit-platform\.properties|\.mvn/(maven|jvm)\.config)$`},
	{files: `(^|/)pom\.xml$`, part: both(testPlugins,
		blocks(`<(skipTests|skipITs|maven\.test\.[\w.]+|(surefire|failsafe)\.(exclu|inclu|skip)\w*`+
			`|test|groups|excludedGroups|testFailureIgnore|testSourceDirectory|testExcludes|testIncludes|module)>`))},
	{files: `\.gradle(\.kts)?$`,
		part: blocks(`^\s*(tasks\.)?(test|testing|testOptions|\w+Test)\s*[{.]|<Test>|\(Test\b|type:\s*Test\b` +
			`|^\s*tasks\b.*["']test["']|\b(useJUnit\w*|useTestNG|ignoreFailures|excludedTaskNames|(ex|in)clude(Tags` +
			`|TestsMatching))\b`)},
	{files: `(^|/)settings\.gradle(\.kts)?$`, part: blocks(`^\s*include\b`)},
	{files: `\.sbt$`, part: blocks(`\b(testOptions|testFrameworks|excludeFilter|Tests\.\w+)\b|\btest\s*:=`)},

	// Ruby and PHP
	{files: `(^|/)(\.rspec(_parallel)?|cucumber\.ya?ml|phpunit[^/]*\.xml(\.dist)?|(codeception|behat)[^/]*\.ya?ml)$`},
	{files: `(^|/)(Rakefile|[^/]+\.rake)$`,
		part: blocks(`\b(TestTask|RSpec::Core::RakeTask)\b|^\s*task\W+(default|test|spec)\b`)},
	{files: `(^|/)((spec|rails|test)_helper|spec/support/.+)\.rb$`,
		part: blocks(`\b(filter_run\w*|exclude_pattern|(ex|in)clusion_filter|failure_exit_code|define_derived_metadata)\b` +
			`|\.pattern\s*=`)},

	// .NET
	{files: `\.(runsettings|slnf)$|(^|/)(xunit\.runner|testconfig)\.json$`},
	{files: `\.((cs|fs|vb)proj|props|targets)$`,
		part: blocks(`<(IsTestProject|VSTest\w+|RunSettingsFilePath|TestingPlatform\w+|EnableDefaultCompileItems)\b` +
			`|<Compile\s+Remove\b`)},
	{files: `\.slnx?$`, part: blocks(`(?i)^\s*<?Project\b.*test`)},

	// Other languages, and the programs that run any
	{files: `(^|/)(dart_test\.yaml|CTestCustom\.cmake(\.in)?|[^/]+\.xctestplan)$`},
	{files: `(^|/)(mix|test_helper)\.exs$`,
		part: blocks(`\bExUnit\.(start|configure)\(|\btest(_paths|_pattern|_\w+_filters)?:\s+["\[]`)},
	{files: `(^|/)(CMakeLists\.txt|[^/]+\.cmake|meson\.build|BUILD(\.bazel)?|\.bazelrc)$`,
		part: blocks(`(?i)^\s*(\w+_tests?|test|test_suite|enable_testing|set_tests_properties)\s*\(|^test\b` +
			`|add_subdirectory\(.*test`)},
	{files: `(^|/)((GNU)?[Mm]akefile(\.(am|in))?|[^/]+\.mk|\.?[Jj]ustfile|Taskfile(\.dist)?\.ya?ml)$`,
		part: blocks(`^ *([\w.-]+[_-])?(tests?|check|ci|verify|spec|e2e)([_-][\w-]+)?( [^:=]*)?:` +
			`|^\s*(export\s+)?\w*(TEST|PKGS|PACKAGES)\w*\s*[:?+]*=|^\.IGNORE\b|^[^#]*(` + runner + `)`)},
	{files: `(^|/)((run[_-]?)?(all[_-]?)?tests?\.(sh|bash|ps1|bat|cmd)|run[_-]?tests?\.(py|[cm]?js)|(bin|scripts?)/(test|ci` +
		`|cibuild))$`},
}

// selectorsOf returns the selectors that match a file's path.
func selectorsOf(file string) []selector {
	return slices.DeleteFunc(slices.Clone(selectors), func(s selector) bool { return !s.files.Matches(file) })
}

// selection returns all that a file says of how tests are chosen, and where it says it. A path of "" is no file.
func selection(file, text string) string {
	var said strings.Builder
	for _, s := range selectorsOf(file) {
		part := text
		if s.part != nil {
			part = s.part(text)
		}
		if part != "" || s.part == nil || s.byPresence {
			said.WriteString(path.Dir(file) + "\n" + part)
		}
	}
	return said.String()
}

func both(first, second func(string) string) func(string) string {
	return func(text string) string { return first(text) + second(text) }
}

// meaningful returns the lines of a text that are neither blank nor comments.
func meaningful(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if bare := strings.TrimSpace(line); bare != "" && !strings.HasPrefix(bare, "#") && !strings.HasPrefix(bare, "//") {
			lines = append(lines, strings.TrimRight(line, " \t\r\n"))
		}
	}
	return lines
}

// blocks picks the lines that match, each with the lines after it that are indented more.
func blocks(opening lazy.Regexp) func(string) string {
	return func(text string) string {
		var picked strings.Builder
		depth := -1 // This is the indentation of the line that opened the block, or -1 outside a block.
		for _, line := range meaningful(text) {
			indent := len(line) - len(strings.TrimLeft(line, " \t"))
			if depth < 0 || indent <= depth {
				depth = -1
				if opening.Matches(line) {
					depth = indent
				}
			}
			if depth >= 0 {
				picked.WriteString(strings.TrimSpace(line) + "\n")
			}
		}
		return picked.String()
	}
}

const sectionHeading lazy.Regexp = `^\s*\[+\s*([^\[\],=]+?)\s*\]+\s*(#.*)?$`

// sections picks the sections of a TOML or INI file whose names match.
func sections(name lazy.Regexp) func(string) string {
	return func(text string) string {
		var picked strings.Builder
		inside := false
		for _, line := range meaningful(text) {
			if heading := sectionHeading.Groups(line); heading != nil {
				inside = name.Matches(heading[1])
			}
			if inside {
				picked.WriteString(strings.TrimSpace(line) + "\n")
			}
		}
		return picked.String()
	}
}

const (
	mavenPlugin  lazy.Regexp = `(?s)<plugin>.*?</plugin>`
	mavenTesting lazy.Regexp = `surefire|failsafe|scalatest`
)

// testPlugins picks the plugins of a pom.xml that run tests.
func testPlugins(text string) string {
	var picked []string
	for _, plugin := range mavenPlugin.Compiled().FindAllString(text, -1) {
		if mavenTesting.Matches(plugin) {
			picked = append(picked, strings.Fields(plugin)...)
		}
	}
	return strings.Join(picked, "")
}

const (
	testScript    lazy.Regexp = `(^|[:_-]|^pre|^post)(tests?|spec|e2e|ci|check|verify|coverage)($|[:_-])`
	runnerCommand lazy.Regexp = runner
)

// packageTests picks the scripts of a package that run tests, and the settings of the programs that do.
func packageTests(text string) string {
	var manifest map[string]any
	if json.Unmarshal([]byte(text), &manifest) != nil {
		return text // What cannot be read may say anything.
	}
	var picked strings.Builder
	for _, key := range []string{"jest", "mocha", "ava", "tap", "vitest", "workspaces"} {
		if settings, ok := manifest[key]; ok {
			fmt.Fprintln(&picked, key, settings)
		}
	}
	scripts, _ := manifest["scripts"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		if command := fmt.Sprint(scripts[name]); testScript.Matches(name) || runnerCommand.Matches(command) {
			fmt.Fprintln(&picked, name, command)
		}
	}
	return picked.String()
}
