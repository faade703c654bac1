package ask

import "testing"

func checkSorting(t *testing.T, is func(string) bool, cases map[bool][]string) {
	t.Helper()
	for want, texts := range cases {
		for _, text := range texts {
			if is(text) != want {
				t.Errorf("%q: got %t", text, !want)
			}
		}
	}
}

func TestIsFollowUp(t *testing.T) {
	t.Parallel()
	checkSorting(t, func(s string) bool { return IsFollowUp(s, peerName) }, map[bool][]string{
		true: {
			"Actually, make it TSV instead of CSV", "Also add a header row", "Make the export button blue instead",
			"ok, and sort rows by date", "Can you also add a totals row?", "Add a totals row too, please", "Make it sortable by date",
			"Include the VAT column as well",
		},
		false: {
			"Add a sitemap", "Go ahead and add a sitemap", "Add tags and filters", "Reject uploads that are too large", "Also #43",
			"run: Also add a header row", "--gated Also add a header row", "Also, run: add a header row", "Also, thanks",
		},
	})
}

func TestIsReason(t *testing.T) {
	t.Parallel()
	checkSorting(t, IsReason, map[bool][]string{
		true:  {"wrong ticket", "the customer withdrew it", "duplicate of #64"},
		false: {"43", "43 44", "and ff-0badc0de", "if it fails", "tomorrow", "not yet"},
	})
}

func TestHasReservation(t *testing.T) {
	t.Parallel()
	checkSorting(t, HasReservation, map[bool][]string{
		true: {
			"but drop the XLSX part", "Only if the tests pass", "The user approved; also add an index", "Tweak the title",
			"It should use cents", "The user wants cents", "The user did not approve", "Is the scope right?", "No XLSX",
			"The user said to rename the table",
		},
		false: {
			"", "The user reviewed the story and approved it", "Approved by Dana today", "No changes needed, go ahead",
			"The export story matches the ticket", "Approved after reviewing the brief", "Looks good, thanks!",
		},
	})
}
