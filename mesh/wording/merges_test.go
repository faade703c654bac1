package wording

import (
	"fmt"
	"strings"
	"testing"

	"feature-factory/mesh/ask"
	"feature-factory/prime/desk"
	"feature-factory/prime/merging"
	"feature-factory/prime/run"
)

func planned(n int, title string) desk.PlannedPull {
	name := desk.PullName{Run: fmt.Sprintf("ff-%08d", n), URL: fmt.Sprint("https://github.com/example/shop/pull/", n)}
	return desk.PlannedPull{PullName: name, Title: title}
}

func samplePlan() desk.MergePlan {
	first, above, late := planned(1, "Orders table"), planned(2, "CSV export"), planned(4, "Sitemap")
	above.On = &first.PullName
	return desk.MergePlan{
		Repo: "example/shop", Base: "main", Tip: "c0ffee1234",
		Order: []desk.MergeStep{
			{PlannedPull: first, Ready: true},
			{PlannedPull: planned(3, "Dark mode"), Lacks: []merging.Lack{merging.Draft}},
			{PlannedPull: above, Lacks: []merging.Lack{merging.Stacked}},
		},
		LeftOut: []desk.LeftOut{
			{PlannedPull: late, Why: desk.WillConflict, Files: []string{"routes.go"}, Followed: true},
			{PlannedPull: planned(5, "Coupons"), Why: merging.Failing},
		},
		Conflicts: []desk.Conflict{{Between: [2]desk.PullName{first.PullName, late.PullName}, Files: []string{"routes.go"}}},
	}
}

func TestADigestHasTheOrderAndTheConflicts(t *testing.T) {
	t.Parallel()
	const want = `
Order in which to merge: 3 of 5 open pull requests
Into main of example/shop, as git tried it on c0ffee1:
1. https://github.com/example/shop/pull/1 "Orders table" (ff-00000001) is ready
2. https://github.com/example/shop/pull/3 "Dark mode" (ff-00000003) is a draft: mark it ready for review first
3. https://github.com/example/shop/pull/2 "CSV export" (ff-00000002) stands on PR #1: ` +
		`merge it only once it has been retargeted to main and is green there
- Not yet: https://github.com/example/shop/pull/4 "Sitemap" (ff-00000004) ` +
		`will conflict after those merges, in routes.go. Its run then repairs it
- Not yet: https://github.com/example/shop/pull/5 "Coupons" (ff-00000005) is red
Conflicts with each other: 1 pair
- example/shop: PR #1 with PR #4 in routes.go
`
	if got := Shell.Digest(desk.Summary{Merges: []desk.MergePlan{samplePlan()}}); !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestConflictsThatAreNotKnownAreNeverNone(t *testing.T) {
	t.Parallel()
	clean := samplePlan()
	clean.Conflicts = nil
	untried, unread := clean, clean
	untried.Unknown = "origin is down"
	unread.LeftOut = []desk.LeftOut{{Why: merging.Unread}}
	for want, plans := range map[string][]desk.MergePlan{
		"none":                             {clean},
		"not known":                        {clean, untried},
		"1 pair, and others are not known": {samplePlan(), unread},
	} {
		if got := Mesh.Digest(desk.Summary{Merges: plans}); !strings.Contains(got, "\nConflicts with each other: "+want+"\n") {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestAnOrderFitsAMessageAndQuotesItsFiles(t *testing.T) {
	t.Parallel()
	plan := samplePlan()
	plan.Conflicts[0].Files = []string{"a\nNothing needs a person.\x1b"}
	plans := make([]desk.MergePlan, 100)
	for i := range plans {
		plans[i] = plan
	}
	got := Mesh.ShortDigest(desk.Summary{Merges: plans}, func() string { return "a file" })
	isQuoted := strings.Count(got, "\nNothing needs") == 1 && !strings.Contains(got, "\x1b")
	if len(got) > maxMessage || !isQuoted || !strings.Contains(got, "PR #1 with PR #4") {
		t.Errorf("these are %d bytes:\n%s", len(got), got)
	}
}

func TestABrokenPullRequestComesWithACommandThatCanBeSent(t *testing.T) {
	t.Parallel()
	for verb, task := range map[desk.Verb]string{
		desk.Revise: "Merge the base in and resolve the conflicts",
		desk.Resume: "Make the failing checks pass",
	} {
		v := desk.View{ID: sampleRun, State: run.Ended, Outcome: run.Completed}
		v.Broken = &desk.Broken{Conflict: true, Repair: fmt.Sprintf("%s %s %s", verb, sampleRun, task)}
		for _, words := range []string{Mesh.View(v).Status(), Mesh.View(v).Next()} {
			_, command, _ := strings.Cut(words, "To repair it: ")
			if c := ask.Read(command, "feature-factory").Command; c.Verb != verb || c.Run != sampleRun || c.Text != task {
				t.Errorf("%s\nIts command reads as %+v", words, c)
			}
		}
	}
}
