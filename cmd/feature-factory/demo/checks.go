package demo

import (
	"context"
	"os/exec"
	"time"

	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/run"
)

const (
	changelog = "CHANGELOG.md"
	complaint = "this change has no entry in " + changelog
)

// repair is what the simulated model does, and only if it is shown the failed check's log.
var repair = primesim.Rule{
	When: complaint,
	Run:  primesim.Commit(changelog, "- Orders can be exported as CSV.\n"),
	Say:  "DONE: added the entry that the changelog check asks for",
}

// checkChangelog is the simulated CI. It fails a pull request's head for as long as that lacks a changelog.
func checkChangelog(b githubsim.Build) []githubsim.Job {
	check := githubsim.Job{Name: "changelog"}
	if !b.OnBase && !hasChangelog(b) {
		check.Conclusion = "failure"
		check.Log = complaint
	}
	return []githubsim.Job{{Name: "test"}, check}
}

func hasChangelog(b githubsim.Build) bool {
	cmd := exec.CommandContext(context.Background(), "git", "--git-dir", b.Dir, "cat-file", "-e", b.Commit+":"+changelog)
	return cmd.Run() == nil
}

// rules returns the usual rules, except that the pull request is polled as often as the model is called.
func rules(pace time.Duration) run.Rules {
	rules := run.DefaultRules()
	rules.Pull.Active = pace
	rules.Pull.Settle = pace
	return rules
}
