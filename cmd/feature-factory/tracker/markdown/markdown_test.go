package markdown

import (
	"fmt"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"pgregory.net/rapid"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

const (
	id   = "ff-0123abcd"
	link = "https://github.com/acme/shop/pull/9"
)

func public(text string) string { return strings.ReplaceAll(text, "/home/ann", "[local path]") }

func view(state run.State, change func(*desk.View)) desk.View {
	v := desk.View{ID: id, State: state, Asker: run.Writer("ann").String()}
	change(&v)
	return v
}

func wants(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func TestStatusOfARunAtWork(t *testing.T) {
	t.Parallel()
	got := Status(view(run.Working, func(v *desk.View) {
		v.Phase = "build"
		v.Detail = "build 1/3, api"
		v.Total = desk.Amounts{Seconds: 754, Cost: 1.5}
	}), public)
	want := "**Run `ff-0123abcd` is working.**\n\n" +
		"- [x] Story\n- [x] Research\n- [x] Specification\n- [x] Plan\n- [ ] **Build**: `build 1/3, api`\n" +
		"- [ ] Validation\n- [ ] Pull request\n\n" +
		"Asked for by `ann`. Time: 13m. Cost: $1.50."
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestStatusOfAFollowedPullRequest(t *testing.T) {
	t.Parallel()
	for want, p := range map[string]desk.Pull{
		"Now its checks are green on `0123456`.":  {Checks: pull.Green, Head: "0123456789"},
		"Now its checks are red: `lint`, `test`.": {Checks: pull.Red, Failed: []string{"lint", "test"}},
		"Now it waits for checks: `test`.":        {Checks: pull.Pending, Pending: []string{"test"}},
		"Now it is being revised by `ff-2`.":      {Checks: pull.Red, Revising: "ff-2"},
		"shows the operator why":                  {Trouble: "PRIVATE"},
	} {
		p.Revisions = 2
		p.Cost = 1
		got := Status(view(run.Following, func(v *desk.View) {
			v.PRURL = link
			v.Pull = &p
			v.Total.Cost = 2
		}), public)
		wants(t, got, want, "- [x] Pull request", "<"+link+">", "Cost: $3.00, with 2 revisions.")
		lacks(t, got, "PRIVATE")
	}
}

func TestAQueuedRunSaysWhatItWaitsForAndNothingOfTheMachine(t *testing.T) {
	t.Parallel()
	const operator = "`feature-factory status ff-0123abcd` shows why"
	for why, want := range map[queue.Reason]string{
		"": "about to start", queue.NoSlot: "a free slot", queue.Held: operator, queue.Setup: operator, queue.Base: operator,
		queue.Paused: "paused", queue.DailyCap: "daily cap", queue.Ticket: "ticket is being read",
		queue.Blocked: "blocked by an issue of another repository, acme/shop#7.",
		queue.After:   "the merge of <" + link + ">, the pull request of run `ff-2`.",
	} {
		got := Status(view(run.Queued, func(v *desk.View) {
			v.Place = 3
			v.WhyQueued = why
			v.Held = "PRIVATE"
			v.PreflightFailure = "PRIVATE"
			v.Relief.Cap = 777
			v.Issue = "acme/shop#42"
			v.BlockedBy = []string{"acme/secret#3", "acme/shop#7"}
			v.Awaits = []desk.Awaited{{ID: "ff-1", PRURL: link}, {ID: "ff-2", Title: "PRIVATE", Repo: "PRIVATE", PRURL: "PRIVATE"}}
		}), public)
		wants(t, got, "behind 2 others", want)
		lacks(t, got, "PRIVATE", "777")
	}
}

func TestAStackedRunSaysWhatItStandsOn(t *testing.T) {
	t.Parallel()
	const below = "https://github.com/acme/shop/pull/8"
	queued := view(run.Queued, func(v *desk.View) {
		v.WhyQueued = queue.After
		v.Stacks = true
		v.Awaits = []desk.Awaited{{ID: "ff-1", PRURL: below}}
	})
	wants(t, Status(queued, public), "It waits to be stacked on <"+below+">.")

	following := view(run.Following, func(v *desk.View) {
		v.Base = "main"
		v.PRURL = link
		v.Pull = &desk.Pull{Checks: pull.Untested}
		v.Stack = &desk.Stack{On: "ff-1", PRURL: below, Base: "feature/issue-8"}
	})
	wants(t, Status(following, public), "It stands on <"+below+">.", "retargeted to `main`", pull.UntestedText)

	following.Stack.Trouble = "PRIVATE"
	got := Status(following, public)
	wants(t, got, "Its stack needs a person")
	lacks(t, got, "PRIVATE", "Merge that first")
}

func TestABrokenPullRequestIsNotOfferedForReview(t *testing.T) {
	t.Parallel()
	got := Result(view(run.Ended, func(v *desk.View) {
		v.Outcome = run.Completed
		v.PRURL = link
		v.Broken = &desk.Broken{Red: true}
	}), public)
	wants(t, got, "not ready to merge", "`/factory revise <text>`")
	lacks(t, got, "review it")
}

func TestOneStartChangesFewPlaces(t *testing.T) {
	t.Parallel()
	changed := 0
	for n := 2; n <= 1000; n++ {
		if place(n) != place(n-1) {
			changed++
		}
	}
	if changed >= 10 {
		t.Errorf("%d places change", changed)
	}
	wants(t, place(21)+"; "+place(22), "more than 5 others; behind more than 20 others")
}

func TestAGateHasItsArtifactsOnceAndHowToAnswer(t *testing.T) {
	t.Parallel()
	v := view(run.Waiting, func(v *desk.View) {
		v.Wait = &desk.Wait{
			Gate: "pre_pr", Commit: "0123456789abcdef", Words: "TRANSCRIPT", Dir: "/var/PRIVATE",
			Summary: "The branch has moved.\nApproving pushes it.\n# Report\n\nAll is we…",
		}
	})
	artifacts := []Artifact{{Name: "report.md", Text: "# Report\n\nAll is well in /home/ann.\n"}, {Name: "x", Unreadable: true}}
	got := Wait(v, Showing{Artifacts: artifacts}, public)
	wants(t, got, "`pre_pr` gate", "> The branch has moved.\n> Approving pushes it.\n> ```", "> All is well in [local path].",
		"`/factory approve 0123456`", "`/factory changes <what>`", "`/factory cancel`", "`x` cannot be read")
	lacks(t, got, "TRANSCRIPT", "PRIVATE", "All is we…", "cut to fit")
	lacks(t, Wait(v, Showing{Unheard: true}, public), "/factory")
}

func TestLongArtifactsShareAComment(t *testing.T) {
	t.Parallel()
	v := view(run.Waiting, func(v *desk.View) { v.Wait = &desk.Wait{Gate: "brief"} })
	got := Wait(v, Showing{Artifacts: []Artifact{
		{Name: "a.md", Text: strings.Repeat("@a &#1 <!-- and more words\n", 10_000)},
		{Name: "b.md", Text: strings.Repeat("b", 200_000)},
		{Name: "c.json", Text: strings.Repeat("c\n", 2000) + "END"},
	}}, public)
	if w := weight(got); w > maxComment || w < maxComment-1000 {
		t.Errorf("it weighs %d, want just under %d", w, maxComment)
	}
	wants(t, got[:1000], "/factory approve`", "`a.md`, **cut to fit**")
	if !strings.Contains(got, "`b.md`, **cut to fit**") || !strings.HasSuffix(got, "> END\n> "+fence) {
		t.Error("the second is not cut, or the third is")
	}
}

func TestAResultSaysWhatToDoAndNothingOfTheMachine(t *testing.T) {
	t.Parallel()
	const operator = "`feature-factory result ff-0123abcd` shows why"
	for _, test := range []struct {
		v    desk.View
		want []string
	}{
		{desk.View{Outcome: run.Completed, PRURL: link, Reason: "cleanup PRIVATE"}, []string{link, "`/factory revise <text>`"}},
		{
			desk.View{Outcome: run.Blocked, Reason: "no schema. Its last words: a\nPRIVATE", Fixes: []string{"Add one"}, Retriable: true},
			[]string{"> no schema\n", "> - Add one", "`/factory retry`"},
		},
		{desk.View{Outcome: run.Failed, Reason: "PRIVATE", Resumable: true}, []string{operator, "mended, comment `/factory resume`"}},
		{desk.View{Outcome: run.Failed, Reason: "the story gate was skipped", Ungated: true, Resumable: true},
			[]string{"was skipped", "To accept that"}},
		{desk.View{Outcome: run.NeedsHuman, Reason: "publishing identity PRIVATE"}, []string{operator}},
		{desk.View{Outcome: run.NeedsHuman, Reason: "PRIVATE", Remedy: "PRIVATE"}, []string{operator}},
		{desk.View{Outcome: run.NeedsHuman, Reason: "PRIVATE", Pull: &desk.Pull{Trouble: "PRIVATE"}}, []string{operator}},
		{desk.View{Outcome: run.NeedsHuman, Reason: "PRIVATE", Revision: &desk.Revision{}}, []string{operator, "Nothing was pushed"}},
		{
			desk.View{Outcome: run.NeedsHuman, Reason: "CI: its revision ff-00000002 ended failed: PRIVATE", Pull: &desk.Pull{}},
			[]string{"ended failed\n", "`/factory resume` here"},
		},
		{desk.View{Outcome: run.Blocked, Reason: "PRIVATE", After: []string{"ff-1"}, Awaits: []desk.Awaited{{ID: "ff-1"}}},
			[]string{"the merge of the pull request of run `ff-1`"}},
		{desk.View{Outcome: run.OutOfBudget, Reason: "it has used its $5.00", Resumable: true}, []string{"$5.00", "a new budget"}},
	} {
		test.v.ID = id
		test.v.State = run.Ended
		test.v.Sandbox = "/var/PRIVATE"
		got := Result(test.v, public)
		wants(t, got, test.want...)
		lacks(t, got+Status(test.v, public)+Joined(test.v, public), "PRIVATE")
	}
}

func TestFooterNamesTheAskerWithoutAMention(t *testing.T) {
	t.Parallel()
	for want, asker := range map[string]run.Principal{
		"`ann`": run.Writer("ann"), "the peer `codex`": {Name: "codex"}, "the operator": {},
	} {
		v := desk.View{ID: id, State: run.Ended, Asker: asker.String(), Total: desk.Amounts{Cost: 2}}
		got := Footer(v, Revisions{Count: 1, Spend: queue.Spend{Cost: 0.5}}, public)
		wants(t, got, "`"+id+"`", "which "+want+" asked for", "Cost: $2.50, with 1 revision.")
	}
	issue := run.Issue{Repo: "me/shop", Number: 4}
	wants(t, Closes(issue, "me/shop")+"; "+Closes(issue, "acme/shop"), "Closes #4; Closes me/shop#4")
}

func TestJoined(t *testing.T) {
	t.Parallel()
	live := view(run.Working, func(*desk.View) {})
	wants(t, Joined(live, public), id, "no second run")
	done := view(run.Ended, func(v *desk.View) {
		v.Outcome = run.Completed
		v.PRURL = link
	})
	wants(t, Joined(done, public), "has completed", "Nothing new was started", link)
}

func TestRefusalSpellsItsAdviceForGitHub(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"It has ended. To go on: resume " + id + " [<text>]":    "> It has ended. To go on: /factory resume [<text>]\n",
		"See: result " + id + ". Or: retry " + id:               "See: /factory status. Or: /factory retry\n",
		"Read `diff " + id + "`: approve " + id + " 0123456":    "Read `feature-factory diff " + id + "`: /factory approve 0123456\n",
		"To change it: revise " + id + " <text>":                "goes on the pull request",
		id + " is in /home/ann. Its last words: the transcript": "> " + id + " is in [local path]\n",
	} {
		wants(t, Refusal(text, public), want)
	}
}

// everyComment returns each kind of comment, with text wherever other people or models have a say.
func everyComment(text string) []string {
	v := desk.View{
		ID: id, Asker: text, Title: text, Phase: "build", Detail: text, PRURL: text, Reason: text, Fixes: []string{text},
		Outcome: run.Blocked, WhyQueued: queue.Blocked, BlockedBy: []string{text}, Reviewer: text,
		Pull: &desk.Pull{Checks: pull.Red, Failed: []string{text}, Review: pull.Asked},
	}
	comments := []string{Refusal(text, public), Footer(v, Revisions{}, public), Joined(v, public)}
	for _, v.State = range []run.State{run.Queued, run.Following, run.Ended} {
		comments = append(comments, Status(v, public))
	}
	comments = append(comments, Result(v, public))
	v.Revision = &desk.Revision{Pushed: "0123456", Summary: text}
	comments = append(comments, Result(v, public))
	for _, gate := range []string{"", run.PushGate, text} {
		v.Wait = &desk.Wait{Gate: gate, Words: text, Summary: text + "!"}
		artifacts := []Artifact{{Name: text, Text: text}, {Name: "a.diff", Text: text}}
		comments = append(comments, Wait(v, Showing{Artifacts: artifacts}, public))
	}
	return comments
}

func TestQuotedTextStaysQuoted(t *testing.T) {
	t.Parallel()
	pieces := []string{
		"\n", "\r", "\r\n", "\u2028", " ", "    ", "\t", "`", "```", strings.Repeat("`", 300), "~~~", "\\", "> ", "\x1b[0m", "\xff",
		"![EVIL](https://example.com/a.png)", "<img src=EVIL>", "<!-- EVIL", "**EVIL**", "# EVIL", "/factory approve EVIL",
		"/home/ann", strings.Repeat("EVIL ", 30),
	}
	rapid.Check(t, func(t *rapid.T) {
		wantQuoted(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(t, "pieces"), ""))
	})
}

func FuzzQuotedTextStaysQuoted(f *testing.F) {
	for _, seed := range []string{"", "``````\n", "\r> ", "\\`", "\x1b]8;;", "<!--", "resume ff-3f9a2c1d", "\u2028/factory "} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) { wantQuoted(t, before+" **EVIL** "+after) })
}

// wantQuoted renders each kind of comment with that text in it, and checks that none of the text has got out.
func wantQuoted(t rapid.TB, text string) {
	t.Helper()
	parse := parser.New(parser.WithExtensions(extension.NewGFMParser()))
	render := html.New(html.WithExtensions(extension.NewTaskListItemHTMLRenderer()))
	for _, comment := range everyComment(text) {
		var page strings.Builder
		source := []byte(comment + "\n\nLAST")
		if err := render.Render(&page, source, parse.Parse(source)); err != nil {
			t.Fatal(err)
		}
		if problem := escapeIn(comment, page.String()); problem != "" {
			t.Fatalf("%s in:\n%s\n\n%s", problem, comment, page.String())
		}
	}
}

// escapeIn says how quoted text has got out of a comment, whose rendering is page, or returns "".
func escapeIn(comment, page string) string {
	for _, bad := range []string{"\n/", "\r", "\x1b", "/home/ann"} {
		if strings.Contains("\n"+comment, bad) {
			return fmt.Sprintf("there is a %q", bad)
		}
	}
	for part := range strings.SplitSeq(page, "</code>") {
		outside, _, _ := strings.Cut(part, "<code")
		if strings.Contains(outside, "EVIL") || strings.Contains(outside, "<!--") {
			return "text is outside code"
		}
	}
	if !strings.HasSuffix(page, "<p>LAST</p>\n") {
		return "a quotation is left open"
	}
	return ""
}
