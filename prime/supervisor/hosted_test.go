package supervisor_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/github"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

const (
	branch = "feature/42"
	token  = "simulated-token-0123456789"
)

// A hosting says how a repository on the simulated GitHub behaves, and its runs.
type hosting struct {
	sim.Hosted
	sim.Play
	Dialect sim.Dialect
	CI      func(hubsim.Build) []hubsim.Job
}

// A hosted is a rig whose runs publish to a simulated GitHub.
type hosted struct {
	*rig
	hub    *hubsim.Server
	site   *hubsim.Repo
	origin string // the bare repository
	home   string // of the runs, and so of the files through which a test talks to their commands
}

func newHosted(t *testing.T, how hosting, adjust ...func(*supervisor.Config)) *hosted {
	t.Helper()
	h := &hosted{}
	how.Bootstrap = cmp.Or(how.Bootstrap, pauseAt("bootstrap"))
	how.Verify = cmp.Or(how.Verify, pauseAt("verify"))
	host := func(cfg *supervisor.Config) {
		h.home = filepath.Dir(cfg.Settings.Dir.Path)
		checkout, origin, err := sim.NewHostedRepo(filepath.Join(h.home, "github"), how.Hosted)
		must(t, err)
		h.hub, err = hubsim.Start(hubsim.Options{CI: how.CI, Limit: 1_000_000})
		must(t, err)
		t.Cleanup(h.hub.Close)
		h.origin = origin
		h.site = h.hub.AddRepo("example/shop", origin)
		h.site.SetPermission("maintainer", "write")

		cfg.Settings.Repos = []settings.Repo{{Path: checkout}}
		cfg.GitHub = &github.Hub{Unpaced: true}
		cfg.Settings.Environ = append(cfg.Settings.Environ, "GITHUB_API_URL="+h.hub.URL)
		cfg.Rules.Pull = pull.Pace{
			Active: 60 * time.Millisecond,
			Quiet:  time.Hour,
			Recent: time.Hour,
			Settle: 50 * time.Millisecond,
			Lag:    time.Hour,
			Appear: time.Hour,
			Outage: time.Hour,
		}
	}
	how.Publish = true
	h.rig = newRig(t, sim.Script{Dialect: how.Dialect, Default: how.Play}, append([]func(*supervisor.Config){host}, adjust...)...)
	h.repo = h.cfg.Settings.Repos[0].Path
	return h
}

func inHostedDialects(t *testing.T, how hosting, test func(*testing.T, *hosted)) {
	t.Helper()
	t.Parallel()
	for _, dialect := range dialects {
		spoken := how
		spoken.Dialect = dialect
		t.Run(string(dialect), func(t *testing.T) { test(t, newHosted(t, spoken)) })
	}
}

func revisers(rules ...sim.Rule) sim.Play { return sim.Play{Rules: rules} }

func until(goal profiles.Until) run.Options { return run.Options{Follow: profiles.Follow{Until: goal}} }

func passing(hubsim.Build) []hubsim.Job { return []hubsim.Job{{Name: "test"}} }

// redWithout is a CI that fails each head that lacks a file.
func redWithout(file string) func(hubsim.Build) []hubsim.Job {
	return func(b hubsim.Build) []hubsim.Job {
		if b.OnBase || exec.Command("git", "-C", b.Dir, "cat-file", "-e", b.Commit+":"+file).Run() == nil {
			return passing(b)
		}
		return []hubsim.Job{{Name: "test", Conclusion: "failure", Log: "want 2, got 3"}}
	}
}

// opened returns a run that has ended with pull request 1.
func (h *hosted) opened() string {
	h.t.Helper()
	id := h.start("42", run.Options{})
	h.ends(id, run.Completed, "")
	return id
}

func (h *hosted) revise(id, text string) string {
	h.t.Helper()
	r := h.admitted(h.Admitter.Revise(h.ctx, operator, id, text))
	return r.ID
}

func (h *hosted) revisions(id string) []run.Run {
	h.t.Helper()
	revisions, err := h.runs.Revisions(id)
	must(h.t, err)
	return revisions
}

func (h *hosted) git(dir string, args ...string) string {
	h.t.Helper()
	if dir == "" { // Git would then work in this project's own repository.
		h.t.Fatalf("git %q has no folder", args)
	}
	options := []string{"-C", dir, "-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.invalid"}
	cmd := exec.CommandContext(h.ctx, "git", append(options, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("git %q: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// tip returns the commit that the pull request's branch has on the remote, or "" if it is deleted.
func (h *hosted) tip() string {
	h.t.Helper()
	return h.git(h.origin, "for-each-ref", "--format=%(objectname)", "refs/heads/"+branch)
}

// said checks how each of our comments on the pull request begins, and returns them.
func (h *hosted) said(want ...string) []hubsim.Comment {
	h.t.Helper()
	comments := h.site.Pull(1).CommentsBy(hubsim.Login)
	begins := func(c hubsim.Comment, want string) bool {
		_, text, _ := strings.Cut(c.Body, "\n")
		return strings.HasPrefix(text, want)
	}
	if !slices.EqualFunc(comments, want, begins) {
		h.t.Fatalf("comments %+v, want %q", comments, want)
	}
	return comments
}

// briefs returns every message that a reviser has been given.
func (h *hosted) briefs() (texts []string) {
	h.t.Helper()
	for _, e := range h.ledger(sim.Prompt) {
		if !strings.HasPrefix(e.Text, "/skill:feature") {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

// told checks that the revisers were given just so many messages, each with that text in it.
func (h *hosted) told(want ...string) []string {
	h.t.Helper()
	got := h.briefs()
	if !slices.EqualFunc(got, want, strings.Contains) {
		h.t.Fatalf("revisers were told %q, want %q", got, want)
	}
	return got
}

func contains(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

// pauseAt returns a command that waits at a point, if [hosted.hold] has been called for it.
func pauseAt(point string) string {
	return fmt.Sprintf(`if [ -p "$HOME/%s" ]; then cat "$HOME/%[1]s"; fi`, point)
}

// slow returns a rule that pauses at "edit" before it acts.
func slow(rule sim.Rule) sim.Rule {
	rule.Run = pauseAt("edit") + "; " + rule.Run
	return rule
}

func (h *hosted) hold(point string) {
	h.t.Helper()
	must(h.t, syscall.Mkfifo(filepath.Join(h.home, point), 0o600))
}

// at waits for a command to reach a point that is held, lets something happen, and lets it go on.
func (h *hosted) at(point string, happen func()) {
	h.t.Helper()
	path := filepath.Join(h.home, point)
	opened := make(chan *os.File, 1)
	go func() {
		pipe, _ := os.OpenFile(path, os.O_WRONLY, 0) // This returns when there is a reader.
		opened <- pipe
	}()
	select {
	case pipe := <-opened:
		defer pipe.Close()
		must(h.t, os.Remove(path))
		happen()
	case <-h.ctx.Done():
		h.t.Fatalf("nothing came to %s", point)
	}
}

// push has a person commit a file to a branch of the remote, and returns the commit.
func (h *hosted) push(branch, file, text string) string {
	h.t.Helper()
	dir := h.t.TempDir()
	h.git(dir, "clone", "--quiet", "--template=", "--branch", branch, h.origin, ".")
	must(h.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
	must(h.t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
	h.git(dir, "add", ".")
	h.git(dir, "commit", "-m", "Edit "+file)
	h.git(dir, "push", "origin", branch)
	return h.git(dir, "rev-parse", "HEAD")
}

// has checks that the pull request's branch has those files.
func (h *hosted) has(files ...string) {
	h.t.Helper()
	contains(h.t, h.git(h.origin, "ls-tree", "-r", "--name-only", branch), files...)
}

func (h *hosted) stillAt(commit string) {
	h.t.Helper()
	if tip := h.tip(); tip != commit {
		h.t.Errorf("the branch is at %q, want %q", tip, commit)
	}
}

// following returns a run as soon as what it knows of its pull request satisfies ok.
func (h *hosted) following(id string, ok func(pull.State) bool) (got run.Run) {
	h.t.Helper()
	// Most of that makes no event, and so gives no signal but the requests.
	err := h.hub.Wait(h.ctx, func() bool {
		got = h.now(id)
		return got.State == run.Ended || got.State == run.Following && ok(got.PullState())
	})
	if err != nil || got.State == run.Ended {
		h.t.Fatalf("it is %s (%+v), with %+v", got.State, got.End, got.Follower())
	}
	return got
}

func (h *hosted) follows(goal profiles.Until, ok func(pull.State) bool) string {
	h.t.Helper()
	return h.following(h.start("42", until(goal)), ok).ID
}

func pending(s pull.State) bool { return s.Checks.Color == pull.Pending }

func awaitsMerge(s pull.State) bool {
	return strings.HasSuffix(s.Told, "it waits to be merged") || s.LeftRed
}

func afterRound(n int) func(pull.State) bool {
	return func(s pull.State) bool { return s.Round.Seq == n && !s.Round.Open }
}

// pollsAgain waits until a run has had time to act on all that GitHub now shows.
func (h *hosted) pollsAgain(id string) run.Run {
	h.t.Helper()
	var got run.Run
	for range 3 { // One poll may be under way, one sees the change, and one finds it unchanged.
		since := h.clock.Now()
		got = h.following(id, func(s pull.State) bool { return s.Polled.After(since) })
	}
	return got
}

// round returns the id of a run's nth revision, once there is one.
func (h *hosted) round(id string, n int) string {
	h.t.Helper()
	got := h.until(id, func(run.Run) bool { return len(h.revisions(id)) >= n })
	if len(h.revisions(id)) < n {
		h.t.Fatalf("it ended before revision %d: %+v", n, got.End)
	}
	return h.revisions(id)[n-1].ID
}

func (h *hosted) merge() {
	h.t.Helper()
	_, err := h.site.Pull(1).Merge(hubsim.Squash)
	must(h.t, err)
}

// requests returns the requests to GitHub whose paths have that part.
func (h *hosted) requests(part string) []hubsim.Request {
	return slices.DeleteFunc(h.hub.Requests(), func(r hubsim.Request) bool { return !strings.Contains(r.Path, part) })
}

// nowhere checks that no text is in the journal, the log, a prompt or a comment of ours.
func (h *hosted) nowhere(texts ...string) {
	h.t.Helper()
	places := map[string][]byte{
		"the log":   []byte(h.log.String()),
		"a prompt":  fmt.Append(nil, h.briefs()),
		"a comment": fmt.Append(nil, h.site.Pull(1).CommentsBy(hubsim.Login)),
	}
	for _, path := range []string{h.View.Dir.Journal(), h.View.Dir.Journal() + "-wal"} {
		var err error
		places[path], err = os.ReadFile(path)
		must(h.t, err)
	}
	for place, content := range places {
		for _, text := range texts {
			if i := bytes.Index(content, []byte(text)); i >= 0 {
				h.t.Errorf("%s has %q after %q", place, text, content[max(i-100, 0):i])
			}
		}
	}
}

// without returns a copy of env that lacks one variable.
func without(env []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

func environ(variables ...string) func(*supervisor.Config) {
	return func(c *supervisor.Config) { c.Settings.Environ = append(c.Settings.Environ, variables...) }
}
