package github_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

const token = "token-of-the-test"

// A world is a simulator with one repository, whose branch "work" is pull request 1.
type world struct {
	*testing.T
	server *sim.Server
	dir    string
	repo   *sim.Repo
	pull   *sim.Pull
	hub    *github.Hub
	client github.Client

	started time.Time // It is in whole seconds, as GitHub's times are.
}

func setup(t *testing.T, ci func(sim.Build) []sim.Job) *world {
	t.Helper()
	t.Parallel()
	server := must(sim.Start(sim.Options{CI: ci}))
	t.Cleanup(server.Close)
	w := &world{T: t, server: server, hub: &github.Hub{Unpaced: true}, started: time.Now().Truncate(time.Second)}
	w.addRepo("Acme/Shop")
	w.git(commit("work", "main", "b.txt", "work"), "fast-import")
	w.pull = must(w.repo.Open(sim.NewPull{Title: "Work", Head: "work", Base: "main", Draft: true}))
	return w
}

// addRepo makes a repository with one commit on main, and turns the world to it.
func (w *world) addRepo(name string) {
	w.dir = w.TempDir()
	w.git("", "init", "--bare", "--template=", "--initial-branch=main")
	w.git(commit("main", "", "a.txt", "first"), "fast-import")
	w.repo = w.server.AddRepo(name, w.dir)
	w.client = w.hub.Repo(w.server.URL, name, token)
}

// jobs is a CI that runs the same jobs on every head, and none on a base.
func jobs(all ...sim.Job) func(sim.Build) []sim.Job {
	return func(b sim.Build) []sim.Job {
		if b.OnBase {
			return nil
		}
		return all
	}
}

func (w *world) git(input string, args ...string) string {
	w.Helper()
	cmd := exec.Command("git", append([]string{"--git-dir", w.dir}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	w.ok(err)
	return strings.TrimSpace(string(out))
}

// commit is what makes git fast-import write one file on a branch.
func commit(branch, parent, file, content string) string {
	if parent != "" {
		parent = "from refs/heads/" + parent + "^0\n"
	}
	const format = "commit refs/heads/%s\ncommitter Test <test@example.com> 1 +0000\ndata 0\n%sM 644 inline %s\ndata %d\n%s\n"
	return fmt.Sprintf(format, branch, parent, file, len(content), content)
}

func (w *world) push(branch, file, content string) (head string) {
	w.git(commit(branch, branch, file, content), "fast-import")
	return w.git("", "rev-parse", branch)
}

// during returns the requests that were made while f ran.
func (w *world) during(f func()) []sim.Request {
	before := len(w.server.Requests())
	f()
	return w.server.Requests()[before:]
}

func counted(requests []sim.Request) (paths []string) {
	for _, r := range requests {
		if r.Counted {
			paths = append(paths, r.Path)
		}
	}
	return paths
}

func (w *world) read() pull.Request { return must(w.client.Pull(w.Context(), 1)) }

func (w *world) tryRead() error {
	_, err := w.client.Pull(w.Context(), 1)
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Fatalf("(-want +got)\n%s", diff)
	}
}

// fails requires an error that has that text, and is not [github.ErrDenied].
func (w *world) fails(err error, text string) {
	w.Helper()
	w.mentions(err, text)
	w.equal(errors.Is(err, github.ErrDenied), false)
}

// isDenied requires a [github.ErrDenied] that has that text.
func (w *world) isDenied(err error, text string) {
	w.Helper()
	w.mentions(err, text)
	w.equal(errors.Is(err, github.ErrDenied), true)
}

func (w *world) mentions(err error, text string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), token) {
		w.Fatalf("got %v, want an error with %q and without the token", err, text)
	}
}
