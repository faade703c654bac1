package ask

import (
	"strings"
	"testing"

	"feature-factory/prime/desk"
)

func TestALabelIsAWholeRequest(t *testing.T) {
	t.Parallel()
	for text, label := range map[string]string{
		"--label factory":                        "factory",
		"run --label factory":                    "factory",
		"run: --gated --label=factory":           "factory",
		"Please run --repo shop --label 'to do'": "to do",
		`run: --label "good first issue" thanks`: "good first issue",
		"run: --label factory, thanks":           "factory",
	} {
		if c := Read(text, "builder").Command; c.Verb != desk.Start || c.Options.Label != label || c.Text != "" {
			t.Errorf("%q reads as %+v", text, Read(text, "builder").Reading)
		}
	}
}

func TestASearchIsRefusedHoweverItIsAsked(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"label:factory", "run: --gated label:factory", "run: -- label:factory", "Build label:factory"} {
		if r := Read(text, "builder").Reading; !strings.Contains(r.Refusal, "run --label factory") {
			t.Errorf("%q reads as %+v", text, r)
		}
	}
}
