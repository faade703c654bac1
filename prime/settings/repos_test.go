package settings_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"feature-factory/prime/settings"
)

func TestAWorktreeNeedsWhatItsMainCheckoutDoesUnlessItHasNeedsOfItsOwn(t *testing.T) {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", `git init main; cd main; git -c user.name=a -c user.email=a@b commit --allow-empty -m first
		for name in unlisted listed own; do git worktree add ../$name; done`)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var s settings.Snapshot
	s.Repos = []settings.Repo{{Path: dir + "/main", Needs: "macos"}, {Path: dir + "/listed"}, {Path: dir + "/own", Needs: "gpu"}}
	for name, want := range map[string]string{"unlisted": "macos", "listed": "macos", "own": "gpu"} {
		if got := s.RepoAt(filepath.Join(dir, name)).Needs; got != want {
			t.Errorf("%s needs %q, want %q", name, got, want)
		}
	}
}
