package factory

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/github/hosts"
	"feature-factory/profiles"
)

// checkout returns a ready repository that a shell script has then changed.
func checkout(t *testing.T, script string) Checkout {
	t.Helper()
	repo, err := sim.NewRepo(t.TempDir())
	must(t, err)
	cmd := exec.Command("sh", "-ec", script+"\nmkdir -p sub")
	cmd.Dir = repo
	cmd.Env = append(WithoutGitContext(os.Environ()), "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.invalid")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	c, err := Inspect(t.Context(), filepath.Join(repo, "sub"))
	must(t, err)
	return c
}

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestPreflight(t *testing.T) {
	t.Parallel()
	const (
		sandbox = "P=.factory-sandboxes/42/.factory/42; mkdir -p $P; "
		lock    = `; echo '{"session":"prime-agent:other","heartbeat_at":"2001-01-01T00:00:00Z"}' > $P/factory.lock`
	)
	manifest := func(fields string) string {
		return sandbox + `echo '{"mode":"autonomous",` + fields + `}' > $P/run.json`
	}
	for _, test := range []struct{ script, want string }{
		{"true", ""},
		{`printf '.factory*\r\n' > .gitignore`, ""},
		{"echo '!.factory/' >> .gitignore", "does not ignore .factory/."},
		{"echo '!keep.log' >> .gitignore", ""},
		{"sed s/^/#/ .gitignore > rules; mv rules .gitignore", "does not ignore"},
		{"mv .gitignore rules; ln -s rules .gitignore", "does not ignore"},
		{"echo .factory/ > .gitignore", "does not ignore /.factory-sandboxes/."},
		{"git rm -q --cached .gitignore", "does not ignore .factory/ and /.factory-sandboxes/"},
		{"mkdir .git/info; cp .gitignore .git/info/exclude; echo > .gitignore", "does not ignore"},
		{"git rm -q --cached .gitignore; echo .gitignore >> .gitignore", "does not ignore .factory/ and"},
		{"git config --unset remote.origin.url", "has no origin"},
		{"git worktree add -qb topic ../other; mkdir -p ../other/.factory-sandboxes/42", "another worktree of this repository"},
		{"git remote remove origin", "no origin to push to"},
		{"echo '{' > .factory.json", ".factory.json is invalid"},
		{"rm .factory.json", "no resolver can fetch #42"},
		{"git tag feature/42", "feature/42 already exists"},
		{"git branch feature", "beside the branch feature"},
		{"git branch feature/42", "feature/42 already exists"},
		{sandbox, "has no run.json"},
		{manifest(`"status":"running"`), ""},
		{manifest(`"status":"needs-human"`), ""},
		{manifest(`"status":"running"`) + lock, "driven by another session, prime-agent:other"},
		{manifest(`"status":"blocked"`), "ended blocked"},
		{manifest(`"status":"completed"`), "already finished"},
		{manifest(`"status":"running","mode":"interactive"`), "mode cannot become autonomous"},
		{manifest(`"status":"running","gates":{"story":{"status":"stop"}}`), "stopped at its story gate"},
	} {
		t.Run(test.want, func(t *testing.T) {
			t.Parallel()
			c := checkout(t, test.script)
			noCLI := func() CLI { return CLI{} }
			err := cmp.Or(
				c.Check(),
				c.CheckReference(Reference{Text: "#42"}),
				c.CheckID("42", profiles.Autonomous, []string{"prime-agent:ours"}, noCLI),
			)
			wantRefusal(t, err, test.want)
		})
	}
}

func TestHostChecks(t *testing.T) {
	t.Parallel()
	public := hosts.Remote{Site: "github.com"}
	server := hosts.Remote{Site: "git.example"}
	complete := []string{"GH_TOKEN=x", "FACTORY_PUBLISHING_IDENTITY=x"}
	wantRefusal(t, CheckPublishing(public, complete, "env"), "")
	wantRefusal(t, CheckPublishing(public, []string{"GH_TOKEN=x"}, "env"), "has no FACTORY_PUBLISHING_IDENTITY")
	wantRefusal(t, CheckPublishing(public, []string{"GH_TOKEN= "}, "env"), "no GH_TOKEN for github.com, and there is no FACTORY_")
	wantRefusal(t, CheckPublishing(server, complete, "env"), "GH_TOKEN is only for")
	wantRefusal(t, checkFree("/shop", 100<<20), "nearly full, with 100 MiB free")
	_, err := Inspect(t.Context(), "/")
	wantRefusal(t, err, "not in a git repository")
}
