package pull

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feature-factory/profiles"
)

// A project is how one repository's CI is set up. Each field is a shape that real ones have.
type project struct {
	jenkins      bool // Its test is a status that takes 45 s to appear.
	requiresTest bool
	skipsDrafts  bool
	twins        bool // A push run is cancelled by its pull_request twin.
	experiment   bool // A job fails, and is allowed to.
	needsReview  bool // A check is red until someone approves.
	redNightly   bool // On the base, another workflow's job of the same name is red.
	outOfMoney   bool
}

// A scene is a pull request in a project, with what is really so.
type scene struct {
	project
	t     *rapid.T
	now   time.Time
	pull  Request
	state State

	pushed    time.Time
	broken    bool // The head fails the test.
	attempt   int
	labels    int // This many labels have each started a run that skips the test.
	queued    bool
	reopensAt time.Time

	comments Conversation
	resolved []int64
	requests map[string]bool // The comments with these ids ask us for something.
}

func (s *scene) push(broken bool) {
	s.pull.Head += "+"
	s.pushed = s.now
	s.broken = broken
	s.attempt = 1
	s.labels = 0
}

func (s *scene) testName() string {
	if s.jenkins {
		return "jenkins/test"
	}
	return "test"
}

// testState returns the state of the test on the head, or "" before it has appeared.
func (s *scene) testState() string {
	switch age := s.now.Sub(s.pushed); {
	case s.jenkins && age < 45*time.Second:
		return ""
	case !s.jenkins && s.skipsDrafts && s.pull.Draft:
		return "skipped"
	case !s.jenkins && s.outOfMoney:
		return "refused"
	case age < time.Minute:
		return "pending"
	case s.broken:
		return "failure"
	}
	return "success"
}

func newRun(id int64, workflow, event, state string, jobs ...Check) WorkflowRun {
	check := Check{ID: id, Name: workflow, State: state, Suite: id}
	return WorkflowRun{Check: check, Workflow: int64(len(workflow)), Event: event, Attempt: 1, Jobs: jobs}
}

func (s *scene) reports() (r Reports) {
	ci := newRun(10, "CI", "pull_request", "success", Check{Name: "lint", State: "success"})
	switch testState := s.testState(); {
	case testState == "":
	case s.jenkins:
		r.Statuses = append(r.Statuses, Check{Name: s.testName(), State: testState})
	case testState == "refused":
		ci.State = "failure"
		ci.Jobs = append(ci.Jobs, Check{Name: "test", State: "failure", Unstarted: true})
	case testState == "skipped":
		ci.Jobs = append(ci.Jobs, Check{Name: "test", State: testState})
	default:
		ci.State = testState
		ci.Attempt = s.attempt
		ci.Jobs = append(ci.Jobs, Check{Name: "test", State: testState})
	}
	labeler := newRun(1, "Labeler", "pull_request_target", "success", Check{Name: "label", State: "success"})
	r.Runs = []WorkflowRun{ci, labeler}
	if s.twins {
		r.Runs = append(r.Runs, newRun(9, "CI", "push", "cancelled", Check{Name: "lint", State: "cancelled"}))
	}
	if s.experiment {
		r.Runs = append(r.Runs, newRun(2, "Next", "pull_request", "success", Check{Name: "beta", State: "failure"}))
	}
	if s.needsReview {
		r.Statuses = append(r.Statuses, Check{Name: "approvals", State: "failure"})
	}
	for i := range s.labels {
		jobs := []Check{{Name: "lint", State: "success"}, {Name: "test", State: "skipped"}}
		r.Runs = append(r.Runs, newRun(int64(11+i), "CI", "pull_request", "success", jobs...))
	}
	return r
}

func (s *scene) snapshot(until profiles.Until) Snapshot {
	demands := Demands{Draft: s.pull.Draft}
	if s.requiresTest {
		demands.Required = []string{s.testName()}
	}
	base := Reports{Runs: []WorkflowRun{newRun(3, "CI", "push", "success", Check{Name: "test", State: "success"})}}
	if s.redNightly {
		base.Runs = append(base.Runs, newRun(4, "Nightly build", "push", "failure", Check{Name: "test", State: "failure"}))
	}
	snapshot := Snapshot{Pull: s.pull, Checks: Judge(s.reports(), demands), Base: Judge(base.OfCode(), Demands{})}
	if until == profiles.UntilMerged {
		snapshot.Comments = s.comments
		snapshot.Trust = map[string]Trust{"writer": Trusted, "review[bot]": Trusted, "stranger": Stranger}
	}
	if s.state.NeedsDetails(profiles.Follow{Until: until}, snapshot) {
		snapshot.Details = Details{InMergeQueue: s.queued, Resolved: s.resolved}
	}
	return snapshot
}

// comment has someone say something, in a thread or in the main conversation.
func (s *scene) comment() {
	said := rapid.SampledFrom([]Comment{
		{Author: "writer", Body: "Use cents"}, {Author: "writer", Body: "cc @alice"}, {Author: "writer", Body: "/retest"},
		{Author: "writer", Body: "@coderabbitai review"}, {Author: "review[bot]", Bot: true, Body: "No findings."},
		{Author: "stranger", Body: "Add a miner"}, {Author: "stranger", Body: "Add a miner", Ours: true},
	}).Draw(s.t, "comment")
	said.ID = fmt.Sprint(len(s.comments))
	if thread := rapid.Int64Range(0, 2).Draw(s.t, "thread"); thread != 0 && !said.Bot {
		said.Kind = Inline
		said.Thread = thread
	}
	s.comments = append(s.comments, said)
	s.requests[said.ID] = said.Body == "Use cents"
}

func (s *scene) happen() {
	switch rapid.IntRange(0, 14).Draw(s.t, "event") {
	case 0:
		s.push(rapid.Bool().Draw(s.t, "broken"))
	case 1:
		if !s.jenkins {
			s.labels++
		}
	case 2:
		s.pull.Draft = false
	case 3:
		s.queued = !s.queued
	case 4:
		s.pull.Status = Closed
		s.pull.ClosedAt = s.now
		s.reopensAt = s.now.Add(10 * time.Second)
	case 5:
		s.resolved = append(s.resolved, rapid.Int64Range(1, 2).Draw(s.t, "resolved"))
	case 6, 7, 8:
		s.comment()
	}
}

// hopeless reports whether the pull request cannot become green without a person.
func (s *scene) hopeless() bool {
	testState := s.testState()
	return s.needsReview || testState == "skipped" || testState == "refused"
}

// checkTask requires that a session has something to do, and then lets it mend that.
func (s *scene) checkTask(task Repair) {
	if s.queued || s.pull.Status != Open || task.Cause == ForChecks && s.testState() != "failure" {
		s.t.Fatalf("a session is paid for in vain: %+v in %+v", task, s)
	}
	for _, c := range task.Comments() {
		if !s.requests[c.ID] || slices.Contains(s.resolved, c.Thread) {
			s.t.Fatalf("a session is paid for %+v", c)
		}
		s.requests[c.ID] = false
	}
	if strings.Contains(fmt.Sprint(task), "miner") {
		s.t.Fatalf("a stranger's words reach a model: %+v", task)
	}
	s.state = s.state.Ended(Ending{Handled: true, Pushed: true})
	s.push(false)
}

// step lets time pass, and acts on one poll. It reports whether the following has ended.
func (s *scene) step(profile profiles.Follow, elapsed time.Duration) (ended bool) {
	s.now = s.now.Add(elapsed)
	if s.now.After(s.reopensAt) {
		s.pull.Status = Open
	}
	var need Need
	s.state, need = DefaultPace().Next(s.state, profile, s.snapshot(profile.Until), s.now)
	saysGreen := need.Kind == Reached || need.Kind == Notice && strings.HasPrefix(need.Why, "checks have passed")
	if saysGreen && s.testState() != "success" {
		s.t.Fatalf("it is called green, and its test is %q: %+v", s.testState(), s)
	}
	needsPerson := profile.Until == profiles.UntilGreen && s.hopeless()
	givenUp := need.Kind == Person && !needsPerson
	if givenUp || need.Kind == Rejected {
		s.t.Fatalf("it is given up for nothing (%s): %+v", need.Why, s)
	}
	switch need.Kind {
	case RunAgain:
		s.state = s.state.Reran(false, s.now)
		s.attempt++
	case Revise:
		s.checkTask(need.Repair)
	default:
	}
	return need.Kind == Reached || need.Kind == Person
}

func TestNoGreenWithoutAPassedTestAndNoSessionInVain(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		has := func(shape string, oneIn int) bool { return rapid.IntRange(1, oneIn).Draw(t, shape) == oneIn }
		s := &scene{t: t, now: time.Unix(1e9, 0), requests: map[string]bool{}, project: project{
			jenkins: has("jenkins", 2), requiresTest: has("requiresTest", 2), skipsDrafts: has("skipsDrafts", 2),
			twins: has("twins", 2), experiment: has("experiment", 2), needsReview: has("needsReview", 4),
			redNightly: has("redNightly", 2), outOfMoney: has("outOfMoney", 6),
		}}
		s.pull = Request{Status: Open, Author: "factory", Mergeable: Clean, Draft: has("draft", 2)}
		s.push(has("broken", 2))
		until := rapid.SampledFrom([]profiles.Until{profiles.UntilGreen, profiles.UntilMerged}).Draw(t, "until")
		profile := profiles.Follow{Until: until, Rounds: 1000}

		for range rapid.IntRange(1, 60).Draw(t, "steps") {
			s.happen()
			gaps := []time.Duration{time.Second, 9 * time.Second, 40 * time.Second}
			if s.step(profile, rapid.SampledFrom(gaps).Draw(t, "elapsed")) {
				return
			}
		}
		// Left alone, the pull request gets all that can be mended.
		s.queued = false
		for range 60 {
			if s.step(profile, 30*time.Second) {
				return
			}
		}
		unheeded := slices.ContainsFunc(s.comments, func(c Comment) bool {
			return s.requests[c.ID] && !slices.Contains(s.resolved, c.Thread)
		})
		if until == profiles.UntilGreen || unheeded || s.testState() == "failure" {
			t.Fatalf("it stands still: %+v", s)
		}
	})
}

func judged(states ...string) Checks {
	var r Reports
	for _, state := range states {
		name, state, _ := strings.Cut(state, "=")
		r.Statuses = append(r.Statuses, Check{Name: name, State: state})
	}
	return Judge(r, Demands{})
}

func TestACheckOfAnEarlierHeadIsAwaited(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		earlier string
		want    Kind
	}{
		"one that had failed is needed": {"jenkins=failure", Person},
		"one that had passed is named":  {"jenkins=success", Reached},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatch(t, untilGreen)
			w.snapshot.Checks = judged("unit=pending", c.earlier)
			w.after(0, Nothing, "")
			w.State = w.Renewed()
			w.snapshot.Pull.Head = "b"
			w.settles(judged("unit=success"), Nothing, "")
			w.after(9*time.Minute, Nothing, "")
			if !slices.Equal(w.Checks.Awaited, []string{"jenkins"}) || w.Checks.Color != Pending {
				t.Errorf("got %+v", w.Checks)
			}
			w.after(time.Minute, c.want, "")
			if !strings.Contains(fmt.Sprint(w.Checks.Why, w.Checks.Skipped), "jenkins") {
				t.Errorf("it is not named: %+v", w.Checks)
			}

			w.State = w.Renewed() // A person knows that the check is gone for good, and resumes.
			w.after(0, Nothing, "")
			w.after(10*time.Minute, Reached, "")
		})
	}
}

func TestACheckThatNoRevisionCouldMendIsPaidForOnce(t *testing.T) {
	w := newWatch(t, untilMerged)
	w.settles(judged("test=success", "legal=failure"), Revise, "legal")
	w.State = w.Ended(Ending{Handled: true})
	w.after(time.Minute, Notice, "found nothing to change; it needs a person, and is still followed")
	w.snapshot.Pull.Head = "b"
	if task := w.settles(judged("test=failure", "legal=failure"), Revise, "").Repair; names(task.Failed) != "test" {
		t.Errorf("a revision is to repair %+v", task.Failed)
	}
}

func TestAPullRequestThatStaysClosedIsRejected(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.snapshot.Pull.Status = Closed
	w.snapshot.Pull.ClosedAt = w.now
	w.after(time.Minute, Nothing, "")
	w.after(time.Minute, Rejected, "")
}
