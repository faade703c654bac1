package clone

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
	"feature-factory/prime/util/unattended"
)

const (
	// givenRefs holds, in the session's copy of a submodule, all that came from its remote.
	givenRefs = "refs/given/"
	// placedKey is the setting that names the commit at which we last left a submodule.
	placedKey = "revision.placed"
)

// A submodule is a commit of another repository that a commit holds.
type submodule struct {
	path, commit string
	name, url    string // from .gitmodules; both are "" if that does not describe it
	optional     bool   // .gitmodules says that it is not to be updated
}

// submodules returns the submodules among the entries of a commit.
func (g repo) submodules(ctx context.Context, commit string, entries []entry) ([]submodule, error) {
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.submodule }) {
		return nil, nil
	}
	settings, err := g.settings(ctx, `^submodule\..+\.(path|url|update)$`, "--blob="+commit+":.gitmodules")
	if err != nil && !refusal.Is(err) { // A file that git cannot read describes nothing.
		return nil, err
	}
	values := map[string]string{} // These are keyed as "NAME.url".
	names := map[string]string{}  // These are keyed by path.
	for _, s := range settings {
		key := strings.TrimPrefix(s.key, "submodule.")
		values[key] = s.value
		if name, ok := strings.CutSuffix(key, ".path"); ok {
			names[s.value] = name
		}
	}
	var all []submodule
	for _, e := range entries {
		if !e.submodule {
			continue
		}
		m := submodule{path: e.path, commit: e.object}
		// The name becomes that of a folder, and must not lead out of the git directory.
		if name := names[e.path]; filepath.IsLocal(name) && filepath.Clean(name) == name && values[name+".url"] != "" {
			m.name = name
			m.url = values[name+".url"]
			m.optional = values[name+".update"] == "none"
		}
		all = append(all, m)
	}
	return all, nil
}

// isUnwanted reports whether `git submodule update` would pass a submodule over in the user's checkout.
func (s source) isUnwanted(ctx context.Context, m submodule) bool {
	own := s.checkoutSettings(ctx, `^submodule\.`+regexp.QuoteMeta(m.name)+`\.update$`)
	if len(own) == 0 {
		return m.optional
	}
	return own[len(own)-1].value == "none"
}

// submodule returns the source of a submodule of s.
func (s source) submodule(m submodule, home string) source {
	url := resolveURL(home, m.url)
	sum := sha256.Sum256([]byte(url))
	return source{
		url: url, store: filepath.Join(s.mirrors, hex.EncodeToString(sum[:10])),
		gitDir: filepath.Join(s.gitDir, "modules", m.name), mirrors: s.mirrors, confinement: s.confinement,
		// Git then allows only the transports that are safe for an address which a repository has chosen.
		env: unattended.With(s.env, "GIT_PROTOCOL_FROM_USER=0"),
	}
}

// resolveURL returns the address of a submodule, which may be relative to that of the repository which holds it.
func resolveURL(home, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	home = strings.TrimRight(home, "/") + "/"
	for {
		if rest, ok := strings.CutPrefix(url, "./"); ok {
			url = rest
		} else if rest, ok := strings.CutPrefix(url, "../"); ok {
			parent := strings.LastIndexAny(strings.TrimSuffix(home, "/"), "/:")
			home = home[:parent+1]
			url = rest
		} else {
			return home + url
		}
	}
}

const hostInURL lazy.Regexp = `^(?:\w+://)?(?:[^/@]*@)?([^/:]*)`

// hostOf returns the host in any kind of address, or "" for a folder.
func hostOf(url string) string { return strings.ToLower(hostInURL.Groups(url)[1]) }

// supplySubmodule is [source.supply] for a submodule, whose commit must itself be fetched first.
func (s source) supplySubmodule(ctx context.Context, commit string) (lacking []string, err error) {
	if err := s.mirror(ctx, commit); err != nil {
		return nil, err
	}
	if err := s.copyToSession(ctx); err != nil {
		return nil, err
	}
	return s.supply(ctx, commit, s.url)
}

// mirror makes sure that the store has a commit. The store is filled only
// from the remote, so success proves that others can fetch the commit too.
func (s source) mirror(ctx context.Context, commit string) error {
	if err := initBare(ctx, offline(s.store, s.env, nil)); err != nil {
		return err
	}
	if held, err := s.holds(ctx, commit); err != nil || held {
		return err
	}
	// The credentials are those of the host to which the user's settings really lead.
	address, err := online(s.store, s.env, asBare, s.url).run(ctx, "ls-remote", "--get-url", "--", s.url)
	if err != nil {
		return err
	}
	remote := online(s.store, s.env, asBare, address)
	if err := remote.fetch(ctx, s.url, "+"+heads+"*:"+heads+"*", "+refs/tags/*:refs/tags/*"); err != nil {
		return err
	}
	if held, err := s.holds(ctx, commit); err != nil || held {
		return err
	}
	// It may be on no branch, as the head of a pull request that was squashed is.
	return remote.fetch(ctx, s.url, "+"+commit+":refs/pinned/"+commit)
}

// holds reports whether the store has a commit whole. A fetch that was cut short may have left one that no ref reaches.
func (s source) holds(ctx context.Context, commit string) (bool, error) {
	if found, err := s.stored().commit(ctx, commit); err != nil || found == "" {
		return false, err
	}
	lone, err := s.stored().run(ctx, "rev-list", "--max-count=1", commit, "--not", "--glob=refs/*", "--")
	if refusal.Is(err) {
		return false, nil
	}
	return err == nil && lone == "", err
}

// copyToSession copies the store into the session's copy, where `git submodule update` finds it with no network.
func (s source) copyToSession(ctx context.Context) error {
	if err := initBare(ctx, offline(s.gitDir, s.env, nil).under(s.confinement)); err != nil {
		return err
	}
	given := s.sessionCopy()
	err := given.configure(ctx, append(slices.Clone(largeFileSettings),
		setting{"core.bare", "false"},
		setting{"remote.origin.url", s.url},
		setting{"remote.origin.fetch", "+" + heads + "*:" + originRefs + "*"},
		setting{"remote.origin.pushurl", os.DevNull},
	)...)
	if err != nil {
		return err
	}
	return given.withEnv("GIT_PROTOCOL_FROM_USER=1").
		fetch(ctx, s.store, "+"+heads+"*:"+originRefs+"*", "+refs/tags/*:refs/tags/*", "+refs/*:"+givenRefs+"*")
}

// initBare makes a repository, or finishes one that a crash has left half made.
func initBare(ctx context.Context, g repo) error {
	if err := g.confinement.check(g.dir); err != nil {
		return err
	}
	if !absent(filepath.Join(g.dir, "objects", "pack")) { // Git makes this last.
		return nil
	}
	if err := os.MkdirAll(g.dir, 0o700); err != nil {
		return diskFailure(err)
	}
	return g.do(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1")
}

// checkOut brings a submodule of a work tree to its commit, if that has been supplied.
func (m submodule) checkOut(ctx context.Context, parent repo) error {
	tree, ok, err := m.link(ctx, parent)
	if err != nil || !ok {
		return err
	}
	if supplied, err := tree.commit(ctx, m.commit); err != nil || supplied == "" {
		return err
	}
	head, err := tree.commit(ctx, "HEAD")
	if err != nil {
		return err
	}
	placed, err := tree.find(ctx, "config", "--local", placedKey)
	if err != nil {
		return err
	}
	switch head {
	case m.commit:
	case "": // It is new, or a crash has cut its first checkout short.
		err = tree.do(ctx, "checkout", "--quiet", "--force", "--detach", m.commit, "--")
	case placed: // A merge has changed the commit, and git leaves submodules as they are.
		err = tree.do(ctx, "checkout", "--quiet", "--detach", m.commit, "--")
		if refusal.Is(err) { // Edits are in the way, which its parent's status shows.
			return nil
		}
	default:
		return nil
	}
	if err != nil {
		return err
	}
	if err := tree.configure(ctx, setting{placedKey, m.commit}); err != nil {
		return err
	}
	return populate(ctx, tree)
}

// link returns a submodule's work tree, which it first ties to the session's copy if its folder is empty.
// It reports false if there is no copy, or the folder holds something else.
func (m submodule) link(ctx context.Context, parent repo) (tree repo, ok bool, err error) {
	tree = parent.inside(m.path)
	if !absent(filepath.Join(tree.dir, ".git")) {
		return tree, true, nil
	}
	inside, err := os.ReadDir(tree.dir)
	if err != nil || len(inside) > 0 || m.name == "" {
		return tree, false, nil //nolint:nilerr // a folder that is gone is an edit, which the status shows
	}
	gitDir, err := parent.path(ctx, filepath.Join("modules", m.name))
	if err != nil || absent(gitDir) {
		return tree, false, err
	}
	given := source{gitDir: gitDir, env: parent.env, confinement: parent.confinement}.sessionCopy()
	if supplied, err := given.commit(ctx, m.commit); err != nil || supplied == "" {
		return tree, false, err
	}
	url, err := given.find(ctx, "config", "remote.origin.url")
	if err != nil {
		return tree, false, err
	}
	section := "submodule." + m.name
	if err := parent.configure(ctx, setting{section + ".url", url}, setting{section + ".active", "true"}); err != nil {
		return tree, false, err
	}
	return tree, true, attach(ctx, given, tree.dir)
}

// attach makes an empty folder the work tree of a git directory, which is left with no head.
func attach(ctx context.Context, g repo, folder string) error {
	if err := g.confinement.check(folder); err != nil {
		return err
	}
	// It may have had a work tree before, in which someone has committed.
	if head, err := g.commit(ctx, "HEAD"); err != nil {
		return err
	} else if head != "" {
		if err := g.setRef(ctx, keptRefs+head, head); err != nil {
			return err
		}
	}
	if err := g.do(ctx, "symbolic-ref", "HEAD", heads+"unborn"); err != nil {
		return err
	}
	// Git's paths are physical, and relative ones let the clone be moved.
	folder, folderErr := filepath.EvalSymlinks(folder)
	toFolder, toFolderErr := filepath.Rel(g.dir, folder)
	toGitDir, toGitDirErr := filepath.Rel(folder, g.dir)
	if err := errors.Join(folderErr, toFolderErr, toGitDirErr); err != nil {
		return diskFailure(err)
	}
	if err := g.configure(ctx, setting{"core.worktree", toFolder}); err != nil {
		return err
	}
	link := []byte("gitdir: " + toGitDir + "\n")
	return diskFailure(renameio.WriteFile(filepath.Join(folder, ".git"), link, 0o600, renameio.WithTempDir(g.dir)))
}

// checkedOutSubmodules returns the paths of the submodules that a work tree has checked out.
func checkedOutSubmodules(ctx context.Context, tree repo) ([]string, error) {
	index, err := readIndex(ctx, tree)
	paths := slices.Compact(index.submodules) // One with a conflict is listed for each side.
	return slices.DeleteFunc(paths, func(path string) bool { return absent(filepath.Join(tree.dir, path, ".git")) }), err
}
