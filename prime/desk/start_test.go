package desk

import (
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestAnIDIsNoRequest(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{})
	for text, id := range map[string]string{
		"ff-fe2b0a0a":              "ff-fe2b0a0a",
		"`FF-FE2B0A0A`.":           "ff-fe2b0a0a",
		"#ask-50a5a752":            "ask-50a5a752",
		"ff-00000001, ff-00000002": "ff-00000001",
	} {
		_, err := d.Do(t.Context(), operator, Command{Verb: Start, Text: text})
		if !isRefusal(err, "run --max-cost USD "+id, "resume "+id) {
			t.Errorf("%q: %v", text, err)
		}
	}
	_, err := d.Launch(t.Context(), operator, admission.Launch{Arguments: "--autonomous ff-fe2b0a0a"})
	if !isRefusal(err, "is an id") {
		t.Errorf("a launch: %v", err)
	}
	must(t, checkIdea("Add the tests that ff-fe2b0a0a left out"))
}

func TestARunsIDStandsForItsWorkToLowerItsCaps(t *testing.T) {
	t.Parallel()
	r := stored("ff-00000001", "/shop", asker)
	r.Profile.Limit = profiles.Builtin()[profiles.Default]
	r.Profile.Profile = r.Profile.Limit
	d := newDesk(t, Access{}, r)
	own, other := askingPeer, peerNamed("other")
	for _, c := range []struct {
		caller           Caller
		asked, then      float64
		lowered, refused bool
	}{
		{other, 1, 100, false, true},
		{own, 500, 100, false, true},
		{own, 5, 5, true, false},
		{own, 5, 5, false, false},
		{own, 20, 5, false, true},
	} {
		lower := Command{Verb: Start, Text: r.ID, Options: run.Options{Budget: profiles.Budget{Cost: c.asked}}}
		reply, err := d.Do(t.Context(), c.caller, lower)
		now, _ := d.Get(r.ID)
		lowered := err == nil && reply.Admissions[0].Changed.Lowered
		if refusal.Is(err) != c.refused || now.Profile.Budget.Cost != c.then || lowered != c.lowered {
			t.Errorf("%+v gives a cap of $%v, %+v, %v", c, now.Profile.Budget.Cost, reply.Admissions, err)
		}
	}
}
