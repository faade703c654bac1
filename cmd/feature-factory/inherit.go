package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/redact"
)

// A service gives its own environment to everyone's runs. So one that a command starts
// in passing must not gain that shell's secrets; and yet, if it takes the place of one
// that has died, its backlog needs the keys which that one was started with.

func secretNamesFile(paths config.Paths) string { return filepath.Join(paths.State, "secret-names") }

// secretName returns the name of an environment's entry, and whether it holds a secret
// other than the mesh's, which the service needs for itself.
func secretName(entry string) (string, bool) {
	name, _, _ := strings.Cut(entry, "=")
	return name, !strings.HasPrefix(name, "REPOWIRE_") && len(redact.From([]string{entry})) > 0
}

// recordSecretNames notes which secrets this service has in its environment, and none of their values.
func recordSecretNames(paths config.Paths) error {
	var names []string
	for _, entry := range os.Environ() {
		if name, secret := secretName(entry); secret {
			names = append(names, name)
		}
	}
	return os.WriteFile(secretNamesFile(paths), []byte(strings.Join(names, "\n")), 0o600)
}

// inheritance returns this process's environment with only those secrets that the last service
// had too. An environment that is being lent is for one run, so then it has none.
func inheritance(paths config.Paths, lending bool) []string {
	had, _ := os.ReadFile(secretNamesFile(paths)) // absent until a service has run
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, secret := secretName(entry)
		return secret && (lending || !slices.Contains(strings.Split(string(had), "\n"), name))
	})
}

// wholeEnvironment is for a service whose starter was given its secrets for the sake of runs.
func wholeEnvironment(config.Paths) []string { return os.Environ() }
