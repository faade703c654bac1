package factory

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"feature-factory/prime/util/shell"
	"feature-factory/profiles"
)

// These are the releases of the feature skill's CLI that brought what this program may rely on.
var (
	sinceDecide     = []int{0, 9, 0}
	sinceGrantRetry = []int{0, 10, 1}
)

// A CLI locates the feature skill's CLI. Installing the skill puts it on nobody's
// PATH, so it is run as the driver runs it: by node, from inside its package.
// The zero CLI is one that was not found.
type CLI struct {
	Path    string `json:"path,omitempty"`
	Version string `json:"version,omitempty"` // "" is unknown, and is taken to have every command
	// ConfinedAs is the id of the run in whose sandbox the CLI must be called, or "". It runs the repository's commands.
	ConfinedAs string `json:"-"`
}

// FindCLI returns the CLI that a driver would use with the first of those skills that has one.
func FindCLI(skills ...string) CLI {
	dir := profiles.FactoryPackage(skills...)
	path := filepath.Join(dir, "bin", "factory.js")
	if _, err := os.Stat(path); dir == "" || err != nil {
		return CLI{}
	}
	var manifest struct {
		Version string `json:"version"`
	}
	_ = readJSON(dir, "package.json", &manifest) // The version is then unknown.
	return CLI{Path: path, Version: manifest.Version}
}

// has reports whether the CLI is at least that release.
func (c CLI) has(release []int) bool {
	var major, minor, patch int
	_, err := fmt.Sscanf(c.Version, "%d.%d.%d", &major, &minor, &patch)
	return err != nil || slices.Compare([]int{major, minor, patch}, release) >= 0
}

// call returns one call of the CLI as shell text, which the caller must pass through [CLI.line].
func (c CLI) call(args ...string) string {
	program := shell.Join("node", c.Path)
	if c.Path == "" {
		program = `node "$FACTORY_CLI"`
	}
	if c.ConfinedAs != "" {
		program = "feature-factory exec " + c.ConfinedAs + " " + program
	}
	return program + " " + shell.Join(args...)
}

// line makes calls ready to paste. If the CLI was not found, the shell runs none
// of them until it has been told where that is, and says so.
func (c CLI) line(calls string) string {
	if c.Path == "" {
		const hint = "set it to bin/factory.js in the npm package feature-factory that the feature skill uses"
		return `: "${FACTORY_CLI:?` + hint + `}"; ` + calls
	}
	return calls
}
