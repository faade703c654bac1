package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

// [RedUntilFixed] wants FixFile, and logs FailureLog without it.
const (
	FixFile    = "fix.txt"
	FailureLog = "want 2 columns, got 3"
)

// Repairs is the rule of a reviser that mends what [RedUntilFixed] complains of, if it is shown the log.
var Repairs = primesim.Rule{When: FailureLog, Run: primesim.Commit(FixFile, "2\n"), Say: "DONE: dropped the third column"}

// Green is a CI whose one test always passes.
func Green(githubsim.Build) []githubsim.Job { return []githubsim.Job{{Name: "test"}} }

// RedUntilFixed is a CI that fails each head of a pull request that lacks FixFile.
func RedUntilFixed(b githubsim.Build) []githubsim.Job {
	if b.OnBase || Bare(b.Dir).Has(b.Commit, FixFile) {
		return Green(b)
	}
	return []githubsim.Job{{Name: "test", Conclusion: "failure", Log: FailureLog}}
}

// A Bare is the directory of a bare repository.
type Bare string

// Git runs git there with that input, and returns what it prints.
func (b Bare) Git(input string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"--git-dir", string(b)}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// Has reports whether a commit has that file.
func (b Bare) Has(commit, file string) bool {
	_, err := b.Git("", "cat-file", "-e", commit+":"+file)
	return err == nil
}

// Contains reports whether a commit is in a branch's history.
func (b Bare) Contains(branch, commit string) bool {
	_, err := b.Git("", "merge-base", "--is-ancestor", commit, branch)
	return err == nil
}

// Add commits files on a branch as a person's push would. It fails if another push comes between.
func (b Bare) Add(branch string, files map[string]string) (commit string, err error) {
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\nmark :1\n", branch)
	fmt.Fprint(&script, "committer Maintainer <maintainer@example.invalid> now\ndata 9\nAdd files\n")
	fmt.Fprintf(&script, "from refs/heads/%s^0\n", branch)
	for name, text := range files {
		fmt.Fprintf(&script, "M 644 inline %s\ndata %d\n%s\n", name, len(text), text)
	}
	return b.Git(script.String()+"\nget-mark :1\n", "fast-import", "--quiet", "--date-format=now")
}

// A Hosting is one repository on a simulated GitHub.
type Hosting struct {
	Hub    *githubsim.Server
	Hosted *githubsim.Repo
}

// Host puts the repository on a simulated GitHub. It also writes the token to the env file, so that every service has it.
func (r *Rig) Host(options githubsim.Options) Hosting {
	r.TB.Helper()
	hub, err := githubsim.Start(options)
	Must(r.TB, err)
	r.TB.Cleanup(hub.Close)
	r.Env = append(r.Env, "GITHUB_API_URL="+hub.URL)
	r.WriteEnvFile(primesim.Env()...)
	return Hosting{Hub: hub, Hosted: hub.AddRepo("example/shop", string(r.Origin))}
}

// Pull returns the pull request that has that link.
func (h Hosting) Pull(tb testing.TB, link string) *githubsim.Pull {
	tb.Helper()
	number, err := strconv.Atoi(Match(tb, link, `/pull/(\d+)`))
	Must(tb, err)
	return h.Hosted.Pull(number)
}

// Comments returns what the program has written on the pull request that has that link.
func (h Hosting) Comments(tb testing.TB, link string) []string {
	tb.Helper()
	var comments []string
	for _, c := range h.Pull(tb, link).CommentsBy(githubsim.Login) {
		comments = append(comments, c.Body)
	}
	return comments
}
