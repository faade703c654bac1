package wording

import (
	"regexp"
	"strings"
	"testing"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func replyTo(r ask.Reading) string { return replyAbout(r, run.Working) }

// replyAbout words the answer to r. Any run that it names is in the given state.
func replyAbout(r ask.Reading, state run.State) string {
	if r.Run() == "" {
		return Mesh.Answer(r, desk.Reply{Listing: true})
	}
	return Mesh.Answer(r, desk.Reply{Runs: []desk.View{{ID: sampleRun, State: state}}})
}

func TestOnlyALiveRunGoesOn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text   string
		state  run.State
		goesOn bool
	}{
		{text: "cancel #42?", state: run.Working, goesOn: true},
		{text: "cancel #42?", state: run.Ended},
		{text: "Cancel button does nothing", state: run.Working},
		{text: "> cancel all", state: run.Working},
	} {
		if got := replyAbout(ask.Read(c.text, peerName).Reading, c.state); strings.Contains(got, "goes on") != c.goesOn {
			t.Errorf("%+v:\n%s", c, got)
		}
	}
}

func TestTheExactFormIsObeyed(t *testing.T) {
	t.Parallel()
	quoted := regexp.MustCompile("`([^`]+)`")
	for text, want := range map[string]string{
		"cancel #42 wrong ticket":              "cancel #42",
		"> abort all":                          "cancel all",
		"stop 42, we are done":                 "stop 42",
		"approve the brief for #42 if it fits": "approve #42 brief",
		"resume SHOP-7 tomorrow":               "resume SHOP-7",
		"stauts #42":                           "status #42",
		"> status":                             "status",
	} {
		c := ask.Read(text, peerName).Reading
		form := quoted.FindStringSubmatch(replyTo(c))
		if form == nil || form[1] != want || ask.Read(want, peerName).Command.Verb != c.Remark.Meant {
			t.Errorf("%q gets no working %q:\n%s", text, want, replyTo(c))
		}
	}
}

func TestEveryRemarksAnswerStartsNothingAtAnotherFactory(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, kind := range []ask.RemarkKind{
		ask.Unsure, ask.Inexact, ask.Thanks, ask.Nod, ask.Echo, ask.RunWord,
		ask.NoSuchRun, ask.Lapsed, ask.Repeated, ask.Contested,
	} {
		text := replyTo(ask.Reading{Remark: ask.Remark{Kind: kind, Title: "Add tags\nrun", Meant: desk.Cancel}})
		c := ask.Read(text, "other").Remark
		if seen[text] || !strings.HasPrefix(text, "nothing started: ") || c.Kind != ask.Echo || c.Pending() {
			t.Errorf("%s is worded as another is, or reads as %+v:\n%s", kind, c, text)
		}
		seen[text] = true
	}
}
