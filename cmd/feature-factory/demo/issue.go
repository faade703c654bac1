package demo

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"feature-factory/cmd/feature-factory/tracker"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/sleep"
	"feature-factory/profiles"
)

const (
	label    = "factory"
	customer = "customer" // This is the issue's author, who has no write access.

	// lastEdits is how long the demo waits, beyond its edit gaps, for what is written after the run has ended.
	lastEdits = time.Minute
)

// turnLabelOn has the label start gated runs that go on until their pull requests are green.
func turnLabelOn(s *settings.Settings) {
	s.Repos[0].Label = label
	profile := s.Profiles[profiles.Default]
	profile.Mode = profiles.Gated
	profile.Follow.Until = profiles.UntilGreen
	s.Profiles[profiles.Default] = profile
}

// playTeam labels an issue on the simulated GitHub, and prints what the team sees there.
func (s *scratch) playTeam(ctx context.Context) error {
	fmt.Fprint(s.out, `Real:      this program, a scratch git repository, and the testing and pushing of a fix for a failed check.
Simulated: GitHub with its people and its checks, Prime Agent and its model. The link and the cost are made up,
           and every wait is shortened.
Settings:  the repository has "label: factory", and its profile has "mode: gated" and "until: green".

`)
	poll := max(s.Pace/2, 10*time.Millisecond)
	pace := tracker.Pace{Poll: poll, EditGap: 6 * poll} // They are in their usual proportion.
	serving, stop := context.WithCancel(ctx)
	defer stop()
	g, serving := errgroup.WithContext(serving)
	g.Go(func() error {
		tracker.Run(serving, s.desk, s.supervisor.Journal(), pace, s.log)
		return nil
	})
	g.Go(func() error {
		defer stop()
		return s.followIssue(serving, pace)
	})
	if err := g.Wait(); err != nil {
		return err
	}
	r, err := s.completedRun()
	if err != nil {
		return err
	}
	return s.showBranch(ctx, r)
}

// followIssue plays the maintainer, from the label until nothing is left to be written.
func (s *scratch) followIssue(ctx context.Context, pace tracker.Pace) error {
	// A label that was there before the first poll would start nothing.
	isPoll := func(r githubsim.Request) bool { return strings.Contains(r.Path, "labels="+label) }
	if err := s.hub.Wait(ctx, func() bool { return slices.ContainsFunc(s.hub.Requests(), isPoll) }); err != nil {
		return err
	}
	const title = "Export orders as CSV"
	s.hosted.SetPermission(githubsim.Maintainer, "write")
	t := &timeline{scratch: s, began: time.Now(), shown: map[int64]string{}}
	t.issue = s.hosted.OpenIssue(customer, title, "Our accountant needs one row for each order.")
	t.show(customer, fmt.Sprintf("opens #%d: %s", t.issue.Number, title), "")
	t.issue.Label(githubsim.Maintainer, label)
	t.show(githubsim.Maintainer, "adds the label "+label, "")

	for t.showNews(); !t.isOver(); t.showNews() {
		if err := s.checkRun(lastEdits + 3*pace.EditGap); err != nil {
			return err
		}
		if err := sleep.For(ctx, pace.Poll/5); err != nil {
			return err
		}
	}
	return nil
}

// checkRun returns an error if the run has not completed, or did so longer ago than it can take to say so.
func (s *scratch) checkRun(patience time.Duration) error {
	ended, err := s.supervisor.Journal().Ended(nil, 1)
	switch {
	case err != nil || len(ended) == 0:
		return err
	case ended[0].End.Outcome != run.Completed:
		return fmt.Errorf("the run did not complete: %s", ended[0].End.Reason)
	case time.Since(ended[0].End.At) > patience && s.desk.Load().Unfinished() == 0:
		return errors.New("the run has completed, but its issue or its pull request does not say so")
	}
	return nil
}

// A timeline prints what happens on an issue and its pull request, each thing once.
type timeline struct {
	*scratch
	began time.Time
	issue *githubsim.Issue

	reacted bool
	shown   map[int64]string // the text of each of our comments, as it was last seen
	gates   int
	opened  bool // the pull request
	footer  string
}

func (t *timeline) show(who, what, text string) {
	fmt.Fprintf(t.out, "%4.1fs  %-10s  %s\n", time.Since(t.began).Seconds(), who, what)
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintf(t.out, "%19s| %s\n", "", line)
		}
	}
}

func (t *timeline) showNews() {
	if !t.reacted && len(t.issue.Reactions()) > 0 {
		t.reacted = true
		t.show(githubsim.Login, "reacts with "+t.issue.Reactions()[0], "")
	}
	if pull := t.hosted.Pull(t.issue.Number + 1); pull != nil {
		t.showPull(pull)
	}
	for _, comment := range t.issue.CommentsBy(githubsim.Login) {
		t.showComment(comment, t.issue.Number, t.issue.Comment)
	}
}

var (
	hiddenMarker = regexp.MustCompile(`<!--.*?-->\n?`)
	approval     = regexp.MustCompile("(?m)^- `(/factory approve[^`]*)`")
)

func visibleText(body string) string { return hiddenMarker.ReplaceAllString(body, "") }

// showComment prints a comment on that number if it is new or edited. It approves a gate with reply.
func (t *timeline) showComment(comment githubsim.Comment, number int, reply func(author, body string) int64) {
	comments := fmt.Sprintf("comments on #%d", number)
	text := visibleText(comment.Body)
	before, isKnown := t.shown[comment.ID]
	t.shown[comment.ID] = text
	answer := approval.FindStringSubmatch(text)
	switch {
	case text == before:
	case isKnown:
		t.show(githubsim.Login, "edits its status comment, which now has", newLines(before, text))
	case answer == nil:
		t.show(githubsim.Login, comments, text)
	default:
		if t.gates > 0 { // The later gates look like the first.
			headline, _, _ := strings.Cut(text, "\n")
			text = headline + " …"
		}
		t.gates++
		t.show(githubsim.Login, comments, text)
		reply(githubsim.Maintainer, answer[1])
		t.show(githubsim.Maintainer, comments+": "+answer[1], "")
	}
}

// newLines returns the lines that an edit has brought.
func newLines(before, after string) string {
	old := strings.Split(before, "\n")
	isOld := func(line string) bool { return slices.Contains(old, line) }
	return strings.Join(slices.DeleteFunc(strings.Split(after, "\n"), isOld), "\n")
}

func (t *timeline) showPull(pull *githubsim.Pull) {
	if !t.opened {
		t.opened = true
		t.show(githubsim.Login, fmt.Sprintf("opens the pull request #%d", pull.Number), "")
	}
	if footer := visibleText(pull.Body()); footer != t.footer {
		t.show(githubsim.Login, fmt.Sprintf("edits the footer of #%d, which now has", pull.Number), newLines(t.footer, footer))
		t.footer = footer
	}
	for _, comment := range pull.CommentsBy(githubsim.Login) {
		t.showComment(comment, pull.Number, pull.Comment)
	}
}

// isOver reports whether the result, the status comment and the footer all have their last words.
func (t *timeline) isOver() bool {
	completed := 0
	for _, comment := range t.issue.CommentsBy(githubsim.Login) {
		if strings.Contains(t.shown[comment.ID], " has completed.") {
			completed++
		}
	}
	return completed == 2 && strings.Contains(t.footer, " Cost: ")
}
