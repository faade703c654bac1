package pull

import (
	"strings"
	"testing"
)

func startsRevision(c Comment) bool {
	c.Author = "someone"
	snapshot := Snapshot{Pull: Request{Author: "acme-bot"}, Trust: map[string]Trust{c.Author: Trusted}}
	return dismiss(c, c.Decision, snapshot) == notDismissed
}

func TestWhatPeopleAskFor(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]bool{
		"Thanks @alice. The flag also needs a default": true,
		"cc @alice\nRename the flag":                   true,
		"@alice agreed, drop the column":               true,
		"@alice good point. Cents it is":               true,
		"@alice fine by me, let's store cents":         true,
		"@types/node belongs in devDependencies":       true,
		"@Transactional missing":                       true,
		"/orders endpoint lacks auth":                  true,
		"> [!WARNING]\n> This drops the orders table":  true,
		"1":                               true,
		"?":                               true,
		"> It keeps floats\n\n+1":         false,
		"Good catch, thanks for the fix!": false,
		"Thank you for the PR :+1:":       false,
		"Thanks @alice!":                  false,
		"retest this please":              false,
		"ok to test":                      false,
		"bors r+":                         false,
		"pre-commit.ci autofix":           false,
		"/test pull-unit pull-e2e pull-verify pull-build": false,
		"/hold\n/assign @alice":                           false,
		"@codex fix the flaky test":                       false,
	} {
		if got := startsRevision(Comment{Body: body}); got != want {
			t.Errorf("%q is heeded: %t", body, got)
		}
	}
	if !startsRevision(Comment{Kind: InReview, Decision: "CHANGES_REQUESTED", Body: "@alice please page this query"}) {
		t.Error("a request for changes is dropped, because it names the person who asked for the work")
	}
}

func TestWhatBotsAskFor(t *testing.T) {
	t.Parallel()
	const finding = "`cart.go:12`: the total can overflow"
	fold := func(title, text string) string {
		return "<details>\n<summary>" + title + "</summary>\n\n" + text + "\n</details>"
	}
	for body, want := range map[string]bool{
		"It read 2 files, and generated no new comments.\n" + fold("Suppressed comments (1)", finding):                   true,
		"**Actionable comments posted: 0**\n> <details><summary>Outside diff range comments (1)</summary>\n> " + finding: true,
		"**Actionable comments posted: 0**\n" + fold("Nitpick comments (2)", fold("cart.go (2)", finding)):               true,
		"**Actionable comments posted: 0**\n" + fold("Details", fold("Files (2)", "a.go")+"It should be quick"):          false,
		"**Actionable comments posted: 2**\n" + fold("Additional comments (3)", "`a.go:1`: fine"):                        false,
		"Totals should now be exact, but slower.\nIt read 2 files, and generated no comments.":                           false,
		"It read 2 files, and generated 3 comments.":                                                                     false,
		"> [!IMPORTANT]\n> ## Review skipped\n> It is a draft. Please see the settings.\n\nAsk for help":                 false,
		"> [!WARNING]\n> ## Rate limit exceeded\n> Please wait 9 minutes":                                                false,
		"Your usage limits for reviews have been reached.":                                                               false,
		"## Walkthrough\nOrders should now be exported as CSV.":                                                          false,
		fold("Walkthrough", "## Walkthrough\nOrders are exported as CSV.") + "\nAsk for help":                            false,
		fold("Actions performed", "Review triggered."):                                                                   false,
		"It adds an export. I have no feedback.":                                                                         false,
		"The rate limit exceeded branch never returns.":                                                                  true,
		"## Summary of changes\nIt adds an export.\n## Faults\nThe total overflows.":                                     true,
		"Looks good overall. The total overflows.":                                                                       true,
		"No security concerns.\n" + strings.Repeat("The total overflows for a large cart. ", 12):                         true,
		"## Review\nThe total can overflow.":                                                                             true,
	} {
		if got := startsRevision(Comment{Bot: true, Kind: InReview, Body: body}); got != want {
			t.Errorf("%q is heeded: %t", body, got)
		}
	}
}

func TestABotThatOnlyAcknowledgesOurReplyStartsNothing(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]bool{
		"`@acme-bot`, thanks for the change. The file is closed now.":     false,
		"Understood, I withdraw that.":                                    false,
		"`@acme-bot`, thanks, but the file is still left open on errors.": true,
		"The file is left open on errors.":                                true,
	} {
		if got := startsRevision(Comment{Bot: true, Kind: Inline, ID: "inline/8", Thread: 7, Body: body}); got != want {
			t.Errorf("%q is heeded: %t", body, got)
		}
	}
	if !startsRevision(Comment{Bot: true, Kind: Inline, ID: "inline/7", Thread: 7, Body: "Confirmed: the file is left open."}) {
		t.Error("a finding is taken for an acknowledgement")
	}
}

func TestABotsFindingIsNotHeededAgainWhenTheBotTicksItOff(t *testing.T) {
	t.Parallel()
	f := Feedback{Settled: []string{"inline/7"}, Versions: map[string]string{"inline/7": "a"}}
	ticked := Comment{
		ID: "inline/7", Version: "b", Author: "lint[bot]", Bot: true, Kind: Inline, Thread: 7,
		Body: "It leaks\nAddressed in 1234567",
	}
	if got := f.Unsettled(Conversation{ticked}); len(got) > 0 {
		t.Errorf("got %+v", got)
	}
}
