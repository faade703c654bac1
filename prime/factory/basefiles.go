package factory

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/refusal"
)

// LocalPaths are the files and folders that steer a run, and that a user may keep in a checkout without pushing them.
var LocalPaths = []string{configFile, ".prime/agent", ".agents/skills"}

// BaseFiles are the files of a commit that the feature skill refuses a run for. Each is nil if the commit lacks it.
type BaseFiles struct {
	GitDir  string // any repository, since git reads rules only within one
	Ignores []byte // the root .gitignore
	Config  []byte // .factory.json
}

// Check refuses a base on which no run could succeed. If it has no .factory.json, that of the checkout at root applies.
func (f BaseFiles) Check(ctx context.Context, base, root string) error {
	missing, err := f.missingIgnores(ctx)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		return refusal.New("the .gitignore of origin's %s does not ignore %s", base, strings.Join(missing, " and ")).
			Then("Add each as a line of its own, and commit and push.")
	}
	if f.Config == nil {
		_, err := readConfig(root)
		return Checkout{Root: root, ConfigError: err}.checkConfig()
	}
	if _, err := parseConfig(f.Config); err != nil {
		return refusal.New("the .factory.json of origin's %s is invalid: %v", base, err).Then("Correct it, and commit and push.")
	}
	return nil
}

// AsFetched returns the checkout as a run with one of its own is to be judged by it. A .gitignore or .factory.json
// that is stale, half edited or on another branch is no obstacle if origin's base had a good one at the last fetch.
func (c Checkout) AsFetched(ctx context.Context, base string) Checkout {
	if c.Resolver == "" {
		if resolver, err := parseConfig(c.readFetched(ctx, base, configFile)); err == nil {
			c.Resolver = resolver
			c.ConfigError = nil
		}
	}
	if len(c.MissingIgnores) > 0 {
		fetched := BaseFiles{GitDir: filepath.Join(c.Root, ".git"), Ignores: c.readFetched(ctx, base, ".gitignore")}
		if missing, err := fetched.missingIgnores(ctx); err == nil && len(missing) == 0 {
			c.MissingIgnores = nil
		}
	}
	return c
}

// readFetched returns a file of origin's base at the last fetch, or nothing if there was no such file.
func (c Checkout) readFetched(ctx context.Context, base, name string) []byte {
	text, _ := git(ctx, c.Root, "cat-file", "blob", "refs/remotes/origin/"+base+":"+name)
	return []byte(text)
}

func (f BaseFiles) missingIgnores(ctx context.Context) ([]string, error) {
	if plainlyIgnores(f.Ignores) {
		return nil, nil
	}
	tree, err := os.MkdirTemp("", "feature-factory-ignores-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tree)
	if err := os.WriteFile(filepath.Join(tree, ".gitignore"), f.Ignores, 0o600); err != nil {
		return nil, err
	}
	return missingIgnores(ctx, tree, "--git-dir="+f.GitDir, "--work-tree=.")
}

// CheckBranchFree refuses an id whose branch could not be pushed, because origin has those branches.
func CheckBranchFree(id string, taken []string) error {
	branch := Branch(id)
	i := slices.IndexFunc(taken, func(name string) bool { return name == branch || clashes(name, branch) })
	if id == "" || i < 0 {
		return nil
	}
	return refusal.New("origin already has the branch %s, so this run could not push its own %s", taken[i], branch).
		Then("Rename or delete it there, or cancel the run.")
}

// Branch returns the branch that the feature skill makes for an id.
func Branch(id string) string { return "feature/" + id }

// clashes reports whether git cannot have both of two branches, since one would be a folder of the other.
func clashes(a, b string) bool { return strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/") }
