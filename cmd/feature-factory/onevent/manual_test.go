package onevent

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"feature-factory/cmd/feature-factory/config"
)

// awkwardTexts hold what a shell, curl, mail, Slack, markup or AppleScript would act on.
var awkwardTexts = []string{
	"@config.yaml",
	"--version",
	"~!touch made\n~r config.yaml\n.\nthe end",
	`<!channel> <a href="x">&amp; \074b> %s é`,
	"\"; touch made; ' $(touch made) `touch made` * \" & (beep) & \"",
}

// example returns the command under a heading of the manual, as config.yaml reads it.
func example(t *testing.T, heading string) Command {
	t.Helper()
	page, err := os.ReadFile("../../../docs/reference/events.md")
	must(t, err)
	match := regexp.MustCompile("(?s)### " + heading + "\n.*?```yaml\n(.*?)\n```").FindSubmatch(page)
	if match == nil || slices.Contains(match[1], '\n') {
		t.Fatalf("the manual has no example of one line under %q", heading)
	}
	c := newCommand(t, "")
	path := filepath.Join(c.Dir, "config.yaml")
	must(t, os.WriteFile(path, match[1], 0o600))
	settings, err := config.Load(path)
	must(t, err)
	c.Script = settings.OnEvent
	return c
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("it runs %v", programs)
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

// send runs the command for a gate with that text, and returns what it printed.
func send(t *testing.T, c Command, text string) string {
	t.Helper()
	output, err := c.run(t.Context(), &Event{Kind: Gate, Text: text}, hangLimit)
	if err != nil {
		t.Fatalf("%q: %v\n%s", text, err, output)
	}
	if _, err := os.Stat(filepath.Join(c.Dir, "made")); err == nil {
		t.Fatalf("%q was run as a command", text)
	}
	return string(output)
}

// echoServer answers a POST with its body, and refuses any at /gone.
func echoServer(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/gone" || r.Method != http.MethodPost {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// standIn puts a program on the command's PATH that prints each of its arguments and a NUL, and then its input.
func standIn(t *testing.T, c *Command, name string) {
	t.Helper()
	// Another process writes it. If this one did, a parallel test's fork could hold it open, and it could not be run.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, filepath.Join(c.Dir, name))
	write.Stdin = strings.NewReader("#!/bin/sh\nprintf '%s\\000' \"$@\"\ncat\n")
	must(t, write.Run())
	c.Env = []string{"PATH=" + c.Dir + ":" + os.Getenv("PATH")}
}

func splitCall(output string) (args []string, input string) {
	parts := strings.Split(output, "\x00")
	return parts[:len(parts)-1], parts[len(parts)-1]
}

func TestTheSlackExample(t *testing.T) {
	t.Parallel()
	need(t, "jq", "curl")
	c := example(t, "Slack")
	c.Env = append(c.Env, "SLACK_WEBHOOK="+echoServer(t))
	for _, text := range awkwardTexts {
		var message struct{ Text string }
		must(t, json.Unmarshal([]byte(send(t, c, text)), &message))
		if want := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text); message.Text != want {
			t.Errorf("got %q, want %q", message.Text, want)
		}
	}
}

func TestTheNtfyExample(t *testing.T) {
	t.Parallel()
	need(t, "curl")
	c := example(t, "ntfy")
	c.Env = append(c.Env, "NTFY_URL="+echoServer(t))
	for _, text := range awkwardTexts {
		if got := send(t, c, text); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}

func TestAnExampleFailsIfItsServerRefuses(t *testing.T) {
	t.Parallel()
	need(t, "jq", "curl")
	for heading, variable := range map[string]string{"Slack": "SLACK_WEBHOOK", "ntfy": "NTFY_URL"} {
		c := example(t, heading)
		c.Env = append(c.Env, variable+"="+echoServer(t)+"/gone")
		if output, err := c.run(t.Context(), &Event{Text: "a"}, hangLimit); err == nil || !strings.Contains(string(output), "404") {
			t.Errorf("%s: %v: %s", heading, err, output)
		}
	}
}

func TestTheMailExample(t *testing.T) {
	t.Parallel()
	c := example(t, "Mail")
	standIn(t, &c, "mail")
	for _, text := range awkwardTexts {
		args, body := splitCall(send(t, c, text))
		indented := " " + strings.ReplaceAll(text, "\n", "\n ") + "\n"
		if !slices.Equal(args, []string{"-s", "feature-factory gate", "you@example.com"}) || body != indented {
			t.Errorf("%q: got %q and %q", text, args, body)
		}
	}
}

func TestTheLinuxExample(t *testing.T) {
	t.Parallel()
	c := example(t, "A desktop notice on Linux")
	standIn(t, &c, "notify-send")
	for _, text := range awkwardTexts {
		args, _ := splitCall(send(t, c, text))
		if len(args) != 3 || args[0] != "--" {
			t.Fatalf("%q: got %q", text, args)
		}
		if body := args[2]; strings.Contains(body, "<") || html.UnescapeString(body) != strings.ReplaceAll(text, `\`, `\\`) {
			t.Errorf("%q: got %q", text, body)
		}
	}
}

func TestTheMacOSExample(t *testing.T) {
	t.Parallel()
	c := example(t, "A desktop notice on macOS")
	standIn(t, &c, "osascript")
	for _, text := range awkwardTexts {
		const display = `display notification (item 1 of argv) with title "feature-factory"`
		args, _ := splitCall(send(t, c, text))
		if !slices.Equal(args, []string{"-e", "on run argv", "-e", display, "-e", "end run", "--", text}) {
			t.Errorf("%q: got %q", text, args)
		}
	}
}

func TestTheExampleThatLeavesResultsOut(t *testing.T) {
	t.Parallel()
	c := example(t, "Your own command")
	standIn(t, &c, "page-me")
	if got := send(t, c, "a"); !strings.Contains(got, `"kind":"gate"`) {
		t.Errorf("for a gate: %q", got)
	}
	if output, err := c.run(t.Context(), &Event{Kind: Result}, hangLimit); err != nil || len(output) > 0 {
		t.Errorf("for a result: %q, %v", output, err)
	}
}
