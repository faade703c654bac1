package factory

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"feature-factory/prime/redact"
	"feature-factory/profiles"
)

// A Watcher reads one run's directory. It is for use by one goroutine.
type Watcher struct {
	Repo    string // "" until the run has a checkout
	ID      string // the id the run has, or is expected to get
	Secrets redact.Secrets
	Branch  BranchWatcher // Branch watches the run's branch while an approval depends on its head.

	path     string        // path is the run.json that was last read.
	info     fs.FileInfo   // info describes that file as it was then. It is nil if there was none.
	branch   string        // branch is the name that run.json gives the branch, not redacted.
	fetched  BranchWatcher // fetched watches the checkout's copy of the branch.
	archived Head          // archived is the head that the feature skill fetched into the checkout, once that is known.
}

// Changed reports whether run.json differs from the last Read, or a branch that is watched may have
// moved. It costs a few stats once the file exists, so it can be called several times a second.
func (w *Watcher) Changed() bool {
	if w.Branch.Changed() {
		return true
	}
	if w.info == nil {
		_, info := w.locate()
		return info != nil
	}
	info, err := os.Stat(w.path)
	return err != nil || !sameVersion(info, w.info)
}

// Read returns the run's state now.
func (w *Watcher) Read() State {
	path, info := w.locate()
	if info == nil {
		w.info = nil
		sandbox := SandboxPath(w.Repo, w.ID)
		if _, err := os.Lstat(sandbox); err == nil && w.knowsPlace() { // Its clone is under way, or its bootstrap has failed.
			return State{Problem: "the leftover sandbox " + sandbox + " has no run.json, and blocks this id until it is deleted"}
		}
		return State{}
	}
	dir := filepath.Dir(path)
	data, err := ReadFile(dir, manifestFile)
	if errors.Is(err, fs.ErrNotExist) { // The run is being archived at this very moment.
		w.info = nil
		return State{}
	}
	w.path = path
	w.info = info
	state := w.parse(dir, data, err)
	state.ID = w.ID
	state.Dir = dir
	state.Owner = w.Secrets.Name(lockOwner(dir), maxDetail)
	return state
}

// ReadHead returns where the branch of a run in that state is. It is zero unless a person's
// approval is bound to it, which is so from the last gate on in a run that is not autonomous.
func (w *Watcher) ReadHead(ctx context.Context, s State) Head {
	reachedLastGate := s.Pending == PrePR || slices.Contains(s.Approved, PrePR)
	if s.Mode == profiles.Autonomous || !reachedLastGate {
		w.Branch.Stop()
		return Head{}
	}
	sandbox := s.Sandbox(w.Repo)
	if s.Status != Completed {
		// An old release of the feature skill makes no sandbox, and works in the checkout.
		return w.Branch.Read(ctx, cmp.Or(sandbox, w.Repo), w.branch)
	}
	if sandbox != "" {
		if head := w.Branch.Read(ctx, sandbox, w.branch); head != (Head{}) {
			return head
		}
	}
	// The sandbox is gone, or going. A person may have worked on the checkout's copy of the branch since it was made.
	if w.archived == (Head{}) {
		w.fetched.Confine = w.Branch.Confine
		if now := w.fetched.Read(ctx, w.Repo, w.branch); now != (Head{}) {
			w.archived.Commit = cmp.Or(w.fetched.firstHead(ctx, w.Repo, w.branch), now.Commit)
		}
	}
	w.Branch.Stop()
	return w.archived
}

// parse returns the state that a run.json describes. err is the error from reading it, if any.
func (w *Watcher) parse(dir string, data []byte, err error) State {
	secrets := w.Secrets.Public(dir, Branch(w.ID))
	var m manifest
	if err == nil {
		m, err = parseManifest(data)
	}
	if err != nil {
		return State{Problem: "cannot read " + filepath.Join(dir, manifestFile) + ": " + secrets.Excerpt(err.Error(), maxReason)}
	}
	w.branch = m.Branch
	return m.state(dir, secrets)
}

// locate finds the run's run.json. The info is nil if there is none.
func (w *Watcher) locate() (string, fs.FileInfo) {
	if !w.knowsPlace() {
		return "", nil
	}
	for _, dir := range runDirs(w.Repo, w.ID) {
		path := filepath.Join(dir, manifestFile)
		if info, err := os.Stat(path); err == nil {
			return path, info
		}
	}
	return "", nil
}

func (w *Watcher) knowsPlace() bool { return w.Repo != "" && w.ID != "" }

func sameVersion(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// Recent lists the runs of a repository whose directory has changed since the
// given time, with the session that holds each. A resolver may choose any id,
// so this is how a run that is not where it was expected gets found.
func Recent(repo string, since time.Time) map[string]string {
	since = since.Add(-2 * time.Second) // File times can be that coarse.
	owners := map[string]string{}
	for i, parent := range []string{sandboxesDir, controlDir} {
		for _, name := range namesIn(repo, parent) {
			dir := runDirs(repo, name)[i]
			if info, err := os.Stat(dir); err == nil && info.ModTime().After(since) && validID.Matches(name) {
				owners[name] = lockOwner(dir)
			}
		}
	}
	return owners
}

// Owners lists the names under which a Prime session may hold a run's lock. Some releases of
// the feature skill's Prime adapter use the session's id, and others the name of its file.
func Owners(sessionID, sessionFile string) []string {
	return []string{"prime-agent:" + sessionID, "prime-agent:" + filepath.Base(sessionFile)}
}
