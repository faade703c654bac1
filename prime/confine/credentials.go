package confine

import (
	"slices"

	"feature-factory/prime/util/unattended"
)

// homeCredentials are patterns for what holds keys in a home. Each may be a link into a folder that also holds programs.
var homeCredentials = []string{
	".aws", ".cargo/credentials*", ".config/gh", ".docker/config.json", ".git-credentials", ".gnupg", ".kube/config",
	".netrc", ".npmrc", ".pypirc", ".ssh",
}

// managerCredentials are patterns for where npm, pip and cargo keep keys among the versions that a manager installs.
var managerCredentials = []string{
	"versions/*/etc/npmrc", "versions/node/*/etc/npmrc", "installs/*/*/etc/npmrc",
	"versions/*/pip.conf", "installs/*/*/pip.conf", "installs/rust/*/credentials*",
}

// credentials returns the real paths of the keys that may lie among the toolchains of env.
func credentials(env []string) []string {
	paths := matches(unattended.Getenv(env, "HOME"), homeCredentials...)
	if cargo := unattended.Getenv(env, "CARGO_HOME"); cargo != "" {
		paths = slices.Concat(paths, matches(cargo, "credentials*", "config*"))
	}
	for _, m := range managers(env) {
		paths = slices.Concat(paths, matches(m.folder, managerCredentials...))
	}
	return realPaths(traceAll(paths))
}
