package desk

import (
	"strings"
	"testing"

	"feature-factory/prime/refusal"
	"feature-factory/prime/supervisor"
)

func TestAnIDIsNoRequest(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{})
	for text, id := range map[string]string{
		"ff-fe2b0a0a": "ff-fe2b0a0a", "`FF-FE2B0A0A`.": "ff-fe2b0a0a", "#ask-50a5a752": "ask-50a5a752", "ff-00000001, ff-00000002": "ff-00000001",
	} {
		_, err := d.Do(t.Context(), operator, Command{Verb: Start, Text: text})
		if !refusal.Is(err) || !strings.Contains(err.Error(), "word for word") || !strings.Contains(err.Error(), "resume "+id) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if _, err := d.Launch(t.Context(), operator, supervisor.Launch{Arguments: "--autonomous ff-fe2b0a0a"}); !refusal.Is(err) || !strings.Contains(err.Error(), "is an id") {
		t.Errorf("a launch: %v", err)
	}
	must(t, checkIdea("Add the tests that ff-fe2b0a0a left out"))
}
