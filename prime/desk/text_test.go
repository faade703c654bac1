package desk

import (
	"strings"
	"testing"

	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

// ticketRuns returns a desk with queued runs for the tickets 21 and 27, and one for 404 that the mesh cannot see.
func ticketRuns(t *testing.T) Desk {
	t.Helper()
	runs := []run.Run{
		stored("ff-00000021", "/shop", asker),
		stored("ff-00000027", "/shop", asker),
		stored("ff-00000404", "/private", run.Principal{}),
	}
	for i, ticket := range []string{"21", "27", "404"} {
		runtest.EditBuild(&runs[i], func(b *run.Build) { b.FactoryID = ticket })
	}
	return newDesk(t, Access{}, runs...)
}

func TestATextThatOpensWithAnotherRunIsRefused(t *testing.T) {
	t.Parallel()
	d := ticketRuns(t)
	for _, verb := range []Verb{Revise, Steer, Retry, Resume, Changes} {
		for _, text := range []string{
			"27 merge main", "27", "#27, rebase", "and 27: rebase", "FF-00000027 rebase", "**#27** rebase",
		} {
			_, err := d.Do(t.Context(), operator, Command{Verb: verb, Run: "21", Text: text})
			if !isRefusal(err, "one run", string(verb)+" 21: ") {
				t.Errorf("%s 21 %s: %v", verb, text, err)
			}
		}
	}
}

func TestATextMayOpenWithANumber(t *testing.T) {
	t.Parallel()
	d := ticketRuns(t)
	for given, want := range map[string]string{
		"500 errors need a log line":   "500 errors need a log line",
		"404 pages need a link home":   "404 pages need a link home", // That run is not this caller's to see.
		"21 has a sketch attached":     "21 has a sketch attached",
		"27% of orders have no total":  "27% of orders have no total",
		": 27 columns are too many":    "27 columns are too many",
		Literal("27 rows are too few"): "27 rows are too few",
		":-) looks good so far":        ":-) looks good so far",
	} {
		_, err := d.Do(t.Context(), askingPeer, Command{Verb: Steer, Run: "21", Text: given})
		must(t, err)
		r, err := d.Get("ff-00000021")
		must(t, err)
		messages := r.Driver().Outbox.Messages
		if got := messages[len(messages)-1].Text; !strings.HasSuffix(got, "\n\n"+want) {
			t.Errorf("for %q the driver gets %q", given, got)
		}
	}
}
