package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"feature-factory/prime/journal"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/shown"
)

// Earlier versions stored a fingerprint of each secret, in one file for a run and its
// revisions. This migration finds the secrets by them one last time, to store what may be shown.
//
// A run is migrated once it has its record, which is written last, so a crash only repeats some
// work. Whoever wants to read a run that has none migrates it first, with or without a service.
// The service goes through the others in the background, and only it deletes the files.

func (s *Supervisor) fingerprintFile(root string) string {
	return filepath.Join(s.Dir(root), "fingerprints.jsonl")
}

// migrateFingerprints migrates every run, one at a time. What fails is tried again at the next start.
func (s *Supervisor) migrateFingerprints() {
	dirs, _ := os.ReadDir(s.Dir("")) // absent until the first run
	for _, dir := range dirs {
		root := dir.Name()
		if !exists(s.fingerprintFile(root)) {
			continue
		}
		err := s.migrateFingerprintsOf(s.ctx, root)
		if err == nil {
			err = os.Remove(s.fingerprintFile(root))
		}
		switch {
		case s.ctx.Err() != nil:
			return
		case errors.Is(err, journal.ErrNotFound): // nothing can show it, unless a journal that knows it is put back
		case err != nil:
			s.cfg.Log.Warn("cannot store what may be shown of an earlier run", "run", root, "error", err)
		}
	}
}

// migrateFingerprintsOf migrates a run and its revisions, if they have fingerprints.
func (s *Supervisor) migrateFingerprintsOf(ctx context.Context, root string) error {
	path := s.fingerprintFile(root)
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	var data []byte
	_, err := lock.TryLockContext(ctx, quickPoll)
	if err == nil {
		data, err = os.ReadFile(path)
	}
	if !exists(path) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}

	runs, err := s.withRevisions(root)
	if err != nil {
		return err
	}
	var failures []error
	for _, r := range runs {
		if _, found := s.shownStore(r.ID).Record(); !found {
			failures = append(failures, s.migrateRun(ctx, r, parseFingerprints(data)))
		}
	}
	return errors.Join(failures...)
}

// parseFingerprints reads a file in which each line is a JSON list.
func parseFingerprints(data []byte) []fingerprint {
	var all []fingerprint
	for line := range bytes.Lines(data) {
		var some []fingerprint
		if json.Unmarshal(line, &some) == nil { // a crash may have cut one short, before its driver was prompted
			all = append(all, some...)
		}
	}
	return slices.DeleteFunc(all, func(f fingerprint) bool { return f.Length <= 0 })
}

func (s *Supervisor) migrateRun(ctx context.Context, r run.Run, fingerprints []fingerprint) error {
	r, err := s.journal.WithText(r)
	if err != nil {
		return err
	}
	known := s.Secrets(r).With(secretsOfProcesses(r))
	given, gone := matchValues(fingerprints, known.Values())
	needed := shown.ChecksOf(redact.Of(given...).Needed())

	w := &shown.Writer{Store: s.shownStore(r.ID), Record: shown.Record{}.Opened(needed)}
	if len(gone) > 0 {
		w.Record = w.Record.Opened([]shown.Check{shown.Unknown})
	}
	w.SecretsIn = func(text string) redact.Secrets {
		return s.publicIn(r, known.With(redact.Of(findValues(gone, text)...)))
	}
	w.AddRequest(r.Text, r.Advice)
	if err := os.MkdirAll(s.Dir(r.ID), 0o700); err != nil { // a revision that is still queued has none
		return err
	}
	if err := s.storeAndClose(ctx, withFreshFactory(r, r.Binding.FactoryID), w); err != nil {
		return err
	}
	if r.HoldsSlot() { // its processes go on writing, and may come across what the runs before it have exposed
		w.Record = w.Record.Opened(needed, s.migratedNeeds(r))
	}
	return w.Store.Save(w.Record)
}

// migratedNeeds is [Supervisor.inheritedNeeds] for use while the lock is held.
func (s *Supervisor) migratedNeeds(r run.Run) []shown.Check {
	if r.Kind != run.KindRevision {
		return s.inheritedNeeds(r) // whose runs have files and locks of their own
	}
	var needs []shown.Check
	runs, _ := s.withRevisions(r.Parent) // which have just been read
	for _, other := range runs {
		record, _ := s.shownStore(other.ID).Record()
		needs = append(needs, record.PatchNeeds()...)
	}
	return needs
}
