package warden

import (
	"os"
	"os/exec"
	"slices"
	"testing"
)

func TestNodeIsKeptFromWarningOfTheProxy(t *testing.T) {
	t.Parallel()
	sockets, err := os.MkdirTemp("/tmp", "warden") //nolint:usetesting // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	w := &warden{Spec: Spec{Sockets: sockets, Sandbox: &Sandbox{}}, cmd: &exec.Cmd{}}
	t.Cleanup(func() {
		w.duties.Wait()
		os.RemoveAll(sockets)
	})
	if err := w.serveProxy(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"NODE_USE_ENV_PROXY=1", "NODE_NO_WARNINGS=1"} {
		if !slices.Contains(w.cmd.Env, want) {
			t.Errorf("the command's environment lacks %s: %q", want, w.cmd.Env)
		}
	}
}
