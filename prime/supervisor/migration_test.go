package supervisor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/util/files"
	"feature-factory/profiles"
)

// releasedFingerprints are those of the simulator's token and of callerSecret, as the released version wrote them.
const releasedFingerprints = `[{"length":26,"kinds":11,"checksum":7095358},{"length":24,"kinds":3,"checksum":11702809}]`

func (r *rig) fingerprintFile(id string) string {
	return filepath.Join(r.View.Dir.Run(id), "fingerprints.jsonl")
}

// asReleased leaves a run and its revisions as the last version did: with fingerprints, and nothing else stored.
func (r *rig) asReleased(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		stored, err := filepath.Glob(filepath.Join(r.View.Dir.Run(id), "*shown*"))
		must(r.t, err)
		for _, path := range stored {
			must(r.t, os.Remove(path))
		}
	}
	must(r.t, os.WriteFile(r.fingerprintFile(ids[0]), []byte(releasedFingerprints), 0o600))
}

func (r *rig) awaitMigration(id string) {
	r.t.Helper()
	r.eventually(func() bool { return !files.Exists(r.fingerprintFile(id)) })
}

func TestTheMigrationStoresWhatMayBeShownAndDeletesTheFingerprints(t *testing.T) {
	h := newHosted(t, hosting{Play: removesKey})
	parent := h.publishSecret()
	revision := h.ends(h.revise(parent, "Remove the key"), run.Completed, "")
	h.whileDown(func() { h.asReleased(parent, revision.ID) })
	h.awaitMigration(parent)
	h.restart()

	contains(t, h.changes(parent, "").Files.Patch(), "+key = [redacted]")
	contains(t, h.View.Secrets.Story(h.now(parent)), "Pay with [redacted]")
	transcript := h.transcript(revision)
	contains(t, transcript, "DONE: removed [redacted]")
	lacks(t, transcript, callerSecret, redact.Withheld)
	h.wantStoredNowhere()
}

func TestARunThatTheMigrationHasNotReachedLeaksNothing(t *testing.T) {
	r := newRig(t, mishaps(printsSecret))
	ended := r.ends(r.startWithSecret("42", run.Options{}), run.NeedsHuman, "[redacted]")
	r.whileDown(func() {
		r.asReleased(ended.ID)
		reader := r.offline()
		defer reader.Close()

		// The reader first meets a disk that takes nothing.
		must(t, os.Mkdir(filepath.Join(r.View.Dir.Run(ended.ID), "transcript.shown"), 0o700))
		lacks(t, transcriptIn(t, reader.View, ended), callerSecret)

		must(t, os.Remove(filepath.Join(r.View.Dir.Run(ended.ID), "transcript.shown")))
		contains(t, transcriptIn(t, reader.View, ended), "the credential [redacted]")
		if !files.Exists(r.fingerprintFile(ended.ID)) {
			t.Error("a reader has deleted the fingerprints")
		}
	})
	r.awaitMigration(ended.ID)
	contains(t, r.transcript(ended), "the credential [redacted]")
}

func TestTheMigrationAdoptsARunAtWork(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec, printsSecret))
	id := r.startWithSecret("42", run.Options{})
	r.await(sim.Held, "42")
	r.whileDown(func() { r.asReleased(id) })
	r.awaitMigration(id)
	must(t, r.prime.Release("42"))
	ended := r.ends(id, run.NeedsHuman, "the credential [redacted]")
	r.restart()
	transcript := r.transcript(ended)
	contains(t, transcript, "the credential [redacted]")
	lacks(t, transcript, callerSecret, redact.Withheld)
}

func TestTheMigrationHoldsUpNeitherTheStartNorTheCaps(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.ToolLoop}))
	var ids []string
	var stuck *flock.Flock
	r.whileDown(func() {
		j, err := journal.Open(r.View.Dir.Journal())
		must(t, err)
		defer j.Close()
		for n := range 20 {
			old := run.New(fmt.Sprintf("ff-0000a%03d", n), run.Request{Repo: r.repo, Askers: []run.Principal{{}}},
				run.Profile{}, "", 0, time.Now())
			old.State = run.Ended
			old.End = run.End{Outcome: run.Failed, At: old.Asked}
			must(t, j.Add(old, ""))
			must(t, os.MkdirAll(r.View.Dir.Run(old.ID), 0o700))
			r.asReleased(old.ID)
			ids = append(ids, old.ID)
		}
		stuck = flock.New(r.fingerprintFile(ids[0])) // The first takes as long as this test likes.
		must(t, stuck.Lock())
	})
	r.ends(r.start("42", run.Options{Budget: profiles.Budget{Turns: 20}}), run.OutOfBudget, "")
	r.restart()
	if !files.Exists(r.fingerprintFile(ids[len(ids)-1])) {
		t.Fatal("the migration was not under way")
	}
	must(t, stuck.Close())
	for _, id := range ids {
		r.awaitMigration(id)
	}
}
