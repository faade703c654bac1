package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

var (
	invocation  = regexp.MustCompile(`^\s*(?:\$ )?(?:[A-Z_]+=\S+ )*(?:\./)?(?:bin/)?feature-factory (\S.*)`)
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	codeBlock   = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	shellToken  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	placeholder = regexp.MustCompile(`^\[|^<.|…|\.\.\.|\w\\?\||^(?:N|USD|TIME|LEVEL|GATE|COMMAND)$`)
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// manualPages returns the path of the README and of each page under docs.
func manualPages(t *testing.T) []string {
	t.Helper()
	var pages []string
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/reference/*.md"} {
		matches, err := filepath.Glob("../../" + pattern)
		if err != nil || len(matches) == 0 {
			t.Fatalf("found no %s: %v", pattern, err)
		}
		pages = append(pages, matches...)
	}
	return pages
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualExamplesParse(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, page := range manualPages(t) {
		for _, example := range examplesIn(readPage(t, page)) {
			checked++
			if err := checkExample(example); err != nil {
				t.Errorf("%s: feature-factory %s: %v", page, example, err)
			}
		}
	}
	if checked < 10 {
		t.Errorf("found only %d examples", checked)
	}
}

func TestHelpExamplesParse(t *testing.T) {
	t.Parallel()
	for _, c := range commands() {
		for _, example := range c.examples {
			if err := checkExample(example); err != nil {
				t.Errorf("%s: %v", example, err)
			}
		}
	}
}

func TestBadExamplesAreCaught(t *testing.T) {
	t.Parallel()
	for _, example := range []string{
		"lsit", "lsit [options]", "list --all", "run 42 --max-cost lots", `run "An idea" --gated`, "approve 42 plan",
	} {
		if checkExample(example) == nil {
			t.Errorf("%q passed", example)
		}
	}
}

func TestGuideSettingsLoad(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, block := range codeBlock.FindAllStringSubmatch(readPage(t, "../../docs/guide.md"), -1) {
		language, code := block[1], block[2]
		if language != "yaml" {
			continue
		}
		checked++
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte(code), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(path); err != nil {
			t.Errorf("%s\n%v", code, err)
		}
	}
	if checked == 0 {
		t.Error("the guide shows no settings")
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages(t) {
		for _, link := range linkTarget.FindAllStringSubmatch(readPage(t, page), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			text, err := os.ReadFile(target)
			if err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsIn(string(text)), anchor) {
				t.Errorf("%s: %s names no heading", page, link[1])
			}
		}
	}
}

func TestREADMEListsEveryPage(t *testing.T) {
	t.Parallel()
	readme := readPage(t, "../../README.md")
	for _, page := range manualPages(t) {
		page = strings.TrimPrefix(page, "../../")
		if page != "README.md" && !strings.Contains(readme, "]("+page+")") {
			t.Errorf("the README has no link to %s", page)
		}
	}
}

// anchorsIn returns the anchor that GitHub gives to each heading of a page.
func anchorsIn(page string) []string {
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// examplesIn returns the arguments of each use of the program in a page's code spans and shell blocks.
func examplesIn(page string) []string {
	page = strings.ReplaceAll(page, "\\\n", " ")
	var lines []string
	for _, span := range codeSpan.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		lines = append(lines, strings.ReplaceAll(span[1], "\n", " "))
	}
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		language, code := block[1], block[2]
		for line := range strings.Lines(code) {
			// In a console block, a line without a prompt is output.
			if language == "sh" || language == "console" && strings.HasPrefix(line, "$ ") {
				lines = append(lines, line)
			}
		}
	}
	var examples []string
	for _, line := range lines {
		if match := invocation.FindStringSubmatch(line); match != nil {
			examples = append(examples, match[1])
		}
	}
	return examples
}

// exampleArguments splits an example as a shell would, up to any comment, pipe or redirection. If the example has a
// placeholder, it returns only the command's name, because the option before the placeholder would lack its value.
func exampleArguments(example string) []string {
	var args []string
	for _, token := range shellToken.FindAllString(example, -1) {
		if strings.ContainsAny(token[:1], "#|&;>") || token == "<" || strings.HasPrefix(token, "2>") {
			break
		}
		quoted := strings.ContainsAny(token[:1], `"'`)
		if !quoted && placeholder.MatchString(token) {
			return args[:min(len(args), 1)]
		}
		args = append(args, strings.Trim(token, `"'`))
	}
	return args
}

// checkExample parses an example as the program would, and runs nothing.
func checkExample(example string) error {
	args := exampleArguments(example)
	if len(args) == 0 || slices.Contains([]string{"help", "--help", "--version"}, args[0]) {
		return nil
	}
	c, ok := findCommand(args[0])
	if !ok {
		return errors.New("no such command")
	}
	flags, _ := c.declare()
	args, err := c.parse(flags, args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return nil
	}
	if err != nil || len(args) == 0 {
		return err
	}
	if c.name == "run" {
		return checkRequest(flags, args)
	}
	for _, row := range desk.Verbs {
		if row.Name == c.name && row.Run != desk.NoRun {
			_, _, err := verb{row}.read(flags, args)
			return err
		}
	}
	return nil
}

// checkRequest parses the arguments of the run command that are left after its leading options.
func checkRequest(flags *pflag.FlagSet, args []string) error {
	words, err := requestWords(flags, args)
	if err != nil || flags.ArgsLenAtDash() >= 0 {
		return err
	}
	return ask.ReadRequest(strings.Join(words, " "), run.Options{}).Err()
}
