package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"feature-factory/prime/agent/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
	"feature-factory/profiles"
)

func TestStoredFingerprintsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	// As the released version wrote them, with a line that a crash cut short.
	const stored = "\n" + `[{"length":8,"kinds":3,"checksum":2177}]` + "\n[{\"len\n" +
		`[{"length":26,"kinds":11,"checksum":7095358}]`
	got := findValues(parseFingerprints([]byte(stored)), "it is hunter22, or xsimulated-token-0123456789x")
	if !slices.Equal(got, []string{"hunter22", "simulated-token-0123456789"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnySecretIsFoundByItsFingerprint(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	text := func(n int) string {
		alphabet := []rune([]string{"abc", "ab12", "aZ9$-=é", "ab 1\n+"}[random.IntN(4)])
		var b strings.Builder
		for range n {
			b.WriteRune(alphabet[random.IntN(len(alphabet))])
		}
		return b.String()
	}
	for range 5000 {
		value := text(6 + random.IntN(60))
		whole := text(random.IntN(80)) + value + " " + text(random.IntN(80))
		if !slices.Contains(findValues([]fingerprint{fingerprintOf(value)}, whole), value) {
			t.Fatalf("%q is not found in %q", value, whole)
		}
	}
}

// asReleased leaves a run and its revisions as the last version did: with fingerprints, and nothing else stored.
func (r *rig) asReleased(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		stored, err := filepath.Glob(filepath.Join(r.Dir(id), "*shown*"))
		must(r.t, err)
		for _, path := range stored {
			must(r.t, os.Remove(path))
		}
	}
	var fingerprints []fingerprint
	for _, value := range redact.From(r.lender().Env).Values() {
		fingerprints = append(fingerprints, fingerprintOf(value))
	}
	line, err := json.Marshal(fingerprints)
	must(r.t, err)
	must(r.t, os.WriteFile(r.fingerprintFile(ids[0]), line, 0o600))
}

func (r *rig) awaitMigration(id string) {
	r.t.Helper()
	for exists(r.fingerprintFile(id)) {
		must(r.t, sleep.For(r.ctx, quickPoll))
	}
}

func TestTheMigrationStoresWhatMayBeShownAndDeletesTheFingerprints(t *testing.T) {
	h := newHosted(t, hosting{Play: removesKey})
	parent := h.publishSecret()
	revision := h.ends(h.revise(parent, "Remove the key"), run.Completed, "")
	h.whileDown(func() { h.asReleased(parent, revision.ID) })
	h.awaitMigration(parent)
	h.whileDown(func() {})

	contains(t, h.changes(parent, "").Files.Patch(), "+key = [redacted]")
	contains(t, h.storyOf(h.now(parent)), "Pay with [redacted]")
	transcript := h.transcript(t, revision)
	contains(t, transcript, "DONE: removed [redacted]")
	lacks(t, transcript, lentSecret, redact.Withheld)
	h.wantStoredNowhere()
}

func TestARunThatTheMigrationHasNotReachedLeaksNothing(t *testing.T) {
	r := newRig(t, mishaps(printsSecret))
	ended := r.ends(r.startLent("42", run.Options{}), run.NeedsHuman, "[redacted]")
	r.whileDown(func() {
		r.asReleased(ended.ID)
		reader, err := Inspect(r.cfg)
		must(t, err)
		defer reader.Close()

		// It is stopped, and then meets a disk that takes nothing.
		stopped, stop := context.WithCancel(r.ctx)
		stop()
		if reader.migrateRun(stopped, ended, []fingerprint{fingerprintOf(lentSecret)}) == nil {
			t.Error("a migration that was stopped claims to be done")
		}
		must(t, os.RemoveAll(r.shownStore(ended.ID).WorkFile()))
		must(t, os.RemoveAll(filepath.Join(r.Dir(ended.ID), "transcript.shown")))
		must(t, os.Mkdir(filepath.Join(r.Dir(ended.ID), "transcript.shown"), 0o700))
		lacks(t, reader.transcript(t, ended), lentSecret)

		must(t, os.Remove(filepath.Join(r.Dir(ended.ID), "transcript.shown")))
		contains(t, reader.transcript(t, ended), "the credential [redacted]")
		if !exists(r.fingerprintFile(ended.ID)) {
			t.Error("a reader has deleted the fingerprints")
		}
	})
	r.awaitMigration(ended.ID)
	contains(t, r.transcript(t, ended), "the credential [redacted]")
}

func TestTheMigrationTakesUpARunAtWork(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec, printsSecret))
	id := r.startLent("42", run.Options{})
	r.await(sim.Held, "42")
	r.whileDown(func() { r.asReleased(id) })
	r.awaitMigration(id)
	must(t, r.prime.Release("42"))
	ended := r.ends(id, run.NeedsHuman, "the credential [redacted]")
	r.whileDown(func() {})
	transcript := r.transcript(t, ended)
	contains(t, transcript, "the credential [redacted]")
	lacks(t, transcript, lentSecret, redact.Withheld)
}

func TestTheMigrationHoldsUpNeitherTheStartNorTheCaps(t *testing.T) {
	r := newRig(t, mishaps(sim.Mishap{At: "spec", Kind: sim.ToolLoop}))
	var ids []string
	var stuck *flock.Flock
	r.whileDown(func() {
		j, err := journal.Open(journalFile(r.cfg.StateDir))
		must(t, err)
		defer j.Close()
		for n := range 20 {
			old := run.New(fmt.Sprintf("ff-0000a%03d", n), run.Request{Repo: r.repo, Askers: []run.Party{{}}},
				run.Terms{}, "", 0, time.Now())
			old.State, old.End = run.Ended, run.End{Outcome: run.Failed, At: old.Asked}
			must(t, j.Add(old, ""))
			must(t, os.MkdirAll(r.Dir(old.ID), 0o700))
			r.asReleased(old.ID)
			ids = append(ids, old.ID)
		}
		stuck = flock.New(r.fingerprintFile(ids[0])) // the first takes as long as this test likes
		must(t, stuck.Lock())
	})
	r.ends(r.start("42", run.Options{Budget: profiles.Budget{Turns: 20}}), run.OutOfBudget, "")
	r.whileDown(func() {})
	if !exists(r.fingerprintFile(ids[len(ids)-1])) {
		t.Fatal("the migration was not under way")
	}
	must(t, stuck.Close())
	for _, id := range ids {
		r.awaitMigration(id)
	}
}
