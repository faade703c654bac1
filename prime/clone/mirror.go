package clone

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

// A Mirror is a bare copy of the branches that a repository's runs build on. Their checkouts borrow
// its objects, so it never deletes one. Any number of goroutines and processes may use it at once.
type Mirror struct {
	Dir      string   // Dir is an absolute path.
	Checkout string   // Checkout is the user's own, which is only read.
	Env      []string // Git is offered the token that Env has for origin's host, and no other.
}

// A Base is a branch of origin, as a [Mirror] has just fetched it.
type Base struct {
	Name, Commit string
	// Features lists origin's branches that are named as the feature skill names its own, or would clash with those.
	Features []string
	// As is the name that [Base.CheckOut] gives the local branch. It is Name if it is "".
	As string

	mirror     Mirror
	settings   Settings
	address    string // it may hold credentials
	largeFiles []pointer
}

// Fetch brings a branch and its large files up to date with origin's.
// It downloads nothing that the user's checkout has had from there.
func (m Mirror) Fetch(ctx context.Context, branch string) (Base, error) {
	b := Base{Name: branch, mirror: m}
	var err error
	if b.settings, err = ReadSettings(ctx, m.Checkout, m.Env); err != nil {
		return b, err
	}
	if b.address, err = b.settings.Address(ctx, "origin", m.Env); err != nil {
		return b, err
	}
	if b.address == "" {
		return b, refusal.New("%s has no origin to fetch from", m.Checkout).Then("Add one: git remote add origin URL")
	}
	if err := b.askOrigin(ctx); err != nil {
		return b, err
	}
	err = locked(ctx, m.Dir, func() error {
		if err := b.download(ctx); err != nil {
			return err
		}
		return b.downloadLargeFiles(ctx)
	})
	return b, err
}

func (m Mirror) git() repo { return offline(m.Dir, m.Env, asBare).withoutUserConfig() }

// origin returns a repo in which the remote "origin" is the base's.
func (b *Base) origin(dir string, options []string) repo {
	return online(dir, b.settings.Env(b.mirror.Env), options, b.address).withSecret([]setting{{"remote.origin.url", b.address}})
}

// askOrigin reads the base's commit and the features' branches.
func (b *Base) askOrigin(ctx context.Context) error {
	listed, err := b.origin("/", nil).runUnbounded(ctx, "ls-remote", "--heads", "origin", heads+b.Name, "feature", "feature/*")
	if err != nil {
		return err
	}
	for line := range strings.Lines(listed) {
		commit, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"+heads)
		if name == b.Name {
			b.Commit = commit
		}
		if strings.HasPrefix(name+"/", "feature/") {
			b.Features = append(b.Features, name)
		}
	}
	if b.Commit == "" {
		return refusal.New("%s has no branch %s", redact.URLs(b.address), b.Name).Then("Push it there.")
	}
	return nil
}

func (b *Base) download(ctx context.Context) (err error) {
	m := b.mirror
	if have, err := m.git().commit(ctx, heads+b.Name); err == nil && have == b.Commit {
		return nil
	}
	if absent(m.Dir) {
		if err := b.makeMirror(ctx); err != nil {
			return err
		}
	}
	clearLocks(m.Dir, abandonedLockAge)
	if err := m.dropClashing(ctx, b.Name); err != nil {
		return err
	}
	// The tags come too, since many builds take their version from them.
	err = b.origin(m.Dir, asBare).do(ctx, "fetch", "--quiet", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head",
		"origin", "+"+heads+b.Name+":"+heads+b.Name)
	if err != nil {
		return err
	}
	b.Commit, err = m.git().commit(ctx, heads+b.Name)
	return err
}

func (b *Base) downloadLargeFiles(ctx context.Context) error {
	m := b.mirror
	entries, err := m.git().entries(ctx, b.Commit)
	if err != nil {
		return err
	}
	s := source{url: b.address, env: b.settings.Env(m.Env), store: m.Dir, checkout: m.Checkout}
	b.largeFiles, err = s.storeLargeFiles(ctx, b.Commit, entries)
	return err
}

// makeMirror makes the mirror, with the history that the user's checkout has fetched from origin.
func (b *Base) makeMirror(ctx context.Context) error {
	m := b.mirror
	draft := Mirror{Dir: m.Dir + ".part", Env: m.Env}
	if err := emptyDir(draft.Dir); err != nil {
		return err
	}
	format := "sha1"
	if len(b.Commit) == 64 {
		format = "sha256"
	}
	if err := draft.git().do(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return err
	}
	draft.git().seed(ctx, m.Checkout, originRefs+b.Name)
	return diskFailure(os.Rename(draft.Dir, m.Dir))
}

// dropClashing deletes the branches beside which git could not make that one, such as "release" for "release/2".
func (m Mirror) dropClashing(ctx context.Context, branch string) error {
	refs, err := branchesAndTags(ctx, m.git())
	if err != nil {
		return err
	}
	for ref := range refs {
		if strings.HasPrefix(ref, heads+branch+"/") || strings.HasPrefix(heads+branch, ref+"/") {
			if err := m.git().do(ctx, "update-ref", "-d", ref); err != nil {
				return err
			}
		}
	}
	return nil
}

// Contains reports whether a commit is in the base's history.
func (b *Base) Contains(ctx context.Context, commit string) bool {
	found, _ := b.mirror.git().contains(ctx, b.Commit, commit) // Git fails for a commit that it does not have.
	return found
}

// Unpushed counts the commits that the user's branch of the same name has, and the base lacks.
func (b *Base) Unpushed(ctx context.Context) int {
	user := readOnly(b.mirror.Checkout, b.mirror.Env).withAlternate(filepath.Join(b.mirror.Dir, "objects"))
	count, _ := user.run(ctx, "rev-list", "--count", heads+b.Name, "^"+b.Commit, "--") // The user may have no such branch.
	n, _ := strconv.Atoi(count)
	return n
}

// Files returns the files by which the feature skill will judge the base.
func (b *Base) Files(ctx context.Context) (factory.BaseFiles, error) {
	g := b.mirror.git()
	listed, err := g.run(ctx, "ls-tree", "-z", b.Commit, "--", configFile, ".gitignore")
	if err != nil {
		return factory.BaseFiles{}, err
	}
	var names, blobs []string
	for _, record := range records(listed) {
		description, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(description); strings.HasPrefix(fields[0], "100") { // A link's text is only a path.
			names = append(names, name)
			blobs = append(blobs, fields[2])
		}
	}
	texts, err := g.texts(ctx, blobs...)
	files := factory.BaseFiles{GitDir: b.mirror.Dir}
	for i, text := range texts {
		if names[i] == configFile {
			files.Config = []byte(text)
		} else {
			files.Ignores = []byte(text)
		}
	}
	return files, err
}
