package clone

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

// largeFileSettings are those of each of the session's repositories, which may come to use Git LFS at any time.
var largeFileSettings = []setting{
	{"lfs.storage", "lfs"},
	// Only some commits have their content at hand. Checking out another then gives pointers, and does not fail.
	{"lfs.skipDownloadErrors", "true"},
}

// filterSettings are what `git lfs install` would set.
var filterSettings = []setting{
	{"filter.lfs.clean", "git-lfs clean -- %f"},
	{"filter.lfs.smudge", "git-lfs smudge -- %f"},
	{"filter.lfs.required", "true"},
	{filterKey, "git-lfs filter-process"},
}

const filterKey = "filter.lfs.process"

// supplyLargeFiles gives the session's copy the content of a commit's files, but for those that the user's settings exclude.
func (s source) supplyLargeFiles(ctx context.Context, commit string, entries []entry) error {
	pointers, err := s.storeLargeFiles(ctx, commit, entries)
	if err != nil {
		return err
	}
	return s.handOverLargeFiles(ctx, pointers)
}

// storeLargeFiles gets the content of a commit's large files into the store, and returns their pointers.
func (s source) storeLargeFiles(ctx context.Context, commit string, entries []entry) ([]pointer, error) {
	if uses, err := s.stored().usesLFS(ctx, entries); err != nil || !uses {
		return nil, err
	}
	pointers, err := s.stored().pointers(ctx, entries)
	if err != nil {
		return nil, err
	}
	if pointers, err = s.stored().tracked(ctx, commit, pointers); err != nil || len(pointers) == 0 {
		return nil, err
	}
	if err := s.checkLFS(ctx); err != nil {
		return nil, err
	}
	if s.checkout != "" && len(missingFrom(s.store, pointers)) > 0 { // Hosts charge for downloads.
		if gitDir, err := readOnly(s.checkout, s.env).commonDir(ctx); err == nil {
			if err := copyContent(contentIn(gitDir), s.store, pointers); err != nil {
				return nil, err
			}
		}
	}
	return pointers, s.download(ctx, commit, commit, pointers)
}

// handOverLargeFiles gives the session's copy content that the store has.
func (s source) handOverLargeFiles(ctx context.Context, pointers []pointer) error {
	if len(pointers) == 0 {
		return nil
	}
	if err := s.installLFS(ctx); err != nil {
		return err
	}
	return s.copyContentToSession(pointers)
}

// usesLFS reports whether any .gitattributes names Git LFS. If none does, no file need be read to see if it is a pointer.
func (g repo) usesLFS(ctx context.Context, entries []entry) (bool, error) {
	var blobs []string
	for _, e := range entries {
		if path.Base(e.path) == ".gitattributes" {
			blobs = append(blobs, e.object)
		}
	}
	texts, err := g.texts(ctx, blobs...)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "filter=lfs") }), err
}

func (s source) checkLFS(ctx context.Context) error {
	err := s.stored().do(ctx, "lfs", "version")
	if refusal.Is(err) {
		return refusal.New("the repository keeps files in Git LFS, and git-lfs is not on the PATH").Then("Install git-lfs.")
	}
	return err
}

// installLFS has the session's copy use Git LFS, whether or not the user's own settings do.
func (s source) installLFS(ctx context.Context) error {
	if err := s.checkLFS(ctx); err != nil {
		return err
	}
	return s.sessionCopy().configure(ctx, slices.Concat(largeFileSettings, filterSettings)...)
}

// download fetches a commit's large files into the store, unless that already has the content of all the pointers.
// The .lfsconfig of the commit trusted says which server to use, so that a session cannot choose it.
func (s source) download(ctx context.Context, trusted, commit string, pointers []pointer, options ...string) error {
	if len(missingFrom(s.store, pointers)) == 0 {
		return nil
	}
	remote, err := s.lfsRemote(ctx, trusted)
	if err != nil {
		return err
	}
	defer s.removeLogs()
	err = remote.do(ctx, slices.Concat([]string{"lfs", "fetch"}, options, []string{"origin", commit})...)
	lacked := missingFrom(s.store, pointers)
	if err == nil || len(lacked) == 0 { // Git LFS also fails over files that only look like pointers.
		return nil
	}
	return fmt.Errorf("the content of %s cannot be downloaded from Git LFS: %w", displayPath(lacked[0].path), err)
}

// upload sends content from the store to the server that the .lfsconfig of the commit trusted names.
// The server skips what it already has.
func (s source) upload(ctx context.Context, trusted string, pointers []pointer) error {
	if len(pointers) == 0 {
		return nil
	}
	remote, err := s.lfsRemote(ctx, trusted)
	if err != nil {
		return err
	}
	defer s.removeLogs()
	for some := range slices.Chunk(pointers, pathsAtOnce) {
		args := []string{"lfs", "push", "--object-id", "origin"}
		for _, p := range some {
			args = append(args, p.oid)
		}
		if err := remote.do(ctx, args...); err != nil {
			return fmt.Errorf("nothing was pushed, since the content of its files in Git LFS cannot be uploaded: %w", err)
		}
	}
	return nil
}

// removeLogs removes what Git LFS notes of a server's failure. That has git's variables, and so the user's credentials.
func (s source) removeLogs() {
	_ = os.RemoveAll(filepath.Join(s.store, "lfs", "logs")) // The next transfer tries again.
}

const (
	// lfsKeys matches the settings of the user's checkout that say where the content is, and how much of it is wanted.
	lfsKeys                  = `^(lfs\.(url|pushurl|fetchinclude|fetchexclude)|remote\.origin\.lfs(push)?url)$`
	endpointLine lazy.Regexp = `(?m)^Endpoint=(\S+)`
)

// lfsRemote returns the store, ready for commands of Git LFS to the remote "origin". The server
// may be on another host than the repository, and is offered only the credentials of its own.
func (s source) lfsRemote(ctx context.Context, trusted string) (repo, error) {
	if err := s.stored().adoptLFSConfig(ctx, trusted); err != nil {
		return repo{}, err
	}
	settings := append(s.checkoutSettings(ctx, lfsKeys),
		setting{"remote.origin.url", s.url},
		setting{"lfs.storage", "lfs"}, // It is relative, since these settings also apply to a remote that is a folder.
		setting{"lfs.allowIncompletePush", "false"},
		setting{"lfs.fetchRecentAlways", "false"},
	)
	at := func(address string) repo {
		return online(s.store, s.env, asBare, address).withSecret(settings).withEnv("GIT_LFS_SKIP_PUSH=")
	}
	described, err := at(s.url).run(ctx, "lfs", "env")
	if endpoint := endpointLine.Groups(described); endpoint != nil && strings.HasPrefix(endpoint[1], "http") {
		return at(endpoint[1]), err
	}
	return at(s.url), err
}

// adoptLFSConfig has Git LFS heed a commit's .lfsconfig, which in a bare repository it reads from the index or from HEAD.
// HEAD gets that file alone, since some versions of git would also apply its .gitattributes to each diff.
func (g repo) adoptLFSConfig(ctx context.Context, commit string) error {
	listed, err := g.runUnbounded(ctx, "ls-tree", commit, "--", ".lfsconfig")
	if err != nil {
		return err
	}
	reading := g
	reading.input = listed
	tree, err := reading.run(ctx, "mktree")
	if err != nil {
		return err
	}
	if err := g.do(ctx, "read-tree", tree); err != nil {
		return err
	}
	head, err := commitIndex(ctx, g.withIdentity(), "", "Hold the settings of Git LFS")
	if err != nil {
		return err
	}
	return g.do(ctx, "update-ref", "--no-deref", "HEAD", head)
}

// withSecret is [repo.with] for settings that may hold a password, and so must not be on a command line.
func (g repo) withSecret(settings []setting) repo {
	count := 0
	for _, entry := range g.env {
		if value, ok := strings.CutPrefix(entry, "GIT_CONFIG_COUNT="); ok {
			count, _ = strconv.Atoi(value) // Git itself rejects one that is not a number.
		}
	}
	for _, s := range settings {
		g = g.withEnv(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, s.value))
		count++
	}
	return g.withEnv("GIT_CONFIG_COUNT=" + strconv.Itoa(count))
}

// checkOutLargeFiles replaces the pointers in a work tree by the content that has been supplied.
func checkOutLargeFiles(ctx context.Context, tree repo) error {
	if filter, err := tree.find(ctx, "config", "--local", filterKey); err != nil || filter == "" {
		return err
	}
	// It would also bring back a file that someone has deleted.
	deleted, err := tree.run(ctx, diffArgs("--no-renames", "--name-only", "--diff-filter=D", "HEAD")...)
	if err != nil || deleted != "" {
		return err
	}
	return tree.do(ctx, "lfs", "checkout")
}
