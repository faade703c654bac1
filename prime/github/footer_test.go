package github_test

import (
	"strings"
	"testing"
)

const (
	footerStart = "<!-- feature-factory:footer -->"
	footerEnd   = "<!-- feature-factory:end -->"
)

func footer(text string) string { return footerStart + "\n" + text + "\n" + footerEnd }

func TestTheFooterLeavesPeoplesTextAlone(t *testing.T) {
	w := setup(t, nil)
	old, wanted := footer("Cost: $1"), footer("Cost: $2")
	asEdited := strings.NewReplacer("\n", "\r\n").Replace
	for body, want := range map[string]string{
		"":                                    wanted,
		"For @ann\r\n  ":                      "For @ann\r\n  \n\n" + wanted,
		"A\r\n" + asEdited(old) + "\r\nLater": "A\r\n" + wanted + "\r\nLater",
		asEdited("A\n" + wanted + "\nLater"):  asEdited("A\n" + wanted + "\nLater"),
		footerStart + "\nMine":                footerStart + "\nMine\n\n" + wanted,
		"Mine\n" + footerEnd:                  "Mine\n" + footerEnd + "\n\n" + wanted,
		old + "Mine" + footerEnd:              wanted + "Mine" + footerEnd,
	} {
		w.pull.EditBody(body)
		w.equal(must(w.client.SetFooter(t.Context(), 1, "Cost: $2")), body != want)
		w.equal(w.pull.Body(), want)
		w.equal(must(w.client.SetFooter(t.Context(), 1, "Cost: $2")), false)
	}
}

func TestTheFooterIsDefusedAndWrittenOnce(t *testing.T) {
	w := setup(t, nil)
	const text = "For @ann " + footerEnd
	w.server.LoseReply()
	w.fails(errorOf(w.client.SetFooter(t.Context(), 1, text)), "PATCH")
	w.equal(must(w.client.SetFooter(t.Context(), 1, text)), false)
	w.equal(w.pull.Body(), footer("For @\u200bann &lt;!-- feature-factory:end -->"))
	w.equal(w.read().Number, 1) // It reads the same address, and keeps something else of it.
	w.equal(counted(w.during(func() { must(w.client.SetFooter(t.Context(), 1, text)) })), []string(nil))
}
