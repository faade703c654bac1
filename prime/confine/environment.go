package confine

import (
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/prime/util/unattended"
)

// cacheVariables move a folder that a tool writes. Without them the tool uses its default, in the home or /tmp.
var cacheVariables = []string{
	"TMPDIR", "TMP", "TEMP", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR",
	"GOCACHE", "GOMODCACHE", "GOPATH", "GOBIN", "GOTMPDIR", "GOLANGCI_LINT_CACHE",
	"CARGO_HOME", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "SCCACHE_DIR", "CCACHE_DIR",
	"NPM_CONFIG_CACHE", "NPM_CONFIG_STORE_DIR", "YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER", "COREPACK_HOME",
	"BUN_INSTALL_CACHE_DIR", "DENO_DIR", "NODE_COMPILE_CACHE",
	"PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "PYTHONPYCACHEPREFIX", "PRE_COMMIT_HOME", "MISE_CACHE_DIR",
	"GRADLE_USER_HOME", "COMPOSER_CACHE_DIR", "NUGET_PACKAGES",
}

// settingsVariables move a folder in which tools look for their settings and installations.
var settingsVariables = []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"}

// sessionVariables name the sockets of the operator's login session.
var sessionVariables = []string{"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS"}

// environment returns env with this HOME, and without the variables that name a place which the command cannot use.
// A variable that names a listed place stays, since that is how an operator shares a cache on purpose.
func (p places) environment(env []string, home string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		name = strings.ToUpper(name) // npm reads its variables in either case.
		switch {
		case slices.Contains(cacheVariables, name):
			return filepath.IsAbs(value) && !leadsInto(value, p.write)
		case slices.Contains(settingsVariables, name):
			return !within(filepath.Clean(value), home) && !leadsInto(value, p.listed())
		case slices.Contains(sessionVariables, name):
			return !leadsInto(value, p.listed())
		}
		return false
	})
	return unattended.With(env, "HOME="+home)
}

func leadsInto(path string, folders []route) bool {
	return filepath.IsAbs(path) && withinAny(trace(path).real, realPaths(folders))
}
