package home

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"feature-factory/prime/util/lazy"
)

// A Loss is a credential that the operator's programs find, and a confined run's do not.
type Loss struct {
	// What is a noun phrase, such as "npm's registry token".
	What string
	// Path is the absolute path to add to `confine.read`.
	Path string
}

// Each of these patterns tells a file that holds a credential from one that only has settings.
const (
	anything    lazy.Regexp = `\S`
	npmSecret   lazy.Regexp = `(?m)^[^#;\n]*(_authToken|_auth|_password|npmAuthToken|npmAuthIdent)\b`
	urlSecret   lazy.Regexp = `://[^/\s@]+@`
	namedSecret lazy.Regexp = `(?i)password|token|secret`
	dockerLogin lazy.Regexp = `"(auth|identitytoken|credsStore|credHelpers)"`
)

// A credentialFile is a place where a tool looks for credentials.
type credentialFile struct {
	what     string
	path     string // path is relative to the home.
	holds    lazy.Regexp
	variable string // variable, if it is set, names the file or folder to look at instead.
	inFolder bool   // inFolder says that variable names the file's folder.
}

// credentialFiles leaves out git's, gh's and ssh's, which a run is meant to go without.
var credentialFiles = []credentialFile{
	{what: "the AWS profiles", path: ".aws/config", holds: anything, variable: "AWS_CONFIG_FILE"},
	{what: "the AWS keys", path: ".aws/credentials", holds: anything, variable: "AWS_SHARED_CREDENTIALS_FILE"},
	{what: "the AWS single sign-on", path: ".aws/sso"},
	{what: "the AWS web identity", holds: anything, variable: "AWS_WEB_IDENTITY_TOKEN_FILE"},
	{
		what: "Google Cloud's application default credentials", holds: anything, variable: "GOOGLE_APPLICATION_CREDENTIALS",
		path: ".config/gcloud/application_default_credentials.json",
	},
	{what: "the Azure login", path: ".azure"},
	{what: "npm's registry token", path: ".npmrc", holds: npmSecret, variable: "NPM_CONFIG_USERCONFIG"},
	{what: "Yarn's registry token", path: ".yarnrc.yml", holds: npmSecret},
	{what: "the passwords in .netrc", path: ".netrc", holds: namedSecret, variable: "NETRC"},
	{what: "pip's index password", path: ".config/pip/pip.conf", holds: urlSecret, variable: "PIP_CONFIG_FILE"},
	{what: "pip's index password", path: ".pip/pip.conf", holds: urlSecret},
	{what: "uv's index password", path: ".config/uv/uv.toml", holds: urlSecret, variable: "UV_CONFIG_FILE"},
	{what: "Poetry's passwords", path: ".config/pypoetry/auth.toml", holds: namedSecret},
	{what: "Go's proxy password", path: ".config/go/env", holds: urlSecret, variable: "GOENV"},
	{what: "Cargo's registry token", path: ".cargo/credentials.toml", holds: namedSecret, variable: "CARGO_HOME", inFolder: true},
	{what: "Cargo's registry token", path: ".cargo/credentials", holds: namedSecret, variable: "CARGO_HOME", inFolder: true},
	{what: "Docker's registry logins", path: ".docker/config.json", holds: dockerLogin, variable: "DOCKER_CONFIG", inFolder: true},
	{what: "Maven's server passwords", path: ".m2/settings.xml", holds: namedSecret},
	{what: "Gradle's passwords", path: ".gradle/gradle.properties", holds: namedSecret},
	{what: "Bundler's source passwords", path: ".bundle/config", holds: `(?m)^BUNDLE_\w+__\w+: "?[^\s/]+:[^\s/]`},
	{what: "Composer's tokens", path: ".config/composer/auth.json", holds: anything},
}

// Lost returns the credentials that a confined run does not get, other than those for GitHub. It does not know what the
// operator has added to `confine.read` already. It uses only Real and Env.
func (h Home) Lost() []Loss {
	var losses []Loss
	for _, file := range credentialFiles {
		path := h.locate(file)
		content, found := readCredential(path, file.holds)
		switch {
		case found && h.holdsGitHubToken(content):
			losses = append(losses, Loss{What: file.what + " (sharing the file would give runs a GitHub token)", Path: path})
		case found:
			losses = append(losses, Loss{What: file.what, Path: path})
		}
	}
	return append(losses, h.lostServerFiles()...)
}

func (h Home) locate(file credentialFile) string {
	moved := h.getenv(file.variable)
	switch {
	case moved != "" && file.inFolder:
		return filepath.Join(h.resolve(moved, h.Real), filepath.Base(file.path))
	case moved != "":
		return h.resolve(moved, h.Real)
	case file.path != "":
		return filepath.Join(h.Real, file.path)
	}
	return ""
}

// readCredential returns a file's text, and whether it holds a credential. A folder is taken to hold one.
func readCredential(path string, pattern lazy.Regexp) (string, bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", err == nil && info.IsDir()
	}
	content, err := os.ReadFile(path)
	return string(content), err == nil && pattern.Matches(string(content))
}

// lostServerFiles returns the files in the home that Prime's MCP servers are started with. They are not shared unasked,
// since such an argument is as likely to be the operator's documents as the server's program.
func (h Home) lostServerFiles() []Loss {
	settings, _ := readObject(h.original(settingsFile)) // Prepare reports a broken file.
	mcpServers := child(settings, "mcpServers")
	var losses []Loss
	for _, name := range slices.Sorted(maps.Keys(mcpServers)) {
		server := child(mcpServers, name)
		if server["enabled"] == false {
			continue
		}
		for _, word := range append([]any{server["command"], server["cwd"]}, list(server, "args")...) {
			path, _ := word.(string)
			_, err := os.Stat(path)
			if err == nil && filepath.IsAbs(path) && within(path, h.Real) && !within(h.Real, path) {
				losses = append(losses, Loss{What: fmt.Sprintf("a file of Prime's MCP server %q", name), Path: path})
			}
		}
	}
	return losses
}
