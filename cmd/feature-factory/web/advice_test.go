package web

import (
	"html"
	"regexp"
	"strings"
	"testing"
)

// adviceCases holds texts, and what they become. A link is written as [label](address).
var adviceCases = map[string]string{
	"To go on with it: resume ff-0000000a [<text>]":  "To go on with it: [Resume ff-0000000a](/runs/ff-0000000a?open=resume)",
	"Read it with `status ff-0000000a`, and answer.": "Read it with [the page of ff-0000000a](/runs/ff-0000000a), and answer.",
	"See: result ff-0000000a. Then wait.":            "See: [the report of ff-0000000a](/runs/ff-0000000a/report). Then wait.",
	"For one file: diff ff-0000000a PATH":            "For one file: [the diff of ff-0000000a](/runs/ff-0000000a/diff)",
	"To end that: feature-factory resume all":        "To end that: [Resume the queue](/?open=resume)",
	"paused until `resume all` (by lead)":            "paused until [Resume the queue](/?open=resume) (by lead)",
	"No such run. `list` shows the runs.":            "No such run. [The first page](/) shows the runs.",
	"Cancel it, and `retry` it.":                     "Cancel it, and retry it.",
	"Name it: resume RUN":                            "Name it: “Resume” on the run’s page",
	"Name another with --base, not --force.":         "Name another with [--base](/#option-base), not --force.",
	"Next: feature-factory serve --configured":       "Next: [Start the service](/?open=serve)",
	"retried by lead, as ff-0000000b":                "retried by lead, as [ff-0000000b](/runs/ff-0000000b)",

	// A command's text is shown, and put into no form.
	"Or: revise ff-0000000a Mend it": "Or: [Revise ff-0000000a with “Mend it”](/runs/ff-0000000a?open=revise)",
	"run: --urgent <request>":        "[Start a run with “--urgent”](/?open=start#start)",

	// What only a shell can do stays a command, and other people's words stay as they are.
	"`feature-factory doctor` says why.":       "<code>feature-factory doctor</code> says why.",
	`queued: "a" b: resume all, "c" in shop`:   `queued: "a" b: resume all, "c" in shop`,
	"Start “Fix” `list` --base” in shop":       "Start “Fix” `list` --base” in shop",
	"To end them: cancel all":                  "To end them: <code>cancel all</code>",
	"blocked: stop the server, run the tests":  "blocked: stop the server, run the tests",
	"in /state/runs/ff-0000000a/clone a--base": "in /state/runs/ff-0000000a/clone a--base",
}

func TestAdviceHasThePagesOwnLinks(t *testing.T) {
	t.Parallel()
	links := regexp.MustCompile(`<a href="([^"]*)">([^<]*)</a>`)
	for text, want := range adviceCases {
		if got := html.UnescapeString(links.ReplaceAllString(string(advice(text)), "[$2]($1)")); got != want {
			t.Errorf("%q gives\n%s, want\n%s", text, got, want)
		}
	}
}

// Advice quotes what strangers and models have written, so it may have no tag but its own, and no link to elsewhere.
func FuzzAdvice(f *testing.F) {
	for text := range adviceCases {
		f.Add(text)
	}
	f.Add("`<b>`: steer ff-0000000a \"><img src=x: run --repo '<i'")
	own := regexp.MustCompile(`<a href="/(runs/ff-|[?#"])[^<>]*>|</a>|</?code>`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := string(advice(text)); strings.ContainsAny(own.ReplaceAllString(got, ""), `<>"`) {
			t.Errorf("%q gives %s", text, got)
		}
	})
}
