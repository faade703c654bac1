package home

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"feature-factory/prime/util/unattended"
)

const copilotVariable = "COPILOT_GITHUB_TOKEN"

// folderVariables point Prime at folders of the operator's, which a run cannot write.
var folderVariables = []string{agentFolderVariable, "PRIME_AGENT_SESSION_DIR", "PRIME_AGENT_CODING_AGENT_SESSION_DIR"}

func (h Home) getenv(name string) string { return unattended.Getenv(h.Env, name) }

func (h Home) insideEnv(withCopilot bool) []string {
	env := slices.DeleteFunc(slices.Clone(h.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(folderVariables, name) || (name == copilotVariable && !withCopilot)
	})
	if h.getenv(pythonVariable) != "" {
		return env
	}
	// uv writes to the Pythons that it manages. In the cache, one that it downloads serves the repository's later runs.
	return unattended.With(env, venvVariable+"="+h.inside(privateVenv), "UV_PYTHON_INSTALL_DIR="+h.inside(".cache/uv-python"))
}

// inside returns the path at which the run finds a file of its home.
func (h Home) inside(name string) string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(h.Dir, name)
	}
	return filepath.Join(h.Real, name)
}
