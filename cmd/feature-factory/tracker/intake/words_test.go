package intake

import (
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/issues/address"
	"feature-factory/prime/refusal"
)

// reading words what a comment on the issue or the pull request 7 comes to.
func reading(body string, onPull bool) string {
	said, _ := address.Find(body, "bot")
	if said.Mention && isChatter(said.Words) {
		return "chatter"
	}
	c, err := read(said, 7, onPull)
	if err != nil {
		return "refused"
	}
	return strings.Join(strings.Fields(strings.Join([]string{string(c.Verb), string(c.Options.Mode), c.Gate, c.Text}, " ")), " ")
}

func TestWhatACommentAsksFor(t *testing.T) {
	t.Parallel()
	const same = ""
	for _, c := range []struct{ body, onIssue, onPull string }{
		{"/factory", "help", same},
		{"/factory run", "start", same},
		{"/factory run #7", "start", same},
		{"/factory run #8", "refused", same},
		{"/factory run --gated", "start gated", same},
		{"/factory run --gated Keep it small", "start gated Keep it small", same},
		{"/factory run\n\nThanks!", "start", same},
		{"/factory run --label bug", "refused", same},
		{"/factory run --nonsense", "refused", same},
		{"/factory approve.", "approve", same},
		{"/factory approve, thanks", "approve", same},
		{"/factory approve brief", "approve brief", same},
		{"/factory approve 574020a", "approve 574020a", same},
		{"/factory approve but drop the tests", "refused", same},
		{"/factory changes: Less of it", "changes Less of it", same},
		{"/factory abort wrong issue", "cancel wrong issue", same},
		{"/factory retry", "retry", same},
		{"/factory clean all", "refused", same},
		{"/factory list", "refused", same},
		{"/factory steer " + strings.Repeat("x", 70_000), "refused", same},

		{"@bot", "chatter", same},
		{"@bot thanks", "chatter", same},
		{"@bot Nice work, LGTM 🚀", "chatter", same},
		{"@bot thanks, looks good to me!", "chatter", same},
		{"@bot got it", "chatter", same},
		{"@bot approve", "approve", same},
		{"@bot status?", "status", same},
		{"@bot please cancel", "cancel", same},
		{"@bot cancel: wrong issue", "cancel wrong issue", same},
		{"@bot stop, this is wrong", "stop this is wrong", same},
		{"@bot cancel\n\nWrong approach", "cancel Wrong approach", same},
		{"@bot cancel this", "cancel", same},
		{"@bot approve, but rename it", "refused", same},
		{"@bot run --gated", "start gated", same},
		{"@bot revise", "revise", same},
		{"@bot rebase", "refused", "revise rebase"},
		{"@bot do it", "refused", "revise do it"},
		{"@bot thanks, but it fails on -1", "refused", "revise thanks, but it fails on -1"},
		{"@bot please handle negative input too", "refused", "revise please handle negative input too"},
		{"@bot cancel the timer on close", "refused", "revise cancel the timer on close"},
		{"@bot stop logging passwords", "refused", "revise stop logging passwords"},
		{"@bot retry_count is unused", "refused", "revise retry_count is unused"},
		{"@bot run the linter", "start the linter", "revise run the linter"},
		{"@bot retry on a timeout", "retry on a timeout", "revise retry on a timeout"},
	} {
		if c.onPull == same {
			c.onPull = c.onIssue
		}
		if onIssue, onPull := reading(c.body, false), reading(c.body, true); onIssue != c.onIssue || onPull != c.onPull {
			t.Errorf("%.50q is %.50q on an issue and %.50q on a pull request", c.body, onIssue, onPull)
		}
	}
}

// Whatever a comment says, it is refused or gives one of the door's verbs, for its own issue and its own run.
func FuzzWords(f *testing.F) {
	for _, seed := range []string{
		"", "run --gated --max-cost 20 Use cents", "run #8", "run --repo other", "please, approve story", "status all",
		"cancel: too dear", "urgent ff-3f9a2c1d", "approve 0123abc", "retry on a timeout", "thanks!", "help me",
	} {
		f.Add(seed, true, false)
		f.Add(seed, false, true)
	}
	f.Fuzz(func(t *testing.T, words string, mention, onPull bool) {
		isChatter(words)
		c, err := read(address.Command{Words: words, Mention: mention}, 7, onPull)
		if err != nil {
			if !refusal.Is(err) {
				t.Errorf("got %v, want a refusal", err)
			}
			return
		}
		reachesFurther := c.Run != "" || c.All || c.References != nil || c.Options.Repo != "" || c.Options.Label != ""
		if !slices.Contains(verbs, c.Verb) || reachesFurther {
			t.Errorf("it reads as %+v", c)
		}
		if c.Verb == desk.Approve && !strings.Contains(strings.ToLower(words), "approve") {
			t.Error("it approves without that word")
		}
	})
}
