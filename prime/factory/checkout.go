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

// A Checkout is a snapshot of what the feature skill will find in a repository. It is safe for concurrent use.
type Checkout struct {
	Root           string   // the physical top level
	Repository     string   // see [Repository]
	Branches       []string // the local branches
	Tags           []string // the tags under feature/, which could clash with a run's branch
	Current        string   // "" when HEAD is detached
	Default        string   // the remote's default branch, if known
	CanPush        bool     // origin has a push target
	Origin         Remote   // where origin pushes to
	Upstream       Remote   // what the repository is a fork of; zero if it is none
	MissingIgnores []string // lines that the tracked root .gitignore lacks
	Resolver       string   // the command by which .factory.json resolves references; "" if there is none
	ConfigError    error    // why .factory.json cannot be used

	fetched []string // the branches of origin, at the last fetch

	// answers caches what origin has said of each ref, and is shared by copies of the Checkout. Without it,
	// each ticket of a batch would wait for the network again: for up to 5 s if origin is unreachable.
	answers *sync.Map
}

// Root returns the top level of the checkout that holds dir.
func Root(dir string) (string, error) {
	notFound := refusal.New("%s is not in a git repository", dir).Then("Name one with --repo.")
	path, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", notFound
	}
	for {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path, nil
		}
		parent := filepath.Dir(path)
		if parent == path {
			return "", notFound
		}
		path = parent
	}
}

// Inspect reads the checkout that holds dir.
func Inspect(ctx context.Context, dir string) (Checkout, error) {
	root, err := Root(dir)
	if err != nil {
		return Checkout{}, err
	}
	if _, err := os.Readlink(filepath.Join(root, sandboxesDir)); err == nil {
		return Checkout{}, refusal.New("%s/%s is a symbolic link, which the feature skill refuses", root, sandboxesDir).
			Then("Make it a directory, or delete it.")
	}
	// Starting git takes most of a launch's time, so the commands run concurrently. Each fills in its own fields.
	c := Checkout{Root: root, answers: new(sync.Map)}
	var tracked string
	var g errgroup.Group
	g.Go(func() error { return c.readBranches(ctx) })
	g.Go(func() error { return c.readRemotes(ctx) })
	g.Go(func() (err error) {
		if !hasPlainIgnores(root) {
			c.MissingIgnores, err = missingIgnores(ctx, root)
		}
		return err
	})
	g.Go(func() (err error) {
		tracked, err = git(ctx, root, "ls-files", "--", ".gitignore")
		return err
	})
	c.Resolver, c.ConfigError = readConfig(root)
	c.Repository = Repository(root)
	if err := g.Wait(); err != nil {
		return Checkout{}, refusal.New("git cannot read %s: %v", root, err).Then("Make `git status` work there.")
	}
	if tracked == "" {
		c.MissingIgnores = []string{ignores[0].line, ignores[1].line}
	}
	return c, nil
}

func (c *Checkout) readBranches(ctx context.Context) error {
	const remote = "refs/remotes/origin/"
	out, err := git(ctx, c.Root, "for-each-ref", "--format=%(refname) %(symref) %(HEAD)", "refs/heads", "refs/tags/feature", remote)
	for line := range strings.Lines(out) {
		f := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		ref, target, headMark := f[0], f[1], f[2]
		if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
			c.Tags = append(c.Tags, tag)
		} else if ref == remote+"HEAD" {
			c.Default = strings.TrimPrefix(target, remote)
		} else if branch, ok := strings.CutPrefix(ref, remote); ok {
			c.fetched = append(c.fetched, branch)
		} else if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			if headMark == "*" {
				c.Current = branch
			}
			c.Branches = append(c.Branches, branch)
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
	c.CanPush = push["origin"] != "" && push["origin"] != "origin" // Git may print the name of a remote that has no URL.
	c.Origin = ParseRemote(c.Root, push["origin"])
	// Some forks have no upstream, and an origin that fetches from one place and pushes to another.
	from := ParseRemote(c.Root, cmp.Or(fetch["upstream"], fetch["origin"]))
	isOrigin := from.Repo == c.Origin.Repo && from.Host == c.Origin.Host
	if from.Repo != "" && !isOrigin {
		c.Upstream = from
	}
	return err
}

// ignores pairs each rule that the feature skill demands with a path it must cover.
var ignores = []struct{ line, probe string }{
	{controlDir + "/", controlDir + "/x/" + manifestFile},
	{"/" + sandboxesDir + "/", sandboxesDir + "/"},
}

// plainlyIgnores reports whether a .gitignore has each line that the feature skill demands, and no exception after it.
// Then git need not be started to say so. It may well be content with other rules too.
func plainlyIgnores(rules []byte) bool {
	for _, rule := range ignores {
		_, after, found := strings.Cut("\n"+string(rules)+"\n", "\n"+rule.line+"\n")
		if !found || strings.Contains("\n"+after, "\n!") {
			return false
		}
	}
	return true
}

// hasPlainIgnores is [plainlyIgnores] for the .gitignore in root. Git does not read one that is a link.
func hasPlainIgnores(root string) bool {
	if _, err := os.Readlink(filepath.Join(root, ".gitignore")); err == nil {
		return false
	}
	rules, _ := ReadFile(root, ".gitignore") // Git says what is wrong with one that cannot be read.
	return plainlyIgnores(rules)
}

// missingIgnores returns the lines that the .gitignore in root lacks. options are git's own.
func missingIgnores(ctx context.Context, root string, options ...string) (missing []string, err error) {
	out, err := git(ctx, root, append(options, "check-ignore", "-v", "--no-index", "--", ignores[0].probe, ignores[1].probe)...)
	if err != nil && !exitedWith(err, 1) { // Git exits with 1 if neither is ignored.
		return nil, err
	}
	matches := strings.Split(out, "\n")
	for _, rule := range ignores {
		// A rule in a global or untracked file does not count.
		covers := func(m string) bool {
			return strings.HasPrefix(m, ".gitignore:") && strings.HasSuffix(m, "\t"+rule.probe) && !strings.Contains(m, ":!")
		}
		if !slices.ContainsFunc(matches, covers) {
			missing = append(missing, rule.line)
		}
	}
	return missing, nil
}

// readConfig returns the resolver of the checkout's .factory.json, or "" if it has no such file.
func readConfig(root string) (resolver string, err error) {
	data, err := os.ReadFile(filepath.Join(root, configFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return parseConfig(data)
}

// parseConfig returns the resolver of a .factory.json, or why the file cannot be used.
func parseConfig(data []byte) (resolver string, err error) {
	var config struct {
		Resolve string `json:"resolve"`
		Verify  string `json:"verify"`
	}
	if err := json.Unmarshal(data, &config); err != nil {
		return "", err
	}
	if config.Resolve == "" || config.Verify == "" {
		return "", errors.New(`it needs both "resolve" and "verify"`)
	}
	return config.Resolve, nil
}
