package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

// A released program's run is the bottom of the stack. The link above is a stranger's labelled issue, and is confined.
func TestALabelledLinkOnAReleasedRunOutlastsTheDailyCapAndASquash(t *testing.T) {
	t.Parallel()
	holds := []primesim.Mishap{holdAt("plan")}
	u := newUpgrade(t, rig.Release3, primesim.Script{Call: rig.CentCall, Plays: map[string]primesim.Play{
		"1":       {Publish: true, Mishaps: holds, Edits: []primesim.Edit{{Path: "spare.txt", Text: "spare\n"}}},
		"issue-2": {Publish: true, Mishaps: holds, Edits: []primesim.Edit{{Path: "spare.txt", Delete: true}}},
	}})
	h := hostForTeam(u.Rig)
	blocker := h.Hosted.OpenIssue(maintainer, "Add a spare", "")
	issue := h.Hosted.OpenIssue(customer, "Drop the spare", "Nobody uses it.")
	issue.BlockBy(blocker)
	u.startReleased()
	ask, _ := u.AskHeld("", "1")

	u.TurnConfinementOn()
	t.Cleanup(func() { u.KillMatching("feature-factory warden") })
	u.Service.Signal(syscall.SIGKILL)
	settings := rig.Labelled(u.Repo) + "\nprofiles: {default: {stack: true}}"
	u.Configure(settings)
	u.Start()
	h.AwaitPolling(t, 1)
	issue.Label(maintainer, rig.Label)
	u.Restart()
	u.Release("1")
	below := h.Pull(t, rig.Match(t, rig.AwaitAck(t, u.Alice, ask, ` completed: `), `https://\S+`))
	u.Await(primesim.Held, "issue-2")
	u.Output("revise", "1", "Add a note")

	u.Configure(settings + "\nmax_daily_cost: 0.01")
	rig.Eventually(t, "the link to stop at the cap", func() bool { return u.Status("#2").WhyQueued == "daily-cap" })
	merge, err := below.MergeAndDelete(githubsim.Squash)
	rig.Must(t, err)
	u.Release("issue-2")
	u.Configure(settings)

	above := h.Pull(t, rig.Match(t, rig.AwaitPost(t, issue, rig.ResultPost, 1).Text, `https://\S+/pull/\d+`))
	rig.Eventually(t, "the link to take main in", func() bool { return u.Origin.Contains(above.Head(), merge) })
	want := []string{"spare.txt"}
	for _, slice := range []string{"api", "store", "ui"} {
		want = append(want, fmt.Sprintf("src/issue-2/%s.md", slice))
	}
	if above.Base() != "main" || !slices.Equal(above.Files(), want) || u.Origin.Has(above.Head(), "spare.txt") {
		t.Errorf("it goes into %s, and shows %q", above.Base(), above.Files())
	}
	for _, post := range rig.Posts(issue) {
		wantNothingLocal(u.Rig, post.Text)
	}
	u.WantTidy()
}
