package night

import (
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/pull"
)

const (
	repository = "acme/shop"
	trunkName  = "main"

	listedBot   = "reviewer[bot]"
	unlistedBot = "coverage[bot]"

	// gitHubLag is how long GitHub takes after a push to start the checks, and to work out a conflict.
	gitHubLag = 10 * time.Second
)

// A pullRequest is a ticket's pull request on GitHub, with its checks and its bots.
type pullRequest struct {
	*ticket
	below *pullRequest // It is nil for one that goes into the trunk.

	head     *commit
	pushed   time.Time
	attempt  int       // It counts the attempts of the head's checks from 1.
	began    time.Time // The last attempt began then.
	found    time.Time // The listed bot posts its finding then. It is zero once that is fixed, or if there is none.
	comments pull.Conversation

	// Judging is slow, so judged keeps the last judgement, which is that of the run in judgedAs.
	judged   pull.Checks
	judgedAs checkRun
}

// A checkRun is how the workflow stands on a head.
type checkRun struct {
	head, attempt int
	state         string // It is "" until GitHub has started it.
}

// These are GitHub's words for the states of a workflow.
const (
	running = "in_progress"
	passed  = "success"
	failed  = "failure"
)

func openPullRequest(t *ticket, below *pullRequest, head *commit, now time.Time) *pullRequest {
	p := &pullRequest{ticket: t, below: below}
	reviewed := now.Add(t.review)
	p.post(reviewed, pull.Comment{Author: listedBot, Body: "## Walkthrough\n\nThis adds what the ticket asks for."})
	if t.fix > 0 {
		p.found = reviewed
		p.post(reviewed, pull.Comment{
			ID: findingID, Author: listedBot, Kind: pull.Inline, Thread: findingThread, Path: t.places[0].file,
			Body: "This drops the error. Return it to the caller.",
		})
	}
	p.push(head, now)
	return p
}

// These name the listed bot's finding.
const (
	findingThread = 1000
	findingID     = "inline/1000"
)

// push moves the head, which starts the checks and wakes both bots.
func (p *pullRequest) push(head *commit, now time.Time) {
	p.head = head
	p.pushed = now
	p.attempt = 1
	p.began = now.Add(gitHubLag)
	verdict := pull.Comment{Author: listedBot, Kind: pull.InReview, Decision: "COMMENTED", Body: "No actionable comments."}
	if !p.found.IsZero() {
		verdict.Body = "**Actionable comments posted: 1**"
	}
	p.post(now.Add(p.review), verdict)
	p.post(p.began.Add(p.checks), pull.Comment{Author: unlistedBot, Body: "Coverage fell by 0.2%. Please add tests."})
}

// settleFinding records that the push which comes with it fixes the listed bot's finding.
func (p *pullRequest) settleFinding(now time.Time) {
	p.found = time.Time{}
	p.post(now.Add(p.review), pull.Comment{Author: listedBot, Kind: pull.Inline, Thread: findingThread, Body: "Thanks, confirmed."})
}

// post has a bot's comment appear at that time.
func (p *pullRequest) post(at time.Time, c pull.Comment) {
	c.At = at
	c.Bot = true
	if c.Kind == "" {
		c.Kind = pull.InConversation
	}
	if c.ID == "" {
		c.ID = fmt.Sprintf("%s/%d", c.Kind, len(p.comments)+1)
	}
	p.comments = slices.Insert(slices.Clip(p.comments), len(p.conversation(at)), c)
}

func (p *pullRequest) conversation(now time.Time) pull.Conversation {
	if i := slices.IndexFunc(p.comments, func(c pull.Comment) bool { return c.At.After(now) }); i >= 0 {
		return p.comments[:i]
	}
	return p.comments
}

func (p *pullRequest) rerun(now time.Time) {
	p.attempt++
	p.began = now
}

// state returns how the head's workflow stands.
func (p *pullRequest) state(now time.Time) string {
	switch {
	case now.Before(p.began):
		return ""
	case now.Sub(p.began) < p.checks:
		return running
	case p.head.defects > 0, p.flaky && p.attempt == 1:
		return failed
	default:
		return passed
	}
}

// judge returns what the product makes of the head's checks.
func (p *pullRequest) judge(now time.Time) pull.Checks {
	run := checkRun{p.head.number, p.attempt, p.state(now)}
	if run == p.judgedAs {
		return p.judged
	}
	var reports pull.Reports
	if run.state != "" {
		id := int64(run.head)
		reports.Runs = []pull.WorkflowRun{{
			Check:    pull.Check{ID: id, Name: "CI", State: run.state, Suite: id},
			Workflow: 1, Event: "pull_request", Attempt: run.attempt,
			Jobs: []pull.Check{{ID: id, Name: "test", State: run.state}},
		}}
	}
	p.judged = pull.Judge(reports, pull.Demands{})
	p.judgedAs = run
	return p.judged
}

func (t *ticket) branch() string { return fmt.Sprint("feature/", t.number) }
func (t *ticket) link() string {
	return fmt.Sprintf("https://github.com/%s/pull/%d", repository, t.number)
}

// request returns the pull request as GitHub shows it.
func (p *pullRequest) request(now time.Time) pull.Request {
	r := pull.Request{
		Number: p.number, Status: pull.Open, Author: "factory", Head: p.head.id(), Branch: p.branch(), Base: trunkName,
		HeadRepo: repository, BaseRepo: repository, Mergeable: pull.Clean,
	}
	if p.below != nil {
		r.Base = p.below.branch()
	}
	switch {
	case now.Sub(p.pushed) < gitHubLag:
		r.Mergeable = pull.Unknown
	case len(p.conflicts()) > 0:
		r.Mergeable = pull.Conflicting
	}
	return r
}

// conflicts returns the files in which the pull request conflicts with its base.
func (p *pullRequest) conflicts() []string {
	if p.below == nil {
		return nil
	}
	return p.head.conflicts(p.below.head)
}

func (p *pullRequest) isBehind() bool { return p.below != nil && p.head.taken != p.below.head }

func (p *pullRequest) showsFinding(now time.Time) bool {
	return !p.found.IsZero() && !now.Before(p.found)
}

// looksGreen reports whether a person who saw the pull request would find nothing left to do.
func (p *pullRequest) looksGreen(now time.Time) bool {
	return p.state(now) == passed && !p.isBehind() && !p.showsFinding(now)
}

// looksBroken reports whether a person who saw the pull request would know that it needs a driver.
// One failure of its checks may be a flake.
func (p *pullRequest) looksBroken(now time.Time) bool {
	return p.state(now) == failed && p.attempt > 1 || p.showsFinding(now) || len(p.conflicts()) > 0
}
