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

func (e *exam) checkMesh(ctx context.Context) []Finding {
	t := topic{"mesh", "Mesh"}
	ep, err := repowire.Discover(e.Config.Mesh, os.Getenv)
	if err != nil {
		return t.fail(err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	version, peers, err := repowire.Probe(ctx, ep)
	if errors.Is(err, repowire.ErrUnauthorized) {
		return t.fail(refusal.New("the daemon at %s refuses our token", ep.URL).Then("Set REPOWIRE_AUTH_TOKEN to its daemon.auth_token."))
	} else if err != nil {
		cause := redact.From([]string{"TOKEN=" + ep.Token}).Hide(err.Error())
		return t.fail(refusal.New("no repowire daemon answers at %s: %s", ep.URL, cause).
			Then("Start it with `repowire serve`, or give its URL as mesh in the configuration."))
	}
	return append(t.ok("repowire at %s, version %s", ep.URL, version), e.checkName(peers)...)
}

func (e *exam) checkName(peers []repowire.Peer) []Finding {
	t, name := topic{"mesh.name", "Name on the mesh"}, cmp.Or(e.service.Name, e.Config.Name)
	state, _ := os.Stat(e.Paths.State) // it was made a moment ago
	ours := func(p repowire.Peer) bool {
		dir, err := os.Stat(p.Path)
		return err == nil && os.SameFile(dir, state)
	}
	// A service without a socket is what an earlier one left behind, and gives the name up.
	holders := slices.DeleteFunc(peers, func(p repowire.Peer) bool {
		return !strings.EqualFold(p.Name, name) || p.Status == "offline" || p.Role == "service" && !p.Connected
	})
	switch other := slices.IndexFunc(holders, func(p repowire.Peer) bool { return !ours(p) }); {
	case other >= 0:
		return t.fail(refusal.New("%s is held by another peer, %s in %s", name, holders[other].ID, holders[other].Path).
			Then("Stop that peer, or set another name in the configuration."))
	case len(holders) > 0:
		return t.ok("the service is %s, in the circle %s", name, holders[0].Circle)
	case e.service.PID != 0:
		return t.warn(refusal.New("the service is running, but is not on this mesh as %s", name).
			Then("It keeps trying to join. If this lasts, see its log, or restart it with this configuration."))
	}
	return t.ok("%s is free", name)
}

// checkSpawn only warns, since the service can be started in other ways.
func (e *exam) checkSpawn() []Finding {
	t := topic{"spawn", "Spawn recipe"}
	if err := setup.RecipeInstalled(os.Getenv, e.Binary); err != nil {
		return t.warn(err)
	}
	if _, err := exec.LookPath("tmux"); err != nil {
		return t.warn(refusal.New("tmux is not on PATH").Then("Install it: repowire spawns peers in its windows."))
	}
	return t.ok("in %s", repowire.ConfigPath(os.Getenv))
}
