package secrets

import (
	"context"
	"errors"
	"testing"

	"feature-factory/prime/runs/runstest"
	"feature-factory/prime/workspace"
)

func TestAMigrationThatIsStoppedDoesNotCountAsDone(t *testing.T) {
	table := runstest.New(t)
	r := *table.Add(t, nil).Run()
	x := &Redactor{
		Dir:       table.Dir,
		Runs:      table.Index,
		Settings:  table.Settings(t),
		Workspace: workspace.Finder{Dir: table.Dir, Runs: table.Index},
	}
	fingerprints := []fingerprint{fingerprintOf("Xk9mQ2pLw84hZt61vBn3Rc7y")}
	stopped, stop := context.WithCancel(t.Context())
	stop()

	err := x.migrateRun(stopped, r, fingerprints)
	if _, done := x.store(r.ID).Record(); done || !errors.Is(err, context.Canceled) {
		t.Errorf("it gave %v, and has its record: %t", err, done)
	}
	err = x.migrateRun(t.Context(), r, fingerprints)
	if _, done := x.store(r.ID).Record(); !done || err != nil {
		t.Errorf("the second try gave %v, and has its record: %t", err, done)
	}
}
