package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	githubsim "feature-factory/prime/github/sim"
)

const (
	fixFile    = "fix.txt"
	failureLog = "want 2 columns, got 3"
)

// repairs is the rule of a reviser that mends what redUntilFixed complains of, if it is shown the log.
var repairs = primesim.Rule{When: failureLog, Run: primesim.Commit(fixFile, "2\n"), Say: "DONE: dropped the third column"}

// redUntilFixed is a CI that fails each head of a pull request that lacks fixFile.
func redUntilFixed(b githubsim.Build) []githubsim.Job {
	if b.OnBase || bare(b.Dir).has(b.Commit, fixFile) {
		return []githubsim.Job{{Name: "test"}}
	}
	return []githubsim.Job{{Name: "test", Conclusion: "failure", Log: failureLog}}
}

// A bare is the folder of a bare repository.
type bare string

func (b bare) git(input string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"--git-dir", string(b), "-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.invalid"}, args...)...)
	cmd.Stdin, cmd.Env = strings.NewReader(input), []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func (b bare) has(commit, file string) bool {
	_, err := b.git("", "cat-file", "-e", commit+":"+file)
	return err == nil
}

func (b bare) contains(branch, commit string) bool {
	_, err := b.git("", "merge-base", "--is-ancestor", commit, branch)
	return err == nil
}

// add commits files on a branch as a person's push would. It fails if another push comes between.
func (b bare) add(branch string, files map[string]string) (commit string, err error) {
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\nmark :1\ncommitter Maintainer <maintainer@example.invalid> now\ndata 9\nAdd files\nfrom refs/heads/%[1]s^0\n", branch)
	for name, text := range files {
		fmt.Fprintf(&script, "M 644 inline %s\ndata %d\n%s\n", name, len(text), text)
	}
	return b.git(script.String()+"\nget-mark :1\n", "fast-import", "--quiet", "--date-format=now")
}

// A hosting is the simulated GitHub of a rig.
type hosting struct {
	hub    *githubsim.Server
	hosted *githubsim.Repo
}

// host puts the rig's repository on a simulated GitHub, and gives the service a token that outlives it.
func (r *rig) host(options githubsim.Options) hosting {
	r.tb.Helper()
	hub, err := githubsim.Start(options)
	must(r.tb, err)
	r.tb.Cleanup(hub.Close)
	r.env = append(r.env, "GITHUB_API_URL="+hub.URL)
	must(r.tb, os.MkdirAll(filepath.Dir(r.paths.Env), 0o700))
	must(r.tb, os.WriteFile(r.paths.Env, []byte(strings.Join(primesim.Env(), "\n")), 0o600))
	return hosting{hub, hub.AddRepo("example/shop", string(r.origin))}
}

// said returns our comments on the pull request that has that link.
func (h hosting) said(tb testing.TB, link string) (comments []string) {
	tb.Helper()
	for _, c := range h.pull(tb, link).CommentsBy(githubsim.Login) {
		comments = append(comments, c.Body)
	}
	return comments
}

func (h hosting) pull(tb testing.TB, link string) *githubsim.Pull {
	tb.Helper()
	number, err := strconv.Atoi(captured(tb, link, `/pull/(\d+)`))
	must(tb, err)
	return h.hosted.Pull(number)
}

// A pullRig is a machine on the real mesh whose runs publish to a simulated GitHub.
type pullRig struct {
	*spendingRig
	hosting
}

// newPullRig starts the service.
func newPullRig(t *testing.T, play primesim.Play, ci func(githubsim.Build) []githubsim.Job) *pullRig {
	t.Helper()
	play.Publish = true
	s := newSpendingRigOn(t, primesim.Script{Default: play}, meshtest.Start(t, meshtest.Options{}).Endpoint())
	r := &pullRig{s, s.host(githubsim.Options{CI: ci})}
	r.start()
	return r
}

// wantTidy checks that no session was one too many, and that none is left.
func (r *pullRig) wantTidy() {
	r.tb.Helper()
	ledger, err := r.prime.Ledger()
	must(r.tb, err)
	vain := slices.DeleteFunc(ledger, func(e primesim.Entry) bool { return e.Waste == "" && e.Kind != primesim.SecondDriver })
	if r.wantNoProcesses(); len(vain) > 0 {
		r.tb.Errorf("spent in vain: %+v", vain)
	}
}

// printed runs a command that must succeed, and returns the run that it prints as JSON.
func (r *rig) printed(args ...string) (v desk.View) {
	r.tb.Helper()
	must(r.tb, json.Unmarshal([]byte(r.output(args...)), &v))
	return v
}
