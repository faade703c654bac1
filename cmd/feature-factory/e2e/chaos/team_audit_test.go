package chaos

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

// The faults of the door on GitHub, besides [badComment] and [unasked].
const (
	badStart    = "starts lost or doubled"
	badCommand  = "commands lost or doubled"
	obeyed      = "strangers obeyed or answered"
	wrongStatus = "status comments wrong at the end"
)

var teamFaultKinds = []string{badStart, badCommand, obeyed, wrongStatus}

// liveHeadline matches the headline of the status comment of a run that has not ended.
var liveHeadline = regexp.MustCompile("` (is (queued|starting|working)|waits at)")

// outcomeWords has how a headline words each outcome that a run can have here.
var outcomeWords = map[string]string{
	"completed": "has completed", "cancelled": "was cancelled", "failed": "has failed",
	"out-of-budget": "has used up its budget", "needs-human": "needs a person",
}

// runsOf returns the runs of an issue, from whichever door.
func runsOf(issue *githubsim.Issue, runs []rig.Run) []rig.Run {
	ids := []string{fmt.Sprint(issue.Number), fmt.Sprint("issue-", issue.Number)}
	return slices.DeleteFunc(slices.Clone(runs), func(r rig.Run) bool { return !slices.Contains(ids, r.FactoryID) })
}

// issues returns those of the spenders, and then those of the stories.
func (tr *trial) issues() (issues []*githubsim.Issue) {
	for i := range len(tr.works) + len(tr.stories) {
		issues = append(issues, tr.Hosted.Issue(i+1))
	}
	return issues
}

// awaitWrites waits until GitHub has all that the ended runs are owed, or for longer than that can take.
func (tr *trial) awaitWrites() {
	runs := tr.List()
	began := time.Now()
	tr.tryFor(rig.Patience, 250*time.Millisecond, func() bool {
		unseen := func(s *story) bool { return s.isTold() && len(s.unacknowledged()) > 0 }
		lags := func(issue *githubsim.Issue) bool { return len(tr.lacks(issue, runsOf(issue, runs))) > 0 }
		return !slices.ContainsFunc(tr.stories, unseen) && !slices.ContainsFunc(tr.issues(), lags)
	})
	tr.TB.Logf("waited %v after the last result for what GitHub was still owed", time.Since(began).Round(time.Second))
}

// lacks returns, by its kind of fault, what GitHub does not say of the end of an issue's run.
func (tr *trial) lacks(issue *githubsim.Issue, runs []rig.Run) map[string]string {
	if len(runs) != 1 {
		return nil
	}
	r := runs[0]
	tellsEnd := func(p rig.Post) bool {
		return strings.HasPrefix(p.Headline, fmt.Sprintf("Run `%s` %s", r.ID, outcomeWords[r.Outcome])) &&
			outcomeWords[r.Outcome] != "" && strings.Contains(p.Text, r.PRURL)
	}
	lacks := map[string]string{}
	if results := rig.Posts(issue, rig.ResultPost); len(results) == 0 || !tellsEnd(results[len(results)-1]) {
		lacks[badComment] = fmt.Sprintf("%s is %s, and its results are %+v", r.ID, r.Outcome, results)
	}
	if !*chaosEdits {
		return lacks
	}
	statuses := rig.Posts(issue, rig.StatusPost)
	cost := fmt.Sprintf("Cost: $%.2f.", r.Total.Cost)
	if len(statuses) == 0 || !tellsEnd(statuses[0]) || r.Total.Cost > 0 && !strings.Contains(statuses[0].Text, cost) {
		lacks[wrongStatus] = fmt.Sprintf("%s is %s, with %q, and its status is %+v", r.ID, r.Outcome, cost, statuses)
	}
	if r.PRURL != "" && strings.HasPrefix(r.FactoryID, "issue-") {
		if body := tr.Pull(tr.TB, r.PRURL).Body(); strings.Count(body, fmt.Sprintf("Closes #%d\n", issue.Number)) != 1 {
			lacks[badComment] = fmt.Sprintf("%s must close its issue once, and has the body %q", r.PRURL, body)
		}
	}
	return lacks
}

// checkTeam compares each issue with what its people did, and with what became of its run.
func (tr *trial) checkTeam(v *audit, runs []rig.Run, ledger []primesim.Entry) {
	for _, issue := range tr.issues() {
		for kind, what := range tr.lacks(issue, runsOf(issue, runs)) {
			tr.fault(v, kind, "#%d: %s", issue.Number, what)
		}
		markers := map[string]bool{}
		for _, post := range rig.Posts(issue) {
			if markers[post.Marker] {
				tr.fault(v, badComment, "#%d has this twice: %s", issue.Number, post.Headline)
			}
			markers[post.Marker] = true
		}
		if statuses := rig.Posts(issue, rig.StatusPost); len(statuses) > 1 {
			tr.fault(v, badComment, "#%d has the status comments %+v", issue.Number, statuses)
		}
	}
	for _, s := range tr.stories {
		if !s.isTold() {
			tr.fault(v, lost, "#%d, %s, has no result, and its comments are %+v", s.issue.Number, s.name, s.issue.Comments())
			continue
		}
		isOthers := func(e primesim.Entry) bool { return e.FactoryID != s.factoryID() }
		s.check(v, runsOf(s.issue, runs), slices.DeleteFunc(slices.Clone(ledger), isOthers))
	}
}

// unacknowledged returns the writers' asks that have no reaction.
func (s *story) unacknowledged() (asks []string) {
	if s.labelled && len(s.issue.Reactions()) == 0 {
		asks = append(asks, "the label")
	}
	for _, c := range s.issue.Comments() {
		if slices.Contains(s.commands, c.ID) && len(c.Reactions) == 0 {
			asks = append(asks, c.Body)
		}
	}
	return asks
}

// check audits one story. The ledger has only the entries of its driver.
func (s *story) check(v *audit, runs []rig.Run, ledger []primesim.Entry) {
	v.commands += len(s.commands)
	v.heckles += len(s.heckles)
	v.deletions += s.deletions
	s.checkStranger(v, ledger)
	if s.outcome == "" {
		if len(runs) > 0 || len(rig.Posts(s.issue)) > 0 || len(s.issue.Reactions()) > 0 {
			s.fault(v, obeyed, "#%d has the runs %+v and the comments %+v", s.issue.Number, runs, rig.Posts(s.issue))
		}
		return
	}
	if len(runs) != 1 {
		s.fault(v, badStart, "#%d has the runs %+v", s.issue.Number, runs)
		return
	}
	if asks := s.unacknowledged(); len(asks) > 0 {
		s.fault(v, badCommand, "#%d has no reaction to %q", s.issue.Number, asks)
	}
	s.checkDriver(v, runs[0], ledger)

	r := runs[0]
	v.outcomes[r.Outcome]++
	v.plots[s.name+" "+r.Outcome]++
	if r.Outcome != s.outcome {
		// The rest of the story has then not happened, and its last command may have been refused.
		if !s.mayHaveFailed(r, ledger) {
			s.fault(v, falseOutcome, "#%d was %s, but %s is %s: %s", s.issue.Number, s.name, r.ID, r.Outcome, r.Reason)
		}
		return
	}
	s.checkPosts(v)
	if s.steered {
		if n := s.timesTold(ledger, steering); n != 1 {
			s.fault(v, badCommand, "the driver of #%d has its steer %d times", s.issue.Number, n)
		}
	}
}

// mayHaveFailed reports whether a run was killed once too often, or its driver could not publish while GitHub was down.
func (s *story) mayHaveFailed(r rig.Run, ledger []primesim.Entry) bool {
	metOutage := func(e primesim.Entry) bool { return e.Kind == primesim.Idle && strings.Contains(e.Text, " 503 ") }
	return r.Outcome == "failed" && (killedTooOften(s.ledger, r.ID) || slices.ContainsFunc(ledger, metOutage))
}

func (s *story) checkStranger(v *audit, ledger []primesim.Entry) {
	for _, c := range s.issue.CommentsBy(stranger) {
		if len(c.Reactions) > 0 {
			s.fault(v, obeyed, "#%d has a reaction to %q", s.issue.Number, c.Body)
		}
	}
	if slices.ContainsFunc(ledger, func(e primesim.Entry) bool { return strings.Contains(e.Text, strangersWords) }) {
		s.fault(v, obeyed, "the driver of #%d was steered", s.issue.Number)
	}
}

// checkDriver checks that one driver did the work, that nothing prompted it in vain, and that each gate waited for its answer.
func (s *story) checkDriver(v *audit, r rig.Run, ledger []primesim.Entry) {
	for _, e := range ledger {
		gate, decides := strings.CutSuffix(e.Step, "-gate")
		approved, isApproved := s.approvals[gate]
		switch {
		case e.Kind == primesim.SecondDriver || e.Kind == primesim.Prompt && rig.RunOf(e) != r.ID:
			s.fault(v, secondDriver, "#%d: worker %d of %s", s.issue.Number, e.PID, rig.RunOf(e))
		case e.Waste == "ended":
			s.fault(v, lateSpend, "#%d: %s at %s: %.80q", s.issue.Number, e.Kind, e.Time.Format(time.StampMilli), e.Text)
		case e.Waste != "":
			s.fault(v, unasked, "#%d: %s at %s: %.80q", s.issue.Number, e.Kind, e.Time.Format(time.StampMilli), e.Text)
		case e.Kind == primesim.RunWrite && decides && len(s.gates) > 0 && (!isApproved || e.Time.Before(approved)):
			s.fault(v, unasked, "#%d: no writer had approved its %s", s.issue.Number, gate)
		}
	}
}

// checkPosts checks that a story which went as planned has just the new comments that it calls for.
func (s *story) checkPosts(v *audit) {
	var want, got []string
	for _, gate := range s.gates {
		want = append(want, "waits at the `"+gate+"` gate")
	}
	want = append(want, slices.Repeat([]string{"has this work already"}, s.replies)...)
	want = append(want, outcomeWords[s.outcome])
	for _, post := range rig.Posts(s.issue, rig.WaitPost, rig.ReplyPost, rig.ResultPost) {
		got = append(got, post.Text)
	}
	if !slices.EqualFunc(got, want, strings.Contains) {
		s.fault(v, badComment, "#%d has %.200q, want %q", s.issue.Number, got, want)
	}
}

// timesTold counts a text in a driver's session files. The ledger will not do, since a kill can lose a prompt that it shows.
func (tr *trial) timesTold(ledger []primesim.Entry, text string) (count int) {
	files := map[string]bool{}
	for _, e := range ledger {
		if e.SessionFile != "" {
			files[e.SessionFile] = true
		}
	}
	for file := range files {
		transcript, err := os.ReadFile(file)
		rig.Must(tr.TB, err)
		count += strings.Count(string(transcript), text)
	}
	return count
}

// happenedOnGitHub counts the things without which the trial would prove nothing. A short trial tells each plot
// only once, and that run may be killed too often.
func (tr *trial) happenedOnGitHub(v *audit) map[string]int {
	happened := map[string]int{
		"completed run": v.outcomes["completed"], "cancelled run": v.outcomes["cancelled"],
		"run caught by a kill": len(tr.caught), "command of a writer": v.commands,
	}
	if len(tr.stories) < 3*len(plots) {
		return happened
	}
	happened["deleted status comment"] = v.deletions
	for _, p := range plots {
		if p.outcome != "" {
			happened["issue that was "+p.name+" as planned"] = v.plots[p.name+" "+p.outcome]
		}
	}
	return happened
}
