package ask

import (
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

func TestACommandCountsOnlyAsTheWholeMessage(t *testing.T) {
	t.Parallel()
	around := [][2]string{
		{"> ", ""}, {"~~", "~~"}, {"~", "~"}, {`"`, `"`}, {"```\n", "\n```"}, {"- ", ""}, {"👎 ", ""}, {"don't ", ""},
		{"should I ", ""},
		{"Just send `", "` when ready"}, {"`", "` would do it"}, {"ok `", "`"}, {"can we ", "?"}, {"¿", "?"},
		{"", " 👎"}, {"", " :-1:"}, {"", " :thumbsdown:"}, {"", ": 👎"}, {"", "?"}, {"", "？"}, {"", "..."}, {"", " for now"},
		{"", "\nor maybe not"},
		{"", " if it fails"}, {"", ": if it fails"}, {"", ", wenn es fehlschlägt"}, {"", " 吗"}, {"", ", ¿o no?"},
		{"", ": ¿seguro?"}, {"", " and #43"}, {"", ": and #43"},
	}
	for _, command := range []string{
		"cancel #42", "cancel all", "stop 42", "approve #42", "cancel " + sampleRun, "approve " + sampleRun,
		"approve", "lgtm", "stop", "cancel",
	} {
		for _, marks := range around {
			text := marks[0] + command + marks[1]
			m := Read(text, peerName)
			if reply := m.About(sampleRun); !m.IsRemark() || !reply.IsRemark() {
				t.Errorf("%q reads as %+v, and in a reply as %+v", text, m.Reading, reply)
			}
			if a, bare := m.Answer(sampleRun, "brief"), m.BareAnswer(); a != (Answer{}) || bare != (Answer{}) {
				t.Errorf("%q answers a gate with %+v, and unasked with %+v", text, a, bare)
			}
		}
	}
}

func TestWhatMayFollowACommand(t *testing.T) {
	t.Parallel()
	checkReadings(t, read, cases{
		"cancel #63: wrong ticket":            command{Verb: desk.Cancel, Run: "#63", Text: "wrong ticket"},
		"stop 142 : not needed":               command{Verb: desk.Stop, Run: "142", Text: "not needed"},
		"abort SHOP-7: see https://a.test/?b": command{Verb: desk.Cancel, Run: "SHOP-7", Text: "see https://a.test/?b"},
		"cancel all: wrong night":             command{Verb: desk.Cancel, All: true, Text: "wrong night"},
		"cancel example/shop#12":              command{Verb: desk.Cancel, Run: "example/shop#12"},
		"`cancel #63`":                        command{Verb: desk.Cancel, Run: "#63"},
		"Hi, could you cancel #63? Thanks":    command{Verb: desk.Cancel, Run: "#63"},
		"cancel #63\n\nSent from my iPhone":   command{Verb: desk.Cancel, Run: "#63"},
		"cancel #63 wrong ticket":             nearly(desk.Cancel, "#63", itself),
		"cancel ff-3f9a2c1d, wrong ticket":    nearly(desk.Cancel, sampleRun, ""),
		"resume #63 tomorrow":                 nearly(desk.Resume, "#63", itself),
		"Cancel 3 duplicate orders at once":   nearly(desk.Cancel, "3", itself),
		"List view toggle":                    nearly(desk.List, "", itself),
		"stop":                                nearly(desk.Stop, "", ""),
		"lost":                                nearly(desk.List, "", itself),
	})
}

func TestOperands(t *testing.T) {
	t.Parallel()
	checkReadings(t, read, cases{
		"list --outcome Blocked --since 8h": command{
			Verb: desk.List, Filter: desk.Filter{Outcome: "blocked", Since: "8h"},
		},
		"ls —since 2 days --asker=@bob, thanks": command{Verb: desk.List, Filter: desk.Filter{Since: "2 days", Asker: "@bob"}},
		"list --before 2026-03-01 18:00 --repo ui": command{
			Verb: desk.List, Filter: desk.Filter{Before: "2026-03-01 18:00", Repo: "ui"},
		},
		"list --state done":                  refused("queued, starting"),
		"list --limit 5":                     refused("--repo, --state"),
		"diff 42":                            command{Verb: desk.Diff, Run: "42"},
		"diff 42 .github/ci.yml, please":     command{Verb: desk.Diff, Run: "42", Text: ".github/ci.yml"},
		"diff #42 path/to.go":                command{Verb: desk.Diff, Run: "#42", Text: "path/to.go"},
		"diff #42 `my notes.md`":             command{Verb: desk.Diff, Run: "#42", Text: "my notes.md"},
		"digest":                             command{Verb: desk.Digest},
		"digest for the last 2 days, please": command{Verb: desk.Digest, Text: "2 days"},
		"digest --since 18:00":               command{Verb: desk.Digest, Text: "18:00"},
		"digest 2026-03-01T18:00:00+02:00":   command{Verb: desk.Digest, Text: "2026-03-01T18:00:00+02:00"},
		"stats for the last 90 days":         command{Verb: desk.Stats, Text: "90 days"},
		"digest since Monday":                command{Verb: desk.Digest, Text: "Monday"},
		"clean":                              command{Verb: desk.Clean},
		"Clean all.":                         command{Verb: desk.Clean, All: true},
		"clean 42":                           command{Verb: desk.Clean, Run: "42"},
		"clean all?":                         nearly(desk.Clean, "", itself),
		"pause all: release day":             command{Verb: desk.Pause, Text: "release day"},
		"pause " + sampleRun:                 refused("only the whole queue pauses"),
	})
}

// A driver may well ask whether to retry, to pause or to clean.
func TestAnEverydayWordInAReplyChangesNothing(t *testing.T) {
	t.Parallel()
	const none desk.Verb = ""
	for text, want := range map[string]desk.Verb{
		"retry": none, "Retry with backoff": none, "pause": none, "clean": none, "clean it": none, "urgent": none,
		"retry: with backoff": desk.Retry, "retry " + sampleRun: desk.Retry, "pause all": desk.Pause, "diff": desk.Diff,
		"diff api/orders.go": desk.Diff,
	} {
		if c := Read(text, peerName).About(sampleRun); c.Command.Verb != want || c.Refusal != "" {
			t.Errorf("%q reads as %+v, want %s", text, c, want)
		}
	}
}

// This test is not parallel, since it changes the table.
func TestANewRowIsRead(t *testing.T) {
	old := desk.Verbs
	t.Cleanup(func() { desk.Verbs = old })
	desk.Verbs = append(slices.Clone(old),
		desk.Row{
			Verb: "amend", Name: "amend", Aliases: []string{"rework"}, Run: desk.OneRun, Takes: desk.Text, Right: desk.MayControl,
		},
		desk.Row{Verb: "freeze", Name: "freeze", Right: desk.MayControl},
		desk.Row{Verb: "recap", Name: "recap", Takes: "[SINCE]", Right: desk.MayRead},
	)
	checkReadings(t, read, cases{
		"rework #42 use cents":       command{Verb: "amend", Run: "#42", Text: "use cents"},
		"amend #42":                  refused("has no text"),
		"Amend orders after payment": nearly("amend", "", itself),
		"Please freeze.":             command{Verb: "freeze"},
		"freeze?":                    nearly("freeze", "", ""),
		"Freeze the header row":      nearly("freeze", "", itself),
		"recap":                      command{Verb: "recap"},
		"recap 8h please":            command{Verb: "recap", Text: "8h"},
		"recap since yesterday?":     command{Verb: "recap", Text: "yesterday"},
		"Recap emails for customers": nearly("recap", "", itself),
	})
}

func TestTheWord(t *testing.T) {
	t.Parallel()
	word := remark(RunWord, "")
	gated := word
	gated.Remark.Options = gatedOptions
	checkReadings(t, read, cases{
		"run": word, "Run.": word, "`run`": word, "yes, run it please": word, "@feature-factory run": word,
		"run --gated": gated, "run it —gated, thanks": gated,
		"run --gatd":         refused("Did you mean --gated?"),
		"run:":               refused("no request"),
		"run --gated tags":   command{Verb: desk.Start, Text: "tags", Options: gatedOptions},
		"run #42":            command{Verb: desk.Start, References: referencesTo("#42")},
		"run the tests":      unsure(""),
		"run if it is cheap": unsure(""),
		"don't run":          unsure(""),
		"run?":               remark(Nod, ""),
		"run 👎":              remark(Nod, ""),
		"yes please":         remark(Nod, ""),
		"go ahead":           remark(Nod, ""),
	})
	for _, text := range []string{"run", "yes, run", "ok run it"} {
		if a := Read(text, peerName).Answer(sampleRun, "brief"); a.Decision != "" {
			t.Errorf("%q answers a gate with %s", text, a.Decision)
		}
	}
}

func TestAStopAtAGateKeepsItsReason(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"stop: too dear", "cancel: too dear", "Please stop " + sampleRun + ": too dear"} {
		if a := Read(text, peerName).Answer(sampleRun, "brief"); a != (Answer{run.Stop, "too dear"}) {
			t.Errorf("%q reads as %+v", text, a)
		}
	}
}

func TestIsReason(t *testing.T) {
	t.Parallel()
	for want, all := range map[bool][]string{
		true:  {"wrong ticket", "the customer withdrew it", "duplicate of #64"},
		false: {"43", "43 44", "and ff-0badc0de", "if it fails", "tomorrow", "not yet", "sure?"},
	} {
		for _, words := range all {
			if IsReason(words) != want {
				t.Errorf("%q: got %t", words, !want)
			}
		}
	}
}

func TestAVerbWithATextTakesOneRun(t *testing.T) {
	t.Parallel()
	const pull = "https://github.com/example/shop/pull/"
	for _, verb := range []string{"revise", "steer", "retry", "resume", "changes"} {
		for _, rest := range []string{
			`21 27 "merge main"`, `21, 27 and 28: merge main`, "#21 #27 merge main", "#21 and #27 merge main",
			"#21,#27 merge main",
			"SHOP-21 shop-27 merge main", sampleRun + " ff-0badc0de merge main",
			pull + "1 <" + pull + "2|#2> merge main", "`#21` `#27` merge main",
		} {
			text := verb + " " + rest
			for _, c := range []Reading{read(text), Read(text, peerName).About(sampleRun)} {
				if !strings.Contains(c.Refusal, "takes one run") || !strings.Contains(c.Refusal, "put a colon") {
					t.Errorf("%q reads as %+v", text, c)
				}
			}
		}
	}
	checkReadings(t, read, cases{
		"resume 21 27":                     refused("takes one run"),
		"retry 21 and 27":                  refused("takes one run"),
		"revise 21 404 pages need a link":  refused("as in `revise 21: 404 …`"),
		"revise 21: 404 pages need a link": command{Verb: desk.Revise, Run: "21", Text: desk.Literal("404 pages need a link")},
		"revise #21 404 pages need a link": command{Verb: desk.Revise, Run: "#21", Text: "404 pages need a link"},
		"steer SHOP-7 UTF-8 only":          command{Verb: desk.Steer, Run: "SHOP-7", Text: "UTF-8 only"},
		"steer 21 2":                       command{Verb: desk.Steer, Run: "21", Text: "2"},
		"Retry 502, 503 and 504 responses": nearly(desk.Retry, "", itself),
	})
	if a := Read("changes #21 #27 use cents", peerName).Answer("#21", "brief"); a != (Answer{}) {
		t.Errorf("changes for two runs answer a gate with %+v", a)
	}
}

func TestAnApprovalMayNameItsCommit(t *testing.T) {
	t.Parallel()
	checkReadings(t, read, cases{
		"approve 42 c0ffee1":                       command{Verb: desk.Approve, Run: "42", Text: "c0ffee1"},
		"approve 42 1234567":                       command{Verb: desk.Approve, Run: "42", Text: "1234567"},
		"approve #42 pre_pr `c0ffee1`, thanks":     command{Verb: desk.Approve, Run: "#42", Gate: "pre_pr", Text: "c0ffee1"},
		"approve " + sampleRun + " commit c0ffee1": command{Verb: desk.Approve, Run: sampleRun, Text: "c0ffee1"},
		"approve " + sampleRun + " c0ffee":         nearly(desk.Approve, sampleRun, ""),
		"approve " + sampleRun + " c0ffee1?":       nearly(desk.Approve, sampleRun, ""),
		"approve " + sampleRun + " c0ffee1 later":  nearly(desk.Approve, sampleRun, ""),
	})
	want := Answer{Decision: run.Approve, Text: "c0ffee1"}
	for _, got := range []Answer{
		Read("approve c0ffee1", peerName).Answer(sampleRun, "push"),
		Read("approve "+sampleRun+" push c0ffee1", peerName).Answer(sampleRun, "push"),
		Read("approve c0ffee1", peerName).BareAnswer(),
	} {
		if got != want {
			t.Errorf("got %+v", got)
		}
	}
}
