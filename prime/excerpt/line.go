package excerpt

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"feature-factory/prime/util/clip"
	"feature-factory/prime/util/lazy"
)

// A line is one line of a log that is not blank.
type line struct {
	text   string
	kind   kind
	number int      // its place among all such lines
	place  int      // its place among those that are not routine
	step   *outcome // how the step of Actions that printed it ended; nil outside a step
	test   *outcome // how the test that printed it ended; nil if the test is not known
}

// An outcome is how a step or a test ended, which a log tells only after its output.
type outcome struct {
	passed, failed bool
}

// The runner of GitHub Actions starts lines with these marks.
const (
	stepMark  = "##[group]Run "
	errorMark = "##[error]"
)

// A reader turns a log's raw lines into lines, and remembers where in the log it is.
type reader struct {
	count, places int
	inKey         bool
	step, test    *outcome
	tests         map[string]*outcome // those that have begun and not ended, by name
}

// read reports false for a line that is never shown.
func (r *reader) read(raw string) (line, bool) {
	text := plain(raw)
	if text == "" || r.isKeyBody(text) {
		return line{}, false
	}
	l := line{text: text, kind: kindOf(text), number: r.count, place: r.places}
	r.count++
	if l.kind != routine {
		r.places++
	}
	r.followSteps(text)
	l.step = r.step
	l.test = r.followTests(text)
	return l, true
}

// plain returns a line as a terminal would show it, and without the timestamp that Actions gives it.
func plain(raw string) string {
	text := strings.TrimPrefix(raw, "\ufeff")
	stamp, rest, _ := strings.Cut(strings.TrimRight(text, "\r\n"), " ")
	if _, err := time.Parse(time.RFC3339, stamp); err == nil {
		text = rest
	}
	if len(raw) >= 2*maxLine { // Its end was not kept, and may have left half a word.
		text = clip.HeadWords(text, len(text)-1)
	}
	if strings.HasPrefix(text, `{"`) && strings.Contains(text, `"Action":"`) { // This is an event of `go test -json`.
		var event struct{ Output string }
		if json.Unmarshal([]byte(text), &event) == nil {
			text = event.Output
		}
	}
	text = strings.TrimRight(strings.ToValidUTF8(ansi.Strip(text), ""), " \t\r\n")
	text = text[strings.LastIndexByte(text, '\r')+1:] // A progress bar draws over itself.
	return clip.HeadWords(text, maxLine)
}

const keyLine lazy.Regexp = `[A-Za-z0-9+/=]{40}`

// isKeyBody finds the lines of a private key. They are redacted only beside the key's heading, which an excerpt may lack.
func (r *reader) isKeyBody(text string) bool {
	if strings.Contains(text, "PRIVATE KEY-----") {
		r.inKey = !strings.Contains(text, "-----END ")
		return false
	}
	return r.inKey && keyLine.Matches(text)
}

// followSteps takes a step for passed if the next begins with no error between them.
func (r *reader) followSteps(text string) {
	switch {
	case strings.HasPrefix(text, stepMark), text == "Post job cleanup.":
		if r.step != nil {
			r.step.passed = !r.step.failed
		}
		r.step = new(outcome)
	case strings.HasPrefix(text, errorMark) && r.step != nil:
		r.step.failed = true
	}
}

// maxTests bounds the memory that a log of tests which never end can take.
const maxTests = 50_000

// followTests returns the outcome of the test that printed a line. `go test -v` prints a test's
// messages as they come, which may be long before its result and among those of other tests.
func (r *reader) followTests(text string) *outcome {
	text = strings.TrimLeft(text, " ")
	if strings.HasPrefix(text, "=====") && strings.Contains(text, "= ") { // A section of pytest's report begins.
		r.test = &outcome{passed: strings.Contains(text, "= PASSES =") || strings.Contains(text, "= warnings summary =")}
	}
	if !strings.HasPrefix(text, "=== ") && !strings.HasPrefix(text, "--- ") {
		return r.test
	}
	words := strings.Fields(text)
	if len(words) < 3 {
		return r.test
	}
	verb, name := words[1], words[2]
	switch verb {
	case "RUN":
		if r.tests == nil || len(r.tests) >= maxTests {
			r.tests = map[string]*outcome{}
		}
		r.test = new(outcome)
		r.tests[name] = r.test
	case "NAME", "CONT":
		r.test = r.tests[name]
	case "PASS:", "SKIP:", "FAIL:":
		if test := r.tests[name]; test != nil {
			test.failed = verb == "FAIL:"
			test.passed = !test.failed
		}
		delete(r.tests, name)
		r.test = nil
	}
	return r.test
}
