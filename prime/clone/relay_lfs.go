package clone

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

const (
	contentID lazy.Regexp = `^[0-9a-f]{64}$`
	// wantedRef is a commit of nothing but pointers, since Git LFS downloads many files at once only for a commit.
	wantedRef = "refs/wanted"
)

// A LargeFile is the content of a file in Git LFS.
type LargeFile struct {
	OID  string // OID is its SHA-256.
	Size int64
}

// LargeFilePath returns where the relay keeps some content, or "" if it does not have it.
func (r *Relay) LargeFilePath(oid string) string {
	if !contentID.Matches(oid) || absent(pointer{oid: oid}.in(r.Dir)) {
		return ""
	}
	return pointer{oid: oid}.in(r.Dir)
}

// ReceiveLargeFile keeps content for a later [Relay.Push]. It sends nothing to any remote.
func (r *Relay) ReceiveLargeFile(oid string, content io.Reader) error {
	if !contentID.Matches(oid) {
		return refusal.New("%.80q is not the id of a file in Git LFS", oid)
	}
	path := pointer{oid: oid}.in(r.Dir)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return diskFailure(err)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(r.Dir))
	if err != nil {
		return diskFailure(err)
	}
	defer file.Cleanup() //nolint:errcheck // a file that stays is in nobody's way
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, sum), content); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != oid {
		return refusal.New("the content does not have the id %s", oid)
	}
	return diskFailure(file.CloseAtomicallyReplace())
}

// DownloadLargeFiles fetches the content that the relay lacks. After an error it may still have got some.
func (r *Relay) DownloadLargeFiles(ctx context.Context, address string, files []LargeFile) error {
	var lacked []pointer
	var script strings.Builder
	script.WriteString("commit " + wantedRef + "\ncommitter feature-factory <feature-factory@localhost> 0 +0000\ndata 0\n")
	for _, file := range files {
		if contentID.Matches(file.OID) && r.LargeFilePath(file.OID) == "" {
			text := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", file.OID, file.Size)
			fmt.Fprintf(&script, "M 644 inline %s\ndata %d\n%s\n", file.OID, len(text), text)
			lacked = append(lacked, pointer{path: file.OID, oid: file.OID})
		}
	}
	if len(lacked) == 0 {
		return nil
	}
	trusted, err := r.trustedCommit(ctx, address)
	if err != nil {
		return err
	}
	return r.writing(ctx, func() error {
		importing := r.stored()
		importing.input = script.String()
		if err := importing.do(ctx, "fast-import", "--quiet", "--force"); err != nil {
			return err
		}
		return r.source(address).download(ctx, trusted, wantedRef, lacked, "--include=", "--exclude=")
	})
}

// uploadAmong uploads the content of the pointers among some objects, whose ids are one a line.
func (r *Relay) uploadAmong(ctx context.Context, address, objects string) error {
	if objects == "" || absent(filepath.Join(r.Dir, "lfs", "objects")) {
		return nil
	}
	blobs, err := r.blobsAmong(ctx, objects)
	if err != nil {
		return err
	}
	pointers, err := r.stored().pointers(ctx, blobs)
	pointers = presentIn(r.Dir, pointers)
	if err != nil || len(pointers) == 0 {
		return err
	}
	trusted, err := r.trustedCommit(ctx, address)
	if err != nil {
		return err
	}
	return r.writing(ctx, func() error { return r.source(address).upload(ctx, trusted, pointers) })
}

// trustedCommit fetches the commit whose .lfsconfig is heeded. It is never the run's, which could name any server.
func (r *Relay) trustedCommit(ctx context.Context, address string) (string, error) {
	refs, err := r.Refs(ctx, address)
	if err != nil {
		return "", err
	}
	commit := cmp.Or(refs.Object(heads+r.Base), refs.Object("HEAD"))
	if commit == "" {
		return "", refusal.New("the remote has neither %s nor a default branch, to say where its large files are", r.Base)
	}
	return commit, r.Obtain(ctx, address, commit)
}

func (r *Relay) source(address string) source { return source{url: address, env: r.Env, store: r.Dir} }
