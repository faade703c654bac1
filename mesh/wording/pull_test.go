package wording

import (
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/profiles"
)

// pullMessages words a run that follows its pull request, and a revision.
func pullMessages(x texts, view func(run.State, func(*run.Run)) View) map[string]string {
	const head, earlier = "c0ffee1234567", "decade1234567"
	red := pull.Checks{Color: pull.Red, Failed: []pull.Failure{{Name: x.name}}}
	followed := func(state run.State, outcome run.Outcome, change func(*run.Run, *pull.State)) View {
		return view(state, func(r *run.Run) {
			r.Profile.Follow.Until = profiles.UntilGreen
			r.End.Outcome = outcome
			s := pull.State{Status: pull.Open, Head: head, Rounds: 1, Checks: pull.Checks{Color: pull.Green, Passed: 3, Tested: true}}
			change(r, &s)
			runtest.Follow(r, func(f *run.Follower) {
				f.Skill.Status = factory.Completed
				f.Skill.PRURL = x.url
				f.Skill.Dir = "/src/shop/.factory/shop-42"
				f.Since = time.Unix(1e9, 0)
				f.Revisions = 1
				f.Cost = 0.8
				f.Pull = s
			})
		})
	}
	reviewed := func(state run.State, outcome run.Outcome, verdict pull.ReviewState, at string) View {
		return followed(state, outcome, func(r *run.Run, s *pull.State) {
			r.Profile.Follow.Reviewer = x.name
			s.Review = pull.Review{State: verdict, Head: at}
			r.Wait.Words = x.fix
		})
	}
	revision := func(state run.State, outcome run.Outcome, change func(*run.Run, *run.Revision)) View {
		return view(state, func(r *run.Run) {
			r.End.Outcome = outcome
			v := run.Revision{
				Parent:    "ff-0badc0de",
				Pull:      run.PullRef{URL: x.url, Branch: r.PullRef().Branch},
				Stage:     run.Checking,
				Summary:   x.fix,
				Candidate: run.Candidate{Head: head, Stat: "2 files changed", Verified: true},
			}
			change(r, &v)
			r.Kind = v
		})
	}
	asItIs := func(*run.Run, *run.Revision) {}
	gate := revision(run.Waiting, "", func(r *run.Run, _ *run.Revision) {
		r.Wait = run.Wait{
			Presentation: factory.Presentation{
				Gate: run.PushGate, Summary: x.summary, Artifacts: []string{run.DiffArtifact},
			}, Words: x.fix,
		}
	})
	gate.Wait.Dir = "/state/runs/" + sampleRun
	moved := followed(run.Ended, run.Completed, func(*run.Run, *pull.State) {})
	revising := followed(run.Ended, run.Completed, func(*run.Run, *pull.State) {})
	moved.Pull.MovedBy = "ff-0badc0de"
	revising.Pull.Revising = "ff-0badc0de"
	asked := reviewed(run.Following, "", pull.Asked, head)
	asked.Pull.Pushers = []string{"ff-0badc0de"}
	return map[string]string{
		"followed, then moved":    moved.Status(),
		"followed, then revising": revising.Status(),
		"following, pending": followed(run.Following, "", func(_ *run.Run, s *pull.State) {
			s.Checks = pull.Checks{Color: pull.Pending, Passed: 2, Running: []string{x.name}, Missing: []string{"deploy"}}
			s.Feedback.Reviews = map[string]string{"lead": "APPROVED", x.name: "CHANGES_REQUESTED"}
		}).Status(),
		"following, revised": followed(run.Following, "", func(r *run.Run, _ *pull.State) {
			runtest.Follow(r, func(f *run.Follower) { f.Revising = "ff-0badc0de" })
		}).Status(),
		"following, blind": followed(run.Following, "", func(_ *run.Run, s *pull.State) { s.Trouble = x.reason }).Status(),
		"followed to green": followed(run.Ended, run.Completed,
			func(_ *run.Run, s *pull.State) { s.Checks.Partial = true }).Result(""),
		"followed to merged": followed(run.Ended, run.Completed,
			func(_ *run.Run, s *pull.State) { s.Status = pull.Merged }).Result(""),
		"followed to closed": followed(run.Ended, run.Cancelled, func(r *run.Run, s *pull.State) {
			r.End.Reason = x.reason
			s.Status = pull.Closed
		}).Result(""),
		"followed to red": followed(run.Ended, run.NeedsHuman, func(r *run.Run, s *pull.State) {
			r.End.Reason = x.reason
			s.Checks = red
			s.Rounds = 3
		}).Result(""),
		"followed to a build": followed(run.Ended, run.Completed,
			func(_ *run.Run, s *pull.State) { s.Checks.Tested = false }).Result(""),
		"followed to a person": followed(run.Ended, run.NeedsHuman, func(r *run.Run, s *pull.State) {
			r.End.Reason = "it is not green: " + x.reason
			s.Checks = pull.Checks{Color: pull.Stuck, Why: x.reason}
		}).Result(""),

		"review, asked":    asked.ReviewQuestion(),
		"review, outdated": reviewed(run.Ended, run.Completed, pull.Approved, earlier).Result(""),
		"review, silent":   reviewed(run.Ended, run.Completed, pull.Silent, head).Result(""),

		"revision, working":   revision(run.Working, "", asItIs).Status(),
		"revision, unchanged": revision(run.Ended, run.Completed, asItIs).Result(""),
		"revision, pushed": revision(run.Ended, run.Completed, func(_ *run.Run, v *run.Revision) {
			v.Pushed = true
			v.Verified = false
		}).Result(""),
		"revision, too late": revision(run.Ended, run.Cancelled, func(r *run.Run, v *run.Revision) {
			r.End.Reason = x.reason
			v.Pushed = true
		}).Result(""),
		"revision, failed": revision(run.Ended, run.NeedsHuman,
			func(r *run.Run, _ *run.Revision) { r.End.Reason = x.reason }).Result(""),
		"revision, gate": gate.Question(),

		"revision, with caveats": revision(run.Ended, run.Completed, func(_ *run.Run, v *run.Revision) {
			v.Pushed = true
			v.Verified = false
			v.VerifyUnavailable = true
			v.Unsigned = true
		}).Result(""),
	}
}
