package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/cmd/feature-factory/service"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/agent"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// An app is what every command has to work with.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

func jsonFlag(flags *pflag.FlagSet) *bool { return flags.Bool("json", false, "print JSON") }

func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

func (a *app) printJSONLine(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// reader returns a client that reads the journal itself when no service runs.
func reader() (*control.Client, error) {
	paths, err := preparedPaths()
	if err != nil {
		return nil, err
	}
	dir, err := os.Getwd()
	return &control.Client{Socket: paths.Control(), Version: version(), Dir: dir, Role: localRole(), Standby: standbyDesk}, err
}

// localRole returns this process's role, which is the operator's unless a run has started it.
func localRole() desk.Role {
	if run.IsID(agent.OwnMark()) {
		return desk.Insider
	}
	return desk.Operator
}

// standbyDesk opens the desk that stands in for the service. For what is vital it
// depends on neither the settings nor the journal.
func standbyDesk(ctx context.Context, need control.Need) (desk.Desk, error) {
	s, err := loadSettings()
	if err != nil && (!need.Vital || s.paths.State == "") {
		return desk.Desk{}, err
	}
	sup, unread, err := supervisor.Standby(s.supervisorConfig())
	d := desk.Desk{Supervisor: sup, Name: s.Name}
	switch {
	case err != nil:
		return desk.Desk{}, err
	case unread != nil && !need.Vital:
		return desk.Desk{}, errors.Join(unread, sup.Close())
	case unread != nil:
		d.Unread = unread.Error()
	}
	if need.Current {
		sup.CatchUp(ctx)
	}
	return d, nil
}

// commander returns a client that starts the service when none runs.
func commander() (*control.Client, error) {
	c, err := reader()
	if err == nil && c.Role != desk.Insider { // a service that a run started would end with it
		c.Start = func() error {
			return startService(func(paths config.Paths) []string { return inheritance(paths, c.Env != nil) })
		}
	}
	return c, err
}

// clientFor returns a [reader] for what only reads, and otherwise a [commander].
func clientFor(reads bool) (*control.Client, error) {
	if reads {
		return reader()
	}
	return commander()
}

// startService starts a service that outlives this process. It serves the mesh
// only the configured repositories, whatever this one's directory is.
func startService(env func(config.Paths) []string) error {
	s, err := loadSettings() // a mistake there is better told now than left in the log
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
