package clone

import (
	"strings"
	"testing"
)

func TestWhatChangesHowTestsAreChosen(t *testing.T) {
	t.Parallel()
	const (
		pyproject = "[project]\ndependencies = [\n  \"httpx\",#deps\n]\n[tool.pytest.ini_options]\naddopts = [\n" +
			"  \"-q\",#tests\n]\n[tool.ruff]\nx = 1#lint\n"
		pom = "<project>\n <properties>\n  #props\n </properties>\n" +
			" <dependency><version>1#deps</version></dependency>\n <plugin>\n" +
			"  <artifactId>maven-jar-plugin</artifactId>#jar\n </plugin>\n <plugin>\n" +
			"  <artifactId>maven-surefire-plugin</artifactId>#tests\n </plugin>\n</project>"
		gradle = "dependencies {\n  testImplementation 'junit:junit:4'#deps\n}\ntasks.named('test') {\n  filter {#tests\n" +
			"  }\n}\n#end"
		makefile = "PKGS := ./...#packages\nbuild:\n\tgo build .#build\n\ntest: build\n\t./run#tests\n\nunit:\n" +
			"\tgo test ./...#unit\n"
		manifest = `{"scripts": {"build": "tsc#build", "test:unit": "./run#tests", "go": "vitest run#runner"}, ` +
			`"devDependencies": {"jest": "29#deps"}#top}`
		cargo    = "[package]\nname = \"shop\"#package\n[dependencies]\nserde = \"1\"#deps\n[[test]]\nname = \"cart\"#tests\n"
		conftest = "import pytest#top\n\n@pytest.fixture\ndef db():\n    return 1#fixture\n\n" +
			"def pytest_collection_modifyitems(items):\n    pass#tests\n"
	)
	// A file is edited by putting text at one of its marks. One with no marks is added with that text.
	for _, c := range []struct {
		file, before, mark, text string
		want                     bool
	}{
		{"pytest.ini", "", "", "[pytest]\naddopts = --ignore=tests/test_cart.py", true},
		{"api/pytest.ini", "", "", "", true},
		{"tox.ini", "", "", "[tox]", true},
		{"setup.cfg", "", "", "[tool:pytest]\ntestpaths = a", true},
		{"setup.cfg", "", "", "[flake8]\nmax-line-length = 100", false},
		{"pyproject.toml", pyproject, "#tests", "\n  \"--deselect=tests/test_cart.py\",", true},
		{"pyproject.toml", pyproject, "#deps", "\n  \"pytest-cov\",", false},
		{"pyproject.toml", pyproject, "#lint", "\ny = 2", false},
		{"pyproject.toml", pyproject, "#tests", "\n  # Keep it quiet.", false},
		{"pyproject.toml", "", "", "[tool.poetry.dependencies]\npytest = \"^8\"\ntestcontainers = \"^4\"", false},
		{"tests/conftest.py", conftest, "#tests", "\n    items.clear()", true},
		{"tests/conftest.py", conftest, "#top", "\ncollect_ignore = [\"test_cart.py\"]", true},
		{"tests/conftest.py", conftest, "#fixture", " + 1", false},
		{"tests/__init__.py", "", "", "def load_tests(loader, tests, pattern):\n    return None", true},
		{"cart.py", "", "", "def total():\n    return 2", false},

		{"jest.config.js", "", "", "module.exports = {}", true},
		{"web/vitest.unit.config.mts", "", "", "", true},
		{"playwright.config.ts", "", "", "", true},
		{".mocharc.yml", "", "", "", true},
		{"vite.config.ts", "", "", "export default {\n  test: {\n    exclude: ['cart'],\n  },\n}", true},
		{"vite.config.ts", "", "", "export default {\n  base: '/shop',\n}", false},
		{"package.json", manifest, "#tests", " || true", true},
		{"package.json", manifest, "#runner", " --exclude cart", true},
		{"package.json", manifest, "#top", `, "jest": {"testPathIgnorePatterns": ["cart"]}`, true},
		{"package.json", manifest, "#deps", ".1", false},
		{"package.json", manifest, "#build", " -b", false},

		{"cart/go.mod", "", "", "module cart", true},
		{"go.mod", "module shop\n#deps", "#deps", "require example.com/x v1.0.0", false},
		{"go.mod", "module shop\n#deps", "#deps", "ignore ./cart", true},
		{"go.work", "use (\n\t./a#use\n)", "#use", "/b", true},
		{"main_test.go", "", "", "func TestMain(m *testing.M) {\n\tos.Exit(0)\n}", true},
		{"cart_test.go", "", "", "func TestCart(t *testing.T) {\n}", false},

		{"Cargo.toml", cargo, "#package", "\nautotests = false", true},
		{"Cargo.toml", cargo, "#tests", "\npath = \"empty.rs\"", true},
		{"Cargo.toml", cargo, "#deps", "\nitoa = \"1\"", false},
		{".config/nextest.toml", "", "", "", true},
		{".cargo/config.toml", "", "", "[target.'cfg(all())']\nrunner = \"true\"", true},

		{"pom.xml", pom, "#tests", "<configuration><excludes><exclude>CartTest</exclude></excludes></configuration>", true},
		{"pom.xml", pom, "#props", "<skipTests>true</skipTests>", true},
		{"pom.xml", pom, "#props", "<maven.test.failure.ignore>true</maven.test.failure.ignore>", true},
		{"pom.xml", pom, "#deps", ".1", false},
		{"pom.xml", pom, "#jar", "<version>3</version>", false},
		{".mvn/maven.config", "", "", "-DskipTests", true},
		{"build.gradle", gradle, "#tests", "\n    include 'Other*'", true},
		{"build.gradle.kts", gradle, "#end", "tasks.withType<Test> { enabled = false }", true},
		{"build.gradle", gradle, "#end", "test.onlyIf { false }", true},
		{"build.gradle", gradle, "#deps", "\n  testRuntimeOnly 'a:b:1'", false},
		{"build.sbt", "", "", "Test / testOptions += Tests.Filter(_ => false)", true},

		{".rspec", "", "", "--exclude-pattern spec/cart_spec.rb", true},
		{"Rakefile", "", "", "Rake::TestTask.new do |t|\n  t.pattern = 'none'\nend", true},
		{"Rakefile", "", "", "task :seed do\n  seed\nend", false},
		{"spec/spec_helper.rb", "", "", "  config.filter_run_excluding :cart", true},
		{"spec/spec_helper.rb", "", "", "require 'shop'", false},
		{"phpunit.xml.dist", "", "", "", true},

		{"ci.runsettings", "", "", "", true},
		{"Shop.Tests/Shop.Tests.csproj", "", "", `<Compile Remove="CartTests.cs" />`, true},
		{"Directory.Build.props", "", "", `<VSTestTestCaseFilter>Name!~Cart</VSTestTestCaseFilter>`, true},
		{"Shop.Tests/Shop.Tests.csproj", "", "", `<PackageReference Include="xunit" Version="2" />`, false},
		{"Shop.sln", "Project(\"{1}\") = \"Shop.Tests#name\"", "#name", ".Old", true},

		{"Makefile", makefile, "#tests", " || true", true},
		{"Makefile", makefile, "#unit", " -skip Cart", true},
		{"Makefile", makefile, "#packages", "a", true},
		{"Makefile", makefile, "#build", "/cmd", false},
		{"justfile", "", "", "test:\n  true", true},
		{"Taskfile.yml", "tasks:\n  test:\n    cmds:\n      - ./run#tests\n  docs:\n    cmds: [a]", "#tests", " -x", true},
		{"CMakeLists.txt", "", "", "set_tests_properties(cart PROPERTIES DISABLED TRUE)", true},
		{"CMakeLists.txt", "", "", "add_library(shop cart.c)", false},
		{"test/test_helper.exs", "", "", "ExUnit.start(exclude: [:cart])", true},
		{"scripts/run-tests.sh", "", "", "", true},
		{"scripts/latest.sh", "", "", "", false},
		{"docs/pytest.ini.md", "", "", "", false},
	} {
		filled := func(text string) string {
			file := strings.Replace(c.before, c.mark, text, 1)
			for mark := range strings.FieldsSeq("deps tests lint props jar end packages package build unit runner top " +
				"fixture use name") {
				file = strings.ReplaceAll(file, "#"+mark, "")
			}
			return file
		}
		before := ""
		if c.mark != "" {
			before = selection(c.file, filled(""))
		}
		if got := before != selection(c.file, filled(c.text)); got != c.want {
			t.Errorf("%s with %q: got %v", c.file, c.text, got)
		}
	}
}

func TestCheckFindsAChangeToHowTestsAreChosen(t *testing.T) {
	const chosen = "it changes how tests are chosen, in "
	for session, want := range map[string]string{
		`put pytest.ini '[pytest]\naddopts = --ignore=test_cart.py'`:     chosen + "pytest.ini",
		`put pyproject.toml "$(sed 's/"last"/"cart"/' pyproject.toml)"`:  chosen + "pyproject.toml",
		"git rm -q pyproject.toml; git commit -qm Remove":                chosen + "pyproject.toml",
		"mkdir a; git mv pyproject.toml a; git commit -qm Move":          chosen + "a/pyproject.toml",
		`put pyproject.toml "$(cat pyproject.toml)\n[tool.ruff]\nx = 1"`: "",
		"git merge -q --no-edit main":                                    "",
	} {
		t.Run(session, func(t *testing.T) {
			r := setup(t, "")
			r.person(`many=$(seq 20 | sed 's/.*/"&",/')
				put pyproject.toml "[tool.pytest.ini_options]\nnorecursedirs = [\n$many\n\"last\",\n]"
				git checkout -q main; put jest.config.js x; git push -q origin main topic`)
			from, _ := r.revise(session)
			c := r.check(from)
			equal(t, strings.Join(c.Risks, "; "), want)
			equal(t, c.Deselects, want != "")
		})
	}
}
