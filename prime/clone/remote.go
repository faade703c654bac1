package clone

import (
	"cmp"
	"net/url"

	"feature-factory/prime/factory"
)

// tokenHelper is a credential helper that reads the token from its environment, and stores nothing.
const tokenHelper = `!f() { if test "$1" = get; then printf 'username=x-access-token\npassword=%s\n' "${GH_TOKEN:-$GITHUB_TOKEN}"; fi; }; f`

// online returns a repo in which git reaches remotes, with the user's own settings.
// The token in env, if there is one, is offered only to the web host of address.
func online(dir string, env, options []string, address string) repo {
	g := repo{dir: dir, env: factory.WithoutGitContext(env), options: options, online: true}
	g = g.with("http.lowSpeedLimit=1", "http.lowSpeedTime=120") // or a dead connection would last until gitLimit
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || cmp.Or(factory.Getenv(env, "GH_TOKEN"), factory.Getenv(env, "GITHUB_TOKEN")) == "" {
		return g
	}
	// The user's helpers go first, since git would hand them the token to store.
	return g.with("credential.helper=", "credential."+u.Scheme+"://"+u.Host+".helper="+tokenHelper)
}
