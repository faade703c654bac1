package clone

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"feature-factory/prime/refusal"
)

// A scratch is the repository of an [Upkeep], while one caller has it.
type scratch struct {
	local, remote repo
	url           string
	author        author
}

// withScratch runs f in its turn. It makes the repository if there is none. If that proves broken, f runs again in a new one.
func (u Upkeep) withScratch(ctx context.Context, f func(scratch) error) error {
	env := u.Mirror.Env
	s := scratch{local: offline(u.Dir, env, asBare).withoutUserConfig(), remote: online(u.Dir, env, asBare, u.URL), url: u.URL}
	if objects := filepath.Join(u.Mirror.Dir, "objects"); u.Mirror.Dir != "" && !absent(objects) {
		s.local = s.local.withAlternate(objects)
		s.remote = s.remote.withAlternate(objects)
	}
	s.author = author{store: s.local, checkout: u.Mirror.Checkout, env: env}
	return locked(ctx, u.Dir, func() error {
		if absent(filepath.Join(u.Dir, "HEAD")) {
			if err := u.makeScratch(ctx); err != nil {
				return err
			}
		}
		clearLocks(u.Dir, 0)
		err := f(s)
		if _, ofGit := errors.AsType[*failure](err); !ofGit || !s.isBroken(ctx) {
			return err
		}
		if err := u.makeScratch(ctx); err != nil {
			return err
		}
		return f(s)
	})
}

// isBroken reports whether the repository lacks commits of its own refs, as it does once the mirror has been deleted.
func (s scratch) isBroken(ctx context.Context) bool {
	return refusal.Is(s.local.do(ctx, "rev-list", "--quiet", "--all", "--not", "--alternate-refs"))
}

// makeScratch makes an empty repository in place of whatever is at Dir. It gets its name last, so one that has it is whole.
func (u Upkeep) makeScratch(ctx context.Context) error {
	draft := u.Dir + ".part"
	if err := emptyDir(draft); err != nil {
		return err
	}
	g := offline(draft, u.Mirror.Env, asBare).withoutUserConfig()
	if err := g.do(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1"); err != nil {
		return err
	}
	if err := os.RemoveAll(u.Dir); err != nil {
		return diskFailure(err)
	}
	return diskFailure(os.Rename(draft, u.Dir))
}

// scratchRef returns our ref of some kind for a name of origin's. It has a hash, so that no two can clash on any disk.
func scratchRef(kind, name string) string {
	return fmt.Sprintf("refs/upkeep/%s/%x", kind, sha256.Sum256([]byte(name)))
}

// fetch downloads one of origin's refs and returns its commit, or "" if origin has no such ref.
func (s scratch) fetch(ctx context.Context, ref string) (string, error) {
	seen := scratchRef("seen", ref) // While it is kept, the next fetch downloads only what is new.
	if err := s.remote.fetch(ctx, s.url, "+"+ref+":"+seen); failedWith(err, noSuchRef) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return s.local.commit(ctx, seen)
}

// ask returns the tip of one of origin's branches, or "" if it is gone. It downloads no object.
func (s scratch) ask(ctx context.Context, branch string) (string, error) {
	listed, err := s.remote.run(ctx, "ls-remote", "--heads", "--", s.url, heads+branch)
	for line := range strings.Lines(listed) {
		if commit, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"+heads); name == branch {
			return commit, err
		}
	}
	return "", err
}
