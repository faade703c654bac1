package ask

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
	"feature-factory/profiles"
)

var gatedOptions = run.Options{Mode: profiles.Gated}

func referencesTo(texts ...string) (refs []factory.Reference) {
	for _, text := range texts {
		ref, _ := factory.ParseReference(text)
		refs = append(refs, ref)
	}
	return refs
}

// cases has the wanted reading of each text, as a command or a [Reading].
type cases map[string]any

type command = desk.Command

// itself is a wanted text that is the whole message.
const itself = "\x00"

// unsure is the reading of a message that is left pending, and that talks about a run.
func unsure(about string) Reading {
	return Reading{Remark: Remark{Kind: Unsure, Run: about, Text: itself}}
}

// nearly is the reading of a message that is nearly a command. It is pending if text is itself.
func nearly(verb desk.Verb, about, text string) Reading {
	return Reading{Remark: Remark{Kind: Inexact, Meant: verb, Run: about, Text: text}}
}

// refused is the reading of a message whose refusal contains part.
func refused(part string) Reading { return Reading{Refusal: part} }

func read(text string) Reading { return Read(text, peerName).Reading }

// checkReadings compares all of each reading but its title.
func checkReadings(t *testing.T, read func(string) Reading, all cases) {
	t.Helper()
	for text, wanted := range all {
		want, ok := wanted.(Reading)
		if !ok {
			want.Command = wanted.(command)
		}
		if want.Command.Text == itself {
			want.Command.Text = text
		}
		if want.Remark.Text == itself {
			want.Remark.Text = text
		}
		got := read(text)
		got.Remark.Title = ""
		if want.Refusal != "" && strings.Contains(got.Refusal, want.Refusal) {
			got.Refusal = want.Refusal
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%.80q (-want +got):\n%s", text, diff)
		}
	}
}

func TestRead(t *testing.T) {
	t.Parallel()
	const job = "[Repowire durable job]\r\njob_id: work-1\r\nattempt_id: attempt-2\r\n\r\n%s\r\n\r\n" +
		"Job contract: close with a report."
	tooMany := make([]string, maxReferences+1)
	for i := range tooMany {
		tooMany[i] = fmt.Sprint("#", i+1)
	}
	checkReadings(t, func(s string) Reading { return Read(s, "builder").Reading }, cases{
		"\ufeff@Builder: /feature Add tags\r\n- one\r\n": command{Verb: desk.Start, Text: "Add tags\r\n- one"},
		"cancel ff-eefbcaab":                             command{Verb: desk.Cancel, Run: "ff-eefbcaab"},
		"@builder-2 add tags":                            unsure(""),
		"[reassigned by @a: see [1]]\nAdd tags\n[Attachment: /a.png]": command{
			Verb: desk.Start, Text: "Add tags\n[Attachment: /a.png]",
		},
		fmt.Sprintf(job, "Add tags"):                       command{Verb: desk.Start, Text: "Add tags"},
		fmt.Sprintf(job, strings.Repeat("x", run.MaxText)): refused("limit is 65536"),

		"Please RUN: thanks":                     command{Verb: desk.Start, Text: "thanks"},
		"run:--GATED status":                     command{Verb: desk.Start, Text: "status", Options: gatedOptions},
		"run: -- --gated is ignored by --again":  command{Verb: desk.Start, Text: "--gated is ignored by --again"},
		"run: -- #42 --again":                    command{Verb: desk.Start, References: referencesTo("#42"), Text: "--again"},
		"run: 404 page":                          command{Verb: desk.Start, Text: "404 page"},
		"Hi, -gated Add tags":                    command{Verb: desk.Start, Text: "Add tags", Options: gatedOptions},
		"Add a flag named `--gated`":             command{Verb: desk.Start, Text: "Add a flag named `--gated`"},
		"Add tags --gated\nThey go on products.": refused("Put options first"),
		"Add tags —gatd":                         refused("Put options first"),
		"--repo shop stats":                      refused("stats is a command"),
		"stats --repo shop":                      refused("stats is a command"),
		"Please --repo shop digest 12h":          refused("digest is a command"),
		"--repo shop cancel #42":                 refused("cancel is a command"),
		"--repo shop cancel":                     refused("cancel is a command"),
		"--repo shop stop all":                   refused("stop is a command"),
		"--gated Retry failed uploads":           command{Verb: desk.Start, Text: "Retry failed uploads", Options: gatedOptions},
		"--gated Digest emails":                  command{Verb: desk.Start, Text: "Digest emails", Options: gatedOptions},
		"--gatd Add tags":                        refused("Did you mean --gated?"),
		"--base a --base b Add tags":             refused(`"b" conflicts with "a"`),
		"--timeout 1 hour 30 min --max-cost $2.50 --max-tokens=1.5M --notify NONE --base 'dev' Add tags": command{
			Verb: desk.Start, Text: "Add tags",
			Options: run.Options{
				Base: "dev", Notify: run.NotifyNone, Budget: profiles.Budget{Time: 90 * time.Minute, Cost: 2.5, Tokens: 15e5},
			},
		},

		"Implement #42, but leave the UI alone": command{
			Verb: desk.Start, References: referencesTo("#42"), Text: "but leave the UI alone",
		},
		"#42 --gated use cents": command{
			Verb: desk.Start, References: referencesTo("#42"), Text: "use cents", Options: gatedOptions,
		},
		"fix #42, use cents --gated": refused("Put options first"),
		"#43, 42, #42 and SHOP-1 --gated": command{
			Verb: desk.Start, References: referencesTo("#43", "42", "SHOP-1"), Options: gatedOptions,
		},
		"- #1 tags\n- #2 search": command{
			Verb: desk.Start, References: referencesTo("#1", "#2"), Text: "- #1 tags\n- #2 search",
		},
		"- #1 tags\n- #2 search --gated": refused("Put options first"),
		strings.Join(tooMany, " "):       refused("more than 1000"),
		"Any news on #42?":               unsure("#42"),
		"ff-12345678":                    remark(Echo, "ff-12345678"),
		"cancle FF-3F9A2C1D":             nearly(desk.Cancel, sampleRun, ""),

		"status":                                    command{Verb: desk.Status},
		"result ASK-50A5A752":                       command{Verb: desk.Result, Run: "ask-50a5a752"},
		"cancel all":                                command{Verb: desk.Cancel, All: true},
		"cancel csvexport-48213":                    command{Verb: desk.Cancel, Run: "csvexport-48213"},
		"resume all: the key is fixed":              command{Verb: desk.Resume, All: true, Text: "the key is fixed"},
		"resume ff-3f9a2c1d, thanks":                command{Verb: desk.Resume, Run: sampleRun},
		"steer `ff-3f9a2c1d`: --gated is text\n- b": command{Verb: desk.Steer, Run: sampleRun, Text: "--gated is text\n- b"},
		"steer ff-3f9a2c1d can you use cents?":      command{Verb: desk.Steer, Run: sampleRun, Text: "can you use cents?"},
		"steer ff-3f9a2c1d yes":                     command{Verb: desk.Steer, Run: sampleRun, Text: "yes"},
		"approve SHOP-42 PR":                        command{Verb: desk.Approve, Run: "SHOP-42", Gate: "pre_pr"},
		"approve ff-3f9a2c1d push":                  command{Verb: desk.Approve, Run: sampleRun, Gate: run.PushGate},
		"approve ff-3f9a2c1d review":                command{Verb: desk.Approve, Run: sampleRun, Gate: run.ReviewGate},
		"approve 42 story":                          command{Verb: desk.Approve, Run: "42", Gate: "story"},
		"approve ff-3f9a2c1d design":                nearly(desk.Approve, sampleRun, ""),
		"approve ff-3f9a2c1d, but use cents":        nearly(desk.Approve, sampleRun, ""),
		"approve":                                   nearly(desk.Approve, "", ""),
	})
}

func TestReviseIsACommandOnlyWithItsRun(t *testing.T) {
	t.Parallel()
	checkReadings(t, read, cases{
		"revise ff-3f9a2c1d rename cart to basket": command{Verb: desk.Revise, Run: sampleRun, Text: "rename cart to basket"},
		"Revise #42: use cents\n- and round up":    command{Verb: desk.Revise, Run: "#42", Text: "use cents\n- and round up"},
		"revise ff-3f9a2c1d":                       refused("has no text"),
		"revise all: use cents":                    refused("one run at a time"),
		"Revise the checkout page":                 nearly(desk.Revise, "", itself),
		"run: Revise the checkout page":            command{Verb: desk.Start, Text: "Revise the checkout page"},
	})
}

func TestReadRequest(t *testing.T) {
	t.Parallel()
	checkReadings(t, func(s string) Reading { return ReadRequest(s, gatedOptions) }, cases{
		"status":                           command{Verb: desk.Start, Text: "status", Options: gatedOptions},
		"run: --gated #42":                 command{Verb: desk.Start, References: referencesTo("#42"), Options: gatedOptions},
		"--autonomous tags":                refused("conflicts"),
		" \n":                              refused("no request"),
		strings.Repeat("x", run.MaxText+1): refused("limit"),
	})
}

func TestReadAbout(t *testing.T) {
	t.Parallel()
	checkReadings(t, func(s string) Reading { return Read(s, peerName).About(sampleRun) }, cases{
		"Status?":                    command{Verb: desk.Status, Run: sampleRun},
		"cancel it please":           command{Verb: desk.Cancel, Run: sampleRun},
		"cancel ff-0badc0de":         command{Verb: desk.Cancel, Run: "ff-0badc0de"},
		"steer 3 columns, not 4":     command{Verb: desk.Steer, Run: sampleRun, Text: "3 columns, not 4"},
		"steer: #42 has the details": command{Verb: desk.Steer, Run: sampleRun, Text: desk.Literal("#42 has the details")},
		"resume the token is fixed":  command{Verb: desk.Resume, Run: sampleRun, Text: "the token is fixed"},
		"Cancel unpaid orders":       nearly(desk.Cancel, sampleRun, itself),
		"Add a test too":             unsure(sampleRun),
		"3":                          unsure(sampleRun),
		"#43":                        command{Verb: desk.Start, References: referencesTo("#43")},
		"run: Add tags":              command{Verb: desk.Start, Text: "Add tags"},
	})
}

func TestReadBareAnswer(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]Answer{
		"approve":                        {Decision: run.Approve},
		"@feature-factory LGTM, thanks!": {Decision: run.Approve},
		"Changes:\r\n- use cents":        {run.Changes, "- use cents"},
		"LGTM except the title":          {run.Changes, "except the title"},
		"stop":                           {Decision: run.Stop},
		"Please stop: we do not need it": {run.Stop, "we do not need it"},
		"Please stop, we do not need it": {},
		"cancel":                         {},
		"Stop and resume uploads":        {},
		"Approve button for managers":    {},
		"approve ff-3f9a2c1d":            {},
		"approve brief":                  {},
		"looks good":                     {},
		"yes":                            {},
		"ok":                             {},
		"thanks":                         {},
	} {
		if got := Read(text, peerName).BareAnswer(); got != want {
			t.Errorf("%q = %+v, want %+v", text, got, want)
		}
	}
}

func TestFlagsOnACommandLine(t *testing.T) {
	t.Parallel()
	var o run.Options
	if err := desk.Flags(&o).Parse([]string{"--gated", "--again", "--max-turns", "1k"}); err != nil {
		t.Fatal(err)
	}
	if want := (run.Options{Mode: profiles.Gated, Again: true, Budget: profiles.Budget{Turns: 1000}}); o != want {
		t.Errorf("got %+v, want %+v", o, want)
	}
	if err := desk.Flags(&o).Parse([]string{"--headless"}); err == nil {
		t.Error("a second mode was accepted")
	}
}

func TestAnIdeaStaysText(t *testing.T) {
	t.Parallel()
	traps := rapid.SampledFrom([]string{
		"--autonomous", "--base main", "—again", "--max-cost=99", "--", "#42", "run:", "cancel all", sampleRun,
		"@feature-factory", "/feature", "Job contract:", "\r\n", "\n", "```",
	})
	middles := rapid.SliceOf(rapid.OneOf(traps, rapid.String()))
	for seed := range 500 {
		idea := "Tags " + strings.Join(middles.Example(seed), " ") + " on products"
		want := Reading{Command: command{Verb: desk.Start, Options: gatedOptions, Text: idea}}
		if got := read("run: --gated -- " + idea + "\r\n"); !cmp.Equal(got, want) {
			t.Fatalf("seed %d, after --: %s", seed, cmp.Diff(want, got))
		}
		got := read("run: --gated " + idea)
		optionEndsFirstLine := strings.Contains(idea, "\n") && strings.Contains(got.Refusal, "Put options first")
		if !optionEndsFirstLine && !cmp.Equal(got, want) {
			t.Fatalf("seed %d: %s", seed, cmp.Diff(want, got))
		}
	}
}

// checkWellFormed fails unless r is exactly one kind of reading, and has no words but those of text.
func checkWellFormed(t *testing.T, text string, r Reading) {
	t.Helper()
	kinds := 0
	for _, is := range []bool{r.IsCommand(), r.IsRemark(), r.Refusal != ""} {
		if is {
			kinds++
		}
	}
	c := r.Command
	emptyStart := c.Verb == desk.Start && c.Text == "" && c.References == nil
	if kinds != 1 || emptyStart || !strings.Contains(text, c.Text+r.Remark.Text) {
		t.Errorf("reads as %+v", r)
	}
	if r.Remark.Pending() && !ReadRequest(r.Remark.Text, run.Options{}).IsCommand() {
		t.Errorf("the word would not start %+v", r)
	}
}

func TestOnlyUnmarkedProseStartsFromProse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"Add a sitemap":         true,
		"Feature: dark mode":    true,
		"run: Add a sitemap":    false,
		"--gated Add a sitemap": false,
		"#42":                   false,
		"dark mode":             false,
		"[Repowire durable job]\njob_id: a\nattempt_id: b\n\nAdd a sitemap": false,
	} {
		if got := Read(text, peerName).StartsFromProse(); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range slices.Concat(loadSamples(f, "asks.jsonl"), loadSamples(f, "gate-replies.jsonl")) {
		f.Add(s.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		forced := ReadRequest(text, gatedOptions)
		if forced.Refusal == "" && (forced.Command.Verb != desk.Start || forced.Command.Options.Mode != profiles.Gated) {
			t.Errorf("a gated request reads as %+v", forced)
		}
		for _, r := range []Reading{forced, read(text), Read(text, peerName).About(sampleRun)} {
			checkWellFormed(t, text, r)
		}
		if c := read(sampleRun + " completed: " + text); c.Remark.Kind != Echo && len(text) < run.MaxText/2 {
			t.Errorf("a run's own message reads as %+v", c)
		}
		if a := Read("do not approve "+text, peerName).Answer(sampleRun, "brief"); a.Decision != "" {
			t.Errorf("a refusal to approve reads as %+v", a)
		}
		if a := Read(text, peerName).BareAnswer(); !strings.Contains(text, a.Text) {
			t.Errorf("answers with %+v", a)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, c := range []struct{ name, text string }{
		{"status", "status " + sampleRun},
		{"idea", "--gated Export orders as CSV"},
		{"64KiB", clip.Prefix(strings.Repeat("Add a CSV export to the orders page, with ISO-8601 dates.\n", 2000), run.MaxText)},
		{"64KiB-one-line", clip.Prefix(strings.Repeat("Add a CSV export to the orders page. ", 2000), run.MaxText)},
		{"64KiB-Chinese", clip.Prefix(strings.Repeat("在商品页面添加到货提醒功能。", 2000), run.MaxText)},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if err := read(c.text).Err(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
