package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"feature-factory/cmd/feature-factory/setup"
	"feature-factory/mesh/repowire"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
)

func (c *checker) checkMesh(ctx context.Context) []Finding {
	if c.Config.Pool.IsMember() {
		return nil
	}
	t := topic{"mesh", "Mesh"}
	ep, err := repowire.Discover(c.Config.Mesh, os.Getenv)
	if err != nil {
		return t.fail(err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	version, peers, err := repowire.Probe(ctx, ep)
	if errors.Is(err, repowire.ErrUnauthorized) {
		return t.fail(refusal.New("the daemon at %s refuses our token", ep.URL).
			Then("Set REPOWIRE_AUTH_TOKEN to the daemon.auth_token in repowire's config.yaml."))
	}
	if err != nil && !c.usesMesh() {
		return t.warn(refusal.New("repowire is not installed, so agents cannot ask over the mesh").
			Then("The shell, MCP and the web page work without it."))
	}
	if err != nil {
		cause := redact.From([]string{"TOKEN=" + ep.Token}).Hide(err.Error())
		return t.fail(refusal.New("no repowire daemon answers at %s: %s", ep.URL, cause).
			Then("Start it with `repowire serve`, or give its URL as mesh in config.yaml. " +
				"Only asks from the mesh need it: the shell, MCP and the web page work without."))
	}
	return append(t.ok("repowire at %s, version %s", ep.URL, version), c.checkName(peers)...)
}

// usesMesh reports whether anything on this machine says that the operator means to use the mesh.
// The folder ~/.repowire does not, since setup makes it on every machine.
func (c *checker) usesMesh() bool {
	_, notOnPath := exec.LookPath("repowire")
	hasVariable := slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "REPOWIRE_") })
	return notOnPath == nil || hasVariable || c.Config.Mesh != ""
}

func (c *checker) checkName(peers []repowire.Peer) []Finding {
	t := topic{"mesh.name", "Name on the mesh"}
	name := cmp.Or(c.service.Name, c.Config.Name)
	state, _ := os.Stat(c.Paths.State) // The directory was made a moment ago.
	ours := func(p repowire.Peer) bool {
		dir, err := os.Stat(p.Path)
		return err == nil && os.SameFile(dir, state)
	}
	// A service that is not connected is only the record of an earlier one, which gives the name up.
	holders := slices.DeleteFunc(peers, func(p repowire.Peer) bool {
		return !strings.EqualFold(p.Name, name) || p.Status == "offline" || p.Role == "service" && !p.Connected
	})
	switch other := slices.IndexFunc(holders, func(p repowire.Peer) bool { return !ours(p) }); {
	case other >= 0:
		return t.fail(refusal.New("%s is held by another peer, %s in %s", name, holders[other].ID, holders[other].Path).
			Then("Stop that peer, or set another name in config.yaml."))
	case len(holders) > 0:
		return t.ok("the service is %s, in the circle %s", name, holders[0].Circle)
	case c.service.PID != 0:
		return t.warn(refusal.New("the service is running, but is not on this mesh as %s", name).
			Then("It keeps trying to join. If this lasts, see its log, or restart it with this configuration."))
	}
	return t.ok("%s is free", name)
}

// checkSpawn reports whether repowire can start the service. It only warns, since there are other ways to start it.
func (c *checker) checkSpawn() []Finding {
	if c.Config.Pool.IsMember() {
		return nil
	}
	t := topic{"spawn", "Starting from repowire"}
	if !c.usesMesh() {
		return t.ok("it is not needed without repowire")
	}
	if err := setup.CheckSpawn(os.Getenv, c.Binary); err != nil {
		return t.warn(err)
	}
	if _, err := exec.LookPath("tmux"); err != nil {
		return t.warn(refusal.New("tmux is not on PATH").Then("Install it: repowire spawns peers in its windows."))
	}
	return t.ok("it is set up in %s", repowire.ConfigPath(os.Getenv))
}
