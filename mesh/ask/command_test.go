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

// kept stands for a message that is kept as unsure, and that talks about a run.
func kept(about string) desk.Command {
	return desk.Command{Verb: desk.Talk, Run: about, Text: itself, Finding: desk.Finding{Kind: desk.Unsure}}
}

// nearly stands for a message that is nearly a command, and is kept if text is itself.
func nearly(verb desk.Verb, about, text string) desk.Command {
	return desk.Command{Verb: desk.Talk, Run: about, Text: text, Finding: desk.Finding{Kind: desk.Inexact, Meant: verb}}
}

// itself is a wanted text that is the whole message.
const itself = "\x00"

// checkCommands takes a wanted Why as a part of the real one, and no wanted title for any.
func checkCommands(t *testing.T, read func(string) desk.Command, cases map[string]desk.Command) {
	t.Helper()
	for text, want := range cases {
		got := read(text)
		if want.Text == itself {
			want.Text = text
		}
		if want.Finding.Title == "" {
			got.Finding.Title = ""
		}
		if strings.Contains(got.Why, want.Why) {
			got.Why = want.Why
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%.80q (-want +got):\n%s", text, diff)
		}
	}
}

func TestRead(t *testing.T) {
	t.Parallel()
	const job = "[Repowire durable job]\r\njob_id: work-1\r\nattempt_id: attempt-2\r\n\r\n%s\r\n\r\nJob contract: close with a report."
	tooMany := make([]string, maxReferences+1)
	for i := range tooMany {
		tooMany[i] = fmt.Sprint("#", i+1)
	}
	checkCommands(t, func(s string) desk.Command { return Read(s, "builder") }, map[string]desk.Command{
		"\ufeff@Builder: /feature Add tags\r\n- one\r\n":              {Verb: desk.Start, Text: "Add tags\r\n- one"},
		"cancel ff-eefbcaab":                                          {Verb: desk.Cancel, Run: "ff-eefbcaab"},
		"@builder-2 add tags":                                         kept(""),
		"[reassigned by @a: see [1]]\nAdd tags\n[Attachment: /a.png]": {Verb: desk.Start, Text: "Add tags\n[Attachment: /a.png]"},
		fmt.Sprintf(job, "Add tags"):                                  {Verb: desk.Start, Text: "Add tags"},
		fmt.Sprintf(job, strings.Repeat("x", run.MaxText)):            {Verb: desk.Garbled, Why: "limit is 65536"},

		"Please RUN: thanks":                     {Verb: desk.Start, Text: "thanks"},
		"run:--GATED status":                     {Verb: desk.Start, Text: "status", Options: gatedOptions},
		"run: -- --gated is ignored by --again":  {Verb: desk.Start, Text: "--gated is ignored by --again"},
		"run: -- #42 --again":                    {Verb: desk.Start, References: referencesTo("#42"), Text: "--again"},
		"run: 404 page":                          {Verb: desk.Start, Text: "404 page"},
		"Hi, -gated Add tags":                    {Verb: desk.Start, Text: "Add tags", Options: gatedOptions},
		"Add a flag named `--gated`":             {Verb: desk.Start, Text: "Add a flag named `--gated`"},
		"Add tags --gated\nThey go on products.": {Verb: desk.Garbled, Why: "Put options first"},
		"Add tags —gatd":                         {Verb: desk.Garbled, Why: "Put options first"},
		"--gatd Add tags":                        {Verb: desk.Garbled, Why: "Did you mean --gated?"},
		"--base a --base b Add tags":             {Verb: desk.Garbled, Why: `"b" conflicts with "a"`},
		"--timeout 1 hour 30 min --max-cost $2.50 --max-tokens=1.5M --notify NONE --base 'dev' Add tags": {
			Verb: desk.Start, Text: "Add tags",
			Options: run.Options{Base: "dev", Notify: run.NotifyNone, Budget: profiles.Budget{Time: 90 * time.Minute, Cost: 2.5, Tokens: 15e5}},
		},

		"Implement #42, but leave the UI alone": {Verb: desk.Start, References: referencesTo("#42"), Text: "but leave the UI alone"},
		"#42 --gated use cents":                 {Verb: desk.Start, References: referencesTo("#42"), Text: "use cents", Options: gatedOptions},
		"fix #42, use cents --gated":            {Verb: desk.Garbled, Why: "Put options first"},
		"#43, 42, #42 and SHOP-1 --gated":       {Verb: desk.Start, References: referencesTo("#43", "42", "SHOP-1"), Options: gatedOptions},
		"- #1 tags\n- #2 search":                {Verb: desk.Start, References: referencesTo("#1", "#2"), Text: "- #1 tags\n- #2 search"},
		"- #1 tags\n- #2 search --gated":        {Verb: desk.Garbled, Why: "Put options first"},
		strings.Join(tooMany, " "):              {Verb: desk.Garbled, Why: "more than 1000"},
		"Any news on #42?":                      kept("#42"),
		"ff-12345678":                           talk(desk.Echo, "ff-12345678"),
		"cancle FF-3F9A2C1D":                    nearly(desk.Cancel, sampleRun, ""),

		"status":                                    {Verb: desk.Status},
		"result ASK-50A5A752":                       {Verb: desk.Result, Run: "ask-50a5a752"},
		"cancel all":                                {Verb: desk.Cancel, All: true},
		"cancel csvexport-48213":                    {Verb: desk.Cancel, Run: "csvexport-48213"},
		"resume all: the key is fixed":              {Verb: desk.Resume, All: true, Text: "the key is fixed"},
		"resume ff-3f9a2c1d, thanks":                {Verb: desk.Resume, Run: sampleRun},
		"steer `ff-3f9a2c1d`: --gated is text\n- b": {Verb: desk.Steer, Run: sampleRun, Text: "--gated is text\n- b"},
		"steer ff-3f9a2c1d can you use cents?":      {Verb: desk.Steer, Run: sampleRun, Text: "can you use cents?"},
		"steer ff-3f9a2c1d yes":                     {Verb: desk.Steer, Run: sampleRun, Text: "yes"},
		"approve SHOP-42 PR":                        {Verb: desk.Approve, Run: "SHOP-42", Gate: "pre_pr"},
		"approve ff-3f9a2c1d push":                  {Verb: desk.Approve, Run: sampleRun, Gate: run.PushGate},
		"approve ff-3f9a2c1d review":                {Verb: desk.Approve, Run: sampleRun, Gate: run.ReviewGate},
		"approve 42 story":                          {Verb: desk.Approve, Run: "42", Gate: "story"},
		"approve ff-3f9a2c1d design":                nearly(desk.Approve, sampleRun, ""),
		"approve ff-3f9a2c1d, but use cents":        nearly(desk.Approve, sampleRun, ""),
		"approve":                                   nearly(desk.Approve, "", ""),
	})
}

func TestReviseIsACommandOnlyWithItsRun(t *testing.T) {
	t.Parallel()
	checkCommands(t, func(s string) desk.Command { return Read(s, peerName) }, map[string]desk.Command{
		"revise ff-3f9a2c1d rename cart to basket": {Verb: desk.Revise, Run: sampleRun, Text: "rename cart to basket"},
		"Revise #42: use cents\n- and round up":    {Verb: desk.Revise, Run: "#42", Text: "use cents\n- and round up"},
		"revise ff-3f9a2c1d":                       {Verb: desk.Garbled, Why: "has no text"},
		"revise all: use cents":                    {Verb: desk.Garbled, Why: "one run at a time"},
		"Revise the checkout page":                 nearly(desk.Revise, "", itself),
		"run: Revise the checkout page":            {Verb: desk.Start, Text: "Revise the checkout page"},
	})
}

func TestReadRequest(t *testing.T) {
	t.Parallel()
	checkCommands(t, func(s string) desk.Command { return ReadRequest(s, gatedOptions) }, map[string]desk.Command{
		"status":                           {Verb: desk.Start, Text: "status", Options: gatedOptions},
		"run: --gated #42":                 {Verb: desk.Start, References: referencesTo("#42"), Options: gatedOptions},
		"--autonomous tags":                {Verb: desk.Garbled, Why: "conflicts"},
		" \n":                              {Verb: desk.Garbled, Why: "no request"},
		strings.Repeat("x", run.MaxText+1): {Verb: desk.Garbled, Why: "limit"},
	})
}

func TestReadAbout(t *testing.T) {
	t.Parallel()
	checkCommands(t, func(s string) desk.Command { return ReadAbout(s, peerName, sampleRun) }, map[string]desk.Command{
		"Status?":                    {Verb: desk.Status, Run: sampleRun},
		"cancel it please":           {Verb: desk.Cancel, Run: sampleRun},
		"cancel ff-0badc0de":         {Verb: desk.Cancel, Run: "ff-0badc0de"},
		"steer 3 columns, not 4":     {Verb: desk.Steer, Run: sampleRun, Text: "3 columns, not 4"},
		"steer: #42 has the details": {Verb: desk.Steer, Run: sampleRun, Text: desk.Literal("#42 has the details")},
		"resume the token is fixed":  {Verb: desk.Resume, Run: sampleRun, Text: "the token is fixed"},
		"Cancel unpaid orders":       nearly(desk.Cancel, sampleRun, itself),
		"Add a test too":             kept(sampleRun),
		"3":                          kept(sampleRun),
		"#43":                        {Verb: desk.Start, References: referencesTo("#43")},
		"run: Add tags":              {Verb: desk.Start, Text: "Add tags"},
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
		if got := ReadBareAnswer(text, peerName); got != want {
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
		want := desk.Command{Verb: desk.Start, Options: gatedOptions, Text: idea}
		if got := Read("run: --gated -- "+idea+"\r\n", peerName); !cmp.Equal(got, want) {
			t.Fatalf("seed %d, after --: %s", seed, cmp.Diff(want, got))
		}
		got := Read("run: --gated "+idea, peerName)
		optionEndsFirstLine := got.Verb == desk.Garbled && strings.Contains(idea, "\n") && strings.Contains(got.Why, "Put options first")
		if !optionEndsFirstLine && !cmp.Equal(got, want) {
			t.Fatalf("seed %d: %s", seed, cmp.Diff(want, got))
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range slices.Concat(loadSamples(f, "asks.jsonl"), loadSamples(f, "gate-replies.jsonl")) {
		f.Add(s.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		forced := ReadRequest(text, gatedOptions)
		if forced.Verb != desk.Garbled && (forced.Verb != desk.Start || forced.Options.Mode != profiles.Gated) {
			t.Errorf("a gated request reads as %+v", forced)
		}
		for _, c := range []desk.Command{forced, Read(text, peerName), ReadAbout(text, peerName, sampleRun)} {
			if !strings.Contains(text, c.Text) || (c.Why != "") != (c.Verb == desk.Garbled) || (c.Finding.Kind != "") != (c.Verb == desk.Talk) || c.Verb == desk.Start && c.Text == "" && c.References == nil {
				t.Errorf("reads as %+v", c)
			}
			if c.Keeps() && ReadRequest(c.Text, run.Options{}).Verb != desk.Start {
				t.Errorf("the word would not start %+v", c)
			}
		}
		if c := Read(sampleRun+" completed: "+text, peerName); c.Finding.Kind != desk.Echo && len(text) < run.MaxText/2 {
			t.Errorf("a run's own message reads as %+v", c)
		}
		if a := ReadAnswer("do not approve "+text, peerName, sampleRun, "brief"); a.Decision != "" {
			t.Errorf("a refusal to approve reads as %+v", a)
		}
		if a := ReadBareAnswer(text, peerName); !strings.Contains(text, a.Text) {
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
				if got := Read(c.text, peerName); got.Verb == desk.Garbled {
					b.Fatal(got.Why)
				}
			}
		})
	}
}
