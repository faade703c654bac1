package home

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// Prime's files, by their paths from a home folder. A run's are always here, wherever the operator's are.
const (
	agentFolder  = ".prime/agent"
	authFile     = agentFolder + "/auth.json"
	modelsFile   = agentFolder + "/models.json"
	settingsFile = agentFolder + "/settings.json"
	accountFile  = ".prime/config.json" // This holds the key for Prime's own models.
)

const agentFolderVariable = "PRIME_AGENT_CODING_AGENT_DIR"

// A Home is a run's private home folder.
type Home struct {
	// Real is the operator's home.
	Real string
	// Dir is the private home. After the first start, anything in it may have been written by the run.
	Dir string
	// Env is the run's environment as it is outside the sandbox. The commands that fetch keys are run with it.
	Env []string
	// Instructions are added to the operator's own AGENTS.md, which the driver and its specialists all read.
	Instructions string
}

// Needs is what the sandbox must provide for Prime to work in a prepared home.
type Needs struct {
	// Read has the paths to share read-only.
	Read []string
	// Env is the environment for inside.
	Env []string
	// Ports are the loopback ports of model servers.
	Ports []int
	// Hosts serve the models that the run has credentials for, and refresh its logins. "*.example.com" is every name
	// under example.com.
	Hosts []string
	// Notes are sentences for the operator, on what was left out and on a GitHub token that was let in. None has a secret.
	Notes []string
}

// Prepare fills the private home for a run of model, which is "provider/id", or empty for Prime's default. Call it before
// each start, while none of the run's processes is alive. It returns a refusal if the model's key cannot be provided.
//
// It takes a few milliseconds, unless it runs commands, or the model's login has expired and another run has just been
// started with it. Then it waits until that run has refreshed the login, or has had half a minute to.
func (h Home) Prepare(ctx context.Context, model string) (Needs, error) {
	private, err := makePrivate(h.Dir)
	if err != nil {
		return Needs{}, err
	}
	defer private.close()
	keeper := newKeeper(h)
	if err := keeper.takeBack(ctx, private); err != nil {
		return Needs{}, err
	}
	c, err := h.readConfig(ctx)
	if err != nil {
		return Needs{}, err
	}
	provider := c.providerOf(model)
	notes, err := h.settleKeys(ctx, c, provider)
	if err != nil {
		return Needs{}, err
	}
	if err := keeper.awaitStart(ctx, c.auth(), provider); err != nil {
		return Needs{}, err
	}

	shared := &sharing{home: h}
	if err := shared.addResources(private, c.settings()); err != nil {
		return Needs{}, err
	}
	if err := shared.addKernel(private); err != nil {
		return Needs{}, err
	}
	if err := c.write(private); err != nil {
		return Needs{}, err
	}
	if err := h.writeInstructions(private); err != nil {
		return Needs{}, err
	}
	servers := h.servers(c, provider)
	return Needs{
		Read:  sorted(shared.paths),
		Env:   h.insideEnv(c.needsCopilot(provider)),
		Ports: sorted(servers.ports),
		Hosts: sorted(servers.hosts),
		Notes: sorted(slices.Concat(notes, shared.notes)),
	}, nil
}

// Clear takes back any login that the run has refreshed, and then deletes the copied settings and credentials. Call it
// once the run's processes are gone. If a refreshed login cannot be saved, nothing is deleted, so that it can be tried again.
func (h Home) Clear() error {
	private, err := reclaimPrivate(h.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer private.close()
	if err := newKeeper(h).takeBack(context.Background(), private); err != nil {
		return err
	}
	for _, name := range copiedFiles {
		err = errors.Join(err, private.remove(name), private.remove(name+draftSuffix))
	}
	return err
}

// agentDir returns the operator's agent folder.
func (h Home) agentDir() string {
	return h.resolve(cmp.Or(h.getenv(agentFolderVariable), agentFolder), h.Real)
}

// original returns the operator's file for one of Prime's files.
func (h Home) original(name string) string {
	if rest, found := strings.CutPrefix(name, agentFolder+"/"); found {
		return filepath.Join(h.agentDir(), rest)
	}
	return filepath.Join(h.Real, name)
}

// resolve makes a path absolute as Prime does.
func (h Home) resolve(path, base string) string {
	path = strings.TrimSpace(path)
	if rest, found := strings.CutPrefix(path, "~"); found {
		return filepath.Join(h.Real, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

func sorted[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
