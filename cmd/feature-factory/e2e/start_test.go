package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"feature-factory/mesh/repowire"
	primesim "feature-factory/prime/agent/sim"
)

func TestACommandShowsWhyItsServiceFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t, primesim.Script{}, repowire.Endpoint{})
	must(t, r.paths.Prepare())
	must(t, os.WriteFile(r.paths.Log(), []byte("an earlier failure\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(r.paths.State, "journal.db"), []byte(strings.Repeat("spoilt\n", 1000)), 0o600))
	said := func(args ...string) string {
		out, _ := r.command(args...).CombinedOutput()
		return string(out)
	}
	client := r.mcpClient(mcpProtocol)
	for door, text := range map[string]string{
		"run": said("run", "42"), "launch": said("launch", "--", "--autonomous", "42"),
		"start_run": client.try("start_run", toolArgs{"request": "42"}, nil).text,
	} {
		if _, cause, _ := strings.Cut(text, "ended as it started"); !strings.Contains(cause, "not a database") || strings.Contains(cause, "earlier") {
			t.Errorf("%s said: %s", door, text)
		}
	}
	for _, text := range []string{said("cancel", "all"), said("status"), client.call("cancel_run", toolArgs{"run": "all"}).text} {
		captured(t, text, `Only the runs that have a session are known, .*not a database`)
	}
}

func TestCommandsThatStartAServiceTogetherAllSucceed(t *testing.T) {
	t.Parallel()
	r := newRig(t, holdsAtBuild, repowire.Endpoint{})
	var commands sync.WaitGroup
	for range 6 {
		commands.Go(func() {
			if out, err := r.command("run", "--detach", "42").CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	commands.Wait()
	if info, err := r.client().Info(t.Context()); err != nil || info.Load.Unfinished() != 1 {
		t.Errorf("the service: %+v, %v", info, err)
	}
}
