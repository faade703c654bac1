package wording

import (
	"regexp"
	"strings"
	"testing"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func replyTo(c desk.Command) string { return replyAbout(c, run.Working) }

// replyAbout words the reply to c. Any run that it names is in the given state.
func replyAbout(c desk.Command, state run.State) string {
	if c.Run == "" {
		return Mesh.Reply(c, desk.Reply{Listing: true})
	}
	return Mesh.Reply(c, desk.Reply{Runs: []desk.View{{ID: sampleRun, State: state}}})
}

func TestOnlyALiveRunGoesOn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text   string
		state  run.State
		goesOn bool
	}{{"cancel #42?", run.Working, true}, {"cancel #42?", run.Ended, false}, {"Cancel button does nothing", run.Working, false}, {"> cancel all", run.Working, false}} {
		if got := replyAbout(ask.Read(c.text, peerName), c.state); strings.Contains(got, "goes on") != c.goesOn {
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
		c := ask.Read(text, peerName)
		form := quoted.FindStringSubmatch(replyTo(c))
		if form == nil || form[1] != want || ask.Read(want, peerName).Verb != c.Finding.Meant {
			t.Errorf("%q gets no working %q:\n%s", text, want, replyTo(c))
		}
	}
}

func TestEveryFindingStartsNothingAtAnotherFactory(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, kind := range []desk.FindingKind{
		desk.Unsure, desk.Inexact, desk.Thanks, desk.Nod, desk.Echo, desk.RunWord, desk.NoSuchRun, desk.Lapsed, desk.Repeated, desk.Contested,
	} {
		text := replyTo(desk.Command{Verb: desk.Talk, Finding: desk.Finding{Kind: kind, Title: "Add tags\nrun", Meant: desk.Cancel}})
		if c := ask.Read(text, "other"); seen[text] || !strings.HasPrefix(text, "nothing started: ") || c.Finding.Kind != desk.Echo || c.Keeps() {
			t.Errorf("%s is worded as another is, or reads as %+v:\n%s", kind, c, text)
		}
		seen[text] = true
	}
}
