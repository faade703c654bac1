package ask

import (
	"os"
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestBeingCalledByName(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]desk.Verb{
		"feature-factory, add a sitemap": desk.Start,
		"Builder, status?":               desk.Status,
		"feature-factory, thanks!":       "",
		"feature-factory: add a sitemap": "", // Our listings and our errors begin so.
	} {
		// Only @name counts as an address, which is what lets a broadcast start a run.
		if c := Read(text, "builder"); c.Command.Verb != want || c.Refusal != "" || c.Addressed {
			t.Errorf("%q reads as %+v, want %s", text, c, want)
		}
	}
}

func TestReadTemplate(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ template, captured, reading, text string }{
		{"$1", "--gated fix the build", "idea", "--gated fix the build"},
		{"Fix $1", "the build --max-cost 9", "idea", "Fix the build --max-cost 9"},
		{"#$1", "42", "reference", ""},
		{"$1", "#42 --gated", "reference", "--gated"},
		{"$1", "", "refused", ""},
		{"#$1 --gated", "42", "refused", ""},
	} {
		c := ReadTemplate("--notify all "+tt.template, run.Options{}, strings.NewReplacer("$1", tt.captured).Replace)
		wrongOptions := c.IsCommand() && c.Command.Options != run.Options{Notify: run.NotifyAll}
		if readingOf(c) != tt.reading || c.Command.Text != tt.text || wrongOptions {
			t.Errorf("%+v reads as %+v", tt, c)
		}
	}
}

// isUnderstood reports whether a message leads anywhere: at once, on the word "run", or at a gate.
func isUnderstood(m Message) bool {
	if !m.IsRemark() {
		return m.IsCommand()
	}
	return m.Remark.Pending() || m.Remark.Kind == RunWord || m.Answer(sampleRun, "story").Decision != ""
}

// The manual's asks are the lines of its exchanges that begin "you", and the rows of its table of readings.
func TestTheManualReadsAsItSays(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/reference/mesh.md")
	if err != nil {
		t.Fatal(err)
	}
	readings := map[string]string{
		"An idea": "idea", "A reference": "reference", "A batch": "batch", "Nothing": "nothing", "Kept": "kept",
		"Refused": "refused", "`status`": "status", "`cancel`": "cancel",
	}
	examples := 0
	for line := range strings.Lines(string(manual)) {
		if text, ok := strings.CutPrefix(line, "you     "); ok {
			examples++
			if !isUnderstood(Read(text, peerName)) {
				t.Errorf("%q is not understood", text)
			}
			continue
		}
		cells := strings.Split(line, " | ")
		want := readings[strings.TrimPrefix(cells[0], "| ")]
		if len(cells) != 2 || want == "" {
			continue
		}
		for i, text := range strings.Split(cells[1], "`") {
			if i%2 == 0 { // This part is outside the backticks.
				continue
			}
			examples++
			r := read(text)
			got := readingOf(r)
			if r.Remark.Pending() {
				got = "kept"
			}
			if got != want {
				t.Errorf("%q reads as %s, not as the manual says", text, got)
			}
		}
	}
	if examples < 25 {
		t.Errorf("found only %d examples", examples)
	}
}

func TestAnEnvelopeGivesItsJobAndItsAddress(t *testing.T) {
	t.Parallel()
	e := Read("[Repowire durable job]\r\njob_id: work-1\r\nattempt_id: attempt-2\r\n\r\n@Builder: Add tags", "builder")
	if e.Job != (Job{"work-1", "attempt-2"}) || !e.Addressed {
		t.Errorf("got %+v", e)
	}
}
