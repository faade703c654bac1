package skills_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/skills"
)

func skill(t *testing.T) string {
	t.Helper()
	data, err := skills.FS.ReadFile(skills.Name + "/SKILL.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// examples returns the first group of each match of pattern in the skill.
func examples(t *testing.T, pattern string) (found []string) {
	t.Helper()
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(skill(t), -1) {
		found = append(found, m[1])
	}
	if len(found) == 0 {
		t.Fatalf("the skill has nothing like %s", pattern)
	}
	return found
}

func block(language string) string { return "(?s)```" + language + "\n(.*?)```" }

func TestFrontMatter(t *testing.T) {
	t.Parallel()
	var front struct{ Name, Description, License, Compatibility string }
	decoder := yaml.NewDecoder(strings.NewReader(examples(t, `(?s)\A---\n(.*?)\n---\n`)[0]))
	decoder.KnownFields(true)
	if err := decoder.Decode(&front); err != nil {
		t.Fatal(err)
	}
	if front.Name != skills.Name || front.Description == "" || len(front.Description) > 1024 || len(front.Compatibility) > 500 {
		t.Errorf("the front matter breaks the agentskills limits: %+v", front)
	}
}

func TestRequestsStart(t *testing.T) {
	t.Parallel()
	var tickets []int
	for _, text := range examples(t, block("ask")) {
		c := ask.Read(text, skills.Name).Command
		if c.Verb != desk.Start {
			t.Errorf("%q reads as %+v", text, c)
		}
		tickets = append(tickets, len(c.References))
	}
	if want := []int{0, 1, 3, 3}; !slices.Equal(tickets, want) {
		t.Errorf("the requests name %v tickets, want %v", tickets, want)
	}
}

func TestCommandsAndAnswersReadAsTheirFirstWord(t *testing.T) {
	t.Parallel()
	for text := range strings.Lines(examples(t, block("commands"))[0]) {
		if c := ask.Read(text, skills.Name).Command; string(c.Verb) != strings.Fields(text)[0] {
			t.Errorf("%q reads as %+v", text, c)
		}
	}
	for text := range strings.Lines(examples(t, block("answers"))[0]) {
		a := ask.Read(text, skills.Name).Answer("ff-3f9a2c1d", "brief")
		if string(a.Decision) != strings.TrimSuffix(strings.Fields(text)[0], ":") {
			t.Errorf("%q reads as %+v", text, a)
		}
	}
}

func TestEveryOptionIsTaughtAndAccepted(t *testing.T) {
	t.Parallel()
	taught := map[string]bool{}
	for _, option := range examples(t, "`(--[^`]+)`") {
		taught[strings.Fields(option)[0]] = true
		if c := ask.Read(option+" Add tags", skills.Name).Command; c.Text != "Add tags" {
			t.Errorf("%q reads as %+v", option, c)
		}
	}
	desk.Flags(new(run.Options)).VisitAll(func(f *pflag.Flag) {
		if !taught["--"+f.Name] {
			t.Errorf("the skill lacks --%s", f.Name)
		}
	})
}

func TestMarketplaceOffersThePlugin(t *testing.T) {
	t.Parallel()
	var plugin, market struct {
		Name    string
		Plugins []struct{ Name, Source string }
	}
	for file, into := range map[string]any{"plugin.json": &plugin, "marketplace.json": &market} {
		data, err := os.ReadFile("../.claude-plugin/" + file)
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(data, into); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
	}
	if len(market.Plugins) != 1 || market.Plugins[0].Name != plugin.Name || market.Plugins[0].Source != "./" {
		t.Errorf("the marketplace offers %+v, want %s from ./", market.Plugins, plugin.Name)
	}
}
