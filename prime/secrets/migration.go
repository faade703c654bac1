package secrets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"feature-factory/prime/journal"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/shown"
	"feature-factory/prime/util/files"
)

// Releases up to 0.2 stored a fingerprint of each secret, in one file for a run and its
// revisions. This migration finds the secrets by them one last time, to store what may be shown.
//
// A run is migrated once it has its record, which is written last, so a crash only repeats some
// work. Whoever wants to read a run that has none migrates it first, with or without a service.
// The service goes through the others in the background, and only it deletes the files.

const lockPoll = 20 * time.Millisecond

func (x *Redactor) fingerprintFile(root string) string {
	return filepath.Join(x.Dir.Run(root), "fingerprints.jsonl")
}

// MigrateAll migrates every run that has fingerprints, one at a time. What fails is tried again at the next start.
func (x *Redactor) MigrateAll(ctx context.Context) {
	for _, folder := range x.Dir.Runs() {
		root := folder.Name()
		if !files.Exists(x.fingerprintFile(root)) {
			continue
		}
		err := x.migrateFamily(ctx, root)
		if err == nil {
			err = os.Remove(x.fingerprintFile(root))
		}
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, journal.ErrNotFound): // Nothing can show the run, unless a journal that knows it is put back.
		case err != nil:
			x.Log.Warn("cannot store what may be shown of an earlier run", "run", root, "error", err)
		}
	}
}

// migrateFamily migrates a run and its revisions, if they have fingerprints.
func (x *Redactor) migrateFamily(ctx context.Context, root string) error {
	path := x.fingerprintFile(root)
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	var data []byte
	_, err := lock.TryLockContext(ctx, lockPoll)
	if err == nil {
		data, err = os.ReadFile(path)
	}
	if !files.Exists(path) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	family, err := x.Runs.WithRevisions(root)
	if err != nil {
		return err
	}
	var failures []error
	for _, r := range family {
		if _, found := x.store(r.ID).Record(); !found {
			err := x.migrateRun(ctx, r, parseFingerprints(data))
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// parseFingerprints reads a file in which each line is a JSON list.
func parseFingerprints(data []byte) []fingerprint {
	var all []fingerprint
	for line := range bytes.Lines(data) {
		var some []fingerprint
		if json.Unmarshal(line, &some) == nil { // A crash may have cut a line short, but only before the driver was prompted.
			all = append(all, some...)
		}
	}
	return slices.DeleteFunc(all, func(f fingerprint) bool { return f.Length <= 0 })
}

func (x *Redactor) migrateRun(ctx context.Context, r run.Run, fingerprints []fingerprint) error {
	r, err := x.Runs.WithText(r)
	if err != nil {
		return err
	}
	known := x.Known(r).With(x.inProcesses(r))
	given, gone := matchValues(fingerprints, known.Values())
	needed := shown.ChecksOf(redact.Of(given...).Needed())

	w := &shown.Writer{Store: x.store(r.ID), Record: shown.Record{}.Opened(needed)}
	if len(gone) > 0 {
		w.Record = w.Record.Opened([]shown.Check{shown.Unknown})
	}
	w.SecretsIn = func(text string) redact.Secrets {
		return x.sparingNames(r, known.With(redact.Of(findValues(gone, text)...)))
	}
	w.AddRequest(r.Text, r.Build().Advice)
	if err := os.MkdirAll(x.Dir.Run(r.ID), 0o700); err != nil { // A revision that is still queued has no folder yet.
		return err
	}
	if err := x.storeAndClose(ctx, withCurrentState(r), w); err != nil {
		return err
	}
	if r.HoldsSlot() { // The run's processes go on writing, and may come across what earlier runs have exposed.
		w.Record = w.Record.Opened(needed, x.migratedNeeds(r))
	}
	return w.Store.Save(w.Record)
}

// migratedNeeds is [Redactor.inheritedNeeds] for use while the lock on the run's fingerprints is held.
func (x *Redactor) migratedNeeds(r run.Run) []shown.Check {
	if !r.IsRevision() {
		return x.inheritedNeeds(r) // The earlier runs have files and locks of their own.
	}
	var needs []shown.Check
	family, _ := x.Runs.WithRevisions(r.Parent()) // The caller has just read them.
	for _, other := range family {
		record, _ := x.store(other.ID).Record()
		needs = append(needs, record.PatchNeeds()...)
	}
	return needs
}
