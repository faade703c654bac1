package factory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"feature-factory/prime/refusal"

	"golang.org/x/sync/errgroup"
)

// A Checkout is what the factory will find in a repository. It remembers what
// origin has told it, for its copies too, and is safe for concurrent use.
type Checkout struct {
	Root           string   // the physical top level
	Repository     string   // see [Repository]
	Worktrees      []string // see [Worktrees]
	Branches       []string // local ones
	Tags           []string // those that could be taken for a run's branch
	Current        string   // "" when HEAD is detached
	Default        string   // the remote's default branch, if known
	CanPush        bool     // origin has a push target
	Origin         Remote   // that target
	Upstream       Remote   // what the repository is a fork of; zero if it is none
	MissingIgnores []string // lines that the tracked root .gitignore lacks
	Resolver       bool     // .factory.json can resolve references
	ConfigError    error    // why .factory.json cannot be used

	edited  bool              // a tracked file differs from HEAD
	heads   map[string]head   // the local branches
	fetched map[string]string // the commit of each branch of origin, at the last fetch
	answers *sync.Map         // what origin has said of each ref
}

// A head is a local branch.
type head struct {
	commit   string
	pushed   bool   // it tracks its namesake on origin, and is not ahead of it
	worktree string // where it is checked out; "" is nowhere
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
	c := Checkout{Root: root, heads: map[string]head{}, fetched: map[string]string{}, answers: new(sync.Map)}
	var untrackedIgnores bool
	var g errgroup.Group
	g.Go(func() error { return c.readBranches(ctx) })
	g.Go(func() error { return c.readRemotes(ctx) })
	g.Go(func() error { return c.readIgnores(ctx) })
	g.Go(func() (err error) {
		c.edited, untrackedIgnores, err = readStatus(ctx, root)
		return err
	})
	c.Resolver, c.ConfigError = readConfig(root)
	c.Repository, c.Worktrees = Repository(root), Worktrees(root)
	if err := g.Wait(); err != nil {
		return Checkout{}, refusal.New("git cannot read %s: %v", root, err).Then("Make `git status` work there.")
	}
	if untrackedIgnores {
		c.MissingIgnores = []string{ignores[0].line, ignores[1].line}
	}
	return c, nil
}

func (c *Checkout) readBranches(ctx context.Context) error {
	const format = "%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(upstream)%00%(upstream:trackshort)%00%(worktreepath)"
	const remote = "refs/remotes/origin/"
	out, err := git(ctx, c.Root, "for-each-ref", "--format="+format, "refs/heads", "refs/tags/feature", remote)
	for line := range strings.Lines(out) {
		f := strings.Split(strings.TrimSuffix(line, "\n"), "\x00")
		if len(f) != 7 { // the rest of a path that has a line break
			continue
		}
		ref, commit, target, current, upstream, track, worktree := f[0], f[1], f[2], f[3] == "*", f[4], f[5], f[6]
		if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
			c.Tags = append(c.Tags, tag)
		} else if ref == remote+"HEAD" {
			c.Default = strings.TrimPrefix(target, remote)
		} else if branch, ok := strings.CutPrefix(ref, remote); ok {
			c.fetched[branch] = commit
		} else if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			if current {
				c.Current, worktree = branch, c.Root
			}
			c.Branches = append(c.Branches, branch)
			c.heads[branch] = head{commit, upstream == remote+branch && (track == "=" || track == "<"), worktree}
		}
	}
	return err
}

func (c *Checkout) readRemotes(ctx context.Context) error {
	out, err := git(ctx, c.Root, "remote", "--verbose")
	fetch, push := map[string]string{}, map[string]string{}
	for line := range strings.Lines(out) {
		name, rest, _ := strings.Cut(line, "\t")
		if address, _, ok := strings.Cut(rest, " (fetch)"); ok {
			fetch[name] = address
		} else if address, _, ok := strings.Cut(rest, " (push)"); ok {
			push[name] = cmp.Or(push[name], address)
		}
	}
	c.CanPush = push["origin"] != "" && push["origin"] != "origin" // git may print the name of a remote that has no URL
	c.Origin = ParseRemote(c.Root, push["origin"])
	// Some forks have no upstream, and an origin that fetches from one place and pushes to another.
	if from := ParseRemote(c.Root, cmp.Or(fetch["upstream"], fetch["origin"])); from.Repo != "" && (from.Repo != c.Origin.Repo || from.Host != c.Origin.Host) {
		c.Upstream = from
	}
	return err
}

// readStatus reports whether any tracked file has edits, and whether the root
// .gitignore is there but not tracked.
func readStatus(ctx context.Context, root string) (edited, untrackedIgnores bool, err error) {
	out, err := git(ctx, root, "status", "--porcelain", "--no-renames", "--ignore-submodules", "--untracked-files=normal", "--ignored=matching")
	for line := range strings.Lines(out) {
		if state, path := line[:2], line[3:]; state != "??" && state != "!!" {
			edited = true
		} else if path == ".gitignore\n" {
			untrackedIgnores = true
		}
	}
	return edited, untrackedIgnores, err
}

// ignores pairs each rule that the factory demands with a path it must cover.
var ignores = []struct{ line, probe string }{
	{controlDir + "/", controlDir + "/x/" + manifestFile},
	{"/" + sandboxesDir + "/", sandboxesDir + "/"},
}

func (c *Checkout) readIgnores(ctx context.Context) error {
	out, err := git(ctx, c.Root, "check-ignore", "-v", "--no-index", "--", ignores[0].probe, ignores[1].probe)
	if err != nil && !exitedWith(err, 1) { // 1: neither is ignored
		return err
	}
	matches := strings.Split(out, "\n")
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
