package clone

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"feature-factory/prime/factory"
	"feature-factory/prime/util/unattended"
)

// relayedRefs holds each object that is known to be on a remote, under its own id.
const relayedRefs = "refs/relayed/"

// A Relay is a bare repository through which a run, which has no credentials, fetches from remotes and pushes to them.
// It copies no branches: refs are always read from the remote, and objects are fetched when they are first asked for.
// It decides nothing about what is allowed. Its methods are safe for concurrent use.
type Relay struct {
	Dir     string   // The run must not be able to write here.
	Env     []string // Env has the operator's credentials and settings.
	Objects string   // Objects is a bare repository whose objects may be borrowed, or "".
	Base    string   // The .lfsconfig of this branch says where large files are. HEAD's does if a remote has no such branch.

	mu       sync.Mutex // It is held while the repository is written.
	prepared bool
}

// Refs are what a remote advertises.
type Refs struct {
	Head string // Head is the full name of the default branch, or "".
	All  []Ref  // All is in the remote's order, with the peeled tags.
}

// A Ref is a full name, and the id of its object.
type Ref struct{ Name, Object string }

// Object returns the id to which a ref points, or "" if there is no such ref.
func (refs Refs) Object(name string) string {
	if i := slices.IndexFunc(refs.All, func(ref Ref) bool { return ref.Name == name }); i >= 0 {
		return refs.All[i].Object
	}
	return ""
}

func (r *Relay) stored() repo { return offline(r.Dir, r.Env, asBare).withoutUserConfig() }

func (r *Relay) remote(address string) repo { return online(r.Dir, r.Env, asBare, address) }

// writing calls f once the repository exists, and while nothing else writes it.
func (r *Relay) writing(ctx context.Context, f func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.prepared {
		if err := r.prepare(ctx); err != nil {
			return err
		}
		r.prepared = true
	}
	return f()
}

// prepare makes the repository, or puts right what a crash has left of it.
func (r *Relay) prepare(ctx context.Context) error {
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return diskFailure(err)
	}
	clearLocks(r.Dir, 0)
	if err := r.stored().do(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1"); err != nil {
		return err
	}
	return r.borrow()
}

// borrow lets the repository read Objects, unless that is shallow or partial. Git would take its history to be whole.
func (r *Relay) borrow() error {
	objects := filepath.Join(r.Objects, "objects")
	packs, _ := os.ReadDir(filepath.Join(objects, "pack")) // A repository need not have any.
	partial := slices.ContainsFunc(packs, func(pack os.DirEntry) bool { return filepath.Ext(pack.Name()) == ".promisor" })
	if r.Objects == "" || absent(objects) || partial || !absent(filepath.Join(r.Objects, "shallow")) {
		return nil
	}
	return diskFailure(renameio.WriteFile(filepath.Join(r.Dir, "objects", "info", "alternates"), []byte(objects+"\n"), 0o600))
}

// Refs asks a remote for its refs.
func (r *Relay) Refs(ctx context.Context, address string) (Refs, error) {
	return r.list(ctx, "--symref", "--", address)
}

// BranchesAndTags is [Relay.Refs] without the rest, such as the heads of pull requests, which may be very many.
func (r *Relay) BranchesAndTags(ctx context.Context, address string) (Refs, error) {
	return r.list(ctx, "--heads", "--tags", "--refs", "--", address)
}

// list runs ls-remote. The last of args is the address.
func (r *Relay) list(ctx context.Context, args ...string) (Refs, error) {
	if err := r.writing(ctx, func() error { return nil }); err != nil {
		return Refs{}, err
	}
	listed, err := r.remote(args[len(args)-1]).runUnbounded(ctx, append([]string{"ls-remote"}, args...)...)
	var refs Refs
	for line := range strings.Lines(listed) {
		value, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if target, symbolic := strings.CutPrefix(value, "ref: "); !symbolic {
			refs.All = append(refs.All, Ref{Name: name, Object: value})
		} else if name == "HEAD" {
			refs.Head = target
		}
	}
	return refs, err
}

// Obtain makes sure that the relay has some objects of a remote's, with their history. Each must be a full id.
func (r *Relay) Obtain(ctx context.Context, address string, objects ...string) error {
	if len(objects) == 0 {
		return nil
	}
	var refspecs strings.Builder
	for _, object := range slices.Compact(slices.Sorted(slices.Values(objects))) {
		refspecs.WriteString(object + ":" + relayedRefs + object + "\n")
	}
	remote := r.remote(address)
	remote.input = refspecs.String()
	return r.writing(ctx, func() error {
		return remote.do(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head",
			"--stdin", "--", address)
	})
}

// UploadPack answers one request of a fetch, in version 0 of git's stateless protocol. Call [Relay.Obtain] first.
func (r *Relay) UploadPack(ctx context.Context, request string, reply io.Writer) error {
	stored := r.stored().with("uploadpack.allowAnySHA1InWant=true")
	stored.input = request
	return stored.stream(ctx, reply, "upload-pack", "--stateless-rpc", ".")
}

// A Submodule is the address of a repository, and the commit of it that another holds.
type Submodule struct{ URL, Commit string }

// Submodules returns those of a remote's commit. A relative address is resolved against the remote's.
func (r *Relay) Submodules(ctx context.Context, address, commit string) ([]Submodule, error) {
	if err := r.Obtain(ctx, address, commit); err != nil {
		return nil, err
	}
	entries, err := r.stored().entries(ctx, commit)
	if err != nil {
		return nil, err
	}
	all, err := r.stored().submodules(ctx, commit, entries)
	var described []Submodule
	for _, m := range all {
		if m.url != "" {
			described = append(described, Submodule{URL: resolveURL(address, m.url), Commit: m.commit})
		}
	}
	return described, err
}

// FolderHasSubmodules reports whether a branch of the repository in a folder has a .gitmodules. It copies nothing.
func FolderHasSubmodules(ctx context.Context, dir, branch string, env []string) bool {
	return readOnly(dir, env).do(ctx, "cat-file", "-e", heads+branch+":.gitmodules") == nil
}

// Sibling returns the address of the repository owner/name that lies beside the one at address.
func Sibling(address, name string) string { return resolveURL(address, "../../"+name+".git") }

// ExpandURL returns the address to which the operator's insteadOf settings lead. It uses no network.
func ExpandURL(ctx context.Context, address string, env []string) (string, error) {
	// With no repository, git reads only the operator's settings.
	outside := repo{dir: "/", env: unattended.With(factory.WithoutGitContext(env), "GIT_DIR="+os.DevNull)}
	return outside.run(ctx, "ls-remote", "--get-url", "--", address)
}
