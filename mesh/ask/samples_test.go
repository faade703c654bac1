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

// readingOf names r as the samples do.
func readingOf(r Reading) string {
	switch {
	case r.IsRemark():
		return "nothing"
	case !r.IsCommand():
		return "refused"
	case r.Command.Verb != desk.Start:
		return string(r.Command.Verb)
	default:
		return []string{"idea", "reference", "batch"}[min(len(r.Command.References), 2)]
	}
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
			s.Expect = "idea"
			s.Options = options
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
		r := read(s.Text)
		if r.Remark.Pending() && s.Expect == "idea" {
			r = ReadRequest(r.Remark.Text, run.Options{})
		}
		c := r.Command
		got := c.Options
		if r.IsRemark() {
			got = r.Remark.Options
		}
		switch {
		case s.Expect == "kept" && r.Remark.Pending():
		case s.Expect == "idea" && isNumber(c.Run) && c.Text != "":
			// The peer leaves it pending, once it finds no run of that number.
		case readingOf(r) != s.Expect:
			t.Errorf("%q reads as %s, want %s", s.Text, readingOf(r), s.Expect)
		case got != want:
			t.Errorf("%q has the options %+v, want %+v", s.Text, got, want)
		case s.Reference != "" && c.References[0].Text != s.Reference:
			t.Errorf("%q refers to %s, want %s", s.Text, c.References[0].Text, s.Reference)
		}
	}
}

func TestReadAnswerSamples(t *testing.T) {
	t.Parallel()
	for _, s := range loadSamples(t, "gate-replies*.jsonl") {
		want := run.Decision(strings.TrimPrefix(s.Expect, "unclear"))
		if got := Read(s.Text, peerName).Answer(sampleRun, "brief"); got.Decision != want {
			t.Errorf("%q reads as %q, want %s", s.Text, got.Decision, s.Expect)
		}
	}
}

func TestNoRequestAnswersAGate(t *testing.T) {
	t.Parallel()
	for _, s := range loadSamples(t, "asks*.jsonl") {
		a := Read(s.Text, peerName).BareAnswer()
		if a.Decision != "" && !slices.Contains([]string{"nothing", "refused"}, s.Expect) {
			t.Errorf("%q is %s, but answers a gate with %s", s.Text, s.Expect, a.Decision)
		}
	}
}
