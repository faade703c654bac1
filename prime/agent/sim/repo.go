package sim

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// resolver turns 42, #42 and that URL into run 42, and leaves other requests alone.
// It needs no program but the shell, since some tests leave a run no others.
const resolver = `n=${FACTORY_INPUT%/}; case $n in http*://*/issues/*) n=${n##*/};; esac; n=${n#'#'}; ` +
	`case $n in ''|*[!0-9]*) exit 0;; esac; ` +
	`printf '{"run_id":"%s","title":"Issue %s","body":"A simulated issue."}\n' "$n" "$n"`

// NewRepo makes dir/shop, a repository that is ready for the feature skill, and returns its physical path. Its branch
// main has one commit, which is pushed to a bare origin beside it.
func NewRepo(dir string) (path string, err error) {
	path, _, err = Hosted{}.create(dir, "shop", "shop.git")
	return path, err
}

// Hosted describes a repository to which runs can publish.
type Hosted struct {
	Owner, Name string // They default to "example" and "shop".
	Bootstrap   string // This command goes into .factory.json. By default there is none.
	Verify      string // This command goes there too. It defaults to "true".
}

// NewHostedRepo is NewRepo for dir/NAME, whose bare origin is dir/hosted/OWNER/NAME.git.
func NewHostedRepo(dir string, h Hosted) (path, origin string, err error) {
	name := cmp.Or(h.Name, "shop")
	return h.create(dir, name, filepath.Join("hosted", cmp.Or(h.Owner, "example"), name+".git"))
}

func (h Hosted) create(dir, name, bare string) (path, origin string, err error) {
	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", "", fmt.Errorf("make scratch repository: %w", err)
	}
	path, origin = filepath.Join(dir, name), filepath.Join(dir, bare)
	config := object{"resolve": resolver, "verify": cmp.Or(h.Verify, "true")}
	if h.Bootstrap != "" {
		config["bootstrap"] = h.Bootstrap
	}
	err = errors.Join(
		writeFile(filepath.Join(path, "README.md"), "# "+name+"\n\nA scratch repository.\n"),
		writeFile(filepath.Join(path, ".gitignore"), ".factory/\n/.factory-sandboxes/\n"),
		writeJSON(filepath.Join(path, ".factory.json"), config),
		gitAll(path,
			[]string{"init", "--template=", "--initial-branch=main"},
			[]string{"add", "."},
			// A repository is known by its root commit, so two made in one second must differ.
			[]string{"commit", "-m", "Open the shop", "-m", randomHex(8)},
			[]string{"clone", "--template=", "--bare", ".", origin},
			[]string{"remote", "add", "--fetch", "--master=main", "origin", origin},
			[]string{"branch", "--set-upstream-to=origin/main"}))
	if err != nil {
		return "", "", fmt.Errorf("make scratch repository: %w", err)
	}
	path, err = filepath.EvalSymlinks(path)
	return path, origin, err
}

// Env returns the variables that a run needs, with values that open nothing.
func Env() []string {
	return []string{"GH_TOKEN=simulated-token-0123456789", "FACTORY_PUBLISHING_IDENTITY=simulated-bot"}
}

// git runs git without the user's configuration, identity or hooks.
func git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{
		"-c", "user.name=Simulated Prime", "-c", "user.email=sim@example.invalid",
		"-c", "core.excludesFile=" + os.DevNull, "-c", "maintenance.auto=false",
	}, args...)...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		// A warden leads git to its gateway by GIT_CONFIG_COUNT and the variables that go with it.
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG_")
	})
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// rootCommit is the same in every clone of a repository.
func rootCommit(dir string) (string, error) {
	return git(dir, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
}

func gitAll(dir string, commands ...[]string) error {
	for _, args := range commands {
		if _, err := git(dir, args...); err != nil {
			return err
		}
	}
	return nil
}
