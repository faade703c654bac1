package supervisor

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/github"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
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

func newHosted(t *testing.T, how hosting, adjust ...func(*Config)) *hosted {
	t.Helper()
	h := &hosted{}
	host := func(cfg *Config) {
		h.home = filepath.Dir(cfg.StateDir)
		checkout, origin, err := sim.NewHostedRepo(filepath.Join(h.home, "github"), how.Hosted)
		must(t, err)
		h.hub, err = hubsim.Start(hubsim.Options{CI: how.CI, Limit: 1_000_000})
		must(t, err)
		t.Cleanup(h.hub.Close)
		h.origin, h.site = origin, h.hub.AddRepo("example/shop", origin)
		h.site.SetPermission("maintainer", "write")

		cfg.Repos, cfg.GitHub = []Repo{{Path: checkout}}, &github.Hub{Unpaced: true}
		cfg.Environ = append(cfg.Environ, "GITHUB_API_URL="+h.hub.URL)
		cfg.Rules.Pull = pull.Pace{
			Active: 60 * time.Millisecond, Quiet: time.Minute, Recent: time.Minute,
			Settle: 50 * time.Millisecond, Lag: time.Minute, Appear: time.Minute, Outage: time.Minute,
		}
	}
	how.Publish = true
	h.rig = newRig(t, sim.Script{Dialect: how.Dialect, Default: how.Play}, append([]func(*Config){host}, adjust...)...)
	h.repo = h.cfg.Repos[0].Path
	return h
}

func inHostedDialects(t *testing.T, how hosting, test func(*testing.T, *hosted)) {
	t.Helper()
	t.Parallel()
	for _, how.Dialect = range dialects {
		how := how
		t.Run(string(how.Dialect), func(t *testing.T) { test(t, newHosted(t, how)) })
	}
}

func revisers(rules ...sim.Rule) sim.Play { return sim.Play{Rules: rules} }

func until(goal profiles.Until) run.Options { return run.Options{Follow: profiles.Follow{Until: goal}} }

func passing(hubsim.Build) []hubsim.Job { return []hubsim.Job{{Name: "test"}} }

// redWithout is a CI that fails each head that lacks a file.
func redWithout(file string) func(hubsim.Build) []hubsim.Job {
	return func(b hubsim.Build) []hubsim.Job {
		if b.OnBase || exec.Command("git", "-C", b.Dir, "cat-file", "-e", b.Commit+":"+file).Run() == nil { //nolint:noctx // it ends at once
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
	r, _, err := h.Revise(h.ctx, operator, id, text)
	must(h.t, err)
	return r.ID
}

func (h *hosted) revisions(id string) []run.Run {
	h.t.Helper()
	revisions, err := h.Revisions(id)
	must(h.t, err)
	return revisions
}

func (h *hosted) git(dir string, args ...string) string {
	h.t.Helper()
	cmd := exec.CommandContext(h.ctx, "git", append([]string{"-C", dir, "-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.invalid"}, args...)...)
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
