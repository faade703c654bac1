package factory

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/refusal"

	"golang.org/x/sync/errgroup"
)

// A Checkout is what the factory will find in a repository.
type Checkout struct {
	Root           string   // the physical top level
	Branches       []string // local ones
	Tags           []string // those that could be taken for a run's branch
	Current        string   // "" when HEAD is detached
	Default        string   // the remote's default branch, if known
	CanPush        bool     // origin has a push target
	Origin         string   // its "owner/name" in lower case, if it is hosted
	MissingIgnores []string // lines that the tracked root .gitignore lacks
	Resolver       bool     // .factory.json can resolve references
	ConfigError    error    // why .factory.json cannot be used
}

// Root returns the top level of the checkout that holds dir.
func Root(dir string) (string, error) {
	path, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	for ; err == nil; path = filepath.Dir(path) {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path, nil
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	return "", refusal.New("%s is not in a git repository", dir).Then("Name one with --repo.")
}

// Inspect looks at the checkout that holds dir.
func Inspect(ctx context.Context, dir string) (Checkout, error) {
	root, err := Root(dir)
	if err != nil {
		return Checkout{}, err
	}
	if _, err := os.Readlink(filepath.Join(root, sandboxesDir)); err == nil {
		return Checkout{}, refusal.New("%s/%s is a symbolic link, which the factory refuses", root, sandboxesDir).Then("Make it a directory, or delete it.")
	}
	// Each fills its own fields. Starting git is most of a launch's own time, so they run at once.
	c := Checkout{Root: root}
	var tracked []byte
	var g errgroup.Group
	g.Go(func() error { return c.readBranches(ctx) })
	g.Go(func() error { return c.readOrigin(ctx) })
	g.Go(func() error { return c.readIgnores(ctx) })
	g.Go(func() (err error) {
		tracked, err = c.git(ctx, "ls-files", "--", ".gitignore")
		return err
	})
	c.Resolver, c.ConfigError = readConfig(root)
	if err := g.Wait(); err != nil {
		return Checkout{}, refusal.New("git cannot read %s: %v", root, err).Then("Make `git status` work there.")
	}
	if len(tracked) == 0 {
		c.MissingIgnores = []string{ignores[0].line, ignores[1].line}
	}
	return c, nil
}

func (c *Checkout) readBranches(ctx context.Context) error {
	out, err := c.git(ctx, "for-each-ref", "--format=%(refname) %(symref) %(HEAD)", "refs/heads", "refs/tags/feature", "refs/remotes/origin/HEAD")
	for line := range strings.Lines(string(out)) {
		ref, rest, _ := strings.Cut(line, " ")
		target, head, _ := strings.Cut(rest, " ")
		branch, local := strings.CutPrefix(ref, "refs/heads/")
		if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
			c.Tags = append(c.Tags, tag)
			continue
		} else if !local {
			c.Default = strings.TrimPrefix(target, "refs/remotes/origin/")
			continue
		}
		c.Branches = append(c.Branches, branch)
		if strings.HasPrefix(head, "*") {
			c.Current = branch
		}
	}
	return err
}

func (c *Checkout) readOrigin(ctx context.Context) error {
	out, err := c.git(ctx, "remote", "get-url", "--push", "origin")
	if exitedWith(err, 2) { // no such remote
		return nil
	}
	target := strings.TrimSpace(string(out))
	c.CanPush = target != "origin" // git prints the name of a remote that has no URL
	if _, rest, ok := strings.Cut(target, "://"); ok && !strings.HasPrefix(target, "file:") {
		_, c.Origin, _ = strings.Cut(rest, "/")
	} else if !ok {
		_, c.Origin, _ = strings.Cut(target, ":")
	}
	c.Origin = strings.ToLower(strings.TrimSuffix(strings.Trim(c.Origin, "/"), ".git"))
	return err
}

// ignores pairs each rule that the factory demands with a path it must cover.
var ignores = []struct{ line, probe string }{
	{controlDir + "/", controlDir + "/x/" + manifestFile},
	{"/" + sandboxesDir + "/", sandboxesDir + "/"},
}

func (c *Checkout) readIgnores(ctx context.Context) error {
	out, err := c.git(ctx, "check-ignore", "-v", "--no-index", "--", ignores[0].probe, ignores[1].probe)
	if err != nil && !exitedWith(err, 1) { // 1: neither is ignored
		return err
	}
	matches := strings.Split(string(out), "\n")
	for _, rule := range ignores {
		// A rule in a global or untracked file does not count.
		if !slices.ContainsFunc(matches, func(m string) bool {
			return strings.HasPrefix(m, ".gitignore:") && strings.HasSuffix(m, "\t"+rule.probe) && !strings.Contains(m, ":!")
		}) {
			c.MissingIgnores = append(c.MissingIgnores, rule.line)
		}
	}
	return nil
}

func readConfig(root string) (resolver bool, err error) {
	data, err := os.ReadFile(filepath.Join(root, ".factory.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var config struct {
		Resolve string `json:"resolve"`
		Verify  string `json:"verify"`
	}
	if err := json.Unmarshal(data, &config); err != nil {
		return false, err
	}
	if config.Resolve == "" || config.Verify == "" {
		return false, errors.New(`it needs both "resolve" and "verify"`)
	}
	return true, nil
}

func (c *Checkout) git(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", c.Root}, args...)...)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w", bytes.TrimSpace(exit.Stderr), err)
	}
	return out, err
}

func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}
