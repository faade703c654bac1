package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// Retention is how long `clean all` spares a digest, and the transcript of a run that has ended.
const Retention = 30 * 24 * time.Hour

// A Holding is something on disk that `clean` could delete.
type Holding struct {
	Kind  HoldingKind `json:"kind"`
	Path  string      `json:"path"` // for a transcript, the folder that holds its files
	Bytes uint64      `json:"bytes"`
	Run   string      `json:"run,omitempty"`   // "" if it is no run's
	State string      `json:"state,omitempty"` // that run's outcome, or else its state

	Stays   Stay   `json:"stays,omitempty"`   // why it is not deleted; "" if nothing speaks against that
	Unsaved string `json:"unsaved,omitempty"` // what exists only in it, as [clone.Unsaved] says; "" if nothing does, or nobody has looked
	Problem string `json:"problem,omitempty"` // why it could not be deleted

	ended time.Time // when its run had ended, as it was assessed
}

// A HoldingKind says what a [Holding] is.
type HoldingKind string

// The kinds.
const (
	Sandbox    HoldingKind = "sandbox"
	SetAside   HoldingKind = "set-aside"  // a sandbox whose run has been retried
	Clone      HoldingKind = "clone"      // a revision's
	Transcript HoldingKind = "transcript" // with its specialists' and its daemon's log
	Digest     HoldingKind = "digest"
	Leftover   HoldingKind = "leftover" // of a deletion that was cut short
)

// IsWork reports whether such a holding is a git repository with a run's work.
func (k HoldingKind) IsWork() bool { return k == Sandbox || k == SetAside || k == Clone }

// A Stay is a reason to leave a [Holding] alone.
type Stay string

// The reasons.
const (
	StaysLive      Stay = "live"      // its run has not ended
	StaysForeign   Stay = "foreign"   // it is not known to be a run's of ours, or another session holds it
	StaysResumable Stay = "resumable" // its run can be resumed
	StaysRetried   Stay = "retried"   // the live run that retries its own has been told where it is
	StaysUnsaved   Stay = "unsaved"   // it has work that exists nowhere else
	StaysRecent    Stay = "recent"    // it is younger than [Retention]
	StaysFailed    Stay = "failed"    // deleting it has failed
)

// A Sight reports whether someone may see a run.
type Sight = func(run.Run) bool

// DigestDir returns the directory for the digests that were too long for a message.
func (s *Supervisor) DigestDir() string { return filepath.Join(s.cfg.StateDir, "digests") }

// Holdings returns all that ended runs hold on disk, measured and with what `clean all` would make of it.
func (s *Supervisor) Holdings(ctx context.Context, sees Sight) ([]Holding, error) {
	all, err := s.SandboxHoldings(sees)
	if err != nil {
		return nil, err
	}
	dirs, _ := os.ReadDir(s.Dir("")) // absent until the first run
	for _, dir := range dirs {
		switch r, err := s.Get(dir.Name()); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil && sees(r):
			all = append(all, s.filesOf(r)...)
		case err != nil && !errors.Is(err, journal.ErrNotFound):
			return nil, err
		}
	}
	all = append(append(all, filesIn(s.DigestDir(), Digest)...), filesIn(s.trashDir(), Leftover)...)
	for i := range all {
		if all[i], err = s.assess(ctx, all[i], false); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(all, func(h Holding) bool { return h.Stays == StaysLive }), nil
}

// SandboxHoldings returns what stands among the sandboxes of every repository that
// has had a run, each with its run. It is neither measured nor assessed.
func (s *Supervisor) SandboxHoldings(sees Sight) ([]Holding, error) {
	paths, err := s.Sandboxes()
	all := []Holding{}
	for _, path := range paths {
		h, r, err := s.identify(path)
		if err != nil {
			return nil, err
		}
		if sees(r) {
			all = append(all, h)
		}
	}
	return all, err
}

// identify returns the holding at a path among the sandboxes, and its run. If it has none, the run has only a Repo.
func (s *Supervisor) identify(path string) (Holding, run.Run, error) {
	repo, name := filepath.Dir(filepath.Dir(path)), filepath.Base(path)
	var runs []run.Run
	var err error
	kind, id := Sandbox, strings.TrimPrefix(filepath.Ext(name), ".")
	switch {
	case !isDir(path) || !isDir(filepath.Dir(path)): // a link leads to what is not ours
	case run.IsID(id) && path == factory.AsidePath(repo, id):
		kind, runs = SetAside, s.getAll([]string{id})
	case run.IsID(id) && path == doomedPath(repo, id):
		kind, runs = Leftover, slices.DeleteFunc(s.getAll([]string{id}), func(r run.Run) bool { return !r.Remains.Cleaned })
	default:
		runs, err = s.journal.ByFactoryID(name)
	}
	if i := slices.IndexFunc(runs, func(r run.Run) bool { return r.Repo == repo }); i >= 0 {
		r := s.latest(runs[i])
		return holdingOf(r, kind, path), r, nil
	}
	return Holding{Kind: Sandbox, Path: path}, run.Run{Request: run.Request{Repo: repo}}, err
}

func holdingOf(r run.Run, kind HoldingKind, path string) Holding {
	h := Holding{Kind: kind, Path: path, Run: r.ID, State: string(r.State)}
	if r.State == run.Ended {
		h.State = string(r.End.Outcome)
	}
	return h
}

// filesOf returns what a run holds in the state directory.
func (s *Supervisor) filesOf(r run.Run) (all []Holding) {
	if !isDir(s.Dir(r.ID)) {
		return nil
	}
	if isDir(s.CloneDir(r.ID)) {
		all = append(all, holdingOf(r, Clone, s.CloneDir(r.ID)))
	}
	if len(s.transcriptFiles(r)) > 0 {
		all = append(all, holdingOf(r, Transcript, s.Dir(r.ID)))
	}
	return all
}

// transcriptFiles returns all that is in a run's directory but its clone, what its result points
// to, and what hides its secrets in the work that can still be shown.
func (s *Supervisor) transcriptFiles(r run.Run) (paths []string) {
	store := s.shownStore(r.ID)
	spared := []string{
		s.CloneDir(r.ID), s.ReportFile(r.ID), filepath.Join(s.Dir(r.ID), run.DiffArtifact),
		store.RecordFile(), s.fingerprintFile(r.ID),
	}
	hasBranch := r.Kind != run.KindRevision && r.Factory.PRURL != ""
	if hasBranch || r.Sandbox() != "" || isDir(s.CloneDir(r.ID)) {
		spared = append(spared, store.WorkFile())
	}
	for _, h := range filesIn(s.Dir(r.ID), Transcript) {
		if !slices.Contains(spared, h.Path) {
			paths = append(paths, h.Path)
		}
	}
	return paths
}

// ReportFile returns where a run's report is filed.
func (s *Supervisor) ReportFile(id string) string { return filepath.Join(s.Dir(id), "report.md") }

func filesIn(dir string, kind HoldingKind) (all []Holding) {
	if !isDir(dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed is left alone
	for _, entry := range entries {
		all = append(all, Holding{Kind: kind, Path: filepath.Join(dir, entry.Name())})
	}
	return all
}

// assess measures a holding, and says why it stays. With named, its run has been named in the command.
func (s *Supervisor) assess(ctx context.Context, h Holding, named bool) (Holding, error) {
	r, err := s.runOf(h)
	if h.Stays, h.ended = s.stay(h, r, named), r.End.At; err != nil || h.Stays == StaysLive {
		return h, err
	}
	if h.Bytes = Measure(ctx, s.filesAt(h, r)...); h.Stays != "" || !h.Kind.IsWork() {
		return h, ctx.Err()
	}
	if h.Kind == Clone {
		h.Unsaved = clone.Revision{Dir: h.Path, Env: s.cfg.Environ}.Unsaved(ctx)
	} else {
		h.Unsaved = clone.Unsaved(ctx, h.Path, r.Repo)
	}
	if h.Unsaved != "" { // our own words, with paths in them
		h.Unsaved = s.Redaction(r, nil).HideTokens(h.Unsaved)
	}
	if h.Unsaved != "" && !named {
		h.Stays = StaysUnsaved
	}
	return h, ctx.Err()
}

// runOf returns a holding's run as it is now, or the zero run if it has none.
func (s *Supervisor) runOf(h Holding) (run.Run, error) {
	if h.Run == "" {
		return run.Run{}, nil
	}
	return s.Get(h.Run)
}

func (s *Supervisor) filesAt(h Holding, r run.Run) []string {
	if h.Kind == Transcript {
		return s.transcriptFiles(r)
	}
	return []string{h.Path}
}

// stay returns why a holding of r's must be left alone, as far as that can be told without git.
func (s *Supervisor) stay(h Holding, r run.Run, named bool) Stay {
	switch {
	case h.Kind == Leftover:
		return ""
	case h.Kind == Digest:
		if info, err := os.Lstat(h.Path); err == nil && time.Since(info.ModTime()) < Retention {
			return StaysRecent
		}
		return ""
	case r.ID == "":
		return StaysForeign
	case r.State != run.Ended:
		return StaysLive
	case h.Kind == Sandbox && !s.ownsSandbox(r):
		return StaysForeign
	case named && h.Kind.IsWork():
		return ""
	case r.Resumable():
		return StaysResumable
	case h.Kind == Transcript && !named && time.Since(r.End.At) < Retention:
		return StaysRecent
	case h.Kind == SetAside:
		if heir, err := s.Heir(r.ID); err != nil || heir.State != run.Ended || heir.Resumable() {
			return StaysRetried
		}
	}
	return ""
}

// Measure returns the size of the files at and under some paths. It follows no link, and
// since a run may be at work in there, it passes over whatever cannot be read.
func Measure(ctx context.Context, paths ...string) (bytes uint64) {
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					bytes += uint64(info.Size())
				}
			}
			return ctx.Err()
		})
	}
	return bytes
}

// isDir reports whether path is a directory, and not a link to one.
func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
