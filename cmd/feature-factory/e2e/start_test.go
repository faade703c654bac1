package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

func TestACommandShowsWhyItsServiceFailed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, primesim.Script{})
	rig.Must(t, r.Paths.Prepare())
	rig.Must(t, os.WriteFile(r.Paths.Log(), []byte("an earlier failure\n"), 0o600))
	rig.Must(t, os.WriteFile(filepath.Join(r.Paths.State, "journal.db"), []byte(strings.Repeat("spoilt\n", 1000)), 0o600))
	client := connectMCP(r)
	for door, text := range map[string]string{
		"run":       r.Says("run", "42"),
		"launch":    r.Says("launch", "--", "--autonomous", "42"),
		"start_run": client.try("start_run", toolArgs{"request": "42"}, nil).text,
	} {
		_, cause, _ := strings.Cut(text, "ended as it started")
		if !strings.Contains(cause, "not a database") || strings.Contains(cause, "earlier") {
			t.Errorf("%s said: %s", door, text)
		}
	}
	for _, text := range []string{
		r.Says("cancel", "all"),
		r.Says("status"),
		client.call("cancel_run", toolArgs{"run": "all"}).text,
	} {
		rig.Match(t, text, `Only the runs that have a session are known, .*not a database`)
	}
}

func TestCommandsThatStartAServiceTogetherAllSucceed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, holdsAtBuild)
	var commands sync.WaitGroup
	for range 6 {
		commands.Go(func() {
			if out, err := r.Command("run", "--detach", "42").CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	commands.Wait()
	if runs := r.List(); len(runs) != 1 || runs[0].Unwatched {
		t.Errorf("want one run, which a service watches, got: %+v", runs)
	}
}
