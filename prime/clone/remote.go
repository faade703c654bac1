package clone

import (
	"fmt"
	"net/url"

	"feature-factory/prime/factory"
	"feature-factory/prime/github/hosts"
)

// tokenHelper returns a credential helper that reads the token from a variable, and stores nothing.
func tokenHelper(variable hosts.Variable) string {
	const helper = `!f() { if test "$1" = get; then printf 'username=x-access-token\npassword=%%s\n' "$%s"; fi; }; f`
	return fmt.Sprintf(helper, variable)
}

// online returns a repo in which git reaches remotes, with the user's own settings. If env has
// a token for the web host of address, it is offered there only. Otherwise the user's helpers are asked.
func online(dir string, env, options []string, address string) repo {
	g := repo{dir: dir, env: hosts.ForGit(address, factory.WithoutGitContext(env)), options: options, online: true}
	// Without these, a dead connection would last until gitLimit.
	g = g.with("http.lowSpeedLimit=1", "http.lowSpeedTime=120")
	u, err := url.Parse(address)
	if err != nil {
		return g
	}
	variable := hosts.TokenAt(u, env)
	if variable == "" {
		return g
	}
	// The user's helpers are removed first, since git would hand them the token to store.
	return g.with("credential.helper=", "credential."+u.Scheme+"://"+u.Host+".helper="+tokenHelper(variable))
}
