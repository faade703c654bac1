package pull

import (
	"fmt"
	"testing"
	"time"
)

// A request is acted on however politely it is wrapped, and two courtesies together make no request.
func FuzzIsCourtesy(f *testing.F) {
	f.Add("LGTM, thanks! :tada:", "+1 \xff")
	f.Add("looks good to me", "but a")
	f.Fuzz(func(t *testing.T, before, after string) {
		if body := before + " rename\n" + after; IsCourtesy(body) {
			t.Errorf("%q asks for something", body)
		}
		if got, want := IsCourtesy(before+"\n"+after), IsCourtesy(before) && IsCourtesy(after); got != want {
			t.Errorf("%q with %q is a courtesy: %t", before, after, got)
		}
	})
}

func TestWhomACommentIsFor(t *testing.T) {
	t.Parallel()
	for _, body := range []string{
		"@coderabbitai review", "/retest", "/azp run ci", "cc @alice", "CC: @alice, @acme/backend", "FYI @alice",
		"@alice could you look at the migration?\r\nIt is the second file.", "Thanks!\n\n/lgtm\n/approve",
		"@alice is this right?", "> Rename it\n\n@alice what do you think", "@dependabot rebase", "<!-- note -->\n/hold",
	} {
		if !isForOthers(body, "acme-bot") {
			t.Errorf("%q is taken for ours", body)
		}
	}
	for _, body := range []string{
		"Rename the flag", "@acme-bot please handle negative input too", "@Acme-Bot, @alice: rename it", "Rename it. cc @alice",
		"Rename it\ncc @alice", "@alice is right, drop this column", "@alice's idea is better", "/health returns 500",
		"/api/orders should be paged", "@Override is missing", "@alice see below\n\nThe flag must be renamed",
		"/retest\nand fix the flake", "@alice I asked @acme-bot to rename it", "@feature-factory rename it",
		"Mail admin@example.com on failure",
	} {
		if isForOthers(body, "acme-bot") {
			t.Errorf("%q is taken for someone else's", body)
		}
	}
}

func TestWhenABotHasFoundNothing(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]bool{
		"No findings.": true,
		"Copilot reviewed 3 out of 3 changed files in this pull request and generated no comments.":  true,
		"**Actionable comments posted: 0**\n<details>You should see our 2 new suggestions</details>": true,
		"I didn't find any major issues.":               true,
		"Quality Gate passed\n0 New issues":             true,
		"Review skipped. Draft detected.":               true,
		"No security issues. 2 bugs were found.":        false,
		"No blocking issues, but the loop is unbounded": false,
		"No new findings.\nStill open: cart.go:12":      false,
		"Line 4 is too long":                            false,
	} {
		if got := findsNothing(body); got != want {
			t.Errorf("%q: got %t", body, got)
		}
	}
}

func TestABotIsListedUnderAnyOfItsNames(t *testing.T) {
	t.Parallel()
	for _, listed := range []string{"Copilot", "copilot-pull-request-reviewer", "copilot-pull-request-reviewer[bot]"} {
		if !IsListed("copilot-pull-request-reviewer[bot]", []string{listed}) || IsListed("linter[bot]", []string{listed}) {
			t.Errorf("%s does not name Copilot alone", listed)
		}
	}
}

// discussing returns a watch whose checks never end, so that only comments move it.
func discussing(t *testing.T, comments ...Comment) *watch {
	t.Helper()
	w := newWatch(t, untilMerged)
	w.snapshot.Checks = checksOf(Pending, 1)
	w.snapshot.Comments = comments
	w.snapshot.Trust = map[string]Trust{"writer": Trusted, "lint[bot]": Trusted, "stranger": Stranger}
	return w
}

func TestAnEditedCommentIsHeededAgain(t *testing.T) {
	w := discussing(t, Comment{ID: "1", Version: "a", Author: "lint[bot]", Bot: true, Body: "Review in progress"})
	w.after(0, Nothing, "")
	w.after(time.Minute, Nothing, "")
	w.snapshot.Comments = []Comment{{ID: "1", Version: "b", Author: "lint[bot]", Bot: true, Body: "Unused import"}}
	w.after(0, Nothing, "")
	w.after(time.Minute, Revise, "lint[bot]")
	w.State = w.Ended(Ending{Handled: true, Pushed: true})
	w.after(time.Minute, Nothing, "")
	w.after(time.Minute, Nothing, "")
}

func TestACommentThatWasSettledWithoutItsVersionStaysSettled(t *testing.T) {
	w := discussing(t, Comment{ID: "1", Version: "a", Author: "writer", Body: "Rename it"})
	w.Feedback.Settled = []string{"1"}
	w.after(0, Nothing, "")
	w.after(time.Minute, Nothing, "")
}

func TestBotsNeverUseUpTheRoundsOfPeople(t *testing.T) {
	w := discussing(t)
	say := func(author string) {
		id := fmt.Sprint(len(w.snapshot.Comments))
		comment := Comment{ID: id, Author: author, Bot: author != "writer", Body: "Some words"}
		w.snapshot.Comments = append(w.snapshot.Comments, comment)
	}
	for range 3 {
		say("lint[bot]")
		w.after(0, Nothing, "")
		w.after(time.Minute, Revise, "")
		w.State = w.Ended(Ending{Handled: true})
	}
	for _, notes := range []int{1, 0} {
		say("lint[bot]")
		if got := w.after(time.Minute, Nothing, "").Notes; len(got) != notes {
			t.Errorf("the asker is told %q", got)
		}
		w.after(time.Minute, Nothing, "")
	}
	say("writer")
	w.after(0, Nothing, "")
	w.after(time.Minute, Revise, "by writer")
}
