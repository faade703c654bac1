package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/redact"
)

// This file decides the environment of a service that a command starts because none is running.
//
// A service gives its own environment to everyone's runs, so it must not gain the secrets of whichever
// shell happened to start it. Yet if it replaces a service that has died, the queued runs need the keys
// that the old one had. Each service therefore records the names of its secrets for the next.

// An environmentRule returns the environment for a service that is about to be started.
type environmentRule func(config.Paths) []string

// wholeEnvironment is the rule for a process that was given its secrets for the sake of runs, as an MCP server is.
func wholeEnvironment(config.Paths) []string { return os.Environ() }

// withoutSecrets is the rule for a command that passes its environment to its own run. Its secrets are for that run alone.
func withoutSecrets(config.Paths) []string {
	return slices.DeleteFunc(os.Environ(), isSecret)
}

// withKnownSecrets is the rule for any other command. It keeps only the secrets that the last service had too.
func withKnownSecrets(paths config.Paths) []string {
	recorded, _ := os.ReadFile(secretNamesFile(paths)) // The file is absent until a service has run.
	known := strings.Split(string(recorded), "\n")
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return isSecret(entry) && !slices.Contains(known, variableName(entry))
	})
}

// recordSecretNames records which secrets this service has in its environment, and none of their values.
func recordSecretNames(paths config.Paths) error {
	var names []string
	for _, entry := range os.Environ() {
		if isSecret(entry) {
			names = append(names, variableName(entry))
		}
	}
	return os.WriteFile(secretNamesFile(paths), []byte(strings.Join(names, "\n")), 0o600)
}

func secretNamesFile(paths config.Paths) string { return filepath.Join(paths.State, "secret-names") }

// isSecret reports whether a KEY=value entry holds a secret. The mesh's token does not count,
// since the service needs it for itself.
func isSecret(entry string) bool {
	return !strings.HasPrefix(entry, "REPOWIRE_") && len(redact.From([]string{entry})) > 0
}

// variableName returns the KEY of a KEY=value entry.
func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}
