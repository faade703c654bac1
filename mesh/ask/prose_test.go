package ask

import (
	"testing"

	"feature-factory/prime/desk"
)

func TestWhatIsSure(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"Export orders as CSV", "Can you add CSV export?", "Hi! Please add a reorder button. It goes on the history page.",
		"Fix the cart total being a cent off", "Show a badge when stock is low", "CLI: add a quiet flag",
		"[Checkout] Support Apple Pay",
		"Feature: dark mode", "[Feature Request] Gift cards", "feat(cart): saved baskets", "As a buyer, I want to pay later",
		"# Webhook retries\n\nDeliveries get lost.\n\n**Acceptance criteria:**\n- three attempts",
	} {
		checkReadings(t, read, cases{text: command{Verb: desk.Start, Text: text}})
	}
	for _, text := range []string{
		"dark mode", "Añade un filtro por talla", "深色模式", "Thank you page", "Add dark mode?", "debounce the file watcher",
		"Add a check here", "Please add a comment", "Also add a header row", "Make it sortable by date", "nit: add a blank row",
		"Export fails on Safari", "Build passed on every platform today", "Fix the tests", "Done: add CSV export",
		"Feature: shipped",
		"Add dark mode, but don't start yet", "Add more slots", "Create a branch for the hotfix",
		"Fix the merge conflict in the cart",
		"Webhook retries\n\nAcceptance criteria\n- [x] three attempts", "> Add a sitemap", "@reviewer: add a sitemap",
	} {
		checkReadings(t, read, cases{text: unsure("")})
	}
}

func TestReferencesAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	const board = "https://example.atlassian.net/jira/software/projects/SHOP/boards/1?selectedIssue=SHOP-7"
	start := func(text string, refs ...string) desk.Command {
		return desk.Command{Verb: desk.Start, References: referencesTo(refs...), Text: text}
	}
	checkReadings(t, read, cases{
		"example/shop#12":                      start("", "example/shop#12"),
		"GH-42 and #42":                        start("", "GH-42"),
		"Please build " + board + ", thanks":   start("", board),
		"SHOP-42 dark mode toggle":             start("dark mode toggle", "SHOP-42"),
		"SHOP-42 - Update the release notes":   start("Update the release notes", "SHOP-42"),
		"[SHOP-42] Checkout is slow on Safari": start("Checkout is slow on Safari", "SHOP-42"),
		"SHOP-42 404 page":                     start("404 page", "SHOP-42"),
		"#43 first, then #42":                  start("", "#43", "#42"),
		"First #42, then #43 please":           start("", "#42", "#43"),
		"SHOP-1 Gift cards\nSHOP-2 Dark mode":  start("SHOP-1 Gift cards\nSHOP-2 Dark mode", "SHOP-1", "SHOP-2"),

		"#43 after #42":           unsure("#43"),
		"#42 Looks good":          unsure("#42"),
		"#42, thanks":             unsure("#42"),
		"SHOP-42: Added tests":    unsure("SHOP-42"),
		"SHOP-42 needs a design":  unsure("SHOP-42"),
		"SHOP-42 update: halfway": unsure("SHOP-42"),
		"SHOP-42 PR is up":        unsure("SHOP-42"),
		"UTF-8 filenames":         unsure(""),
		"ok 2":                    unsure(""),
		"100%":                    unsure(""),
		"+100":                    unsure(""),
		"+1":                      remark(Thanks, ""),
		":100:":                   remark(Thanks, ""),
	})
}

func TestAPendingMessageShowsWhatItWouldStart(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"## Goal\nGift cards\n\nThey never expire.": "Gift cards",
		"Issue 204 is ready, go ahead":              "204",
		"feature-factory: add a sitemap":            "add a sitemap",
	} {
		if c := read(text); !c.Remark.Pending() || c.Remark.Title != want {
			t.Errorf("%q reads as %+v, want the title %q", text, c, want)
		}
	}
	if c := read("Gift cards --gated"); c.Refusal == "" {
		t.Errorf("the word would lose the option of %+v", c)
	}
}

func TestUnattended(t *testing.T) {
	t.Parallel()
	checkReadings(t, func(text string) Reading { return read(text).Unattended() }, cases{
		"dark mode":                  command{Verb: desk.Start, Text: itself},
		"Cancel unpaid orders":       command{Verb: desk.Start, Text: itself},
		"status":                     command{Verb: desk.Status},
		"cancel #42 if it fails":     nearly(desk.Cancel, "#42", ""),
		"how is ff-3f9a2c1d going?":  remark(Unsure, sampleRun),
		"Hi, thanks for joining!":    remark(Thanks, ""),
		"nothing started: dark mode": remark(Echo, ""),
	})
}

func TestAnAnswerToSomeoneElseStartsNothing(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"yes, add logging", "Yes please add logging", "ok add logging", "Hi! Okay, add logging", "Sure: add logging",
		"**Agreed:** add logging", "yeah, add logging", "No, add logging", "go ahead and add logging", "B: add logging",
		"Option 2: add logging", "Yes, hide archived projects from the sidebar", "implement option B", "Add the second one",
		"add both", "do 2", "Do 1 and 3", "take 2, but keep the old API", "fix 3: use cents",
		"yes, do #42", "ok #41 and #42", "yes 42",
	} {
		if r := read(text); !r.Remark.Pending() {
			t.Errorf("%q reads as %+v", text, r)
		}
	}
	for _, text := range []string{
		"#2", "do #2", "issue 2", "run: 2", "2 --gated", "do 42", "9 10", "yes, run: add logging", "Add a 404 page",
		"Option parser: add a quiet flag", "Add 3 columns to the export", "2", "2 please", "1, 3",
	} {
		if r := read(text); r.Command.Verb != desk.Start {
			t.Errorf("%q reads as %+v", text, r)
		}
	}
}

func TestAPlainTitleStarts(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"Hide archived projects from the sidebar", "Sort invoices by due date.", "Let guests pay without an account",
		"Warn buyers when stock is low", "Speed up the search page\n\nIt takes 4 s.",
	} {
		checkReadings(t, read, cases{text: command{Verb: desk.Start, Text: text}})
	}
	for _, text := range []string{
		"Hide the sidebar", "hide archived projects from the sidebar", "Hide it from the sidebar", "Sort invoices by date?",
		"Rename the variable to total", "Replace with a map lookup", "Rename get_total to total", "Cache hit rate 94%",
		"Migrate the staging database tonight", "Filter on dates is broken", "Sync with the vendor finished",
		"Let Dana know about the outage",
	} {
		checkReadings(t, read, cases{text: unsure("")})
	}
}
