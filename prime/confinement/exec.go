package confinement

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/files"
	"feature-factory/prime/util/unattended"
)

// Exec runs a person's command line in the run's work, confined as the run is but with no way to its remotes.
// Git and build tools run whatever a folder's files tell them to, so that is the safe way to use them there.
func (l Launch) Exec(ctx context.Context, line []string, stdout, stderr io.Writer) error {
	dir, r := l.Settings.Dir, l.Run
	folder, _ := dir.Work(r)
	if !r.IsRevision() && files.Exists(r.Sandbox()) {
		folder = r.Sandbox()
	}
	switch {
	case !files.Exists(folder):
		return refusal.New("%s has no work on disk", r.ID).Then("See: status %s", r.ID)
	case !r.IsConfined():
		return refusal.New("%s is not confined", r.ID).Then("Run the command yourself in %s.", folder)
	}
	spec, env, err := l.spec(ctx)
	if err != nil {
		return err
	}
	// The run may be at work, so what its own warden uses is left alone.
	if spec.Sockets, err = os.MkdirTemp(dir.Sockets, "exec"); err != nil {
		return err
	}
	defer os.RemoveAll(spec.Sockets)
	spec.GitHub = nil
	spec.Sandbox.Policy.Temp = ""
	spec.Sandbox.Policy.Read = append(spec.Sandbox.Policy.Read, l.skills()...)
	if cli := r.Session().CLI.Path; cli != "" { // Its skill may have been named only to the service, by a flag.
		spec.Sandbox.Policy.Read = append(spec.Sandbox.Policy.Read, filepath.Dir(filepath.Dir(cli)))
	}

	// The shell looks for the program inside the sandbox.
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$@"`, "feature-factory exec"}, line...)...)
	cmd.Dir = folder
	cmd.Env = unattended.With(env, "GH_CONFIG_DIR=/tmp") // There gh finds no login, and says so.
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	if err := spec.Wrap(cmd); err != nil {
		return err
	}
	return cmd.Run()
}
