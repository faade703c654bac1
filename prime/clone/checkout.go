package clone

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"feature-factory/prime/util/files"
)

// CheckOut makes a run's own checkout of the base at dir, in place of whatever is there. It has the remotes of the
// user's checkout, and the content of its large files. Of the paths in local, it gets the files that only that checkout has.
// A half-made checkout is never left at dir.
func (b *Base) CheckOut(ctx context.Context, dir string, local []string) error {
	draft := dir + ".part"
	if err := errors.Join(files.RemoveAll(ctx, dir), emptyDir(draft)); err != nil {
		return diskFailure(err)
	}
	m := b.mirror
	g := offline(draft, m.Env, nil).withoutUserConfig()
	err := g.do(ctx, "clone", "--quiet", "--shared", "--no-checkout", "--template=", "--single-branch", "--branch="+b.Name,
		"--", m.Dir, ".")
	if err != nil {
		return err
	}
	// Another run's fetch may have moved the mirror's branch since this commit was checked.
	if err := g.with("checkout.workers=0").do(ctx, "reset", "--quiet", "--hard", b.Commit); err != nil {
		return err
	}
	if err := b.replaceRemotes(ctx, draft); err != nil {
		return err
	}
	if err := b.rename(ctx, g); err != nil {
		return err
	}
	// The feature skill's clone of the checkout looks there for the content of large files.
	own := source{env: m.Env, store: m.Dir, gitDir: filepath.Join(draft, ".git")}
	if err := own.handOverLargeFiles(ctx, b.largeFiles); err != nil {
		return err
	}
	links, err := m.trackedLinks(ctx, local)
	if err != nil {
		return err
	}
	if err := copyMissing(m.Checkout, draft, local, links); err != nil {
		return diskFailure(err)
	}
	return diskFailure(os.Rename(draft, dir))
}

// rename makes a new checkout look as one of the branch As would, if that were at the base's commit.
func (b *Base) rename(ctx context.Context, g repo) error {
	if b.As == "" || b.As == b.Name {
		return nil
	}
	if err := g.do(ctx, "branch", "-m", "--", b.Name, b.As); err != nil {
		return err
	}
	if err := g.setRef(ctx, originRefs+b.As, b.Commit); err != nil {
		return err
	}
	return g.configure(ctx, setting{"branch." + b.As + ".merge", heads + b.As})
}

func (b *Base) replaceRemotes(ctx context.Context, dir string) error {
	if err := offline(dir, b.mirror.Env, asWorkTree).do(ctx, "config", "--remove-section", "remote.origin"); err != nil {
		return err
	}
	config, err := os.OpenFile(filepath.Join(dir, ".git", "config"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return diskFailure(err)
	}
	_, err = config.WriteString(formatSettings(b.settings.remotes))
	return diskFailure(errors.Join(err, config.Close()))
}

// trackedLinks returns the links that git tracks in the user's checkout, at, above or under some paths.
// The user may have checked out a run's branch, whose links could lead to any secret.
func (m Mirror) trackedLinks(ctx context.Context, paths []string) (links []string, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	args := []string{"ls-files", "-z", "--stage", "--"}
	for _, path := range paths {
		top, _, _ := strings.Cut(path, "/")
		args = append(args, ":(icase)"+top) // Some disks ignore the case of a name.
	}
	listed, err := readOnly(m.Checkout, m.Env).runUnbounded(ctx, args...)
	for _, record := range records(listed) {
		if facts, path, _ := strings.Cut(record, "\t"); strings.HasPrefix(facts, "120000 ") {
			links = append(links, path)
		}
	}
	return links, err
}

// copyMissing copies the files at and under some paths that the folder from has, and the folder to lacks.
// It leaves out whatever is at or under one of except.
func copyMissing(from, to string, paths, except []string) error {
	target, err := os.OpenRoot(to) // The base may have links that lead anywhere.
	if err != nil {
		return err
	}
	defer target.Close()
	for _, path := range paths {
		err := fs.WalkDir(os.DirFS(from), path, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			holds := func(path string) bool { return strings.HasPrefix(strings.ToLower(name)+"/", strings.ToLower(path)+"/") }
			if _, err := target.Lstat(name); !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(except, holds) {
				return nil
			}
			return copyInto(target, name, filepath.Join(from, name))
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}

// copyInto copies a file. A link to a folder stays a link, and whatever else is no file is passed over.
func copyInto(target *os.Root, name, source string) error {
	info, err := os.Stat(source)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return nil //nolint:nilerr // a link that leads nowhere is of no use in either checkout
	}
	if err := target.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if info.IsDir() {
		physical, err := filepath.EvalSymlinks(source) // A confined run cannot see the link in the user's checkout.
		if err != nil {
			return err
		}
		return target.Symlink(physical, name)
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return target.WriteFile(name, data, info.Mode().Perm())
}
