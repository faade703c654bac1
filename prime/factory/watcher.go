package factory

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"feature-factory/prime/redact"
)

// A Watcher reads one run's directory. It is for use by one goroutine.
type Watcher struct {
	Repo    string
	ID      string // the id the run has, or is expected to get
	Secrets redact.Secrets

	path string      // of the run.json last read
	seen fs.FileInfo // and its identity
	last State
}

// Changed reports whether run.json differs from the last Read. It costs one
// stat once the file exists, so it can be called several times a second.
func (w *Watcher) Changed() bool {
	if w.seen == nil {
		_, info := w.locate()
		return info != nil
	}
	info, err := os.Stat(w.path)
	return err != nil || !sameVersion(info, w.seen)
}

// Read returns the run's state now.
func (w *Watcher) Read() State {
	path, info := w.locate()
	if info == nil {
		w.seen = nil
		sandbox := SandboxPath(w.Repo, w.ID)
		if _, err := os.Lstat(sandbox); err == nil && w.ID != "" { // a clone under way, or a failed bootstrap
			return State{Problem: "the leftover sandbox " + sandbox + " has no run.json, and blocks this id until it is deleted"}
		}
		return State{}
	}
	dir := filepath.Dir(path)
	if w.seen == nil || !sameVersion(info, w.seen) || w.last.Problem != "" {
		data, err := ReadFile(dir, manifestFile)
		if errors.Is(err, fs.ErrNotExist) { // archived this very moment
			w.seen = nil
			return State{}
		}
		w.path, w.seen, w.last = path, info, w.parse(dir, data, err)
	}
	state := w.last
	state.ID, state.Dir, state.Owner = w.ID, dir, w.Secrets.Name(lockOwner(dir), maxDetail)
	return state
}

func (w *Watcher) parse(dir string, data []byte, err error) State {
	secrets := w.Secrets.Public(dir, "feature/"+w.ID)
	var m manifest
	if err == nil {
		m, err = parseManifest(data)
	}
	if err != nil {
		return State{Problem: "cannot read " + filepath.Join(dir, manifestFile) + ": " + secrets.Excerpt(err.Error(), maxReason)}
	}
	return m.state(dir, secrets)
}

func (w *Watcher) locate() (string, fs.FileInfo) {
	if w.ID == "" {
		return "", nil
	}
	for _, dir := range places(w.Repo, w.ID) {
		path := filepath.Join(dir, manifestFile)
		if info, err := os.Stat(path); err == nil {
			return path, info
		}
	}
	return "", nil
}

func sameVersion(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// Recent lists the runs of a repository whose directory has changed since the
// given time, with the session that holds each. A resolver may choose any id,
// so this is how a run that is not where it was expected gets found.
func Recent(repo string, since time.Time) map[string]string {
	since = since.Add(-2 * time.Second) // file times can be that coarse
	owners := map[string]string{}
	for i, parent := range []string{sandboxesDir, controlDir} {
		entries, _ := os.ReadDir(filepath.Join(repo, parent)) // absent until the first run
		for _, e := range entries {
			dir := places(repo, e.Name())[i]
			if info, err := os.Stat(dir); err == nil && info.ModTime().After(since) && validID.Matches(e.Name()) {
				owners[e.Name()] = lockOwner(dir)
			}
		}
	}
	return owners
}

// Owners lists the names under which a Prime session holds a lock: the adapter
// has used both its id and its file.
func Owners(sessionID, sessionFile string) []string {
	return []string{"prime-agent:" + sessionID, "prime-agent:" + filepath.Base(sessionFile)}
}
