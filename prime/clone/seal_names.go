package clone

import (
	"slices"
	"strings"

	"feature-factory/prime/factory"
)

// ghVariables are those in which gh itself looks for a token.
var ghVariables = []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}

// TokenAliases returns the names of the variables that [Sealed] removes for holding a GitHub token, but for gh's own.
func TokenAliases(env []string) (names []string) {
	sealed := Sealed(env)
	for _, entry := range factory.WithoutGitContext(env) {
		name, value, _ := strings.Cut(entry, "=")
		isKept := slices.ContainsFunc(sealed, func(kept string) bool { return strings.HasPrefix(kept, name+"=") })
		if !isKept && value != "" && !accessName.Matches(name) && !slices.Contains(ghVariables, name) {
			names = append(names, name)
		}
	}
	return names
}
