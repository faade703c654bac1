package supervisor_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/stats"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// watchesOften has the service read the pull requests of ended runs many times a second.
func watchesOften(cfg *supervisor.Config) { cfg.Rules.Pull.Quiet = 200 * time.Millisecond }

// statsOnce returns the stats of all time, once they are as wanted.
func (h *hosted) statsOnce(are func(stats.Figures) bool) (report stats.Report) {
	h.t.Helper()
	h.eventually(func() bool {
		report = *h.do(desk.Command{Verb: desk.Stats, Text: "2000-01-01"}).Stats
		return are(report.Total)
	})
	return report
}

func commitsAreRead(f stats.Figures) bool { return f.Merged == 1 && f.Unaided.Unknown == 0 }

// commitLater has someone add a commit to the pull request, dated so that it is surely after the driver's.
func (h *hosted) commitLater(author string) {
	h.t.Helper()
	dir := h.t.TempDir()
	h.git(dir, "clone", "--quiet", "--template=", "--branch", branch, h.origin, ".")
	commit := exec.Command("git", "-C", dir, "-c", "user.name="+author, "-c", "user.email=a@example.invalid",
		"commit", "--allow-empty", "-m", "Tidy up")
	commit.Env = []string{"PATH=" + os.Getenv("PATH"), fmt.Sprintf("GIT_COMMITTER_DATE=@%d +0000", h.clock.Now().Unix()+60)}
	must(h.t, commit.Run())
	h.git(dir, "push", "origin", branch)
}

func TestStatsLearnWhatHappensAfterARunHasEnded(t *testing.T) {
	t.Parallel()
	for author, want := range map[string]stats.Share{"": {Yes: 1}, "tidy[bot]": {Yes: 1}, "maintainer": {No: 1}} {
		t.Run("with a commit by "+author, func(t *testing.T) {
			h := newHosted(t, hosting{CI: passing}, watchesOften)
			id := h.opened()
			h.statsOnce(func(f stats.Figures) bool { return f.Open == 1 && f.GreenAtFirst.Yes == 1 && f.ToGreen.Count == 1 })
			h.site.Pull(1).Close()
			h.statsOnce(func(f stats.Figures) bool { return f.Closed == 1 })
			h.site.Pull(1).Reopen()
			if author != "" {
				h.commitLater(author)
			}
			h.merge()
			before := h.statsOnce(commitsAreRead)
			if before.Total.Unaided != want || before.Costliest[0].Run != id || before.ByModel[0].Name == "" {
				t.Errorf("got %+v", before)
			}

			h.do(desk.Command{Verb: desk.Clean, Run: id})
			h.restart()
			if after := h.statsOnce(commitsAreRead); after.Total.Counts != before.Total.Counts {
				t.Errorf("after a clean and a restart: %+v", after.Total)
			}
			if got := len(h.requests("/pulls/1/commits")); got != 1 {
				t.Errorf("the commits were read %d times", got)
			}
		})
	}
}

func TestStatsChargeARepairToItsPullRequest(t *testing.T) {
	// Its commit is dated after the first driver's, so only the revision's own record tells it from a person's.
	mends := sim.Rule{Run: `export GIT_COMMITTER_DATE="@$(($(date +%s) + 60)) +0000"; ` + sim.Commit("fix.txt", "2\n")}
	h := newHosted(t, hosting{CI: redWithout("fix.txt"), Play: revisers(mends)}, watchesOften)
	id := h.follows(profiles.UntilMerged, awaitsMerge)
	h.merge()
	cost := h.ends(id, run.Completed, "").Spend.Used.Cost + h.revisions(id)[0].Spend.Used.Cost

	f := h.statsOnce(commitsAreRead).Total
	if f.Tickets != 1 || f.Revisions != 1 || f.GreenAtFirst.No != 1 || f.Unaided.Yes != 1 || f.ToGreen.Count != 1 {
		t.Errorf("got %+v", f)
	}
	if f.Parts.Revisions == 0 || fmt.Sprintf("%.4f", f.PerMerge.Dollars()) != fmt.Sprintf("%.4f", cost) {
		t.Errorf("the merge has cost %v, want %v: %+v", f.PerMerge, cost, f.Parts)
	}
}

func TestStatsLearnOfAMergeThatComesMonthsLater(t *testing.T) {
	h := newHosted(t, hosting{CI: passing}, watchesOften)
	id := h.opened()
	h.whileDown(func() {
		h.merge()
		h.clock.Skip(90 * 24 * time.Hour)
	})
	if f := h.statsOnce(commitsAreRead).Total; f.Unaided.Yes != 1 || h.now(id).History.Status != pull.Merged {
		t.Errorf("got %+v", f)
	}
}

func TestStatsAskGitHubNothing(t *testing.T) {
	h := newHosted(t, hosting{CI: passing})
	h.opened()
	before := len(h.hub.Requests())
	f := h.do(desk.Command{Verb: desk.Stats}).Stats.Total
	if sent := len(h.hub.Requests()) - before; sent > 0 || f.Unread != 1 || f.GreenAtFirst.Unknown != 1 || f.PerMerge != nil {
		t.Errorf("after %d requests: %+v", sent, f)
	}
}
