package factory

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// shellIn runs a script in dir, and returns what it prints.
func shellIn(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.invalid",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

const commitOnce = "git commit -q --allow-empty -m Next; "

// This test is not parallel, since it sets the environment of every git.
func TestABranchIsWatchedWithoutStartingGit(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	t.Setenv("GIT_TRACE", trace)
	starts := func() int {
		log, _ := os.ReadFile(trace) // It is absent if git never ran.
		return strings.Count(string(log), "built-in: git ")
	}
	repo := t.TempDir()
	var w BranchWatcher
	for _, step := range []struct {
		script string
		starts int
	}{
		{"true", 0}, // There is no repository.
		{"git init -q -b topic; " + commitOnce, 1},
		{commitOnce, 1},
		{"git pack-refs --all", 1},
		{commitOnce + "git pack-refs --all", 1},
		{"git reset -q --hard HEAD~", 1},
		{"git checkout -q --detach; " + commitOnce + "touch notes.txt", 0},
		{"git branch -qD topic", 1},
	} {
		before := starts()
		want := shellIn(t, repo, step.script+"\ngit --git-dir=.git rev-parse -q --verify refs/heads/topic 2>/dev/null || true")
		if changed := w.Changed(); changed != (step.starts > 0) {
			t.Errorf("after %q it has changed: %t", step.script, changed)
		}
		for range 5 {
			if got := w.Read(t.Context(), repo, "topic").Commit; got != want || w.Changed() {
				t.Errorf("after %q it is at %q, want %q", step.script, got, want)
			}
		}
		if got := starts() - before; got != step.starts {
			t.Errorf("after %q git was started %d times", step.script, got)
		}
	}
}

func TestABranchInAReftableIsWatched(t *testing.T) {
	t.Parallel()
	repo := t.TempDir()
	if shellIn(t, repo, "git init -q -b topic --ref-format=reftable >/dev/null 2>&1 || echo unknown") != "" {
		t.Skip("this git is older than 2.45, and has no reftables")
	}
	var w BranchWatcher
	for range 2 {
		want := shellIn(t, repo, commitOnce+"git rev-parse HEAD")
		if got := w.Read(t.Context(), repo, "topic").Commit; got != want {
			t.Errorf("it is at %q, want %q", got, want)
		}
	}
}

func TestARunsHeadIsFollowedIntoItsArchive(t *testing.T) {
	t.Parallel()
	repo := checkout(t, "git clone -q . .factory-sandboxes/42; git -C .factory-sandboxes/42 switch -qc feature/42").Root
	sandbox := SandboxPath(repo, "42")
	w := Watcher{Repo: repo, ID: "42"}
	record := func(dir, mode, status, gate string) {
		write(t, filepath.Join(dir, ".factory/42/run.json"),
			`{"version":1,"branch":"feature/42","mode":"`+mode+`","status":"`+status+`",
			"gates":{"pre_pr":{"status":"`+gate+`"}}}`)
	}
	wantHead := func(want string) State {
		t.Helper()
		s := w.Read()
		s.Head = w.ReadHead(t.Context(), s)
		if s.Head.Commit != want || w.Changed() {
			t.Fatalf("the head is %q, want %q", s.Head.Commit, want)
		}
		return s
	}

	head := shellIn(t, sandbox, commitOnce+"git rev-parse HEAD")
	record(sandbox, "autonomous", "running", "pending")
	wantHead("")
	record(sandbox, "interactive", "running", "pending")
	p := Present(wantHead(head), nil)
	if p.Commit != head || !strings.Contains(p.Summary, "pushes feature/42 at commit "+head[:7]) {
		t.Errorf("the gate shows %+v", p)
	}
	head = shellIn(t, sandbox, commitOnce+"git rev-parse HEAD")
	if !w.Changed() {
		t.Error("a commit went unnoticed")
	}
	record(sandbox, "interactive", "completed", "approved")
	wantHead(head)

	// The feature skill fetches the branch and begins to delete the sandbox. A person then commits to the branch.
	shellIn(t, repo, `git fetch -q --atomic --no-tags .factory-sandboxes/42 refs/heads/feature/42:refs/heads/feature/42
		rm -rf .factory-sandboxes/42/.git; git switch -q feature/42; `+commitOnce)
	wantHead(head)
	record(repo, "interactive", "completed", "approved")
	must(t, os.RemoveAll(sandbox))
	w = Watcher{Repo: repo, ID: "42"}
	wantHead(head)
}

func TestAVerdictIsGivenOnlyForTheCommitThatWasJudged(t *testing.T) {
	t.Parallel()
	const judged, later = "b8ae8ef6fc2f", "03aefddcd7ae"
	repo := t.TempDir()
	write(t, filepath.Join(SandboxPath(repo, "42"), ".factory/42/run.json"),
		`{"version":1,"branch":"feature/42","mode":"interactive","status":"running","gates":{"pre_pr":{"status":"pending"}},
		"validator":{"verdict":"GO","reviewed_head":"`+judged+`"}}`)
	s := (&Watcher{Repo: repo, ID: "42"}).Read()
	for head, want := range map[string]string{
		judged: "opens the pull request. Validator: GO.",
		later:  "opens the pull request. The validator has not seen this commit. Its verdict on an earlier one was GO.",
	} {
		s.Head.Commit = head
		if summary := Present(s, nil).Summary; !strings.HasSuffix(summary, want) {
			t.Errorf("at %s the gate says %q", head, summary)
		}
	}
}
