package clone

import (
	"context"
	"path/filepath"
	"strings"

	"feature-factory/prime/refusal"
)

// A plain clone downloads large files and submodules when it needs them. The session's clone cannot, having
// no credentials. So they are downloaded into repositories of ours, and are then handed on to it.

// A source is a repository on a remote: the pull request's own, or one of its submodules.
type source struct {
	url      string
	env      []string // an environment with whatever credentials the remote may be offered
	store    string   // our bare copy
	gitDir   string   // the session's copy
	mirrors  string   // the folder of the stores of all submodules
	checkout string   // the user's checkout of it; "" if none is known

	confinement *Confinement // that of the session's copy
}

// source returns the repository at url, which is the branch's or the base's.
func (r Revision) source(url string) source {
	return source{
		url: url, env: r.Env, store: r.cleanDir(), gitDir: filepath.Join(r.Work(), ".git"),
		mirrors: filepath.Join(r.cleanDir(), "mirrors"), checkout: r.Checkout, confinement: r.Confinement,
	}
}

func (s source) stored() repo { return offline(s.store, s.env, asBare).withoutUserConfig() }

// sessionCopy returns the session's copy, for commands that need no work tree.
func (s source) sessionCopy() repo {
	// The work tree that its settings name may be gone.
	return offline(s.gitDir, s.env, []string{"--git-dir=.", "--work-tree=."}).under(s.confinement)
}

// checkoutSettings returns the matching settings of the user's checkout, or none if that is gone.
func (s source) checkoutSettings(ctx context.Context, pattern string) []setting {
	if s.checkout == "" {
		return nil
	}
	settings, _ := readOnly(s.checkout, s.env).settings(ctx, pattern)
	return settings
}

// supply gives the session's copy the large files and the submodules of a commit that came from the remote.
// A submodule's relative address is resolved against the address home. One that cannot be
// fetched is left out, as a plain clone would leave it, and a sentence for each says why.
func (s source) supply(ctx context.Context, commit, home string) (lacking []string, err error) {
	entries, err := s.stored().entries(ctx, commit)
	if err != nil {
		return nil, err
	}
	if err := s.supplyLargeFiles(ctx, commit, entries); err != nil {
		return nil, err
	}
	submodules, err := s.stored().submodules(ctx, commit, entries)
	if err != nil {
		return nil, err
	}
	for _, m := range submodules {
		if m.url == "" || s.isUnwanted(ctx, m) {
			continue
		}
		sub := s.submodule(m, home)
		nested, err := sub.supplySubmodule(ctx, m.commit)
		worthRetrying := !refusal.Is(err) && hostOf(sub.url) == hostOf(home)
		switch {
		case err == nil:
			lacking = append(lacking, nested...)
		case ctx.Err() != nil, worthRetrying:
			return nil, err
		default: // Another host may be down for good, and the build may not need it.
			cause := strings.Join(strings.Fields(err.Error()), " ")
			lacking = append(lacking, "The submodule "+displayPath(m.path)+" could not be fetched: "+cause)
		}
	}
	return lacking, nil
}

// populate makes a work tree show its submodules and the content of its large files, as far as they have been supplied.
// It overwrites no edit, and does not move a submodule that someone else has moved.
func populate(ctx context.Context, tree repo) error {
	head, err := tree.commit(ctx, "HEAD")
	if err != nil || head == "" {
		return err
	}
	entries, err := tree.entries(ctx, head)
	if err != nil {
		return err
	}
	submodules, err := tree.submodules(ctx, head, entries)
	if err != nil {
		return err
	}
	for _, m := range submodules {
		if err := m.checkOut(ctx, tree); err != nil {
			return err
		}
	}
	return checkOutLargeFiles(ctx, tree)
}
