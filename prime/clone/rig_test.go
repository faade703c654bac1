package clone

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/refusal"
)

// A rig is a remote with the branches main and topic, a person's checkout of it, and a revision of topic.
type rig struct {
	*testing.T
	Revision
	root string
}

// prelude lets a script say `put FILE TEXT`, which commits the file.
const prelude = `set -e
put() { mkdir -p "$(dirname "$1")"; printf '%b\n' "$2" > "$1"; git add -- "$1"; git commit -qm "Write $1"; }
`

// setup is [setupCore] for a test that `go test -short` skips.
func setup(t *testing.T, config string) *rig {
	if testing.Short() {
		t.Skip("it is slow, since it starts git many times")
	}
	return setupCore(t, config)
}

// setupCore makes a rig whose base has this .factory.json, or none for "". Only the tests of the package's
// main promises call it directly, since they run under `go test -short` too. They must need no program but git.
func setupCore(t *testing.T, config string) *rig {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{T: t, root: root, Revision: Revision{
		Dir: root + "/revision", URL: root + "/origin.git", Branch: "topic", Base: "main", Checkout: root + "/person",
		Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "ROOT=" + root, "GIT_CONFIG_NOSYSTEM=1"},
	}}
	r.sh(root, `git init -q --bare -b main origin.git; git init -q -b main person; cd person
		git config user.name Person; git config user.email person@example.invalid; git remote add origin ../origin.git
		seq 40 > list.txt; test -z "$1" || printf %s "$1" > .factory.json; git add .; git commit -qm Start
		git checkout -qb topic; put feature.txt feature; git push -q origin main topic`, config)
	return r
}

func (r *rig) sh(dir, script string, args ...string) string {
	r.Helper()
	cmd := exec.Command("/bin/sh", append([]string{"-c", prelude + script, "sh"}, args...)...)
	cmd.Dir = dir
	cmd.Env = r.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r *rig) person(script string, args ...string) string {
	r.Helper()
	return r.sh(r.root+"/person", script, args...)
}

func (r *rig) session(script string, args ...string) string {
	r.Helper()
	return r.sh(r.Work(), script, args...)
}

// tip returns the branch's head on the remote, or "".
func (r *rig) tip() string {
	r.Helper()
	return r.sh(r.root+"/origin.git", `git rev-parse -q --verify "refs/heads/$1" || true`, r.Branch)
}

func (r *rig) prepare() Prepared {
	r.Helper()
	p, err := r.Prepare(r.Context())
	must(r.T, err)
	return p
}

func (r *rig) check(from string) Checked {
	r.Helper()
	c, err := r.Check(r.Context(), from)
	must(r.T, err)
	return c
}

// revise prepares a clone, works in it, and returns what is to be pushed.
func (r *rig) revise(script string) (from, head string) {
	r.Helper()
	from = r.prepare().Head
	r.session(script)
	c := r.check(from)
	equal(r.T, c.Problem, "")
	return from, c.Head
}

func (r *rig) push(from, head string) Pushed {
	r.Helper()
	p, err := r.Push(r.Context(), from, head)
	must(r.T, err)
	return p
}

// need skips a test on a machine that lacks a program, unless CI is set.
func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skip(program + " is not installed")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func refused(t *testing.T, err error, parts ...string) {
	t.Helper()
	if !refusal.Is(err) {
		t.Fatalf("got %v, want a refusal", err)
	}
	has(t, err.Error(), parts...)
}

func transient(t *testing.T, err error) {
	t.Helper()
	if err == nil || refusal.Is(err) {
		t.Fatalf("got %v, want a transient error", err)
	}
}
