package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"feature-factory/prime/confine"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/unattended"
)

const (
	gitLimit    = 15 * time.Minute // gitLimit bounds any git command, and is enough to clone a large repository.
	briefLimit  = 5 * time.Second  // briefLimit bounds a step that must be done though the context has ended.
	answerLimit = 4 << 20          // answerLimit is the most bytes that [repo.run] keeps of git's output.
	quoteLimit  = 1500             // quoteLimit is the most bytes of a program's output that an error quotes.
	shownLimit  = 8000             // shownLimit is the most bytes of a list or an output that a caller is given.
)

// confinedLimit is the most bytes that are taken of a confined run's index, or of what git prints in its folder.
// A sparse file or a filter could otherwise fill this process's memory.
const confinedLimit = 256 << 20

// A repo is a repository, with the environment and the options that git is run with there.
type repo struct {
	dir     string
	env     []string
	options []string // options are git's own, which come before the command.
	online  bool     // online says that a failure may be the network's.
	input   string   // input is git's standard input.

	confinement *Confinement
}

// Naming the git directory keeps git from settling on a repository further up.
var (
	asBare     = []string{"--git-dir=."}
	asWorkTree = []string{"--git-dir=.git", "--work-tree=."}
)

// offline returns a repo in which git has no credentials, and reaches only this machine's files.
func offline(dir string, env, options []string) repo {
	env = unattended.With(Sealed(env), "GIT_ALLOW_PROTOCOL=file", "GIT_LFS_SKIP_SMUDGE=1")
	return repo{dir: dir, env: env, options: options}
}

// readOnly returns a repository, bare or not, that is not to be written. It may use no
// transport, since a partial clone would fetch any object that it lacks.
func readOnly(dir string, env []string) repo {
	options := asWorkTree
	if absent(filepath.Join(dir, ".git")) {
		options = asBare
	}
	return offline(dir, env, options).withEnv("GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1")
}

func (g repo) withEnv(entries ...string) repo {
	g.env = unattended.With(g.env, entries...)
	return g
}

func (g repo) under(c *Confinement) repo {
	g.confinement = c
	return g
}

// withScratch lets git write a temporary folder of ours.
func (g repo) withScratch(folder string) repo { return g.under(g.confinement.Writing(folder)) }

// inside returns the work tree of a submodule.
func (g repo) inside(path string) repo {
	g.dir = filepath.Join(g.dir, path)
	return g
}

// with adds settings, which outrank those in any file or variable.
func (g repo) with(settings ...string) repo {
	g.options = slices.Clone(g.options)
	for _, setting := range settings {
		g.options = append(g.options, "-c", setting)
	}
	return g
}

// withoutUserConfig leaves out the user's settings, so that the same commits always give the same answer.
func (g repo) withoutUserConfig() repo {
	return g.withEnv("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_DIFF_OPTS=").
		with("core.attributesFile=" + os.DevNull)
}

// withIdentity gives git a committer's name, which it needs even for a commit that nobody will see.
func (g repo) withIdentity() repo {
	return g.with("user.name=feature-factory", "user.email=feature-factory@localhost")
}

// stream runs a git command with no hooks and nothing left in the background.
func (g repo) stream(ctx context.Context, stdout io.Writer, args ...string) error {
	limited, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	g = g.with("core.hooksPath="+os.DevNull, "core.fsmonitor=", "core.quotePath=false",
		"gc.auto=0", "maintenance.auto=false", "submodule.recurse=false")
	stderr := &tailBuffer{limit: quoteLimit}
	cmd := exec.CommandContext(limited, "git", append(g.options, args...)...)
	cmd.Dir = g.dir
	cmd.Stdout = stdout
	if g.confinement != nil {
		cmd.Stdout = &boundedWriter{to: stdout, room: confinedLimit}
	}
	cmd.Stderr = stderr
	if g.input != "" {
		cmd.Stdin = strings.NewReader(g.input)
	}
	cmd.Env = unattended.With(g.env, "LC_ALL=C") // Failures are told apart by their words.
	if err := g.confinement.Wrap(cmd); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := unattended.Run(cmd)
	if err == nil {
		return nil
	}
	if limited.Err() != nil {
		return fmt.Errorf("git %s: %w", args[0], limited.Err())
	}
	f := &failure{command: args[0], stderr: cmp.Or(stderr.String(), err.Error())}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		f.code = exit.ExitCode()
	}
	if g.confinement != nil && confine.FailedToStart(f.stderr) { // Its code, 1, would pass for git's having found nothing.
		return refusal.New("git cannot be confined in %s: %s", displayPath(g.dir), f.stderr)
	}
	killed := f.code < 0 || f.code == 128+int(syscall.SIGKILL) || strings.Contains(f.stderr, " died of signal ")
	f.transient = killed || isBusy(f.stderr) || g.online && isTransient(f.stderr)
	return f
}

// run returns up to answerLimit bytes of what a git command prints, less the last line break.
func (g repo) run(ctx context.Context, args ...string) (string, error) {
	out := &headBuffer{limit: answerLimit}
	err := g.stream(ctx, out, args...)
	return strings.TrimSuffix(string(out.kept), "\n"), err
}

// runUnbounded returns all that a git command prints, however large the repository is.
func (g repo) runUnbounded(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.stream(ctx, &out, args...)
	return out.String(), err
}

// do runs a git command for its effect alone.
func (g repo) do(ctx context.Context, args ...string) error {
	return g.stream(ctx, io.Discard, args...)
}

// find is like run, for a command that exits with 1 if it finds nothing. It then returns "".
func (g repo) find(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, args...)
	if exitedWithOne(err) {
		return "", nil
	}
	return out, err
}

// commit returns the commit that a name resolves to, or "" if there is none.
func (g repo) commit(ctx context.Context, name string) (string, error) {
	return g.find(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
}

// checkedOut returns the full name of the branch that is checked out, or "" if none is.
func (g repo) checkedOut(ctx context.Context) (string, error) {
	return g.find(ctx, "symbolic-ref", "--quiet", "HEAD")
}

// contains reports whether a commit is tip, or in its history.
func (g repo) contains(ctx context.Context, tip, commit string) (bool, error) {
	err := g.do(ctx, "merge-base", "--is-ancestor", "--end-of-options", commit, tip)
	if exitedWithOne(err) {
		return false, nil
	}
	return err == nil, err
}

// reaches is [repo.contains] for a commit that may be "", or may not be in the repository.
func (g repo) reaches(ctx context.Context, tip, commit string) (bool, error) {
	if commit == "" {
		return false, nil
	}
	if found, err := g.commit(ctx, commit); err != nil || found == "" {
		return false, err
	}
	return g.contains(ctx, tip, commit)
}

// isBehind reports whether a commit is in the history of a later one, which may be "", or may not be in the repository.
func (g repo) isBehind(ctx context.Context, commit, later string) (bool, error) {
	if later == "" || later == commit {
		return false, nil
	}
	if found, err := g.commit(ctx, later); err != nil || found == "" {
		return false, err
	}
	return g.contains(ctx, later, commit)
}

func (g repo) setRef(ctx context.Context, ref, commit string) error {
	return g.do(ctx, "update-ref", "--end-of-options", ref, commit)
}

// path returns where one of git's own files is, such as "index".
func (g repo) path(ctx context.Context, name string) (string, error) {
	return g.ownPath(ctx, "--git-path", name)
}

// commonDir returns the git directory that all of a repository's work trees share.
func (g repo) commonDir(ctx context.Context) (string, error) {
	return g.ownPath(ctx, "--git-common-dir")
}

func (g repo) ownPath(ctx context.Context, query ...string) (string, error) {
	path, err := g.run(ctx, append([]string{"rev-parse", "--path-format=absolute"}, query...)...)
	if err != nil {
		return "", err
	}
	return path, g.confinement.check(path)
}

// withAlternate lets git read the objects in another folder too.
func (g repo) withAlternate(objects string) repo {
	return g.withEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(objects)) // Unquoted, a colon would split it.
}

// fetch copies refs, and leaves no note of where they came from.
func (g repo) fetch(ctx context.Context, from string, refspecs ...string) error {
	return g.fetchConfined(ctx, nil, from, refspecs...)
}

// fetchConfined is [repo.fetch] from a folder that is under a confinement.
func (g repo) fetchConfined(ctx context.Context, c *Confinement, from string, refspecs ...string) error {
	sender, err := c.uploadPack()
	if err != nil {
		return err
	}
	args := []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head"}
	return g.do(ctx, slices.Concat(args, sender, []string{"--", from}, refspecs)...)
}

// status returns a line such as "?? notes.txt" for each edit and each untracked file or folder.
func (g repo) status(ctx context.Context, options ...string) ([]string, error) {
	args := []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"}
	out, err := g.run(ctx, append(args, options...)...)
	// A filter that a run has named can write to git's output.
	return slices.DeleteFunc(records(out), func(line string) bool { return len(line) <= len("?? ") }), err
}

// records splits the output of a command that was given -z. A record that was cut short is dropped.
func records(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

// heads starts the full name of a branch, which git takes for neither an option nor a tag.
const heads = "refs/heads/"

// checkNames refuses a name that git would read as more than a branch's, such as "a:b" or "*".
func checkNames(ctx context.Context, env []string, branches ...string) error {
	for _, branch := range branches {
		if err := offline("/", env, nil).do(ctx, "check-ref-format", heads+branch); exitedWithOne(err) {
			return refusal.New("%q cannot be the name of a branch", branch)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// briefly returns a context for a short step that must not be skipped when ctx ends.
func briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), briefLimit)
}
