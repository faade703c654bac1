package ask

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

const (
	peerName  = "feature-factory"
	sampleRun = "ff-3f9a2c1d"
)

// A sample is a model-written message with its model-labelled reading. An "idea"
// starts at once or on the word, and what is "kept" only on the word.
type sample struct {
	Text      string
	Expect    string
	Reference string
	Options   map[string]any
}

func readLines[T any](tb testing.TB, file string) (all []T) {
	tb.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		tb.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			tb.Fatalf("%s: %v", file, err)
		}
		all = append(all, v)
	}
	return all
}

func loadSamples(tb testing.TB, pattern string) (samples []sample) {
	tb.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata", pattern))
	for _, file := range files {
		samples = append(samples, readLines[sample](tb, file)...)
	}
	if len(samples) == 0 {
		tb.Fatalf("no samples match %s", pattern)
	}
	return samples
}

// readingOf names c as the samples do.
func readingOf(c desk.Command) string {
	if c.Verb != desk.Start {
		return string(c.Verb)
	}
	return []string{"idea", "reference", "batch"}[min(len(c.References), 2)]
}

func TestReadSamples(t *testing.T) {
	t.Parallel()
	// These are well formed. Only the supervisor knows the branches, repositories and profiles.
	refusedLater := map[string]map[string]any{
		"--base staging Add a sitemap":            {"base": "staging"},
		"--repo billing Add a sitemap":            {"repo": "billing"},
		"--profile no-such-profile Add a sitemap": {"profile": "no-such-profile"},
		"--max-turns 5000 Add a sitemap":          {"max-turns": 5000},
	}
	for _, s := range loadSamples(t, "asks*.jsonl") {
		if options, ok := refusedLater[s.Text]; ok {
			s.Expect, s.Options = "idea", options
		}
		if s.Text == "implement other/planning#14" {
			s.Expect = "reference"
		}
		var want run.Options
		for name, value := range s.Options {
			if err := desk.Flags(&want).Set(name, fmt.Sprint(value)); err != nil {
				t.Fatal(err)
			}
		}
		c := Read(s.Text, peerName)
		if c.Keeps() && s.Expect == "idea" {
			c = ReadRequest(c.Text, run.Options{})
		}
		switch {
		case s.Expect == "kept" && c.Keeps():
		case s.Expect == "idea" && isNumber(c.Run) && c.Text != "": // the peer keeps it, once it finds no run of that number
		case readingOf(c) != s.Expect:
			t.Errorf("%q reads as %s, want %s", s.Text, readingOf(c), s.Expect)
		case c.Options != want:
			t.Errorf("%q has the options %+v, want %+v", s.Text, c.Options, want)
		case s.Reference != "" && c.References[0].Text != s.Reference:
			t.Errorf("%q refers to %s, want %s", s.Text, c.References[0].Text, s.Reference)
		}
	}
}

func TestReadAnswerSamples(t *testing.T) {
	t.Parallel()
	for _, s := range loadSamples(t, "gate-replies*.jsonl") {
		want := run.Decision(strings.TrimPrefix(s.Expect, "unclear"))
		if got := ReadAnswer(s.Text, peerName, sampleRun, "brief"); got.Decision != want {
			t.Errorf("%q reads as %q, want %s", s.Text, got.Decision, s.Expect)
		}
	}
}

func TestNoRequestAnswersAGate(t *testing.T) {
	t.Parallel()
	for _, s := range loadSamples(t, "asks*.jsonl") {
		if a := ReadBareAnswer(s.Text, peerName); a.Decision != "" && !slices.Contains([]string{"nothing", "refused"}, s.Expect) {
			t.Errorf("%q is %s, but answers a gate with %s", s.Text, s.Expect, a.Decision)
		}
	}
}
