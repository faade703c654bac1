package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/service"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/agent"
	"feature-factory/prime/desk"
	"feature-factory/prime/offline"
	"feature-factory/prime/pool"
	"feature-factory/prime/run"
)

// An app is the standard streams, which every command is given.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

const jsonHelp = "print JSON"

func jsonFlag(flags *pflag.FlagSet) *bool { return flags.Bool("json", false, jsonHelp) }

func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

func (a *app) printJSONLine(v any) error { return writeJSONLine(a.stdout, v) }

func writeJSONLine(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// reader returns a client that never starts a service. When none runs, it reads the journal itself.
func reader() (*control.Client, error) {
	paths, err := preparedPaths()
	if err != nil {
		return nil, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return &control.Client{Socket: paths.Control(), Version: version(), Dir: dir, Role: localRole(), Offline: openOffline}, nil
}

// localRole returns this process's role, which is the operator's unless a run has started it.
// Prime does not pass a run's mark on to an MCP server, but it does pass the run's TMPDIR, which is named by its id.
func localRole() desk.Role {
	if run.IsID(agent.OwnMark()) || run.IsID(filepath.Base(os.TempDir())) {
		return desk.Insider
	}
	return desk.Operator
}

// openOffline reads the state directory, to answer a call while the service does not. It also returns
// the factory's name. For a vital call, such as a cancel, it does so even if the settings cannot be read.
func openOffline(ctx context.Context, need control.Need) (*offline.State, string, error) {
	s, err := loadSettings()
	if err != nil && (!need.Vital || s.paths.State == "") {
		return nil, "", err
	}
	f, err := offline.Open(ctx, s.supervisorConfig())
	if err == nil && s.Pool.URL != "" {
		f.Pool = pool.Offline{URL: s.Pool.URL, Dir: s.paths.StateDir()}
		f.Member = s.Pool.IsMember()
	}
	return f, s.Name, err
}

// commander returns a client that starts the service when none runs.
func commander() (*control.Client, error) {
	c, err := reader()
	if err != nil {
		return nil, err
	}
	if c.Role == desk.Insider { // A service that a run had started would be ended with that run.
		return c, nil
	}
	c.Start = func() error {
		if c.Env != nil {
			return startService(withoutSecrets)
		}
		return startService(withKnownSecrets)
	}
	return c, nil
}

// startService starts a service that outlives this process. It serves the mesh
// only the configured repositories, whatever this process's directory is.
func startService(env environmentRule) error {
	// A mistake in the settings is reported here, where the user sees it, and not only in the service's log.
	s, err := loadSettings()
	if err == nil {
		_, err = repowire.Discover(s.Mesh, os.Getenv)
	}
	if err != nil {
		return fmt.Errorf("the service cannot start: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return service.Detach(self, s.paths, env(s.paths))
}
