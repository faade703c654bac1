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

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

var (
	invocation  = regexp.MustCompile(`^\s*(?:\$ )?(?:[A-Z_]+=\S+ )*(?:\./)?(?:bin/)?feature-factory (\S.*)`)
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	shellToken  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	placeholder = regexp.MustCompile(`^\[|^<.|…|\.\.\.|\w\\?\||^(?:N|USD|TIME|LEVEL|GATE|COMMAND)$`)
)

func TestManualExamplesParse(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")
	checked := 0
	for _, page := range append(pages, readme...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range examplesIn(string(text)) {
			if checked++; checkExample(example) != nil {
				t.Errorf("%s: feature-factory %s: %v", filepath.Base(page), example, checkExample(example))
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
	for _, example := range []string{"lsit", "lsit [options]", "list --all", "run 42 --max-cost lots", `run "An idea" --gated`, "approve 42 plan"} {
		if checkExample(example) == nil {
			t.Errorf("%q passed", example)
		}
	}
}

// examplesIn returns the arguments of each use of the program in a page's code
// spans and shell blocks. A block with prompts also holds output, which is left out.
func examplesIn(page string) (examples []string) {
	for i, part := range strings.Split(strings.ReplaceAll(page, "\\\n", " "), "```") {
		var lines []string
		if i%2 == 0 {
			for _, span := range codeSpan.FindAllStringSubmatch(part, -1) {
				lines = append(lines, strings.ReplaceAll(span[1], "\n", " "))
			}
		} else if all := strings.Split(part, "\n"); slices.Contains([]string{"", "sh", "bash", "shell", "console"}, all[0]) {
			lines = slices.DeleteFunc(all, func(line string) bool { return strings.Contains(part, "\n$ ") && !strings.HasPrefix(line, "$ ") })
		}
		for _, line := range lines {
			if m := invocation.FindStringSubmatch(line); m != nil {
				examples = append(examples, m[1])
			}
		}
	}
	return examples
}

// checkExample parses an example as far as its first placeholder, and runs nothing.
func checkExample(example string) error {
	var args []string
	for _, token := range shellToken.FindAllString(example, -1) {
		if strings.ContainsAny(token[:1], "#|&;>") || token == "<" || strings.HasPrefix(token, "2>") {
			break
		}
		if !strings.ContainsAny(token[:1], `"'`) && placeholder.MatchString(token) {
			args = args[:min(len(args), 1)] // the last option may now lack its value
			break
		}
		args = append(args, strings.Trim(token, `"'`))
	}
	if len(args) == 0 || slices.Contains([]string{"help", "--help", "--version"}, args[0]) {
		return nil
	}
	c, ok := findCommand(args[0])
	if !ok {
		return errors.New("no such command")
	}
	flags, _ := c.declare()
	args, err := c.parse(flags, args[1:])
	if i := slices.IndexFunc(desk.Verbs, func(row desk.Row) bool { return row.Name == c.name && row.Run != desk.NoRun }); err == nil && len(args) > 0 && i >= 0 {
		_, _, err = verb{desk.Verbs[i]}.read(flags, args)
	} else if err == nil && len(args) > 0 && c.name == "run" {
		args, err = requestWords(flags, args)
		if read := ask.ReadRequest(strings.Join(args, " "), run.Options{}); err == nil && flags.ArgsLenAtDash() < 0 {
			err = read.Err()
		}
	}
	if errors.Is(err, pflag.ErrHelp) {
		return nil
	}
	return err
}
