package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/config"
)

func TestOnEventIsOneCommand(t *testing.T) {
	t.Parallel()
	if got := loadValid(t, "on_event: |\n  one\n  two\n").OnEvent; got != "one\ntwo" {
		t.Errorf("got %q", got)
	}
	for _, text := range []string{"on_event: [curl, hunter2]", `on_event: "curl hunter2 \0"`, "on_event: curl hunter2 -H a: b"} {
		if _, err := loadText(t, text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheEnvironmentOfOnEvent(t *testing.T) {
	t.Parallel()
	paths := config.Paths{Config: filepath.Join(t.TempDir(), "config.yaml")}
	passed := []string{"PATH=/bin", "HOME=/home/me", "LC_ALL=C", "XDG_RUNTIME_DIR=/run/me", "HTTPS_PROXY=p", "DISPLAY=:0"}
	own := append([]string{"GH_TOKEN=a", "OPENAI_API_KEY=b", "REPOWIRE_AUTH_TOKEN=c", "SSH_AUTH_SOCK=d", "ODD=e"}, passed...)
	if got, err := paths.EventEnvironment(own); err != nil || !slices.Equal(got, passed) {
		t.Errorf("with no file: %q, %v", got, err)
	}

	if err := os.WriteFile(paths.EventEnv(), []byte("DISPLAY=:1\nSLACK_WEBHOOK=f\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	want := slices.Concat(passed[:len(passed)-1], []string{"DISPLAY=:1", "SLACK_WEBHOOK=f"})
	if got, err := paths.EventEnvironment(own); err != nil || !slices.Equal(got, want) {
		t.Errorf("with a file: %q, %v", got, err)
	}
}

func TestASwitchIsNeitherACommandNorALabel(t *testing.T) {
	t.Parallel()
	for _, value := range []string{"off", "None", "true"} {
		for _, text := range []string{"on_event: " + value, "repos: [{path: ., label: " + value + "}]"} {
			if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), "remove the key to turn it off") {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}
